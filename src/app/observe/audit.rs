//! Collects requests in memory and stores them in batches, so that no request waits for its entry.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::app::App;
use crate::protocol::audit::{Outcome, Page, Query, Record};
use crate::protocol::{Code, Error, Result, TenantName, Time, fit, params};
use crate::store::Store;
use crate::tenant::Activity;

/// Entries kept of each tenant's refusals, and as many of its other requests.
const KEPT: u32 = 20_000;

/// How long an entry waits for others to share its sync. A refusal does not wait.
const GATHER: Duration = Duration::from_secs(2);

/// This many entries do not wait either.
const FULL_BATCH: usize = 500;

/// Reached only while the disk takes nothing. Past it, requests are counted but not described.
const MAX_WAITING: usize = KEPT as usize;

const MAX_TEXT_BYTES: usize = 400;
const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 1000;

pub(super) struct Trail {
    store: Store,
    waiting: Mutex<Waiting>,
    /// Held over a write, so that batches are stored in order.
    writing: tokio::sync::Mutex<()>,
    any: Notify,
    urgent: Notify,
}

#[derive(Default)]
struct Waiting {
    records: Vec<Record>,
    refusals: usize,
    /// Requests past `MAX_WAITING`, by tenant and whether they were refused.
    overflow: HashMap<(TenantName, bool), u64>,
}

impl Waiting {
    /// Refusals have room of their own.
    fn push(&mut self, record: Record) {
        let denied = record.outcome == Outcome::Denied;
        let others = self.records.len() - self.refusals;
        if (if denied { self.refusals } else { others }) < MAX_WAITING {
            self.refusals += usize::from(denied);
            self.records.push(record);
        } else {
            *self.overflow.entry((record.tenant, denied)).or_default() += 1;
        }
    }

    /// What waits, then one entry for each overflow.
    fn batch(&self) -> Vec<Record> {
        let overflows = self.overflow.iter().map(|((tenant, denied), count)| {
            let code = denied.then_some(Code::PolicyDenied);
            Record {
                at: Time::now(),
                tenant: tenant.clone(),
                method: "*".into(),
                subject: None,
                outcome: Outcome::of(code),
                code,
                detail: Some(format!(
                    "{count} more requests came faster than the disk took them"
                )),
            }
        });
        self.records.iter().cloned().chain(overflows).collect()
    }

    /// Takes back what could not be stored, ahead of what has come since.
    fn restore(&mut self, earlier: Self) {
        let later = std::mem::replace(self, earlier);
        later
            .records
            .into_iter()
            .for_each(|record| self.push(record));
        for (ring, count) in later.overflow {
            *self.overflow.entry(ring).or_default() += count;
        }
    }
}

impl Trail {
    pub fn start(app: &App) -> Arc<Self> {
        let trail = Arc::new(Self {
            store: app.store.clone(),
            waiting: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
            any: Notify::new(),
            urgent: Notify::new(),
        });
        let (writer, shutdown) = (Arc::clone(&trail), app.shutdown.clone());
        app.tasks.spawn(async move {
            while shutdown.run_until_cancelled(writer.due()).await.is_some() {
                if !writer.flush().await {
                    shutdown
                        .run_until_cancelled(tokio::time::sleep(GATHER))
                        .await;
                }
            }
        });
        trail
    }

    pub fn note(&self, activity: &Activity) {
        let Activity::Request {
            tenant,
            method,
            subject,
            error,
            ..
        } = activity
        else {
            return;
        };
        let brief = |text: &str| fit::prefix(text, MAX_TEXT_BYTES).to_owned();
        let code = error.as_ref().map(|error| error.code);
        let record = Record {
            at: Time::now(),
            tenant: tenant.clone(),
            method: (*method).to_owned(),
            subject: subject.as_deref().map(brief),
            outcome: Outcome::of(code),
            code,
            // A complaint about a parameter may quote its value.
            detail: error
                .as_ref()
                .filter(|error| error.code != Code::InvalidParams)
                .map(|error| brief(&error.message)),
        };
        let mut waiting = self.waiting.lock();
        waiting.push(record);
        if waiting.records.len() == 1 {
            self.any.notify_one();
        }
        if waiting.refusals > 0 || waiting.records.len() >= FULL_BATCH {
            self.urgent.notify_one();
        }
    }

    async fn due(&self) {
        self.any.notified().await;
        let _ = tokio::time::timeout(GATHER, self.urgent.notified()).await;
    }

    /// Says whether everything that waited is stored.
    pub async fn flush(&self) -> bool {
        let _writing = self.writing.lock().await;
        let taken = std::mem::take(&mut *self.waiting.lock());
        let batch = taken.batch();
        if batch.is_empty() {
            return true;
        }
        let stored = self
            .store
            .write(move |tx| tx.add_audit_records(&batch, KEPT))
            .await;
        if let Err(error) = &stored {
            tracing::debug!(%error, "the audit trail waits for the disk");
            self.waiting.lock().restore(taken);
            self.any.notify_one();
        }
        stored.is_ok()
    }

    pub async fn page(&self, query: Query) -> Result<Page> {
        let limit = params::limit(query.limit, DEFAULT_PAGE, MAX_PAGE)?;
        let before = query.cursor.as_deref().map_or(Ok(i64::MAX), str::parse);
        let before = before.map_err(|_| Error::invalid("cursor: not one that a page gave"))?;
        self.flush().await;
        let read = self.store.read(move |db| {
            db.audit_entries(query.tenant.as_ref(), query.denied, before, limit + 1)
        });
        let mut entries = read.await?;
        let more = entries.len() > limit as usize;
        entries.truncate(limit as usize);
        let next_cursor = entries
            .last()
            .filter(|_| more)
            .map(|last| last.id.to_string());
        Ok(Page {
            entries,
            next_cursor,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(code: Option<Code>) -> Record {
        Record {
            at: Time(0),
            tenant: "work".into(),
            method: "file.read".into(),
            subject: None,
            outcome: Outcome::of(code),
            code,
            detail: None,
        }
    }

    #[test]
    fn while_the_disk_is_stuck_a_flood_is_counted_and_a_refusal_still_has_room() {
        let mut waiting = Waiting::default();
        (0..MAX_WAITING + 3).for_each(|_| waiting.push(record(None)));
        let failed = std::mem::take(&mut waiting);
        waiting.push(record(None));
        waiting.push(record(Some(Code::PolicyDenied)));
        waiting.restore(failed);

        let [refusal, overflow] = &waiting.batch()[MAX_WAITING..] else {
            panic!("{} records wait", waiting.records.len());
        };
        assert_eq!(refusal.outcome, Outcome::Denied);
        assert!(overflow.detail.as_ref().unwrap().starts_with("4 more"));
    }
}
