//! Conversations that the owner holds with an agent in its own terminal.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{AgentId, Time};

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListParams {
    pub agent: AgentId,
    pub project: String,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub conversation_id: String,
    pub title: String,
    pub updated_at: Time,
    /// Another process has it open.
    pub in_use: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListResponse {
    pub conversations: Vec<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// How to open a session's conversation in the agent's own interface.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Handoff {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Those of the agent's `[[agents]]` entry.
    pub env: std::collections::BTreeMap<String, String>,
    pub cwd: PathBuf,
}
