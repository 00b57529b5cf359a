//! `workflow.event`

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Artifact, Mode, NodeId, NodeResult, NodeState, NodeStatus, Status, Strategy, WorkflowId,
};
use crate::protocol::{AgentId, Result, SessionId, Time, TurnId, WorktreeId, fit};

/// A worktree that was not removed when its workflow ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct KeptWorktree {
    pub worktree_id: WorktreeId,
    pub user_key: String,
    pub reason: String,
}

/// How an attempt ended. Without its status, this is the payload of the terminal event.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_reason: Option<String>,
    /// Why it was cancelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub worktrees_kept: Vec<KeptWorktree>,
}

impl Ending {
    fn bare(status: Status) -> Self {
        Self {
            status,
            final_text: None,
            error: None,
            termination_reason: None,
            reason: None,
            worktrees_kept: Vec::new(),
        }
    }

    pub fn completed(final_text: Option<String>) -> Self {
        Self {
            final_text,
            ..Self::bare(Status::Completed)
        }
    }

    pub fn failed(error: impl ToString) -> Self {
        Self {
            error: Some(error.to_string()),
            ..Self::bare(Status::Failed)
        }
    }

    pub fn timeout(error: String) -> Self {
        Self {
            error: Some(error),
            ..Self::bare(Status::Timeout)
        }
    }

    pub fn cancelled(reason: Option<String>) -> Self {
        Self {
            reason,
            ..Self::bare(Status::Cancelled)
        }
    }
}

/// What a person said of a graph's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Review {
    pub approved: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
}

/// Something that a workflow reports. As JSON, it is the event's `payload`.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Happening {
    Queued,
    Resumed {
        resumed: bool,
        strategy: Strategy,
    },
    Running,
    #[serde(serialize_with = "ending_payload")]
    #[cfg_attr(test, schemars(schema_with = "ending_payload_schema"))]
    Ended(Ending),
    /// The new state of the node at this index of the plan.
    #[serde(serialize_with = "node_payload")]
    #[cfg_attr(test, schemars(with = "NodePayload"))]
    Node(usize, NodeState),
    RoundStarted {
        iteration: u32,
        mode: Mode,
        #[serde(skip_serializing_if = "Option::is_none")]
        participants: Option<Vec<NodeId>>,
    },
    Decision {
        #[serde(skip)]
        executor: NodeId,
        kind: &'static str,
        to: NodeId,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        iteration: u32,
    },
    Route {
        from: NodeId,
        to: NodeId,
        kind: &'static str,
        iteration: u32,
    },
    WorkersAnswered {
        iteration: u32,
        worker_count: usize,
    },
    SpeakersAnswered {
        iteration: u32,
        speakers: usize,
    },
    ReviewRequested {
        title: String,
        summary: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        artifacts: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    ReviewResolved(Review),
    DiscussionTerminated {
        rounds: u32,
        reason: String,
    },
    Artifact(Artifact),
}

fn ending_payload<S: serde::Serializer>(ending: &Ending, out: S) -> Result<S::Ok, S::Error> {
    let mut payload = json!(ending);
    if let Some(members) = payload.as_object_mut() {
        members.remove("status");
    }
    payload.serialize(out)
}

#[cfg(test)]
fn ending_payload_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let mut schema = <Ending as schemars::JsonSchema>::json_schema(generator).to_value();
    schema["properties"]
        .as_object_mut()
        .unwrap()
        .remove("status");
    schema["required"]
        .as_array_mut()
        .unwrap()
        .retain(|it| it != "status");
    schema.try_into().unwrap()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum NodePayload<'a> {
    Running { iteration: u32 },
    Failed { error: Option<&'a str> },
}

fn node_payload<S: serde::Serializer>(
    _: &usize,
    node: &NodeState,
    out: S,
) -> Result<S::Ok, S::Error> {
    match node.status {
        NodeStatus::Running => Some(NodePayload::Running {
            iteration: node.iterations,
        }),
        NodeStatus::Failed => Some(NodePayload::Failed {
            error: node.error.as_deref(),
        }),
        _ => None,
    }
    .serialize(out)
}

