//! Reads the server's frames: requests, acks, and the answers to our own requests.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::stream::SplitStream;
use futures_util::{FutureExt, StreamExt};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::{self, Message as Frame, Utf8Bytes};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::cursors::Acked;
use super::dial::Socket;
use super::error::LinkError;
use super::outbound::ReplyFrame;
use crate::app::App;
use crate::app::dispatch::{self, Pace};
use crate::protocol::link::Ack;
use crate::protocol::{Error, Result, fit};
use crate::store::LogKind;
use crate::store::Receipt;
use crate::sys::rpc::{self, Message, RpcError};
use crate::sys::socket::Muted;

const LONGEST_ACK_BYTES: usize = 4096;

/// This many acks within one window are a flood, which is cheaper read in batches than one by one.
const ACK_FLOOD: u32 = 8;
const ACK_WINDOW: Duration = Duration::from_millis(2);

/// Room for one reply. It is reserved beforehand, so that no operation waits for a server to read.
type ReplySlot = mpsc::OwnedPermit<ReplyFrame>;

pub struct Reader<'a> {
    connection: &'a Connection,
    app: &'a Arc<App>,
    replies: mpsc::Sender<ReplyFrame>,
    /// The socket under the stream, to mute it during a flood.
    tcp: Option<OwnedFd>,
    window_end: Instant,
    acks_in_window: AtomicU32,
}

impl<'a> Reader<'a> {
    pub fn new(
        connection: &'a Connection,
        app: &'a Arc<App>,
        replies: mpsc::Sender<ReplyFrame>,
        tcp: Option<OwnedFd>,
    ) -> Self {
        Self {
            connection,
            app,
            replies,
            tcp,
            window_end: Instant::now(),
            acks_in_window: AtomicU32::new(0),
        }
    }

    pub async fn run(
        mut self,
        early: Vec<Utf8Bytes>,
        mut stream: SplitStream<Socket>,
    ) -> LinkError {
        for text in early {
            self.receive(&text).await;
        }
        loop {
            let frame = match self.next_frame(&mut stream).await {
                Some(Ok(frame)) => frame,
                Some(Err(error)) => return error.into(),
                None => return LinkError::from_close(None),
            };
            *self.connection.last_received.lock() = Instant::now();
            match frame {
                Frame::Text(text) => self.receive(&text).await,
                Frame::Binary(bytes) => self.receive(&String::from_utf8_lossy(&bytes)).await,
                Frame::Pong(payload) => {
                    let number = (*payload).try_into().map_or(0, u64::from_be_bytes);
                    if self.connection.cursors.lock().pong(number) {
                        self.connection.cursors_moved.notify_one();
                    }
                }
                Frame::Close(frame) => return LinkError::from_close(frame),
                Frame::Ping(_) | Frame::Frame(_) => {}
            }
        }
    }

    async fn next_frame(
        &mut self,
        stream: &mut SplitStream<Socket>,
    ) -> Option<tungstenite::Result<Frame>> {
        if *self.acks_in_window.get_mut() >= ACK_FLOOD {
            if let Some(waiting) = stream.next().now_or_never() {
                return waiting;
            }
            let _muted = self.tcp.as_ref().map(|tcp| Muted::new(tcp.as_fd()));
            tokio::time::sleep_until(self.window_end).await;
        }
        let (frame, now) = (stream.next().await, Instant::now());
        if now >= self.window_end {
            self.window_end = now + ACK_WINDOW;
            *self.acks_in_window.get_mut() = 0;
        }
        frame
    }

    async fn receive(&self, text: &str) {
        // An ack frees quota only once it is saved, and a send that follows it must find that room.
        if self.connection.tenant.outbox_is_full() && !is_ack_frame(text) {
            self.connection.save().await;
        }
        // There is no slot once the writer has closed its half, but acks still count then.
        let slot = self.replies.clone().reserve_owned().await.ok();
        rpc::aside_if_large(text.len(), || self.take(text, slot));
    }

    fn take(&self, text: &str, slot: Option<ReplySlot>) {
        let text = rpc::well_formed(text);
        let reply = |id| Reply {
            id,
            slot,
            permit: None,
            limit: self.connection.tenant.limits().max_frame_bytes,
        };
        match rpc::parse(&text) {
            Ok(Message::Request { id, method, params }) => {
                self.serve(&method, params, Some(reply(id)))
            }
            Ok(Message::Notification { method, params }) => self.serve(&method, params, None),
            Ok(Message::Response { id, outcome }) => {
                let unreadable = |error: Error| RpcError::new(rpc::PARSE_ERROR, error.message);
                let answer =
                    outcome.and_then(|result| rpc::parse_value(result.get()).map_err(unreadable));
                self.connection
                    .tenant
                    .calls
                    .responded(id.as_u64().unwrap_or(0), answer);
            }
            Err(malformed) => reply(malformed.id).refuse(malformed.error),
        }
    }

