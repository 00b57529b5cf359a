//! OpenCode's HTTP API, as a driver's side channel. It serves the directory of the process.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::asks::{Ask, PermissionRequest, QuestionRequest, Reply};
use super::rules::{Action, OwnerRules, Rule};
use crate::agent::adapters::acp::profile::{Limits, settings_directory};
use crate::agent::adapters::{blocking, is_too_heavy, slash, usage};
use crate::agent::driver::Side;
use crate::agent::{AgentError, AskId, Event};
use crate::protocol::fit;
use crate::protocol::input::AgentCommand;
use crate::protocol::stream::Usage;
use crate::sys::{rpc, sse, tls};

pub const USER: &str = "opencode";
pub const SERVER_FILE: &str = "server.json";
const DEADLINE: Duration = Duration::from_mins(1);
/// A stream mostly ends because the process has. Its exit says more, and gets this long to show.
const RECONNECT_DELAY: Duration = Duration::from_secs(3);
const MAX_BODY_BYTES: usize = 16 << 20;
const MESSAGES_IN_FLIGHT: usize = 64;

/// How the process was started. It holds a secret, so it is a file and not a driver's state.
#[derive(Serialize, Deserialize)]
pub struct Server {
    pub address: SocketAddr,
    pub password: String,
    pub limits: Limits,
}

#[derive(Debug)]
pub enum Request {
    Reply(Reply),
    /// Over ACP, usage covers only a turn's last model call.
    TotalUsage {
        session: String,
    },
}

pub enum Message {
    /// All that waits for an answer. It comes first on each connection.
    OpenAsks(Vec<Ask>),
    Asked(Ask),
    Settled(AskId),
    Retry(Retry),
    TotalUsage(Option<Usage>),
    Lost(AgentError),
}

/// A model call has failed, and OpenCode waits to repeat it. Over ACP it says nothing.
#[derive(Deserialize)]
pub struct Retry {
    message: String,
    /// In milliseconds since the epoch.
    next: f64,
}

impl Retry {
    /// None if it is the retry that was last told of, as a new connection lists it again.
    pub fn notice(&self, last_due: &mut i64) -> Option<Event> {
        let due = self.next as i64;
        let time = jiff::Timestamp::from_second(due / 1000).unwrap_or_default();
        let why = fit::prefix(&self.message, 500);
        let text = format!("[the model failed, and OpenCode tries again at {time}: {why}]");
        (std::mem::replace(last_due, due) != due).then_some(Event::Notice(text))
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "properties")]
enum ServerEvent {
    #[serde(rename = "permission.asked")]
    Permission(PermissionRequest),
    #[serde(rename = "question.asked")]
    Questions(QuestionRequest),
    #[serde(
        rename = "permission.replied",
        alias = "question.replied",
        alias = "question.rejected"
    )]
    Settled {
        #[serde(rename = "requestID")]
        id: AskId,
    },
    #[serde(rename = "session.status")]
    Retry { status: Retry },
}

#[derive(Deserialize)]
struct ListedAgent {
    permission: Vec<Rule>,
}

#[derive(Deserialize)]
struct ListedCommand {
    name: String,
    description: Option<String>,
    /// No text for an MCP server's prompt, which is fetched when it runs.
    #[serde(default)]
    template: Value,
    model: Option<String>,
    /// It would bring a model and permissions of its own.
    agent: Option<String>,
}

#[derive(Deserialize)]
struct Paths {
    home: PathBuf,
    /// Requests for permission give paths from here, and so do mentions.
    worktree: PathBuf,
    directory: PathBuf,
}

pub struct Api {
    client: reqwest::Client,
    server: Server,
}

impl Api {
    pub async fn open(scope_directory: &Path) -> Result<Self, AgentError> {
        let file = tokio::fs::read(settings_directory(scope_directory).join(SERVER_FILE)).await;
        Ok(Self {
            client: tls::loopback_client().map_err(failed)?,
            server: serde_json::from_slice(&file.map_err(failed)?).map_err(failed)?,
        })
    }

