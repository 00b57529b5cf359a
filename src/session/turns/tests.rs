//! Random sends, stops, agent events and crashes. The agent here says anything at any time.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;
use crate::protocol::session::Verbosity;
use crate::protocol::stream::Source;

#[derive(Clone, Debug)]
enum Step {
    Send(WhenBusy),
    Dispatch,
    Steer,
    Taken(usize),
    Joined(usize),
    Declined(usize),
    Unsolicited,
    TurnEnded,
    /// The provider refuses, and the agent is stopped until the reset.
    QuotaWait,
    Stop(usize),
    AgentGone,
    DaemonCrash,
    /// A crash after a send was stored, and before the next checkpoint.
    CrashAfterSend(WhenBusy),
    PowerCut,
}

fn step() -> impl Strategy<Value = Step> {
    let recent = || 0..3usize;
    prop_oneof![
        3 => Just(Step::Send(WhenBusy::Queue)),
        2 => Just(Step::Send(WhenBusy::Inject)),
        1 => Just(Step::Send(WhenBusy::Interrupt)),
        5 => Just(Step::Dispatch),
        4 => Just(Step::Steer),
        4 => recent().prop_map(Step::Taken),
        2 => recent().prop_map(Step::Joined),
        1 => recent().prop_map(Step::Declined),
        1 => Just(Step::Unsolicited),
        3 => Just(Step::TurnEnded),
        1 => (0..6usize).prop_map(Step::Stop),
        1 => Just(Step::QuotaWait),
        1 => Just(Step::AgentGone),
        2 => Just(Step::DaemonCrash),
        1 => prop::sample::select(vec![WhenBusy::Queue, WhenBusy::Inject, WhenBusy::Interrupt]).prop_map(Step::CrashAfterSend),
        1 => Just(Step::PowerCut),
    ]
}

/// The turns, with what the store and the agent know of them.
#[derive(Default)]
struct World {
    turns: Turns,
    accepted: Vec<TurnRecord>,
    inputs: Vec<(InputId, TurnId)>,
    dispatched: BTreeSet<TurnId>,
    /// The agent has confirmed these.
    run: BTreeSet<TurnId>,
    ended: BTreeMap<TurnId, TurnStatus>,
    /// Turns of the plain queue, as each first went to the agent.
    order: Vec<TurnId>,
}

impl World {
    fn accept(&mut self, lane: WhenBusy, source: Option<Source>) -> TurnRecord {
        let id = format!("{:04}", self.accepted.len()).into();
        let verbosity = Verbosity::Final;
        let record = TurnRecord {
            quota_wait: None,
            id,
            lane,
            verbosity,
            source,
        };
        self.accepted.push(record.clone());
        record
    }

    fn give(&mut self, turn: &TurnRecord) -> InputId {
        let id = &turn.id;
        assert!(!self.run.contains(id), "{id} would run twice");
        assert!(!self.ended.contains_key(id), "{id} would run after its end");
        assert!(
            self.dispatched.insert(id.clone()),
            "the agent already has {id}"
        );
        if turn.lane == WhenBusy::Queue && !self.order.contains(id) {
            self.order.push(id.clone());
        }
        let input = InputId::from(self.inputs.len().to_string());
        self.inputs.push((input.clone(), id.clone()));
        input
    }

    fn recent(&self, back: usize) -> Option<(InputId, TurnId)> {
        self.inputs.iter().rev().nth(back).cloned()
    }

    fn store(&mut self, moved: Moved) {
        for Ended { turn, ending, .. } in moved.ended {
            assert_eq!(
                self.ended.insert(turn.id.clone(), ending.status),
                None,
                "{} ended twice",
                turn.id
            );
        }
        for id in moved.requeued {
            assert!(self.dispatched.remove(&id));
        }
    }

    fn stop(&mut self, id: &TurnId) {
        let moved = self.turns.stop(id, Ending::interrupted("asked"));
        self.store(moved);
    }

