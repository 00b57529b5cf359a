//! Turns the Gateway's runs, which may overlap and may not be ours, into one turn at a time.
//! Plain logic: the driver does the I/O.

use std::collections::{HashMap, VecDeque};
use std::mem;

use serde_json::Value;

use super::run::Run;
use super::wire::{Step, Update};
use crate::agent::{AskId, Event, InputId, TurnOutcome};
use crate::protocol::stream::Source;

const REMEMBERED_RUNS: usize = 64;
/// Each piece of text holds all before it, so losing the oldest update loses no words.
const MAX_POSTPONED: usize = 1024;
const MAX_POSTPONED_BYTES: usize = 32 << 20;
/// Of open calls and requests, and of the bytes of their ids.
const MAX_OPEN: (usize, usize) = (1024, 1 << 20);
/// Replies by which the agent says that it has nothing to say.
const SILENT_REPLIES: [&str; 3] = ["", "NO_REPLY", "HEARTBEAT_OK"];

/// Input that was sent to the Gateway, which has not been seen to work on it yet.
pub struct Sent {
    pub input: InputId,
    pub run: String,
    /// The Gateway has queued it behind another run.
    pub is_queued: bool,
}

#[derive(Default)]
pub struct Tracker {
    /// For the session, in order.
    pub events: VecDeque<Event>,
    pub open: Option<Run>,
    /// Input that waits for a tool call, so that an interrupt can still hand it back.
    pub steers: VecDeque<(InputId, String)>,
    pub sent: Vec<Sent>,
    /// What waits on a person. A question has the keys of its answers.
    pub asks: HashMap<AskId, Vec<String>>,
    /// Updates of other runs, until the open one has ended.
    postponed: VecDeque<Update>,
    /// Events trail the end of a run, and must not start a turn.
    ended: VecDeque<String>,
    heartbeat: Option<String>,
    cron_is_running: bool,
}

impl Tracker {
    pub fn emit(&mut self, event: Event) {
        self.events.push_back(event);
    }

    pub fn follow(&mut self, update: Update) {
        let is_open = self.open.as_ref().is_some_and(|run| run.id == update.run);
        match update.step {
            Step::Settled(ask) => {
                let withdrawn = self.asks.remove(&ask).map(|_| Event::Withdrawn(ask));
                self.events.extend(withdrawn);
            }
            _ if self.ended.contains(&update.run) => {}
            step if is_open => self.advance(step),
            Step::Receipt => {
                for sent in &mut self.sent {
                    sent.is_queued |= sent.run == update.run;
                }
            }
            Step::Progress => self.emit(Event::Progress),
            _ if self.open.is_some() => {
                self.postponed.push_back(update);
                let bytes = |all: &VecDeque<Update>| all.iter().map(|it| it.bytes).sum::<usize>();
                while self.postponed.len() > MAX_POSTPONED
                    || bytes(&self.postponed) > MAX_POSTPONED_BYTES
                {
                    self.postponed.pop_front();
                }
            }
            _ => {
                self.open_turn(&update);
                self.advance(update.step);
            }
        }
    }

    /// Follows the updates that had to wait for the end of a run.
    pub fn catch_up(&mut self) {
        while self.open.is_none() && !self.postponed.is_empty() {
            for update in mem::take(&mut self.postponed) {
                self.follow(update);
            }
        }
    }

    /// Whether the Gateway leaves more open than any real run does.
    pub fn is_overfull(&self) -> bool {
        let asks = self
            .asks
            .iter()
            .flat_map(|(ask, keys)| keys.iter().map(String::len).chain([ask.len()]));
        let tools = self.open.iter().flat_map(|run| &run.open_tools);
        let sizes = asks.chain(tools.map(String::len));
        let (count, bytes) = sizes.fold((0, 0), |(count, bytes), size| (count + 1, bytes + size));
        count > MAX_OPEN.0 || bytes > MAX_OPEN.1
    }

    /// Whether the open run has ended, and only the transcript's events are missing.
    pub fn awaits_transcript(&self) -> bool {
        self.open.as_ref().is_some_and(|run| run.outcome.is_some())
    }

    /// The next steering input, if the open run is in a tool call and so will take it.
    pub fn next_steer(&mut self) -> Option<(InputId, String)> {
        let run = self.open.as_ref().filter(|run| run.outcome.is_none())?;
        self.steers.pop_front_if(|_| !run.open_tools.is_empty())
    }

