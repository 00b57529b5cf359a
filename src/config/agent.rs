//! An `[[agents]]` entry.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{Problem, UserPath, any_case};
use crate::protocol::AgentId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    ClaudeCode,
    Codex,
    Opencode,
    Hermes,
    Gemini,
    Openclaw,
    Acp,
    Command,
    Echo,
}

impl AgentKind {
    /// The kinds that `detect_agents` looks for.
    pub const KNOWN: [Self; 6] = [
        Self::ClaudeCode,
        Self::Codex,
        Self::Opencode,
        Self::Gemini,
        Self::Hermes,
        Self::Openclaw,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Hermes => "hermes",
            Self::Gemini => "gemini",
            Self::Openclaw => "openclaw",
            Self::Acp => "acp",
            Self::Command => "command",
            Self::Echo => "echo",
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude",
            other => other.name(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    id: Option<AgentId>,
    #[serde(deserialize_with = "any_case")]
    pub kind: AgentKind,
    command: Option<UserPath>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, String>"))]
    pub env: BTreeMap<String, SecretString>,
    /// Replaces the discovered list.
    pub models: Option<Vec<String>>,
}

impl AgentConfig {
    pub fn of_kind(kind: AgentKind) -> Self {
        Self {
            id: None,
            kind,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            models: None,
        }
    }

    pub fn id(&self) -> AgentId {
        self.id.clone().unwrap_or_else(|| self.kind.name().into())
    }

    /// A path, or a bare name to look for on `PATH`.
    pub fn program(&self) -> &std::path::Path {
        self.command
            .as_deref()
            .unwrap_or_else(|| self.kind.program().as_ref())
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env
            .iter()
            .map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    pub(super) fn command_path(&mut self) -> Option<&mut UserPath> {
        self.command
            .as_mut()
            .filter(|command| command.components().count() > 1)
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        if self.id().trim().is_empty() {
            return Err(Problem::new("id", "must not be empty"));
        }
        if self.command.is_none() && matches!(self.kind, AgentKind::Acp | AgentKind::Command) {
            return Err(Problem::new(
                "kind",
                "an agent of this kind needs a `command`",
            ));
        }
        Ok(())
    }
}

impl PartialEq for AgentConfig {
    fn eq(&self, other: &Self) -> bool {
        (&self.id, self.kind, &self.command, &self.args, &self.models)
            == (
                &other.id,
                other.kind,
                &other.command,
                &other.args,
                &other.models,
            )
            && self.variables().eq(other.variables())
    }
}
