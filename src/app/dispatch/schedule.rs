//! `schedule.*` and `run.*`

use super::{Call, Effect, Table};
use crate::protocol::schedule::{IdParams, RunParams, UpdateParams};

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
