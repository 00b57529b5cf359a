//! Plan-then-execute runs.

use crate::client::{Stream, each, plan, proposing, serving};
use crate::support::prelude::*;

fn crash() -> Step {
    Step::Exit {
        code: 1,
        stderr: "boom".into(),
    }
}

#[tokio::test]
async fn a_run_plans_and_waits_at_both_gates() {
    let (rig, api) = serving().await;
    let mut draft = plan([
        vec![mark("a"), say("did a")],
        vec![mark("b")],
        vec![mark("c")],
    ]);
    draft["steps"][1]["requiresApproval"] = false.into();
    let goal = prompt([proposing(&draft)]);
    let config = json!({"requirePlanApproval": true, "requireStepApproval": true});
    let run = api.run(json!({"goal": goal, "config": config})).await;
    let mut stream = run.stream().await;
    assert_eq!(stream.until("plan_ready").await, json!({"plan": draft}));
    assert_eq!(
        stream.joined("plan_token"),
        format!("Here is the plan.\n```json\n{draft}\n```")
    );
    assert!(rig.claude.last_prompt().text.ends_with(&goal));

    let gate = stream.until("plan_approval_requested").await["gateId"].take();
    let report = run.reaches("AWAITING_PLAN_APPROVAL").await;
    assert_eq!(report["gate"], json!({"gateId": gate, "kind": "plan"}));
    let approve = format!("{}/approve?gateId={}", run.path, text(&gate));
    let released = json!({"ok": true, "runId": run.id, "status": "AWAITING_STEP_APPROVAL"});
    assert_eq!(api.post(&approve, json!({})).await, released);
    api.refused(409, &approve, Value::Null, "gate").await;

    for (index, ran) in [(0, 0), (2, 2)] {
        let asked = stream.until("step_approval_requested").await;
        assert_eq!(
            run.report().await["gate"],
            json!({"gateId": asked["gateId"], "kind": "step", "index": index})
        );
        assert_eq!(
            (&asked["index"], rig.claude.marks().len()),
            (&json!(index), ran)
        );
        assert_eq!(run.approve(Value::Null).await["status"], "EXECUTING");
    }
    let summary = stream.ends_with("complete").await["summary"].take();
    assert_eq!(
        stream.outline(),
        "plan_token plan_ready plan_approval_requested step_approval_requested step_start step_complete \
         step_start step_complete step_approval_requested step_start step_complete complete"
    );
    let first = &draft["steps"][0]["description"];
    assert_eq!(
        stream.all("step_complete")[0],
        json!({"index": 0, "result": "did a"})
    );
    let report = run.report().await;
    assert_eq!(
        report["steps"][0],
        json!({"index": 0, "description": first, "status": "completed", "result": "did a"})
    );
    assert_eq!(
        [&report["status"], &report["summary"]],
        [&json!("COMPLETED"), &summary]
    );
    api.refused(409, &format!("{}/approve", run.path), Value::Null, "gate")
        .await;
    assert_eq!(run.cancel().await["status"], "COMPLETED");
    let session = format!("/api/sessions/{}", text(&report["sessionId"]));
    api.get_when(&session, |session| session["status"] == "terminated")
        .await;
}

#[tokio::test]
async fn the_planner_can_change_nothing_but_a_step_can() {
    let (rig, api) = serving().await;
    let draft = plan([vec![bash("make")]]);
    let run = api
        .run(json!({"goal": prompt([bash("make early"), proposing(&draft)])}))
        .await;
    let mut stream = run.stream().await;
    let asked = stream.approval().await;
    assert_eq!(stream.outline(), "plan_token plan_ready step_start tool");
    api.post(
        &format!("/api/ai/tool-approvals/{}", text(&asked["approvalId"])),
        json!({"approved": true}),
    )
    .await;
    stream.ends_with("complete").await;
    assert_eq!(rig.claude.commands_run(), ["make"]);
}

