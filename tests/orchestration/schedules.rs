//! Creating, changing and deleting schedules.

use crate::flow::*;
use crate::job::*;
use crate::support::prelude::*;
use crate::support::session::merged;

fn cron(expr: &str, tz: &str) -> Value {
    json!({"trigger": {"kind": "cron", "expr": expr, "tz": tz}})
}

#[tokio::test]
async fn each_change_is_stored_and_announced() {
    let (mut rig, tenant) = Rig::started().await;
    let more = merged(
        cron("30 9 29 2 *", "Asia/Tokyo"),
        json!({"policy": {"timeoutMs": 9, "overlap": "queue"}}),
    );
    let job = Job::create(&tenant, doing([]), more).await;
    let created = job.created["schedule"].clone();
    assert_eq!(
        json!([
            created["enabled"],
            created["consent"],
            created["tenantId"],
            created["target"]["runKind"]
        ]),
        json!([true, {"push": "summary"}, "work", "session"])
    );
    assert!(text(&created["nextRunAt"]).ends_with("-02-29T00:30:00.000Z"));

    let mut states = vec![created];
    for (method, params) in [
        ("schedule.disable", json!({})),
        ("schedule.enable", json!({})),
        (
            "schedule.update",
            json!({"name": "new", "policy": {"maxRetries": 2}, "trigger": {"kind": "manual"}}),
        ),
    ] {
        states.push(job.call(method, params).await["schedule"].take());
    }
    let is_due = states.iter().map(|state| state.get("nextRunAt").is_some());
    assert_eq!(Vec::from_iter(is_due), [true, false, true, false]);
    assert_eq!(
        states[3]["policy"],
        json!({"overlap": "skip", "maxRetries": 2, "catchUp": false})
    );
    assert_eq!(
        [&states[3]["name"], &states[3]["target"]],
        [&json!("new"), &states[0]["target"]]
    );
    for (index, state) in states.iter().enumerate() {
        assert_eq!(
            tenant.nth("schedule.changed", index).await.params,
            json!({"schedule": state})
        );
    }

    rig.restart().await;
    assert_eq!(job.get().await, states[3]);
}

#[tokio::test]
async fn the_list_is_newest_first_and_filters() {
    let (_rig, tenant) = Rig::started().await;
    let old = Job::create(&tenant, doing([]), cron("0 0 29 2 *", "UTC")).await;
    let new = Job::create(&tenant, doing([]), json!({"enabled": false})).await;
    let (old, new) = (old.get().await, new.get().await);
    for (params, schedules) in [
        (json!({}), json!([new, old])),
        (json!({"limit": 1}), json!([new])),
        (json!({"enabled": true}), json!([old])),
        (json!({"triggerKind": "manual"}), json!([new])),
    ] {
        assert_eq!(
            tenant.call("schedule.list", params).await,
            json!({"schedules": schedules})
        );
    }
}

#[tokio::test]
async fn an_update_is_checked_like_a_create() {
    let (rig, tenant) = Rig::started().await;
    let job = Job::create(&tenant, doing([]), json!({"enabled": false})).await;
    let target = |more| json!({"target": merged(job.created["schedule"]["target"].clone(), more)});
    let cycle = dag([node("a", [], &["a"])]);
    for (change, code, cause) in [
        (cron("61 * * * *", "UTC"), INVALID, "expr"),
        (cron("0 0 31 4 *", "UTC"), INVALID, "expr"),
        (cron("* * * * *", "Mars/Olympus"), INVALID, "tz"),
        (json!({"name": ""}), INVALID, "name"),
        (json!({"policy": {"timeoutMs": 0}}), INVALID, "timeoutMs"),
        (target(json!({"agent": null})), INVALID, "agent"),
        (
            target(json!({"prompt": "x".repeat(1 << 20)})),
            INVALID,
            "frame",
        ),
        (target(json!({"runKind": "workflow"})), INVALID, "plan"),
        (
            target(json!({"runKind": "workflow", "plan": cycle})),
            INVALID,
            "cycle",
        ),
        (
            target(json!({"project": "proj_unknown"})),
            "errProjectNotFound",
            "proj_unknown",
        ),
        (target(json!({"project": rig.home})), "errPolicyDenied", ""),
    ] {
        let create = creation(&tenant, doing([]), change.clone()).await;
        for (method, params) in [
            ("schedule.create", create),
            ("schedule.update", job.own(change)),
        ] {
            assert_contains(
                &tenant.refused(code, method, params).await.message.into(),
                cause,
            );
        }
    }
    let list = tenant.call("schedule.list", json!({})).await;
    assert_eq!(list["schedules"], json!([job.created["schedule"]]));
}

