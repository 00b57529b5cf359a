//! The `tool` event of the local API's chat and run streams.

use serde::Serialize;
use serde_json::Value;

use super::stream::Body;
use super::{HookId, Time};

/// `arguments` is JSON in a string.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    tag = "phase",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum Tool {
    Call {
        id: String,
        name: String,
        arguments: String,
    },
    Result {
        id: String,
        success: bool,
        output: Value,
    },
    ApprovalRequired {
        approval_id: HookId,
        id: String,
        name: String,
        arguments: String,
        expires_at: Time,
    },
}

impl Tool {
    /// The event for a transcript's entry, if that is about a tool.
    pub fn from_entry(body: Body) -> Option<Self> {
        match body {
            Body::ToolCall {
                tool_name,
                tool_call_id,
                args,
            } => Some(Self::Call {
                id: tool_call_id,
                name: tool_name,
                arguments: args.to_string(),
            }),
            Body::ToolResult {
                tool_call_id,
                ok,
                output,
                ..
            } => Some(Self::Result {
                id: tool_call_id,
                success: ok,
                output,
            }),
            Body::Approval {
                hook,
                tool_call_id,
                expires_at,
            } => Some(Self::ApprovalRequired {
                id: tool_call_id.unwrap_or_else(|| hook.hook_id.to_string()),
                approval_id: hook.hook_id,
                name: hook.payload.tool_name,
                arguments: Value::Object(hook.payload.extra).to_string(),
                expires_at,
            }),
            _ => None,
        }
    }
}
