//! Each kind of work goes on after a restart from where it stood.

use crate::discussion::{CHAIR, discussion};
use crate::flow::*;
use crate::graph::{executor_says, route};
use crate::job::*;
use crate::support::prelude::*;

async fn with_grace() -> (Rig, Tenant) {
    Rig::with(toml! { shutdown_grace_secs = 50 }, Default::default()).await
}

/// Stops the daemon while a turn waits at `gate`. The turn then ends with no engine watching.
async fn stop_during(rig: &mut Rig, tenant: &Tenant, gate: &str) {
    rig.claude.reached(gate).await;
    rig.signal(Signal::TERM);
    rig.logged("stopping").await;
    rig.claude.open(gate);
    assert!(rig.exited().await.success());
    tenant.cut();
}

/// Kills the daemon while a turn waits at `gate`. The next daemon finds that turn running.
async fn kill_during(rig: &mut Rig, gate: &str) {
    rig.claude.reached(gate).await;
    rig.restart().await;
    rig.claude.open(gate);
}

#[tokio::test]
async fn a_dag_passes_on_a_result_from_before_the_restart() {
    let (mut rig, tenant) = with_grace().await;
    let plan = dag([
        node("a", [mark("a"), hold("a"), say("alpha")], &[]),
        node("b", [mark("b")], &["a"]),
    ]);
    let flow = Flow::start(&tenant, json!({"plan": plan})).await;
    stop_during(&mut rig, &tenant, "a").await;
    assert_eq!(rig.claude.marks(), ["a"]);
    rig.start().await;
    flow.ended().await;
    assert_eq!(
        flow.outline()[2..],
        [
            "node.status a running",
            "node.status a completed",
            "node.status b running",
            "node.status b completed",
            "workflow.status completed",
        ]
    );
    assert!(rig.claude.last_prompt().text.ends_with("alpha"));
}

#[tokio::test]
async fn a_graph_finishes_its_round_in_the_same_sessions() {
    let (mut rig, tenant) = Rig::started().await;
    rig.claude
        .reply_once("Draft", [mark("ann"), hold("ann"), say("first draft")]);
    let done = directive("done", json!({"finalSummary": "shipped"}));
    executor_says(&rig, &[&route(json!(["ann", "bob"]), "Draft"), &done]);
    let flow = Flow::start(&tenant, json!({"plan": graph(2)})).await;
    kill_during(&mut rig, "ann").await;

    let status = flow.ended().await;
    assert_eq!(status["finalText"], "shipped");
    assert_eq!(
        of_nodes(&status, "iterations"),
        json!({"boss": 2, "ann": 1, "bob": 1, "eve": 0})
    );
    assert_eq!(flow.payloads("edge.route").len(), 2);
    assert!(
        rig.claude
            .last_prompt()
            .text
            .contains("[ann]\nfirst draft\n\n[bob]\nok")
    );
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 3]);
}

#[tokio::test]
async fn a_discussion_remembers_what_was_said() {
    let (mut rig, tenant) = Rig::started().await;
    rig.claude.reply("Round 1", [say("Tabs")]);
    rig.claude
        .reply_once(CHAIR, [mark("chair"), hold("chair"), say("Go on")]);
    rig.claude.reply(CHAIR, [say("Spaces [DISCUSS_END]")]);
    let flow = Flow::start(
        &tenant,
        discussion(&[member("ann"), member("bob")], json!({})),
    )
    .await;
    kill_during(&mut rig, "chair").await;

    let status = flow.ended().await;
    assert_eq!(status["finalText"], "Spaces [DISCUSS_END]");
    assert_eq!(
        of_nodes(&status, "iterations"),
        json!({"chair": 2, "ann": 2, "bob": 2})
    );
    assert_eq!(prompts_with(&rig, "]\nTabs\n\n[chair]\nGo on").len(), 2);
}

#[tokio::test]
async fn a_scheduled_run_reports_its_turn_and_forwards_each_event_once() {
    let (mut rig, tenant) = Rig::started().await;
    let steps = [
        hold("subscribed"),
        say("one "),
        mark("run"),
        hold("run"),
        say("two"),
    ];
    let job = Job::create(&tenant, doing(steps), json!({"consent": {"push": "full"}})).await;
    let run = job.trigger().await;
    run.call("run.events.subscribe", json!({})).await;
    rig.claude.open("subscribed");
    kill_during(&mut rig, "run").await;

    let record = run.finished().await;
    assert_eq!(
        [&record["status"], &record["resultText"]],
        ["success", "one two"]
    );
    let events = tenant.received("run.event").into_iter();
    let by_seq = events.map(|event| (event["seq"].as_u64(), event["event"]["text"].clone()));
    let texts = std::collections::BTreeMap::from_iter(by_seq).into_values();
    assert_eq!(Vec::from_iter(texts), ["one ", "two", "one two"]);
    let transcript = std::fs::read_to_string(text(&record["transcriptPath"])).unwrap();
    assert_eq!(transcript.matches("one two").count(), 1);
}

