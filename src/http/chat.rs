//! `/api/ai`: one turn of a session of the owner's, and its stream. A stream's id is its turn's.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Api;
use super::error::{Reply, Result};
use super::extract::{Body, Query};
use super::sse::{Events, Subscriber};
use crate::protocol::chat::Tool;
use crate::protocol::owner::{ChatAccepted, DONE, Done};
use crate::protocol::session::Role;
use crate::protocol::stream::{self, TurnStatus};
use crate::protocol::{Error, SessionId, Time, TurnId, fit};
use crate::session::{MAX_REPLY_BYTES, TurnEnd, TurnEntry};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    session_id: SessionId,
    turn_id: TurnId,
}

pub async fn start(State(api): State<Api>, Body(chat): Body<Value>) -> Reply<ChatAccepted> {
    let Json(sent) = api.act("session.send", chat).await?;
    let sent: Sent = serde_json::from_str(sent.get()).map_err(Error::from)?;
    Ok(Json(ChatAccepted {
        stream_id: sent.turn_id.to_string(),
        session_id: sent.session_id,
        turn_id: sent.turn_id,
    }))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Which {
    stream_id: TurnId,
}

pub async fn cancel(State(api): State<Api>, Query(which): Query<Which>) -> Reply<Done> {
    let Json(_) = api
        .act("session.interrupt", json!({"streamId": which.stream_id}))
        .await?;
    Ok(Json(DONE))
}

pub async fn stream(
    State(api): State<Api>,
    subscriber: Subscriber,
    Query(which): Query<Which>,
) -> Result<Response> {
    let turn = which.stream_id;
    let opened = api.app.open_chat_stream(turn.clone()).await?;
    Ok(subscriber.serve(async move |events| {
        let unknown = || Error::not_found(format!("stream {turn}, or it was opened before"));
        let (session, after) = opened.ok_or_else(unknown)?;
        let mut entries = session.follow(after).only(turn.clone());
        let mut progress = Progress::default();
        while let Some(page) = entries.next().await? {
            for entry in page {
                progress.note(&entry);
                relay(&events, entry.body).await?;
            }
        }
        match session.wait(&turn).await? {
            end if matches!(end.status, TurnStatus::Failed | TurnStatus::Timeout) => {
                events.error(end.text).await
            }
            end => events.send("done", progress.finish(end)).await,
        }
    }))
}

async fn relay(events: &Events, body: stream::Body) -> Result<()> {
    match body {
        stream::Body::Message {
            role: Role::Assistant,
            text,
            ..
        } => events.send("token", Piece { text }).await,
        stream::Body::Thinking { text, .. } => events.send("thinking", Piece { text }).await,
        other => match Tool::from_entry(other) {
            Some(tool) => events.send("tool", tool).await,
            None => Ok(()),
        },
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Piece {
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finished {
    text: String,
    /// Of output.
    tokens: u64,
    /// Tokens per second.
    tps: f64,
    status: TurnStatus,
}

/// What a turn's entries add up to.
#[derive(Default)]
struct Progress {
    began: Option<Time>,
    took: Duration,
    reply: String,
}

impl Progress {
    fn note(&mut self, entry: &TurnEntry) {
        self.took = entry.at.since(*self.began.get_or_insert(entry.at));
        match &entry.body {
            _ if self.reply.len() > MAX_REPLY_BYTES => {}
            stream::Body::Message {
                role: Role::Assistant,
                text,
                ..
            } => self.reply.push_str(text),
            stream::Body::Retract { bytes } => {
                let kept = self.reply.len().saturating_sub(*bytes);
                self.reply.truncate(self.reply.floor_char_boundary(kept));
            }
            _ => {}
        }
    }

    fn finish(mut self, end: TurnEnd) -> Finished {
        // The stored reply is authoritative, but is cut to fit a link's frame.
        let was_cut = end.text.ends_with(fit::CUT_MARKER);
        fit::cut(&mut self.reply, MAX_REPLY_BYTES);
        let tokens = end.usage.map_or(0, |usage| usage.output_tokens);
        Finished {
            text: if was_cut { self.reply } else { end.text },
            tokens,
            tps: tokens as f64 / self.took.max(Duration::from_millis(1)).as_secs_f64(),
            status: end.status,
        }
    }
}
