//! One module for each agent runtime.

mod acp;
#[cfg(test)]
mod arbitrary;
mod attachments;
mod claude;
mod codex;
mod command;
pub mod echo;
mod openclaw;
mod patch;
mod slash;
mod usage;

use std::sync::Arc;

pub use codex::hook::relay as relay_codex_hook;

use super::{AgentError, DriverState, Launched, Runtime, driven};
use crate::config::{AgentConfig, AgentKind};
use crate::protocol::fit;
use crate::sys::process::Child;
use crate::sys::rpc;
use acp::{Acp, Kind};

/// How many of a directory's conversations are listed, latest first.
const MAX_CONVERSATIONS: usize = 500;
/// How many background commands are shown.
const MAX_TASKS: usize = 64;

/// The start of a text, on one line, to name a conversation or a task by.
fn title(text: &str) -> String {
    let words: Vec<_> = fit::prefix(text.trim(), 200).split_whitespace().collect();
    words.join(" ")
}

/// Whether JSON from an agent's socket has so many small values that it must not be parsed.
fn is_too_heavy(json: &str) -> bool {
    rpc::outgrows(json.as_bytes(), 256 << 20)
}

/// Runs file work off the runtime.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, AgentError> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| AgentError::Other(error.to_string()))
}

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
