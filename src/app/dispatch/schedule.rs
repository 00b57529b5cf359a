//! `schedule.*` and `run.*`

use serde::Deserialize;

use super::{Call, Effect, Table};
use crate::protocol::Result;
use crate::protocol::schedule::{
    CreateParams, IdParams, RunKind, RunParams, ScheduleResponse, UpdateParams,
};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct OwnersSchedule {
    /// Its runs ask nobody, and are confined to the sandbox.
    #[serde(default)]
    unattended: bool,
    #[serde(flatten)]
    schedule: CreateParams,
}

/// The owner may change or delete any tenant's schedule.
pub(super) fn register_owners(table: &mut Table) {
    table.add("schedule.create", Effect::Stored, create_for_owner);
    table.add(
        "schedule.update",
        Effect::Stored,
        async |call: Call, params: UpdateParams| {
            let schedules = &call.app.work.schedules;
            let tenant = schedules.tenant_of(&params.schedule_id).await?;
            schedules.update(&tenant, params, call.receipt).await
        },
    );
    table.add(
        "schedule.delete",
        Effect::Stored,
        async |call: Call, params: IdParams| {
            let schedules = &call.app.work.schedules;
            let tenant = schedules.tenant_of(&params.schedule_id).await?;
            schedules
                .delete(&tenant, params.schedule_id, call.receipt)
                .await
        },
    );
}

async fn create_for_owner(call: Call, mut new: OwnersSchedule) -> Result<ScheduleResponse> {
    let (app, target) = (&call.app, &mut new.schedule.target);
    if target.run_kind == RunKind::Session {
        let project = Some(target.project.clone()).filter(|project| !project.is_empty());
        let session = app
            .owners_session("run", target.agent.take(), None, project)
            .await?;
        (target.agent, target.project) = (Some(session.agent), session.project);
    }
    let tenant = match new.unattended {
        true => app.tenants.unattended(),
        false => app.tenants.local(),
    };
    app.work
        .schedules
        .create(&tenant, new.schedule, call.receipt)
        .await
}

pub(super) fn register(table: &mut Table) {
    table.add(
        "schedule.create",
        Effect::Stored,
        |call: Call, params| async move {
            call.app
                .work
                .schedules
                .create(&call.tenant, params, call.receipt)
                .await
        },
    );
    table.add(
        "schedule.update",
        Effect::Stored,
        |call: Call, params| async move {
            call.app
                .work
                .schedules
                .update(&call.tenant, params, call.receipt)
                .await
        },
    );
    for (method, enabled) in [("schedule.enable", true), ("schedule.disable", false)] {
        table.add(
            method,
            Effect::Stored,
            move |call: Call, params: IdParams| async move {
                let params = UpdateParams::switch(params.schedule_id, enabled);
                call.app
                    .work
                    .schedules
                    .update(&call.tenant, params, call.receipt)
                    .await
            },
        );
    }
    table.add(
        "schedule.delete",
        Effect::Stored,
        |call: Call, params: IdParams| async move {
            call.app
                .work
                .schedules
                .delete(&call.tenant, params.schedule_id, call.receipt)
                .await
        },
    );
    table.add(
        "schedule.get",
        Effect::Read,
        |call: Call, params| async move { call.app.work.schedules.get(&call.tenant, params).await },
    );
    table.add(
        "schedule.list",
        Effect::Read,
        |call: Call, params| async move { call.app.work.schedules.list(&call.tenant, params).await },
    );
    table.add(
        "schedule.trigger",
        Effect::Stored,
        |call: Call, params| async move {
            call.app
                .work
                .schedules
                .trigger(&call.tenant, params, call.receipt)
                .await
        },
    );
    table.add(
        "schedule.runs.list",
        Effect::Read,
        |call: Call, params| async move { call.app.work.schedules.runs(&call.tenant, params).await },
    );
    table.add(
        "run.get",
        Effect::Read,
        |call: Call, params: RunParams| async move {
            call.app
                .work
                .schedules
                .get_run(&call.tenant, params.run_id)
                .await
        },
    );
    table.add(
        "run.cancel",
        Effect::Repeatable,
        |call: Call, params| async move { call.app.work.schedules.cancel(&call.tenant, params).await },
    );
    table.add(
        "run.events.subscribe",
        Effect::Repeatable,
        |call: Call, params: RunParams| async move {
            call.app
                .work
                .schedules
                .subscribe(&call.tenant, params.run_id)
                .await
        },
    );
    table.add(
        "run.events.unsubscribe",
        Effect::Repeatable,
        |call: Call, params: RunParams| async move {
            call.app
                .work
                .schedules
                .unsubscribe(&call.tenant, params.run_id)
                .await
        },
    );
}
