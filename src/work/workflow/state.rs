//! An attempt at a workflow as plain logic: what the three modes share.
//!
//! It follows its plan until it has an ending. Then its turns end, its sessions are closed, its
//! worktrees are tidied, and the ending is reported.

use serde::{Deserialize, Serialize};

use super::dag::DagProgress;
use super::directive::Directive;
use super::discussion::DiscussionProgress;
use super::graph::{GraphProgress, OpenReview};
use super::nodes::{Context, Ended, Nodes, deadline};
use crate::protocol::Time;
use crate::protocol::workflow::{
    Definition, Ending, Happening, KeptWorktree, NodeState, Plan, Review, Status,
};
use crate::session::Audience;
use crate::work::engine::{Action, Agenda, INTERRUPTED_BY_RESTART, Input};

#[derive(Serialize, Deserialize)]
pub struct State {
    pub audience: Audience,
    pub nodes: Nodes,
    /// None for an attempt that was abandoned.
    pub progress: Option<Progress>,
    deadline: Option<Time>,
    phase: Phase,
}

#[derive(Serialize, Deserialize)]
pub enum Progress {
    Dag(DagProgress),
    Graph(GraphProgress),
    Discussion(DiscussionProgress),
}

#[derive(Serialize, Deserialize)]
enum Phase {
    /// Its request may not have been answered yet, so it reports nothing.
    New,
    Running,
    /// Nothing new starts, and running turns finish.
    Draining(Ending),
    /// Running turns are interrupted.
    Stopping(Ending),
    Closing(Ending),
    Ended,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    Review(OpenReview),
    TidyWorktrees,
}

#[derive(Clone, Debug)]
pub enum Report {
    Reviewed(String, Review),
    Tidied(Vec<KeptWorktree>),
}

impl State {
    /// `states` has the nodes that a resume keeps as they were, and the others pending.
    pub fn new(
        definition: &Definition,
        states: &[NodeState],
        audience: Audience,
        now: Time,
    ) -> Self {
        Self {
            audience,
            nodes: Nodes::new(states),
            progress: Some(match &definition.plan {
                Plan::Dag(plan) => Progress::Dag(DagProgress::new(plan, states)),
                Plan::Graph(_) => Progress::Graph(GraphProgress::default()),
                Plan::Discussion(_) => Progress::Discussion(DiscussionProgress::default()),
            }),
            deadline: deadline(now, definition.policy.timeout_seconds),
            phase: Phase::New,
        }
    }

    /// For an attempt that cannot go on. It learns how its turns ended, and fails.
    pub fn abandoned(states: &[NodeState]) -> Self {
        Self {
            audience: Audience::Owner,
            nodes: Nodes::new(states),
            progress: None,
            deadline: None,
            phase: Phase::Stopping(Ending::failed(INTERRUPTED_BY_RESTART)),
        }
    }

    pub fn apply(&mut self, context: &mut Context, input: Input<Report>) {
        match input {
            Input::Tick => self.tick(context),
            Input::Cancel(reason) => self.stop(Ending::cancelled(reason)),
            Input::TurnStarted(turn, _) => drop(self.nodes.turn_started(context, &turn)),
            Input::TurnEnded(turn, result) => {
                let is_cancelling = matches!(&self.phase, Phase::Stopping(ending) if ending.status != Status::Failed);
                if let Some(ended) = self.nodes.turn_ended(context, &turn, result, is_cancelling) {
                    self.turn_ended(context, ended);
                }
            }
            Input::Closed(session) => self.nodes.closed(&session),
            Input::Report(Report::Reviewed(id, review)) => {
                if let (Phase::Running, Some(Progress::Graph(graph)), Plan::Graph(plan)) =
                    (&self.phase, &mut self.progress, &context.definition.plan)
                    && let Some(ending) =
                        graph.reviewed(plan, context, &mut self.nodes, (&id, review))
                {
                    self.phase = Phase::Draining(ending);
                }
            }
            Input::Report(Report::Tidied(worktrees_kept)) => {
                if let Phase::Closing(ending) = &self.phase {
                    context.report(Happening::Ended(Ending {
                        worktrees_kept,
                        ..ending.clone()
                    }));
                    self.phase = Phase::Ended;
                }
            }
        }
        if let Phase::Draining(ending) | Phase::Stopping(ending) = &self.phase
            && !self.nodes.is_busy()
        {
            if let Some(Progress::Discussion(discussion)) = &self.progress {
                context.report(discussion.termination());
            }
            self.nodes.close_all();
            self.phase = Phase::Closing(ending.clone());
        }
    }

