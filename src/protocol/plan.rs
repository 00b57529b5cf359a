//! Plan-then-execute runs of the local API.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chat::Tool;
use super::{AgentId, SessionId, Time, text_id};

text_id!(PlanRunId, "run");
text_id!(GateId, "gate");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Plan {
    #[serde(default)]
    pub goal: String,
    #[serde(default)]
    pub reasoning: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub index: u32,
    pub description: String,
    #[serde(default)]
    pub requires_approval: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
}

/// An unknown key is refused: a misspelt one would silently leave a gate open.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PlanRunConfig {
    pub require_plan_approval: bool,
    pub require_step_approval: bool,
    pub replan_on_failure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replans: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PlanRunStatus {
    Planning,
    AwaitingPlanApproval,
    Executing,
    AwaitingStepApproval,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub gate_id: GateId,
    #[serde(flatten)]
    pub before: Gated,
}

/// What a gate holds back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Gated {
    Plan,
    Step { index: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StepReport {
    pub index: u32,
    pub description: String,
    pub status: StepStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A run as it is shown. A list leaves out `plan` and `steps`.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PlanRunReport {
    pub run_id: PlanRunId,
    pub goal: String,
    pub status: PlanRunStatus,
    pub config: PlanRunConfig,
    pub session_id: SessionId,
    pub agent: AgentId,
    pub model: String,
    pub project: String,
    pub project_dir: PathBuf,
    pub replans: u32,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<StepReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PlanRunsPage {
    pub runs: Vec<PlanRunReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// An event of a run's stream. It serialises as the event's data.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Event {
    PlanToken { text: String },
    PlanReady { plan: Plan },
    PlanApprovalRequested { gate_id: GateId },
    StepApprovalRequested { index: u32, gate_id: GateId },
    StepStart { index: u32, description: String },
    Tool(Tool),
    StepComplete { index: u32, result: String },
    Complete { summary: String },
    Error { message: String },
}

impl Event {
    pub fn name(&self) -> &'static str {
        match self {
            Self::PlanToken { .. } => "plan_token",
            Self::PlanReady { .. } => "plan_ready",
            Self::PlanApprovalRequested { .. } => "plan_approval_requested",
            Self::StepApprovalRequested { .. } => "step_approval_requested",
            Self::StepStart { .. } => "step_start",
            Self::Tool(_) => "tool",
            Self::StepComplete { .. } => "step_complete",
            Self::Complete { .. } => "complete",
            Self::Error { .. } => "error",
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Started {
    pub run_id: PlanRunId,
}

/// Where a run stands after it was approved or cancelled.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub ok: bool,
    pub run_id: PlanRunId,
    pub status: PlanRunStatus,
}
