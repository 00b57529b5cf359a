//! How to start Gemini CLI.

use std::io;
use std::path::PathBuf;

use super::profile::{Rules, Start, with_default, with_mode};
use crate::agent::{Access, SkillDirs, probe};
use crate::sys::process::Spec;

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

pub fn start(program: Spec, rules: &Rules) -> io::Result<Start> {
    // Without the first, the pid is a launcher's. Without the second, project skills are skipped.
    let command = with_default(program, "GEMINI_CLI_NO_RELAUNCH", "true");
    let command = with_default(command, "GEMINI_CLI_TRUST_WORKSPACE", "true");
    let command = with_mode(command, "--acp");
    let policy = policy(rules);
    if policy.is_empty() {
        return Ok(Start::plain(command));
    }
    // The flag replaces the owner's directory of policies, so that is named too.
    let owners = own_dir(&command).join("policies");
    Start::with_file("phonond.toml", &policy, |ours| {
        command.args(["--policy".into(), owners, "--policy".into(), ours.into()])
    })
}

/// Our denials outrank the owner's rules and our questions yield to them, so nothing is widened.
fn policy(rules: &Rules) -> String {
    let rule = |tool: &str, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {tool:?}\ndecision = {decision:?}\npriority = {priority}\n")
    };
    let is_allowed = |tool: &str| {
        let named = |name: &String| match tool.strip_suffix('*') {
            Some(family) => name.starts_with(family),
            None => name == tool,
        };
        (rules.access != Access::ReadOnly || READING_TOOLS.contains(&tool))
            && (rules.tools.as_ref()).is_none_or(|names| names.iter().any(named))
    };
    let denied = READING_TOOLS.iter().chain(&OTHER_TOOLS);
    denied
        .filter(|tool| !is_allowed(tool))
        .map(|tool| rule(tool, "deny", 999))
        .chain((rules.access == Access::AskAll).then(|| rule("*", "ask_user", 0)))
        .collect()
}

fn own_dir(program: &Spec) -> PathBuf {
    let home = program.variable("GEMINI_CLI_HOME").map(PathBuf::from);
    home.unwrap_or_else(|| probe::home(program)).join(".gemini")
}

pub fn skill_dirs(program: &Spec) -> SkillDirs {
    SkillDirs {
        global: own_dir(program).join("skills"),
        project: Some(".gemini/skills"),
    }
}
