//! Knows which agents exist and whether they work. Probing happens in the background.

mod changes;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};
use tokio_util::task::AbortOnDropHandle;

use super::probe::offered_models;
use super::{Launch, Launched, Probe, Runtime, Traits, versions};
use crate::config::{AgentConfig, AgentKind, Config};
use crate::protocol::discovery::{
    AgentDescriptor, Capabilities, ChangedNotification, WorkflowRole,
};
use crate::protocol::{AgentId, Code, Result, Time};
use crate::sys::process::Launcher;
use changes::announce;

const PROBE_DEADLINE: Duration = Duration::from_secs(90);

/// A probe starts the agent, which is not cheap. Between full probes only its file is watched.
const FULL_PROBE_INTERVAL: Duration = Duration::from_hours(6);

/// Asking for an unavailable agent probes it again after this long: the owner may have logged in.
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub struct Agent {
    pub descriptor: AgentDescriptor,
    pub traits: Traits,
    /// See `Probe::login_variables`.
    pub login_variables: &'static [&'static str],
    config: AgentConfig,
    runtime: Arc<dyn Runtime>,
}

impl Agent {
    pub async fn launch(&self, launch: Launch) -> Launched {
        self.runtime.launch(launch).await
    }

    pub fn runtime(&self) -> &dyn Runtime {
        &*self.runtime
    }

    pub fn config(&self) -> &AgentConfig {
        &self.config
    }

    pub fn kind(&self) -> AgentKind {
        self.config.kind
    }

    pub fn check_model(&self, model: &str) -> Result<()> {
        let AgentDescriptor {
            agent_id, models, ..
        } = &self.descriptor;
        if models.iter().any(|known| known.id == model) {
            return Ok(());
        }
        Err(Code::ModelUnavailable.because(format!(
            "{agent_id} has no model {model:?}; discovery.get lists its models"
        )))
    }

    /// Differs whenever a process that was launched earlier is out of date. It holds secrets.
    pub fn settings(&self) -> impl std::fmt::Debug {
        let config = &self.config;
        let variables: Vec<_> = config.variables().collect();
        (
            config.kind,
            config.program(),
            &config.args,
            variables,
            &self.descriptor.version,
        )
    }
}

type Scan = Vec<Arc<Agent>>;

/// One configured or detected runtime, and the task that keeps its scan fresh.
struct Entry {
    config: AgentConfig,
    interval: Duration,
    scan: watch::Receiver<Option<Scan>>,
    rescan: Arc<Notify>,
    _watcher: AbortOnDropHandle<()>,
}

impl Entry {
    fn may_offer(&self, agent: &str) -> bool {
        agent
            .strip_prefix(&*self.config.id())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }

    /// Waits for the first scan.
    async fn agents(&self) -> Scan {
        self.scan
            .clone()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|scan| scan.clone())
            .unwrap_or_default()
    }

    /// The same, and has an unavailable agent probed again for the next caller.
    async fn current(&self) -> Scan {
        let scan = self.agents().await;
        if scan.iter().any(|agent| !agent.descriptor.available) && Self::is_stale(&scan) {
            self.rescan.notify_one();
        }
        scan
    }

    fn is_stale(scan: &Scan) -> bool {
        scan.iter()
            .all(|agent| Time::now().since(agent.descriptor.scanned_at) > RETRY_AFTER)
    }
}

pub struct Agents {
    launcher: Launcher,
    entries: Mutex<Vec<Arc<Entry>>>,
    changes: broadcast::Sender<ChangedNotification>,
    may_probe: tokio_util::sync::CancellationToken,
}

impl Agents {
    /// Probing starts once `may_probe` is cancelled.
    pub fn new(launcher: Launcher, may_probe: tokio_util::sync::CancellationToken) -> Self {
        Self {
            launcher,
            entries: Mutex::default(),
            changes: broadcast::channel(64).0,
            may_probe,
        }
    }

