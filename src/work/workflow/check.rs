//! What makes a plan runnable. Whatever can be refused is refused here, before anything runs.

use std::collections::HashSet;

use super::order::Dependencies;
use crate::protocol::params::check_id;
use crate::protocol::workflow::{Definition, Node, NodeId, Plan};
use crate::protocol::{Error, Result};

const MAX_NODES: usize = 1000;
const MAX_ROUNDS: u32 = 1000;
const MAX_SHARED_FILES: usize = 100;

pub fn check(definition: &Definition) -> Result<()> {
    let plan = &definition.plan;
    if plan.nodes().count() > MAX_NODES {
        return refuse(format!("a plan may have at most {MAX_NODES} nodes"));
    }
    if definition.shared.files.as_ref().map_or(0, Vec::len) > MAX_SHARED_FILES {
        return refuse(format!("at most {MAX_SHARED_FILES} files may be shared"));
    }
    let mut ids = HashSet::new();
    for node in plan.nodes() {
        check_node(node, definition)?;
        if !ids.insert(&node.node_id) {
            return refuse(format!("two nodes have the nodeId {:?}", &*node.node_id));
        }
    }
    let known = |field: &str, id: &NodeId| match ids.contains(id) {
        true => Ok(()),
        false => refuse(format!("{field} names the unknown node \"{id:.256}\"")),
    };
    for dependency in plan.nodes().flat_map(|node| &node.depends_on) {
        known("dependsOn", dependency)?;
    }
    if let Plan::Discussion(discussion) = plan {
        known("chairman", &discussion.chairman)?;
    }
    for edge in plan.edges() {
        known("an edge", &edge.from)?;
        known("an edge", &edge.to)?;
    }
    match plan {
        Plan::Dag(dag) if dag.nodes.is_empty() => refuse("nodes must not be empty"),
        Plan::Dag(dag) => {
            if let Some(last) = &dag.final_node_id {
                known("finalNodeId", last)?;
            }
            match Dependencies::of(plan).node_in_cycle() {
                Some(node) => refuse(format!(
                    "the node {:?} depends on itself through a cycle",
                    &*dag.nodes[node].node_id
                )),
                None => Ok(()),
            }
        }
        Plan::Graph(graph) if graph.workers.is_empty() => refuse("workers must not be empty"),
        Plan::Graph(graph) => check_rounds("maxIterations", graph.max_rounds()),
        Plan::Discussion(discussion) if discussion.participants.len() < 2 => {
            refuse("participants must hold the chairman and at least one speaker")
        }
        Plan::Discussion(discussion) => check_rounds("maxRounds", discussion.max_rounds()),
    }
}

fn check_node(node: &Node, definition: &Definition) -> Result<()> {
    let (own, inherited) = (&node.location, &definition.location);
    let names = [
        ("nodeId", Some(&*node.node_id)),
        ("agent", Some(&*node.agent)),
        ("model", Some(&*node.model)),
        ("role", node.role.as_deref()),
    ];
    for (field, name) in names {
        if name == Some("") {
            return refuse(format!("a node's {field} must not be empty"));
        }
        check_id(field, name.unwrap_or_default())?;
    }
    if let Some(key) = own
        .worktree_key
        .as_ref()
        .or(inherited.worktree_key.as_ref())
    {
        check_id("worktreeId", key)?;
    }
    if own.project.is_none() && inherited.project.is_none() {
        return refuse(format!(
            "the node {:?} has no project, and neither has the workflow",
            &*node.node_id
        ));
    }
    Ok(())
}

fn check_rounds(field: &str, rounds: u32) -> Result<()> {
    if rounds > MAX_ROUNDS {
        return refuse(format!("{field} may be at most {MAX_ROUNDS}"));
    }
    Ok(())
}

fn refuse(why: impl std::fmt::Display) -> Result<()> {
    Err(Error::invalid(format!("invalid plan: {why}")))
}