#[tokio::test]
async fn a_ready_plan_runs_in_dependency_order_in_one_session() {
    let (rig, api) = serving().await;
    let mut ready = plan([vec![mark("a")], vec![mark("b")], vec![mark("c")]]);
    ready["steps"][0]["dependsOn"] = json!([2]);
    ready["steps"][2]["toolName"] = "Grep".into();
    ready["steps"][2]["args"] = json!({"pattern": "needle"});
    let run = api
        .run(json!({"goal": "Tidy the shed", "workflow": ready}))
        .await;
    let mut stream = run.stream().await;
    stream.ends_with("complete").await;
    assert_eq!(stream.seen[0].name, "plan_ready");
    assert_eq!(rig.claude.marks(), ["b", "c", "a"]);
    assert_eq!(
        api.get("/api/sessions").await["sessions"][0]["title"],
        "Tidy the shed"
    );
    let [b, c, a] = rig.claude.prompts().try_into().unwrap();
    assert!(b.text.contains("Tidy the shed") && b.conversation == a.conversation);
    assert!(c.text.contains("Grep") && c.text.contains("needle"));
    assert!(c.text.ends_with(&text(&ready["steps"][2]["description"])));
}

#[tokio::test]
async fn a_reply_with_no_valid_plan_gets_one_request_to_mend_it() {
    let (rig, api) = serving().await;
    let mut cyclic = plan([vec![mark("a")]]);
    cyclic["steps"][0]["dependsOn"] = json!([0]);
    rig.claude
        .reply_once("form a cycle", [proposing(&plan([vec![mark("mended")]]))]);
    let run = api.run(json!({"goal": prompt([proposing(&cyclic)])})).await;
    run.stream().await.ends_with("complete").await;
    assert_eq!(rig.claude.marks(), ["mended"]);

    let run = api
        .run(json!({"goal": prompt([mark("asked"), say("No idea")])}))
        .await;
    let error = run.stream().await.ends_with("error").await;
    assert!(text(&error["message"]).contains("no valid plan"));
    assert_eq!(run.reaches("FAILED").await["error"], error["message"]);
    assert_eq!(rig.claude.marks(), ["mended", "asked", "asked"]);
}

#[tokio::test]
async fn an_edit_replaces_the_draft_or_the_steps_not_yet_run() {
    let (rig, api) = serving().await;
    let gates = json!({"requirePlanApproval": true, "requireStepApproval": true});
    let run = api.run_plan(plan([vec![mark("draft")]]), gates).await;
    let approve = format!("{}/approve", run.path);
    api.refused(400, &approve, json!({"steps": []}), "steps")
        .await;
    api.refused(400, &approve, json!({"goal": "No steps"}), "steps")
        .await;
    let edited = plan([vec![mark("a")], vec![mark("dropped")]]);
    run.approve(edited.clone()).await;
    assert_eq!(run.report().await["plan"], edited);
    run.approve(Value::Null).await;

    // The whole plan, with its completed step; then only new work, under an index already used.
    run.reaches("AWAITING_STEP_APPROVAL").await;
    run.approve(plan([
        vec![mark("a")],
        vec![mark("b")],
        vec![mark("dropped")],
    ]))
    .await;
    run.reaches("AWAITING_STEP_APPROVAL").await;
    let mut rest = plan([vec![mark("c")]]);
    rest["steps"][0]["dependsOn"] = json!([1]);
    run.approve(rest).await;
    let report = run.reaches("COMPLETED").await;
    assert_eq!(rig.claude.marks(), ["a", "b", "c"]);
    assert_eq!(each(&report["steps"], "index"), json!([0, 1, 0]));
}

#[tokio::test]
async fn of_many_approvals_at_once_one_releases_the_gate() {
    let (rig, api) = serving().await;
    let run = api
        .run_plan(
            plan([vec![mark("a")]]),
            json!({"requirePlanApproval": true}),
        )
        .await;
    let approve = || api.request("POST", &format!("{}/approve", run.path)).send();
    let replies = futures_util::future::join_all((0..8).map(|_| approve())).await;
    let mut statuses: Vec<_> = replies
        .into_iter()
        .map(|reply| reply.unwrap().status().as_u16())
        .collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);
    run.reaches("COMPLETED").await;
    assert_eq!(rig.claude.marks(), ["a"]);
}

