//! All of a connection's cursors: whose turn it is to be sent, and which have moved.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::cursor::Cursor;
use crate::protocol::Seq;
use crate::protocol::link::ResumePoint;
use crate::store::{Delivery, LogHead, LogId, LogKind, Sent};

struct Tracked {
    cursor: Cursor,
    kind: LogKind,
    name: Arc<str>,
    is_queued: bool,
    /// The last `run.event` written to this connection.
    last_run_event: Seq,
}

/// What an ack says about a log.
pub enum Acked {
    Upto(Seq),
    /// A run's `run.event`s up to this one, which follow its `run.started`. Not its `run.finished`.
    RunEvents(Seq),
}

pub struct Cursors {
    logs: HashMap<LogId, Tracked>,
    names: HashMap<Arc<str>, LogId>,
    /// The logs with something to send, served in turn.
    queue: VecDeque<LogId>,
    unsaved: HashSet<LogId>,
    /// The ping that is out to prove that events were read, and how far each log was by then.
    probe: Option<(u64, Vec<(LogId, Seq)>)>,
    unproven: HashSet<LogId>,
    pings: u64,
    max_deliveries: usize,
}

impl Cursors {
    pub fn new(heads: Vec<LogHead>, max_deliveries: usize) -> Self {
        let mut cursors = Self {
            logs: HashMap::new(),
            names: HashMap::new(),
            queue: VecDeque::new(),
            unsaved: HashSet::new(),
            probe: None,
            unproven: HashSet::new(),
            pings: 0,
            max_deliveries,
        };
        cursors.absorb(heads);
        cursors
    }

    pub fn absorb(&mut self, heads: impl IntoIterator<Item = LogHead>) {
        for head in heads {
            let LogHead {
                id,
                kind,
                name,
                next_seq,
                delivery,
                ..
            } = head;
            let log = self.logs.entry(id).or_insert_with(|| {
                let (cursor, given_up) = Cursor::open(delivery, next_seq, self.max_deliveries);
                if given_up > 0 {
                    tracing::warn!(of = &*name, events = given_up, "not replaying events that the server has read `max_deliveries` times but never acked");
                    self.unsaved.insert(id);
                }
                self.names.insert(Arc::clone(&name), id);
                Tracked { cursor, kind, name, is_queued: false,
                    last_run_event: 0 }
            });
            log.cursor.grow(next_seq);
            if log.cursor.has_more() && !std::mem::replace(&mut log.is_queued, true) {
                self.queue.push_back(id);
            }
        }
    }

    pub fn resume_points(&self) -> Vec<ResumePoint> {
        let sessions = self
            .queue
            .iter()
            .filter_map(|id| self.logs.get(id))
            .filter(|log| log.kind == LogKind::Session);
        sessions
            .map(|log| ResumePoint {
                session_id: (*log.name).into(),
                from_seq: log.cursor.next(),
            })
            .collect()
    }

    /// The logs whose turn it is, each with what it has to send.
    pub fn due(&self, most: usize) -> Vec<(LogId, LogKind, Range<Seq>)> {
        let due = self.queue.iter().take(most);
        due.filter_map(|id| {
            self.logs
                .get(id)
                .map(|log| (*id, log.kind, log.cursor.next()..log.cursor.end()))
        })
        .collect()
    }

    /// Records that `event` is about to be written. False if an ack has made that needless.
    pub fn writing(&mut self, id: LogId, event: &Sent) -> bool {
        let Some(log) = self
            .logs
            .get_mut(&id)
            .filter(|log| event.seq >= log.cursor.next())
        else {
            return false;
        };
        log.cursor.wrote(event.seq);
        if event.kind == "run.event" {
            log.last_run_event = event.seq;
        }
        true
    }

    /// The first log in the queue has had its turn, and goes to the back if it has more.
    pub fn served(&mut self) {
        let Some(id) = self.queue.pop_front() else {
            return;
        };
        self.unsaved.insert(id);
        self.unproven.insert(id);
        match self.logs.get_mut(&id) {
            Some(log) if log.cursor.has_more() => self.queue.push_back(id),
            Some(log) => log.is_queued = false,
            None => {}
        }
    }

