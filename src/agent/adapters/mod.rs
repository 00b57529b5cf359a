//! One module for each agent runtime.

mod acp;
#[cfg(test)]
mod arbitrary;
mod claude;
mod codex;
mod command;
mod echo;
mod openclaw;

use std::sync::Arc;

pub use codex::hook::relay as relay_codex_hook;

use super::Runtime;
use crate::config::{AgentConfig, AgentKind};
use acp::{Acp, Kind};

pub(super) fn runtime(config: &AgentConfig) -> Arc<dyn Runtime> {
    let config = config.clone();
    match config.kind {
        AgentKind::ClaudeCode => Arc::new(claude::Claude::new(config)),
        AgentKind::Codex => Arc::new(codex::Codex::new(config)),
        AgentKind::Opencode => Arc::new(Acp::new(config, Kind::OpenCode)),
        AgentKind::Hermes => Arc::new(Acp::new(config, Kind::Hermes)),
        AgentKind::Gemini => Arc::new(Acp::new(config, Kind::Gemini)),
        AgentKind::Acp => Arc::new(Acp::new(config, Kind::Generic)),
        AgentKind::Openclaw => Arc::new(openclaw::OpenClaw::new(config)),
        AgentKind::Command => Arc::new(command::PlainCommand::new(config)),
        AgentKind::Echo => Arc::new(echo::Echo::new(config)),
    }
}
