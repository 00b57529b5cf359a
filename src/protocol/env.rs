//! `env.*`

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{AgentId, Time};

/// In rising order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Global,
    Project,
    Skill,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    pub scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skill_name: Option<String>,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    pub redacted: bool,
    pub updated_at: Time,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SetParams {
    pub scope: Scope,
    pub project_id: Option<String>,
    pub agent: Option<AgentId>,
    pub skill_name: Option<String>,
    pub name: String,
    #[cfg_attr(test, schemars(with = "String"))]
    pub value: SecretString,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SetResponse {
    pub variable: Variable,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListParams {
    pub scope: Option<Scope>,
    pub project_id: Option<String>,
    pub agent: Option<AgentId>,
    pub skill_name: Option<String>,
    #[serde(default)]
    pub reveal: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListResponse {
    pub variables: Vec<Variable>,
    /// Our extension: the list was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeleteParams {
    pub scope: Scope,
    pub project_id: Option<String>,
    pub agent: Option<AgentId>,
    pub skill_name: Option<String>,
    pub name: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DeleteResponse {
    pub deleted: bool,
    pub name: String,
}
