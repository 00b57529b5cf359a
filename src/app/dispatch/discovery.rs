//! `discovery.*`

use super::{Call, Effect, Table};
use crate::protocol::discovery::{GetParams, GetResponse, ListParams, ListResponse};

pub(super) fn register(table: &mut Table) {
    table.add(
        "discovery.list",
        Effect::Read,
        async |call: Call, params: ListParams| {
            let (policy, host) = (call.tenant.policy(), &call.app.host);
            let mut agents = Vec::new();
            for agent in host.agents.list().await {
                agents.push(
                    host.workspace
                        .describe_agent(&call.tenant.caller(), &agent)
                        .await?,
                );
            }
            agents.retain(|agent| agent.available || !params.available_only);
            agents.retain(|agent| policy.check_agent(&agent.agent_id).is_ok());
            Ok(ListResponse { agents })
        },
    );
    table.add(
        "discovery.get",
        Effect::Read,
        async |call: Call, params: GetParams| {
            call.tenant.policy().check_agent(&params.agent_id)?;
            let (host, id) = (&call.app.host, &params.agent_id);
            let agent = match host
                .workspace
                .available_agent(&call.tenant.caller(), id)
                .await
            {
                Ok(agent) => agent,
                Err(_) => host.agents.get(id).await?,
            };
            let agent = host
                .workspace
                .describe_agent(&call.tenant.caller(), &agent)
                .await?;
            Ok(GetResponse { agent })
        },
    );
}
