use crate::flow::*;
use crate::job::*;
use crate::support::prelude::*;
use crate::support::session::merged;

fn policy(policy: Value) -> Value {
    json!({"policy": policy, "consent": {"push": "full"}})
}

#[tokio::test]
async fn a_session_run_fills_in_its_prompt_and_reports_once() {
    let (rig, tenant) = Rig::started().await;
    tenant
        .call(
            "env.set",
            json!({"scope": "global", "name": "STAGE", "value": "test"}),
        )
        .await;
    let target = json!({"agent": AGENT, "prompt": "Review {{pr.id}} by {{who}} {{unknown}}"});
    let job = Job::create(&tenant, target, policy(json!({}))).await;
    let run = job
        .trigger_with(json!({"input": {"pr": {"id": 7}, "who": "{{pr}}"}}))
        .await;
    let record = run.finished().await;

    assert_eq!(run.first_status, "running");
    assert_eq!(run.notifications(), ["run.started", "run.finished"]);
    assert_eq!(
        run.reported("run.started").await["sessionId"],
        record["sessionId"]
    );
    assert_eq!(
        [&record["status"], &record["resultText"]],
        ["success", "ok"]
    );
    assert_eq!(
        record["usage"],
        json!({"inputTokens": 120, "outputTokens": 30})
    );
    assert_eq!(record.get("error"), None);
    assert_eq!(
        [run.get().await, job.runs().await.remove(0)],
        [record.clone(), record]
    );
    assert!(job.get().await["lastRunAt"].is_string());
    assert_eq!(session_statuses(&tenant).await, ["terminated"]);

    let prompt = rig.claude.last_prompt();
    assert_eq!(prompt.text, "Review 7 by {{pr}} {{unknown}}");
    assert_eq!(rig.claude.launch_of(&prompt).env("STAGE"), Some("test"));
}

#[tokio::test]
async fn a_workflow_run_reports_its_workflow() {
    let (_rig, tenant) = Rig::started().await;
    let plan = dag([node("a", [say("Hello {{who}}")], &[])]);
    let job = Job::create(
        &tenant,
        json!({"runKind": "workflow", "plan": plan}),
        policy(json!({})),
    )
    .await;
    assert_eq!(job.get().await["target"]["plan"], plan);
    let record = job
        .trigger_with(json!({"input": {"who": "world"}}))
        .await
        .finished()
        .await;
    assert_eq!(
        [&record["status"], &record["resultText"]],
        ["success", "Hello world"]
    );
    let status = Flow::named(&tenant, &record["workflowId"]).ended().await;
    assert_eq!(status["project"], job.get().await["target"]["project"]);
}

#[tokio::test]
async fn a_run_that_cannot_start_only_finishes() {
    let (_rig, tenant) = Rig::started().await;
    let job = Job::create(
        &tenant,
        merged(doing([]), json!({"agent": "absent"})),
        json!({}),
    )
    .await;
    let run = job.trigger().await;
    assert_contains(&run.finished().await["error"], "absent");
    assert_eq!(run.notifications(), ["run.finished"]);

    let job = Job::create(
        &tenant,
        merged(doing([]), json!({"skills": ["missing"]})),
        json!({}),
    )
    .await;
    assert_contains(&job.trigger().await.finished().await["error"], "missing");

    let methods = toml! { policy = { allowed_methods = ["project.create", "schedule.create", "schedule.trigger"] } };
    let (rig, tenant) = Rig::with_server(methods).await;
    let record = Job::create(&tenant, doing([]), json!({}))
        .await
        .trigger()
        .await
        .finished()
        .await;
    assert_eq!(record["status"], "failed");
    assert_contains(&record["error"], "session.create");
    assert!(rig.claude.prompts().is_empty());
}

#[tokio::test]
async fn a_timeout_or_a_cancel_stops_the_work_and_is_not_retried() {
    let (rig, tenant) = Rig::started().await;
    let steps = |name| [mark(name), hold("never")];
    let workflow = json!({"runKind": "workflow", "plan": dag([node("a", steps("workflow"), &[])])});
    for (target, name) in [(doing(steps("session")), "session"), (workflow, "workflow")] {
        let job = Job::create(&tenant, target, policy(json!({"maxRetries": 3}))).await;
        let run = job.trigger().await;
        rig.claude.reached(name).await;
        for reason in ["enough", "again"] {
            assert_eq!(
                run.call("run.cancel", json!({"reason": reason})).await["status"],
                "cancelled"
            );
        }
        let record = run.finished().await;
        assert_eq!(
            [&record["exitReason"], &record["error"]],
            [&json!("enough"), &Value::Null]
        );

        job.call(
            "schedule.update",
            policy(json!({"maxRetries": 3, "timeoutMs": 1000})),
        )
        .await;
        let run = job.trigger().await;
        assert_contains(&run.finished().await["error"], "1000 ms");
        assert_eq!(run.call("run.cancel", json!({})).await["status"], "timeout");
    }
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 4]);
}

