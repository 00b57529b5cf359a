//! Creates, changes, lists and deletes schedules.

use std::sync::Arc;

use ring::rand::{SecureRandom, SystemRandom};

use super::cron::Timetable;
use super::job::JobKind;
use super::state::RunEnding;
use super::{Schedules, find_schedule, of_tenant};
use crate::protocol::git::StatusParams;
use crate::protocol::schedule::{
    CreateParams, DeleteResponse, IdParams, ListParams, ListResponse, MASKED_TOKEN, OfTenant,
    RunStatus, Schedule, ScheduleId, ScheduleResponse, Target, Trigger, UpdateParams,
};
use crate::protocol::{Error, Result, Time, fit};
use crate::store::{Db, Receipt, Tx};
use crate::tenant::Tenant;
use crate::work::engine::Input;

const CHANGED: &str = "schedule.changed";
/// Room for the `tenantId` and the times that a schedule gains.
const ADDED_LATER_BYTES: usize = 512;

impl Schedules {
    pub async fn create(
        &self,
        tenant: &Arc<Tenant>,
        params: CreateParams,
        receipt: Receipt,
    ) -> Result<ScheduleResponse> {
        let now = self.now();
        let (trigger, first_tick) = check_trigger(params.trigger, None, now)?;
        self.check_target(tenant, &params.target).await?;
        let enabled = params.enabled.unwrap_or(true);
        let schedule = Schedule {
            id: ScheduleId::mint(),
            name: params.name,
            enabled,
            trigger,
            target: params.target,
            consent: params.consent,
            policy: params.policy,
            created_at: now,
            updated_at: now,
            last_run_at: None,
            next_run_at: first_tick.filter(|_| enabled),
        };
        let (this, tenant) = (self.clone(), Arc::clone(tenant));
        let create = move |tx: &Tx| {
            // Until its first schedule, the store has not heard of the unattended tenant.
            tx.add_tenant(&tenant.name)?;
            let response = ScheduleResponse {
                webhook_token: schedule.trigger.token().map(Into::into),
                ..this.amend(tx, &tenant, schedule)?
            };
            receipt.save(tx, &response)?;
            Ok(response)
        };
        self.store().write(create).await
    }

    /// Replaces each given part whole.
    pub async fn update(
        &self,
        tenant: &Arc<Tenant>,
        params: UpdateParams,
        receipt: Receipt,
    ) -> Result<ScheduleResponse> {
        if let Some(target) = &params.target {
            self.check_target(tenant, target).await?;
        }
        let (this, tenant) = (self.clone(), Arc::clone(tenant));
        let update = move |tx: &Tx| {
            let (old, now) = (
                find_schedule(tx, &tenant.name, &params.schedule_id)?,
                this.now(),
            );
            let enabled = params.enabled.unwrap_or(old.enabled);
            let (trigger, tick) = match params.trigger.filter(|trigger| *trigger != old.trigger) {
                Some(trigger) => check_trigger(trigger, old.trigger.token(), now)?,
                None if enabled && old.next_run_at.is_none() => {
                    check_trigger(old.trigger, None, now)?
                }
                // A tick that is due right now stays due.
                None => (old.trigger, old.next_run_at),
            };
            let schedule = Schedule {
                name: params.name.unwrap_or(old.name),
                enabled,
                trigger,
                target: params.target.unwrap_or(old.target),
                consent: params.consent.unwrap_or(old.consent),
                policy: params.policy.or(old.policy),
                updated_at: now,
                next_run_at: tick.filter(|_| enabled),
                ..old
            };
            let response = this.amend(tx, &tenant, schedule)?;
            receipt.save(tx, &response)?;
            Ok(response)
        };
        self.store().write(update).await
    }

    /// The agent is not checked, since it may come and go before the schedule fires.
    async fn check_target(&self, tenant: &Tenant, target: &Target) -> Result<()> {
        let (workspace, caller) = (&self.engine.services.workspace, tenant.caller());
        if target.worktree {
            tenant.policy().check_method("project.worktree.create")?;
            let project = StatusParams {
                project_id: target.project.clone(),
                worktree_id: None,
            };
            // It fails where git cannot work, which is better learnt now than in the night.
            workspace.status(&caller, project).await?;
        }
        match JobKind::of(target)? {
            JobKind::Session(_) => {
                let workdir = workspace.workdir(&caller, &target.project, None).await?;
                workspace.sandbox(&caller, &workdir.dir).await.map(drop)
            }
            JobKind::Workflow(definition) => self.workflows.check(tenant, &definition).await,
        }
    }

