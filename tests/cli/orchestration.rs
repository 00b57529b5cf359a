//! `workflows` and `schedules`.

use std::fs;

use toml::Table;

use crate::shell::{has_line, write};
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

/// Fires a schedule, and gives its run once that has ended.
async fn fire(rig: &Rig, name: &str) -> Value {
    rig.cli(&["schedules", name, "--trigger"]).await.ok();
    eventually("the run to end", async || {
        let run = rig.cli(&["schedules", name, "--json"]).await.json()["runs"][0].take();
        run["finishedAt"].is_string().then_some(run)
    })
    .await
}

#[tokio::test]
async fn the_owner_adds_pauses_resumes_and_removes_a_schedule_and_hears_of_its_failure() {
    let rig = Rig::notifying("", 30).await;
    let failing = prompt([Step::ApiError {
        status: 500,
        message: "no luck".into(),
    }]);
    let add = ["schedules", "add", "Nightly", "--at", "3:05", &failing];
    has_line(&rig.cli(&add).await.ok(), &["Nightly next runs in"]);
    rig.cli(&add).await.failed(1, "schedule named Nightly");
    let wrong = ["schedules", "add", "x", "--cron", "often", "hi"];
    rig.cli(&wrong).await.failed(1, "--cron");

    rig.cli(&["schedules", "pause", "night"]).await.ok();
    let list = async || rig.cli(&["schedules"]).await.ok();
    has_line(&list().await, &["Nightly", "5 3 * * *", "paused"]);
    rig.cli(&["schedules", "resume", "nightly"]).await.ok();
    fire(&rig, "nightly").await;
    has_line(&list().await, &["Nightly", " in ", "failed: ", "no luck"]);
    let heard = text(&rig.heard("Scheduled run failed").await["body"]);
    has_line(&heard, &["Nightly", "no luck"]);
    rig.cli(&["schedules", "remove", "nightly"]).await.ok();
    has_line(&list().await, &["No schedules"]);
}

#[tokio::test]
async fn a_runs_worktree_stays_only_if_it_holds_work() {
    let rig = Rig::notifying("", 30).await;
    let app = rig.repository("app").await;
    for (name, steps) in [("look - only", say("Fine.")), ("mend", write("b.txt", "b"))] {
        let add = [
            "schedules",
            "add",
            name,
            "--at",
            "3",
            "-w",
            &prompt([steps]),
        ];
        rig.cli(&add).await.failed(1, "git");
        rig.cli_in(&app, &add).await.ok();
    }
    assert_eq!(fire(&rig, "look").await["status"], "success");
    assert_eq!(rig.shell(&app, "git branch").await, "* main\n");

    let run = fire(&rig, "mend").await;
    let tree = std::path::PathBuf::from(text(&run["worktreePath"]));
    assert!(tree.join("b.txt").exists() && !app.join("b.txt").exists());
    let heard = text(&rig.heard("Scheduled run left work").await["body"]);
    assert_eq!(heard, format!("mend: {}", text(&run["branch"])));
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn an_unattended_run_commits_on_its_branch_and_reaches_nothing_else() {
    let mut rig = Rig::new();
    let script = r#"eval "$(sed -n 's/.*RUN //p')" 2>&1; true"#;
    rig.configure_agent(
        "shell",
        toml! { kind = "command" command = "sh" args = ["-c", script] },
    );
    rig.start().await;
    rig.answering().await;
    let app = rig.repository("app").await;
    fs::write(rig.home.join("diary"), "private").unwrap();
    let work = "RUN cat ~/diary; touch ~/src/app/c.txt b.txt; git add . && git commit -qm B";
    for (name, line) in [("idle", "RUN true"), ("nightly", work)] {
        let add = [
            "schedules",
            "add",
            name,
            "--at",
            "03:00",
            "--unattended",
            "-w",
            "-a",
            "shell",
            line,
        ];
        rig.cli_in(&app, &add).await.ok();
    }
    assert_eq!(fire(&rig, "idle").await["status"], "success");
    assert_eq!(rig.shell(&app, "git branch").await, "* main\n");

    let run = fire(&rig, "nightly").await;
    has_line(&text(&run["resultText"]), &["diary", "No such file"]);
    let files = format!("git ls-tree --name-only {}", text(&run["branch"]));
    assert_eq!(rig.shell(&app, &files).await, "a.txt\nb.txt\n");
    assert_eq!(rig.shell(&app, "ls . ..").await, ".:\na.txt\n\n..:\napp\n");
}

#[tokio::test]
async fn an_unattended_schedule_is_refused_where_there_is_no_sandbox() {
    let rig = Rig::alone().await;
    rig.stand_in("bwrap", "echo 'bwrap: no namespaces' >&2; exit 1");
    let add = ["schedules", "add", "x", "--at", "3", "--unattended", "hi"];
    let app = rig.repository("app").await;
    rig.cli_in(&app, &add).await.failed(1, "sandbox");
}

#[tokio::test]
async fn the_example_plan_runs_from_its_file() {
    let rig = Rig::alone().await;
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/review.yaml");
    rig.claude.reply("Merge the", [say("One finding.")]);
    rig.claude
        .reply("for bugs", [bash("git diff"), say("A bug.")]);
    let ran = rig
        .cli(&["workflows", "run", example, "-y", "the login page"])
        .await;
    has_line(&ran.stderr, &["bugs completed"]);
    assert_eq!(ran.ok(), "One finding.\n");
    assert_eq!(rig.claude.commands_run(), ["git diff"]);
    let first = &rig.claude.prompts()[0];
    assert!(rig.claude.heard_by(first).contains("the login page"));
}

#[tokio::test]
async fn a_plan_that_is_wrong_is_refused_and_ctrl_c_cancels_one_that_runs() {
    let rig = Rig::alone().await;
    let run = ["workflows", "run", "plan.json"];
    for (plan, complaint) in [("{", "line 1"), ("[]", "no plan"), ("{}", "mode")] {
        fs::write(rig.root.join("plan.json"), plan).unwrap();
        rig.cli(&run).await.failed(1, complaint);
    }
    let node = json!({"nodeId": "a", "input": prompt([mark("begun"), hold("never")])});
    let plan = json!({"plan": {"mode": "dag", "nodes": [node]}});
    fs::write(rig.root.join("plan.json"), format!("\u{feff}{plan}\r\n")).unwrap();
    let running = rig.spawn(&run);
    rig.claude.reached("begun").await;
    running.signal(Signal::INT);
    running.ended().await.failed(130, "");
    has_line(&rig.cli(&["workflows"]).await.ok(), &["local", "cancelled"]);
}
