//! An executor that directs workers, round by round.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::directive::{self, Directive, Order};
use super::nodes::{Context, Ended, Nodes};
use super::prompt::{self, Remark};
use crate::protocol::workflow::{Ending, Graph, Happening, Mode, NodeId, OnNodeFailure, Review};
use crate::protocol::{Time, fit};
use crate::session::MAX_REPLY_BYTES;

/// The executor's index among the nodes.
const EXECUTOR: usize = 0;

#[derive(Default, Serialize, Deserialize)]
pub struct GraphProgress {
    round: u32,
    /// The executor's last reply.
    reply: String,
    /// What is left of that reply. While this is empty, the turn is the executor's.
    directives: VecDeque<Directive>,
    /// How many targets of the first directive have been dealt with.
    targets_done: usize,
    /// Of this round, or of the last one while the executor has its turn.
    results: Vec<Remark>,
    review: Option<OpenReview>,
}

/// A review keeps its id and its deadline when it is asked again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OpenReview {
    pub id: String,
    pub asked_at: Time,
}

impl GraphProgress {
    pub fn begin(nodes: &mut Nodes) {
        nodes.ask(EXECUTOR);
    }

    pub fn review(&self) -> Option<(&OpenReview, &Directive)> {
        self.review.as_ref().zip(self.directives.front())
    }

    pub fn prompt(&self, plan: &Graph, input: Option<&str>) -> String {
        let directive = self.directives.front();
        match directive.and_then(|directive| directive.order.assignment()) {
            Some(assignment) => [assignment.prefix, assignment.message].concat(),
            None if self.round == 0 => prompt::executor_opening(plan, input),
            None => prompt::executor_results(self.round, plan.max_rounds(), &self.results),
        }
    }

    pub fn turn_ended(
        &mut self,
        plan: &Graph,
        context: &mut Context,
        nodes: &mut Nodes,
        Ended { state, reply, .. }: Ended,
    ) -> Option<Ending> {
        let is_executors = self.directives.is_empty();
        let is_vital = is_executors
            || context.definition.policy.on_node_failure == OnNodeFailure::FailWorkflow;
        if let Some(error) = state.error.as_ref().filter(|_| is_vital) {
            return Some(Ending::failed(error));
        }
        if is_executors {
            let directives = directive::find(&reply);
            self.reply = state.text().unwrap_or_default().into();
            if let Some(ending) = self.verdict(plan, &directives) {
                return Some(ending);
            }
            (self.directives, self.results) = (directives.into(), Vec::new());
            self.round += 1;
            context.report(Happening::RoundStarted {
                iteration: self.round,
                mode: Mode::Graph,
                participants: None,
            });
        } else {
            // One worker may be asked many times in a round.
            let used: usize = self.results.iter().map(|remark| remark.text.len()).sum();
            let mut remark = Remark::of(&state);
            fit::cut(&mut remark.text, MAX_REPLY_BYTES.saturating_sub(used));
            self.results.push(remark);
        }
        self.carry_on(plan, context, nodes);
        None
    }

    pub fn reviewed(
        &mut self,
        plan: &Graph,
        context: &mut Context,
        nodes: &mut Nodes,
        (id, review): (&str, Review),
    ) -> Option<Ending> {
        self.review.take_if(|open| open.id == id)?;
        context.report(Happening::ReviewResolved(review.clone()));
        if review.approved {
            let text = review.feedback.unwrap_or_else(|| self.reply.clone());
            return Some(Ending::completed(Some(text)));
        }
        self.results.push(Remark::rejection(&review));
        self.directives.pop_front();
        self.carry_on(plan, context, nodes);
        None
    }

    /// Asks the round's next worker or reviewer, or else gives the executor the results.
    fn carry_on(&mut self, plan: &Graph, context: &mut Context, nodes: &mut Nodes) {
        let (reachable, executor, iteration) =
            (reachable(plan), &plan.executor.node_id, self.round);
        while let Some(Directive { order, reason }) = self.directives.front() {
            if let Order::HumanReview(order) = order {
                self.review = Some(OpenReview {
                    id: format!("int_{}", uuid::Uuid::new_v4().simple()),
                    asked_at: context.now,
                });
                return context.report(Happening::ReviewRequested {
                    title: order.title.clone(),
                    summary: order.summary.clone(),
                    artifacts: order.artifacts.clone(),
                    reason: reason.clone(),
                });
            }
            let assignment = order.assignment();
            let (kind, targets) = assignment.map_or(("", &[][..]), |to| (to.kind, to.targets));
            for to in targets.iter().skip(self.targets_done) {
                self.targets_done += 1;
                let Some(&index) = reachable.get(to) else {
                    continue;
                };
                context.report(Happening::Decision {
                    executor: executor.clone(),
                    kind,
                    to: to.clone(),
                    reason: reason.clone(),
                    iteration,
                });
                context.report(Happening::Route {
                    from: executor.clone(),
                    to: to.clone(),
                    kind,
                    iteration,
                });
                return nodes.ask(index);
            }
            self.directives.pop_front();
            self.targets_done = 0;
        }
        context.report(Happening::WorkersAnswered {
            iteration,
            worker_count: self.results.len(),
        });
        nodes.ask(EXECUTOR);
    }

    /// The ending that the executor's reply amounts to, if it does not start a round.
    fn verdict(&self, plan: &Graph, directives: &[Directive]) -> Option<Ending> {
        let (reachable, mut has_work) = (reachable(plan), false);
        for Directive { order, .. } in directives {
            if let Order::Done { final_summary } = order {
                let text = final_summary.as_ref().filter(|text| !text.is_empty());
                return Some(Ending::completed(Some(text.unwrap_or(&self.reply).clone())));
            }
            let targets = order.assignment().map(|assignment| assignment.targets);
            has_work |= targets.is_none_or(|all| all.iter().any(|to| reachable.contains_key(to)));
        }
        let error = if self.round == plan.max_rounds() {
            "max_iterations: the executor was not done after its last round"
        } else if directives.is_empty() {
            "no_directive: the executor's reply holds no usable directive"
        } else if !has_work {
            "no_valid_targets: no edge leads to a node that the executor addressed"
        } else {
            return None;
        };
        Some(Ending {
            termination_reason: error.split(':').next().map(Into::into),
            final_text: Some(self.reply.clone()),
            ..Ending::failed(error)
        })
    }
}

/// The indexes of the nodes that an edge leads to from the executor.
fn reachable(plan: &Graph) -> HashMap<&NodeId, usize> {
    let nodes = std::iter::once(&*plan.executor).chain(&plan.workers);
    let indexes: HashMap<_, _> = nodes.map(|node| &node.node_id).zip(0..).collect();
    let routes = &plan.communication_graph;
    let edges = routes.edges.iter();
    edges
        .filter(|edge| edge.from == plan.executor.node_id)
        .filter_map(|edge| Some((&edge.to, *indexes.get(&edge.to)?)))
        .filter(|&(_, index)| index != EXECUTOR || routes.allow_self_loop)
        .collect()
}
