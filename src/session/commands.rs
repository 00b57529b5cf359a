//! An agent's own commands. Only one that it has listed is ever sent as a command.

use super::Session;
use super::actor::Message;
use crate::protocol::input::{AgentCommand, CommandsResponse};
use crate::protocol::{Error, Result, fit, params};

impl Session {
    /// The agent is launched if need be, so that the list is today's.
    pub async fn commands(&self) -> Result<CommandsResponse> {
        let (services, log) = (self.services(), self.log);
        let agent = services.agents.get(&self.record.agent).await?;
        if !agent.descriptor.capabilities.commands {
            return Err(self.lacks("run commands"));
        }
        // A launch would fork a conversation that the owner has open.
        let is_shared = services
            .store
            .read(move |db| db.conversation(log))
            .await?
            .is_shared;
        if !is_shared || self.listed_commands().await?.is_empty() {
            self.ask(Message::Launch).await?;
        }
        let mut commands = self.listed_commands().await?;
        fit::keep_fitting(&mut commands, self.tenant.limits().payload_bytes());
        Ok(CommandsResponse { commands })
    }

    /// Gives the name as the agent lists it.
    pub(super) async fn check_command(&self, name: &str) -> Result<String> {
        params::check_id("command", name)?;
        let name = name.strip_prefix('/').unwrap_or(name);
        let has_it = |commands: Vec<AgentCommand>| commands.iter().any(|it| it.name == name);
        if has_it(self.listed_commands().await?) || has_it(self.commands().await?.commands) {
            return Ok(name.into());
        }
        let agent = &self.record.agent;
        Err(Error::invalid(format!(
            "command: {agent} offers no command {name:?}"
        )))
    }

    async fn listed_commands(&self) -> Result<Vec<AgentCommand>> {
        let log = self.log;
        let listed = self.services().store.read(move |db| db.commands(log));
        Ok(listed.await?.unwrap_or_default())
    }
}
