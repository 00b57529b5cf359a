//! The nodes of an attempt: the status of each, their sessions, and the turns asked of them.
//! A node is known by its index in the plan.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroU64, NonZeroUsize};
use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::order::Dependencies;
use crate::protocol::stream::{TurnStatus, Usage};
use crate::protocol::workflow::{
    Definition, Happening, Node, NodeResult, NodeState, NodeStatus, NodeUsage,
};
use crate::protocol::{SessionId, Time, TurnId, fit};
use crate::session::MAX_REPLY_BYTES;
use crate::work::engine::{Action, INTERRUPTED_BY_RESTART, TurnResult};

/// What the logic is given besides its state, and where it puts what it reports.
pub struct Context<'a> {
    pub definition: &'a Definition,
    pub dependencies: &'a Dependencies,
    /// The tenant's `max_running_turns`. More turns than that would only wait.
    pub max_turns: usize,
    pub now: Time,
    pub happenings: Vec<Happening>,
}

impl Context<'_> {
    pub fn report(&mut self, happening: Happening) {
        self.happenings.push(happening);
    }

    fn node(&self, index: usize) -> Option<&Node> {
        self.definition.plan.nodes().nth(index)
    }
}

/// When a limit that runs from `start` is reached.
pub fn deadline(start: Time, seconds: Option<NonZeroU64>) -> Option<Time> {
    Some(start.plus(Duration::from_secs(seconds?.get())))
}

/// Replies stay in the nodes' own rows, so that this is cheap to store at every step.
#[derive(Default, Serialize, Deserialize)]
pub struct Nodes {
    statuses: Vec<NodeStatus>,
    iterations: Vec<u32>,
    total_usages: Vec<Option<Usage>>,
    turns: BTreeMap<usize, NodeTurn>,
    sessions: BTreeMap<usize, SessionId>,
    closing: BTreeSet<SessionId>,
}

#[derive(Serialize, Deserialize)]
struct NodeTurn {
    id: TurnId,
    session: SessionId,
    started_at: Option<Time>,
    deadline: Option<Time>,
    is_overdue: bool,
}

/// A node whose turn has just ended.
pub struct Ended {
    pub index: usize,
    pub state: NodeState,
    /// Empty unless the turn completed. Unlike the state's text, it is not cut to a frame.
    pub reply: String,
}

impl Nodes {
    pub fn new(states: &[NodeState]) -> Self {
        let running = |(index, state): (usize, &NodeState)| {
            let turn = NodeTurn {
                id: state.turn_id.clone()?,
                session: state.session_id.clone()?,
                started_at: state.started_at,
                deadline: None,
                is_overdue: false,
            };
            (state.status == NodeStatus::Running).then_some((index, turn))
        };
        Self {
            statuses: states.iter().map(|state| state.status).collect(),
            iterations: states.iter().map(|state| state.iterations).collect(),
            total_usages: states.iter().map(|state| state.total_usage).collect(),
            turns: states.iter().enumerate().filter_map(running).collect(),
            ..Self::default()
        }
    }

    pub fn statuses(&self) -> &[NodeStatus] {
        &self.statuses
    }

    pub fn is_asked(&self, index: usize) -> bool {
        self.turns.contains_key(&index)
    }

    pub fn is_busy(&self) -> bool {
        !self.turns.is_empty()
    }

    pub fn has_room(&self, context: &Context) -> bool {
        let asked = context.definition.policy.max_parallel;
        self.turns.len()
            < context
                .max_turns
                .min(asked.map_or(usize::MAX, NonZeroUsize::get))
    }

    pub fn open_sessions(&self) -> usize {
        self.sessions.len() + self.closing.len()
    }

    pub fn index_of(&self, turn: &TurnId) -> Option<usize> {
        let found = self.turns.iter().find(|(_, asked)| asked.id == *turn);
        found.map(|(&index, _)| index)
    }

    /// Asks a node for a turn, in the session that it has or in a new one.
    pub fn ask(&mut self, index: usize) {
        let session = self.sessions.entry(index).or_insert_with(SessionId::mint);
        let turn = NodeTurn {
            id: TurnId::mint(),
            session: session.clone(),
            started_at: None,
            deadline: None,
            is_overdue: false,
        };
        self.turns.insert(index, turn);
    }

    pub fn turn_started(&mut self, context: &mut Context, id: &TurnId) -> Option<()> {
        let index = self.index_of(id)?;
        let turn = self.turns.get_mut(&index);
        let turn = turn.filter(|turn| turn.started_at.is_none())?;
        let limit = context.definition.policy.per_node_timeout_seconds;
        (turn.started_at, turn.deadline) = (Some(context.now), deadline(context.now, limit));
        self.iterations[index] += 1;
        let state = self.state(context, index, NodeStatus::Running)?;
        self.report(context, index, state);
        Some(())
    }

