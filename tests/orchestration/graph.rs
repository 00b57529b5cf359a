use crate::flow::*;
use crate::support::prelude::*;

/// Scripts the executor's replies: to the task, and to the results of each round.
pub fn executor_says(rig: &Rig, replies: &[&str]) {
    rig.claude.reply_once("The task:", [say(replies[0])]);
    for (round, reply) in replies.iter().enumerate().skip(1) {
        rig.claude
            .reply_once(&format!("Results of round {round} "), [say(reply)]);
    }
}

pub fn route(to: Value, message: &str) -> String {
    directive("route", json!({"to": to, "message": message}))
}

#[tokio::test]
async fn the_executor_routes_until_it_is_done() {
    let (rig, tenant) = Rig::started().await;
    let worker_says_done = directive("done", json!({}));
    rig.claude
        .reply("Draft it", [say(&format!("draft\n{worker_says_done}"))]);
    let revise = directive(
        "feedback",
        json!({"to": "ann", "message": "Shorter", "reason": "long"}),
    ) + &directive("reply", json!({"to": "ann", "keystroke": "y"}));
    let done =
        route(json!("bob"), "dropped") + &directive("done", json!({"finalSummary": "shipped"}));
    executor_says(
        &rig,
        &[
            &route(json!(["ann", "eve", "bob", "ghost"]), "Draft it"),
            &revise,
            &done,
        ],
    );
    let flow = Flow::start(&tenant, json!({"plan": graph(2), "input": "Write a poem"})).await;
    let status = flow.ended().await;

    assert_eq!(status["finalText"], "shipped");
    assert_eq!(
        of_nodes(&status, "iterations"),
        json!({"boss": 3, "ann": 3, "bob": 1, "eve": 0})
    );
    assert_eq!(of_nodes(&status, "status")["eve"], "pending");
    assert_eq!(of_nodes(&status, "role")["boss"], "executor");
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 3]);
    assert_eq!(
        flow.outline()[2..15],
        [
            "node.status boss running",
            "node.status boss completed",
            "round.started",
            "executor.decision boss",
            "edge.route",
            "node.status ann running",
            "node.status ann completed",
            "executor.decision boss",
            "edge.route",
            "node.status bob running",
            "node.status bob completed",
            "round.completed",
            "node.status boss running",
        ]
    );
    assert_eq!(
        flow.payloads("round.started"),
        [1, 2].map(|n| json!({"iteration": n, "mode": "graph"}))
    );
    assert_eq!(
        flow.payloads("round.completed"),
        [1, 2].map(|n| json!({"iteration": n, "workerCount": 2}))
    );
    assert_eq!(
        flow.payloads("executor.decision")[2],
        json!({"kind": "workflow.feedback", "to": "ann", "reason": "long", "iteration": 2})
    );
    assert_eq!(
        flow.payloads("edge.route")[1],
        json!({"from": "boss", "to": "bob", "kind": "workflow.route", "iteration": 1})
    );

    let prompts = rig.claude.prompts();
    for needle in [
        "Write a poem",
        "- eve",
        "boss -> bob",
        "```phonon.workflow.route",
        "human_review",
    ] {
        assert!(prompts[0].text.contains(needle), "{needle}");
    }
    assert!(prompts[3].text.contains("[ann]\ndraft") && prompts[3].text.contains("[bob]\ndraft"));
    let to_ann = prompts
        .iter()
        .filter(|prompt| prompt.conversation == prompts[1].conversation);
    assert_eq!(
        Vec::from_iter(to_ann.map(|prompt| &prompt.text)),
        ["Draft it", "[FEEDBACK / REVISE]\nShorter", "y"]
    );
}

#[tokio::test]
async fn done_without_a_summary_gives_the_whole_reply() {
    let (rig, tenant) = Rig::started().await;
    let reply = "Nothing to do.\r\n```WORKFLOW.Done\r\n{}\r\n```";
    executor_says(&rig, &[reply]);
    let flow = Flow::start(&tenant, json!({"plan": graph(2)})).await;
    assert_eq!(flow.ended().await["finalText"], reply);
    assert!(flow.payloads("round.started").is_empty());
}

#[tokio::test]
async fn a_directive_is_found_past_the_frame_limit() {
    let (rig, tenant) = Rig::with_server(toml! { max_frame_bytes = 20000 }).await;
    let musing = Step::Repeat {
        text: "Let me think.\n".into(),
        times: 5000,
    };
    let done = directive("done", json!({"finalSummary": "found"}));
    rig.claude.reply("The task:", [musing, say(&done)]);
    let flow = Flow::start(&tenant, json!({"plan": graph(1)})).await;
    assert_eq!(flow.ended().await["finalText"], "found");
}

#[tokio::test]
async fn an_executor_that_loses_its_way_fails_the_workflow() {
    let (rig, tenant) = Rig::started().await;
    let again = route(json!("ann"), "More");
    for (replies, reason) in [
        (vec!["```workflow.route\n{oops}\n```"], "no_directive"),
        (
            vec![&route(json!(["eve", "boss"]), "Hello")],
            "no_valid_targets",
        ),
        (vec![&again, &again], "max_iterations"),
    ] {
        executor_says(&rig, &replies);
        let flow = Flow::start(&tenant, json!({"plan": graph(1)})).await;
        let status = flow.ended().await;
        assert_eq!(status["status"], "failed");
        assert_contains(&status["error"], reason);
        assert_eq!(
            flow.last_payload(),
            json!({"error": status["error"], "terminationReason": reason, "finalText": replies.last(), "worktreesKept": []})
        );
        assert_eq!(flow.payloads("round.completed").len(), replies.len() - 1);
    }
}

#[tokio::test]
async fn the_executor_reaches_itself_only_if_self_loops_are_allowed() {
    let (rig, tenant) = Rig::started().await;
    for (allowed, ending) in [(false, "failed"), (true, "completed")] {
        let mut plan = graph(1);
        plan["communicationGraph"] =
            json!({"edges": [{"from": "boss", "to": "boss"}], "allowSelfLoop": allowed});
        executor_says(
            &rig,
            &[
                &route(json!("boss"), "Think again"),
                &directive("done", json!({})),
            ],
        );
        let flow = Flow::start(&tenant, json!({"plan": plan})).await;
        assert_eq!(flow.ended().await["status"], ending);
    }
}

#[tokio::test]
async fn a_failed_worker_fails_the_workflow_or_is_reported_to_the_executor() {
    let (rig, tenant) = Rig::started().await;
    rig.claude.reply("Try it", [crash("no luck")]);
    for (policy, ending) in [("fail_workflow", "failed"), ("continue", "completed")] {
        executor_says(
            &rig,
            &[
                &route(json!("ann"), "Try it"),
                &directive("done", json!({})),
            ],
        );
        let params = json!({"plan": graph(3), "policy": {"onNodeFailure": policy}});
        let status = Flow::start(&tenant, params).await.ended().await;
        assert_eq!(status["status"], ending);
        assert_eq!(of_nodes(&status, "status")["ann"], "failed");
    }
    let told = prompts_with(&rig, "[ann]\n[FAILED]");
    assert!(told.len() == 1 && told[0].text.contains("no luck"));
}

#[tokio::test]
async fn a_failed_executor_fails_the_workflow_under_any_policy() {
    let (_rig, tenant) = Rig::started().await;
    let params = json!({"plan": graph(3), "input": prompt([crash("lost")]), "policy": {"onNodeFailure": "continue"}});
    let status = Flow::start(&tenant, params).await.ended().await;
    assert_eq!(status["status"], "failed");
    assert_contains(&status["error"], "lost");
}