#[tokio::test]
async fn a_webhook_token_shows_only_when_asked_for() {
    let (rig, tenant) = Rig::started().await;
    let webhook = |token: Value| json!({"trigger": {"kind": "webhook", "webhookToken": token}});
    let job = Job::create(&tenant, doing([]), webhook(Value::Null)).await;
    let token = text(&job.created["webhookToken"]);
    assert_eq!(
        hex::decode(token.strip_prefix("whk_").unwrap())
            .unwrap()
            .len(),
        24
    );
    let list = tenant.call("schedule.list", json!({})).await;
    for schedule in [
        &job.created["schedule"],
        &job.get().await,
        &list["schedules"][0],
    ] {
        assert_eq!(schedule["trigger"]["webhookToken"], "***");
    }

    for (given, kept) in [
        (Value::Null, &*token),
        (json!("***"), &token),
        (json!("mine"), "mine"),
    ] {
        let updated = job.call("schedule.update", webhook(given)).await;
        assert_eq!(updated["schedule"]["trigger"]["webhookToken"], "***");
        let got = job.call("schedule.get", json!({"reveal": true})).await;
        assert_eq!(got["schedule"]["trigger"]["webhookToken"], kept);
        let list = tenant.call("schedule.list", json!({"reveal": true})).await;
        assert_eq!(list["schedules"][0], got["schedule"]);
    }
    tenant.nth("schedule.changed", 3).await;
    let told = json!([tenant.received("schedule.changed"), rig.log()]);
    assert!(!told.to_string().contains(&token));
}

#[tokio::test]
async fn a_disabled_schedule_runs_only_by_hand() {
    let (_rig, tenant) = Rig::started().await;
    let job = Job::create(&tenant, doing([]), json!({"trigger": {"kind": "webhook"}})).await;
    let hook = json!({"source": "webhook"});
    assert_eq!(
        job.trigger_with(hook.clone()).await.finished().await["triggerSource"],
        "webhook"
    );
    job.call("schedule.disable", json!({})).await;
    tenant
        .refused("errPolicyDenied", "schedule.trigger", job.own(hook))
        .await;
    assert_eq!(
        job.trigger().await.finished().await["triggerSource"],
        "manual"
    );
}

#[tokio::test]
async fn deleting_erases_the_history_and_ends_what_runs() {
    let (rig, tenant) = Rig::started().await;
    let job = Job::create(
        &tenant,
        doing([mark("busy"), hold("never")]),
        json!({"policy": {"overlap": "queue"}}),
    )
    .await;
    let runs = [job.trigger().await, job.trigger().await];
    let agent = rig.claude.reached("busy").await;
    let deleted = job.own(json!({"deleted": true}));
    assert_eq!(job.call("schedule.delete", json!({})).await, deleted);
    assert_eq!(tenant.nth("schedule.changed", 1).await.params, deleted);
    for run in runs {
        assert_eq!(run.finished().await["status"], "cancelled");
        tenant
            .refused(INVALID, "run.get", json!({"runId": run.id}))
            .await;
    }
    until("the agent to exit", || !is_alive(agent.pid)).await;
    assert_eq!(
        job.call("schedule.delete", json!({})).await["deleted"],
        false
    );
    assert_eq!(rig.claude.prompts().len(), 1);
}

#[tokio::test]
async fn deleting_drops_no_report_that_the_server_has_not_acked() {
    let (mut rig, tenant) = Rig::started().await;
    let job = Job::create(&tenant, doing([]), json!({})).await;
    let record = job.trigger().await.finished().await;
    job.call("schedule.delete", json!({})).await;
    rig.restart().await;
    assert_eq!(tenant.nth("run.finished", 1).await.params["run"], record);
}

#[tokio::test]
async fn schedules_and_runs_are_private_to_their_tenant() {
    let mut rig = Rig::new();
    let (owner, other) = (rig.add_tenant("one").await, rig.add_tenant("two").await);
    rig.start().await;
    let job = Job::create(
        &owner,
        doing([hold("gate")]),
        json!({"consent": {"push": "full"}}),
    )
    .await;
    let run = job.trigger().await;
    let ids = job.own(json!({"runId": run.id}));
    for method in ["get", "update", "enable", "disable", "trigger", "runs.list"] {
        other
            .refused(INVALID, &format!("schedule.{method}"), ids.clone())
            .await;
    }
    for method in ["get", "cancel", "events.subscribe", "events.unsubscribe"] {
        other
            .refused(INVALID, &format!("run.{method}"), ids.clone())
            .await;
    }
    assert_eq!(other.call("schedule.delete", ids).await["deleted"], false);
    assert_eq!(
        other.call("schedule.list", json!({})).await,
        json!({"schedules": []})
    );
    rig.claude.open("gate");
    assert_eq!(run.finished().await["status"], "success");
    assert!(
        other.received("run.started").is_empty() && other.received("schedule.changed").is_empty()
    );
}
