//! Agents that speak the Agent Client Protocol: one warm process for each session.
//!
//! The protocol leaves much open, so a `Profile` holds what is particular to one agent.

mod client;
mod driver;
mod gemini;
mod hermes;
mod opencode;
mod profile;
mod tools;
mod turn;
mod wire;

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};

use crate::agent::{Access, AgentError, Event, Launch, Port, Probe, Runtime, Traits, probe};
use crate::config::AgentConfig;
use crate::protocol::AgentId;
use crate::sys::process::Scope;
use client::Client;
use driver::{Driver, Stop};
pub use profile::Profile;
use profile::Rules;

/// Each starts a process, and one entry can offer many agents.
const PROBES_AT_ONCE: usize = 4;
const PROBE_DEADLINE: Duration = Duration::from_mins(1);

pub struct Acp {
    config: AgentConfig,
    profile: Profile,
}

impl Acp {
    pub fn new(config: AgentConfig, profile: Profile) -> Self {
        Self { config, profile }
    }

    async fn describe(&self, scope: &Scope, id: AgentId) -> Probe {
        let traits = Traits {
            skill_dirs: self
                .profile
                .skill_dirs(&crate::agent::program(&self.config), &id),
            ..Traits::default()
        };
        let name = self.profile.display_name(&id);
        let mut found = Probe::new(id, &name, self.profile.capabilities(), traits);
        let examined = tokio::time::timeout(PROBE_DEADLINE, self.examine(scope, &mut found));
        found.unavailable = match examined.await {
            Ok(Ok(())) => None,
            Ok(Err(error)) => Some(error.to_string()),
            Err(_) => Some(format!(
                "it did not open an ACP session within {} s",
                PROBE_DEADLINE.as_secs()
            )),
        };
        found
    }

    /// Only opening a session shows whether the agent is logged in, and which models it has.
    async fn examine(&self, scope: &Scope, found: &mut Probe) -> Result<(), AgentError> {
        let program = probe::find(crate::agent::program(&self.config)).await;
        let program = program.map_err(AgentError::Other)?;
        // An agent runs what its directory's settings say, so this must be one that the owner controls.
        let directory = Some(probe::home(&program)).filter(|home| home.is_dir());
        let directory = directory.unwrap_or_else(|| "/".into());
        let rules = Rules {
            access: Access::AskRisky,
            tools: None,
        };
        let start = self
            .profile
            .prepare(program.cwd(&directory), &found.id, &rules)
            .await?;
        let mut client = Client::start(scope, &start.command).await?;
        found.version.clone_from(&client.agent.version);
        if self.profile == Profile::Generic
            && let Some(title) = &client.agent.title
        {
            found.display_name.clone_from(title);
        }
        client.create(&directory).await.map_err(|error| {
            AgentError::Other(format!("{error}; {}", self.profile.login_advice()))
        })?;
        found.models = client.models();
        found.capabilities.native_session = client.native_id().is_some();
        found.capabilities.model_switch = !found.models.is_empty();
        if let Some(api) = start.opencode {
            api.delete_session(client.session()).await;
        }
        Ok(())
    }

    async fn hold(&self, launch: Launch, mut port: Port) -> Result<(), AgentError> {
        let rules = Rules {
            access: launch.access,
            tools: launch.options.allowed_tools.clone(),
        };
        if rules.tools.is_some() && !self.profile.narrows_tools() {
            port.emit(Event::ignored_option("allowedTools")).await;
        }
        let mut resume = launch.resume.clone();
        loop {
            let program = launch.program(&self.config);
            let start = self.profile.prepare(program, &launch.agent, &rules).await?;
            let mut client = Client::start(&launch.scope, &start.command).await?;
            match &resume {
                Some(native_id) => {
                    client.reopen(native_id, &launch.cwd).await?;
                    // Hermes answers an id that it does not know with an empty success.
                    if self.profile == Profile::Hermes && client.current_model().is_empty() {
                        return Err(AgentError::ConversationLost);
                    }
                }
                None => client.create(&launch.cwd).await?,
            }
            let opencode = match start.opencode {
                Some(api) => Some(opencode::Asks::follow(api, &rules, client.session()).await?),
                None => None,
            };
            resume = client.native_id();
            let native_id = resume.clone();
            port.emit(Event::Ready { native_id }).await;
            let driver = Driver::new(self.profile, client, opencode, &mut port, &launch);
            if driver.run().await? == Stop::Closed {
                return Ok(());
            }
        }
    }
}

impl Runtime for Acp {
    fn probe<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        Box::pin(async move {
            let ids = match self.profile {
                Profile::Hermes => hermes::agents(&self.config).await,
                _ => vec![self.config.id()],
            };
            let probes = stream::iter(ids).map(|id| self.describe(scope, id));
            probes.buffered(PROBES_AT_ONCE).collect().await
        })
    }

    fn converse(&self, launch: Launch, port: Port) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(self.hold(launch, port))
    }
}