    /// Entries whose settings are unchanged keep their scan and their warm processes.
    pub fn configure(&self, config: &Config) {
        let configured = |kind: &AgentKind| {
            config
                .agents
                .iter()
                .any(|agent| agent.kind == *kind || *agent.id() == *kind.name())
        };
        let detected = AgentKind::KNOWN
            .into_iter()
            .filter(|kind| config.detect_agents && !configured(kind));
        let wanted: Vec<_> = config
            .agents
            .iter()
            .cloned()
            .chain(detected.map(AgentConfig::of_kind))
            .collect();
        let interval = config.discovery_interval_secs.duration();

        let mut entries = self.entries.lock();
        let mut old = std::mem::take(&mut *entries);
        for config in wanted {
            let earlier = old
                .iter()
                .position(|entry| entry.config.id() == config.id())
                .map(|at| old.remove(at));
            match earlier {
                Some(entry) if entry.config == config && entry.interval == interval => {
                    entries.push(entry)
                }
                _ => {
                    // The very first scan is no change: a server learns of it from discovery.list.
                    let known = earlier.and_then(|entry| entry.scan.borrow().clone());
                    entries.push(self.watch(
                        config,
                        interval,
                        known.or(self.may_probe.is_cancelled().then(Vec::new)),
                    ));
                }
            }
        }
        for entry in old {
            announce(
                &self.changes,
                entry.scan.borrow().as_deref().unwrap_or_default(),
                &[],
            );
        }
    }

    pub fn changes(&self) -> broadcast::Receiver<ChangedNotification> {
        self.changes.subscribe()
    }

    pub async fn list(&self) -> Scan {
        let entries = self.entries.lock().clone();
        let mut all = Vec::new();
        for entry in entries {
            all.extend(entry.current().await);
        }
        all
    }

    /// The first available agent that is `wanted`. Waits for no probe of a later entry.
    pub async fn first_available(&self, wanted: impl Fn(&AgentId) -> bool) -> Option<Arc<Agent>> {
        let entries = self.entries.lock().clone();
        let is_fit = |it: &Arc<Agent>| it.descriptor.available && wanted(&it.descriptor.agent_id);
        for entry in entries {
            if let Some(agent) = entry.current().await.into_iter().find(is_fit) {
                return Some(agent);
            }
        }
        None
    }

    /// The agent, available or not. One that lacks only a login is not probed again for this,
    /// since each turn of a tenant with its own key would wait for that.
    pub async fn get(&self, id: &AgentId) -> Result<Arc<Agent>> {
        self.find(id, |agent| {
            agent.descriptor.available || !agent.login_variables.is_empty()
        })
        .await
    }

    /// Probes again first, unless the agent is `good` or the last probe is recent.
    async fn find(&self, id: &AgentId, good: fn(&Agent) -> bool) -> Result<Arc<Agent>> {
        let find = |scan: &Scan| {
            scan.iter()
                .find(|agent| agent.descriptor.agent_id == *id)
                .cloned()
        };
        let entries: Vec<_> = self
            .entries
            .lock()
            .iter()
            .filter(|entry| entry.may_offer(id))
            .cloned()
            .collect();
        let mut why = "discovery.list names the agents of this device".to_owned();
        for entry in entries {
            let mut scan = entry.agents().await;
            if !find(&scan).is_some_and(|agent| good(&agent)) && Entry::is_stale(&scan) {
                let mut fresh = entry.scan.clone();
                fresh.mark_unchanged();
                entry.rescan.notify_one();
                let _ = fresh.changed().await;
                scan = entry.agents().await;
            }
            if let Some(agent) = find(&scan) {
                return Ok(agent);
            }
            why = scan
                .iter()
                .find_map(|agent| agent.descriptor.unavailable_reason.clone())
                .unwrap_or(why);
        }
        Err(Code::AgentUnavailable.because(format!("there is no agent {id}: {why}")))
    }

