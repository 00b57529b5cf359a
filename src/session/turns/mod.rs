//! Which turn runs, which wait, and how each one ends. No I/O.
//!
//! A turn is in exactly one of four places until it is given back as [`Ended`], once.

use std::collections::{HashSet, VecDeque};
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::agent::InputId;
use crate::protocol::session::WhenBusy;
use crate::protocol::stream::TurnStatus;
use crate::protocol::usage::Refusal;
use crate::protocol::{Code, Error, Time, TurnId};
use crate::store::{QuotaWait, TurnRecord};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: TurnStatus,
    pub reason: Option<String>,
    pub code: Option<Code>,
    pub refusal: Option<Refusal>,
}

impl Ending {
    pub fn new(status: TurnStatus, reason: Option<String>) -> Self {
        Self {
            status,
            reason,
            code: None,
            refusal: None,
        }
    }

    pub fn interrupted(reason: &str) -> Self {
        Self::new(TurnStatus::Interrupted, Some(reason.into()))
    }

    pub fn failed(why: impl ToString) -> Self {
        Self::new(TurnStatus::Failed, Some(why.to_string()))
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        Self {
            code: Some(error.code),
            ..Self::failed(error)
        }
    }
}

/// What is fixed when a turn becomes the current one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub at: Time,
    pub model: String,
    /// The last pending context that its prompt carries.
    pub context_upto: Option<i64>,
    /// Its prompt retells the past, but may not reach the model.
    pub may_lose_past: bool,
    pub is_unattended: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    record: TurnRecord,
    /// Its input is in the transcript.
    pub announced: bool,
    /// Set while the agent has its input.
    input: Option<InputId>,
    /// The agent has begun it.
    taken: bool,
    /// It should join the current turn, and has not been offered to the agent yet.
    steers: bool,
    /// Someone asked for it to stop. That outranks how the agent says it ended.
    stop: Option<Ending>,
    pub start: Option<Start>,
    /// Set once this daemon has told the agent to stop.
    #[serde(skip)]
    pub kill_at: Option<Instant>,
}

impl Turn {
    pub fn new(record: TurnRecord, announced: bool) -> Self {
        Self {
            record,
            announced,
            input: None,
            taken: false,
            steers: false,
            stop: None,
            start: None,
            kill_at: None,
        }
    }

    pub fn is_with_agent(&self) -> bool {
        self.input.is_some() || self.taken
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    fn end(mut self, ending: Ending) -> Ended {
        let ending = self.stop.take().unwrap_or(ending);
        Ended {
            turn: self,
            ending,
            was_current: false,
        }
    }

    fn has(&self, input: &InputId) -> bool {
        self.input.as_ref() == Some(input)
    }
}

impl Deref for Turn {
    type Target = TurnRecord;

    fn deref(&self) -> &TurnRecord {
        &self.record
    }
}

#[derive(Debug)]
pub struct Ended {
    pub turn: Turn,
    pub ending: Ending,
    /// The agent's reply is this turn's.
    pub was_current: bool,
}

/// What a step did to the turns, for the session to store.
#[derive(Debug, Default)]
#[must_use]
pub struct Moved {
    pub ended: Vec<Ended>,
    /// These were dispatched, but the agent never took them, so they wait again.
    pub requeued: Vec<TurnId>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Turns {
    current: Option<Turn>,
    /// Part of the current turn; they end when it does.
    joined: Vec<Turn>,
    /// With the agent, which will join them to the current turn or run them next.
    handed: VecDeque<Turn>,
    queue: VecDeque<Turn>,
}

impl Turns {
    /// What the turns' rows do not tell: all but the plain end of the queue.
    pub fn checkpoint(&self) -> Self {
        let is_ahead = |turn: &&Turn| turn.lane != WhenBusy::Queue || turn.announced;
        Self {
            current: self.current.clone(),
            joined: self.joined.clone(),
            handed: self.handed.clone(),
            queue: self.queue.iter().take_while(is_ahead).cloned().collect(),
        }
    }

