//! The same work on phonond and on agent-phonon, the daemon that it replaces.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use tokio::process::Command;

use crate::latency::start_up;
use crate::report::{Report, millis};
use crate::stage::Stage;
use crate::support::claude::{Claude, hold, mark, reads};
use crate::support::rig::Rig;
use crate::throughput::mean_burst;

pub const VARIABLE: &str = "REFERENCE_DAEMON";

const FIGURES: [(&str, &str); 5] = [
    ("CPU for each event", "µs"),
    ("events a second", ""),
    ("idle memory", "MiB"),
    ("memory with a backlog", "MiB"),
    ("launch to connect.hello", "ms"),
];

#[derive(Clone)]
pub struct Reference {
    program: PathBuf,
    args: Vec<String>,
}

impl Reference {
    /// The words of the variable are the command, without `start`.
    fn from_env() -> Option<Self> {
        let command = std::env::var(VARIABLE).ok()?;
        let mut words = command.split_whitespace();
        Some(Self {
            // The rig has a PATH of its own.
            program: which::which(words.next()?).expect("the reference's program"),
            args: words.map(Into::into).collect(),
        })
    }

    /// Writes a config with the fake agent and one server, and gives the command that uses it.
    pub fn command(&self, rig: &Rig, url: &str) -> Command {
        let agent = json!({
            "type": "claude-code",
            "claudeBinPath": Claude::program(),
            "claudeModels": [{"id": "default", "available": true}],
        });
        let spare = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let config = json!({
            "deviceId": "bench",
            "dbPath": rig.data_dir.join("phonon.db"),
            "workspaceRoot": rig.workspace,
            "hookBridge": {"port": spare.local_addr().unwrap().port()},
            "obs": {"port": rig.http_address.port()},
            "adapters": [agent],
            "servers": [{"url": url, "deviceKey": "bench"}],
        });
        let file = rig.root.join("reference.json");
        std::fs::write(&file, config.to_string()).unwrap();
        let mut command = rig.program(&self.program);
        command.args(&self.args).arg("start");
        command.env("PHONON_CONFIG", file);
        command
    }
}

/// The [`FIGURES`] of one daemon.
async fn measure(report: &Report, daemon: Option<&Reference>) -> [f64; 5] {
    let burst = mean_burst(Stage::of(daemon).await, report.scaled(1000), 3).await;
    let (launch, idle) = start_up(Stage::of(daemon).await, report.scaled(9)).await;

    let stage = Stage::of(daemon).await;
    let steps = [
        mark("begun"),
        hold("gate"),
        reads(report.scaled(10_000), 2000),
        mark("written"),
    ];
    stage.send(&stage.session().await, steps).await;
    stage.rig.claude.reached("begun").await;
    stage.tenant.set_down(true);
    stage.rig.claude.open("gate");
    stage.rig.claude.reached("written").await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let backlog = stage.memory_mib();

    [
        burst.micros_an_event(),
        burst.rate(),
        idle,
        backlog,
        millis(launch),
    ]
}

pub async fn compare(report: &mut Report) {
    let Some(reference) = Reference::from_env() else {
        return println!("  Skipped: {VARIABLE} does not give agent-phonon's command.");
    };
    let ours = measure(report, None).await;
    let theirs = measure(report, Some(&reference)).await;
    println!("  {:<30}{:>10}{:>14}  ratio", "", "phonond", "agent-phonon");
    for ((what, unit), (ours, theirs)) in FIGURES.into_iter().zip(ours.into_iter().zip(theirs)) {
        let ratio = match ours < theirs {
            true => format!("1/{:.1}", theirs / ours),
            false => format!("{:.1} times", ours / theirs),
        };
        println!("  {what:<25}{unit:<5}{ours:>10.1}{theirs:>14.1}  {ratio}");
    }
}
