//! The interface for what differs between ACP agents. Its defaults rely on the protocol alone.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::wire::ToolCall;
use crate::agent::{Access, SkillDirs};
use crate::protocol::AgentId;
use crate::protocol::session::Compaction;
use crate::sys::process::{Scope, Spec};

/// In the singular. Such a command may change the model, the permissions, the login or the
/// conversation, or run a shell line.
const RISKY_COMMAND_WORDS: [&str; 36] = [
    "agent",
    "allow",
    "approval",
    "approve",
    "auth",
    "bash",
    "clear",
    "config",
    "connect",
    "dir",
    "directory",
    "exec",
    "exit",
    "extension",
    "hook",
    "install",
    "login",
    "logout",
    "mcp",
    "mode",
    "model",
    "new",
    "permission",
    "plugin",
    "provider",
    "quit",
    "reset",
    "restore",
    "resume",
    "run",
    "sandbox",
    "setting",
    "share",
    "shell",
    "trust",
    "yolo",
];

pub trait Profile: Sync {
    fn quirks(&self) -> Quirks;

    /// The agents that a config entry offers. Blocks.
    fn agents(&self, _program: &Spec, entry: AgentId) -> Vec<AgentId> {
        vec![entry]
    }

    /// None leaves the name to the agent.
    fn display_name(&self, _agent: &AgentId) -> Option<String> {
        None
    }

    fn login_file(&self, _program: &Spec) -> Option<std::path::PathBuf> {
        None
    }

    fn skill_dirs(&self, _program: &Spec, _agent: &AgentId) -> Option<SkillDirs> {
        None
    }

    /// Completes the command that starts the agent, and writes the files that it names. Blocks.
    fn command(&self, program: Spec, _: &AgentId, _: &Limits, _: &Scope) -> io::Result<Spec> {
        Ok(program)
    }

    /// ACP describes a call for people, and need not name its tool. Takes a call's first update.
    fn tool_name<'a>(&self, _call: &'a ToolCall) -> Option<&'a str> {
        None
    }

    /// The new mode, if this chunk of a message only announces one.
    fn announced_mode<'a>(&self, _text: &'a str) -> Option<&'a str> {
        None
    }

    /// Whether a command that the agent lists is safe to run for a server. Of an unknown agent's,
    /// only the names tell.
    fn offers_command(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let mut words = name.split(|it: char| !it.is_alphanumeric());
        !words.any(|word| RISKY_COMMAND_WORDS.contains(&word.trim_end_matches('s')))
    }

    /// The arguments that open a session in the agent's own interface.
    fn resume_args(&self, _session: &str) -> Option<Vec<String>> {
        None
    }

    /// Reads the reply to `/compact`, given the size of the context that was last reported.
    fn compaction(&self, _reply: String, _used: Option<u64>) -> Result<Compaction, String> {
        Err("this agent cannot compact its context".into())
    }
}

#[derive(Default)]
pub struct Quirks {
    pub login_advice: &'static str,
    /// `authenticate` may be called. Gemini's drops the stored login, and rewrites the settings.
    pub authenticates: bool,
    pub narrows_tools: bool,
    pub compacts: bool,
    /// Its `session/fork` makes a copy that another process can load.
    pub forks: bool,
    /// A second prompt joins the running turn.
    pub steers: bool,
    /// Approvals, questions and token counts go through OpenCode's HTTP API.
    pub has_http_api: bool,
    /// It asks about commands and edits, and about no other tool.
    pub asks_only_about_changes: bool,
    /// A permission request has an id of its own, and follows the call that it is about.
    pub asks_under_other_ids: bool,
    /// It reports no end for an edit, which is over when the model speaks again.
    pub leaves_edits_open: bool,
    /// It answers `session/load` of an unknown id with an empty success.
    pub loads_unknown_ids: bool,
    /// A prompt's `usage` is a total since the last load or switch of the model.
    pub reports_total_usage: bool,
    /// It passes a provider's error off as a reply, and only the missing `usage` tells.
    pub replies_with_errors: bool,
    /// After a cancel that ends in an error, it queues every later prompt for ever.
    pub hangs_after_failed_cancel: bool,
    /// While it compacts, it reports the size of its request for a summary as the context's.
    pub misreports_compaction: bool,
}

/// What the agent may do. ACP has no word for it, so each agent is told in its own way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    pub access: Access,
    /// The only tools that it may use.
    pub tools: Option<Vec<String>>,
    /// A directory outside the project that it may read.
    pub attachments: Option<String>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            access: Access::AskRisky,
            tools: None,
            attachments: None,
        }
    }
}

/// Writes a file into a private directory that holds nothing else, and returns that. Blocks.
pub fn write_settings(scope: &Scope, name: &str, content: &str) -> io::Result<PathBuf> {
    let directory = settings_directory(&scope.directory()?);
    (DirBuilder::new().recursive(true).mode(0o700)).create(&directory)?;
    File::create(directory.join(name))?.write_all(content.as_bytes())?;
    Ok(directory)
}

pub fn settings_directory(scope_directory: &Path) -> PathBuf {
    scope_directory.join("settings")
}

/// Adds the word that selects ACP, unless the owner's `args` have it already.
pub fn with_mode(program: Spec, word: &str) -> Spec {
    let missing = program.args.iter().all(|arg| arg != word);
    program.args(missing.then_some(word))
}
