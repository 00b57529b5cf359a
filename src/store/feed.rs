//! Tells readers that a log has grown. It carries no events: those are read from the database.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::{LogHead, LogId};
use crate::protocol::TenantName;
use crate::protocol::owner::Backlog;

#[derive(Default)]
pub struct Feed {
    outboxes: Mutex<HashMap<TenantName, Arc<Outbox>>>,
    watchers: Mutex<HashMap<LogId, watch::Sender<()>>>,
}

impl Feed {
    pub fn outbox(&self, tenant: &TenantName) -> Arc<Outbox> {
        Arc::clone(self.outboxes.lock().entry(tenant.clone()).or_default())
    }

    pub fn watch(self: &Arc<Self>, log: LogId) -> LogWatch {
        LogWatch {
            changes: self.watchers.lock().entry(log).or_default().subscribe(),
            feed: Arc::clone(self),
            log,
        }
    }

    pub fn wake(&self, log: LogId) {
        if let Some(watchers) = self.watchers.lock().get(&log) {
            watchers.send_replace(());
        }
    }
}

pub struct LogWatch {
    changes: watch::Receiver<()>,
    feed: Arc<Feed>,
    log: LogId,
}

impl LogWatch {
    /// Returns once the log has grown, or was closed or deleted, since the last call. Cancel-safe.
    pub async fn changed(&mut self) {
        // The sender stays in the feed for as long as this receiver lives.
        let _ = self.changes.changed().await;
    }
}

impl Drop for LogWatch {
    fn drop(&mut self) {
        let mut watchers = self.feed.watchers.lock();
        if watchers
            .get(&self.log)
            .is_some_and(|all| all.receiver_count() == 1)
        {
            watchers.remove(&self.log);
        }
    }
}

/// The state of one tenant's published logs, as last committed.
#[derive(Default)]
pub struct Outbox {
    grown: Mutex<HashMap<LogId, LogHead>>,
    growth: Notify,
    pub(super) backlog: watch::Sender<Backlog>,
}

impl Outbox {
    /// What has not reached the server.
    pub fn backlog(&self) -> watch::Receiver<Backlog> {
        self.backlog.subscribe()
    }

    /// Returns when `take_grown` may have something. For one caller, the link. Cancel-safe.
    pub async fn growth(&self) {
        self.growth.notified().await;
    }

    pub fn take_grown(&self) -> impl Iterator<Item = LogHead> + use<> {
        std::mem::take(&mut *self.grown.lock()).into_values()
    }

    pub(super) fn grew(&self, head: LogHead) {
        self.grown.lock().insert(head.id, head);
        self.growth.notify_one();
    }

    pub fn adjust(&self, events: i64, bytes: i64) {
        self.backlog.send_modify(|backlog| {
            backlog.events += events;
            backlog.bytes += bytes;
        });
    }
}
