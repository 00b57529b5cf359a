//! Agents as one tenant sees them: a key of its own makes up for a device with no login, and
//! its sandbox rules out an agent that runs elsewhere.

use std::sync::Arc;

use super::{Caller, Workspace};
use crate::agent::Agent;
use crate::protocol::discovery::AgentDescriptor;
use crate::protocol::{AgentId, Code, Result};

impl Workspace {
    pub async fn available_agent(&self, caller: &Caller, id: &AgentId) -> Result<Arc<Agent>> {
        let agent = self.agents.get(id).await?;
        if let Some(why) = escapes(caller, &agent) {
            return Err(Code::PolicyDenied.because(why));
        }
        self.check_sandbox(caller).await?;
        if agent.descriptor.available || self.brings_login(caller, &agent).await? {
            return Ok(agent);
        }
        self.agents.available(id).await
    }

    pub async fn describe_agent(&self, caller: &Caller, agent: &Agent) -> Result<AgentDescriptor> {
        let mut descriptor = agent.descriptor.clone();
        if let Some(why) = escapes(caller, agent) {
            (descriptor.available, descriptor.unavailable_reason) = (false, Some(why));
        } else if self.brings_login(caller, agent).await? {
            (descriptor.available, descriptor.unavailable_reason) = (true, None);
        }
        Ok(descriptor)
    }

    /// A variable of any scope counts. A turn that it does not reach fails in the agent's own words.
    async fn brings_login(&self, caller: &Caller, agent: &Agent) -> Result<bool> {
        if agent.login_variables.is_empty() {
            return Ok(false);
        }
        let name = caller.tenant.clone();
        let rows = self.store.read(move |db| db.variables(&name, None)).await?;
        Ok(rows.iter().map(|row| &row.key).any(|key| {
            agent.login_variables.contains(&key.name.as_str())
                && (key.agent.is_empty() || key.agent == *agent.descriptor.agent_id)
                && caller.policy.check_variable(&key.name).is_ok()
        }))
    }
}

fn escapes(caller: &Caller, agent: &Agent) -> Option<String> {
    let id = &agent.descriptor.agent_id;
    (caller.policy.is_sandboxed() && !agent.can_be_confined()).then(|| {
        format!("{id} runs in a process of its own, which no sandbox of phonond's holds: choose another agent, or set `sandbox = \"off\"`")
    })
}