#[tokio::test]
async fn a_failed_run_is_tried_again_under_the_same_id() {
    let (rig, tenant) = Rig::started().await;
    let job = Job::create(
        &tenant,
        doing([mark("flaky")]),
        policy(json!({"maxRetries": 1})),
    )
    .await;
    for (failures, ending) in [(1, "success"), (2, "failed")] {
        (0..failures).for_each(|_| rig.claude.reply_once("flaky", [crash("bad luck")]));
        let run = job.trigger().await;
        let record = run.finished().await;
        assert_eq!(record["status"], ending);
        assert_eq!(record["error"].is_string(), ending == "failed");
        assert_eq!(run.notifications(), ["run.started", "run.finished"]);
    }
    assert_eq!(rig.claude.prompts().len(), 4);
}

#[tokio::test]
async fn overlapping_runs_are_skipped_queued_or_allowed() {
    let (rig, tenant) = Rig::started().await;
    for (overlap, first_status, ending) in [
        ("skip", "skipped", "skipped"),
        ("queue", "pending", "success"),
        ("allow", "running", "success"),
    ] {
        let job = Job::create(
            &tenant,
            doing([hold(overlap)]),
            policy(json!({"overlap": overlap})),
        )
        .await;
        let (first, second) = (job.trigger().await, job.trigger().await);
        assert_eq!(second.first_status, first_status);
        assert_eq!(second.get().await["status"], first_status);
        rig.claude.open(overlap);
        let finished = first.finished().await;
        if overlap == "skip" {
            assert_eq!(second.get().await["exitReason"], "overlap_skip");
            assert!(second.notifications().is_empty());
            let skipped = job
                .call("schedule.runs.list", json!({"status": "skipped"}))
                .await;
            assert_eq!(skipped["runs"], json!([second.get().await]));
        } else {
            let waited =
                text(&second.finished().await["startedAt"]) >= text(&finished["finishedAt"]);
            assert_eq!(waited, overlap == "queue");
        }
        assert_eq!(job.runs().await[0]["status"], ending);
    }
}

#[tokio::test]
async fn a_run_whose_turn_was_cut_fails_without_a_retry_and_the_queue_goes_on() {
    let (mut rig, tenant) = without_grace().await;
    let job = Job::create(
        &tenant,
        doing([mark("{{n}}"), hold("{{n}}")]),
        policy(json!({"overlap": "queue", "maxRetries": 2})),
    )
    .await;
    let mut runs = Vec::new();
    for n in ["first", "second", "withdrawn", "last"] {
        runs.push(job.trigger_with(json!({"input": {"n": n}})).await);
    }
    runs[2].call("run.cancel", json!({})).await;
    rig.claude.reached("first").await;
    rig.reboot().await;
    rig.claude.reached("second").await;
    assert!(rig.stop().await.success());
    rig.claude.open("last");
    rig.start().await;

    for (run, ending) in runs
        .iter()
        .zip(["failed", "failed", "cancelled", "success"])
    {
        assert_eq!(run.finished().await["status"], ending);
    }
    assert_eq!(rig.claude.marks(), ["first", "second", "last"]);
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 3]);
}

#[tokio::test]
async fn run_finished_comes_again_until_it_is_acked_as_finished() {
    let (_rig, tenant) = Rig::started().await;
    let job = Job::create(&tenant, doing([]), json!({})).await;
    let run = job.trigger().await;
    run.finished().await;
    for (again, ack) in [(1, json!({"lastSeq": 99})), (2, json!({"finished": false}))] {
        tenant.notify("schedule.ack", merged(json!({"runId": run.id}), ack));
        run.get().await;
        tenant.reconnect().await;
        tenant.nth("run.finished", again).await;
    }
    tenant.notify("schedule.ack", json!({"runId": run.id, "finished": true}));
    run.get().await;
    tenant.reconnect().await;
    job.trigger().await.finished().await;
    assert_eq!(tenant.received("run.finished").len(), 4);
}

#[tokio::test]
async fn a_subscriber_gets_the_events_from_then_on() {
    let (rig, tenant) = Rig::started().await;
    let steps = [
        say("one "),
        hold("1"),
        say("two "),
        hold("2"),
        say("three "),
        hold("3"),
        say("four"),
    ];
    let run = Job::create(&tenant, doing(steps), policy(json!({})))
        .await
        .trigger()
        .await;
    let session = tenant.session_by_id(&text(&run.reported("run.started").await["sessionId"]));
    let said = async |word: &str| session.event_where(|event| event["text"] == word).await;

    said("one ").await;
    let reply = run.call("run.events.subscribe", json!({})).await;
    assert_eq!(
        reply,
        json!({"runId": run.id, "subscribed": true, "sessionId": session.id})
    );
    rig.claude.open("1");
    tenant.nth("run.event", 0).await;
    assert_eq!(
        run.call("run.events.unsubscribe", json!({})).await["subscribed"],
        false
    );
    rig.claude.open("2");
    said("three ").await;
    run.call("run.events.subscribe", json!({})).await;
    rig.claude.open("3");
    run.finished().await;

    let end = session.event_where(|event| event["final"] == true).await;
    let events = tenant.received("run.event");
    assert_eq!(
        Vec::from_iter(
            events
                .iter()
                .map(|event| json!([event["seq"], event["event"]]))
        ),
        [
            json!([0, said("two ").await]),
            json!([1, said("four").await]),
            json!([2, end])
        ]
    );
    assert_eq!(run.notifications().last().unwrap(), "run.finished");
    assert_eq!(
        run.call("run.events.subscribe", json!({})).await["subscribed"],
        false
    );
}
