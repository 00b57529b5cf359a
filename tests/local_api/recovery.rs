//! Chats and runs across a crash or a shutdown of the daemon.

use crate::client::{Api, each, plan, proposing, serving};
use crate::support::prelude::*;

async fn crash(rig: &mut Rig, api: &Api) {
    rig.restart().await;
    api.ready().await;
}

async fn cut_turns(rig: &mut Rig, api: &Api) {
    rig.reboot().await;
    api.ready().await;
}

#[tokio::test]
async fn open_gates_and_their_ids_outlive_the_daemon() {
    let (mut rig, api) = serving().await;
    let gates = json!({"requirePlanApproval": true, "requireStepApproval": true});
    let run = api
        .run(json!({"goal": prompt([proposing(&plan([vec![mark("a")]]))]), "config": gates}))
        .await;
    for gate in ["plan_approval_requested", "step_approval_requested"] {
        let mut before = run.stream().await;
        let id = text(&before.until(gate).await["gateId"]);
        crash(&mut rig, &api).await;
        let mut after = run.stream().await;
        after.until(gate).await;
        assert_eq!(after.seen, before.seen);
        api.post(&format!("{}/approve?gateId={id}", run.path), Value::Null)
            .await;
    }
    run.stream().await.ends_with("complete").await;
    assert_eq!(rig.claude.marks(), ["a"]);
}

#[tokio::test]
async fn a_step_that_was_cut_has_failed_and_is_not_run_again() {
    let (mut rig, api) = serving().await;
    rig.claude.reply_once(
        "Make a new plan",
        [proposing(&plan([vec![mark("instead")]]))],
    );
    let steps = |name: &str| plan([vec![mark(name), hold("never")], vec![mark("late")]]);
    let plain = api.run_plan(steps("a"), json!({})).await;
    rig.claude.reached("a").await;
    let replanning = api
        .run_plan(steps("b"), json!({"replanOnFailure": true}))
        .await;
    rig.claude.reached("b").await;
    cut_turns(&mut rig, &api).await;
    let mut stream = plain.stream().await;
    stream.ends_with("error").await;
    assert_eq!(stream.outline(), "plan_ready step_start error");
    let report = replanning.reaches("COMPLETED").await;
    assert_eq!(
        each(&report["steps"], "status"),
        json!(["failed", "completed"])
    );
    assert_eq!(rig.claude.marks(), ["a", "b", "instead"]);
}

#[tokio::test]
async fn planning_that_was_cut_is_asked_for_again() {
    let (mut rig, api) = serving().await;
    rig.claude
        .reply_once("Make a plan", [say("Let me see. "), hold("never")]);
    let run = api
        .run(json!({"goal": prompt([proposing(&plan([vec![mark("a")]]))])}))
        .await;
    run.stream().await.until("plan_token").await;
    cut_turns(&mut rig, &api).await;
    let mut stream = run.stream().await;
    stream.ends_with("complete").await;
    assert_eq!(
        stream.joined("plan_token").matches("Let me see.").count(),
        1
    );
    assert_eq!(rig.claude.marks(), ["a"]);
}

#[tokio::test]
async fn planning_and_a_step_go_on_through_a_crash_and_each_word_is_shown_once() {
    let (mut rig, api) = serving().await;
    let steps = plan([vec![mark("step"), hold("step"), say("done")]]);
    let goal = prompt([
        say("Let me see. "),
        mark("planning"),
        hold("planning"),
        proposing(&steps),
    ]);
    let run = api.run(json!({"goal": goal})).await;
    for gate in ["planning", "step"] {
        rig.claude.reached(gate).await;
        crash(&mut rig, &api).await;
        rig.claude.open(gate);
    }
    let mut stream = run.stream().await;
    stream.ends_with("complete").await;
    let words = stream.joined("plan_token");
    assert_eq!(
        ["Let me see.", "```json"].map(|part| words.matches(part).count()),
        [1, 1]
    );
    assert_eq!(run.report().await["steps"][0]["result"], "done");
    assert_eq!(rig.claude.marks(), ["planning", "step"]);
}