    /// Opens a turn for a run of ours, or for another that has something to show.
    fn open_turn(&mut self, Update { run, step, .. }: &Update) {
        let is_follow_up = matches!(step, Step::Began { follow_up, .. } if *follow_up);
        let mut sent = self.sent.iter();
        if let Some(at) = sent.position(|sent| sent.run == *run || sent.is_queued && is_follow_up) {
            let input = self.sent.remove(at).input;
            self.open = Some(Run::new(run.clone()));
            if !matches!(step, Step::Ended { .. }) {
                self.emit(Event::Taken(input));
            }
            return;
        }
        let source = if self.heartbeat.as_ref() == Some(run) {
            Source::Heartbeat
        } else if self.cron_is_running || matches!(step, Step::Delivered(_)) {
            Source::Cron
        } else {
            Source::Background
        };
        let shows = match step {
            Step::Cron { running } => return self.cron_is_running = *running,
            Step::Began { heartbeat, .. } => {
                return self.heartbeat = heartbeat.then(|| run.clone());
            }
            Step::Ended {
                outcome: TurnOutcome::Failed(_) | TurnOutcome::Refused(..),
                ..
            } => true,
            Step::Text(text) | Step::Delivered(text) | Step::Ended { text, .. } => {
                !SILENT_REPLIES.contains(&text.trim())
            }
            Step::Shown(Event::ToolCall { .. } | Event::Ask(..))
            | Step::Questions { .. }
            | Step::Remark(_) => true,
            _ => false,
        };
        if shows {
            self.open = Some(Run::new(run.clone()));
            self.emit(Event::Unsolicited(source));
        }
    }

    /// Applies a step of the open run, if there is one.
    fn advance(&mut self, step: Step) {
        let Some(run) = &mut self.open else { return };
        let events = &mut self.events;
        match step {
            Step::Used(usage) => run.count(usage),
            Step::Steered(message) => {
                let joined = self.sent.extract_if(.., |sent| sent.run == message);
                events.extend(joined.map(|sent| Event::Joined(sent.input)));
            }
            _ if run.outcome.is_some() => {}
            Step::Text(whole) => events.extend(run.text(whole)),
            Step::Shown(event) => {
                if let Event::Ask(ask, _) = &event {
                    self.asks.insert(ask.clone(), Vec::new());
                }
                events.extend(run.show(event));
            }
            Step::Questions {
                ask,
                keys,
                questions,
            } => {
                self.asks.insert(ask.clone(), keys);
                events.push_back(Event::Questions(ask, questions));
            }
            Step::Remark(remark) => run.remark = Some(remark),
            Step::Produced(tokens) => run.produced = tokens,
            Step::Ended { outcome, text } => {
                events.extend(run.text(text));
                run.outcome = Some(outcome);
            }
            Step::Delivered(text) => {
                events.extend(run.text(text));
                run.outcome = Some(TurnOutcome::Completed);
            }
            Step::Receipt => run.outcome = Some(TurnOutcome::Completed),
            _ => events.push_back(Event::Progress),
        }
        // The transcript's events lag behind the run's. They come in their own order, so once the
        // last model call is counted, every input that joined the run has been confirmed too.
        let lags = match run.outcome {
            Some(TurnOutcome::Completed) => !run.is_counted(),
            _ => !self.sent.is_empty(),
        };
        if !lags {
            self.report_end();
        }
    }

    /// Ends the turn, if the Gateway has ended its run.
    pub fn report_end(&mut self) {
        if let Some(outcome) = self.open.as_mut().and_then(|run| run.outcome.take()) {
            self.end_turn(outcome);
        }
    }

    /// Ends the open run's turn, or that of a prompt whose run never began.
    pub fn end_turn(&mut self, outcome: TurnOutcome) {
        let run = self.open.take().unwrap_or_default();
        let events = &mut self.events;
        events.extend(self.asks.drain().map(|(ask, _)| Event::Withdrawn(ask)));
        events.extend(self.steers.drain(..).map(|(id, _)| Event::Declined(id)));
        events.extend(run.open_tools.into_iter().map(|id| Event::ToolResult {
            id,
            ok: false,
            output: Value::Null,
        }));
        let usage = run.usage;
        events.push_back(Event::TurnEnded { outcome, usage });
        if let used @ Some(_) = run.context_used {
            events.push_back(Event::ContextUse { used, window: None });
        }
        self.ignore(run.id);
    }

    /// Ends what was going on when the connection was lost. The model may have seen any input
    /// that was sent, so that ends with the turn and is not sent again.
    pub fn fail(&mut self, why: String) {
        self.postponed.clear();
        self.report_end();
        if self.open.is_some() || !self.sent.is_empty() {
            let sent = self.sent.drain(..);
            self.events
                .extend(sent.map(|sent| Event::Joined(sent.input)));
            self.end_turn(TurnOutcome::Failed(why));
        }
    }

    pub fn ignore(&mut self, run: String) {
        if !run.is_empty() {
            self.ended.push_front(run);
            self.ended.truncate(REMEMBERED_RUNS);
        }
    }
}

#[cfg(test)]
mod tests;
