//! Schedules, which start runs by the device's own clock or on request.
//!
//! A run's reports are the entries of its log, each trimmed by the consent that the run began
//! with. Below `full`, its sessions and its workflow are hidden from the tenant.

mod catalog;
mod clock;
mod cron;
mod job;
mod owner;
mod queue;
mod relay;
mod report;
mod run;
mod state;
mod template;
mod transcript;
mod worktree;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Notify;

pub use worktree::branch_about;

use super::engine::Engine;
use super::plan;
use super::workflow::Workflows;
use crate::protocol::schedule::{OfTenant, RunId, Schedule, ScheduleId};
use crate::protocol::{Error, Result, TenantName, Time};
use crate::store::{Db, RunRow, Store};
use crate::tenant::Tenant;
use run::ActiveRun;
use transcript::Transcripts;

#[derive(Clone)]
pub struct Schedules {
    pub transcripts: Transcripts,
    engine: Arc<Engine<ActiveRun>>,
    workflows: Workflows,
    notify: plan::Notify,
    /// Tells the clock that the next tick may have moved.
    retimed: Arc<Notify>,
}

impl Schedules {
    pub(super) fn new(
        engine: Arc<Engine<ActiveRun>>,
        workflows: Workflows,
        notify: plan::Notify,
        transcripts: PathBuf,
    ) -> Self {
        Self {
            transcripts: Transcripts {
                store: engine.services.store.clone(),
                directory: transcripts.into(),
            },
            engine,
            workflows,
            notify,
            retimed: Arc::default(),
        }
    }

    fn store(&self) -> &Store {
        &self.engine.services.store
    }

    fn tenant(&self, name: &TenantName) -> Arc<Tenant> {
        (self.engine.services.tenant)(name)
    }

    fn now(&self) -> Time {
        self.engine.services.now()
    }
}

fn of_tenant<T>(tenant: &Tenant, record: T) -> OfTenant<T> {
    let tenant_id = tenant.remote_id();
    OfTenant { tenant_id, record }
}

fn no_schedule(id: &ScheduleId) -> Error {
    Error::invalid(format!("there is no schedule {id:.256}"))
}

fn no_run(id: &RunId) -> Error {
    Error::invalid(format!("there is no run {id:.256}"))
}

fn find_schedule(db: &Db, tenant: &TenantName, id: &ScheduleId) -> Result<Schedule> {
    let found = db.schedule(Some(tenant), id)?;
    Ok(found.ok_or_else(|| no_schedule(id))?.item)
}

fn find_run(db: &Db, tenant: &TenantName, id: &RunId) -> Result<RunRow> {
    db.find_run(Some(tenant), id)?.ok_or_else(|| no_run(id))
}
