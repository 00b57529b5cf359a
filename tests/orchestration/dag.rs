use crate::flow::*;
use crate::support::prelude::*;
use crate::support::session::merged;

#[tokio::test]
async fn results_flow_down_and_every_step_is_reported() {
    let (rig, tenant) = Rig::started().await;
    let mut plan = dag([
        merged(node("a", [say("alpha")], &[]), json!({"role": "scout"})),
        node("b", [say("beta")], &["a"]),
        merged(member("c"), json!({"dependsOn": ["a"]})),
    ]);
    plan["edges"] =
        json!([{"from": "b", "to": "c", "condition": "false"}, {"from": "a", "to": "c"}]);
    let flow = Flow::start(&tenant, json!({"plan": plan, "input": "Sum up"})).await;
    let status = flow.ended().await;

    assert_eq!(
        flow.outline(),
        [
            "workflow.status queued",
            "workflow.status running",
            "node.status a running",
            "node.status a completed",
            "node.status b running",
            "node.status b completed",
            "node.status c running",
            "node.status c completed",
            "workflow.status completed",
        ]
    );
    assert_eq!(
        rig.claude.last_prompt().text,
        "Sum up\n\n[upstream node \"a\" (role=scout) result]\nalpha\n\n[upstream node \"b\" (role=n/a) result]\nbeta"
    );
    assert_eq!(
        flow.last_payload(),
        json!({"finalText": "ok", "worktreesKept": []})
    );
    assert_eq!(
        [&status["finalText"], &status["resumable"]],
        [&json!("ok"), &json!(false)]
    );
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 3]);

    let (events, first) = (flow.events(), &status["nodes"][0]);
    assert_eq!(events[0].get("payload"), None);
    assert_eq!(events[2]["payload"], json!({"iteration": 1}));
    for field in ["agent", "model", "role", "sessionId", "turnId", "result"] {
        assert_eq!(events[3][field], first[field]);
        assert!(!first[field].is_null(), "{field}");
    }
    assert_eq!(first["result"]["usage"]["outputTokens"], 30);
    assert!(first["result"]["usage"]["durationMs"].is_u64());

    let session = tenant.session_by_id(&text(&first["sessionId"]));
    let end = session.event_where(|event| event["final"] == true).await;
    let tag = |event: &Value| json!([event["workflowId"], event["nodeId"], event["role"]]);
    assert_eq!(tag(&end), json!([flow.id, "a", "scout"]));
    assert_eq!(
        tag(&session.events()[0]),
        json!([flow.id, "a", "assistant"])
    );
}

#[tokio::test]
async fn a_node_waits_only_for_its_own_dependencies() {
    let (rig, tenant) = Rig::started().await;
    let mut plan = dag([
        node("slow", [hold("gate")], &[]),
        node("quick", [], &[]),
        node("next", [mark("next")], &["quick"]),
    ]);
    plan["finalNodeId"] = Value::Null;
    let flow = Flow::start(&tenant, json!({"plan": plan})).await;
    rig.claude.reached("next").await;
    rig.claude.open("gate");
    let status = flow.ended().await;
    assert_eq!(status["status"], "completed");
    assert_eq!(status.get("finalText"), None);
}

fn most_running(flow: &Flow) -> i32 {
    let changes = flow
        .events()
        .into_iter()
        .filter(|event| event["type"] == "node.status");
    let running = changes.scan(0, |running, event| {
        *running += if event["status"] == "running" { 1 } else { -1 };
        Some(*running)
    });
    running.max().unwrap()
}

#[tokio::test]
async fn max_parallel_and_the_tenants_limit_hold_nodes_back() {
    let (rig, tenant) = Rig::with_server(toml! { max_running_turns = 3 }).await;
    for (policy, width) in [(json!({"maxParallel": 2}), 2), (json!({}), 3)] {
        let gate = format!("gate{width}");
        let plan = dag(["a", "b", "c", "d", "e"].map(|id| node(id, [hold(&gate)], &[])));
        let flow = Flow::start(&tenant, json!({"plan": plan, "policy": policy})).await;
        until("a full house", || flow.events().len() == 2 + width).await;
        rig.claude.open(&gate);
        assert_eq!(flow.ended().await["status"], "completed");
        assert_eq!(most_running(&flow), width as i32);
    }
}

