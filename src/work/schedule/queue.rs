//! When a run starts: at once, after the earlier ones, or never.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::job::{Job, JobKind};
use super::run::ActiveRun;
use super::state::{Phase, RunEnding, State};
use super::{Schedules, no_run, no_schedule};
use crate::protocol::schedule::{
    CancelResponse, Overlap, Push, RunId, RunParams, RunStatus, Schedule, ScheduleId, ScheduledRun,
    Summary, TriggerKind, TriggerParams, TriggerResponse,
};
use crate::protocol::{Code, Result, TenantName};
use crate::store::{Db, LogKind, Receipt, RunRow, Tx};
use crate::tenant::Tenant;
use crate::work::engine::{INTERRUPTED_BY_RESTART, Input};

const MAX_PENDING_RUNS: i64 = 1000;

impl Schedules {
    pub async fn trigger(
        &self,
        tenant: &Tenant,
        params: TriggerParams,
        receipt: Receipt,
    ) -> Result<TriggerResponse> {
        let unknown = no_schedule(&params.schedule_id);
        self.trigger_as(Some(tenant.name.clone()), params, receipt)
            .await?
            .ok_or(unknown)
    }

    /// Gives nothing for an unknown id.
    pub async fn owner_trigger(
        &self,
        id: &ScheduleId,
        input: Map<String, Value>,
        receipt: Receipt,
    ) -> Result<Option<TriggerResponse>> {
        let params = TriggerParams {
            schedule_id: id.clone(),
            source: TriggerKind::Manual,
            input,
        };
        self.trigger_as(None, params, receipt).await
    }

    async fn trigger_as(
        &self,
        viewer: Option<TenantName>,
        params: TriggerParams,
        receipt: Receipt,
    ) -> Result<Option<TriggerResponse>> {
        let this = self.clone();
        let trigger = move |tx: &Tx| {
            let Some(owned) = tx.schedule(viewer.as_ref(), &params.schedule_id)? else {
                return Ok(None);
            };
            let (tenant, mut schedule) = (this.tenant(&owned.tenant), owned.item);
            if !schedule.enabled && params.source != TriggerKind::Manual {
                return Err(
                    Code::PolicyDenied.because("the schedule is disabled, and runs only by hand")
                );
            }
            if is_queue_full(tx, &schedule)? {
                let full =
                    format!("{MAX_PENDING_RUNS} runs of this schedule are unfinished already");
                return Err(Code::TenantQuotaExceeded.because(full));
            }
            let job = Job::new(&schedule, &params.input)?;
            let response = this.admit(
                tx,
                &tenant,
                &mut schedule,
                params.source,
                &job,
                receipt.clone(),
            )?;
            tx.save_schedule(&tenant.name, &schedule)?;
            receipt.save(tx, &response)?;
            Ok(Some(response))
        };
        self.store().write(trigger).await
    }

    /// Records a run, and starts it if the overlap policy allows. The caller saves the schedule.
    pub(super) fn admit(
        &self,
        tx: &Tx,
        tenant: &Tenant,
        schedule: &mut Schedule,
        trigger_source: TriggerKind,
        job: &Job,
        receipt: Receipt,
    ) -> Result<TriggerResponse> {
        let count = |status| tx.count_runs(&schedule.id, status);
        let is_busy = count(RunStatus::Running)? + count(RunStatus::Pending)? > 0;
        let status = match job.policy.overlap {
            Overlap::Skip if is_busy => RunStatus::Skipped,
            Overlap::Queue if is_busy => RunStatus::Pending,
            _ if !tenant.is_active() => RunStatus::Pending,
            _ => RunStatus::Running,
        };
        let (id, now) = (RunId::mint(), self.now());
        let mut row = RunRow {
            log: tx.create_log(&tenant.name, LogKind::Run, &id, true)?,
            run: ScheduledRun {
                id: id.clone(),
                schedule_id: schedule.id.clone(),
                trigger_source,
                status,
                started_at: None,
                finished_at: None,
                summary: Summary::default(),
                transcript_path: None,
            },
            tenant: tenant.name.clone(),
            push: schedule.consent.push,
            source: None,
            relayed: None,
        };
        if status == RunStatus::Skipped {
            (row.run.started_at, row.run.finished_at) = (Some(now), Some(now));
            row.run.summary.exit_reason = Some("overlap_skip".into());
            tx.save_run(&row)?;
        } else {
            schedule.last_run_at = Some(now);
            tx.save_run(&row)?;
            tx.add_job(row.log, job)?;
        }
        match status {
            RunStatus::Running => self.start(tx, row, job, receipt)?,
            RunStatus::Pending => self.advance_queue(tx, &row),
            _ => {}
        }
        Ok(TriggerResponse {
            schedule_id: schedule.id.clone(),
            run_id: id,
            status,
        })
    }

