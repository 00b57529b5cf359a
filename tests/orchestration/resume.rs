use crate::flow::*;
use crate::graph::executor_says;
use crate::support::prelude::*;

/// `a -> b -> c`, of which `b` fails once.
async fn stumbling(rig: &Rig, tenant: &Tenant, policy: &str) -> Flow {
    rig.claude.reply_once("shaky", [crash("tripped")]);
    let plan = dag([
        node("a", [say("alpha")], &[]),
        node("b", [mark("shaky"), say("beta")], &["a"]),
        node("c", [say("gamma")], &["b"]),
    ]);
    let params = json!({"plan": plan, "policy": {"onNodeFailure": policy}, "sharedContext": {"text": "Old rule"}});
    let flow = Flow::start(tenant, params).await;
    flow.ended().await;
    flow
}

async fn turns_after(flow: &Flow, params: Value) -> Value {
    flow.call("workflow.resume", params).await;
    of_nodes(&flow.ended().await, "iterations")
}

#[tokio::test]
async fn a_resume_keeps_what_was_done_and_tells_the_rest_the_feedback() {
    let (rig, tenant) = Rig::started().await;
    let flow = stumbling(&rig, &tenant, "fail_workflow").await;
    let (before, seen) = (flow.status().await, flow.events().len());
    let params = json!({"feedback": "Mind the step", "sharedContextPatch": {"text": "New rule"}});
    assert_eq!(
        flow.call("workflow.resume", params).await,
        flow.own(json!({"status": "running", "createdAt": before["createdAt"], "resumed": true}))
    );
    let after = flow.ended().await;

    assert_eq!(after["nodes"][0], before["nodes"][0]);
    assert_eq!(
        of_nodes(&after, "iterations"),
        json!({"a": 1, "b": 2, "c": 1})
    );
    assert_eq!(
        [&after["finalText"], &after["error"]],
        [&json!("gamma"), &Value::Null]
    );
    assert_eq!(
        flow.events()[seen]["payload"],
        json!({"resumed": true, "strategy": "failed_node"})
    );
    assert_eq!(
        flow.outline()[seen..][..2],
        ["workflow.status queued", "workflow.status running"]
    );
    let again = prompts_with(&rig, "shaky").pop().unwrap();
    assert!(again.text.ends_with("alpha"));
    let heard = rig.claude.heard_by(&again);
    assert!(heard.contains(r"New rule\n\nMind the step") && !heard.contains("Old rule"));
}

#[tokio::test]
async fn the_strategy_and_the_named_nodes_decide_what_runs_again() {
    let (rig, tenant) = Rig::started().await;
    let flow = stumbling(&rig, &tenant, "skip_dependents").await;
    for params in [
        json!({}),
        json!({"strategy": "everything"}),
        json!({"strategy": "node:ghost"}),
        json!({"rerunNodes": ["ghost"]}),
    ] {
        flow.refused("workflow.resume", params).await;
    }
    for (params, turns) in [
        (
            json!({"rerunNodes": ["a"]}),
            json!({"a": 2, "b": 2, "c": 0}),
        ),
        (
            json!({"rerunNodes": ["a"], "strategy": "last_success_dependents"}),
            json!({"a": 3, "b": 2, "c": 1}),
        ),
        (
            json!({"strategy": "node:b"}),
            json!({"a": 3, "b": 3, "c": 2}),
        ),
    ] {
        assert_eq!(turns_after(&flow, params).await, turns);
    }
}

#[tokio::test]
async fn resume_from_ignores_the_plan_and_a_live_workflow_is_refused() {
    let (rig, tenant) = Rig::started().await;
    let flow = Flow::start(
        &tenant,
        json!({"plan": dag([node("a", [mark("a"), hold("gate")], &[])])}),
    )
    .await;
    rig.claude.reached("a").await;
    flow.refused("workflow.resume", json!({})).await;
    flow.call("workflow.cancel", json!({})).await;

    let params = json!({"plan": {}, "resumeFrom": flow.own(json!({}))});
    let resume = || tenant.try_call("workflow.run", params.clone());
    let (first, second) = tokio::join!(resume(), resume());
    assert_ne!(first.is_ok(), second.is_ok());
    rig.claude.open("gate");
    assert_eq!(of_nodes(&flow.ended().await, "iterations"), json!({"a": 2}));
}

#[tokio::test]
async fn a_graph_starts_again_in_new_sessions() {
    let (rig, tenant) = Rig::started().await;
    executor_says(
        &rig,
        &[
            &directive("route", json!({"to": "ann", "message": "Go"})),
            "Hm",
        ],
    );
    let flow = Flow::start(&tenant, json!({"plan": graph(3)})).await;
    let before = flow.ended().await;
    executor_says(&rig, &[&directive("done", json!({}))]);
    assert_eq!(
        turns_after(&flow, json!({})).await,
        json!({"boss": 3, "ann": 1, "bob": 0, "eve": 0})
    );
    let after = flow.status().await;
    assert_eq!(after["status"], "completed");
    assert_eq!(of_nodes(&after, "status")["ann"], "pending");
    assert_ne!(
        after["nodes"][0]["sessionId"],
        before["nodes"][0]["sessionId"]
    );
}

#[tokio::test]
async fn a_turn_that_a_power_cut_or_a_stop_ended_fails_its_node_like_any_other_failure() {
    let (mut rig, tenant) = without_grace().await;
    for (policy, ending, last) in [
        ("fail_workflow", "failed", "pending"),
        ("continue", "completed", "completed"),
    ] {
        let plan = dag([
            node("a", [], &[]),
            node("b", [mark(policy), hold(policy)], &["a"]),
            node("c", [], &["b"]),
        ]);
        let params = json!({"plan": plan, "policy": {"onNodeFailure": policy}});
        let flow = Flow::start(&tenant, params).await;
        rig.claude.reached(policy).await;
        match ending {
            "failed" => rig.reboot().await,
            _ => stop_and_start(&mut rig).await,
        }

        let status = flow.ended().await;
        assert_eq!(
            [&status["status"], &status["resumable"]],
            [&json!(ending), &json!(ending == "failed")]
        );
        assert_eq!(
            of_nodes(&status, "status"),
            json!({"a": "completed", "b": "failed", "c": last})
        );
        assert_eq!(
            flow.outline()[4..6],
            ["node.status b running", "node.status b failed"]
        );
        let sessions = session_statuses(&tenant).await;
        assert!(sessions.iter().all(|status| status == "terminated"));
        rig.claude.open(policy);
        assert_eq!(
            turns_after(&flow, json!({"rerunNodes": ["b"]})).await,
            json!({"a": 1, "b": 2, "c": 1})
        );
    }
}
