//! `workflows` and `schedules`.

use toml::Table;

use crate::shell::has_line;
use crate::support::prelude::*;

#[tokio::test]
async fn a_workflow_shows_its_nodes_and_can_be_cancelled() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    assert_eq!(rig.cli(&["workflows"]).await.ok(), "No workflows.\n");
    let node = |id: &str, after: &[&str], steps: Vec<Step>| json!({"nodeId": id, "agent": AGENT, "model": "default", "dependsOn": after, "input": prompt(steps)});
    let nodes = [
        node("draft", &[], vec![say("a")]),
        node("review", &["draft"], vec![mark("reviewing"), hold("never")]),
    ];
    let project = tenant.project("shop").await;
    let run = json!({"project": project["projectId"], "plan": {"mode": "dag", "nodes": nodes}});
    let id = text(&tenant.call("workflow.run", run).await["workflowId"]);
    rig.claude.reached("reviewing").await;

    has_line(
        &rig.cli(&["workflows"]).await.ok(),
        &[&id, "work", "dag", "running", "1/2"],
    );
    has_line(
        &rig.cli(&["workflows", &id[..10]]).await.ok(),
        &["review", "running", AGENT, "draft", "ses_"],
    );
    let cancelled = rig
        .cli(&["workflows", &id, "--cancel", "--json"])
        .await
        .json();
    assert_eq!(cancelled["status"], "cancelled");
}

#[tokio::test]
async fn a_schedule_shows_its_next_and_past_runs() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    let project = tenant.project("shop").await;
    let schedule = json!({
        "name": "yearly",
        "trigger": {"kind": "cron", "expr": "0 9 29 2 *", "tz": "UTC"},
        "target": {"project": project["projectId"], "agent": AGENT, "model": "default", "prompt": prompt([say("All well.")])},
    });
    let id = text(&tenant.call("schedule.create", schedule).await["schedule"]["id"]);
    has_line(
        &rig.cli(&["schedules"]).await.ok(),
        &[&id, "work", "yearly", "0 9 29 2 * UTC", "in "],
    );

    let run = text(
        &rig.cli(&["schedules", &id, "--trigger", "--json"])
            .await
            .json()["runId"],
    );
    tenant.nth("run.finished", 0).await;
    has_line(
        &rig.cli(&["schedules", &id]).await.ok(),
        &[&run, "success", "manual", "All well."],
    );
}
