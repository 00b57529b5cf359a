//! What a long life does to the daemon: a large store, many turns, and hours of nothing.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use futures_util::{StreamExt, stream};
use serde_json::json;
use sysinfo::Process;
use tokio::time::sleep;

use crate::report::{Report, percentile};
use crate::stage::Stage;
use crate::support::claude::{reads, say};
use crate::support::process::status_field;

const AT_ONCE: usize = 8;
const OPERATIONS: [&str; 3] = [
    "launch to connect.hello",
    "a page of session.list",
    "redial to first reply",
];

async fn repeat(times: usize, work: impl AsyncFn()) {
    stream::iter(0..times)
        .for_each_concurrent(AT_ONCE, |_| work())
        .await;
}

/// Adds sessions of 100 events each. They stay open, which leaves the daemon most to look after.
async fn add_history(stage: &Stage, sessions: usize) {
    repeat(sessions, async || {
        let session = stage.session().await;
        stage
            .send(&session, [reads(49, 100), say("Done.")])
            .await
            .completed()
            .await;
    })
    .await;
    stage.sync().await;
}

/// The median time of each of the [`OPERATIONS`].
async fn time_operations(stage: &mut Stage, rounds: usize) -> [Duration; 3] {
    let [mut launches, mut pages, mut redials] = [(); 3].map(|()| Vec::new());
    for _ in 0..rounds {
        launches.push(stage.relaunch().await);
        let mut params = json!({"limit": 100});
        loop {
            let asked = Instant::now();
            let mut page = stage.tenant.call("session.list", params.clone()).await;
            pages.push(asked.elapsed());
            params["cursor"] = page["nextCursor"].take();
            if params["cursor"].is_null() {
                break;
            }
        }
        // From the dial, which leaves out the deliberate pause before it.
        stage.tenant.cut();
        stage.sync().await;
        redials.push(stage.tenant.connected().await.dialled.elapsed());
    }
    [launches, pages, redials].map(|mut times| percentile(&mut times, 50))
}

pub async fn history(report: &mut Report) {
    let (mut stage, tenth) = (Stage::new().await, report.scaled(1000));
    let mut medians = Vec::new();
    for (added, total) in [(tenth, tenth), (tenth * 9, tenth * 10)] {
        add_history(&stage, added).await;
        let times = time_operations(&mut stage, report.scaled(15)).await;
        let events = stage.tenant.counts(|counts| counts.events);
        report.figure(
            &format!("store of {total} sessions and {events} events"),
            stage.rig.data_bytes() as f64 / 1e6,
            "MB",
        );
        for (operation, time) in OPERATIONS.into_iter().zip(times) {
            report.time(&format!("  {operation}, median"), time);
        }
        medians.push(times);
    }
    for (at, operation) in OPERATIONS.into_iter().enumerate() {
        let ratio = medians[1][at].div_duration_f64(medians[0][at]);
        report.bound(&format!("{operation}, 10 times the store"), ratio, "x", 2.0);
    }
}

/// What a daemon at rest holds. Only Linux counts threads.
struct Holdings {
    memory_mib: f64,
    counts: [(&'static str, Option<f64>); 3],
}

async fn run_turns(stage: &Stage, session: &str, turns: usize) {
    for _ in 0..turns {
        let steps = [reads(2, 200), say("Done.")];
        stage.send(session, steps).await.completed().await;
    }
}

/// Runs half of the turns in one lasting session, and half in sessions that end after 25.
async fn wear(report: &Report, stage: &Stage, lasting: &str, turns: usize) -> Holdings {
    let passing = repeat(turns.div_ceil(50), async || {
        let session = stage.session().await;
        run_turns(stage, &session, 25).await;
        let params = json!({"sessionId": session});
        stage.tenant.call("session.terminate", params).await;
    });
    tokio::join!(passing, run_turns(stage, lasting, turns / 2));
    // Tokio keeps a spare thread for ten seconds after any read, also one that a timer began.
    let mut threads = Vec::new();
    for _ in 0..report.scaled(25) {
        sleep(Duration::from_secs(1)).await;
        threads.extend(status_field(stage.rig.pid(), "Threads"));
    }
    let threads = threads.into_iter().min();
    let descriptors = stage.gauge(Process::open_files);
    // Asking starts tasks of its own, which may or may not have ended by the answer.
    let tasks = stream::iter(0..10)
        .filter_map(|_| stage.rig.metric("phonond_tasks"))
        .collect::<Vec<_>>()
        .await;
    Holdings {
        memory_mib: stage.memory_mib(),
        counts: [
            ("threads", threads.map(|count| count as f64)),
            ("descriptors", descriptors.map(|count| count as f64)),
            ("tasks", tasks.into_iter().reduce(f64::min)),
        ],
    }
}

/// Memory settles over the first few thousand turns, so the two halves are compared.
pub async fn soak(report: &mut Report) {
    let (stage, half) = (Stage::new().await, report.scaled(5000));
    let lasting = stage.session().await;
    let early = wear(report, &stage, &lasting, half).await;
    let late = wear(report, &stage, &lasting, half).await;
    report.figure(
        &format!("memory after {half} turns"),
        early.memory_mib,
        "MiB",
    );
    let growth = late.memory_mib / early.memory_mib;
    report.bound("memory after twice the turns", growth, "x", 1.05);
    for ((name, early), (_, late)) in early.counts.into_iter().zip(late.counts) {
        if let Some((early, late)) = early.zip(late) {
            report.figure(&format!("{name} after {half} turns"), early, "");
            report.bound(&format!("{name} after twice the turns"), late, "", early);
        }
    }
}

fn last_write(stage: &Stage) -> Option<SystemTime> {
    let files = fs::read_dir(&stage.rig.data_dir).unwrap();
    files
        .map(|file| file.unwrap().metadata().unwrap().modified().unwrap())
        .max()
}

/// With a link up and a warm agent, for long enough to take in pings and a discovery interval.
pub async fn idle(report: &mut Report) {
    let stage = Stage::new().await;
    stage.warm_sessions(1).await;
    sleep(Duration::from_secs(5)).await;
    let written = || stage.gauge(|daemon| daemon.disk_usage().total_written_bytes);
    let (cpu, bytes, modified, began) =
        (stage.cpu(), written(), last_write(&stage), Instant::now());
    sleep(Duration::from_secs(report.scaled(70) as u64)).await;
    report.bound(
        "share of a core",
        (stage.cpu() - cpu).div_duration_f64(began.elapsed()) * 100.0,
        "%",
        0.1,
    );
    report.bound("bytes written", (written() - bytes) as f64, "", 0.0);
    assert_eq!(
        last_write(&stage),
        modified,
        "an idle daemon changed its data directory"
    );
}
