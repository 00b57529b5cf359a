//! The owner's standing answers to approvals.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{SessionId, TenantName, Time, text_id};

text_id!(RuleId, "rule");

/// What a rule allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Grant {
    /// As an entry of `allow_commands`.
    Command { pattern: String },
    /// All edits inside the project.
    Edits,
}

/// How far an "always" reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Always {
    Session,
    Project,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub rule_id: RuleId,
    pub tenant: TenantName,
    pub project_dir: PathBuf,
    /// Absent if it holds for the whole project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Rules {
    pub rules: Vec<Rule>,
}