    fn serve(&self, method: &str, params: &RawValue, reply: Option<Reply>) {
        let (app, tenant) = (self.app, &self.connection.tenant);
        if is_ack(method) {
            let outcome = self.ack(method, params);
            return reply
                .into_iter()
                .for_each(|reply| reply.send(outcome.clone().and_then(|()| empty_result())));
        }
        // A request that can no longer be answered is not begun: its server will send it again.
        if reply.as_ref().is_some_and(|reply| reply.slot.is_none()) {
            return;
        }
        let room = match self.connection.intake.hold(params.get()) {
            Ok(room) => room,
            Err(refusal) => return reply.map_or((), |reply| reply.send(Err(refusal))),
        };
        let replied = CancellationToken::new();
        let Some(work) = app.admit(tenant, method, params, Receipt::new(replied.clone())) else {
            let error = RpcError {
                code: rpc::METHOD_NOT_FOUND,
                ..Error::invalid(dispatch::unknown_method(method)).into()
            };
            return reply
                .into_iter()
                .for_each(|reply| reply.refuse(error.clone()));
        };
        let guards = (room, replied.drop_guard());
        let permit = self.connection.intake.permit(Pace::of(method));
        tokio::spawn(async move {
            let permit = permit.await;
            let outcome = work.await;
            if let Some(reply) = reply {
                Reply { permit, ..reply }.send(outcome);
            }
            drop(guards);
        });
    }

    fn ack(&self, method: &str, params: &RawValue) -> Result<()> {
        self.acks_in_window.fetch_add(1, Ordering::Relaxed);
        let ack: Ack = serde_json::from_str(params.get()).map_err(Error::invalid)?;
        let incomplete = || Error::invalid("invalid params: an ack needs its id and lastSeq");
        let mut cursors = self.connection.cursors.lock();
        match (method, ack.last_seq) {
            ("stream.ack", Some(last)) => match ack.session_id {
                Some(session) => cursors.ack(LogKind::Session, &session, Acked::Upto(last)),
                None => cursors.ack_every_session(last),
            },
            ("workflow.ack", Some(last)) => {
                let workflow = ack.workflow_id.ok_or_else(incomplete)?;
                cursors.ack(LogKind::Workflow, &workflow, Acked::Upto(last));
            }
            ("schedule.ack", last) => {
                let acked = match ack.finished {
                    Some(true) => Acked::Upto(i64::MAX),
                    _ => Acked::RunEvents(last.unwrap_or(-1)),
                };
                cursors.ack(LogKind::Run, &ack.run_id.ok_or_else(incomplete)?, acked);
            }
            _ => return Err(incomplete()),
        }
        self.connection.cursors_moved.notify_one();
        Ok(())
    }
}

fn is_ack(method: &str) -> bool {
    matches!(method, "stream.ack" | "workflow.ack" | "schedule.ack")
}

fn is_ack_frame(text: &str) -> bool {
    text.len() <= LONGEST_ACK_BYTES
        && matches!(
            rpc::parse(text),
            Ok(Message::Request { method, .. } | Message::Notification { method, .. }) if is_ack(&method)
        )
}

fn empty_result() -> Result<Box<RawValue>> {
    Ok(serde_json::value::to_raw_value(&Map::new())?)
}

struct Reply {
    id: Value,
    slot: Option<ReplySlot>,
    permit: Option<OwnedSemaphorePermit>,
    limit: usize,
}

impl Reply {
    fn send(self, outcome: Result<Box<RawValue>>) {
        match outcome.map(|result| rpc::success(&self.id, &result)) {
            Ok(frame) if frame.len() <= self.limit => self.queue(frame),
            Ok(frame) => {
                let why = format!(
                    "the result is {} bytes, which is over `max_frame_bytes`: ask for less",
                    frame.len()
                );
                self.refuse(Error::internal(why).into());
            }
            Err(error) => self.refuse(error.into()),
        }
    }

    fn refuse(mut self, mut error: RpcError) {
        fit::cut(&mut error.message, self.limit / 2);
        if fit::json_len(&self.id) > self.limit / 4 {
            self.id = Value::Null;
        }
        let frame = rpc::failure(&self.id, &error);
        self.queue(frame);
    }

    fn queue(self, frame: String) {
        self.slot.map(|slot| slot.send((frame, self.permit)));
    }
}
