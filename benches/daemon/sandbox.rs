//! What the sandbox adds. Two daemons take turns, so that a drift of the machine meets both.

use std::time::Duration;

use serde_json::json;
use toml::toml;

use crate::report::{Report, millis, percentile};
use crate::stage::Stage;
use crate::support::claude::say;
use crate::support::rig::Rig;

pub async fn cost(report: &mut Report) {
    if which::which_global("bwrap").is_err() {
        return println!("  left out: bubblewrap is not installed");
    }
    let mut stages = Vec::new();
    for mode in ["off", "workspace"] {
        let mut rig = Rig::new();
        let keys = toml! { policy = { sandbox = mode, sandbox_writable = ["~/.fake-claude"] } };
        rig.configure_server("bench", keys);
        let stage = Stage::on(rig).await;
        let mut init = stage.rig.program("git");
        init.args(["init", "--quiet", "projects/bench"]);
        assert!(init.status().await.unwrap().success());
        stages.push((stage, [Vec::new(), Vec::new()]));
    }
    for _ in 0..report.scaled(100) {
        for (stage, waits) in &mut stages {
            let session = stage.session().await;
            for waits in waits {
                waits.push(wait_for_text(stage, &session).await);
            }
            let end = json!({"sessionId": session});
            stage.tenant.call("session.terminate", end).await;
        }
    }
    // A warm turn only looks whether the view has changed. Its bound leaves room for noise.
    for (turn, what, bound) in [(0, "a launch", 20.0), (1, "a warm turn", 1.0)] {
        let [open, confined] = [0, 1].map(|at| millis(percentile(&mut stages[at].1[turn], 50)));
        report.figure(
            &format!("{what} to first text, unconfined, median"),
            open,
            "ms",
        );
        report.bound(
            &format!("the sandbox adds to {what}"),
            confined - open,
            "ms",
            bound,
        );
    }
}

async fn wait_for_text(stage: &Stage, session: &str) -> Duration {
    let mut turn = stage.send(session, [say("Yes.")]).await;
    let wait = turn.first_text().await - turn.sent;
    turn.completed().await;
    wait
}
