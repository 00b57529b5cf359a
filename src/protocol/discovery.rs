//! `discovery.*`

use serde::{Deserialize, Serialize};

use super::hook::HookType;
use super::{AgentId, Time};

/// Always a valid model: the agent's own choice.
pub const DEFAULT_MODEL: &str = "default";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AgentDescriptor {
    pub agent_id: AgentId,
    pub display_name: String,
    pub adapter: String,
    pub available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub models: Vec<Model>,
    pub capabilities: Capabilities,
    pub scanned_at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    pub available: bool,
}

impl Model {
    pub fn new(id: impl Into<String>, display_name: Option<String>) -> Self {
        Self {
            id: id.into(),
            display_name,
            context_window: None,
            available: true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub native_session: bool,
    pub native_compression: bool,
    pub context_injection: bool,
    pub proactive_output: bool,
    pub model_switch: bool,
    pub interrupt: bool,
    pub inject_mid_turn: bool,
    pub skill_management: bool,
    pub hooks: Vec<HookType>,
    pub streaming: bool,
    pub workflow_roles: Vec<WorkflowRole>,
    /// An attached image reaches the model as one. Any agent takes other files.
    pub images: bool,
    /// It has `session.commands`.
    pub commands: bool,
    /// Its `usage` has `costUsd`.
    pub cost: bool,
    /// It reports quota windows, so `whenLimited: "wait"` can work.
    pub quota: bool,
    /// It has `conversation.list`, and can carry one on.
    pub adoption: bool,
    /// A fork is the agent's own, and not retold from the transcript.
    pub native_fork: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WorkflowRole {
    Executor,
    Worker,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListParams {
    #[serde(default)]
    pub available_only: bool,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListResponse {
    pub agents: Vec<AgentDescriptor>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetParams {
    pub agent_id: AgentId,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GetResponse {
    pub agent: AgentDescriptor,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ChangedNotification {
    pub kind: Change,
    pub agent_id: AgentId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<AgentDescriptor>,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Change {
    AgentAdded,
    AgentRemoved,
    AgentUpdated,
    ModelsChanged,
}
