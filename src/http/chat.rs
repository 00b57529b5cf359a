//! `/api/ai`: one turn of a session of the owner's, and its stream. A stream's id is its turn's.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::error::{HttpError, Reply, Result};
use super::extract::{Body, Query};
use super::sse::{Events, Subscriber};
use super::{Api, DONE, Done};
use crate::host::Receipt;
use crate::protocol::chat::Tool;
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::owner::{ChatAccepted, ChatRequest};
use crate::protocol::session::{CreateParams, Role, SendParams};
use crate::protocol::stream::{self, TurnStatus};
use crate::protocol::{AgentId, Code, Error, Time, TurnId, fit};
use crate::session::{Purpose, TurnEnd};
use crate::store::TurnEntry;

const MAX_REPLY_BYTES: usize = 16 << 20;

impl Api {
    /// A session of the owner's, with the defaults for what a request leaves out.
    pub(super) async fn new_session(
        &self,
        client_tag: &str,
        agent: Option<AgentId>,
        model: Option<String>,
        project: Option<String>,
    ) -> Result<CreateParams> {
        let agent = match agent {
            Some(agent) => agent,
            None => self.default_agent().await?,
        };
        let project = match project {
            Some(project) => project,
            None => self.scratch_project().await?,
        };
        let model = model.unwrap_or_else(|| DEFAULT_MODEL.into());
        Ok(CreateParams {
            client_tag: Some(client_tag.into()),
            ..CreateParams::new(project, agent, model)
        })
    }

    async fn default_agent(&self) -> Result<AgentId> {
        let host = &self.app.host;
        let (agents, policy) = (host.agents.list().await, host.tenants.local().policy());
        let mut offered = agents.iter().map(|agent| &agent.descriptor);
        let first =
            offered.find(|agent| agent.available && policy.check_agent(&agent.agent_id).is_ok());
        let none =
            || Code::AgentUnavailable.because("no agent is available; `phonond doctor` says why");
        Ok(first.ok_or_else(none)?.agent_id.clone())
    }

    async fn scratch_project(&self) -> Result<String> {
        let path = self.app.host.config().scratch_project();
        let made = tokio::fs::create_dir_all(&path).await;
        made.map_err(|error| {
            Error::internal(format!("cannot create {}: {error}", path.display()))
        })?;
        Ok(path.to_string_lossy().into_owned())
    }
}

pub async fn start(
    State(api): State<Api>,
    Body(mut chat): Body<ChatRequest>,
) -> Reply<ChatAccepted> {
    let last = chat.messages.pop();
    let input = last
        .ok_or_else(|| Error::invalid("messages: must not be empty"))?
        .content;
    if input.trim().is_empty() {
        let at = chat.messages.len();
        return Err(Error::invalid(format!("messages[{at}].content: must not be empty")).into());
    }
    let (sessions, owner) = (&api.app.sessions, api.app.host.tenants.local());
    let session = match &chat.session_id {
        Some(id) => sessions.get_for(&owner, id).await?,
        None => {
            let params = CreateParams {
                initial_context: chat.messages,
                ..api
                    .new_session("chat", chat.agent, chat.model, chat.project)
                    .await?
            };
            sessions
                .create(&owner, params, Purpose::default(), &Receipt::default())
                .await?
        }
    };
    let turn_id = TurnId::mint();
    let (transcript, turn) = (session.log, turn_id.clone());
    api.store()
        .write(move |tx| tx.add_chat_stream(transcript, &turn))
        .await?;
    let params = SendParams {
        turn_id: Some(turn_id.clone()),
        ..SendParams::new(session.id.clone(), input)
    };
    if let Err(refusal) = session.send(params, Receipt::default()).await {
        if chat.session_id.is_none() {
            session.terminate(false).await?;
        }
        return Err(refusal.into());
    }
    Ok(Json(ChatAccepted {
        stream_id: turn_id.to_string(),
        session_id: session.id.clone(),
        turn_id,
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Which {
    stream_id: TurnId,
}

pub async fn cancel(
    State(api): State<Api>,
    Query(Which { stream_id }): Query<Which>,
) -> Reply<Done> {
    let turn = stream_id.clone();
    let session = api.store().read(move |db| db.chat_session(&turn)).await?;
    let session = session.ok_or_else(|| HttpError::not_found(format!("stream {stream_id}")))?;
    let session = api.app.sessions.get(&session).await?;
    session
        .cancel_turn(&stream_id, Some("cancelled by the owner".into()))
        .await?;
    DONE
}

pub async fn stream(
    State(api): State<Api>,
    subscriber: Subscriber,
    Query(which): Query<Which>,
) -> Result<Response> {
    let turn = which.stream_id.clone();
    let opened = api
        .store()
        .write(move |tx| tx.open_chat_stream(&turn))
        .await?;
    Ok(subscriber.serve(async move |events| {
        let turn = which.stream_id;
        let unknown = || HttpError::not_found(format!("stream {turn}, or it was opened before"));
        let (session, after) = opened.ok_or_else(unknown)?;
        let session = api.app.sessions.get(&session).await?;
        let mut entries = api.store().follow(session.log, after).only(turn.clone());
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
        } => events.send("token", json!({"text": text})).await,
        stream::Body::Thinking { text, .. } => events.send("thinking", json!({"text": text})).await,
        other => match Tool::from_entry(other) {
            Some(tool) => events.send("tool", tool).await,
            None => Ok(()),
        },
    }
}

#[derive(Serialize)]
struct Finished {
    text: String,
    tokens: u64,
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
        if let stream::Body::Message {
            role: Role::Assistant,
            text,
            ..
        } = &entry.body
            && self.reply.len() <= MAX_REPLY_BYTES
        {
            self.reply.push_str(text);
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
