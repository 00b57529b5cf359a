//! When a run starts: at once, after the earlier ones, or never.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::job::Job;
use super::report::Outcome;
use super::runner::Runner;
use super::{Schedules, no_run, no_schedule, transcript};
use crate::host::Receipt;
use crate::protocol::schedule::{
    CancelResponse, Overlap, Run, RunId, RunParams, RunStatus, Schedule, ScheduleId, Summary,
    TriggerKind, TriggerParams, TriggerResponse,
};
use crate::protocol::{Code, Result, TenantName, Time};
use crate::store::{Db, LogKind, RunRow, Tx};
use crate::tenant::Tenant;
use crate::work::workflow::control::{CUT_OFF, Control, Stop};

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
    ) -> Result<Option<TriggerResponse>> {
        let params = TriggerParams {
            schedule_id: id.clone(),
            source: TriggerKind::Manual,
            input,
        };
        self.trigger_as(None, params, Receipt::default()).await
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
            let (tenant, mut schedule) = (this.host.tenants.get(&owned.tenant), owned.item);
            if !schedule.enabled && params.source != TriggerKind::Manual {
                return Err(
                    Code::PolicyDenied.because("the schedule is disabled, and runs only by hand")
                );
            }
            if is_queue_full(tx, &schedule)? {
                let full = format!("{MAX_PENDING_RUNS} runs of this schedule are waiting already");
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
        self.host.store.write(trigger).await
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
            _ if !tenant.is_active() || self.host.shutdown.is_cancelled() => RunStatus::Pending,
            _ => RunStatus::Running,
        };
        let (id, now) = (RunId::mint(), Time::now());
        let mut row = RunRow {
            log: tx.create_log(&tenant.name, LogKind::Run, &id, true)?,
            run: Run {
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
            RunStatus::Running => self.start(tx, row, receipt)?,
            RunStatus::Pending => self
                .live
                .after_commit(tx, &self.host, self.clone().advance(row)),
            _ => {}
        }
        Ok(TriggerResponse {
            schedule_id: schedule.id.clone(),
            run_id: id,
            status,
        })
    }

    fn start(&self, tx: &Tx, mut row: RunRow, receipt: Receipt) -> Result<()> {
        (row.run.status, row.run.started_at) = (RunStatus::Running, Some(Time::now()));
        tx.save_run(&row)?;
        let control = Arc::<Control>::default();
        let entry = (row.run.id.clone(), Arc::clone(&control));
        self.live.spawn(
            tx,
            &self.host,
            entry,
            Runner::new(self, row, control).run(receipt),
        );
        Ok(())
    }

    /// Starts the oldest pending run of the schedule of `row`, once the tenant is active, unless
    /// another runs by then.
    pub(super) fn advance(self, row: RunRow) -> impl Future<Output = ()> + Send {
        let (tenant, schedule) = (self.host.tenants.get(&row.tenant), row.run.schedule_id);
        async move {
            let this = self.clone();
            let promote = move |tx: &Tx| match tx.oldest_pending_run(&schedule)? {
                Some(_) if this.host.shutdown.is_cancelled() => Ok(()),
                Some(next) if tx.count_runs(&schedule, RunStatus::Running)? == 0 => {
                    this.start(tx, next, Receipt::default())
                }
                _ => Ok(()),
            };
            let when_active = async {
                tenant.active().await;
                self.host.store.write_until_done(promote).await
            };
            if let Some(Err(error)) = self.host.shutdown.run_until_cancelled(when_active).await {
                tracing::error!(%error, "cannot start a pending run");
            }
        }
    }

    pub(super) async fn recover_runs(&self) -> Result<()> {
        let mut waiting = HashMap::new();
        for row in self.host.store.read(|db| db.live_runs()).await? {
            if row.run.status == RunStatus::Running {
                transcript::extend(&self.host, &row.run.id, row.source).await;
                self.conclude(&row.run.id, Outcome::failed(CUT_OFF)).await;
            } else {
                waiting.insert(row.run.schedule_id.clone(), row);
            }
        }
        for row in waiting.into_values() {
            self.host.tasks.spawn(self.clone().advance(row));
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
        let (this, run, outcome) = (self.clone(), id.clone(), Outcome::cancelled(reason.clone()));
        let withdraw = move |tx: &Tx| match tx.find_run(viewer.as_ref(), &run)? {
            Some(row) if row.run.status == RunStatus::Pending => {
                this.finish(tx, row, &outcome).map(|()| true)
            }
            found => Ok(found.is_some()),
        };
        if !self.host.store.write(withdraw).await? {
            return Ok(None);
        }
        if let Some(control) = self.live.get(id) {
            control.stop(Stop::Cancelled(reason));
            control.ended().await;
        }
        let run = id.clone();
        let row = self
            .host
            .store
            .read(move |db| db.find_run(None, &run))
            .await?;
        Ok(row.map(|RunRow { run, .. }| CancelResponse {
            run_id: run.id,
            status: run.status,
        }))
    }
}

pub fn is_queue_full(db: &Db, schedule: &Schedule) -> Result<bool> {
    Ok(db.count_runs(&schedule.id, RunStatus::Pending)? >= MAX_PENDING_RUNS)
}
