//! What turns cost, and the providers' quotas: `usage.get`.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::{AgentId, Time};

/// What is unknown is absent, never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Cached input included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
    /// The agent's own estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let cached = [self.cached_input_tokens, other.cached_input_tokens];
        let costs = [self.cost_usd, other.cost_usd];
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cached_input_tokens: cached.into_iter().flatten().reduce(u64::saturating_add),
            cost_usd: costs.into_iter().flatten().reduce(Add::add),
        }
    }
}

/// Why a provider refused a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub reason: RefusalReason,
    /// When the quota opens again, if the provider said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RefusalReason {
    Quota,
    Login,
    Context,
}

/// What a turn does when it meets a quota whose reset is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WhenLimited {
    #[default]
    Fail,
    Wait,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct QuotaWindow {
    pub minutes: u32,
    /// From 0 to 100.
    pub used_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AgentQuota {
    pub agent_id: AgentId,
    pub windows: Vec<QuotaWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum GroupBy {
    Day,
    Agent,
    Model,
    Project,
    Session,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetParams {
    /// A date or a time. Usage is kept by local day, and both ends count as whole days.
    pub since: Option<String>,
    pub until: Option<String>,
    pub group_by: Option<GroupBy>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Total {
    pub turns: u64,
    #[serde(flatten)]
    pub usage: Option<Usage>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Group {
    /// The day as `YYYY-MM-DD`, or the agent, model, project or session.
    pub key: String,
    #[serde(flatten)]
    pub total: Total,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GetResponse {
    pub total: Total,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// The costliest or latest groups were kept, and the rest did not fit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    pub quotas: Vec<AgentQuota>,
}
