//! Serves one connection, from its welcome to its end. Reading, writing, saving and watching run
//! side by side, so a blocked write stops none of the others.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Message as Frame, Utf8Bytes};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::dial::Socket;
use super::error::LinkError;
use super::inbound::Reader;
use super::intake::MAX_IN_FLIGHT;
use super::outbound::Writer;
use crate::app::App;
use crate::protocol::Time;

const LONGEST_WATCH_TICK: Duration = Duration::from_secs(5);

/// A tick that comes this much late by the wall clock means that the machine slept.
const SLEEP_GAP: Duration = Duration::from_secs(10);

/// How long a connection that is closing may go on sending.
pub const CLOSE_WITHIN: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub struct Stop {
    /// Send what is left, then close.
    pub begun: CancellationToken,
    /// Drop the connection as it is.
    pub overdue: CancellationToken,
}

/// Gives the reason why the connection ended.
pub async fn serve(
    connection: &Connection,
    app: &Arc<App>,
    socket: Socket,
    early: Vec<Utf8Bytes>,
    ping_interval: Duration,
    stop: &Stop,
) -> LinkError {
    let tcp = socket.get_ref().tcp().as_fd().try_clone_to_owned().ok();
    let (mut sink, stream) = socket.split();
    let (replies, waiting_replies) = mpsc::channel(2 * MAX_IN_FLIGHT);
    let write = async {
        let writer = Writer::new(connection, &mut sink, waiting_replies);
        writer.run(&stop.begun).await?;
        // Reading goes on, because the server's last acks come before its own close.
        std::future::pending().await
    };
    let why = tokio::select! {
        why = Reader::new(connection, app, replies, tcp).run(early, stream) => why,
        Err::<(), _>(why) = write => why,
        why = watch(connection, ping_interval) => why,
        () = connection.keep_saving() => LinkError::from_close(None),
        () = stop.overdue.cancelled() => LinkError::from_close(None),
    };
    let close = async {
        match why {
            LinkError::Oversized => {
                let (code, reason) = (CloseCode::Size, why.to_string().into());
                let frame = Frame::Close(Some(CloseFrame { code, reason }));
                sink.send(frame).await
            }
            // The flush sends our half of the closing handshake.
            LinkError::Closed(_) => sink.flush().await,
            _ => Ok(()),
        }
    };
    let _ = timeout(CLOSE_WITHIN, stop.overdue.run_until_cancelled(close)).await;
    drop(sink);
    connection.save().await;
    why
}

/// Has pings sent, and returns when the connection must be taken for dead.
async fn watch(connection: &Connection, ping_interval: Duration) -> LinkError {
    let tick = LONGEST_WATCH_TICK.min(ping_interval / 2);
    let mut next_ping = Instant::now() + ping_interval;
    loop {
        let before = Time::now();
        tokio::time::sleep_until(next_ping.min(Instant::now() + tick)).await;
        if Time::now().since(before) > tick + SLEEP_GAP {
            return LinkError::Woke;
        }
        let now = Instant::now();
        if connection.tenant.calls.waits_for_a_person() {
            *connection.last_received.lock() = now;
        } else if now - *connection.last_received.lock() >= 3 * ping_interval {
            return LinkError::Silent(3 * ping_interval.as_secs());
        }
        if now >= next_ping {
            next_ping = now + ping_interval;
            connection.ping_due.notify_one();
        }
    }
}
