//! Where ACP agents differ.

use std::io;
use std::path::Path;

use tempfile::TempDir;

use super::wire::ToolCall;
use super::{gemini, hermes, opencode};
use crate::agent::{Access, AgentError, SkillDirs, member};
use crate::protocol::AgentId;
use crate::protocol::discovery::Capabilities;
use crate::protocol::hook::HookType;
use crate::sys::process::Spec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Relies on nothing but the protocol.
    Generic,
    OpenCode,
    Hermes,
    Gemini,
}

/// What the agent may do. ACP has no word for it, so each agent is told in its own way.
#[derive(Clone)]
pub struct Rules {
    pub access: Access,
    /// The only tools that it may use.
    pub tools: Option<Vec<String>>,
}

/// How to start the agent.
pub struct Start {
    pub command: Spec,
    pub opencode: Option<opencode::Api>,
    /// Holds a file that the command names, for as long as the process may read it.
    _settings: Option<TempDir>,
}

impl Start {
    pub fn plain(command: Spec) -> Self {
        Self {
            command,
            opencode: None,
            _settings: None,
        }
    }

    /// For a command that is pointed to a private directory with one file in it. Blocks.
    pub fn with_file(
        name: &str,
        content: &str,
        command: impl FnOnce(&Path) -> Spec,
    ) -> io::Result<Self> {
        let directory = TempDir::with_prefix("phonond-")?;
        std::fs::write(directory.path().join(name), content)?;
        Ok(Self {
            command: command(directory.path()),
            opencode: None,
            _settings: Some(directory),
        })
    }
}

impl Profile {
    pub(super) async fn prepare(
        self,
        program: Spec,
        agent: &AgentId,
        rules: &Rules,
    ) -> Result<Start, AgentError> {
        let (agent, rules) = (agent.clone(), rules.clone());
        let prepare = move || match self {
            Self::Generic => Ok(Start::plain(program)),
            Self::OpenCode => opencode::start(program, &rules),
            Self::Hermes => hermes::start(program, &agent, &rules),
            Self::Gemini => gemini::start(program, &rules),
        };
        let prepared = tokio::task::spawn_blocking(prepare).await;
        prepared
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|error| AgentError::Other(format!("cannot set the agent up: {error}")))
    }

    pub(super) fn display_name(self, agent: &AgentId) -> String {
        match self {
            Self::Generic => agent.to_string(),
            Self::OpenCode => "OpenCode".into(),
            Self::Hermes => format!("Hermes ({})", member(agent).unwrap_or_default()),
            Self::Gemini => "Gemini CLI".into(),
        }
    }

    pub(super) fn login_advice(self) -> &'static str {
        match self {
            Self::Generic => "log in with the agent's own command",
            Self::OpenCode => "run `opencode auth login`",
            Self::Hermes => "run `hermes setup` for this profile",
            Self::Gemini => "run `gemini` to log in, or set GEMINI_API_KEY",
        }
    }

    /// The probe adds what the agent itself tells.
    pub(super) fn capabilities(self) -> Capabilities {
        let mut hooks = vec![HookType::Command, HookType::FileWrite];
        if self != Self::Hermes {
            hooks.extend([HookType::Network, HookType::Tool]);
        }
        Capabilities {
            native_compression: matches!(self, Self::OpenCode | Self::Hermes),
            // Hermes has `/steer`, but silently drops what comes too late for the turn.
            inject_mid_turn: self == Self::OpenCode,
            interrupt: true,
            streaming: true,
            hooks,
            ..Capabilities::default()
        }
    }

    pub(super) fn narrows_tools(self) -> bool {
        matches!(self, Self::OpenCode | Self::Gemini)
    }

    pub(super) fn skill_dirs(self, program: &Spec, agent: &AgentId) -> Option<SkillDirs> {
        match self {
            Self::Generic => None,
            Self::OpenCode => Some(opencode::skill_dirs(program)),
            Self::Hermes => Some(hermes::skill_dirs(program, agent)),
            Self::Gemini => Some(gemini::skill_dirs(program)),
        }
    }

    /// ACP describes a call for people, and need not name its tool. Takes a call's first update.
    pub(super) fn tool_name(self, call: &ToolCall) -> String {
        let title = call.title.as_deref();
        let name = match self {
            Self::Generic => None,
            Self::OpenCode => title,
            Self::Hermes => title.and_then(|title| title.split([':', '(']).next()),
            Self::Gemini => call.tool_call_id.split_once("__").map(|(name, _)| name),
        };
        let name = call.name.as_deref().or(name).or(call.kind.as_deref());
        name.or(title).unwrap_or("tool").trim().into()
    }
}

/// Adds the word that selects ACP, unless the owner's `args` have it already.
pub fn with_mode(program: Spec, word: &str) -> Spec {
    let missing = program.args.iter().all(|arg| arg != word);
    program.args(missing.then_some(word))
}

/// Sets a variable, unless the owner has.
pub fn with_default(program: Spec, name: &str, value: &str) -> Spec {
    let missing = program.variable(name).is_none();
    program.envs(missing.then_some((name, value)))
}
