//! Plan, then execute, through the local API.

use std::fs;
use std::path::PathBuf;

use crate::bench::{Bench, unique};
use crate::dialect;
use crate::real::Reply;
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_run_writes_nothing_until_its_plan_is_approved: "pre_file_write",
];

async fn get(rig: &Rig, path: &str) -> Value {
    read(rig.http("GET", path).await).await
}

async fn post(rig: &Rig, path: &str, body: Value) -> Value {
    read(rig.http("POST", path).await.json(&body)).await
}

async fn read(request: reqwest::RequestBuilder) -> Value {
    let response = request.send().await.unwrap();
    let status = response.status();
    let body = response.json().await.unwrap();
    assert!(status.is_success(), "{status}: {body}");
    body
}

async fn reaches(rig: &Rig, run: &str, status: &str) -> Value {
    eventually(status, async || {
        let run = get(rig, run).await;
        assert_ne!(run["status"], "FAILED", "{run}");
        (run["status"] == status).then_some(run)
    })
    .await
}

async fn a_run_writes_nothing_until_its_plan_is_approved(bench: &mut Bench) {
    let (rig, cli) = (&bench.rig, bench.agent.cli);
    let name = json!({"name": unique("project")});
    let project = post(rig, "/api/rpc/project.create", name).await["project"].take();
    let directory = PathBuf::from(text(&project["path"]));
    let plan = json!({"steps": [{"index": 0, "description": "Write the greeting"}]});
    let script = bench.script([
        dialect::write_file(cli, &directory.join("early.txt"), "too soon"),
        bench.agent.shell("touch early.txt"),
        Reply::say(&format!("```json\n{plan}\n```")),
        dialect::write_file(cli, &directory.join("greeting.txt"), "hello"),
        Reply::say("Written."),
    ]);
    let start = json!({
        "goal": format!("Greet: {script}"),
        "agent": bench.agent.id(),
        "project": project["projectId"],
        "config": {"requirePlanApproval": true},
    });
    let started = post(rig, "/api/agent/run", start).await;
    let run = format!("/api/agent/{}", text(&started["runId"]));

    let planned = reaches(rig, &run, "AWAITING_PLAN_APPROVAL").await;
    assert_eq!(planned["steps"][0]["description"], "Write the greeting");
    assert!(!directory.join("early.txt").exists());
    read(rig.http("POST", &format!("{run}/approve")).await).await;

    let approval = eventually("the write to ask the owner", async || {
        get(rig, "/api/approvals").await["approvals"]
            .get(0)
            .cloned()
    })
    .await;
    let path = format!("/api/approvals/{}", text(&approval["approvalId"]));
    post(rig, &path, json!({"approved": true})).await;
    let done = reaches(rig, &run, "COMPLETED").await;
    assert_eq!(done["steps"][0]["result"], "Written.");
    let greeting = fs::read_to_string(directory.join("greeting.txt"));
    assert_eq!(greeting.unwrap(), "hello\n");
}