    pub fn agenda(&self) -> Agenda<Task> {
        let timer = self.deadline.map(Action::Timer);
        let review = self.review().map(|(open, _)| Task::Review(open.clone()));
        let (wind_down, more): (Option<fn(_) -> _>, _) = match &self.phase {
            Phase::New | Phase::Ended => return Agenda::new(),
            Phase::Running => (None, [timer, review.map(Action::Task)]),
            Phase::Draining(_) => (Some(Action::Withdraw), [timer, None]),
            Phase::Stopping(_) => (Some(Action::Interrupt), [None, None]),
            Phase::Closing(_) => {
                let tidy = Some(Action::Task(Task::TidyWorktrees));
                (
                    None,
                    [tidy.filter(|_| self.nodes.open_sessions() == 0), None],
                )
            }
        };
        let actions = self.nodes.actions(wind_down).into_iter();
        actions.chain(more.into_iter().flatten()).collect()
    }

    pub fn review(&self) -> Option<(&OpenReview, &Directive)> {
        match &self.progress {
            Some(Progress::Graph(graph)) => graph.review(),
            _ => None,
        }
    }

    fn tick(&mut self, context: &mut Context) {
        self.nodes.mark_overdue(context.now);
        if self
            .deadline
            .is_some_and(|deadline| deadline <= context.now)
        {
            let limit = context
                .definition
                .policy
                .timeout_seconds
                .map_or(0, u64::from);
            self.stop(Ending::timeout(format!(
                "the workflow passed its limit of {limit} s"
            )));
        }
        if !matches!(self.phase, Phase::New) {
            return;
        }
        self.phase = Phase::Running;
        match (&mut self.progress, &context.definition.plan) {
            (Some(Progress::Dag(dag)), _) => {
                let ending = dag.advance(context, &mut self.nodes);
                self.phase = ending.map_or(Phase::Running, Phase::Draining);
            }
            (Some(Progress::Discussion(discussion)), Plan::Discussion(plan)) => {
                discussion.begin_round(plan, context, &mut self.nodes);
            }
            _ => GraphProgress::begin(&mut self.nodes),
        }
    }

    /// The first stop stands, and one that comes after the last turn is too late.
    fn stop(&mut self, ending: Ending) {
        if matches!(self.phase, Phase::New | Phase::Running | Phase::Draining(_)) {
            self.phase = Phase::Stopping(ending);
        }
    }

    fn turn_ended(&mut self, context: &mut Context, ended: Ended) {
        let nodes = &mut self.nodes;
        if let Plan::Dag(_) = context.definition.plan {
            nodes.close(ended.index);
        }
        let (Phase::Running, Some(progress)) = (&self.phase, &mut self.progress) else {
            return;
        };
        let ending = match (progress, &context.definition.plan) {
            (Progress::Dag(dag), Plan::Dag(plan)) => dag.turn_ended(plan, context, nodes, ended),
            (Progress::Graph(graph), Plan::Graph(plan)) => {
                graph.turn_ended(plan, context, nodes, ended)
            }
            (Progress::Discussion(discussion), Plan::Discussion(plan)) => {
                discussion.turn_ended(plan, context, nodes, ended)
            }
            _ => Some(Ending::failed(
                "the stored state does not belong to the plan",
            )),
        };
        self.phase = ending.map_or(Phase::Running, Phase::Draining);
    }
}

#[cfg(test)]
mod tests;
