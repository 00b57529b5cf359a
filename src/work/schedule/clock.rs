//! The one task that fires cron schedules. With none enabled, it never wakes.

use std::time::Duration;

use serde_json::Map;

use super::cron::Timetable;
use super::job::Job;
use super::queue::is_queue_full;
use super::{Schedules, catalog};
use crate::protocol::owner::Owned;
use crate::protocol::schedule::{RunStatus, Schedule, Trigger, TriggerKind};
use crate::protocol::{Result, Time};
use crate::store::{Receipt, Tx};

const RETRY: Duration = Duration::from_secs(5);

impl Schedules {
    /// Returns once the ticks that passed while the daemon was down have been dealt with.
    pub(in crate::work) async fn start_clock(&self) -> Result<()> {
        let first_tick = self.tick().await;
        let this = self.clone();
        self.engine.spawn(async move {
            loop {
                if let Err(error) = this.wait_and_tick().await {
                    tracing::warn!(%error, "cannot fire schedules");
                    tokio::time::sleep(RETRY).await;
                }
            }
        });
        first_tick.map(drop)
    }

    async fn wait_and_tick(&self) -> Result<()> {
        let next = self.tick().await?;
        let retimed = self.retimed.notified();
        match next {
            Some(due) => tokio::select! {
                () = self.engine.services.sleep_until(due) => {}
                () = retimed => {}
            },
            None => retimed.await,
        }
        Ok(())
    }

    /// Fires what is due, and gives the time of the next tick.
    async fn tick(&self) -> Result<Option<Time>> {
        let next = self.store().read(|db| db.next_tick()).await?;
        if next.is_none_or(|next| next > self.now()) {
            return Ok(next);
        }
        let this = self.clone();
        let fire_all = move |tx: &Tx| {
            let now = this.now();
            for (schedule, due) in tx.due_schedules(now)? {
                this.fire(tx, schedule, due, now)?;
            }
            tx.next_tick()
        };
        self.store().write(fire_all).await
    }

    /// The run and the move to the next tick share a transaction, so no tick fires twice.
    fn fire(&self, tx: &Tx, owned: Owned<Schedule>, due: Time, now: Time) -> Result<()> {
        let (tenant, mut schedule) = (self.tenant(&owned.tenant), owned.item);
        let table = match &schedule.trigger {
            Trigger::Cron { expr, tz } => Timetable::new(expr, tz.as_deref()).ok(),
            Trigger::Webhook { .. } | Trigger::Manual => None,
        };
        schedule.next_run_at = table.as_ref().and_then(|table| table.after(now).ok());
        if schedule.next_run_at.is_none() {
            tracing::warn!(schedule = %schedule.id, "a schedule has stopped: its time zone is no longer known");
        }
        let is_fresh = table
            .is_some_and(|table| table.has_fresh_tick(due, self.engine.services.started_at, now));
        let catches_up = schedule.policy.is_some_and(|policy| policy.catch_up);
        // A suspended tenant misses every tick. One run that waits for it makes up for them all.
        let fires = (is_fresh && tenant.is_active())
            || (catches_up
                && (tenant.is_active() || tx.count_runs(&schedule.id, RunStatus::Pending)? == 0));
        if fires && !is_queue_full(tx, &schedule)? {
            let job = Job::new(&schedule, &Map::new())?;
            self.admit(
                tx,
                &tenant,
                &mut schedule,
                TriggerKind::Cron,
                &job,
                Receipt::default(),
            )?;
        } else {
            tracing::info!(schedule = %schedule.id, %due, "a tick was missed");
        }
        catalog::publish(tx, &tenant, schedule).map(drop)
    }
}
