//! The bodies of the local HTTP API, shared by the daemon and its commands.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hook::{HookType, Payload};
use super::session::{ContextItem, Descriptor};
use super::stream::Body;
use super::{AgentId, Code, HookId, SessionId, TenantName, Time, TurnId};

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
pub struct Failure {
    pub success: bool,
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignInCode {
    pub code: String,
    pub url: String,
    pub expires_at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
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
pub struct Backlog {
    pub events: i64,
    pub bytes: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
pub struct Reloaded {
    pub ok: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Restarting {
    pub ok: bool,
    /// The version that is about to start.
    pub version: String,
}

/// A wire object, with the tenant that it belongs to.
#[derive(Debug, Serialize, Deserialize)]
pub struct Owned<T> {
    pub tenant: TenantName,
    #[serde(flatten)]
    pub item: T,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Session {
    pub tenant: TenantName,
    /// The start of the first input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(flatten)]
    pub descriptor: Descriptor,
}

#[derive(Debug, Serialize, Deserialize)]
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
pub struct Transcript<E = Entry> {
    pub entries: Vec<E>,
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Approvals {
    pub approvals: Vec<Approval>,
}

/// The owner's answer to an [`Approval`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Decision {
    pub approved: bool,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    pub request_id: String,
    pub tenant: TenantName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    pub created_at: Time,
    pub form: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Forms {
    pub forms: Vec<Form>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatRequest {
    pub messages: Vec<ContextItem>,
    pub agent: Option<AgentId>,
    pub model: Option<String>,
    pub project: Option<String>,
    pub session_id: Option<SessionId>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatAccepted {
    pub stream_id: String,
    pub session_id: SessionId,
    pub turn_id: TurnId,
}