#[tokio::test]
async fn a_failed_step_fails_the_run() {
    let (rig, api) = serving().await;
    for (failure, cause) in [
        (crash(), "boom"),
        (say("Tried.\nSTEP FAILED: no disk"), "no disk"),
    ] {
        let run = api
            .run_plan(
                plan([vec![failure], vec![mark("late")]]),
                json!({"maxReplans": 2}),
            )
            .await;
        assert!(text(&run.stream().await.ends_with("error").await["message"]).contains(cause));
        let report = run.reaches("FAILED").await;
        assert_eq!(
            each(&report["steps"], "status"),
            json!(["failed", "pending"])
        );
        assert!(text(&report["steps"][0]["error"]).contains(cause));
    }
    assert!(rig.claude.marks().is_empty());
}

#[tokio::test]
async fn a_failed_step_is_planned_again_through_the_same_gate() {
    let (rig, api) = serving().await;
    rig.claude.reply_once(
        "Make a new plan",
        [proposing(&plan([vec![mark("instead")]]))],
    );
    let config = json!({"requirePlanApproval": true, "replanOnFailure": true});
    let run = api
        .run_plan(
            plan([vec![mark("a")], vec![crash()], vec![mark("dropped")]]),
            config,
        )
        .await;
    let mut stream = run.stream().await;
    for _ in 0..2 {
        stream.until("plan_approval_requested").await;
        run.approve(Value::Null).await;
    }
    stream.ends_with("complete").await;
    assert_eq!(rig.claude.marks(), ["a", "instead"]);
    let replanning = &rig.claude.prompts()[2].text;
    assert!(replanning.contains("boom") && replanning.ends_with("Test"));
    let report = run.report().await;
    assert_eq!(
        each(&report["steps"], "status"),
        json!(["completed", "failed", "completed"])
    );
    assert_eq!(report["replans"], 1);
}

#[tokio::test]
async fn replanning_stops_at_its_limit() {
    let (_rig, api) = serving().await;
    let goal = prompt([proposing(&plan([vec![say("STEP FAILED: still broken")]]))]);
    for (limit, plans) in [(json!(0), 1), (json!(1), 2), (Value::Null, 4)] {
        let run = api
            .run(json!({"goal": goal, "config": {"replanOnFailure": true, "maxReplans": limit}}))
            .await;
        let mut stream = run.stream().await;
        stream.ends_with("error").await;
        assert_eq!(stream.all("plan_ready").len(), plans);
    }
}

#[tokio::test]
async fn cancel_ends_a_run_while_it_plans_waits_or_executes() {
    let (rig, api) = serving().await;
    let steps = plan([
        vec![say("working"), mark("started"), hold("never")],
        vec![mark("late")],
    ]);
    for (body, last) in [
        (
            json!({"goal": prompt([say("thinking"), hold("never")])}),
            "plan_token",
        ),
        (
            json!({"goal": "Test", "workflow": steps, "config": {"requirePlanApproval": true}}),
            "plan_approval_requested",
        ),
        (
            json!({"goal": "Test", "workflow": steps, "config": {"replanOnFailure": true}}),
            "step_start",
        ),
    ] {
        let run = api.run(body).await;
        let mut stream = run.stream().await;
        stream.until(last).await;
        if last == "step_start" {
            rig.claude.reached("started").await;
        }
        for _ in 0..2 {
            assert_eq!(
                run.cancel().await,
                json!({"ok": true, "runId": run.id, "status": "CANCELLED"})
            );
        }
        stream.ends_with(last).await;
        run.stream().await.ends_with(last).await;
        api.refused(409, &format!("{}/approve", run.path), Value::Null, "gate")
            .await;
        let report = run.report().await;
        let session = format!("/api/sessions/{}", text(&report["sessionId"]));
        api.get_when(&session, |session| session["status"] == "terminated")
            .await;
        if last == "step_start" {
            assert_eq!(
                each(&report["steps"], "status"),
                json!(["cancelled", "pending"])
            );
        }
    }
    assert_eq!(rig.claude.marks(), ["started"]);
}

