//! `discovery.*`

use super::{Call, Effect, Table};
use crate::protocol::discovery::{GetParams, GetResponse, ListParams, ListResponse};

pub(super) fn register(table: &mut Table) {
    table.add(
        "discovery.list",
        Effect::Read,
        async |call: Call, params: ListParams| {
            let (policy, all) = (call.tenant.policy(), call.app.host.agents.list().await);
            let agents = all
                .iter()
                .map(|agent| &agent.descriptor)
                .filter(|agent| agent.available || !params.available_only)
                .filter(|agent| policy.check_agent(&agent.agent_id).is_ok());
            Ok(ListResponse {
                agents: agents.cloned().collect(),
            })
        },
    );
    table.add(
        "discovery.get",
        Effect::Read,
        async |call: Call, params: GetParams| {
            call.tenant.policy().check_agent(&params.agent_id)?;
            let agent = call
                .app
                .host
                .agents
                .get(&params.agent_id)
                .await?
                .descriptor
                .clone();
            Ok(GetResponse { agent })
        },
    );
}
