//! A run's record: how it changes, and what the tenant is told of it.

use super::state::RunEnding;
use super::{Schedules, find_run, find_schedule, of_tenant, relay};
use crate::protocol::fit::Fitted;
use crate::protocol::notification::Level;
use crate::protocol::schedule::{
    OfTenant, Push, RunId, RunReport, RunStatus, RunsParams, RunsResponse, ScheduleId,
    ScheduledRun, Summary,
};
use crate::protocol::{Result, params};
use crate::store::{Db, Entry, LogId, RunRow, Tx};
use crate::tenant::Tenant;

const DEFAULT_LISTED: u32 = 50;
const MAX_LISTED: u32 = 1000;

/// The only way in which a run's record leaves the device.
fn released(tenant: &Tenant, row: &RunRow) -> OfTenant<ScheduledRun> {
    of_tenant(tenant, row.run.clone().trimmed(row.push))
}

fn report(tenant: &Tenant, row: &RunRow, push: Option<Push>) -> Result<Fitted<RunReport>> {
    let run = released(tenant, row);
    Fitted::new(&RunReport { run, push }, tenant.limits().payload_bytes())
}

impl Schedules {
    /// The first attempt that begins is announced as `run.started`.
    pub(super) fn attempt_began(
        &self,
        tx: &Tx,
        mut row: RunRow,
        source: LogId,
        ids: Summary,
    ) -> Result<()> {
        let tenant = self.tenant(&row.tenant);
        relay::forward(tx, &tenant, &mut row)?;
        let is_first = row.source.replace(source).is_none();
        row.relayed = row.relayed.and(Some(0));
        row.run.summary = ids;
        row.run.transcript_path =
            (row.push == Push::Full).then(|| self.transcripts.path(&row.run.id));
        if is_first {
            let started = report(&tenant, &row, None)?.json.to_string();
            tx.append(row.log, [Entry::sent("run.started", started)])?;
        }
        tx.save_run(&row)
    }

    pub(super) fn finish(&self, tx: &Tx, mut row: RunRow, ending: RunEnding) -> Result<()> {
        let tenant = self.tenant(&row.tenant);
        relay::forward(tx, &tenant, &mut row)?;
        if row.run.status == RunStatus::Running
            && tx.oldest_pending_run(&row.run.schedule_id)?.is_some()
        {
            self.advance_queue(tx, &row);
        }
        row.run.summary = Summary {
            session_id: row.run.summary.session_id,
            workflow_id: row.run.summary.workflow_id,
            ..ending.summary
        };
        (row.run.status, row.run.finished_at) = (ending.status, Some(self.now()));
        let finished = report(&tenant, &row, Some(row.push))?.json.to_string();
        tx.append(row.log, [Entry::sent("run.finished", finished)])?;
        tracing::info!(run = %row.run.id, status = ?ending.status, "run finished");
        self.tell_owner(tx, &row.run)?;
        tx.save_run(&row)
    }

    /// Nobody watches a scheduled run, so a failure or work to look at is a notification.
    fn tell_owner(&self, tx: &Tx, run: &ScheduledRun) -> Result<()> {
        let Summary { error, kept, .. } = &run.summary;
        let (level, title, detail) = match (run.status, &kept.branch) {
            (RunStatus::Failed | RunStatus::Timeout, _) => (
                Level::Error,
                "Scheduled run failed",
                error.as_deref().unwrap_or_default(),
            ),
            (_, Some(branch)) => (Level::Success, "Scheduled run left work", &**branch),
            (_, None) => return Ok(()),
        };
        let schedule = tx.schedule(None, &run.schedule_id)?;
        let name = schedule.map(|found| found.item.name).unwrap_or_default();
        let page = format!("schedules/{}", run.schedule_id);
        (self.notify)(tx, &page, level, title, &format!("{name}: {detail}"))
    }

    pub async fn get_run(&self, tenant: &Tenant, id: RunId) -> Result<Fitted<RunReport>> {
        let name = tenant.name.clone();
        let row = self
            .store()
            .read(move |db| find_run(db, &name, &id))
            .await?;
        report(tenant, &row, None)
    }

    /// This list has no cursor, so texts are cut before any run is left out.
    pub async fn runs(
        &self,
        tenant: &Tenant,
        asked: RunsParams,
    ) -> Result<Fitted<RunsResponse<OfTenant<ScheduledRun>>>> {
        let name = tenant.name.clone();
        let limit = asked.limit.map_or(DEFAULT_LISTED, Into::into);
        let read = move |db: &Db| {
            find_schedule(db, &name, &asked.schedule_id)?;
            db.runs(&asked.schedule_id, asked.status, limit.min(MAX_LISTED))
        };
        let rows = self.store().read(read).await?;
        let mut response = RunsResponse {
            truncated: limit > MAX_LISTED && rows.len() == MAX_LISTED as usize,
            runs: rows.iter().map(|row| released(tenant, row)).collect(),
        };
        loop {
            match Fitted::new(&response, tenant.limits().payload_bytes()) {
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
    ) -> Result<Option<RunsResponse<OfTenant<ScheduledRun>>>> {
        let (id, limit) = (
            id.clone(),
            params::limit(limit, DEFAULT_LISTED, MAX_LISTED)?,
        );
        let read = move |db: &Db| {
            db.schedule(None, &id)?
                .map(|_| db.runs(&id, None, limit))
                .transpose()
        };
        let whole = |row: RunRow| of_tenant(&self.tenant(&row.tenant), row.run);
        Ok(self.store().read(read).await?.map(|rows| RunsResponse {
            runs: rows.into_iter().map(whole).collect(),
            truncated: false,
        }))
    }
}
