//! Stored events, lists and artifacts.

use crate::flow::*;
use crate::support::prelude::*;
use crate::support::session::merged;

async fn finished(tenant: &Tenant, more: Value) -> Flow {
    let flow = Flow::start(
        tenant,
        merged(json!({"plan": dag([node("a", [], &[])])}), more),
    )
    .await;
    flow.ended().await;
    flow
}

fn each(list: &Value, field: &str) -> Vec<Value> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn a_workflow_goes_on_offline_and_unacked_events_come_again() {
    let (mut rig, tenant) = Rig::started().await;
    let plan = dag([
        node("a", [hold("gate")], &[]),
        node("b", [mark("b")], &["a"]),
    ]);
    let flow = Flow::start(&tenant, json!({"plan": plan})).await;
    tenant.go_down();
    rig.claude.open("gate");
    rig.claude.reached("b").await;
    tenant.come_up().await;
    flow.ended().await;

    for last in [4, 1] {
        tenant.notify("workflow.ack", flow.own(json!({"lastSeq": last})));
    }
    flow.status().await;
    rig.stop().await;
    let before = flow.deliveries().len();
    rig.start().await;
    until("the replay", || flow.deliveries().len() >= before + 2).await;
    assert_eq!(each(&flow.deliveries()[before..].into(), "seq"), [5, 6]);

    for (params, seqs, next) in [
        (json!({"limit": 2}), [0, 1], json!(1)),
        (json!({"afterSeq": 1, "limit": 2}), [2, 3], json!(3)),
        (json!({"afterSeq": 4, "limit": 2}), [5, 6], Value::Null),
    ] {
        let page = flow.call("workflow.events.list", params).await;
        assert_eq!(each(&page["events"], "seq"), seqs);
        assert_eq!(page["nextSeq"], next);
    }
}

#[tokio::test]
async fn the_list_is_newest_first_and_filters_and_pages() {
    let (_rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await["projectId"].take();
    let a = finished(&tenant, json!({"project": project})).await;
    let b = finished(
        &tenant,
        json!({"plan": dag([node("a", [crash("no")], &[])])}),
    )
    .await;
    let c = finished(&tenant, json!({})).await;
    let middle = b.status().await["createdAt"].take();

    let first = tenant.call("workflow.list", json!({"limit": 2})).await;
    assert_eq!(
        first["workflows"],
        json!([c.status().await, b.status().await])
    );
    for (params, flows) in [
        (json!({}), vec![&c, &b, &a]),
        (json!({"cursor": first["nextCursor"], "limit": 1}), vec![&a]),
        (json!({"status": "failed"}), vec![&b]),
        (json!({"projectId": project}), vec![&a]),
        (json!({"since": middle}), vec![&c, &b]),
        (json!({"until": middle}), vec![&a]),
    ] {
        let page = tenant.call("workflow.list", params).await;
        assert_eq!(
            each(&page["workflows"], "workflowId"),
            Vec::from_iter(flows.iter().map(|flow| &*flow.id))
        );
        assert_eq!(page.get("nextCursor"), None);
    }
    for params in [json!({"limit": 101}), json!({"cursor": "?"})] {
        tenant.refused(INVALID, "workflow.list", params).await;
    }
}

#[tokio::test]
async fn long_results_are_cut_to_the_frame_and_lists_page_instead() {
    let (_rig, tenant) = Rig::with_server(toml! { max_frame_bytes = 20000 }).await;
    let long = || Step::Repeat {
        text: "é\"".into(),
        times: 30_000,
    };
    let plan = dag(["a", "b", "c"].map(|id| node(id, [long()], &[])));
    for _ in 0..3 {
        let status = finished(&tenant, json!({"plan": plan}))
            .await
            .status()
            .await;
        assert_contains(&status["finalText"], "[cut by phonond]");
    }
    let (mut listed, mut cursor) = (0, Value::Null);
    loop {
        let mut page = tenant
            .call("workflow.list", json!({"cursor": cursor}))
            .await;
        listed += page["workflows"].as_array().unwrap().len();
        cursor = page["nextCursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!(listed, 3);
    assert!(tenant.read(|record| record.largest_frame) <= 20_000);
}

#[tokio::test]
async fn artifacts_are_references_that_survive_a_restart() {
    let (mut rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await["projectId"].take();
    std::fs::write(rig.workspace.join("site/report.md"), "12345").unwrap();
    let flow = finished(&tenant, json!({"project": project})).await;
    let mut artifacts = Vec::new();
    for (path, size) in [
        (json!("report.md"), json!(5)),
        (json!("absent"), Value::Null),
        (json!(rig.config_file), Value::Null),
    ] {
        let given = json!({"nodeId": "a", "kind": "report", "path": path, "title": "T", "metadata": {"k": null}});
        let artifact =
            flow.call("workflow.artifact.register", given.clone()).await["artifact"].take();
        assert_eq!(merged(artifact.clone(), given), artifact);
        assert_eq!(artifact["size"], size);
        artifacts.push(artifact);
    }
    flow.refused(
        "workflow.artifact.register",
        json!({"kind": "log", "path": ""}),
    )
    .await;

    rig.restart().await;
    flow.ended().await;
    assert_eq!(flow.payloads("artifact.written"), artifacts);
    assert_eq!(
        flow.call("workflow.artifacts.list", json!({})).await,
        json!({"artifacts": artifacts})
    );
}

#[tokio::test]
async fn a_repeated_request_starts_one_workflow() {
    let (mut rig, tenant) = Rig::started().await;
    let params = in_project(
        &tenant,
        json!({"plan": dag([node("a", [], &[])]), "clientRequestId": "once"}),
    )
    .await;
    let first = tenant.call("workflow.run", params.clone()).await;
    Flow::named(&tenant, &first["workflowId"]).ended().await;
    rig.restart().await;
    assert_eq!(tenant.call("workflow.run", params).await, first);
    assert_eq!(rig.claude.prompts().len(), 1);
}

#[tokio::test]
async fn a_workflow_is_private_to_its_tenant() {
    let mut rig = Rig::new();
    let (owner, other) = (rig.add_tenant("one").await, rig.add_tenant("two").await);
    rig.start().await;
    let flow = Flow::start(
        &owner,
        json!({"plan": dag([node("a", [hold("gate")], &[])])}),
    )
    .await;
    let foreign = Flow::named(&other, &json!(flow.id));
    foreign.assert_unknown().await;
    rig.claude.open("gate");
    assert_eq!(flow.ended().await["status"], "completed");
    foreign.assert_unknown().await;
}
