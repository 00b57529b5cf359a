//! An executor that directs workers, round by round.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::attempt::{Attempt, Halt};
use super::directive::{self, Directive, Order};
use super::member::Member;
use super::prompt::{self, Remark};
use super::review;
use crate::protocol::workflow::{Ending, Graph, Happening, Mode, NodeId, OnNodeFailure};

/// The executor's place among the members.
const EXECUTOR: usize = 0;

pub async fn run(
    attempt: &Attempt,
    plan: &Graph,
    members: &mut [Member<'_>],
) -> Result<Ending, Halt> {
    let (reach, max_rounds) = (reach(attempt, plan), plan.max_rounds());
    let mut input = prompt::executor_opening(plan, attempt.definition.input.as_deref());
    let mut iteration = 0;
    loop {
        let reply = members[EXECUTOR].vital_turn(input).await?;
        let directives = directive::find(&reply);
        if let Some(ending) = verdict(&directives, &reply, &reach, iteration == max_rounds) {
            return Ok(ending);
        }
        iteration += 1;
        let round = Round {
            attempt,
            executor: &plan.executor.node_id,
            reach: &reach,
            iteration,
        };
        input = match round.run(&directives, members).await? {
            ControlFlow::Continue(results) => {
                prompt::executor_results(iteration, max_rounds, &results)
            }
            ControlFlow::Break(feedback) => return Ok(Ending::completed(feedback.or(Some(reply)))),
        };
    }
}

/// The places of the nodes that an edge leads to from the executor.
type Reach<'a> = HashMap<&'a NodeId, usize>;

fn reach<'a>(attempt: &Attempt, plan: &'a Graph) -> Reach<'a> {
    let nodes = attempt.definition.plan.nodes();
    let places: HashMap<_, _> = nodes.map(|node| &node.node_id).zip(0..).collect();
    let routes = &plan.communication_graph;
    let outgoing = routes
        .edges
        .iter()
        .filter(|edge| edge.from == plan.executor.node_id);
    outgoing
        .filter_map(|edge| Some((&edge.to, *places.get(&edge.to)?)))
        .filter(|&(_, place)| place != EXECUTOR || routes.allow_self_loop)
        .collect()
}

/// The ending that a reply amounts to, if it does not start a round.
fn verdict(
    directives: &[Directive],
    reply: &str,
    reach: &Reach,
    is_out_of_rounds: bool,
) -> Option<Ending> {
    let mut has_work = false;
    for Directive { order, .. } in directives {
        if let Order::Done { final_summary } = order {
            let text = final_summary.as_deref().filter(|text| !text.is_empty());
            return Some(Ending::completed(Some(text.unwrap_or(reply).into())));
        }
        let assignment = order.assignment();
        has_work |= assignment
            .is_none_or(|assignment| assignment.targets.iter().any(|to| reach.contains_key(to)));
    }
    let (reason, cause) = if is_out_of_rounds {
        (
            "max_iterations",
            "the executor was not done after its last round",
        )
    } else if directives.is_empty() {
        (
            "no_directive",
            "the executor's reply holds no usable directive",
        )
    } else if !has_work {
        (
            "no_valid_targets",
            "no edge leads to a node that the executor addressed",
        )
    } else {
        return None;
    };
    Some(Ending {
        termination_reason: Some(reason),
        final_text: Some(reply.into()),
        ..Ending::failed(format!("{reason}: {cause}"))
    })
}

struct Round<'a> {
    attempt: &'a Attempt,
    executor: &'a NodeId,
    reach: &'a Reach<'a>,
    iteration: u32,
}

impl Round<'_> {
    /// Goes on with the results, or breaks with the feedback of a reviewer who approved.
    async fn run(
        &self,
        directives: &[Directive],
        members: &mut [Member<'_>],
    ) -> Result<ControlFlow<Option<String>, Vec<Remark>>, Halt> {
        let &Self {
            attempt,
            executor,
            iteration,
            ..
        } = self;
        let (mode, participants) = (Mode::Graph, None);
        attempt
            .report(Happening::RoundStarted {
                iteration,
                mode,
                participants,
            })
            .await?;
        let mut results = Vec::new();
        for Directive { order, reason } in directives {
            let reason = reason.as_deref();
            if let Order::HumanReview(order) = order {
                let review = review::ask(attempt, order, reason).await?;
                if review.approved {
                    return Ok(ControlFlow::Break(review.feedback));
                }
                results.push(Remark::rejection(&review));
            }
            let Some(assignment) = order.assignment() else {
                continue;
            };
            for to in assignment.targets {
                let (kind, Some(&place)) = (assignment.kind, self.reach.get(to)) else {
                    continue;
                };
                attempt
                    .report(Happening::Decision {
                        executor,
                        kind,
                        to,
                        reason,
                        iteration,
                    })
                    .await?;
                attempt
                    .report(Happening::Route {
                        from: executor,
                        to,
                        kind,
                        iteration,
                    })
                    .await?;
                results.push(
                    self.work(&mut members[place], assignment.input.clone())
                        .await?,
                );
            }
        }
        let worker_count = results.len();
        attempt
            .report(Happening::WorkersAnswered {
                iteration,
                worker_count,
            })
            .await?;
        Ok(ControlFlow::Continue(results))
    }

    async fn work(&self, worker: &mut Member<'_>, input: String) -> Result<Remark, Halt> {
        match self.attempt.definition.policy.on_node_failure {
            OnNodeFailure::FailWorkflow => drop(worker.vital_turn(input).await?),
            OnNodeFailure::SkipDependents | OnNodeFailure::Continue => worker.turn(input).await?,
        }
        Ok(Remark::of(&worker.state))
    }
}
