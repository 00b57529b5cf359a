//! Schedules, which start runs by the device's own clock or on request.
//!
//! A run's reports are the entries of its log, each trimmed by the consent that the run began
//! with. Below `full`, its sessions and its workflow are hidden from the tenant.

mod catalog;
mod clock;
mod cron;
mod job;
mod queue;
mod relay;
mod report;
mod runner;
mod template;
mod transcript;

use std::sync::Arc;

use tokio::sync::Notify;

pub use transcript::prune as prune_transcripts;

use crate::host::Host;
use crate::protocol::schedule::{OfTenant, RunId, Schedule, ScheduleId};
use crate::protocol::{Error, Result, TenantName};
use crate::session::Sessions;
use crate::store::{Db, RunRow};
use crate::tenant::Tenant;
use crate::work::workflow::Workflows;
use crate::work::workflow::control::Live;

#[derive(Clone)]
pub struct Schedules {
    host: Arc<Host>,
    sessions: Sessions,
    workflows: Workflows,
    live: Arc<Live<RunId>>,
    /// Tells the clock that the next tick may have moved.
    retimed: Arc<Notify>,
}

impl Schedules {
    pub fn new(host: Arc<Host>, sessions: Sessions, workflows: Workflows) -> Self {
        Self {
            host,
            sessions,
            workflows,
            live: Arc::new(Live::new()),
            retimed: Arc::default(),
        }
    }

    /// Fails the runs that an earlier run of the daemon left, takes up the queues, deals with the
    /// ticks that were missed, and starts the clock. The workflows recover first.
    pub async fn recover(&self) -> Result<()> {
        self.recover_runs().await?;
        self.start_clock().await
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
