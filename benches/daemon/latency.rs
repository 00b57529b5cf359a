//! How long the daemon keeps anyone waiting.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use crate::real::{Cli, RealAgent, Reply};
use crate::report::{Report, millis, percentile};
use crate::stage::{Stage, Turn};
use crate::support::claude::{prompt, say};
use crate::support::rig::Rig;
use crate::support::script::Step;

/// The median time from launch to hello, and the memory at rest afterwards.
pub async fn start_up(mut stage: Stage, launches: usize) -> (Duration, f64) {
    let mut waits = Vec::new();
    for _ in 0..launches {
        waits.push(stage.relaunch().await);
    }
    stage.tenant.call("discovery.list", json!({})).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let memory = stage.memory_mib();
    stage.rig.stop().await;
    (percentile(&mut waits, 50), memory)
}

pub async fn start(report: &mut Report) {
    let (launch, memory) = start_up(Stage::new().await, report.scaled(25)).await;
    report.time("launch to connect.hello, median", launch);
    report.figure("idle memory", memory, "MiB");
}

/// Four sessions, each at 100 events a second.
pub async fn paced(report: &mut Report) {
    let stage = Stage::new().await;
    let sessions = stage.warm_sessions(4).await;
    stage
        .tenant
        .counts(|counts| counts.delays = Some(Vec::new()));
    let calls = Step::Reads {
        count: report.scaled(500),
        output_bytes: 200,
        gap_ms: 20,
    };
    join_all(
        sessions
            .iter()
            .map(async |session| stage.send(session, [calls.clone()]).await.completed().await),
    )
    .await;
    let mut delays = stage.tenant.counts(|counts| counts.delays.take().unwrap());
    report.time(
        "agent's write to server, median",
        percentile(&mut delays, 50),
    );
    report.time(
        "agent's write to server, 99th percentile",
        percentile(&mut delays, 99),
    );
}

/// Four sessions stream at 200 events a second each. The longest delay of one is the pause.
pub async fn restart(report: &mut Report) {
    let stage = Stage::new().await;
    let sessions = stage.warm_sessions(4).await;
    let calls = Step::Reads {
        count: 100,
        output_bytes: 200,
        gap_ms: 10,
    };
    let mut pauses = Vec::new();
    for _ in 0..report.scaled(15) {
        stage
            .tenant
            .counts(|counts| counts.delays = Some(Vec::new()));
        let turns = join_all(
            sessions
                .iter()
                .map(|session| stage.send(session, [calls.clone()])),
        )
        .await;
        assert!(stage.rig.cli(&["restart"]).await.status.success());
        join_all(turns.into_iter().map(Turn::completed)).await;
        let mut delays = stage.tenant.counts(|counts| counts.delays.take().unwrap());
        pauses.push(percentile(&mut delays, 100));
    }
    report.bound(
        "pause across a restart, median",
        millis(percentile(&mut pauses, 50)),
        "ms",
        150.0,
    );
    let largest = stage.keepers_memory_mib().into_iter().fold(0.0, f64::max);
    report.bound("private memory of a keeper", largest, "MiB", 1.0);
}

pub async fn follow_up(report: &mut Report) {
    let wait = median_wait_for_text(&Stage::new().await, report.scaled(200), || {
        prompt([say("Yes.")])
    })
    .await;
    report.time("send to first text on the fake agent, median", wait);
}

pub async fn real_follow_up(report: &mut Report) {
    let (claude, mut rig) = (RealAgent::start(Cli::ClaudeCode).await, Rig::new());
    claude.join(&mut rig);
    let cue = || claude.model.script([Reply::say("Yes.")]).to_string();
    let wait = median_wait_for_text(&Stage::on(rig).await, report.scaled(25), cue).await;
    report.time("send to first text on real Claude Code, median", wait);
}

async fn median_wait_for_text(stage: &Stage, turns: usize, input: impl Fn() -> String) -> Duration {
    let (session, mut waits) = (stage.session().await, Vec::new());
    for _ in 0..=turns {
        let mut turn = stage.send_text(&session, &input()).await;
        waits.push(turn.first_text().await - turn.sent);
        turn.completed().await;
    }
    // The first turn also launches the agent.
    percentile(&mut waits[1..], 50)
}
