//! `discovery.*`

use super::{Call, Effect, Table};
use crate::protocol::discovery::{GetParams, GetResponse, ListParams, ListResponse};

pub(super) fn register(table: &mut Table) {
    table.add(
        "discovery.list",
        Effect::Read,
        async |call: Call, params: ListParams| {
            let (policy, app) = (call.tenant.policy(), &call.app);
            let mut agents = Vec::new();
            for agent in app.agents.list().await {
                agents.push(
                    app.workspace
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
            let (app, id) = (&call.app, &params.agent_id);
            let agent = match app
                .workspace
                .available_agent(&call.tenant.caller(), id)
                .await
            {
                Ok(agent) => agent,
                Err(_) => app.agents.get(id).await?,
            };
            let agent = app
                .workspace
                .describe_agent(&call.tenant.caller(), &agent)
                .await?;
            Ok(GetResponse { agent })
        },
    );
}
