//! Tool approvals: `hook.fired` and `hook.resolve`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::session::ContextItem;
use super::{HookId, SessionId, Time, TurnId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum HookType {
    #[serde(rename = "pre_tool")]
    Tool,
    #[serde(rename = "pre_command")]
    Command,
    #[serde(rename = "pre_file_write")]
    FileWrite,
    #[serde(rename = "pre_network")]
    Network,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FiredParams {
    pub session_id: SessionId,
    pub hook_id: HookId,
    pub hook_type: HookType,
    pub payload: Payload,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Payload {
    pub tool_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The call's arguments, plus `truncated: true` if any part of the payload was cut.
    pub extra: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Also what a reply with no action means, where it counts as an answer.
    #[default]
    Continue,
    Inject,
    Modify,
    Abort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Verdict {
    pub action: Action,
    pub reason: Option<String>,
    pub patch: Map<String, Value>,
    pub context: Vec<ContextItem>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ResolveParams {
    pub session_id: SessionId,
    pub hook_id: HookId,
    /// Required here, unlike in a reply.
    pub action: Action,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ResolveResponse {
    pub session_id: SessionId,
    pub hook_id: HookId,
    pub applied: bool,
}