    /// Settles a log that has been deleted.
    pub fn abandon(&mut self, id: LogId) {
        if let Some(log) = self.logs.get_mut(&id) {
            log.cursor.wrote(log.cursor.end() - 1);
            log.cursor.ack(Seq::MAX);
        }
    }

    pub fn end_of(&self, id: LogId) -> Seq {
        self.logs.get(&id).map_or(0, |log| log.cursor.end())
    }

    pub fn has_written(&self, id: LogId, end: Seq) -> bool {
        self.logs
            .get(&id)
            .is_none_or(|log| log.cursor.next() >= end)
    }

    pub fn ack(&mut self, kind: LogKind, name: &str, acked: Acked) {
        let Some(&id) = self.names.get(name) else {
            return;
        };
        if let Some(log) = self.logs.get_mut(&id).filter(|log| log.kind == kind) {
            // Only the log's last entry can be `run.finished`.
            let ahead_of_finish = log.last_run_event.max(log.cursor.end() - 2);
            log.cursor.ack(match acked {
                Acked::Upto(last) => last,
                Acked::RunEvents(last) => last.saturating_add(1).min(ahead_of_finish),
            });
            self.unsaved.insert(id);
        }
    }

    /// An ack that names no session covers only what this connection carried.
    pub fn ack_every_session(&mut self, last: Seq) {
        for (id, log) in self
            .logs
            .iter_mut()
            .filter(|(_, log)| log.kind == LogKind::Session)
        {
            log.cursor.ack(last.min(log.cursor.next() - 1));
            self.unsaved.insert(*id);
        }
    }

    /// The session's log, if we have no record of sending it that event.
    pub fn unsent(&self, session: &str, seq: Seq) -> Option<LogId> {
        let id = *self.names.get(session)?;
        (!self.logs.get(&id)?.cursor.was_sent(seq)).then_some(id)
    }

    pub fn assume_sent(&mut self, id: LogId, seq: Seq) {
        self.logs
            .entry(id)
            .and_modify(|log| log.cursor.assume_sent(seq));
    }

    pub fn wants_probe(&mut self) -> bool {
        self.unproven.retain(|id| {
            self.logs
                .get(id)
                .is_some_and(|log| log.cursor.awaits_proof())
        });
        self.probe.is_none() && !self.unproven.is_empty()
    }

    /// The number for a ping that is about to be written.
    pub fn ping(&mut self) -> u64 {
        self.pings += 1;
        if self.wants_probe() {
            let marks = self
                .unproven
                .drain()
                .filter_map(|id| Some((id, self.logs.get(&id)?.cursor.next())));
            self.probe = Some((self.pings, marks.collect()));
        }
        self.pings
    }

    /// Says whether the pong proved anything.
    pub fn pong(&mut self, number: u64) -> bool {
        let answered = self
            .probe
            .take_if(|(ping, _)| (*ping..=self.pings).contains(&number));
        for &(id, upto) in answered.iter().flat_map(|(_, marks)| marks) {
            self.logs
                .entry(id)
                .and_modify(|log| log.cursor.prove_read(upto));
            self.unsaved.insert(id);
        }
        answered.is_some()
    }

    pub fn take_unsaved(&mut self) -> Vec<(LogId, Delivery)> {
        let unsaved = self.unsaved.drain();
        unsaved
            .filter_map(|id| Some((id, self.logs.get(&id)?.cursor.delivery())))
            .collect()
    }

    pub fn not_saved(&mut self, id: LogId) {
        self.unsaved.insert(id);
    }

    /// Forgets a log with nothing left to settle. If it grows, its cursor comes from the store.
    pub fn saved(&mut self, id: LogId) {
        let is_done = |log: &Tracked| log.cursor.is_settled() && !log.is_queued;
        if self.logs.get(&id).is_some_and(is_done) && !self.unsaved.contains(&id) {
            self.logs
                .remove(&id)
                .map(|log| self.names.remove(&log.name));
        }
    }
}