impl Happening {
    /// The event's `type`.
    fn kind(&self) -> &'static str {
        match self {
            Self::Queued | Self::Resumed { .. } | Self::Running | Self::Ended(_) => {
                "workflow.status"
            }
            Self::Node(..) => "node.status",
            Self::RoundStarted { .. } => "round.started",
            Self::Decision { .. } => "executor.decision",
            Self::Route { .. } => "edge.route",
            Self::WorkersAnswered { .. } | Self::SpeakersAnswered { .. } => "round.completed",
            Self::ReviewRequested { .. } => "human_review.requested",
            Self::ReviewResolved(_) => "human_review.resolved",
            Self::DiscussionTerminated { .. } => "discussion.terminated",
            Self::Artifact(_) => "artifact.written",
        }
    }

    fn subject(&self) -> Subject<'_> {
        match self {
            Self::Queued | Self::Resumed { .. } => Subject::Workflow {
                status: Status::Queued,
            },
            Self::Running => Subject::Workflow {
                status: Status::Running,
            },
            Self::Ended(ending) => Subject::Workflow {
                status: ending.status,
            },
            Self::Node(_, node) => Subject::Node {
                node_id: &node.node_id,
                status: node.status,
                agent: &node.agent,
                model: &node.model,
                role: node.role.as_deref(),
                session_id: node.session_id.as_ref(),
                turn_id: node.turn_id.as_ref(),
                result: node.result.as_ref(),
            },
            Self::Decision { executor, .. } => Subject::Other {
                node_id: Some(executor),
            },
            Self::Artifact(artifact) => Subject::Other {
                node_id: artifact.given.node_id.as_ref(),
            },
            _ => Subject::Other { node_id: None },
        }
    }
}

/// The fields that stand beside the payload.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Subject<'a> {
    Workflow {
        status: Status,
    },
    Node {
        node_id: &'a NodeId,
        status: NodeStatus,
        agent: &'a AgentId,
        model: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        role: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        session_id: Option<&'a SessionId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        turn_id: Option<&'a TurnId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<&'a NodeResult>,
    },
    Other {
        #[serde(skip_serializing_if = "Option::is_none")]
        node_id: Option<&'a NodeId>,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Envelope<'a> {
    workflow_id: &'a WorkflowId,
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(flatten)]
    subject: Subject<'a>,
    #[serde(skip_serializing_if = "Value::is_null")]
    /// `{"truncated": true}` if it did not fit a frame.
    #[cfg_attr(test, schemars(schema_with = "payload_schema"))]
    payload: Value,
    timestamp: Time,
}

#[cfg(test)]
fn payload_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let cut = json!({"type": "object", "properties": {"truncated": {"const": true}}, "required": ["truncated"]});
    schemars::json_schema!({"anyOf": [generator.subschema_for::<Happening>(), cut]})
}

/// An event as it is stored. Its `seq` is put in front when it is sent.
#[derive(Clone)]
pub struct Event {
    pub kind: &'static str,
    pub json: String,
}

impl Event {
    pub fn new(
        workflow_id: &WorkflowId,
        happening: &Happening,
        timestamp: Time,
        budget: usize,
    ) -> Result<Self> {
        let kind = happening.kind();
        let mut envelope = Envelope {
            workflow_id,
            kind,
            subject: happening.subject(),
            payload: serde_json::to_value(happening)?,
            timestamp,
        };
        let fitted = fit::object(&envelope, budget).or_else(|_| {
            // Lists too long for a small frame. That it happened matters more than its details.
            envelope.payload = json!({"truncated": true});
            fit::object(&envelope, budget)
        });
        let json = fitted?.to_string();
        Ok(Self { kind, json })
    }
}
