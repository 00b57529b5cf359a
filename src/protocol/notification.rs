//! The owner's notifications.

use serde::{Deserialize, Serialize};

use super::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Success,
    Warning,
    Error,
}

/// A notification that is not yet stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub source: String,
    pub level: Level,
    pub title: String,
    #[serde(default)]
    pub body: String,
    pub link: Option<String>,
    /// The approval or form that it tells of. Once that waits no more, it is marked read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub id: i64,
    #[serde(flatten)]
    pub content: Draft,
    pub read: bool,
    pub created_at: Time,
    pub read_at: Option<Time>,
}