#[tokio::test]
async fn a_stream_resumes_after_any_event() {
    let (_rig, api) = serving().await;
    let run = api
        .run(json!({"goal": prompt([proposing(&plan([vec![say("a")], vec![say("b")]]))])}))
        .await;
    let mut whole = run.stream().await;
    whole.ends_with("complete").await;
    let path = format!("/api/agent/stream?runId={}", run.id);
    for (at, event) in whole.seen.iter().enumerate() {
        let id = event.id.unwrap();
        // A browser that reconnects repeats its first address, and adds the header.
        let by_header = api
            .request("GET", &format!("{path}&after=0"))
            .header("Last-Event-ID", id);
        for request in [by_header, api.request("GET", &format!("{path}&after={id}"))] {
            let mut rest = Stream::open(request).await;
            while rest.next().await.is_some() {}
            assert_eq!(rest.seen, whole.seen[at + 1..]);
        }
    }
}

#[tokio::test]
async fn runs_are_listed_newest_first_and_unknown_ones_are_refused() {
    let (_rig, api) = serving().await;
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(
            api.run_plan(plan([vec![]]), json!({"requirePlanApproval": true}))
                .await
                .id,
        );
    }
    let first = api.get("/api/agent/runs?limit=2&cursor=").await;
    assert_eq!(each(&first["runs"], "runId"), json!([ids[2], ids[1]]));
    let mut whole = api.get(&format!("/api/agent/{}", ids[2])).await;
    whole
        .as_object_mut()
        .unwrap()
        .retain(|name, _| name != "plan" && name != "steps");
    assert_eq!(first["runs"][0], whole);
    let rest = api
        .get(&format!(
            "/api/agent/runs?cursor={}",
            text(&first["nextCursor"])
        ))
        .await;
    assert_eq!(
        (each(&rest["runs"], "runId"), rest.get("nextCursor")),
        (json!([ids[0]]), None)
    );

    for (verb, tail) in [("GET", ""), ("POST", "/approve"), ("POST", "/cancel")] {
        api.expect(404, verb, &format!("/api/agent/unknown{tail}"), Value::Null)
            .await;
    }
    let mut stream = api.open("agent", "runId=unknown").await;
    stream.ends_with("error").await;
    assert_eq!(stream.seen.len(), 1);
}

#[tokio::test]
async fn a_bad_request_names_its_fault_and_starts_nothing() {
    let (_rig, api) = serving().await;
    let step = |index: u32, needs: &[u32]| json!({"index": index, "description": "Do", "dependsOn": needs});
    let of = |steps: Vec<Value>| json!({"goal": "Test", "workflow": {"steps": steps}});
    for (body, needle) in [
        (json!({}), "goal"),
        (json!({"goal": " "}), "goal"),
        (
            json!({"goal": "Test", "config": {"maxReplans": 21}}),
            "maxReplans",
        ),
        (
            json!({"goal": "Test", "config": {"requirePlanApprovals": true}}),
            "requirePlanApprovals",
        ),
        (of(vec![]), "workflow.steps"),
        (of((0..201).map(|index| step(index, &[])).collect()), "200"),
        (of(vec![step(0, &[]), step(0, &[])]), "steps[1].index"),
        (of(vec![step(0, &[7])]), "no step 7"),
        (of(vec![step(0, &[1]), step(1, &[0])]), "cycle"),
        (
            of(vec![json!({"index": 0, "description": ""})]),
            "steps[0].description",
        ),
    ] {
        api.refused(400, "/api/agent/run", body, needle).await;
    }
    assert_eq!(api.get("/api/sessions").await, json!({"sessions": []}));
}
