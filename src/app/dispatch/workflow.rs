//! `workflow.*`

use super::{Call, Effect, Table};
use crate::protocol::workflow::IdParams;

pub(super) fn register(table: &mut Table) {
    table.add(
        "workflow.run",
        Effect::Stored,
        |call: Call, params| async move {
            call.app
                .work
                .workflows
                .run(&call.tenant, params, call.receipt)
                .await
        },
    );
    table.add(
        "workflow.resume",
        Effect::Stored,
        |call: Call, params| async move {
            call.app
                .work
                .workflows
                .resume(&call.tenant, params, call.receipt)
                .await
        },
    );
    table.add(
        "workflow.cancel",
        Effect::Repeatable,
        |call: Call, params| async move { call.app.work.workflows.cancel(&call.tenant, params).await },
    );
    table.add(
        "workflow.status",
        Effect::Read,
        |call: Call, params: IdParams| async move {
            call.app
                .work
                .workflows
                .status(&call.tenant, params.workflow_id)
                .await
        },
    );
    table.add(
        "workflow.list",
        Effect::Read,
        |call: Call, params| async move { call.app.work.workflows.list(&call.tenant, params).await },
    );
    table.add(
        "workflow.events.list",
        Effect::Read,
        |call: Call, params| async move { call.app.work.workflows.events(&call.tenant, params).await },
    );
    table.add(
        "workflow.artifact.register",
        Effect::Stored,
        |call: Call, params| async move {
            call.app
                .work
                .workflows
                .register_artifact(&call.tenant, params, call.receipt)
                .await
        },
    );
    table.add(
        "workflow.artifacts.list",
        Effect::Read,
        |call: Call, params: IdParams| async move {
            call.app
                .work
                .workflows
                .artifacts(&call.tenant, params.workflow_id)
                .await
        },
    );
}
