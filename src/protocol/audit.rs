//! The audit trail, as the local API gives it.

use serde::{Deserialize, Serialize};

use super::{Code, TenantName, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// Refused by the owner's policy, or for reaching into another tenant.
    Denied,
    Error,
}

impl Outcome {
    pub fn of(error: Option<Code>) -> Self {
        match error {
            None => Self::Ok,
            Some(
                Code::PolicyDenied
                | Code::DocumentPathDenied
                | Code::SessionNotInTenant
                | Code::Unauthorized,
            ) => Self::Denied,
            Some(_) => Self::Error,
        }
    }
}

/// One request. Never its parameters, which may hold prompts and secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record {
    pub at: Time,
    pub tenant: TenantName,
    pub method: String,
    /// The session, project or path that the request named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry {
    pub id: i64,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Query {
    pub tenant: Option<TenantName>,
    pub denied: bool,
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

/// Newest first.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub entries: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}
