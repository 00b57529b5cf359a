//! One module for each agent runtime.

mod acp;
#[cfg(test)]
mod arbitrary;
mod claude;
mod codex;
mod command;
pub mod echo;
mod openclaw;

use std::sync::Arc;

pub use codex::hook::relay as relay_codex_hook;

use super::{AgentError, DriverState, Launched, Runtime, driven};
use crate::config::{AgentConfig, AgentKind};
use crate::sys::process::Child;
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

/// Goes on with a process that an earlier daemon launched. It needs no probe and no settings.
pub async fn reattach(kind: AgentKind, state: &DriverState, child: Child) -> Launched {
    use AgentKind::*;
    match kind {
        ClaudeCode => driven::reattach::<claude::ClaudeDriver>(state, child).await,
        Codex => driven::reattach::<codex::CodexDriver>(state, child).await,
        Opencode | Hermes | Gemini | Acp => driven::reattach::<acp::AcpDriver>(state, child).await,
        Command | Echo => driven::reattach::<command::CommandDriver>(state, child).await,
        Openclaw => Err(AgentError::Other("OpenClaw has no process of ours".into())),
    }
}