    /// Completes a checkpoint with the stored open turns, each with whether it was dispatched.
    /// One that was, and is not in the checkpoint, may have run with nobody to follow it, and fails.
    pub fn restore(
        &mut self,
        stored: Vec<(TurnRecord, bool)>,
        current: Option<&TurnId>,
        why: &str,
    ) -> Moved {
        let all =
            (self.current.iter().chain(&self.joined)).chain(self.handed.iter().chain(&self.queue));
        let known: HashSet<_> = all.map(|turn| turn.id.clone()).collect();
        let (mut moved, mut first) = (Moved::default(), None);
        for (record, dispatched) in stored
            .into_iter()
            .filter(|(turn, _)| !known.contains(&turn.id))
        {
            let was_current = current == Some(&record.id) || record.quota_wait.is_some();
            let turn = Turn::new(record, was_current);
            if dispatched {
                moved.ended.push(turn.end(Ending::failed(why)));
            } else if was_current {
                first = Some(turn);
            } else {
                moved.ended.extend(self.admit(turn).ended);
            }
        }
        first
            .into_iter()
            .for_each(|turn| self.queue.push_front(turn));
        moved
    }

    pub fn current(&self) -> Option<&Turn> {
        self.current.as_ref()
    }

    pub fn current_mut(&mut self) -> Option<&mut Turn> {
        self.current.as_mut()
    }

    /// The current turn, once the agent has it.
    pub fn running(&self) -> Option<&Turn> {
        self.current().filter(|turn| turn.is_with_agent())
    }

    pub fn waiting(&self) -> usize {
        self.queue.len() + self.handed.len()
    }

    /// Those that the agent has not been given, next first.
    pub fn queued(&self) -> impl Iterator<Item = &Turn> + Clone {
        self.queue.iter().filter(|turn| turn.quota_wait.is_none())
    }

    pub fn is_busy(&self) -> bool {
        self.current.is_some() || self.waiting() > 0
    }

    /// Where in the queue a new turn of this lane goes, from 0.
    pub fn place_for(&self, lane: WhenBusy) -> usize {
        match lane {
            WhenBusy::Interrupt => 0,
            WhenBusy::Inject => self
                .queue
                .iter()
                .take_while(|turn| turn.lane != WhenBusy::Queue)
                .count(),
            WhenBusy::Queue => self.queue.len(),
        }
    }

    pub fn admit(&mut self, mut turn: Turn) -> Moved {
        let moved = match turn.lane {
            WhenBusy::Interrupt => {
                self.stop_current(Ending::interrupted("a new input took its place"))
            }
            _ => Moved::default(),
        };
        turn.steers = turn.lane == WhenBusy::Inject && self.current.is_some();
        self.queue.insert(self.place_for(turn.lane), turn);
        moved
    }

    pub fn stop_current(&mut self, ending: Ending) -> Moved {
        let current = self.current().map(|turn| turn.id.clone());
        current.map(|id| self.stop(&id, ending)).unwrap_or_default()
    }

    /// Makes the next turn current. One that the agent already has cannot be held back.
    pub fn start_next(&mut self, may_dispatch: bool) {
        if self.current.is_none() {
            self.current = self.handed.pop_front();
        }
        if self.current.is_none() && may_dispatch {
            self.current = self.queue.pop_front();
        }
    }

    /// Puts the current turn back, unless the agent has it.
    pub fn hold_back(&mut self) {
        if let Some(turn) = self.current.take_if(|turn| !turn.is_with_agent()) {
            self.queue.push_front(Turn {
                start: None,
                ..turn
            });
        }
    }

    pub fn dispatch(&mut self, input: InputId) {
        if let Some(turn) = &mut self.current {
            turn.input = Some(input);
        }
    }

    /// Takes the current turn back from the agent, to go on with it later. Says whether it could.
    pub fn suspend(&mut self, wait: QuotaWait) -> bool {
        let may_go_on =
            |turn: &&mut Turn| turn.taken && turn.source.is_none() && !turn.is_stopping();
        let Some(turn) = self.current.as_mut().filter(may_go_on) else {
            return false;
        };
        (turn.input, turn.taken, turn.record.quota_wait) = (None, false, Some(wait));
        true
    }

    /// A turn that should be offered to the agent now, to join the current one.
    pub fn next_steer(&self) -> Option<&Turn> {
        self.current()
            .filter(|turn| turn.taken && !turn.is_stopping())?;
        let mut ahead = self
            .queue
            .iter()
            .take_while(|turn| turn.lane != WhenBusy::Queue);
        ahead.find(|turn| turn.steers)
    }

    /// With no `input`, the turn could not be offered, and runs by itself.
    pub fn hand_over(&mut self, id: &TurnId, input: Option<InputId>) {
        let Some(at) = self.queue.iter().position(|turn| turn.id == *id) else {
            return;
        };
        self.queue[at].steers = false;
        if input.is_some() {
            self.queue[at].input = input;
            self.handed.extend(self.queue.remove(at));
        }
    }

