//! Gemini CLI.

use std::io;
use std::path::PathBuf;

use super::profile::{Limits, Profile, Quirks, with_mode, write_settings};
use super::wire::ToolCall;
use crate::agent::{Access, SkillDirs, probe};
use crate::protocol::AgentId;
use crate::sys::process::{Scope, Spec};

const READING_TOOLS: [&str; 4] = ["glob", "grep_search", "list_directory", "read_file"];
const OTHER_TOOLS: [&str; 17] = [
    "activate_skill",
    "discovered_tool_*",
    "enter_plan_mode",
    "google_web_search",
    "invoke_agent",
    "list_background_processes",
    "list_mcp_resources",
    "mcp_*",
    "read_background_output",
    "read_many_files",
    "read_mcp_resource",
    "replace",
    "run_shell_command",
    "update_topic",
    "web_fetch",
    "write_file",
    "write_todos",
];

pub struct Gemini;

impl Profile for Gemini {
    fn quirks(&self) -> Quirks {
        Quirks {
            login_advice: "run `gemini` to log in, or set GEMINI_API_KEY",
            narrows_tools: true,
            ..Quirks::default()
        }
    }

    fn display_name(&self, _: &AgentId) -> Option<String> {
        Some("Gemini CLI".into())
    }

    fn login_file(&self, program: &Spec) -> Option<PathBuf> {
        Some(own_dir(program).join("oauth_creds.json"))
    }

    fn skill_dirs(&self, program: &Spec, _: &AgentId) -> Option<SkillDirs> {
        Some(SkillDirs {
            global: own_dir(program).join("skills"),
            project: Some(".gemini/skills"),
        })
    }

    fn command(
        &self,
        program: Spec,
        _: &AgentId,
        limits: &Limits,
        scope: &Scope,
    ) -> io::Result<Spec> {
        // Without the first, the pid is a launcher's. Without the second, project skills are skipped.
        let mut switches = vec!["GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE"];
        switches.retain(|name| program.variable(name).is_none());
        let command = with_mode(program, "--acp").envs(switches.iter().map(|name| (name, "true")));
        // The flag takes a list, and has no way to quote a comma.
        let attachments = limits.attachments.iter().filter(|it| !it.contains(','));
        let command = command.args(attachments.map(|it| format!("--include-directories={it}")));
        let policy = policy(limits);
        if policy.is_empty() {
            return Ok(command);
        }
        // The flag replaces the owner's directory of policies, so that is named too.
        let owners = own_dir(&command).join("policies");
        let ours = write_settings(scope, "phonond.toml", &policy)?;
        Ok(command.args(["--policy".into(), owners, "--policy".into(), ours]))
    }

    fn tool_name<'a>(&self, call: &'a ToolCall) -> Option<&'a str> {
        call.tool_call_id.split_once("__").map(|(name, _)| name)
    }

    // `init` writes a file unasked, and `about` shows the owner's account.
    fn offers_command(&self, name: &str) -> bool {
        matches!(
            name,
            "extensions list" | "help" | "memory list" | "memory refresh" | "memory show"
        )
    }

    fn resume_args(&self, session: &str) -> Option<Vec<String>> {
        Some(vec!["--resume".into(), session.into()])
    }

    fn announced_mode<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.strip_prefix("[MODE_UPDATE] ")
    }
}

/// Our denials outrank the owner's rules and our questions yield to them, so nothing is widened.
fn policy(limits: &Limits) -> String {
    let rule = |tool: &str, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {tool:?}\ndecision = {decision:?}\npriority = {priority}\n")
    };
    let is_allowed = |tool: &str| {
        let named = |name: &String| match tool.strip_suffix('*') {
            Some(family) => name.starts_with(family),
            None => name == tool,
        };
        (limits.access != Access::ReadOnly || READING_TOOLS.contains(&tool))
            && (limits.tools.as_ref()).is_none_or(|names| names.iter().any(named))
    };
    let denied = READING_TOOLS.iter().chain(&OTHER_TOOLS);
    denied
        .filter(|tool| !is_allowed(tool))
        .map(|tool| rule(tool, "deny", 999))
        .chain((limits.access == Access::AskAll).then(|| rule("*", "ask_user", 0)))
        .collect()
}

fn own_dir(program: &Spec) -> PathBuf {
    let home = program.variable("GEMINI_CLI_HOME").map(PathBuf::from);
    home.unwrap_or_else(|| probe::home(program)).join(".gemini")
}
