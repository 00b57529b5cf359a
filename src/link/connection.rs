//! One connection, from its welcome to its end. Reading, writing, saving and watching run side by
//! side, so a blocked write stops none of the others.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Message as Frame, Utf8Bytes};
use tokio_util::sync::CancellationToken;

use super::LinkError;
use super::cursors::{Acked, Cursors};
use super::dial::Socket;
use super::inbound::{self, Reader};
use super::outbound::Writer;
use crate::app::dispatch::App;
use crate::protocol::link::AckedSeq;
use crate::protocol::{Result, Time};
use crate::store::LogKind;
use crate::tenant::Tenant;

/// Acks are saved this long after the first, together. A crash meanwhile only costs a replay.
const SAVE_DELAY: Duration = Duration::from_millis(200);
const SAVE_DELAY_NEAR_QUOTA: Duration = Duration::from_millis(10);

const LONGEST_WATCH_TICK: Duration = Duration::from_secs(5);

/// A tick that comes this much late by the wall clock means that the machine slept.
const SLEEP_GAP: Duration = Duration::from_secs(10);

/// How long a link that is told to stop may go on sending what is left.
const FAREWELL: Duration = Duration::from_millis(1500);

pub struct Connection {
    pub app: Arc<App>,
    pub tenant: Arc<Tenant>,
    pub cursors: Mutex<Cursors>,
    pub last_heard: Mutex<Instant>,
    pub cursors_moved: Notify,
    pub ping_due: Notify,
    /// One save at a time: when it returns, every earlier ack has freed its part of the quota.
    saving: tokio::sync::Mutex<()>,
}

impl Connection {
    pub fn new(app: Arc<App>, tenant: Arc<Tenant>, cursors: Cursors) -> Self {
        Self {
            app,
            tenant,
            cursors: Mutex::new(cursors),
            last_heard: Mutex::new(Instant::now()),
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
        let believed = self.app.host.store.keep_inherited(doubtful).await?;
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

    pub async fn serve(
        &self,
        socket: Socket,
        early: Vec<Utf8Bytes>,
        ping_interval: Duration,
        stop: &CancellationToken,
    ) -> LinkError {
        let (mut sink, stream) = socket.split();
        let (replies, waiting_replies) = mpsc::channel(2 * inbound::MAX_IN_FLIGHT);
        let write = async {
            Writer::new(self, &mut sink, waiting_replies)
                .run(stop)
                .await?;
            // The server's own close follows its last acks.
            std::future::pending().await
        };
        let out_of_time = async {
            stop.cancelled().await;
            tokio::time::sleep(FAREWELL).await;
        };
        let why = tokio::select! {
            why = Reader::new(self, replies).run(early, stream) => why,
            Err::<(), _>(why) = write => why,
            why = self.watch(ping_interval) => why,
            () = self.keep_saving() => LinkError::from_close(None),
            () = out_of_time => LinkError::from_close(None),
        };
        if let LinkError::Oversized = why {
            let frame = CloseFrame {
                code: CloseCode::Size,
                reason: why.to_string().into(),
            };
            let _ = tokio::time::timeout(FAREWELL, sink.send(Frame::Close(Some(frame)))).await;
        }
        if let LinkError::Closed(_) = why {
            // This sends our half of the closing handshake.
            let _ = tokio::time::timeout(FAREWELL, sink.flush()).await;
        }
        drop(sink);
        self.save().await;
        why
    }

    async fn watch(&self, ping_interval: Duration) -> LinkError {
        let tick = LONGEST_WATCH_TICK.min(ping_interval / 2);
        let mut next_ping = Instant::now() + ping_interval;
        loop {
            let before = Time::now();
            tokio::time::sleep_until(next_ping.min(Instant::now() + tick)).await;
            if Time::now().since(before) > tick + SLEEP_GAP {
                return LinkError::Woke;
            }
            let now = Instant::now();
            if self.tenant.calls.waits_for_a_person() {
                *self.last_heard.lock() = now;
            } else if now - *self.last_heard.lock() >= 3 * ping_interval {
                return LinkError::Silent(3 * ping_interval.as_secs());
            }
            if now >= next_ping {
                next_ping = now + ping_interval;
                self.ping_due.notify_one();
            }
        }
    }

    /// A server that never acks frees its quota by pongs, so this also asks for one.
    async fn keep_saving(&self) {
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
        let deliveries = self.cursors.lock().take_unsaved();
        let logs: Vec<_> = deliveries.iter().map(|(log, _)| *log).collect();
        if logs.is_empty() {
            return;
        }
        let store = &self.app.host.store;
        let saved = store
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
