//! The bodies of the local HTTP API, shared by the daemon and its commands.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hook::{HookType, Payload};
use super::input::Attachment;
use super::rule::{Always, Grant};
use super::session::{ContextItem, Descriptor};
use super::stream::{Body, NodeTag};
use super::{AgentId, Code, HookId, SessionId, TenantName, Time, TurnId, WorktreeId};

/// In the data directory while the daemon runs. It holds an [`Address`].
pub const ADDRESS_FILE: &str = "http.json";
/// In the data directory, unless the config sets a token.
pub const TOKEN_FILE: &str = "http-token";

/// Where the daemon listens or, with no `url`, why it does not.
#[derive(Debug, Serialize, Deserialize)]
pub struct Address {
    pub pid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The body of every error response.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    pub success: bool,
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SignInCode {
    pub code: String,
    pub url: String,
    pub expires_at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub device_id: String,
    pub version: String,
    pub pid: u32,
    pub started_at: Time,
    pub links: Vec<Link>,
    pub running_turns: Vec<RunningTurn>,
    pub waiting_approvals: usize,
    pub waiting_forms: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub name: TenantName,
    pub url: String,
    pub state: LinkState,
    pub since: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_attempt_at: Option<Time>,
    pub backlog: Backlog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    Connecting,
    Connected,
    /// Between attempts to dial.
    Down,
    /// Not dialled until the owner acts.
    Held,
}

/// Events that have not reached a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Backlog {
    pub events: i64,
    pub bytes: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunningTurn {
    pub tenant: TenantName,
    pub session_id: SessionId,
    pub turn_id: TurnId,
    pub agent: AgentId,
    pub model: String,
    pub project: String,
    pub started_at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Reloaded {
    pub ok: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Restarting {
    pub ok: bool,
    /// The version that is about to start.
    pub version: String,
}

/// The answer of an action that has nothing else to say.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Done {
    ok: bool,
}

pub const DONE: Done = Done { ok: true };

/// A wire object, with the tenant that it belongs to.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Owned<T> {
    pub tenant: TenantName,
    #[serde(flatten)]
    pub item: T,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub tenant: TenantName,
    pub project_dir: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeTag>,
    /// An approval or a form of this session waits for a person.
    pub waiting: bool,
    pub background_tasks: Vec<BackgroundTask>,
    #[serde(flatten)]
    pub descriptor: Descriptor,
}

/// A command that an agent keeps running beside its turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BackgroundTask {
    pub task_id: String,
    pub description: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Sessions {
    pub sessions: Vec<Session>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// A transcript's entry, as a client reads it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub pos: i64,
    pub session_id: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    pub at: Time,
    #[serde(flatten)]
    pub body: Body,
}

/// The daemon fills a page with stored JSON, which it need not parse.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Transcript<E = Entry> {
    #[cfg_attr(test, schemars(with = "Vec<Entry>"))]
    pub entries: Vec<E>,
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub approval_id: HookId,
    pub tenant: TenantName,
    pub session_id: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    pub hook_type: HookType,
    pub payload: Payload,
    pub created_at: Time,
    pub expires_at: Time,
    pub agent: AgentId,
    pub project_dir: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeTag>,
    pub sandboxed: bool,
    pub denial_ends_turn: bool,
    /// What an edit would do, as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// What "always" would allow. Empty if it is not on offer.
    pub grants: Vec<Grant>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Approvals {
    pub approvals: Vec<Approval>,
}

/// The owner's answer to an [`Approval`].
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Decision {
    pub approved: bool,
    pub reason: Option<String>,
    /// Also stores the approval's `grants` as rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub always: Option<Always>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Form {
    pub request_id: String,
    pub tenant: TenantName,
    /// For a review, its workflow.
    pub session_id: String,
    pub created_at: Time,
    #[cfg_attr(test, schemars(with = "super::interaction::Form"))]
    pub form: Value,
    /// It went to the tenant's server too. The first answer wins.
    pub sent_to_server: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// The request's other members, such as a review's artifacts.
    #[serde(default)]
    pub extras: serde_json::Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Forms {
    pub forms: Vec<Form>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ChatRequest {
    pub messages: Vec<ContextItem>,
    pub agent: Option<AgentId>,
    pub model: Option<String>,
    pub project: Option<String>,
    pub session_id: Option<SessionId>,
    pub worktree_id: Option<WorktreeId>,
    pub client_tag: Option<String>,
    pub conversation_id: Option<String>,
    /// On unless it says otherwise.
    pub track_changes: Option<bool>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    pub command: Option<String>,
    #[serde(default)]
    pub read_only: bool,
    /// Nobody watches this turn: its tool calls run, and its questions get no answer.
    #[serde(default)]
    pub unattended: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ChatAccepted {
    pub stream_id: String,
    pub session_id: SessionId,
    pub turn_id: TurnId,
}
