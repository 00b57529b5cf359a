//! How Claude Code is started for a session.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::OUR_ENTRYPOINT;
use crate::agent::{Access, Launch};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::sys::process::Spec;

pub const STREAM_JSON: [&str; 6] = [
    "-p",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
];

/// Plan mode does not stop writes, so a read-only turn gets only these.
pub const READ_ONLY_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];
const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
const MCP_PREFIX: &str = "mcp__";

/// With another `native_id` than the one to resume, the process holds a copy of that conversation.
pub fn for_session(program: Spec, launch: &Launch, native_id: &str) -> Spec {
    let conversation = match launch.resume.as_deref() {
        None => vec!["--session-id", native_id],
        Some(id) if id == native_id => vec!["--resume", id],
        Some(id) => vec!["--resume", id, "--fork-session", "--session-id", native_id],
    };
    let mut program = program
        .args(STREAM_JSON)
        .args(["--include-partial-messages"])
        .args(["--permission-prompt-tool", "stdio"])
        .args(["--permission-mode", "manual"])
        .args(["--thinking-display", "summarized"])
        .args(conversation)
        .envs([("CLAUDE_CODE_ENTRYPOINT", OUR_ENTRYPOINT)]);
    if launch.model != DEFAULT_MODEL {
        program = program.args(["--model", &launch.model]);
    }
    let mut settings = json!({
        "useAutoModeDuringPlan": false,
        // A shell line in the text of a command or a skill would run with no approval.
        "disableSkillShellExecution": true,
        "permissions": {"additionalDirectories": [launch.attachments.to_string_lossy()]},
    });
    if launch.access == Access::AskAll {
        settings["permissions"]["ask"] = json!(["*"]);
    }
    program = program.args(["--settings", &settings.to_string()]);
    if let Tools(Some(tools)) = Tools::of(launch) {
        // `--allowedTools` would skip approval, and so widen the policy. `--tools` only narrows.
        program = program.args([format!("--tools={}", tools.join(","))]);
        if !tools.iter().any(|tool| tool.starts_with(MCP_PREFIX)) {
            program = program.args(["--strict-mcp-config"]);
        }
    }
    match &launch.options.thinking {
        Some(off) if *off == false || *off == "off" => program.envs([("MAX_THINKING_TOKENS", "0")]),
        Some(Value::Number(budget)) => program.envs([("MAX_THINKING_TOKENS", budget.to_string())]),
        Some(Value::String(level)) if EFFORTS.contains(&level.as_str()) => {
            program.args(["--effort", level])
        }
        _ => program,
    }
}

/// The only tools that a session may use, if it is limited.
#[derive(Default, Serialize, Deserialize)]
pub struct Tools(Option<Vec<String>>);

impl Tools {
    pub fn of(launch: &Launch) -> Self {
        let allowed = launch.options.allowed_tools.clone();
        if launch.access != Access::ReadOnly {
            return Self(allowed);
        }
        let mut tools = READ_ONLY_TOOLS.map(String::from).to_vec();
        tools.retain(|tool| allowed.as_ref().is_none_or(|names| names.contains(tool)));
        Self(Some(tools))
    }

    /// `--tools` covers only the built-in ones, so an MCP server's are refused as they ask.
    pub fn exclude(&self, tool: &str) -> bool {
        let lacks = |names: &Vec<String>| !names.iter().any(|name| name == tool);
        tool.starts_with(MCP_PREFIX) && self.0.as_ref().is_some_and(lacks)
    }
}
