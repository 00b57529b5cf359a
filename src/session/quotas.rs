//! What runs and waits across all sessions, and the quotas on turns.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::config::{Config, TenantLimits};
use crate::protocol::owner::{BackgroundTask, RunningTurn};
use crate::protocol::{Code, Result, SessionId, TenantName, TurnId};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Load {
    pub running: usize,
    pub queued: usize,
}

#[derive(Clone, Copy)]
pub struct Quota {
    pub used: usize,
    pub limit: usize,
}

#[derive(Default)]
pub struct Quotas {
    /// Wakes the work that waits for room under a quota.
    pub freed: watch::Sender<()>,
    loads: Mutex<HashMap<TenantName, Load>>,
    running: Mutex<HashMap<SessionId, RunningTurn>>,
    tasks: Mutex<HashMap<SessionId, Vec<BackgroundTask>>>,
}

impl Quotas {
    /// Oldest first.
    pub fn running(&self) -> Vec<RunningTurn> {
        let mut turns: Vec<_> = self.running.lock().values().cloned().collect();
        turns.sort_by_key(|turn| turn.started_at);
        turns
    }

    pub fn tasks_of(&self, session: &SessionId) -> Vec<BackgroundTask> {
        self.tasks.lock().get(session).cloned().unwrap_or_default()
    }

    /// The tenant's running turns, and the device's.
    pub fn count_running(&self, tenant: &TenantName) -> (usize, usize) {
        let loads = self.loads.lock();
        let own = loads.get(tenant).map_or(0, |load| load.running);
        (own, loads.values().map(|load| load.running).sum())
    }

    pub fn share(self: &Arc<Self>, tenant: TenantName, session: SessionId) -> Share {
        Share {
            quotas: Arc::clone(self),
            tenant,
            session,
            load: Load::default(),
        }
    }
}

/// One session's share of the quotas.
pub struct Share {
    quotas: Arc<Quotas>,
    tenant: TenantName,
    session: SessionId,
    load: Load,
}

impl Share {
    /// Takes room for one more turn, running or queued.
    pub fn claim(&mut self, runs: bool, device: &Config, tenant: &TenantLimits) -> Result<()> {
        let mut loads = self.quotas.loads.lock();
        let part = |load: &Load| if runs { load.running } else { load.queued };
        let used = (
            loads.get(&self.tenant).map_or(0, part),
            loads.values().map(part).sum(),
        );
        let total = loads.entry(self.tenant.clone()).or_default();
        if runs {
            let limits = (tenant.max_running_turns, device.max_running_turns.get());
            check_quota("max_running_turns", used, limits)?;
            total.running += 1;
            self.load.running += 1;
        } else {
            let limits = (tenant.max_queued_turns, device.max_queued_turns);
            check_quota("max_queued_turns", used, limits)?;
            total.queued += 1;
            self.load.queued += 1;
        }
        Ok(())
    }

    pub fn set_load(&mut self, load: Load) {
        if load != self.load {
            let mut loads = self.quotas.loads.lock();
            let total = loads.entry(self.tenant.clone()).or_default();
            total.running = total.running + load.running - self.load.running;
            total.queued = total.queued + load.queued - self.load.queued;
            if load.running < self.load.running || load.queued < self.load.queued {
                self.quotas.freed.send_replace(());
            }
            if load.running == 0 {
                self.quotas.running.lock().remove(&self.session);
            }
            self.load = load;
        }
    }

    pub fn show_tasks(&self, tasks: &[BackgroundTask]) {
        let mut all = self.quotas.tasks.lock();
        match tasks {
            [] => all.remove(&self.session),
            _ => all.insert(self.session.clone(), tasks.into()),
        };
    }

    /// Lists the session's current turn. `describe` is called only for a new one.
    pub fn show(&self, turn: &TurnId, describe: impl FnOnce() -> RunningTurn) {
        let mut running = self.quotas.running.lock();
        if running
            .get(&self.session)
            .is_none_or(|shown| shown.turn_id != *turn)
        {
            running.insert(self.session.clone(), describe());
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set_load(Load::default());
        self.show_tasks(&[]);
    }
}

/// Each pair is the tenant's figure, then the device's.
pub fn check_quota(key: &str, used: (usize, usize), limits: (usize, usize)) -> Result<()> {
    let (code, whose, limit) = if used.0 >= limits.0 {
        (Code::TenantQuotaExceeded, "this tenant", limits.0)
    } else if used.1 >= limits.1 {
        (Code::DeviceQuotaExceeded, "this device", limits.1)
    } else {
        return Ok(());
    };
    Err(code.because(format!("{whose} has reached its `{key}` of {limit}")))
}
