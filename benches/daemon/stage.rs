//! A daemon with its tenant, and the gauges on it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use sysinfo::Process;
use tokio::sync::watch;
use toml::toml;

use crate::compare::Reference;
use crate::support::claude::{AGENT, prompt, say};
use crate::support::rig::Rig;
use crate::support::script::Step;
use crate::support::{process, session::text};
use crate::tenant::{Progress, Tenant};

/// No part has a turn that takes nearly as long.
const TURN_DEADLINE: Duration = Duration::from_secs(600);

pub struct Stage {
    pub rig: Rig,
    pub tenant: Tenant,
    pub project: PathBuf,
    /// Runs in place of phonond.
    reference: Option<Reference>,
}

pub struct Turn {
    pub sent: Instant,
    progress: watch::Receiver<Progress>,
}

impl Stage {
    pub async fn new() -> Self {
        Self::on(Rig::new()).await
    }

    pub async fn of(reference: Option<&Reference>) -> Self {
        Self::start(Rig::new(), reference.cloned()).await
    }

    pub async fn on(rig: Rig) -> Self {
        Self::start(rig, None).await
    }

    async fn start(mut rig: Rig, reference: Option<Reference>) -> Self {
        let tenant = Tenant::listen().await;
        let url = tenant.url();
        rig.configure_server("bench", toml! { url = url device_key = "bench" });
        let mut stage = Self {
            rig,
            tenant,
            project: PathBuf::new(),
            reference,
        };
        stage.launch().await;
        let params = json!({"name": "bench", "git": false});
        let created = stage.tenant.call("project.create", params).await;
        stage.project = text(&created["project"]["path"]).into();
        stage
    }

    /// Gives the time of the hello.
    async fn launch(&mut self) -> Instant {
        match &self.reference {
            Some(reference) => {
                let command = reference.command(&self.rig, &self.tenant.url());
                self.rig.launch_command(command);
            }
            None => self.rig.launch(),
        }
        let greeted = self.tenant.connected().await.greeted;
        // The reference refuses a request that follows its welcome too closely.
        if self.reference.is_some() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        greeted
    }

    /// Stops the daemon and gives the time from its next launch to its hello.
    pub async fn relaunch(&mut self) -> Duration {
        self.rig.stop().await;
        self.tenant.cut();
        let began = Instant::now();
        self.launch().await - began
    }

    pub async fn session(&self) -> String {
        let params = json!({"project": self.project, "agent": AGENT, "model": "default", "verbosity": "tools"});
        text(&self.tenant.call("session.create", params).await["sessionId"])
    }

    /// Sessions whose agents have run a turn already.
    pub async fn warm_sessions(&self, count: usize) -> Vec<String> {
        let mut sessions = Vec::new();
        for _ in 0..count {
            let session = self.session().await;
            self.send(&session, [say("Ready.")]).await.completed().await;
            sessions.push(session);
        }
        sessions
    }

    pub async fn send(&self, session: &str, steps: impl Into<Vec<Step>>) -> Turn {
        self.send_text(session, &prompt(steps)).await
    }

    pub async fn send_text(&self, session: &str, input: &str) -> Turn {
        let ((id, progress), sent) = (self.tenant.expect_turn(), Instant::now());
        self.tenant
            .call(
                "session.send",
                json!({"sessionId": session, "input": input, "turnId": id}),
            )
            .await;
        Turn { sent, progress }
    }

    /// Returns once the daemon has read every ack so far.
    pub async fn sync(&self) {
        self.tenant.call("session.list", json!({"limit": 1})).await;
    }

    pub fn gauge<T>(&self, read: impl FnOnce(&Process) -> T) -> T {
        process::inspect(self.rig.pid(), read).expect("the daemon is running")
    }

    /// That of the daemon and its keepers.
    pub fn cpu(&self) -> Duration {
        let pids = self.rig.keepers().into_iter().chain([self.rig.pid()]);
        Duration::from_millis(
            pids.filter_map(|pid| process::inspect(pid, Process::accumulated_cpu_time))
                .sum(),
        )
    }

    pub fn memory_mib(&self) -> f64 {
        let keepers: f64 = self.keepers_memory_mib().iter().sum();
        keepers + self.gauge(Process::memory) as f64 / f64::from(1 << 20)
    }

    /// A keeper shares the daemon's code, so only its private memory counts. Only Linux tells it.
    pub fn keepers_memory_mib(&self) -> Vec<f64> {
        let private = |pid| process::status_field(pid, "RssAnon").unwrap_or(0) as f64 / 1024.0;
        self.rig.keepers().into_iter().map(private).collect()
    }
}

impl Turn {
    pub async fn first_text(&mut self) -> Instant {
        self.until(|progress| progress.first_text).await
    }

    pub async fn ended_as(&mut self, wanted: &str) -> Instant {
        let (at, status) = self.until(|progress| progress.end.clone()).await;
        assert_eq!(status, wanted);
        at
    }

    pub async fn completed(mut self) {
        self.ended_as("completed").await;
    }

    async fn until<T>(&mut self, read: impl Fn(&Progress) -> Option<T>) -> T {
        let reached = self.progress.wait_for(|progress| read(progress).is_some());
        let progress = tokio::time::timeout(TURN_DEADLINE, reached)
            .await
            .expect("the turn is stuck");
        read(&progress.expect("the turn ended without that")).unwrap()
    }
}
