//! `session.*`

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::input::Attachment;
use super::usage::WhenLimited;
use super::{AgentId, Seq, SessionId, Time, TurnId, WorktreeId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verbosity {
    Final,
    #[default]
    Messages,
    Tools,
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Running,
    Paused,
    Terminated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    #[default]
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ContextItem {
    pub role: Role,
    pub content: String,
}

/// The keys of `agentConfig` that we honour. Each can only narrow what policy allows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AgentOptions {
    /// A directory inside the project or worktree.
    pub cwd: Option<String>,
    /// The only tools that the agent may use. They are still subject to approval.
    pub allowed_tools: Option<Vec<String>>,
    /// A switch or a level, in the agent's own terms.
    pub thinking: Option<Value>,
    /// The other keys, which a system message names. Their values may be secrets, and are dropped.
    #[serde(flatten, deserialize_with = "keys_only")]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, Value>"))]
    pub unknown: BTreeMap<String, ()>,
}

fn keys_only<'de, D: Deserializer<'de>>(map: D) -> Result<BTreeMap<String, ()>, D::Error> {
    let members = BTreeMap::<String, IgnoredAny>::deserialize(map)?;
    Ok(members.into_keys().map(|key| (key, ())).collect())
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CreateParams {
    /// A project id, or an absolute path under the allowed roots.
    pub project: String,
    pub worktree_id: Option<WorktreeId>,
    pub agent: AgentId,
    pub model: String,
    #[serde(default)]
    pub agent_config: AgentOptions,
    #[serde(default)]
    pub initial_context: Vec<ContextItem>,
    #[serde(default)]
    pub verbosity: Verbosity,
    pub client_tag: Option<String>,
    #[serde(default)]
    pub track_changes: bool,
    /// Without it, the policy's `when_limited`.
    pub when_limited: Option<WhenLimited>,
    /// One of `conversation.list`, to carry on.
    pub conversation_id: Option<String>,
}

impl CreateParams {
    pub fn new(project: String, agent: AgentId, model: String) -> Self {
        Self {
            project,
            worktree_id: None,
            agent,
            model,
            agent_config: AgentOptions::default(),
            initial_context: Vec::new(),
            verbosity: Verbosity::default(),
            client_tag: None,
            track_changes: false,
            when_limited: None,
            conversation_id: None,
        }
    }
}

/// The answer to `session.create` and `session.status`, and a row of `session.list`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub session_id: SessionId,
    pub project: String,
    pub agent: AgentId,
    pub model: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_turn_id: Option<TurnId>,
    pub queued_count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextUse>,
    pub verbosity: Verbosity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_tag: Option<String>,
    pub created_at: Time,
    pub last_active_at: Time,
    /// The start of the first input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree_id: Option<WorktreeId>,
    /// The agent's own id for it, under `allow_adopt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ContextUse {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_percent: Option<f64>,
    pub compactions: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WhenBusy {
    #[default]
    Queue,
    Interrupt,
    Inject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SkillScope {
    Global,
    Project,
}

/// A skill that a turn names, given as its name or as an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a skill's name, or an object with its `name`")]
pub enum SkillRef {
    Name(String),
    Exact {
        name: String,
        version: Option<String>,
        scope: Option<SkillScope>,
        #[serde(default)]
        force: bool,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SendParams {
    pub session_id: SessionId,
    pub input: String,
    #[serde(default)]
    pub skills: Vec<SkillRef>,
    pub verbosity: Option<Verbosity>,
    #[serde(default)]
    pub when_busy: WhenBusy,
    pub fallback: Option<WhenBusy>,
    pub turn_id: Option<TurnId>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// One of `session.commands`, with `input` as its arguments.
    pub command: Option<String>,
    /// The agent may read but change nothing. Set by planning and the owner's chat, never by a server.
    #[serde(skip)]
    pub read_only: bool,
    /// The owner has approved its calls beforehand, and answers no question.
    #[serde(skip)]
    pub unattended: bool,
}

impl SendParams {
    pub fn new(session_id: SessionId, input: String) -> Self {
        Self {
            session_id,
            input,
            skills: Vec::new(),
            verbosity: None,
            when_busy: WhenBusy::Queue,
            fallback: None,
            turn_id: None,
            attachments: Vec::new(),
            command: None,
            read_only: false,
            unattended: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Started,
    Queued,
    Interrupted,
    Injected,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SendResponse {
    pub session_id: SessionId,
    pub turn_id: TurnId,
    pub accepted: bool,
    pub disposition: Disposition,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_position: Option<usize>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InjectParams {
    pub session_id: SessionId,
    pub context: Vec<ContextItem>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InjectResponse {
    pub session_id: SessionId,
    pub injected: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CompressMode {
    Native,
    Custom,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CompressParams {
    pub session_id: SessionId,
    pub mode: CompressMode,
    pub strategy: Option<String>,
    pub keep_recent_tool_calls: Option<usize>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CompressResponse {
    pub session_id: SessionId,
    pub mode: CompressMode,
    #[serde(flatten)]
    pub compaction: Compaction,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_after: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum WhenRunning {
    #[default]
    Reject,
    AfterCurrentTurn,
    Interrupt,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SwitchModelParams {
    pub session_id: SessionId,
    pub model: String,
    #[serde(default)]
    pub when_running: WhenRunning,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SwitchModelResponse {
    pub session_id: SessionId,
    pub previous_model: String,
    pub model: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deferred: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InterruptParams {
    pub session_id: SessionId,
    pub reason: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InterruptResponse {
    pub session_id: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupted_turn_id: Option<TurnId>,
    pub status: Status,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TerminateParams {
    pub session_id: SessionId,
    #[serde(default)]
    pub clean_worktree: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TerminateResponse {
    pub session_id: SessionId,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleaned_worktree_id: Option<WorktreeId>,
    /// Our extension: why `cleanWorktree` left the worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree_kept_reason: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StatusParams {
    pub session_id: SessionId,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListParams {
    pub project: Option<String>,
    pub agent: Option<AgentId>,
    pub status: Option<Status>,
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListResponse {
    pub sessions: Vec<Descriptor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct EventsParams {
    pub session_id: SessionId,
    pub after_seq: Option<Seq>,
    pub limit: Option<u32>,
}

/// A page of a log's sent events.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct EventsResponse {
    #[cfg_attr(test, schemars(with = "Vec<super::shape::LogEvent>"))]
    pub events: Vec<Box<RawValue>>,
    /// The last seq returned, present only if more follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_seq: Option<Seq>,
}
