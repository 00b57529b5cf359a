//! Today's daemon on the data that a release left behind. `record.py` made that data with the
//! release's own binary, and says what is in it.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use support::prelude::*;

#[derive(Deserialize)]
struct Manifest {
    ids: Value,
    files: BTreeMap<String, File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum File {
    Directory,
    Text(String),
    Hex(String),
    Link(String),
}

/// Moves the times of the recording's own day to today, or its request ids and ended sessions
/// would expire as it ages.
fn as_of_now(dump: &str) -> String {
    const DAY_MS: i64 = 86_400_000;
    let times = regex::Regex::new(r"\b1[7-9]\d{11}\b").unwrap();
    let millis = |text: &str| text.parse::<i64>().unwrap();
    let recorded = times
        .find_iter(dump)
        .map(|time| millis(time.as_str()))
        .min()
        .unwrap();
    let age = jiff::Timestamp::now().as_millisecond() - 60_000 - recorded;
    let shift = |time: &regex::Captures| match millis(&time[0]) {
        time if time < recorded + DAY_MS => (time + age).to_string(),
        planned => planned.to_string(),
    };
    times.replace_all(dump, shift).into()
}

/// A rig that has not started, with the first release's data. Also gives the ids in that data.
async fn first_release() -> (Rig, Tenant, Value) {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let read = |name| {
        let recording = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases/0.1.0");
        fs::read_to_string(recording.join(name))
            .unwrap()
            .replace("{{root}}", rig.root.to_str().unwrap())
            .replace("{{host}}", &tenant.address.to_string())
    };
    let Manifest { ids, files } = serde_json::from_str(&read("manifest.json")).unwrap();
    fs::create_dir(&rig.data_dir).unwrap();
    for (path, file) in files {
        let path = rig.root.join(path);
        let made = match file {
            File::Directory => fs::create_dir(path),
            File::Text(text) => fs::write(path, text),
            File::Hex(digits) => fs::write(path, hex::decode(digits).unwrap()),
            File::Link(target) => std::os::unix::fs::symlink(target, path),
        };
        made.unwrap();
    }
    let database = rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap();
    database
        .execute_batch(&as_of_now(&read("phonond.sql")))
        .unwrap();
    (rig, tenant, ids)
}

async fn started() -> (Rig, Tenant, Value) {
    let (mut rig, tenant, ids) = first_release().await;
    rig.start().await;
    (rig, tenant, ids)
}

fn turn(tenant: &Tenant, ids: &Value, session: &str, turn: &str) -> Turn {
    let session = tenant.session_by_id(&text(&ids["sessions"][session]));
    session.turn(json!({"turnId": ids["turns"][turn]}))
}

fn prompts_with(rig: &Rig, words: &str) -> usize {
    let prompts = rig.claude.prompts();
    prompts
        .iter()
        .filter(|prompt| prompt.text.ends_with(words))
        .count()
}

async fn api(rig: &Rig, method: &str, path: &str) -> Value {
    let response = rig.http(method, path).await.send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

#[tokio::test]
async fn the_preflight_accepts_it_and_changes_nothing() {
    let (rig, ..) = first_release().await;
    let database = || fs::read(rig.data_dir.join("phonond.db")).unwrap();
    let before = database();
    let output = rig
        .cli(&["preflight", rig.data_dir.to_str().unwrap()])
        .await;
    assert!(output.status.success(), "{output:?}");
    assert!(database() == before);
}

#[tokio::test]
async fn unacked_events_arrive_the_cut_turn_fails_and_the_queue_goes_on() {
    let (rig, tenant, ids) = started().await;
    assert_eq!(
        turn(&tenant, &ids, "idle", "done").end().await["text"],
        "Noted"
    );
    let cut = turn(&tenant, &ids, "busy", "cut");
    assert_eq!(cut.end().await["status"], "failed");
    assert_eq!(cut.text(), "Half way");
    assert_eq!(
        turn(&tenant, &ids, "busy", "queued").end().await["status"],
        "completed"
    );
    assert_eq!(prompts_with(&rig, "Then sweep up"), 1);
    assert_eq!(prompts_with(&rig, "Take your time"), 0);
    let ended = tenant.session_by_id(&text(&ids["sessions"]["ended"]));
    assert_eq!(ended.status().await["status"], "terminated");
}

#[tokio::test]
async fn a_session_goes_on_with_its_history_request_ids_variables_and_skills() {
    let (rig, tenant, ids) = started().await;
    turn(&tenant, &ids, "busy", "queued").end().await;
    let session = tenant.session_by_id(&text(&ids["sessions"]["idle"]));
    let again = json!({"clientRequestId": "first"});
    let repeated = session.send_text("Remember the number 4319", again).await;
    assert_eq!(repeated.id, ids["turns"]["done"]);

    let next = session
        .send_with([mark("next")], json!({"skills": ["tea"]}))
        .await;
    assert_eq!(next.end().await["status"], "completed");
    let reached = rig.claude.reached("next").await;
    let heard = rig.claude.heard_by(&reached);
    for words in ["the number 4319", "The shop opens at nine", "skills/tea"] {
        assert!(heard.contains(words), "{words:?} is not in {heard}");
    }
    assert_eq!(
        rig.claude.launch_of(&reached).env("SHOP_TOKEN"),
        Some("s3cret")
    );
    let skills = tenant
        .call("skill.list", json!({"projectId": ids["project"]}))
        .await;
    assert_eq!(skills["skills"][0]["name"], "tea");
}

#[tokio::test]
async fn a_workflow_that_was_cut_is_resumed_without_its_finished_node() {
    let (rig, tenant, ids) = started().await;
    let workflow = json!({"workflowId": ids["workflow"]});
    let ended = async || {
        let status = tenant.call("workflow.status", workflow.clone()).await;
        (status["status"] != "running" && status["status"] != "queued").then_some(status)
    };
    assert_eq!(eventually("its end", ended).await["status"], "failed");
    assert_eq!(tenant.nth("workflow.event", 0).await.params["seq"], 0);

    rig.claude.reply("A draft", [say("It reads well")]);
    tenant.call("workflow.resume", workflow.clone()).await;
    assert_eq!(
        eventually("its end", ended).await["finalText"],
        "It reads well"
    );
    assert!(
        !rig.claude
            .prompts()
            .iter()
            .any(|prompt| prompt.text.contains("Draft a letter"))
    );
}

#[tokio::test]
async fn a_schedule_keeps_its_runs_and_fires_again() {
    let (rig, tenant, ids) = started().await;
    let old = tenant.nth("run.finished", 0).await.params["run"].take();
    assert_eq!(
        [&old["id"], &old["resultText"]],
        [&ids["run"], &json!("A draft")]
    );
    let schedule = json!({"scheduleId": ids["schedule"]});
    let stored = tenant.call("schedule.get", schedule.clone()).await;
    assert!(text(&stored["schedule"]["nextRunAt"]).ends_with("-01-01T08:00:00.000Z"));

    rig.claude.reply("Draft the report", [say("A new draft")]);
    tenant.call("schedule.trigger", schedule).await;
    let new = tenant.nth("run.finished", 1).await.params;
    assert_eq!(new["run"]["resultText"], "A new draft");
}

#[tokio::test]
async fn a_run_still_waits_at_its_gate_and_the_owners_records_are_kept() {
    let (rig, _tenant, ids) = started().await;
    let run = format!("/api/agent/{}", text(&ids["planRun"]));
    let waiting = api(&rig, "GET", &run).await;
    assert_eq!(waiting["status"], "AWAITING_PLAN_APPROVAL");
    let gate = text(&waiting["gate"]["gateId"]);
    rig.claude.reply("Wave at the door", [say("Waved")]);
    api(&rig, "POST", &format!("{run}/approve?gateId={gate}")).await;
    let done = eventually("its end", async || {
        Some(api(&rig, "GET", &run).await).filter(|run| run["status"] == "COMPLETED")
    });
    assert_eq!(done.await["steps"][0]["result"], "Waved");

    for (path, words) in [
        ("/api/notifications", "Plan needs approval"),
        ("/api/audit", "skill.install"),
    ] {
        assert!(api(&rig, "GET", path).await.to_string().contains(words));
    }
}
