//! The adapter interface, discovery, and one module for each agent runtime.

mod acp;
mod claude;
mod codex;
mod command;
mod conversation;
mod discovery;
mod echo;
mod handle;
mod openclaw;
mod probe;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use codex::hook::relay as relay_codex_hook;
pub use conversation::*;
pub use discovery::{Agent, Agents};
pub use handle::{Conversation, Ending};
pub use probe::{Probe, SkillDirs, Traits};

use crate::config::{AgentConfig, AgentKind};
use crate::process::{Scope, Spec};
use crate::protocol::AgentId;
use acp::{Acp, Profile};

/// One `[[agents]]` entry's way of talking to its program.
pub trait Runtime: Send + Sync {
    /// Describes the agents that this entry offers: one with the entry's id, or several named
    /// `ID:NAME`. Costs no tokens. The caller sets the deadline and stops the scope afterwards.
    fn probe<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Vec<Probe>>;

    /// Holds one conversation, as the `conversation` module describes.
    fn converse(&self, launch: Launch, port: Port) -> BoxFuture<'_, Result<(), AgentError>>;
}

fn runtime(config: &AgentConfig) -> Arc<dyn Runtime> {
    let config = config.clone();
    match config.kind {
        AgentKind::ClaudeCode => Arc::new(claude::Claude::new(config)),
        AgentKind::Codex => Arc::new(codex::Codex::new(config)),
        AgentKind::Opencode => Arc::new(Acp::new(config, Profile::OpenCode)),
        AgentKind::Hermes => Arc::new(Acp::new(config, Profile::Hermes)),
        AgentKind::Gemini => Arc::new(Acp::new(config, Profile::Gemini)),
        AgentKind::Acp => Arc::new(Acp::new(config, Profile::Generic)),
        AgentKind::Openclaw => Arc::new(openclaw::OpenClaw::new(config)),
        AgentKind::Command => Arc::new(command::PlainCommand::new(config)),
        AgentKind::Echo => Arc::new(echo::Echo::new(config)),
    }
}

/// The `NAME` of an agent `ID:NAME`. An entry whose own id has one offers only that agent.
fn member(agent: &AgentId) -> Option<&str> {
    agent.rsplit_once(':').map(|(_, name)| name)
}

/// The entry's program with the owner's arguments and variables, to which an adapter adds its own.
fn program(config: &AgentConfig) -> Spec {
    Spec::new(config.program())
        .args(&config.args)
        .envs(config.variables())
}

impl Launch {
    /// The same for a session. The owner's variables outrank the tenant's.
    fn program(&self, config: &AgentConfig) -> Spec {
        program(config)
            .envs(&self.env)
            .envs(config.variables())
            .cwd(&self.cwd)
    }
}