    /// Keeps a probe's session out of the owner's history.
    pub async fn delete_session(&self, id: &str) {
        if let Err(error) = send(self.request(Method::DELETE, &format!("session/{id}"))).await {
            tracing::debug!(%error, "a probe's session stays in OpenCode");
        }
    }

    /// What the conversation has used so far. Each sub-agent has a session of its own.
    pub async fn total_usage(&self, session: &str) -> Result<Usage, AgentError> {
        let own: Value = self.get(&format!("session/{session}")).await?;
        let children: Vec<Value> = self.get(&format!("session/{session}/children")).await?;
        let used = |session: &Value| {
            let count = |at: &&str| session["tokens"].pointer(at)?.as_u64();
            let sum = |paths: &[&str]| paths.iter().filter_map(count).fold(0, u64::saturating_add);
            usage::known(
                sum(&["/input", "/cache/read", "/cache/write"]),
                sum(&["/output", "/reasoning"]),
                sum(&["/cache/read"]),
                session["cost"].as_f64().unwrap_or(0.0),
            )
        };
        Ok(children
            .iter()
            .map(used)
            .fold(used(&own), |sum, child| sum + child))
    }

    /// A process reads its commands once. OpenCode cannot be made to ask about their shell lines.
    pub async fn safe_commands(&self) -> Result<Vec<AgentCommand>, AgentError> {
        let (listed, paths): (Vec<ListedCommand>, Paths) =
            (self.get("command").await?, self.get("path").await?);
        let describe = move |command: ListedCommand| {
            let text = command.template.as_str()?;
            // Outside a repository, the worktree is the root.
            let has_repository = paths.worktree.parent().is_some();
            let project = if has_repository {
                &paths.worktree
            } else {
                &paths.directory
            };
            let is_unsafe = command.model.or(command.agent).is_some()
                || text.contains("!`")
                || text.contains("!$")
                || slash::mentions_outside(text, &paths.worktree, project, &paths.home);
            let description = command.description.unwrap_or_default();
            slash::describe(&command.name, &description, "")
                .filter(|_| !is_unsafe && !command.name.contains(' '))
        };
        let listed = listed.into_iter().take(slash::MAX_COMMANDS);
        blocking(|| listed.filter_map(describe).collect()).await
    }

    pub fn connect(self) -> Connection {
        let (sender, messages) = mpsc::channel(MESSAGES_IN_FLIGHT);
        let (api, mut tasks) = (Arc::new(self), JoinSet::new());
        tasks.spawn(Arc::clone(&api).follow(sender.clone()));
        Connection {
            api,
            tasks,
            sender,
            messages,
        }
    }

    async fn follow(self: Arc<Self>, sender: mpsc::Sender<Message>) {
        let mut has_failed = false;
        let error = loop {
            match self.relay(&sender).await {
                Err(error) if has_failed => break error,
                ended => has_failed = ended.is_err(),
            }
            tokio::time::sleep(RECONNECT_DELAY).await;
        };
        let _ = sender.send(Message::Lost(error)).await;
    }