    fn restart(&mut self, checkpoint: Turns) {
        let open = (self.accepted.iter()).filter(|turn| !self.ended.contains_key(&turn.id));
        let stored = open
            .map(|turn| (turn.clone(), self.dispatched.contains(&turn.id)))
            .collect();
        let current = self.turns.current().map(|turn| turn.id.clone());
        self.turns = serde_json::from_str(&serde_json::to_string(&checkpoint).unwrap()).unwrap();
        let moved = self.turns.restore(stored, current.as_ref(), "crash");
        self.store(moved);
    }

    fn apply(&mut self, step: &Step) -> Option<()> {
        match *step {
            Step::Send(lane) => {
                let record = self.accept(lane, None);
                let moved = self.turns.admit(Turn::new(record, false));
                self.store(moved);
            }
            Step::Dispatch => {
                let turn = (**self.turns.current().filter(|turn| !turn.is_with_agent())?).clone();
                let input = self.give(&turn);
                self.turns.dispatch(input);
            }
            Step::Steer => {
                let turn = (**self.turns.next_steer()?).clone();
                let input = self.give(&turn);
                self.turns.hand_over(&turn.id, Some(input));
            }
            Step::Taken(back) => {
                let (input, id) = self.recent(back)?;
                self.turns.taken(&input).then(|| self.run.insert(id))?;
            }
            Step::Joined(back) => {
                let (input, id) = self.recent(back)?;
                self.turns.joined(&input)?;
                self.run.insert(id);
            }
            Step::Declined(back) => {
                let moved = self.turns.declined(&self.recent(back)?.0);
                self.store(moved);
            }
            Step::Unsolicited => {
                let record = self.accept(WhenBusy::Queue, Some(Source::Cron));
                match self.turns.unsolicited(record.clone()) {
                    true => drop(self.dispatched.insert(record.id)),
                    false => drop(self.accepted.pop()),
                }
            }
            Step::TurnEnded => {
                let was_stopping = self.turns.running()?.is_stopping();
                let moved = self.turns.finish(Ending::new(TurnStatus::Completed, None));
                let expected = if was_stopping {
                    TurnStatus::Interrupted
                } else {
                    TurnStatus::Completed
                };
                assert!(
                    moved
                        .ended
                        .iter()
                        .all(|ended| ended.ending.status == expected)
                );
                self.store(moved);
            }
            Step::QuotaWait => {
                let wait = QuotaWait {
                    until: Time(0),
                    refusals: 1,
                    usage: None,
                };
                self.turns.suspend(wait).then_some(())?;
                let id = self.turns.current()?.id.clone();
                self.accepted
                    .iter_mut()
                    .find(|turn| turn.id == id)?
                    .quota_wait = Some(wait);
                // What it is given next is only the word to continue.
                assert!(self.dispatched.remove(&id) && self.run.remove(&id));
                self.apply(&Step::AgentGone);
                assert!(!self.ended.contains_key(&id), "{id} ended with its agent");
            }
            Step::Stop(back) => self.stop(&self.accepted.iter().rev().nth(back)?.id.clone()),
            Step::AgentGone => {
                let moved = self.turns.agent_gone(Ending::failed("exit"));
                self.store(moved);
            }
            Step::DaemonCrash => {
                let ended = self.ended.len();
                self.restart(self.turns.checkpoint());
                assert_eq!(self.ended.len(), ended, "a crash alone ends no turn");
            }
            Step::CrashAfterSend(lane) => {
                self.accept(lane, None);
                self.restart(self.turns.checkpoint());
                let goes_on = self.turns.current().is_some_and(|turn| !turn.is_stopping());
                assert!(!(goes_on && lane == WhenBusy::Interrupt));
            }
            Step::PowerCut => self.restart(Turns::default()),
        }
        Some(())
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn each_turn_runs_at_most_once_in_order_and_ends_exactly_once(steps in prop::collection::vec(step(), 0..120)) {
        let mut world = World::default();
        for step in &steps {
            world.apply(step);
            world.turns.start_next(true);
            world.turns.current_mut().into_iter().for_each(|turn| turn.announced = true);
            prop_assert_eq!(world.turns.is_busy(), world.ended.len() < world.accepted.len());
        }
        let moved = world.turns.end_all(&Ending::interrupted("terminated"));
        world.store(moved);
        prop_assert_eq!(world.ended.len(), world.accepted.len());
        prop_assert!(world.order.is_sorted(), "{:?}", world.order);
    }
}
