//! A server's workflows and schedules, as the owner sees and steers them.

use crate::client::{Api, each};
use crate::support::prelude::*;

#[tokio::test]
async fn the_owner_sees_and_cancels_a_servers_workflow() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    let node = |id: &str, after: &[&str]| {
        json!({"nodeId": id, "agent": AGENT, "model": "default", "dependsOn": after,
            "input": prompt([mark(id), hold("never")])})
    };
    let plan = json!({"mode": "dag", "nodes": [node("a", &[]), node("b", &["a"])]});
    let params = json!({"project": tenant.project("site").await["projectId"], "plan": plan});
    let id = text(&tenant.call("workflow.run", params).await["workflowId"]);
    rig.claude.reached("a").await;

    let path = format!("/api/workflows/{id}");
    let shown = api.get(&path).await;
    assert_eq!([&shown["tenant"], &shown["status"]], ["work", "running"]);
    assert_eq!(shown["edges"], json!([{"from": "a", "to": "b"}]));
    assert_eq!(
        each(&api.get("/api/workflows").await["workflows"], "workflowId"),
        json!([id])
    );
    let cancelled = api.post(&format!("{path}/cancel"), Value::Null).await;
    assert_eq!(cancelled, json!({"workflowId": id, "status": "cancelled"}));
    assert_eq!(rig.claude.marks(), ["a"]);
    api.expect(404, "GET", "/api/workflows/unknown", Value::Null)
        .await;
    api.refused(404, "/api/workflows/unknown/cancel", Value::Null, "unknown")
        .await;
}

#[tokio::test]
async fn the_owner_triggers_and_cancels_a_servers_schedule() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    let target = json!({"project": tenant.project("site").await["projectId"], "agent": AGENT,
        "prompt": prompt([mark("started"), hold("never")])});
    let params = json!({"name": "nightly", "trigger": {"kind": "manual"}, "target": target});
    let id = text(&tenant.call("schedule.create", params).await["schedule"]["id"]);
    let listed = api.get("/api/schedules").await["schedules"].take();
    assert_eq!([&listed[0]["id"], &listed[0]["tenant"]], [&id, "work"]);

    let run = text(
        &api.post(&format!("/api/schedules/{id}/trigger"), Value::Null)
            .await["runId"],
    );
    rig.claude.reached("started").await;
    let cancelled = api
        .post(&format!("/api/schedules/runs/{run}/cancel"), Value::Null)
        .await;
    assert_eq!(cancelled, json!({"runId": run, "status": "cancelled"}));
    let runs = api.get(&format!("/api/schedules/{id}/runs")).await;
    assert_eq!(each(&runs["runs"], "status"), json!(["cancelled"]));
    for (verb, route) in [
        ("GET", "unknown/runs"),
        ("POST", "unknown/trigger"),
        ("POST", "runs/unknown/cancel"),
    ] {
        api.expect(404, verb, &format!("/api/schedules/{route}"), Value::Null)
            .await;
    }
}
