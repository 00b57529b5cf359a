//! `schedule.*` and `run.*`

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::stream::Usage;
use super::workflow::WorkflowId;
use super::{AgentId, Seq, SessionId, TenantName, Time, text_id};

text_id!(ScheduleId, "sch");
text_id!(RunId, "run");

/// Stands for a webhook token wherever it was not asked for.
pub const MASKED_TOKEN: &str = "***";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TriggerKind {
    Cron,
    Webhook,
    #[default]
    Manual,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trigger {
    Cron {
        expr: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        tz: Option<String>,
    },
    Webhook {
        #[serde(rename = "webhookToken")]
        token: Option<String>,
    },
    Manual,
}

impl Trigger {
    pub fn kind(&self) -> TriggerKind {
        match self {
            Self::Cron { .. } => TriggerKind::Cron,
            Self::Webhook { .. } => TriggerKind::Webhook,
            Self::Manual => TriggerKind::Manual,
        }
    }

    pub fn token(&self) -> Option<&str> {
        match self {
            Self::Webhook { token } => token.as_deref(),
            Self::Cron { .. } | Self::Manual => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    #[default]
    Session,
    Workflow,
}

/// What a schedule runs. `plan` and `agent_config` stay as they were written, to be given back so.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[serde(default)]
    pub run_kind: RunKind,
    pub project: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// As in `workflow.run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_config: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Vec<String>>,
    /// Our extension: each run works on a new branch, in a worktree of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worktree: bool,
}

/// How much of a run may leave the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Push {
    Full,
    #[default]
    Summary,
    StatusOnly,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Consent {
    pub push: Push,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Overlap {
    #[default]
    Skip,
    Queue,
    Allow,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<NonZeroU64>,
    pub overlap: Overlap,
    pub max_retries: u32,
    pub catch_up: bool,
}

/// A schedule without its `tenantId`, which only the current link knows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: ScheduleId,
    pub name: String,
    pub enabled: bool,
    pub trigger: Trigger,
    pub target: Target,
    pub consent: Consent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_run_at: Option<Time>,
}

impl Schedule {
    pub fn masked(mut self) -> Self {
        if let Trigger::Webhook { token } = &mut self.trigger {
            *token = Some(MASKED_TOKEN.into());
        }
        self
    }
}

/// A schedule as the owner's list has it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub tenant: TenantName,
    #[serde(flatten)]
    pub schedule: OfTenant<Schedule>,
    /// Absent if the project is gone, or no longer allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_dir: Option<PathBuf>,
    #[serde(default)]
    pub next_runs: Vec<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<ScheduledRun>,
}

/// A schedule or a run as it goes on the wire.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OfTenant<T> {
    pub tenant_id: String,
    #[serde(flatten)]
    pub record: T,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CreateParams {
    pub name: String,
    pub trigger: Trigger,
    pub target: Target,
    #[serde(default)]
    pub consent: Consent,
    pub policy: Option<Policy>,
    pub enabled: Option<bool>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct UpdateParams {
    pub schedule_id: ScheduleId,
    pub name: Option<String>,
    pub enabled: Option<bool>,
    pub trigger: Option<Trigger>,
    pub target: Option<Target>,
    pub consent: Option<Consent>,
    pub policy: Option<Policy>,
}

impl UpdateParams {
    /// What `schedule.enable` and `schedule.disable` amount to.
    pub fn switch(schedule_id: ScheduleId, enabled: bool) -> Self {
        Self {
            schedule_id,
            name: None,
            enabled: Some(enabled),
            trigger: None,
            target: None,
            consent: None,
            policy: None,
        }
    }
}

/// The parameters of `schedule.get`, `enable`, `disable` and `delete`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct IdParams {
    pub schedule_id: ScheduleId,
    #[serde(default)]
    pub reveal: bool,
}

/// Also the parameters of `schedule.changed`.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ScheduleResponse {
    pub schedule: OfTenant<Schedule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook_token: Option<String>,
}

/// Also the parameters of `schedule.changed`.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeleteResponse {
    pub schedule_id: ScheduleId,
    pub deleted: bool,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ListParams {
    pub enabled: Option<bool>,
    pub trigger_kind: Option<TriggerKind>,
    pub reveal: bool,
    pub limit: Option<NonZeroU32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListResponse<T> {
    pub schedules: Vec<T>,
    /// Some were left out to fit the frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TriggerParams {
    pub schedule_id: ScheduleId,
    #[serde(default)]
    pub source: TriggerKind,
    #[serde(default)]
    pub input: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TriggerResponse {
    pub schedule_id: ScheduleId,
    pub run_id: RunId,
    pub status: RunStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Pending,
    Running,
    Success,
    Failed,
    Timeout,
    Cancelled,
    Skipped,
}

impl RunStatus {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

/// A run without its `tenantId`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ScheduledRun {
    pub id: RunId,
    pub schedule_id: ScheduleId,
    pub trigger_source: TriggerKind,
    pub status: RunStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Time>,
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<PathBuf>,
}

/// The part of a run that `status-only` keeps on the device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_id: Option<WorkflowId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub kept: KeptWork,
}

/// Our extension: what a run in a worktree of its own left behind. Nothing, if it changed nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct KeptWork {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Present if the worktree was kept too, for changes that are not committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree_path: Option<PathBuf>,
}

impl ScheduledRun {
    /// What may leave the device under this consent.
    pub fn trimmed(mut self, push: Push) -> Self {
        if push != Push::Full {
            self.transcript_path = None;
        }
        if push == Push::StatusOnly {
            self.summary = Summary::default();
        }
        self
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunsParams {
    pub schedule_id: ScheduleId,
    pub status: Option<RunStatus>,
    pub limit: Option<NonZeroU32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunsResponse<T> {
    pub runs: Vec<T>,
    /// Some were left out to fit the frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

/// The parameters of every `run.*` method. Only `run.cancel` has a `reason`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunParams {
    pub run_id: RunId,
    pub reason: Option<String>,
}

/// The answer to `run.get`, and the parameters of `run.started` and, with `push`, `run.finished`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunReport {
    pub run: OfTenant<ScheduledRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<Push>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunEvent<'a> {
    pub run_id: &'a RunId,
    pub schedule_id: &'a ScheduleId,
    pub seq: Seq,
    #[cfg_attr(test, schemars(with = "super::shape::LogEvent"))]
    pub event: &'a RawValue,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SubscribeResponse {
    pub run_id: RunId,
    pub subscribed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CancelResponse {
    pub run_id: RunId,
    pub status: RunStatus,
}
