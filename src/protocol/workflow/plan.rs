//! The three kinds of plan.

use std::num::NonZeroU32;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::NodeId;
use crate::protocol::session::AgentOptions;
use crate::protocol::{AgentId, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Dag,
    Graph,
    Discussion,
}

/// Where a node works. A node inherits each part that it does not set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Location {
    pub project: Option<String>,
    /// A name that the caller invents, not the id of a worktree.
    #[serde(rename = "worktreeId")]
    pub worktree_key: Option<String>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub node_id: NodeId,
    pub agent: AgentId,
    pub model: String,
    pub role: Option<String>,
    pub input: Option<String>,
    pub system_prompt: Option<String>,
    #[serde(default)]
    pub depends_on: Vec<NodeId>,
    #[serde(default)]
    pub agent_config: AgentOptions,
    #[serde(flatten)]
    pub location: Location,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Dag {
    pub nodes: Vec<Node>,
    #[serde(default)]
    pub edges: Vec<Edge>,
    pub final_node_id: Option<NodeId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Graph {
    pub executor: Box<Node>,
    pub workers: Vec<Node>,
    pub communication_graph: Routes,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Routes {
    pub edges: Vec<Edge>,
    pub allow_self_loop: bool,
    max_iterations: Option<NonZeroU32>,
}

impl Graph {
    pub fn max_rounds(&self) -> u32 {
        let asked = self.communication_graph.max_iterations;
        asked.map_or(12, NonZeroU32::get)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Discussion {
    pub topic: String,
    pub participants: Vec<Node>,
    pub chairman: NodeId,
    #[serde(default)]
    termination: Termination,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct Termination {
    chairman_signal: Option<String>,
    consensus_signal: Option<String>,
    max_rounds: Option<NonZeroU32>,
}

/// An empty signal would be found in every reply, so it counts as not given.
impl Discussion {
    pub fn chairman_signal(&self) -> &str {
        let given = self.termination.chairman_signal.as_deref();
        given
            .filter(|signal| !signal.is_empty())
            .unwrap_or("[DISCUSS_END]")
    }

    pub fn consensus_signal(&self) -> Option<&str> {
        let given = self.termination.consensus_signal.as_deref();
        given.filter(|signal| !signal.is_empty())
    }

    pub fn max_rounds(&self) -> u32 {
        self.termination.max_rounds.map_or(10, NonZeroU32::get)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "mode", rename_all = "snake_case")]
pub enum Plan {
    Dag(Dag),
    Graph(Graph),
    Discussion(Discussion),
}

impl Plan {
    /// Decodes a caller's plan. The mode is read first, because the derived decoder of a tagged
    /// enum cannot name the field at fault.
    pub fn decode(plan: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tag {
            mode: Mode,
        }

        fn read<T: DeserializeOwned>(plan: &Value) -> Result<T> {
            serde_path_to_error::deserialize(plan)
                .map_err(|error| Error::invalid(format!("invalid plan: {error}")))
        }

        Ok(match read::<Tag>(plan)?.mode {
            Mode::Dag => Self::Dag(read(plan)?),
            Mode::Discussion => Self::Discussion(read(plan)?),
            Mode::Graph => {
                let mut graph: Graph = read(plan)?;
                graph.executor.role = Some("executor".into());
                Self::Graph(graph)
            }
        })
    }

    pub fn mode(&self) -> Mode {
        match self {
            Self::Dag(_) => Mode::Dag,
            Self::Graph(_) => Mode::Graph,
            Self::Discussion(_) => Mode::Discussion,
        }
    }

    /// Every node in the order given, a graph's executor first.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let (executor, others) = match self {
            Self::Dag(dag) => (None, &dag.nodes),
            Self::Graph(graph) => (Some(&*graph.executor), &graph.workers),
            Self::Discussion(discussion) => (None, &discussion.participants),
        };
        executor.into_iter().chain(others)
    }

    /// Every text that the plan gives to an agent.
    pub fn prompts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let (topic, executor, others) = match self {
            Self::Dag(dag) => (None, None, &mut dag.nodes),
            Self::Graph(graph) => (None, Some(&mut *graph.executor), &mut graph.workers),
            Self::Discussion(talk) => (Some(&mut talk.topic), None, &mut talk.participants),
        };
        let nodes = executor.into_iter().chain(others);
        nodes
            .flat_map(|node| node.input.iter_mut().chain(&mut node.system_prompt))
            .chain(topic)
    }

    /// A DAG's dependencies, a graph's routes, or each speaker to the chairman.
    pub fn edges(&self) -> Vec<Edge> {
        let edge = |from: &NodeId, to: &NodeId| Edge {
            from: from.clone(),
            to: to.clone(),
            label: None,
        };
        match self {
            Self::Dag(dag) => {
                let declared = dag.nodes.iter().flat_map(|node| {
                    let dependencies = node.depends_on.iter();
                    dependencies.map(|dependency| edge(dependency, &node.node_id))
                });
                declared.chain(dag.edges.iter().cloned()).collect()
            }
            Self::Graph(graph) => graph.communication_graph.edges.clone(),
            Self::Discussion(discussion) => self
                .nodes()
                .filter(|node| node.node_id != discussion.chairman)
                .map(|node| edge(&node.node_id, &discussion.chairman))
                .collect(),
        }
    }
}
