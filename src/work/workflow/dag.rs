//! Runs each node once, as soon as its dependencies have ended.

use serde::{Deserialize, Serialize};

use super::nodes::{Context, Ended, Nodes};
use crate::protocol::workflow::{Dag, Ending, NodeState, NodeStatus, OnNodeFailure};

#[derive(Serialize, Deserialize)]
pub struct DagProgress {
    final_text: Option<String>,
}

impl DagProgress {
    /// A resume may have kept the final node.
    pub fn new(plan: &Dag, states: &[NodeState]) -> Self {
        let mut finals = states.iter().filter(|state| is_final(plan, state));
        Self {
            final_text: finals.find_map(NodeState::text).map(Into::into),
        }
    }

    pub fn advance(&mut self, context: &mut Context, nodes: &mut Nodes) -> Option<Ending> {
        for index in 0..nodes.statuses().len() {
            let status = |index: usize| nodes.statuses()[index];
            let has_ended = |&before: &usize| {
                !matches!(status(before), NodeStatus::Pending | NodeStatus::Running)
            };
            if nodes.has_room(context)
                && status(index) == NodeStatus::Pending
                && !nodes.is_asked(index)
                && context.dependencies.before(index).iter().all(has_ended)
            {
                nodes.ask(index);
            }
        }
        (!nodes.is_busy()).then(|| Ending::completed(self.final_text.take()))
    }

    pub fn turn_ended(
        &mut self,
        plan: &Dag,
        context: &mut Context,
        nodes: &mut Nodes,
        Ended { index, state, .. }: Ended,
    ) -> Option<Ending> {
        if is_final(plan, &state) {
            self.final_text = state.text().map(Into::into);
        }
        match (state.error, context.definition.policy.on_node_failure) {
            (Some(error), OnNodeFailure::FailWorkflow) => return Some(Ending::failed(error)),
            (Some(_), OnNodeFailure::SkipDependents) => {
                // A node that a resume kept shields those behind it, which may be running.
                let is_waiting = |index| nodes.statuses()[index] == NodeStatus::Pending;
                for doomed in context.dependencies.downstream_through(index, is_waiting) {
                    nodes.skip(context, doomed);
                }
            }
            _ => {}
        }
        self.advance(context, nodes)
    }
}

fn is_final(plan: &Dag, state: &NodeState) -> bool {
    plan.final_node_id.as_ref() == Some(&state.node_id)
}