    /// Gives nothing for a turn that never started and has not failed. While `is_cancelling`, a
    /// turn that does not complete counts as cancelled.
    pub fn turn_ended(
        &mut self,
        context: &mut Context,
        id: &TurnId,
        result: TurnResult,
        is_cancelling: bool,
    ) -> Option<Ended> {
        let index = self.index_of(id)?;
        let mut state = self.state(context, index, NodeStatus::Completed)?;
        let turn = self.turns.remove(&index)?;
        let mut reply = String::new();
        match result {
            TurnResult::Ran(mut ran) => {
                if turn.is_overdue && ran.status != TurnStatus::Completed {
                    let limit = context.definition.policy.per_node_timeout_seconds;
                    let limit = limit.map_or(0, NonZeroU64::get);
                    ran.text = format!("the turn passed its limit of {limit} s");
                    ran.status = TurnStatus::Timeout;
                }
                let usages = [state.total_usage, ran.usage];
                state.total_usage = usages.into_iter().flatten().reduce(Add::add);
                self.total_usages[index] = state.total_usage;
                if ran.status == TurnStatus::Completed {
                    reply = ran.whole().into();
                }
                // The nodes share a limit, since a status or a join holds all their replies at once.
                fit::cut(&mut ran.text, MAX_REPLY_BYTES / self.statuses.len());
                state.error = ran.failure();
                let took = context.now.since(turn.started_at.unwrap_or(context.now));
                state.result = Some(NodeResult {
                    text: state.error.clone().unwrap_or(ran.text),
                    status: ran.status,
                    usage: NodeUsage {
                        tokens: ran.usage,
                        duration_ms: u64::try_from(took.as_millis()).unwrap_or(u64::MAX),
                    },
                });
            }
            TurnResult::Refused(error) => state.error = Some(error),
            TurnResult::Withdrawn if turn.started_at.is_none() => return None,
            TurnResult::Withdrawn => state.error = Some(INTERRUPTED_BY_RESTART.into()),
        }
        match state.error {
            Some(_) if is_cancelling => (state.status, state.error) = (NodeStatus::Cancelled, None),
            Some(_) => state.status = NodeStatus::Failed,
            None => {}
        }
        state.completed_at = Some(context.now);
        self.report(context, index, state.clone());
        Some(Ended {
            index,
            state,
            reply,
        })
    }

    pub fn skip(&mut self, context: &mut Context, index: usize) {
        if let Some(state) = self.state(context, index, NodeStatus::Skipped) {
            self.report(context, index, state);
        }
    }

    pub fn mark_overdue(&mut self, now: Time) {
        for turn in self.turns.values_mut() {
            turn.is_overdue |= turn.deadline.is_some_and(|deadline| deadline <= now);
        }
    }

    pub fn close(&mut self, index: usize) {
        self.closing.extend(self.sessions.remove(&index));
    }

    pub fn close_all(&mut self) {
        let sessions = std::mem::take(&mut self.sessions);
        self.closing.extend(sessions.into_values());
    }

    pub fn closed(&mut self, session: &SessionId) {
        self.closing.remove(session);
    }

    /// `wind_down` gives what is asked of every turn, if the attempt is ending.
    pub fn actions<Task>(
        &self,
        wind_down: Option<fn(TurnId) -> Action<Task>>,
    ) -> Vec<Action<Task>> {
        let mut actions = Vec::from_iter(self.closing.iter().cloned().map(Action::Close));
        for turn in self.turns.values() {
            actions.push(Action::Turn(turn.session.clone(), turn.id.clone()));
            actions.extend(wind_down.map(|action| action(turn.id.clone())));
            match turn.is_overdue {
                true => actions.push(Action::Interrupt(turn.id.clone())),
                false => actions.extend(turn.deadline.map(Action::Timer)),
            }
        }
        actions
    }

    fn state(&self, context: &Context, index: usize, status: NodeStatus) -> Option<NodeState> {
        let turn = self.turns.get(&index);
        let turn = turn.filter(|turn| turn.started_at.is_some());
        Some(NodeState {
            status,
            session_id: turn.map(|turn| turn.session.clone()),
            turn_id: turn.map(|turn| turn.id.clone()),
            started_at: turn.and_then(|turn| turn.started_at),
            total_usage: self.total_usages[index],
            ..NodeState::pending(context.node(index)?, self.iterations[index])
        })
    }

    fn report(&mut self, context: &mut Context, index: usize, state: NodeState) {
        self.statuses[index] = state.status;
        context.report(Happening::Node(index, state));
    }
}