#[tokio::test]
async fn a_shutdown_lets_a_step_finish_and_the_next_daemon_does_the_rest() {
    let (mut rig, api) = serving().await;
    let run = api
        .run_plan(
            plan([vec![mark("a"), hold("gate")], vec![mark("b")]]),
            json!({}),
        )
        .await;
    let chat = api.chat([mark("chat"), hold("gate"), say("in time")]).await;
    let mut streams = [
        run.stream().await,
        api.open("notifications", "").await,
        api.follow(&chat).await,
    ];
    rig.claude.reached("a").await;
    rig.claude.reached("chat").await;
    rig.signal(Signal::TERM);
    rig.logged("stopping").await;
    rig.claude.open("gate");
    assert!(rig.exited().await.success());
    streams[0].ends_with("step_start").await;
    assert_eq!(streams[1].next().await, None);
    assert_eq!(streams[2].ends_with("done").await["text"], "in time");

    rig.start().await;
    let report = run.reaches("COMPLETED").await;
    assert_eq!(
        each(&report["steps"], "status"),
        json!(["completed", "completed"])
    );
    assert_eq!(rig.claude.marks().len(), 3);
}

#[tokio::test]
async fn a_run_in_a_restored_backup_fails_instead_of_going_on() {
    let (mut rig, api) = serving().await;
    let steps = plan([vec![mark("a")]]);
    let run = api
        .run_plan(steps, json!({"requirePlanApproval": true}))
        .await;
    assert!(rig.cli(&["backup", "copy"]).await.status.success());
    rig.stop().await;
    let copy = rig.config_file.with_file_name("copy").join("phonond.db");
    std::fs::copy(copy, rig.data_dir.join("phonond.db")).unwrap();
    rig.start().await;
    api.ready().await;
    run.stream().await.ends_with("error").await;
    run.reaches("FAILED").await;
    assert!(rig.claude.marks().is_empty());
}

#[tokio::test]
async fn chats_that_a_crash_caught_still_report_how_they_ended() {
    let (mut rig, api) = serving().await;
    let cut = api.chat([mark("started"), hold("never")]).await;
    let queued = api
        .chat_with([say("after")], json!({"sessionId": cut["sessionId"]}))
        .await;
    rig.claude.reached("started").await;
    cut_turns(&mut rig, &api).await;
    api.follow(&cut).await.ends_with("error").await;
    assert_eq!(
        api.follow(&queued).await.ends_with("done").await["text"],
        "after"
    );
}

#[tokio::test]
async fn wherever_crashes_fall_every_step_runs_once_and_every_run_completes() {
    let (mut rig, api) = serving().await;
    let mut runs = Vec::new();
    for round in 0..8 {
        let steps = std::array::from_fn::<_, 6, _>(|step| vec![mark(&format!("{round}.{step}"))]);
        let run = api
            .run(json!({"goal": prompt([proposing(&plan(steps))])}))
            .await;
        let mut stream = run.stream().await;
        for _ in 0..round {
            stream.next().await;
        }
        crash(&mut rig, &api).await;
        runs.push((run, stream.seen));
    }
    for (round, (run, seen_before)) in runs.iter().enumerate() {
        let mut stream = run.stream().await;
        while stream.next().await.is_some() {}
        assert!(stream.seen.starts_with(seen_before));
        assert_eq!(stream.all("complete").len(), 1);
        let marks = rig.claude.marks();
        for step in run.report().await["steps"].as_array().unwrap() {
            let name = format!("{round}.{}", step["index"]);
            let times = marks.iter().filter(|mark| **mark == name).count();
            assert_eq!((step["status"].as_str(), times), (Some("completed"), 1));
        }
    }
}