    /// Passes on what is open now, and then each event until the stream ends.
    async fn relay(&self, sender: &mpsc::Sender<Message>) -> Result<(), AgentError> {
        // The default agent is listed first.
        let agents: Vec<ListedAgent> = self.get("agent").await?;
        let in_force = agents.into_iter().next().map(|agent| agent.permission);
        let rules = OwnerRules::new(&self.server.limits, in_force.unwrap_or_default());
        let paths: Paths = self.get("path").await?;
        let judged = |request: PermissionRequest| {
            let attachments = self.server.limits.attachments.as_deref();
            let action = match rules.decide(&request.permission, &request.patterns) {
                Action::Ask
                    if attachments.is_some_and(|it| request.only_reads(it, &paths.worktree)) =>
                {
                    Action::Allow
                }
                action => action,
            };
            Ask::Permission(request, action)
        };
        let mut events = sse::Reader::new(send(self.request(Method::GET, "event")).await?);
        // The first event is a greeting. The lists are read after it, so that no ask is missed.
        events.next().await.ok_or_else(|| failed("no events"))?;
        let permissions: Vec<PermissionRequest> = self.get("permission").await?;
        let questions: Vec<QuestionRequest> = self.get("question").await?;
        let statuses: BTreeMap<String, Value> = self.get("session/status").await?;
        let open =
            (permissions.into_iter().map(judged)).chain(questions.into_iter().map(Ask::Questions));
        let _ = sender.send(Message::OpenAsks(open.collect())).await;
        for retry in statuses.into_values().flat_map(Retry::deserialize) {
            let _ = sender.send(Message::Retry(retry)).await;
        }
        while let Some(event) = events.next().await {
            if is_too_heavy(&event.data) {
                continue;
            }
            let message = match serde_json::from_str(&rpc::well_formed(&event.data)) {
                Ok(ServerEvent::Permission(request)) => Message::Asked(judged(request)),
                Ok(ServerEvent::Questions(request)) => Message::Asked(Ask::Questions(request)),
                Ok(ServerEvent::Settled { id }) => Message::Settled(id),
                Ok(ServerEvent::Retry { status }) => Message::Retry(status),
                Err(_) => continue,
            };
            let _ = sender.send(message).await;
        }
        Ok(())
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, AgentError> {
        read(self.request(Method::GET, path)).await
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("http://{}/{path}", self.server.address))
            .basic_auth(USER, Some(&self.server.password))
    }
}

pub struct Connection {
    api: Arc<Api>,
    tasks: JoinSet<()>,
    sender: mpsc::Sender<Message>,
    messages: mpsc::Receiver<Message>,
}

/// `None` is an agent with no such API.
impl Side for Option<Connection> {
    type Message = Message;
    type Request = Request;

    async fn next(&mut self) -> Message {
        if let Some(connection) = self
            && let Some(message) = connection.messages.recv().await
        {
            return message;
        }
        std::future::pending().await
    }

    fn send(&mut self, request: Request) {
        let Some(connection) = self else { return };
        while connection.tasks.try_join_next().is_some() {}
        let (api, sender) = (Arc::clone(&connection.api), connection.sender.clone());
        connection.tasks.spawn(async move {
            match request {
                Request::Reply(Reply { path, body }) => {
                    // Refusing one request settles the others too, so a reply can come too late.
                    if let Err(error) = send(api.request(Method::POST, &path).json(&body)).await {
                        tracing::debug!(%error, "OpenCode no longer waits for an answer");
                    }
                }
                Request::TotalUsage { session } => {
                    let total = api.total_usage(&session).await.ok();
                    let _ = sender.send(Message::TotalUsage(total)).await;
                }
            }
        });
    }
}

pub(super) async fn read<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, AgentError> {
    let (mut response, mut body) = (send(request.timeout(DEADLINE)).await?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(failed(format!(
                "an answer is over {} MiB",
                MAX_BODY_BYTES >> 20
            )));
        }
    }
    let body = String::from_utf8_lossy(&body);
    if is_too_heavy(&body) {
        return Err(failed("an answer has too many values"));
    }
    rpc::aside_if_large(body.len(), || {
        serde_json::from_str(&rpc::well_formed(&body))
    })
    .map_err(failed)
}

async fn send(request: RequestBuilder) -> Result<Response, AgentError> {
    let response = tokio::time::timeout(DEADLINE, request.send())
        .await
        .map_err(failed)?;
    response
        .and_then(Response::error_for_status)
        .map_err(failed)
}

fn failed(error: impl std::fmt::Display) -> AgentError {
    AgentError::Other(format!("OpenCode's HTTP API failed: {error}"))
}
