//! Writes to the server. Replies and pings go first; the logs share what is left, in turn.

use std::ops::Range;

use futures_util::SinkExt;
use futures_util::stream::SplitSink;
use tokio::sync::{OwnedSemaphorePermit, broadcast, mpsc};
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::dial::Socket;
use super::error::LinkError;
use crate::protocol::{self, Seq};
use crate::store::{Db, LogId, LogKind, Sent};

/// One read of the store takes from at most this many logs, and about this much in all.
const LOGS_PER_BATCH: usize = 64;
const BATCH_BYTES: usize = 128 << 10;
/// The most that one log may put into a batch.
const EVENTS_PER_LOG: u32 = 256;
const BYTES_PER_LOG: usize = 48 << 10;

type Result<T = ()> = std::result::Result<T, LinkError>;

/// A reply, with the permit that its request ran under.
pub type ReplyFrame = (String, Option<OwnedSemaphorePermit>);

pub struct Writer<'a> {
    connection: &'a Connection,
    sink: &'a mut SplitSink<Socket, Frame>,
    replies: mpsc::Receiver<ReplyFrame>,
    notifications: broadcast::Receiver<String>,
    last_offer: u64,
    /// Our requests, each with the events that must go before it.
    calls: Vec<(u64, Option<(LogId, Seq)>)>,
}

impl<'a> Writer<'a> {
    pub fn new(
        connection: &'a Connection,
        sink: &'a mut SplitSink<Socket, Frame>,
        replies: mpsc::Receiver<ReplyFrame>,
    ) -> Self {
        let notifications = connection.tenant.notifications();
        Self {
            connection,
            sink,
            replies,
            notifications,
            last_offer: 0,
            calls: Vec::new(),
        }
    }

    /// Returns `Ok` when it has been told to stop, has sent everything, and has closed its half.
    pub async fn run(mut self, stop: &CancellationToken) -> Result {
        let Connection {
            tenant, ping_due, ..
        } = self.connection;
        self.note_offers();
        loop {
            let is_stopping = stop.is_cancelled();
            let had_events = self.write_events().await?;
            self.write_calls().await?;
            self.sink.flush().await?;
            // Each request that is still running holds a slot of the channel.
            let owes_replies = self.replies.capacity() < self.replies.max_capacity();
            if is_stopping && !had_events && !owes_replies {
                let close = CloseFrame {
                    code: CloseCode::Away,
                    reason: "".into(),
                };
                return Ok(self.sink.send(Frame::Close(Some(close))).await?);
            }
            tokio::select! {
                biased;
                () = ping_due.notified() => {
                    let number = self.connection.cursors.lock().ping();
                    self.sink.feed(Frame::Ping(number.to_be_bytes().to_vec().into())).await?;
                }
                () = tenant.calls.offered() => self.note_offers(),
                Some((reply, _permit)) = self.replies.recv() => self.write(reply).await?,
                notification = self.notifications.recv() => self.write_notification(notification.ok()).await?,
                () = std::future::ready(()), if had_events => {}
                () = tenant.outbox.growth() => {}
                () = stop.cancelled(), if !is_stopping => {}
            }
        }
    }

    async fn write(&mut self, frame: String) -> Result {
        Ok(self.sink.feed(Frame::text(frame)).await?)
    }

    async fn write_notification(&mut self, frame: Option<String>) -> Result {
        match frame.filter(|frame| frame.len() <= self.connection.tenant.limits().max_frame_bytes) {
            Some(frame) => self.write(frame).await?,
            None => {
                tracing::warn!("a notification was dropped: it is too large, or the link too slow")
            }
        }
        Ok(())
    }

    fn note_offers(&mut self) {
        let Connection {
            tenant, cursors, ..
        } = self.connection;
        let offers = tenant.calls.offers_after(self.last_offer);
        let mut cursors = cursors.lock();
        cursors.absorb(tenant.outbox.take_grown());
        for offer in offers {
            self.last_offer = offer.order;
            self.calls
                .push((offer.id, offer.after.map(|log| (log, cursors.end_of(log)))));
        }
    }

    async fn write_calls(&mut self) -> Result {
        let Connection {
            tenant, cursors, ..
        } = self.connection;
        let is_clear = |(_, after): &mut (u64, Option<_>)| {
            after.is_none_or(|(log, end)| cursors.lock().has_written(log, end))
        };
        let clear: Vec<_> = self.calls.extract_if(.., is_clear).collect();
        for frame in clear
            .into_iter()
            .filter_map(|(id, _)| tenant.calls.frame(id))
        {
            self.write(frame).await?;
        }
        Ok(())
    }

    /// Writes the replies that wait, and one batch of events. Says whether there were events.
    async fn write_events(&mut self) -> Result<bool> {
        let Connection {
            store,
            tenant,
            cursors,
            cursors_moved,
            ..
        } = self.connection;
        let due = {
            let mut cursors = cursors.lock();
            cursors.absorb(tenant.outbox.take_grown());
            cursors.due(LOGS_PER_BATCH)
        };
        let batch = match due.is_empty() {
            true => Vec::new(),
            false => store.read(move |db| read_batch(db, due)).await?,
        };
        // Replies are taken after the read, because each is queued before its work's events are stored.
        while let Ok((reply, _permit)) = self.replies.try_recv() {
            self.write(reply).await?;
        }
        let (had_events, budget) = (!batch.is_empty(), tenant.limits().event_bytes());
        for Chunk {
            log,
            kind,
            is_deleted,
            events,
        } in batch
        {
            if is_deleted {
                cursors.lock().abandon(log);
            }
            for mut event in events {
                if cursors.lock().writing(log, &event) {
                    event.refit(budget);
                    self.write(notification(kind, &event)).await?;
                }
            }
            cursors.lock().served();
            cursors_moved.notify_one();
        }
        Ok(had_events)
    }
}

/// One log's part of a batch.
struct Chunk {
    log: LogId,
    kind: LogKind,
    is_deleted: bool,
    events: Vec<Sent>,
}

fn read_batch(db: &Db, due: Vec<(LogId, LogKind, Range<Seq>)>) -> protocol::Result<Vec<Chunk>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for (log, kind, unsent) in due {
        let events = db.sent(log, unsent.start, EVENTS_PER_LOG, BYTES_PER_LOG)?;
        bytes += events.iter().map(|event| event.body.len()).sum::<usize>();
        let is_deleted = events.is_empty() && !unsent.is_empty();
        batch.push(Chunk {
            log,
            kind,
            is_deleted,
            events,
        });
        if bytes > BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}

fn notification(kind: LogKind, event: &Sent) -> String {
    let method = match kind {
        LogKind::Session => "stream.event",
        LogKind::Workflow => "workflow.event",
        LogKind::Run | LogKind::Plan => &event.kind,
    };
    let mut frame = String::with_capacity(event.body.len() + 96);
    frame.extend([r#"{"jsonrpc":"2.0","method":""#, method, r#"","params":"#]);
    match kind {
        LogKind::Session | LogKind::Workflow => event.write_numbered(&mut frame),
        LogKind::Run | LogKind::Plan => frame.push_str(&event.body),
    }
    frame.push('}');
    frame
}
