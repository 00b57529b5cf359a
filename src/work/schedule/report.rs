//! A run's record: how it changes, and what the tenant is told of it.

use serde_json::Value;

use super::{Schedules, find_run, find_schedule, of_tenant, relay, transcript};
use crate::protocol::schedule::{
    OfTenant, Push, Run, RunId, RunReport, RunStatus, RunsParams, RunsResponse, ScheduleId, Summary,
};
use crate::protocol::{Result, Time, fit, params};
use crate::store::{Db, Entry, LogId, RunRow, Tx};
use crate::tenant::Tenant;

const DEFAULT_LISTED: u32 = 50;
const MAX_LISTED: u32 = 1000;

/// How a run, or one attempt at it, ended.
pub struct Outcome {
    pub status: RunStatus,
    /// Without the ids, which the record has already.
    pub summary: Summary,
}

impl Outcome {
    pub fn failed(error: impl ToString) -> Self {
        Self {
            status: RunStatus::Failed,
            summary: Summary {
                error: Some(error.to_string()),
                ..Summary::default()
            },
        }
    }

    pub fn cancelled(reason: Option<String>) -> Self {
        Self {
            status: RunStatus::Cancelled,
            summary: Summary {
                exit_reason: reason,
                ..Summary::default()
            },
        }
    }
}

/// The only way in which a run's record leaves the device.
fn released(tenant: &Tenant, row: &RunRow) -> OfTenant<Run> {
    of_tenant(tenant, row.run.clone().trimmed(row.push))
}

fn report(tenant: &Tenant, row: &RunRow, push: Option<Push>) -> Result<Value> {
    let run = released(tenant, row);
    fit::object(&RunReport { run, push }, tenant.limits().payload_bytes())
}

impl Schedules {
    /// The first attempt that begins is announced as `run.started`.
    pub(super) async fn attempt_began(&self, row: &RunRow, source: LogId, ids: Summary) {
        let (id, tenant) = (&row.run.id, self.host.tenants.get(&row.tenant));
        let transcript_path = match row.push {
            Push::Full => transcript::create(&self.host, id).await,
            Push::Summary | Push::StatusOnly => None,
        };
        self.amend_run(id, move |tx, mut row| {
            relay::forward(tx, &tenant, &mut row)?;
            let is_first = row.source.replace(source).is_none();
            row.relayed = row.relayed.and(Some(0));
            (row.run.summary, row.run.transcript_path) = (ids.clone(), transcript_path.clone());
            if is_first {
                let started = report(&tenant, &row, None)?.to_string();
                tx.append(row.log, [Entry::sent("run.started", started)])?;
            }
            tx.save_run(&row)
        })
        .await;
    }

    pub(super) async fn conclude(&self, id: &RunId, outcome: Outcome) {
        let (this, status) = (self.clone(), outcome.status);
        self.amend_run(id, move |tx, row| this.finish(tx, row, &outcome))
            .await;
        tracing::info!(run = %id, ?status, "run finished");
    }

    /// Changes the record of a run, unless it was deleted with its schedule.
    pub(super) async fn amend_run(
        &self,
        id: &RunId,
        change: impl Fn(&Tx, RunRow) -> Result<()> + Send + Sync + 'static,
    ) {
        let run = id.clone();
        let amend = move |tx: &Tx| match tx.find_run(None, &run)? {
            Some(row) if row.run.status.is_live() => change(tx, row),
            _ => Ok(()),
        };
        if let Err(error) = self.host.store.write_until_done(amend).await {
            tracing::error!(run = %id, %error, "cannot store the state of a run");
        }
    }

    pub(super) fn finish(&self, tx: &Tx, mut row: RunRow, outcome: &Outcome) -> Result<()> {
        let tenant = self.host.tenants.get(&row.tenant);
        relay::forward(tx, &tenant, &mut row)?;
        row.run.summary = Summary {
            session_id: row.run.summary.session_id,
            workflow_id: row.run.summary.workflow_id,
            ..outcome.summary.clone()
        };
        (row.run.status, row.run.finished_at) = (outcome.status, Some(Time::now()));
        let finished = report(&tenant, &row, Some(row.push))?.to_string();
        tx.append(row.log, [Entry::sent("run.finished", finished)])?;
        tx.save_run(&row)
    }

    pub async fn get_run(&self, tenant: &Tenant, id: RunId) -> Result<Value> {
        let name = tenant.name.clone();
        let row = self
            .host
            .store
            .read(move |db| find_run(db, &name, &id))
            .await?;
        report(tenant, &row, None)
    }

    /// This list has no cursor, so texts are cut before any run is left out.
    pub async fn runs(&self, tenant: &Tenant, asked: RunsParams) -> Result<Value> {
        let name = tenant.name.clone();
        let limit = asked.limit.map_or(DEFAULT_LISTED, Into::into);
        let read = move |db: &Db| {
            find_schedule(db, &name, &asked.schedule_id)?;
            db.runs(&asked.schedule_id, asked.status, limit.min(MAX_LISTED))
        };
        let rows = self.host.store.read(read).await?;
        let mut response = RunsResponse {
            truncated: limit > MAX_LISTED && rows.len() == MAX_LISTED as usize,
            runs: rows.iter().map(|row| released(tenant, row)).collect(),
        };
        loop {
            match fit::object(&response, tenant.limits().payload_bytes()) {
                Err(_) if !response.runs.is_empty() => {
                    response.runs.truncate(response.runs.len() / 2)
                }
                fitted => return fitted,
            }
            response.truncated = true;
        }
    }

    /// The records are whole, since they stay on the device. Gives nothing for an unknown id.
    pub async fn owner_runs(
        &self,
        id: &ScheduleId,
        limit: Option<u32>,
    ) -> Result<Option<RunsResponse<OfTenant<Run>>>> {
        let (id, limit) = (
            id.clone(),
            params::limit(limit, DEFAULT_LISTED, MAX_LISTED)?,
        );
        let read = move |db: &Db| {
            db.schedule(None, &id)?
                .map(|_| db.runs(&id, None, limit))
                .transpose()
        };
        let whole = |row: RunRow| of_tenant(&self.host.tenants.get(&row.tenant), row.run);
        Ok(self.host.store.read(read).await?.map(|rows| RunsResponse {
            runs: rows.into_iter().map(whole).collect(),
            truncated: false,
        }))
    }
}
