//! The owner's actions. Unlike a tenant, the owner may act on anyone's sessions and work.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Call;
use super::table::{Effect, Table};
use crate::protocol::changes::UndoParams;
use crate::protocol::hook::{Action, Verdict};
use crate::protocol::input::DequeueParams;
use crate::protocol::owner::{ChatRequest, DONE, Decision, Done, Reloaded, Restarting};
use crate::protocol::params::Nothing;
use crate::protocol::plan::{GateId, Plan, PlanRunConfig, PlanRunId, PlanRunStatus, Standing};
use crate::protocol::rule::RuleId;
use crate::protocol::schedule::{RunId, ScheduleId};
use crate::protocol::session::InterruptResponse;
use crate::protocol::workflow::WorkflowId;
use crate::protocol::{
    AgentId, Error, HookId, Result, SessionId, TurnId, WorktreeId, interaction, params,
};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnSession {
    session_id: SessionId,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Interrupt {
    Session {
        session_id: SessionId,
        turn_id: Option<TurnId>,
    },
    Chat {
        stream_id: TurnId,
    },
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnHook {
    hook_id: HookId,
    #[serde(flatten)]
    decision: Decision,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnTask {
    session_id: SessionId,
    task_id: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnRule {
    rule_id: RuleId,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct FormReply {
    request_id: String,
    action: interaction::Action,
    #[serde(default)]
    values: Map<String, Value>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct StartPlan {
    goal: String,
    #[serde(default)]
    config: PlanRunConfig,
    workflow: Option<Plan>,
    agent: Option<AgentId>,
    model: Option<String>,
    project: Option<String>,
    #[serde(rename = "worktreeId")]
    worktree_id: Option<WorktreeId>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnPlan {
    run_id: PlanRunId,
    gate_id: Option<GateId>,
    /// Empty if the plan stands as it is.
    #[serde(default)]
    edited: Map<String, Value>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnWorkflow {
    workflow_id: WorkflowId,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct Trigger {
    schedule_id: ScheduleId,
    #[serde(default)]
    input: Map<String, Value>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct OnRun {
    run_id: RunId,
}

pub(super) fn table() -> Table {
    use Effect::{External, Repeatable, Stored};
    let mut table = Table::default();
    table.add(
        "session.send",
        Stored,
        async |call: Call, chat: ChatRequest| call.app.chat(chat, call.receipt).await,
    );
    table.add("session.interrupt", External, interrupt);
    table.add(
        "session.terminate",
        Repeatable,
        async |call: Call, on: OnSession| {
            call.app
                .sessions
                .get(&on.session_id)
                .await?
                .terminate(false)
                .await
        },
    );
    table.add(
        "session.dequeue",
        External,
        async |call: Call, on: DequeueParams| {
            call.app
                .sessions
                .get(&on.session_id)
                .await?
                .dequeue(on.turn_id)
                .await
        },
    );
    table.add(
        "session.undo",
        External,
        async |call: Call, on: UndoParams| {
            call.app
                .sessions
                .get(&on.session_id)
                .await?
                .undo(on.turn_id)
                .await
        },
    );
    table.add(
        "session.stopTask",
        Repeatable,
        async |call: Call, on: OnTask| {
            call.app
                .sessions
                .get(&on.session_id)
                .await?
                .stop_task(on.task_id)
                .await?;
            Ok(DONE)
        },
    );
    table.add(
        "session.handoff",
        Repeatable,
        async |call: Call, on: OnSession| {
            call.app.sessions.get(&on.session_id).await?.handoff().await
        },
    );
    table.add("rule.revoke", Repeatable, async |call: Call, on: OnRule| {
        let was_there = call
            .app
            .sessions
            .revoke_rules(vec![on.rule_id.clone()])
            .await?;
        done(was_there, format!("rule {}", on.rule_id))
    });
    table.add("hook.resolve", Repeatable, decide);
    table.add("interaction.response", Repeatable, answer_form);
    table.add("plan.run", Stored, async |call: Call, run: StartPlan| {
        let mut session = call
            .app
            .owners_session("run", run.agent, run.model, run.project)
            .await?;
        session.worktree_id = run.worktree_id;
        call.app
            .work
            .plans
            .start(run.goal, run.config, run.workflow, session, call.receipt)
            .await
    });
    table.add("plan.approve", External, async |call: Call, on: OnPlan| {
        let edited = (!on.edited.is_empty()).then(|| params::decode(on.edited.into()));
        let approved =
            call.app
                .work
                .plans
                .approve(on.run_id.clone(), on.gate_id, edited.transpose()?);
        Ok(plan_status(on.run_id, approved.await?))
    });
    table.add("plan.cancel", Repeatable, async |call: Call, on: OnPlan| {
        let status = call.app.work.plans.cancel(on.run_id.clone()).await?;
        Ok(plan_status(on.run_id, status))
    });
    table.add(
        "workflow.cancel",
        Repeatable,
        async |call: Call, on: OnWorkflow| {
            let cancelled = call
                .app
                .work
                .workflows
                .owner_cancel(&on.workflow_id)
                .await?;
            cancelled.ok_or_else(|| Error::not_found(format!("workflow {}", on.workflow_id)))
        },
    );
    table.add(
        "schedule.trigger",
        Stored,
        async |call: Call, on: Trigger| {
            let triggered = call
                .app
                .work
                .schedules
                .owner_trigger(&on.schedule_id, on.input, call.receipt)
                .await?;
            triggered.ok_or_else(|| Error::not_found(format!("schedule {}", on.schedule_id)))
        },
    );
    super::schedule::register_owners(&mut table);
    table.add("run.cancel", Repeatable, async |call: Call, on: OnRun| {
        let cancelled = call.app.work.schedules.owner_cancel(&on.run_id).await?;
        cancelled.ok_or_else(|| Error::not_found(format!("run {}", on.run_id)))
    });
    table.add("notification.post", Stored, async |call: Call, draft| {
        call.app.notifications.post(draft, call.receipt).await
    });
    table.add(
        "daemon.reload",
        Repeatable,
        async |call: Call, _: Nothing| {
            let warnings = call.app.request_reload().await?;
            Ok(Reloaded { ok: true, warnings })
        },
    );
    table.add(
        "daemon.restart",
        Repeatable,
        async |Call { app, .. }, _: Nothing| {
            let config = app.config();
            let requested = app
                .shutdown
                .run_until_cancelled(app.restart.request(&config.data_dir))
                .await;
            let version = requested.ok_or_else(Error::shutting_down)??;
            Ok(Restarting { ok: true, version })
        },
    );
    table
}

fn plan_status(run_id: PlanRunId, status: PlanRunStatus) -> Standing {
    Standing {
        ok: true,
        run_id,
        status,
    }
}

async fn interrupt(Call { app, .. }: Call, which: Interrupt) -> Result<InterruptResponse> {
    match which {
        Interrupt::Session {
            session_id,
            turn_id,
        } => {
            let session = app.sessions.get(&session_id).await?;
            let reason = Some("interrupted by the device's owner".into());
            match turn_id {
                Some(turn) => session.cancel_turn(&turn, reason).await,
                None => session.interrupt(reason).await,
            }
        }
        Interrupt::Chat { stream_id } => app.cancel_chat(stream_id).await,
    }
}

async fn decide(call: Call, OnHook { hook_id, decision }: OnHook) -> Result<Done> {
    let Decision {
        approved,
        reason,
        always,
    } = decision;
    if always.is_some() && !approved {
        return Err(Error::invalid("always: only an approval can be remembered"));
    }
    let refusal = Verdict {
        action: Action::Abort,
        reason: reason.or_else(|| Some("refused by the device's owner".into())),
        ..Verdict::default()
    };
    let verdict = if approved {
        Verdict::default()
    } else {
        refusal
    };
    let counted = call
        .app
        .sessions
        .decide(hook_id.clone(), verdict, always)
        .await?;
    done(counted, format!("waiting approval {hook_id}"))
}

async fn answer_form(
    call: Call,
    FormReply {
        request_id,
        action,
        values,
    }: FormReply,
) -> Result<Done> {
    if action == interaction::Action::Timeout {
        return Err(Error::invalid("action: must be `submit` or `cancel`"));
    }
    let reply = interaction::Reply { action, values };
    let counted = call
        .app
        .sessions
        .answer_form(None, request_id.clone(), reply)
        .await;
    done(counted, format!("waiting form {request_id}"))
}

fn done(was_found: bool, what: String) -> Result<Done> {
    was_found
        .then_some(DONE)
        .ok_or_else(|| Error::not_found(what))
}
