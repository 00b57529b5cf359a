//! `workflow.*`

mod event;
mod plan;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[cfg(test)]
pub use event::Envelope;
pub use event::{Ending, Event, Happening, KeptWorktree, Review};
pub use plan::{Dag, Discussion, Edge, Graph, Location, Mode, Node, Plan};

use super::stream::{TurnStatus, Usage};
use super::{AgentId, Seq, SessionId, Time, TurnId, text_id};

text_id!(WorkflowId, "wf");
text_id!(ArtifactId, "art");
text_id!(NodeId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
    Timeout,
}

impl Status {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    pub fn is_resumable(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled | Self::Timeout)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum NodeStatus {
    Pending,
    Running,
    Completed,
    Failed,
    Skipped,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum OnNodeFailure {
    #[default]
    FailWorkflow,
    SkipDependents,
    Continue,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub timeout_seconds: Option<NonZeroU64>,
    pub per_node_timeout_seconds: Option<NonZeroU64>,
    pub on_node_failure: OnNodeFailure,
    pub max_parallel: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Prepend,
    Append,
}

/// What every node is told. It is also the shape of a patch to itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SharedContext {
    pub text: Option<String>,
    pub files: Option<Vec<String>>,
    pub placement: Option<Placement>,
}

/// All that is needed to run a workflow, or to run it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    #[serde(rename = "site")]
    pub location: Location,
    pub plan: Plan,
    pub input: Option<String>,
    pub policy: Policy,
    pub shared: SharedContext,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunParams {
    pub project: Option<String>,
    pub worktree_id: Option<String>,
    pub branch: Option<String>,
    /// Left undecoded, because `resume_from` ignores it, however it looks.
    #[cfg_attr(test, schemars(with = "Option<Plan>"))]
    pub plan: Option<Value>,
    pub input: Option<String>,
    #[serde(default)]
    pub policy: Policy,
    #[serde(default)]
    pub shared_context: SharedContext,
    pub resume_from: Option<ResumeParams>,
}

/// Which nodes a resume runs again.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub enum Strategy {
    #[default]
    FailedNode,
    LastSuccessDependents,
    Node(NodeId),
}

impl TryFrom<String> for Strategy {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match (text.as_str(), text.strip_prefix("node:")) {
            ("failed_node", _) => Ok(Self::FailedNode),
            ("last_success_dependents", _) => Ok(Self::LastSuccessDependents),
            (_, Some(node)) => Ok(Self::Node(node.into())),
            _ => Err("expected `failed_node`, `last_success_dependents` or `node:<id>`"),
        }
    }
}

impl From<Strategy> for String {
    fn from(strategy: Strategy) -> Self {
        match strategy {
            Strategy::FailedNode => "failed_node".into(),
            Strategy::LastSuccessDependents => "last_success_dependents".into(),
            Strategy::Node(node) => format!("node:{node}"),
        }
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ResumeParams {
    pub workflow_id: WorkflowId,
    #[serde(default)]
    pub strategy: Strategy,
    #[serde(default)]
    pub rerun_nodes: Vec<NodeId>,
    pub feedback: Option<String>,
    #[serde(default)]
    pub shared_context_patch: SharedContext,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunResponse {
    pub workflow_id: WorkflowId,
    pub status: Status,
    pub created_at: Time,
    pub resumed: bool,
}

/// The parameters of `workflow.status` and of `workflow.artifacts.list`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct IdParams {
    pub workflow_id: WorkflowId,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NodeUsage {
    #[serde(flatten)]
    pub tokens: Option<Usage>,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NodeResult {
    pub text: String,
    pub status: TurnStatus,
    pub usage: NodeUsage,
}

/// Where a node stands, after its latest turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NodeState {
    pub node_id: NodeId,
    pub status: NodeStatus,
    pub agent: AgentId,
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<NodeResult>,
    /// Turns started, across resumes.
    pub iterations: u32,
    /// Of all those turns. `result` has the latest one's alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_usage: Option<Usage>,
}

impl NodeState {
    pub fn pending(node: &Node, iterations: u32) -> Self {
        Self {
            node_id: node.node_id.clone(),
            status: NodeStatus::Pending,
            agent: node.agent.clone(),
            model: node.model.clone(),
            role: node.role.clone(),
            session_id: None,
            turn_id: None,
            started_at: None,
            completed_at: None,
            error: None,
            result: None,
            iterations,
            total_usage: None,
        }
    }

    /// The reply of a node that completed.
    pub fn text(&self) -> Option<&str> {
        let result = self.result.as_ref()?;
        (self.status == NodeStatus::Completed).then_some(&result.text)
    }
}

/// The answer to `workflow.status`, and a row of `workflow.list`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub workflow_id: WorkflowId,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub mode: Mode,
    pub nodes: Vec<NodeState>,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_text: Option<String>,
    pub resumable: bool,
}

/// A workflow as the device's owner sees it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    #[serde(flatten)]
    pub workflow: Descriptor,
    pub edges: Vec<Edge>,
    /// Those that its nodes work in.
    #[serde(default)]
    pub project_dirs: Vec<PathBuf>,
    /// Oldest first. A list leaves them out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<PastReview>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PastReview {
    pub approved: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    pub at: Time,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CancelParams {
    pub workflow_id: WorkflowId,
    pub reason: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CancelResponse {
    pub workflow_id: WorkflowId,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListParams {
    pub status: Option<Status>,
    pub project_id: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListResponse<T> {
    pub workflows: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct EventsParams {
    pub workflow_id: WorkflowId,
    pub after_seq: Option<Seq>,
    pub limit: Option<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ArtifactKind {
    Report,
    Diff,
    Spec,
    Log,
    Patch,
    Image,
    Binary,
    Other,
}

/// The parameters of `workflow.artifact.register`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ArtifactParams {
    pub workflow_id: WorkflowId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<NodeId>,
    pub kind: ArtifactKind,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    pub artifact_id: ArtifactId,
    #[serde(flatten)]
    pub given: ArtifactParams,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    pub created_at: Time,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ArtifactResponse {
    pub artifact: Artifact,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ArtifactsResponse {
    pub artifacts: Vec<Artifact>,
    /// Some were left out to fit the frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}
