//! `stream.event`, and the entries that only the local transcript holds.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::changes::ChangeCounts;
use super::hook::FiredParams;
use super::session::{Role, Verbosity};
use super::usage::Refusal;
pub use super::usage::Usage;
use super::{Code, HookId, SessionId, Time, TurnId};

/// An event as it is stored. Its `seq` is put in front when it is sent.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Event<'a> {
    pub session_id: &'a SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<&'a TurnId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<&'a str>,
    /// The workflow node's role. Never set on a message, whose `role` is its speaker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<&'a str>,
    #[serde(flatten)]
    pub body: &'a Body,
    #[serde(rename = "final", skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
}

/// The workflow node that a session works for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NodeTag {
    pub workflow_id: String,
    pub node_id: String,
    pub role: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Unsolicited,
}

/// What started a turn that nobody sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Cron,
    Scheduled,
    Heartbeat,
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Completed,
    Interrupted,
    Aborted,
    Failed,
    Timeout,
}

/// How the wait for a verdict ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    Approved,
    Denied,
    Expired,
    /// The agent, or a stop of its turn, took the request back.
    Withdrawn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum Body {
    Message {
        role: Role,
        text: String,
        delta: bool,
    },
    Token {
        text: String,
    },
    Thinking {
        text: String,
        delta: bool,
    },
    ToolCall {
        tool_name: String,
        tool_call_id: String,
        args: Value,
    },
    ToolResult {
        tool_name: String,
        tool_call_id: String,
        ok: bool,
        output: Value,
    },
    Result {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        status: TurnStatus,
        /// Why the turn was interrupted or aborted.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        changes: Option<ChangeCounts>,
    },
    Error {
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        app_code: Option<Code>,
        status: TurnStatus,
        #[serde(flatten)]
        refusal: Option<Refusal>,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(skip_serializing_if = "Option::is_none")]
        changes: Option<ChangeCounts>,
    },
    /// Transcript only: what a turn was asked.
    Input {
        /// A command shows as `/name arguments`.
        text: String,
        /// Their names.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<String>,
    },
    /// Transcript only: this much of the end of the turn's streamed reply is void.
    Retract {
        bytes: usize,
    },
    /// Transcript only: context that reached the agent.
    Context {
        speaker: Role,
        text: String,
    },
    /// Transcript only: a tool call began to wait for a verdict.
    Approval {
        hook: Box<FiredParams>,
        tool_call_id: Option<String>,
        expires_at: Time,
    },
    /// Transcript only: that wait ended.
    Verdict {
        hook_id: HookId,
        approved: bool,
        /// Absent from the entries of early releases.
        #[serde(skip_serializing_if = "Option::is_none")]
        outcome: Option<Settlement>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
}

impl Body {
    /// The event's `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Message { .. } => "message",
            Self::Token { .. } => "token",
            Self::Thinking { .. } => "thinking",
            Self::ToolCall { .. } => "tool_call",
            Self::ToolResult { .. } => "tool_result",
            Self::Result { .. } => "result",
            Self::Error { .. } => "error",
            Self::Input { .. } => "input",
            Self::Retract { .. } => "retract",
            Self::Context { .. } => "context",
            Self::Approval { .. } => "approval",
            Self::Verdict { .. } => "verdict",
        }
    }

    /// The lowest verbosity at which the event is sent, if it ever is.
    pub fn sent_from(&self) -> Option<Verbosity> {
        match self {
            Self::Result { .. } | Self::Error { .. } => Some(Verbosity::Final),
            Self::Message { .. } => Some(Verbosity::Messages),
            Self::ToolCall { .. } | Self::ToolResult { .. } => Some(Verbosity::Tools),
            Self::Thinking { .. } | Self::Token { .. } => Some(Verbosity::Trace),
            Self::Input { .. }
            | Self::Retract { .. }
            | Self::Context { .. }
            | Self::Approval { .. }
            | Self::Verdict { .. } => None,
        }
    }

    /// How the turn ended, if this is its terminal event.
    pub fn ending(&self) -> Option<TurnStatus> {
        match self {
            Self::Result { status, .. } | Self::Error { status, .. } => Some(*status),
            _ => None,
        }
    }
}
