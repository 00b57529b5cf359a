//! Makes each change of the turns known: to the journal, the board and the agent.

use std::time::Duration;

use tokio::time::Instant;

use super::{Actor, Started};
use crate::agent::Command;
use crate::host::Activity;
use crate::protocol::owner::RunningTurn;
use crate::protocol::stream::Usage;
use crate::protocol::{Time, TurnId};
use crate::session::board::Load;
use crate::session::journal::Change;
use crate::session::output::terminal_event;
use crate::session::turns::{Ended, Ending, Moved};

/// How long an agent may take to obey an interrupt before it is killed.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
const INTERRUPT_GRACE_AT_SHUTDOWN: Duration = Duration::from_secs(1);

impl Actor {
    /// Brings the journal and the board in line with the turns, and tells the agent of a stop.
    pub(super) fn publish_state(&mut self) {
        let session = &self.session;
        self.turns
            .start_next(self.stop_by.is_none() && session.tenant.is_active());
        if let Some(turn) = self.turns.current_mut().filter(|turn| !turn.announced) {
            turn.announced = true;
            self.journal.push(Change::Announce((**turn).clone()));
        }
        let current = self.turns.current().map(|turn| &turn.id);
        if self.stored_current.as_ref() != current {
            self.stored_current = current.cloned();
            self.journal.push(Change::Current(current.cloned()));
        }
        if self.started.as_ref().map(|started| &started.id) != current {
            self.started = current.map(|id| Started {
                id: id.clone(),
                model: self.model.clone(),
                at: Instant::now(),
                context_upto: None,
                kill_at: None,
            });
            self.seat.show(current.map(|id| RunningTurn {
                tenant: session.tenant.name.clone(),
                session_id: session.id.clone(),
                turn_id: id.clone(),
                agent: session.record.agent.clone(),
                model: self.model.clone(),
                project: session.record.project.clone(),
                started_at: Time::now(),
            }));
        }
        self.seat.set_load(Load {
            running: current.is_some().into(),
            queued: self.turns.waiting(),
        });

        let is_stopping = self.turns.current().is_some_and(|turn| turn.is_stopping());
        if let Some(started) = self
            .started
            .as_mut()
            .filter(|started| is_stopping && started.kill_at.is_none())
        {
            let grace = if self.stop_by.is_some() {
                INTERRUPT_GRACE_AT_SHUTDOWN
            } else {
                INTERRUPT_GRACE
            };
            started.kill_at = Some(Instant::now() + grace);
            self.process.send(Command::Interrupt);
            self.drop_asks();
        }
    }

    pub(super) fn stop_current(&mut self, ending: Ending) {
        if let Some(turn) = self.turns.current().map(|turn| turn.id.clone()) {
            self.stop_turn(&turn, ending);
        }
    }

    pub(super) fn stop_turn(&mut self, turn: &TurnId, ending: Ending) {
        let moved = self.turns.stop(turn, ending);
        self.record(moved, None);
    }

    /// Puts what happened to the turns in the journal. `usage` is that of the current turn.
    pub(super) fn record(&mut self, moved: Moved, usage: Option<Usage>) {
        for ended in moved.ended {
            let owns_output = self
                .started
                .as_ref()
                .is_some_and(|started| started.id == ended.turn.id);
            match owns_output {
                true => {
                    let reply = self.output.take_reply();
                    self.record_end(ended, reply, usage);
                }
                false => self.record_end(ended, String::new(), None),
            }
        }
        for turn in moved.requeued {
            self.journal.push(Change::Dispatched(turn, false));
        }
    }

    fn record_end(&mut self, Ended { turn, ending }: Ended, reply: String, usage: Option<Usage>) {
        let session = &self.session;
        let started = self
            .started
            .as_ref()
            .filter(|started| started.id == turn.id);
        session.host().report(&Activity::TurnEnded {
            tenant: session.tenant.name.clone(),
            session: session.id.clone(),
            agent: session.record.agent.clone(),
            status: ending.status,
            took: started
                .map(|started| started.at.elapsed())
                .unwrap_or_default(),
            usage,
        });
        if !turn.announced {
            self.journal.push(Change::Announce((*turn).clone()));
        }
        let budget = session.tenant.limits().payload_bytes();
        self.journal
            .end(&turn, &terminal_event(ending, reply, usage, budget));
    }
}