#[tokio::test]
async fn each_failure_policy_decides_what_else_runs() {
    let (rig, tenant) = Rig::started().await;
    for (policy, ending, [child, grandchild, cousin]) in [
        ("fail_workflow", "failed", ["pending", "pending", "pending"]),
        (
            "skip_dependents",
            "completed",
            ["skipped", "skipped", "completed"],
        ),
        (
            "continue",
            "completed",
            ["completed", "completed", "completed"],
        ),
    ] {
        let plan = dag([
            node("bad", [say("half"), crash("broke down")], &[]),
            node("busy", [hold(policy)], &[]),
            node("child", [mark("child")], &["bad"]),
            node("grandchild", [], &["child", "busy"]),
            node("cousin", [], &["busy"]),
        ]);
        let params = json!({"plan": plan, "policy": {"onNodeFailure": policy}});
        let flow = Flow::start(&tenant, params).await;
        let failure = |event: &Value| event["workflowId"] == flow.id && event["status"] == "failed";
        let failed = tenant.first_where("workflow.event", failure).await.params;
        assert_contains(&failed["payload"]["error"], "broke down");
        assert_contains(&failed["result"]["text"], "broke down");
        rig.claude.open(policy);

        let status = flow.ended().await;
        assert_eq!(status["status"], ending);
        assert_eq!(
            of_nodes(&status, "status"),
            json!({"bad": "failed", "busy": "completed", "child": child, "grandchild": grandchild, "cousin": cousin})
        );
        if ending == "failed" {
            assert_eq!(status["error"], failed["payload"]["error"]);
            assert_eq!(
                flow.last_payload(),
                json!({"error": status["error"], "worktreesKept": []})
            );
        }
    }
    assert!(prompts_with(&rig, "upstream node \"bad\"").is_empty());
    assert_eq!(rig.claude.marks(), ["child"]);
}

#[tokio::test]
async fn a_node_that_cannot_start_fails_without_a_result() {
    let (_rig, tenant) = Rig::started().await;
    let plan = dag([merged(member("a"), json!({"agent": "absent"}))]);
    let status = Flow::start(&tenant, json!({"plan": plan}))
        .await
        .ended()
        .await;
    assert_contains(&status["error"], "absent");
    assert_eq!(of_nodes(&status, "result"), json!({"a": null}));
    assert_eq!(of_nodes(&status, "iterations"), json!({"a": 0}));
}

#[tokio::test]
async fn a_slow_turn_fails_its_node_as_a_timeout() {
    let (_rig, tenant) = Rig::started().await;
    let plan = dag([node("a", [hold("never")], &[])]);
    let params = json!({"plan": plan, "policy": {"perNodeTimeoutSeconds": 1}});
    let status = Flow::start(&tenant, params).await.ended().await;
    let node = &status["nodes"][0];
    assert_eq!(
        [
            &status["status"],
            &node["status"],
            &node["result"]["status"]
        ],
        ["failed", "failed", "timeout"]
    );
    assert_eq!(session_statuses(&tenant).await, ["terminated"]);
}

#[tokio::test]
async fn a_cancel_or_the_overall_timeout_stops_running_nodes() {
    let (rig, tenant) = Rig::started().await;
    let plan = dag([
        node("a", [mark("a"), hold("never")], &[]),
        node("b", [], &["a"]),
    ]);
    let cancelled = Flow::start(&tenant, json!({"plan": plan})).await;
    let agent = rig.claude.reached("a").await;
    let reply = cancelled
        .call("workflow.cancel", json!({"reason": "enough"}))
        .await;
    assert_eq!(reply, cancelled.own(json!({"status": "cancelled"})));
    assert_eq!(cancelled.status().await["status"], "cancelled");
    until("the agent to exit", || !is_alive(agent.pid)).await;

    let late = Flow::start(
        &tenant,
        json!({"plan": plan, "policy": {"timeoutSeconds": 3}}),
    )
    .await;
    for (flow, ending) in [(&cancelled, "cancelled"), (&late, "timeout")] {
        let status = flow.ended().await;
        assert_eq!(
            of_nodes(&status, "status"),
            json!({"a": "cancelled", "b": "pending"})
        );
        assert_eq!(status["resumable"], true);
        assert_eq!(
            flow.outline()[3..],
            [
                "node.status a cancelled",
                &format!("workflow.status {ending}")
            ]
        );
    }
    assert_eq!(
        cancelled.last_payload(),
        json!({"reason": "enough", "worktreesKept": []})
    );
    assert_contains(&late.last_payload()["error"], "3 s");

    for id in [&*late.id, "unknown"] {
        let reply = tenant
            .call("workflow.cancel", json!({"workflowId": id}))
            .await;
        assert_eq!(reply["status"], "cancelled");
    }
    assert_eq!(late.status().await["status"], "timeout");
}

