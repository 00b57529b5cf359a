//! What it costs to keep track of a turn's changes, and of usage.

use std::fs;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;

use crate::report::{Report, millis, percentile};
use crate::stage::Stage;
use crate::support::claude::{AGENT, say};
use crate::support::script::Step;
use crate::support::session::text;

const FILES_A_FOLDER: usize = 100;

/// Turns that each write one file in a large repository, with and without `trackChanges`.
pub async fn changes(report: &mut Report) {
    let (stage, files) = (Stage::new().await, report.scaled(20_000));
    for number in 0..files {
        let folder = stage.project.join((number / FILES_A_FOLDER).to_string());
        fs::create_dir_all(&folder).unwrap();
        let content = format!("line of file {number}\n").repeat(50);
        fs::write(folder.join(format!("{number}.txt")), content).unwrap();
    }
    // Git reads a file again for as long as it is no older than the index.
    tokio::time::sleep(Duration::from_secs(2)).await;
    for args in [
        &["init"][..],
        &["add", "."],
        &["-c", "gc.auto=0", "commit", "-m", "Start"],
    ] {
        let mut git = stage.rig.program("git");
        let output = git.args(args).current_dir(&stage.project).output().await;
        assert!(output.unwrap().status.success());
    }

    let mut medians = Vec::new();
    for is_tracked in [false, true] {
        let params = json!({"project": stage.project, "agent": AGENT, "model": "default", "trackChanges": is_tracked});
        let session = text(&stage.tenant.call("session.create", params).await["sessionId"]);
        let mut times = Vec::new();
        for turn in 0..=report.scaled(15) {
            let write = Step::WriteFile {
                path: "0/0.txt".into(),
                text: format!("{is_tracked} {turn}\n"),
            };
            let mut turn = stage.send(&session, [write]).await;
            times.push(turn.ended_as("completed").await - turn.sent);
        }
        if is_tracked {
            let changes = stage
                .tenant
                .call("session.changes", json!({"sessionId": session}));
            assert_eq!(changes.await["files"][0]["path"], "0/0.txt");
            report.time("first tracked turn, with the agent's launch", times[0]);
        }
        medians.push(percentile(&mut times[1..], 50));
    }
    let what = format!("added to a turn among {files} files, median");
    report.bound(
        &what,
        millis(medians[1].saturating_sub(medians[0])),
        "ms",
        200.0,
    );
}

pub async fn usage(report: &mut Report) {
    let (stage, tenth) = (Stage::new().await, report.scaled(1000));
    let mut sessions = Vec::new();
    for _ in 0..10 {
        sessions.push(stage.session().await);
    }
    let mut medians = Vec::new();
    for (added, total) in [(tenth, tenth), (tenth * 9, tenth * 10)] {
        let run_turns = async |session: &String| {
            for _ in 0..added / sessions.len() {
                stage.send(session, [say("Done.")]).await.completed().await;
            }
        };
        join_all(sessions.iter().map(run_turns)).await;
        let mut times = Vec::new();
        for _ in 0..101 {
            let asked = Instant::now();
            let usage = stage
                .tenant
                .call("usage.get", json!({"groupBy": "day"}))
                .await;
            times.push(asked.elapsed());
            assert_eq!(usage["total"]["turns"], total);
        }
        let median = percentile(&mut times, 50);
        report.time(&format!("usage.get after {total} turns, median"), median);
        medians.push(median);
    }
    let ratio = medians[1].div_duration_f64(medians[0]);
    report.bound("usage.get, 10 times the turns", ratio, "x", 2.0);
}
