//! Many events at once: in a burst, piled up, and from many sessions.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;

use crate::report::{Report, millis, percentile};
use crate::stage::Stage;
use crate::support::claude::{hold, mark, reads};
use crate::support::script::Step;

pub struct Burst {
    events: usize,
    cpu: Duration,
    time: Duration,
}

impl Burst {
    pub fn micros_an_event(&self) -> f64 {
        millis(self.cpu) * 1e3 / self.events as f64
    }

    pub fn rate(&self) -> f64 {
        self.events as f64 / self.time.as_secs_f64()
    }
}

/// Eight sessions each make `calls` tool calls as fast as they can. Gives the mean of `rounds`.
pub async fn mean_burst(stage: Stage, calls: usize, rounds: u32) -> Burst {
    let sessions = stage.warm_sessions(8).await;
    let (cpu, began) = (stage.cpu(), Instant::now());
    for _ in 0..rounds {
        join_all(sessions.iter().map(async |session| {
            stage
                .send(session, [reads(calls, 200)])
                .await
                .completed()
                .await
        }))
        .await;
    }
    stage.sync().await;
    let (cpu, time, events) = (
        stage.cpu() - cpu,
        began.elapsed(),
        sessions.len() * calls * 2,
    );
    assert!(
        stage
            .tenant
            .counts(|counts| counts.gaps == 0 && counts.events > events * rounds as usize)
    );
    Burst {
        events,
        cpu: cpu / rounds,
        time: time / rounds,
    }
}

pub async fn burst(report: &mut Report) {
    // The kernel counts CPU time in ticks, too coarse for one small burst.
    let calls = report.scaled(1000);
    let small = mean_burst(Stage::new().await, calls, 5).await;
    let large = mean_burst(Stage::new().await, calls * 10, 1).await;
    for burst @ Burst { events, .. } in [&small, &large] {
        report.figure(
            &format!("CPU for each event, burst of {events}"),
            burst.micros_an_event(),
            "µs",
        );
        report.figure(
            &format!("events a second, burst of {events}"),
            burst.rate(),
            "",
        );
    }
    report.bound(
        "CPU for 10 times the burst",
        large.cpu.div_duration_f64(small.cpu),
        "x",
        11.0,
    );
}

/// Memory while `events` of about 1 kB wait for a server that is down.
async fn memory_with_backlog(report: &Report, events: usize) -> f64 {
    let stage = Stage::new().await;
    let session = stage.session().await;
    let turn = stage
        .send(&session, [hold("gate"), reads(events / 2, 2000)])
        .await;
    // The next turn starts only when all of this one has been stored.
    stage.send(&session, [mark("stored")]).await;
    stage.tenant.set_down(true);
    stage.rig.claude.open("gate");
    stage.rig.claude.reached("stored").await;
    let memory = stage.memory_mib();
    report.figure(
        &format!("memory with a backlog of {events} events"),
        memory,
        "MiB",
    );

    stage.tenant.set_down(false);
    let link = stage.tenant.connected().await;
    turn.completed().await;
    report.figure(
        "  events a second in its replay",
        events as f64 / link.greeted.elapsed().as_secs_f64(),
        "",
    );
    assert!(
        stage
            .tenant
            .counts(|counts| counts.gaps == 0 && counts.events > events)
    );
    memory
}

pub async fn backlog(report: &mut Report) {
    let events = report.scaled(20_000);
    let small = memory_with_backlog(report, events).await;
    let large = memory_with_backlog(report, events * 10).await;
    report.bound("memory for 10 times the backlog", large / small, "x", 1.2);
}

/// Each session streams 20 deltas a second, about a model's pace. A tenth are interrupted in turn.
pub async fn crowd(report: &mut Report) {
    let (stage, size) = (Stage::new().await, report.scaled(200));
    let mut turns = Vec::new();
    for _ in 0..size {
        let session = stage.session().await;
        let mut turn = stage
            .send(
                &session,
                [Step::Count {
                    to: 10_000,
                    gap_ms: 50,
                }],
            )
            .await;
        turn.first_text().await;
        turns.push((session, turn));
    }
    let (events, began) = (stage.tenant.counts(|counts| counts.events), Instant::now());
    tokio::time::sleep(Duration::from_millis(report.scaled(5000) as u64)).await;
    let rate = (stage.tenant.counts(|counts| counts.events) - events) as f64
        / began.elapsed().as_secs_f64();
    report.figure(&format!("events a second from {size} sessions"), rate, "");
    report.figure("memory", stage.memory_mib(), "MiB");

    let mut waits = Vec::new();
    for (session, turn) in turns.iter_mut().step_by(10) {
        let asked = Instant::now();
        stage
            .tenant
            .call("session.interrupt", json!({"sessionId": session}))
            .await;
        waits.push(turn.ended_as("interrupted").await - asked);
    }
    report.time(
        "interrupt to terminal event, median",
        percentile(&mut waits, 50),
    );
    report.bound(
        "interrupt to terminal event, worst",
        millis(percentile(&mut waits, 100)),
        "ms",
        250.0,
    );
    report.bound(
        "gaps in seq",
        stage.tenant.counts(|counts| counts.gaps) as f64,
        "",
        0.0,
    );
}
