//! What every event stream shares: its ticket, its place under the limit, and its frames.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::stream::{self, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Api;
use super::error::{HttpError, Reply, Result};
use super::extract::Query;
use crate::protocol::{Error, Time};

pub const MAX_STREAMS: usize = 256;
const HEARTBEAT: Duration = Duration::from_secs(25);
/// How long a stream goes on at shutdown, to ticket on the ends of the last turns.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// The events that may wait for a slow client. The rest wait in the database.
const BUFFERED_EVENTS: usize = 8;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    ticket: String,
    expires_at: Time,
}

/// Mounted at a stream's path plus `-ticket`.
pub async fn ticket(State(api): State<Api>, uri: Uri) -> Reply<Ticket> {
    let stream = uri.path().trim_end_matches("-ticket");
    let (ticket, expires_at) = api.access.tickets.issue(stream, Time::now())?;
    Ok(Json(Ticket { ticket, expires_at }))
}

/// A request for a stream that has shown the token or a ticket, and found room.
pub struct Subscriber {
    place: OwnedSemaphorePermit,
    /// Either one ends the stream without a word: an `error` would say that the work has failed.
    endings: [CancellationToken; 2],
}

#[derive(Deserialize)]
struct Shown {
    #[serde(default)]
    ticket: String,
}

impl FromRequestParts<Api> for Subscriber {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self> {
        // Room comes first, so that a refusal does not use up the ticket.
        let place = Arc::clone(&api.streams).try_acquire_owned().map_err(|_| {
            let message = format!("{MAX_STREAMS} streams are open; close one first");
            HttpError::new(StatusCode::TOO_MANY_REQUESTS, message)
        })?;
        let endings = [api.access.validity(), api.stop.clone()];
        let Query(Shown { ticket }) = Query::from_request_parts(parts, api).await?;
        let tickets = &api.access.tickets;
        if api.access.accepts(&parts.headers)
            || tickets.redeem(&ticket, parts.uri.path(), Time::now())
        {
            return Ok(Self { place, endings });
        }
        Err(HttpError::unauthorized(
            "a stream needs the token in a header, or a fresh ticket of its own",
        ))
    }
}

impl Subscriber {
    /// Answers with the events that `produce` sends. If that fails, `error` is the last one.
    pub fn serve<F>(self, produce: impl FnOnce(Events) -> F) -> Response
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let Self {
            place,
            endings: [revoked, stopped],
        } = self;
        let (sender, mut receiver) = mpsc::channel(BUFFERED_EVENTS);
        let events = Events(sender);
        let producing = produce(events.clone());
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = producing => outcome,
                () = events.0.closed() => return,
                () = revoked.cancelled() => return,
                () = stopped.cancelled().then(|()| sleep(LAST_WORDS)) => return,
            };
            if let Err(error) = outcome {
                let _ = events.error(error.to_string()).await;
            }
        });
        let produced = stream::poll_fn(move |context| {
            let _held_until_the_response_is_dropped = &place;
            receiver.poll_recv(context)
        });
        let frames = stream::iter([Event::default().comment("connected")]).chain(produced);
        Sse::new(frames.map(Ok::<_, Infallible>))
            .keep_alive(KeepAlive::new().interval(HEARTBEAT).text("heartbeat"))
            .into_response()
    }
}

/// Nothing follows it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failed {
    message: String,
}

/// The sending end of a stream. Each call waits while the client is behind.
#[derive(Clone)]
pub struct Events(mpsc::Sender<Event>);

impl Events {
    pub async fn send(&self, name: &str, data: impl Serialize) -> Result<()> {
        let json = serde_json::to_string(&data).map_err(Error::from)?;
        self.push(Event::default().event(name).data(json)).await
    }

    /// An event that a client can resume after.
    pub async fn send_at(&self, pos: i64, name: &str, json: &str) -> Result<()> {
        self.push(Event::default().event(name).data(json).id(pos.to_string()))
            .await
    }

    pub async fn error(&self, message: String) -> Result<()> {
        self.send("error", Failed { message }).await
    }

    async fn push(&self, event: Event) -> Result<()> {
        let sent = self.0.send(event).await;
        sent.map_err(|_| Error::internal("the client has gone").into())
    }
}

/// The position after which a stream resumes.
pub struct Resume(pub i64);

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct After {
    #[serde(default)]
    after: i64,
}

impl<S: Send + Sync> FromRequestParts<S> for Resume {
    type Rejection = HttpError;

    /// The header wins: a browser that reconnects adds it to the address that it first used.
    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Query(After { after }) = Query::from_request_parts(parts, state).await?;
        let Some(header) = parts
            .headers
            .get("last-event-id")
            .filter(|id| !id.is_empty())
        else {
            return Ok(Self(after));
        };
        let id = header.to_str().ok().and_then(|id| id.parse().ok());
        id.map(Self)
            .ok_or_else(|| Error::invalid("Last-Event-ID: must be the id of an event").into())
    }
}
