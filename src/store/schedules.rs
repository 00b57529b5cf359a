//! Schedules and their runs.

use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Db, Json, LogId, Tx, Word, text_column};
use crate::protocol::owner::Owned;
use crate::protocol::schedule::{
    ListParams, Push, RunId, RunStatus, Schedule, ScheduleId, ScheduledRun,
};
use crate::protocol::{Result, Seq, TenantName, Time};

text_column!(RunId, ScheduleId);

fn read_schedule(row: &Row) -> rusqlite::Result<Owned<Schedule>> {
    Ok(Owned {
        item: Json::first(row)?,
        tenant: row.get(1)?,
    })
}

#[derive(Clone)]
pub struct RunRow {
    pub run: ScheduledRun,
    pub log: LogId,
    pub tenant: TenantName,
    pub push: Push,
    /// The log of the run's current session or workflow.
    pub source: Option<LogId>,
    /// While there is a subscriber, the first seq of `source` that is still to be forwarded.
    pub relayed: Option<Seq>,
}

impl RunRow {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            run: Json::first(row)?,
            log: row.get(1)?,
            tenant: row.get(2)?,
            push: row.get::<_, Word<_>>(3)?.0,
            source: row.get(4)?,
            relayed: row.get(5)?,
        })
    }
}

macro_rules! select_runs {
    ($condition:literal) => {
        concat!(
            "SELECT run, log, tenant, push, source, relayed FROM runs WHERE ",
            $condition
        )
    };
}

/// A `viewer` is a tenant, or none for the device's owner, who sees everything.
impl Db<'_> {
    pub fn schedule(
        &self,
        viewer: Option<&TenantName>,
        id: &ScheduleId,
    ) -> Result<Option<Owned<Schedule>>> {
        self.one(
            "SELECT schedule, tenant FROM schedules WHERE id = ?2 AND (?1 IS NULL OR tenant = ?1)",
            params![viewer, id],
            read_schedule,
        )
    }

    /// Newest first.
    pub fn schedules(
        &self,
        viewer: Option<&TenantName>,
        filter: &ListParams,
    ) -> Result<Vec<Owned<Schedule>>> {
        let limit = filter.limit.map_or(u32::MAX, Into::into);
        self.all(
            "SELECT schedule, tenant FROM schedules WHERE (?1 IS NULL OR tenant = ?1)
               AND (?2 IS NULL OR enabled = ?2) AND (?3 IS NULL OR trigger_kind = ?3)
             ORDER BY key DESC LIMIT ?4",
            params![viewer, filter.enabled, filter.trigger_kind.map(Word), limit],
            read_schedule,
        )
    }

    pub fn next_tick(&self) -> Result<Option<Time>> {
        let sql = "SELECT next_run_at FROM schedules WHERE next_run_at IS NOT NULL
                   ORDER BY next_run_at LIMIT 1";
        self.one(sql, [], |row| row.get(0))
    }

    /// As many as one write should fire, each with the tick that it waited for.
    pub fn due_schedules(&self, now: Time) -> Result<Vec<(Owned<Schedule>, Time)>> {
        self.all(
            "SELECT schedule, tenant, next_run_at FROM schedules WHERE next_run_at <= ?1
             ORDER BY next_run_at LIMIT 25",
            [now],
            |row| Ok((read_schedule(row)?, row.get(2)?)),
        )
    }

    pub fn find_run(&self, viewer: Option<&TenantName>, id: &RunId) -> Result<Option<RunRow>> {
        let sql = select_runs!("id = ?2 AND (?1 IS NULL OR tenant = ?1)");
        self.one(sql, params![viewer, id], RunRow::read)
    }

    pub fn live_run(&self, id: &RunId) -> Result<Option<RunRow>> {
        let row = self.find_run(None, id)?;
        Ok(row.filter(|row| row.run.status.is_live()))
    }

    /// Newest first.
    pub fn runs(
        &self,
        schedule: &ScheduleId,
        status: Option<RunStatus>,
        limit: u32,
    ) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "schedule = ?1 AND (?2 IS NULL OR status = ?2) ORDER BY log DESC LIMIT ?3"
        );
        self.all(
            sql,
            params![schedule, status.map(Word), limit],
            RunRow::read,
        )
    }

    /// The pending and running runs of every schedule.
    pub fn live_runs(&self) -> Result<Vec<RunRow>> {
        self.all(
            select_runs!("status IN ('pending', 'running')"),
            [],
            RunRow::read,
        )
    }

    /// Of the runs that have finished, and of which the server has acked everything.
    pub fn delivered_run_logs(&self, schedule: &ScheduleId) -> Result<Vec<LogId>> {
        let sql = "SELECT log FROM runs JOIN logs ON logs.id = log WHERE schedule = ?1
                   AND status NOT IN ('pending', 'running') AND (NOT published OR settled >= next_seq)";
        self.all(sql, [schedule], |row| row.get(0))
    }

    pub fn count_runs(&self, schedule: &ScheduleId, status: RunStatus) -> Result<i64> {
        let sql = "SELECT count(*) FROM runs WHERE status = ?2 AND schedule = ?1";
        self.number(sql, params![schedule, Word(status)])
    }

    pub fn oldest_pending_run(&self, schedule: &ScheduleId) -> Result<Option<RunRow>> {
        let sql = select_runs!("status = 'pending' AND schedule = ?1 ORDER BY log LIMIT 1");
        self.one(sql, [schedule], RunRow::read)
    }

    pub fn job<T: DeserializeOwned>(&self, log: LogId) -> Result<Option<T>> {
        self.one(
            "SELECT job FROM run_jobs WHERE log = ?1",
            [log],
            Json::first,
        )
    }
}

impl Tx<'_> {
    pub fn save_schedule(&self, tenant: &TenantName, schedule: &Schedule) -> Result<()> {
        let Schedule {
            id,
            enabled,
            trigger,
            next_run_at,
            ..
        } = schedule;
        self.run(
            "INSERT INTO schedules (id, tenant, enabled, trigger_kind, next_run_at, schedule)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE
             SET enabled = ?3, trigger_kind = ?4, next_run_at = ?5, schedule = ?6",
            params![
                id,
                tenant,
                enabled,
                Word(trigger.kind()),
                next_run_at,
                Json(schedule)
            ],
        )?;
        Ok(())
    }

    /// The records of its runs go too, but not their logs.
    pub fn delete_schedule(&self, id: &ScheduleId) -> Result<()> {
        self.run("DELETE FROM schedules WHERE id = ?1", [id])
            .map(drop)
    }

    pub fn save_run(&self, row: &RunRow) -> Result<()> {
        let RunRow {
            run,
            log,
            tenant,
            push,
            source,
            relayed,
        } = row;
        self.run(
            "INSERT INTO runs (log, id, schedule, tenant, push, status, source, relayed, run)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (log) DO UPDATE
             SET status = ?6, source = ?7, relayed = ?8, run = ?9",
            params![
                log,
                run.id,
                run.schedule_id,
                tenant,
                Word(push),
                Word(run.status),
                source,
                relayed,
                Json(run)
            ],
        )?;
        if !run.status.is_live() {
            self.run("DELETE FROM run_jobs WHERE log = ?1", [log])?;
            self.close_log(*log)?;
        }
        Ok(())
    }

    pub fn add_job(&self, log: LogId, job: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO run_jobs (log, job) VALUES (?1, ?2)";
        self.run(sql, params![log, Json(job)]).map(drop)
    }
}