#[tokio::test]
async fn a_scheduled_run_follows_its_workflow() {
    let (mut rig, tenant) = Rig::started().await;
    let plan = dag([
        node("a", [mark("a"), hold("a")], &[]),
        node("b", [mark("b"), say("beta")], &["a"]),
    ]);
    let job = Job::create(
        &tenant,
        json!({"runKind": "workflow", "plan": plan}),
        json!({}),
    )
    .await;
    let run = job.trigger().await;
    kill_during(&mut rig, "a").await;
    assert_eq!(run.finished().await["resultText"], "beta");
    assert_eq!(rig.claude.marks(), ["a", "b"]);
}

#[tokio::test]
async fn a_turn_that_outlived_a_kill_can_be_cancelled_or_fail_and_be_tried_again() {
    let (mut rig, tenant) = Rig::started().await;
    let plan = dag([node("a", [mark("node"), hold("never")], &[])]);
    let flow = Flow::start(&tenant, json!({"plan": plan})).await;
    rig.claude
        .reply_once("Flaky", [mark("run"), hold("run"), crash("bad luck")]);
    let target = json!({"agent": AGENT, "prompt": "Flaky"});
    let job = Job::create(&tenant, target, json!({"policy": {"maxRetries": 1}})).await;
    let run = job.trigger().await;
    rig.claude.reached("node").await;
    rig.claude.reached("run").await;
    rig.restart().await;

    flow.call("workflow.cancel", json!({})).await;
    assert_eq!(
        of_nodes(&flow.ended().await, "status"),
        json!({"a": "cancelled"})
    );
    rig.claude.open("run");
    assert_eq!(run.finished().await["status"], "success");
}

#[tokio::test]
async fn a_time_limit_runs_on_through_a_kill() {
    let (mut rig, tenant) = Rig::started().await;
    executor_says(
        &rig,
        &[&directive(
            "human_review",
            json!({"title": "T", "summary": "S"}),
        )],
    );
    let params = json!({"plan": graph(1), "policy": {"timeoutSeconds": 5}});
    let flow = Flow::start(&tenant, params).await;
    tenant.nth("interaction.request", 0).await;
    rig.restart().await;
    assert_eq!(flow.ended().await["status"], "timeout");
}

/// A workflow and a run that are each in their first turn, and a second run that is pending.
async fn unfinished(rig: &Rig, tenant: &Tenant) -> (Flow, [Run; 2]) {
    let plan = dag([
        node("a", [mark("a"), hold("run")], &[]),
        node("b", [mark("b")], &["a"]),
    ]);
    let flow = Flow::start(tenant, json!({"plan": plan})).await;
    rig.claude.reached("a").await;
    let policy =
        json!({"policy": {"overlap": "queue", "maxRetries": 1}, "consent": {"push": "full"}});
    let job = Job::create(tenant, doing([mark("run"), hold("run")]), policy).await;
    let runs = [job.trigger().await, job.trigger().await];
    runs[0].reported("run.started").await;
    rig.claude.reached("run").await;
    (flow, runs)
}

#[tokio::test]
async fn work_that_was_stored_without_a_state_reports_how_its_turns_ended() {
    let (mut rig, tenant) = with_grace().await;
    let (flow, runs) = unfinished(&rig, &tenant).await;
    stop_during(&mut rig, &tenant, "run").await;
    let database = rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap();
    assert_eq!(database.execute("DELETE FROM work_states", []), Ok(2));
    rig.start().await;

    let status = flow.ended().await;
    assert_eq!(
        [&status["status"], &status["resumable"]],
        [&json!("failed"), &json!(true)]
    );
    assert_eq!(
        of_nodes(&status, "status"),
        json!({"a": "completed", "b": "pending"})
    );
    for run in runs {
        assert_eq!(run.finished().await["status"], "success");
    }
    assert_eq!(rig.claude.marks(), ["a", "run", "run"]);
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 3]);
}

#[tokio::test]
async fn a_restored_backup_fails_its_unfinished_work() {
    let (mut rig, tenant) = without_grace().await;
    let (flow, runs) = unfinished(&rig, &tenant).await;
    assert!(rig.cli(&["backup", "copy"]).await.status.success());
    rig.stop().await;
    rig.claude.open("run");
    rig.configure(toml! { data_dir = "copy" });
    tenant.expect_restore();
    rig.start().await;

    for run in runs {
        assert_eq!(run.finished().await["status"], "failed");
    }
    let has_failed = async || Some(flow.status().await).filter(|now| now["status"] == "failed");
    let status = eventually("the workflow to fail", has_failed).await;
    assert_eq!(
        of_nodes(&status, "status"),
        json!({"a": "failed", "b": "pending"})
    );
    assert_eq!(rig.claude.marks(), ["a", "run"]);
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 2]);
}