    /// Says whether `input` is that of the current turn.
    pub fn taken(&mut self, input: &InputId) -> bool {
        let turn = self.current.as_mut().filter(|turn| turn.has(input));
        turn.map(|turn| turn.taken = true).is_some()
    }

    pub fn joined(&mut self, input: &InputId) -> Option<&mut Turn> {
        self.running()?;
        let at = self.handed.iter().position(|turn| turn.has(input))?;
        self.joined.extend(self.handed.remove(at));
        self.joined.last_mut()
    }

    pub fn declined(&mut self, input: &InputId) -> Moved {
        let mut moved = Moved::default();
        let handed = self.handed.iter().position(|turn| turn.has(input));
        let turn = match handed {
            Some(at) => self.handed.remove(at),
            None if self.joined.is_empty() => {
                self.current.take_if(|turn| turn.has(input) && !turn.taken)
            }
            None => None,
        };
        self.take_back(turn, &mut moved);
        moved
    }

    /// The agent began a turn by itself. Says whether it could be given that place.
    pub fn unsolicited(&mut self, record: TurnRecord) -> bool {
        if self.current().is_some_and(|turn| turn.taken) || !self.joined.is_empty() {
            return false;
        }
        self.hold_back();
        if let Some(displaced) = self.current.take() {
            self.handed.push_front(Turn {
                kill_at: None,
                ..displaced
            });
        }
        self.current = Some(Turn {
            taken: true,
            ..Turn::new(record, true)
        });
        true
    }

    /// Ends a turn at once if the agent does not have it, and else marks it as stopping.
    pub fn stop(&mut self, id: &TurnId, ending: Ending) -> Moved {
        let is_it = |turn: &Turn| turn.id == *id;
        let mut moved = Moved::default();
        if self.current().is_some_and(is_it) || self.joined.iter().any(is_it) {
            match &mut self.current {
                Some(turn) if turn.is_with_agent() => drop(turn.stop.get_or_insert(ending)),
                _ => moved = self.finish(ending),
            }
        } else if let Some(turn) = self.handed.iter_mut().find(|turn| is_it(turn)) {
            turn.stop.get_or_insert(ending);
        } else if let Some(at) = self.queue.iter().position(is_it) {
            moved
                .ended
                .extend(self.queue.remove(at).map(|turn| turn.end(ending)));
        }
        moved
    }

    /// Ends the current turn, and with the same status those that joined it.
    pub fn finish(&mut self, ending: Ending) -> Moved {
        let mut moved = Moved::default();
        if let Some(turn) = self.current.take() {
            let first = turn.end(ending);
            let ending = first.ending.clone();
            moved.ended.push(Ended {
                was_current: true,
                ..first
            });
            moved.ended.extend(self.joined.drain(..).map(|turn| Ended {
                turn,
                ending: ending.clone(),
                was_current: false,
            }));
        }
        let ahead = self
            .queue
            .iter_mut()
            .take_while(|turn| turn.lane != WhenBusy::Queue);
        ahead.for_each(|turn| turn.steers = false);
        moved
    }

    /// The process is gone. An input that it neither took nor declined may have run, so it fails.
    pub fn agent_gone(&mut self, ending: Ending) -> Moved {
        let mut moved = match self.running() {
            Some(_) => self.finish(ending),
            None => Moved::default(),
        };
        let unknown = Ending::failed("the agent ended without saying whether it took this input");
        let handed = self.handed.drain(..);
        moved
            .ended
            .extend(handed.map(|turn| turn.end(unknown.clone())));
        moved
    }

    pub fn end_all(&mut self, ending: &Ending) -> Moved {
        let mut moved = self.finish(ending.clone());
        let rest = self.handed.drain(..).chain(self.queue.drain(..));
        moved
            .ended
            .extend(rest.map(|turn| turn.end(ending.clone())));
        moved
    }

    fn take_back(&mut self, turn: Option<Turn>, moved: &mut Moved) {
        let Some(mut turn) = turn else { return };
        if let Some(ending) = turn.stop.clone() {
            return moved.ended.push(turn.end(ending));
        }
        (turn.input, turn.start) = (None, None);
        moved.requeued.push(turn.id.clone());
        let interrupting = self
            .queue
            .iter()
            .take_while(|turn| turn.lane == WhenBusy::Interrupt);
        self.queue.insert(interrupting.count(), turn);
    }
}

#[cfg(test)]
mod tests;