    pub async fn available(&self, id: &AgentId) -> Result<Arc<Agent>> {
        let agent = self.find(id, |agent| agent.descriptor.available).await?;
        match &agent.descriptor.unavailable_reason {
            Some(why) => Err(Code::AgentUnavailable.because(format!("{id} is unavailable: {why}"))),
            None => Ok(agent),
        }
    }

    fn watch(
        &self,
        config: AgentConfig,
        interval: Duration,
        mut known: Option<Scan>,
    ) -> Arc<Entry> {
        let runtime = super::adapters::runtime(&config);
        let (publish, scan) = watch::channel(None);
        let rescan = Arc::new(Notify::new());
        let (launcher, changes, may_probe) = (
            self.launcher.clone(),
            self.changes.clone(),
            self.may_probe.clone(),
        );
        let (settings, asked) = (config.clone(), Arc::clone(&rescan));
        let watcher = tokio::spawn(async move {
            may_probe.cancelled().await;
            loop {
                let (file, began) = (program_file(&settings).await, Instant::now());
                let scan = probe(&settings, &runtime, &launcher).await;
                publish.send_replace(Some(scan.clone()));
                if let Some(before) = known.replace(scan.clone()) {
                    announce(&changes, &before, &scan);
                }
                while tokio::time::timeout(interval, asked.notified())
                    .await
                    .is_err()
                    && began.elapsed() < FULL_PROBE_INTERVAL
                    && program_file(&settings).await == file
                {}
            }
        });
        Arc::new(Entry {
            config,
            interval,
            scan,
            rescan,
            _watcher: AbortOnDropHandle::new(watcher),
        })
    }
}

/// Changes when the program is installed, upgraded or removed.
async fn program_file(config: &AgentConfig) -> Option<(PathBuf, SystemTime)> {
    let program = super::program(config);
    let look = move || {
        let path = program.locate()?.canonicalize().ok()?;
        let modified = path.metadata().and_then(|file| file.modified()).ok()?;
        Some((path, modified))
    };
    tokio::task::spawn_blocking(look).await.ok()?
}

async fn probe(config: &AgentConfig, runtime: &Arc<dyn Runtime>, launcher: &Launcher) -> Scan {
    let scope = launcher.own_scope();
    let examined = async {
        let mut probes = runtime.probe(&scope).await;
        versions::check(config, &scope, &mut probes).await;
        probes
    };
    let probes = tokio::time::timeout(PROBE_DEADLINE, examined)
        .await
        .unwrap_or_else(|_| {
            let silent = Probe::new(
                config.id(),
                config.kind.name(),
                Capabilities::default(),
                Traits::default(),
            );
            vec![Probe {
                unavailable: Some(format!(
                    "it did not answer within {} s",
                    PROBE_DEADLINE.as_secs()
                )),
                ..silent
            }]
        });
    probes
        .into_iter()
        .map(|probe| Arc::new(describe(config, runtime, probe)))
        .collect()
}

fn describe(config: &AgentConfig, runtime: &Arc<dyn Runtime>, probe: Probe) -> Agent {
    let Probe {
        id,
        display_name,
        unavailable,
        login_variables,
        version,
        models,
        capabilities,
        traits,
    } = probe;
    let models = offered_models(config, models);
    let capabilities = Capabilities {
        context_injection: true,
        skill_management: traits.skill_dirs.is_some(),
        workflow_roles: vec![WorkflowRole::Executor, WorkflowRole::Worker],
        ..capabilities
    };
    tracing::debug!(agent = %id, version, unavailable, "probed");
    let descriptor = AgentDescriptor {
        agent_id: id,
        display_name,
        adapter: config.kind.name().into(),
        available: unavailable.is_none(),
        unavailable_reason: unavailable,
        version,
        models,
        capabilities,
        scanned_at: Time::now(),
    };
    Agent {
        descriptor,
        traits,
        login_variables,
        config: config.clone(),
        runtime: Arc::clone(runtime),
    }
}
