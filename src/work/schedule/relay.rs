//! `run.event`: copies the events of a run's session or workflow into the run's own log.

use std::time::Duration;

use super::{Schedules, find_run};
use crate::protocol::schedule::{Push, RunEvent, RunId, RunStatus, SubscribeResponse};
use crate::protocol::{Code, Result};
use crate::store::{Entry, LogId, RunRow, Tx};
use crate::tenant::Tenant;

const PAGE: u32 = 500;
/// The room that a `run.event` takes around its event.
const WRAPPING_BYTES: usize = 256;
/// How long a subscriber waits for the id of a session that is just being opened.
const OPENING: Duration = Duration::from_secs(5);

impl Schedules {
    pub async fn subscribe(&self, tenant: &Tenant, id: RunId) -> Result<SubscribeResponse> {
        let (name, run) = (tenant.name.clone(), id.clone());
        let subscribe = move |tx: &Tx| {
            let mut row = find_run(tx, &name, &run)?;
            if row.push != Push::Full {
                return Err(Code::PolicyDenied.because("a run's events need the consent `full`"));
            }
            if row.run.status.is_live() && row.relayed.is_none() {
                row.relayed = Some(row.source.map_or(Ok(0), |source| tx.next_seq(source))?);
                tx.save_run(&row)?;
            }
            Ok(row)
        };
        let mut row = self.store().write(subscribe).await?;
        let subscribed = row.run.status.is_live();
        let mut reports = self.store().watch(row.log);
        while row.run.status == RunStatus::Running && row.source.is_none() {
            let (name, run) = (tenant.name.clone(), id.clone());
            row = self
                .store()
                .read(move |db| find_run(db, &name, &run))
                .await?;
            let is_opening = row.run.status.is_live() && row.source.is_none();
            if is_opening
                && tokio::time::timeout(OPENING, reports.changed())
                    .await
                    .is_err()
            {
                break;
            }
        }
        Ok(SubscribeResponse {
            run_id: id,
            subscribed,
            session_id: row.run.summary.session_id,
        })
    }

    pub async fn unsubscribe(&self, tenant: &Tenant, id: RunId) -> Result<SubscribeResponse> {
        let name = tenant.name.clone();
        let unsubscribe = move |tx: &Tx| {
            let mut row = find_run(tx, &name, &id)?;
            if row.run.status.is_live() && row.relayed.take().is_some() {
                tx.save_run(&row)?;
            }
            Ok(SubscribeResponse {
                run_id: id,
                subscribed: false,
                session_id: None,
            })
        };
        self.store().write(unsubscribe).await
    }

    /// Forwards the events of `source` until `end` comes. Whatever changes the run next forwards
    /// what is left.
    pub(super) async fn relay_until<T>(
        &self,
        id: &RunId,
        source: LogId,
        end: impl Future<Output = T>,
    ) -> T {
        let relay = async {
            if let Err(error) = self.keep_relaying(id, source).await {
                tracing::error!(run = %id, %error, "cannot forward the events of a run");
            }
            std::future::pending().await
        };
        tokio::select! {
            end = end => end,
            never = relay => never,
        }
    }

    async fn keep_relaying(&self, id: &RunId, source: LogId) -> Result<()> {
        let mut events = self.store().watch(source);
        loop {
            let run = id.clone();
            let row = self.store().read(move |db| db.live_run(&run)).await?;
            let Some(row) = row.filter(|row| row.push == Push::Full) else {
                return Ok(());
            };
            if row.relayed.is_some() {
                let tenant = self.tenant(&row.tenant);
                let relay = move |tx: &Tx| match tx.live_run(&row.run.id)? {
                    Some(mut row) => {
                        forward(tx, &tenant, &mut row).and_then(|()| tx.save_run(&row))
                    }
                    None => Ok(()),
                };
                self.store().write_until_done(relay).await?;
            }
            events.changed().await;
        }
    }
}

/// Forwards all that a subscriber has not been sent. The caller saves the row.
pub fn forward(tx: &Tx, tenant: &Tenant, row: &mut RunRow) -> Result<()> {
    let (Some(source), Some(relayed)) = (row.source, &mut row.relayed) else {
        return Ok(());
    };
    let budget = tenant.limits().payload_bytes() - WRAPPING_BYTES;
    loop {
        let events = tx
            .sent_events(source, Some(*relayed - 1), PAGE, budget)?
            .events;
        if events.is_empty() {
            return Ok(());
        }
        // The log's first entry is `run.started`.
        let numbered = events.iter().zip(tx.next_seq(row.log)? - 1..);
        let (run_id, schedule_id) = (&row.run.id, &row.run.schedule_id);
        let entries = numbered.map(|(event, seq)| {
            let json = serde_json::to_string(&RunEvent {
                run_id,
                schedule_id,
                seq,
                event,
            })?;
            Ok(Entry::sent("run.event", json))
        });
        tx.append(row.log, entries.collect::<Result<Vec<_>>>()?)?;
        *relayed += events.len() as i64;
    }
}