    fn start(&self, tx: &Tx, mut row: RunRow, job: &Job, receipt: Receipt) -> Result<()> {
        let (now, is_workflow) = (self.now(), matches!(job.kind, JobKind::Workflow(_)));
        (row.run.status, row.run.started_at) = (RunStatus::Running, Some(now));
        tx.save_run(&row)?;
        let mut state = State::new(is_workflow, job.policy, row.push == Push::Full, now);
        state.worktree = job.worktree.clone();
        tx.save_work_state(row.log, &state)?;
        self.engine.start(tx, self.active(&row), receipt);
        Ok(())
    }

    pub(super) fn active(&self, row: &RunRow) -> ActiveRun {
        ActiveRun {
            schedules: self.clone(),
            tenant: self.tenant(&row.tenant),
            log: row.log,
            id: row.run.id.clone(),
        }
    }

    /// Starts the oldest pending run of the schedule of `row`, once the tenant is active, unless
    /// another runs by then.
    pub(super) fn advance_queue(&self, tx: &Tx, row: &RunRow) {
        let (this, schedule) = (self.clone(), row.run.schedule_id.clone());
        let promote = move |tx: &Tx| {
            if let Some(next) = tx.oldest_pending_run(&schedule)?
                && tx.count_runs(&schedule, RunStatus::Running)? == 0
                && let Some(job) = tx.job(next.log)?
            {
                this.start(tx, next, &job, Receipt::default())?;
            }
            Ok(())
        };
        let (tenant, store) = (self.tenant(&row.tenant), self.store().clone());
        self.engine.after_commit(tx, async move {
            tenant.active().await;
            store.write_until_done(promote).await
        });
    }

    pub(in crate::work) fn recover(&self, tx: &Tx, is_restored: bool) -> Result<()> {
        let mut queues = HashMap::new();
        for row in tx.live_runs()? {
            match row.run.status {
                RunStatus::Running if tx.work_state::<IgnoredAny>(row.log)?.is_some() => {}
                RunStatus::Running => tx.save_work_state(row.log, &abandoned(tx, &row)?)?,
                _ if is_restored => {
                    self.finish(tx, row, RunEnding::failed(INTERRUPTED_BY_RESTART))?
                }
                _ => drop(queues.insert(row.run.schedule_id.clone(), row)),
            }
        }
        queues.values().for_each(|row| self.advance_queue(tx, row));
        for (log, tenant, id) in tx.unfinished_work(LogKind::Run)? {
            let run = ActiveRun {
                schedules: self.clone(),
                tenant: self.tenant(&tenant),
                log,
                id: id.into(),
            };
            self.engine.start(tx, run, Receipt::default());
        }
        Ok(())
    }

    pub async fn cancel(&self, tenant: &Tenant, params: RunParams) -> Result<CancelResponse> {
        let cancelled = self.cancel_as(Some(tenant.name.clone()), &params.run_id, params.reason);
        cancelled.await?.ok_or_else(|| no_run(&params.run_id))
    }

    /// Gives nothing for an unknown id.
    pub async fn owner_cancel(&self, id: &RunId) -> Result<Option<CancelResponse>> {
        self.cancel_as(None, id, Some("cancelled by the device's owner".into()))
            .await
    }

    /// Returns once the run has finished, with the status that it finished with.
    async fn cancel_as(
        &self,
        viewer: Option<TenantName>,
        id: &RunId,
        reason: Option<String>,
    ) -> Result<Option<CancelResponse>> {
        let (this, run) = (self.clone(), id.clone());
        let cancel = move |tx: &Tx| {
            let Some(row) = tx.find_run(viewer.as_ref(), &run)? else {
                return Ok(None);
            };
            let run = Arc::new(this.active(&row));
            match row.run.status {
                RunStatus::Pending => this.finish(tx, row, RunEnding::cancelled(reason))?,
                _ => this.engine.step(tx, &run, Input::Cancel(reason))?,
            }
            Ok(Some(run.log))
        };
        let Some(log) = self.store().write(cancel).await? else {
            return Ok(None);
        };
        self.engine.idle(log).await?;
        let run = id.clone();
        let row = self.store().read(move |db| db.find_run(None, &run)).await?;
        Ok(row.map(|RunRow { run, .. }| CancelResponse {
            run_id: run.id,
            status: run.status,
        }))
    }
}

/// The state for a running run that has none, from what its record says of its last attempt.
fn abandoned(db: &Db, row: &RunRow) -> Result<State> {
    let ids = row.run.summary.clone();
    let attempt = match ids.session_id {
        Some(session) => db.first_turn(&session)?.map(|turn| Phase::Turn {
            session,
            turn,
            has_started: true,
        }),
        None => ids.workflow_id.map(Phase::Workflow),
    };
    Ok(State::abandoned(attempt, row.push == Push::Full))
}

pub fn is_queue_full(db: &Db, schedule: &Schedule) -> Result<bool> {
    let count = |status| db.count_runs(&schedule.id, status);
    Ok(count(RunStatus::Pending)?.max(count(RunStatus::Running)?) >= MAX_PENDING_RUNS)
}
