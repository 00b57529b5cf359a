//! What the reader and the writer of one connection share, and how its acks are saved.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::cursors::{Acked, Cursors};
use super::intake::Intake;
use crate::protocol::Result;
use crate::protocol::link::AckedSeq;
use crate::store::{Delivery, LogId, LogKind, Store};
use crate::tenant::Tenant;

/// Acks are saved this long after the first, together. A crash meanwhile only costs a replay.
const SAVE_DELAY: Duration = Duration::from_millis(200);
const SAVE_DELAY_NEAR_QUOTA: Duration = Duration::from_millis(10);
/// The cursors of more logs than this are saved in several writes.
const LOGS_A_WRITE: usize = 200;

pub struct Connection {
    pub store: Store,
    pub tenant: Arc<Tenant>,
    pub intake: Arc<Intake>,
    pub cursors: Mutex<Cursors>,
    pub last_received: Mutex<Instant>,
    pub cursors_moved: Notify,
    pub ping_due: Notify,
    /// Saves take turns, so that when one returns, every earlier ack has freed its part of the quota.
    saving: tokio::sync::Mutex<()>,
}

impl Connection {
    pub fn new(store: Store, tenant: Arc<Tenant>, intake: Arc<Intake>, cursors: Cursors) -> Self {
        Self {
            store,
            tenant,
            intake,
            cursors: Mutex::new(cursors),
            last_received: Mutex::new(Instant::now()),
            cursors_moved: Notify::new(),
            ping_due: Notify::new(),
            saving: tokio::sync::Mutex::new(()),
        }
    }

    /// The record of what was sent lags behind a crash, so a server is believed about any event
    /// that an earlier run of the daemon had stored.
    pub async fn apply_welcome(&self, acked: Vec<AckedSeq>) -> Result<()> {
        let unsent = |ack: &AckedSeq| {
            Some((
                self.cursors.lock().unsent(&ack.session_id, ack.last_seq)?,
                ack.last_seq,
            ))
        };
        let doubtful = acked.iter().filter_map(unsent).collect();
        let believed = self.store.keep_inherited(doubtful).await?;
        let mut cursors = self.cursors.lock();
        believed
            .into_iter()
            .for_each(|(log, seq)| cursors.assume_sent(log, seq));
        for ack in acked {
            cursors.ack(LogKind::Session, &ack.session_id, Acked::Upto(ack.last_seq));
        }
        self.cursors_moved.notify_one();
        Ok(())
    }

    /// A server that never acks frees its quota by pongs, so this also has a ping sent.
    pub async fn keep_saving(&self) {
        loop {
            self.cursors_moved.notified().await;
            let half_quota = self.tenant.limits().outbox_max_bytes / 2;
            let is_near_quota =
                usize::try_from(self.tenant.backlog().bytes).is_ok_and(|bytes| bytes > half_quota);
            tokio::time::sleep(if is_near_quota {
                SAVE_DELAY_NEAR_QUOTA
            } else {
                SAVE_DELAY
            })
            .await;
            if self.cursors.lock().wants_probe() {
                self.ping_due.notify_one();
            }
            self.save().await;
        }
    }

    pub async fn save(&self) {
        let _saving = self.saving.lock().await;
        let unsaved = self.cursors.lock().take_unsaved();
        for deliveries in unsaved.chunks(LOGS_A_WRITE) {
            self.save_some(deliveries.to_vec()).await;
        }
    }

    async fn save_some(&self, deliveries: Vec<(LogId, Delivery)>) {
        let logs: Vec<_> = deliveries.iter().map(|(log, _)| *log).collect();
        let saved = self
            .store
            .write(move |tx| {
                deliveries
                    .iter()
                    .try_for_each(|(log, delivery)| tx.save_delivery(*log, delivery))
            })
            .await;
        let mut cursors = self.cursors.lock();
        if saved.is_err() {
            logs.into_iter().for_each(|log| cursors.not_saved(log));
            return self.cursors_moved.notify_one();
        }
        // Growth from before the save carries the old cursors, and must find ours still here.
        cursors.absorb(self.tenant.outbox.take_grown());
        logs.into_iter().for_each(|log| cursors.saved(log));
    }
}