#[tokio::test]
async fn nodes_get_the_shared_context_and_the_tenants_variables() {
    let (rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    let directory = rig.workspace.join("site");
    std::fs::write(directory.join("notes.md"), "```sh\nmake\n```\n").unwrap();
    std::fs::write(directory.join(".env"), "SECRET").unwrap();
    std::fs::write(rig.workspace.join("outside"), "SECRET").unwrap();
    std::os::unix::fs::symlink("../outside", directory.join("link")).unwrap();
    let variable = json!({"scope": "project", "projectId": project["projectId"], "name": "STAGE", "value": "test"});
    tenant.call("env.set", variable).await;

    for (placement, own_first) in [(Value::Null, true), (json!("prepend"), false)] {
        let files = ["missing", "../outside", "link", ".env", "notes.md"];
        let params = json!({
            "project": project["projectId"],
            "plan": dag([merged(node("a", [], &[]), json!({"role": "critic", "systemPrompt": "Be brief"}))]),
            "sharedContext": {"text": "Ship on Friday", "files": files, "placement": placement},
        });
        Flow::start(&tenant, params).await.ended().await;
        let prompt = rig.claude.last_prompt();
        let heard = rig.claude.heard_by(&prompt).replace("\\n", "\n");
        let place = |needle: &str| {
            heard
                .find(needle)
                .unwrap_or_else(|| panic!("no {needle:?} in {heard}"))
        };
        for shared in [
            "critic",
            &text(&project["projectId"]),
            "# Shared Workflow Context\n\nShip on Friday",
            "# Shared File: notes.md\n\n````\n```sh\nmake\n```\n````",
        ] {
            assert_eq!(place("Be brief") < place(shared), own_first);
        }
        place(&format!("directory: {}", directory.display()));
        assert_eq!(heard.matches("# Shared File").count(), 1);
        assert!(!heard.contains("SECRET"));
        assert_eq!(rig.claude.launch_of(&prompt).env("STAGE"), Some("test"));
    }
}

#[tokio::test]
async fn a_bad_plan_is_refused_before_anything_runs() {
    let (rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await["projectId"].take();
    let one = || dag([member("a")]);
    let talk = json!({"mode": "discussion", "topic": "t", "participants": [member("a"), member("b")], "chairman": "a"});
    for (plan, cause) in [
        (dag([node("a", [], &["b"]), node("b", [], &["a"])]), "cycle"),
        (
            merged(one(), json!({"edges": [{"from": "a", "to": "a"}]})),
            "cycle",
        ),
        (dag([member("a"), member("a")]), "two nodes"),
        (dag([node("a", [], &["ghost"])]), "ghost"),
        (
            merged(one(), json!({"edges": [{"from": "a", "to": "ghost"}]})),
            "ghost",
        ),
        (
            merged(one(), json!({"finalNodeId": "ghost"})),
            "finalNodeId",
        ),
        (json!({"mode": "dag", "nodes": []}), "nodes"),
        (json!({"mode": "ring"}), "mode"),
        (
            dag([merged(member("a"), json!({"model": 4}))]),
            "nodes[0].model",
        ),
        (dag([member("")]), "nodeId"),
        (
            dag(Vec::from_iter((0..1001).map(|n| member(&n.to_string())))),
            "1000",
        ),
        (graph(1001), "maxIterations"),
        (graph(0), "maxIterations"),
        (
            merged(graph(1), json!({"workers": [member("boss")]})),
            "two nodes",
        ),
        (merged(graph(1), json!({"workers": [member("ann")]})), "bob"),
        (
            merged(talk.clone(), json!({"chairman": "ghost"})),
            "chairman",
        ),
        (
            merged(talk.clone(), json!({"participants": [member("a")]})),
            "participants",
        ),
        (
            merged(talk, json!({"termination": {"maxRounds": 1001}})),
            "maxRounds",
        ),
        (Value::Null, "plan"),
    ] {
        let error = tenant
            .refused(
                INVALID,
                "workflow.run",
                json!({"project": project, "plan": plan}),
            )
            .await;
        assert_contains(&error.message.into(), cause);
    }
    for (project, code) in [
        (Value::Null, INVALID),
        (json!("proj_unknown"), "errProjectNotFound"),
        (json!(rig.home), "errPolicyDenied"),
    ] {
        tenant
            .refused(
                code,
                "workflow.run",
                json!({"project": project, "plan": one()}),
            )
            .await;
    }
    assert_eq!(
        tenant.call("workflow.list", json!({})).await,
        json!({"workflows": []})
    );
    assert!(rig.claude.prompts().is_empty());
}

#[tokio::test]
async fn a_plan_of_the_largest_size_is_accepted_and_reported_whole() {
    let (_rig, tenant) = Rig::started().await;
    let chain = (1..1000).map(|n| node(&n.to_string(), [], &[&(n - 1).to_string()]));
    let plan = dag(Vec::from_iter(
        [node("0", [crash("no")], &[])].into_iter().chain(chain),
    ));
    let params = json!({"plan": plan, "policy": {"onNodeFailure": "skip_dependents"}});
    let status = Flow::start(&tenant, params).await.ended().await;
    let nodes = status["nodes"].as_array().unwrap().iter();
    assert_eq!(
        nodes.filter(|node| node["status"] == "skipped").count(),
        999
    );
}
