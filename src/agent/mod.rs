//! The adapter interface, discovery, and one module for each agent runtime.

mod adapters;
mod conversation;
mod discovery;
mod driven;
mod driver;
mod port;
mod probe;
mod sandbox;
mod versions;

use std::path::Path;

use futures_util::future::BoxFuture;

pub use adapters::{echo, reattach, relay_codex_hook};
pub use conversation::*;
pub use discovery::{Agent, Agents};
use port::Port;
pub use probe::{Probe, SkillDirs, Traits};

use crate::config::AgentConfig;
use crate::protocol::AgentId;
use crate::protocol::conversation::Summary;
use crate::sys::process::{Scope, Spec};

/// One `[[agents]]` entry's way of talking to its program.
pub trait Runtime: Send + Sync {
    /// Describes the agents that this entry offers: one with the entry's id, or several named
    /// `ID:NAME`. Costs no tokens. The caller sets the deadline.
    fn probe<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Vec<Probe>>;

    /// Starts the agent, for a conversation as the `conversation` module describes.
    fn launch(&self, launch: Launch) -> BoxFuture<'_, Launched>;

    /// With `Capabilities::adoption`: the conversations that the owner began in `cwd` in the
    /// agent's own interface, latest first.
    fn conversations<'a>(
        &'a self,
        _cwd: &'a Path,
        _scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Vec<Summary>, AgentError>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    /// With `Capabilities::adoption`: whether another process has this conversation open.
    fn is_in_use<'a>(&'a self, _id: &'a str, _scope: &'a Scope) -> BoxFuture<'a, bool> {
        Box::pin(async { false })
    }

    /// With `Capabilities::native_fork`: copies the conversation `launch.resume` as it stands, also
    /// while a process has it open, and gives the id that resumes the copy.
    fn fork(&self, _launch: Launch) -> BoxFuture<'_, Result<String, AgentError>> {
        Box::pin(async { Err(AgentError::Other("the agent cannot fork".into())) })
    }

    /// The arguments that open this conversation in the agent's own interface.
    fn resume_args(&self, _id: &str) -> Option<Vec<String>> {
        None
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
