//! What a resume keeps of the attempt before it.

use std::collections::BTreeSet;

use super::order::Dependencies;
use crate::protocol::workflow::{
    Definition, Mode, NodeId, NodeState, NodeStatus, ResumeParams, Status, Strategy,
};
use crate::protocol::{Error, Result};

/// Resets the nodes that are to run again, and amends the shared context.
pub fn rewind(
    status: Status,
    definition: &mut Definition,
    states: &mut [NodeState],
    params: &ResumeParams,
) -> Result<()> {
    if status.is_live() {
        return Err(Error::invalid("the workflow is still running"));
    }
    let plan = &definition.plan;
    let index_of = |id: &NodeId| {
        let found = plan.nodes().position(|node| node.node_id == *id);
        found.ok_or_else(|| Error::invalid(format!("the plan has no node \"{id:.256}\"")))
    };
    let mut named = params
        .rerun_nodes
        .iter()
        .map(index_of)
        .collect::<Result<BTreeSet<_>>>()?;
    if let Strategy::Node(id) = &params.strategy {
        let node = index_of(id)?;
        named.insert(node);
        named.extend(Dependencies::of(plan).downstream(node));
    }
    if status == Status::Completed && named.is_empty() {
        return Err(Error::invalid(
            "the workflow has completed: name the nodes to run again in rerunNodes",
        ));
    }
    for (index, (node, state)) in plan.nodes().zip(states).enumerate() {
        let is_kept = match state.status {
            NodeStatus::Completed => true,
            NodeStatus::Skipped => params.strategy != Strategy::LastSuccessDependents,
            _ => false,
        };
        // A graph or a discussion lives in its sessions, which have ended.
        if !is_kept || named.contains(&index) || plan.mode() != Mode::Dag {
            *state = NodeState {
                total_usage: state.total_usage,
                ..NodeState::pending(node, state.iterations)
            };
        }
    }

    let (shared, patch) = (&mut definition.shared, params.shared_context_patch.clone());
    shared.files = patch.files.or(shared.files.take());
    shared.placement = patch.placement.or(shared.placement);
    let texts = [patch.text.or(shared.text.take()), params.feedback.clone()];
    shared.text = texts
        .into_iter()
        .flatten()
        .reduce(|text, feedback| format!("{text}\n\n{feedback}"));
    Ok(())
}