    fn amend(&self, tx: &Tx, tenant: &Arc<Tenant>, schedule: Schedule) -> Result<ScheduleResponse> {
        if schedule.name.is_empty() {
            return Err(Error::invalid("name must not be empty"));
        }
        // A schedule is given back whole: a cut prompt could be sent in again by an update.
        let budget = tenant.limits().payload_bytes() - ADDED_LATER_BYTES;
        if fit::json_len(&(&schedule, schedule.trigger.token())) > budget {
            return Err(Error::invalid(format!(
                "a schedule must fit in a frame: at most {budget} bytes"
            )));
        }
        let retimed = Arc::clone(&self.retimed);
        tx.on_commit(move || retimed.notify_one());
        publish(tx, tenant, schedule)
    }

    /// Runs that have not finished are cancelled. That much is still reported of them.
    pub async fn delete(
        &self,
        tenant: &Arc<Tenant>,
        schedule_id: ScheduleId,
        receipt: Receipt,
    ) -> Result<DeleteResponse> {
        (self
            .store()
            .erase_delivered_runs(&tenant.name, &schedule_id))
        .await?;
        let (this, tenant) = (self.clone(), Arc::clone(tenant));
        let delete = move |tx: &Tx| {
            let deleted = tx.schedule(Some(&tenant.name), &schedule_id)?.is_some();
            let response = DeleteResponse {
                schedule_id,
                deleted,
            };
            receipt.save(tx, &response)?;
            if deleted {
                this.erase(tx, &response.schedule_id)?;
                let notice = response.clone();
                tx.on_commit(move || tenant.notify(CHANGED, &notice));
            }
            Ok(response)
        };
        let response = self.store().write(delete).await?;
        if response.deleted {
            self.transcripts.prune().await?;
        }
        Ok(response)
    }

    /// A log that holds an event that the server has not acked stays, until it expires.
    fn erase(&self, tx: &Tx, schedule: &ScheduleId) -> Result<()> {
        for log in tx.delivered_run_logs(schedule)? {
            tx.delete_log(log)?;
        }
        for status in [RunStatus::Pending, RunStatus::Running] {
            for row in tx.runs(schedule, Some(status), u32::MAX)? {
                let (run, reason) = (Arc::new(self.active(&row)), Some("schedule_deleted".into()));
                self.finish(tx, row, RunEnding::cancelled(reason.clone()))?;
                self.engine.step(tx, &run, Input::Cancel(reason))?;
            }
        }
        tx.delete_schedule(schedule)
    }

    pub async fn get(&self, tenant: &Tenant, params: IdParams) -> Result<ScheduleResponse> {
        let name = tenant.name.clone();
        let read = move |db: &Db| find_schedule(db, &name, &params.schedule_id);
        let schedule = self.store().read(read).await?;
        Ok(ScheduleResponse {
            schedule: shown(tenant, schedule, params.reveal),
            webhook_token: None,
        })
    }

    pub async fn list(
        &self,
        tenant: &Tenant,
        filter: ListParams,
    ) -> Result<ListResponse<OfTenant<Schedule>>> {
        let (name, reveal) = (tenant.name.clone(), filter.reveal);
        let rows = self
            .store()
            .read(move |db| db.schedules(Some(&name), &filter))
            .await?;
        let mut schedules = rows
            .into_iter()
            .map(|row| shown(tenant, row.item, reveal))
            .collect();
        let truncated = fit::keep_fitting(&mut schedules, tenant.limits().payload_bytes());
        Ok(ListResponse {
            schedules,
            truncated,
        })
    }
}

pub fn shown(tenant: &Tenant, schedule: Schedule, reveal: bool) -> OfTenant<Schedule> {
    of_tenant(tenant, if reveal { schedule } else { schedule.masked() })
}

/// Stores a schedule, and tells its tenant.
pub fn publish(tx: &Tx, tenant: &Arc<Tenant>, schedule: Schedule) -> Result<ScheduleResponse> {
    tx.save_schedule(&tenant.name, &schedule)?;
    let response = ScheduleResponse {
        schedule: shown(tenant, schedule, false),
        webhook_token: None,
    };
    let (tenant, notice) = (Arc::clone(tenant), response.clone());
    tx.on_commit(move || tenant.notify(CHANGED, &notice));
    Ok(response)
}

/// Checks a trigger and gives it its token, or finds its first tick.
fn check_trigger(
    trigger: Trigger,
    old_token: Option<&str>,
    now: Time,
) -> Result<(Trigger, Option<Time>)> {
    match trigger {
        Trigger::Cron { ref expr, ref tz } => {
            let tick = Timetable::new(expr, tz.as_deref())?.after(now)?;
            Ok((trigger, Some(tick)))
        }
        Trigger::Webhook { token } => {
            let given = token.filter(|token| !token.is_empty() && token != MASKED_TOKEN);
            let token = given
                .or(old_token.map(Into::into))
                .map_or_else(mint_token, Ok)?;
            Ok((Trigger::Webhook { token: Some(token) }, None))
        }
        Trigger::Manual => Ok((trigger, None)),
    }
}

fn mint_token() -> Result<String> {
    let mut bytes = [0; 24];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(Error::internal)?;
    Ok(format!("whk_{}", hex::encode(bytes)))
}
