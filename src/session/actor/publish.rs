//! Makes each change of the turns known: to the journal, the quotas and the agent.

use std::time::Duration;

use tokio::time::Instant;

use super::Actor;
use super::life::Reach;
use super::quota_wait::sum;
use crate::agent::Command;
use crate::protocol::TurnId;
use crate::protocol::owner::RunningTurn;
use crate::protocol::stream::Usage;
use crate::session::journal::Change;
use crate::session::output::terminal_event;
use crate::session::quotas::Load;
use crate::session::turns::{Ended, Ending, Moved, Start};
use crate::session::usage::local_day;
use crate::store::Spending;
use crate::tenant::Activity;

/// How long an agent may take to act on an interrupt before it is killed.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
const INTERRUPT_GRACE_AT_SHUTDOWN: Duration = Duration::from_secs(1);

impl Actor {
    /// Brings the journal and the quotas in line with the turns, and tells the agent of a stop.
    pub(super) fn publish_state(&mut self) {
        let session = &self.session;
        self.turns
            .start_next(self.stop_by.is_none() && session.tenant.is_active());
        self.journal
            .set_current_turn(self.turns.current().map(|turn| &turn.id));
        self.share.set_load(Load {
            running: (self.turns.current().is_some() || !self.awaiting_launch.is_empty()).into(),
            queued: self.turns.waiting(),
        });
        let Some(turn) = self.turns.current_mut() else {
            return;
        };
        if !std::mem::replace(&mut turn.announced, true) {
            self.journal.push(Change::Announce((**turn).clone()));
        }
        let id = turn.id.clone();
        let start = turn.start.get_or_insert_with(|| Start {
            at: session.services().now(),
            model: self.model.clone(),
            context_upto: None,
            may_lose_past: false,
            is_unattended: false,
        });
        self.share.show(&id, || RunningTurn {
            tenant: session.tenant.name.clone(),
            session_id: session.id.clone(),
            turn_id: id.clone(),
            agent: session.record.agent.clone(),
            model: start.model.clone(),
            project: session.record.project.clone(),
            started_at: start.at,
        });
        if turn.is_stopping() && turn.kill_at.is_none() {
            let grace = self
                .stop_by
                .map_or(INTERRUPT_GRACE, |_| INTERRUPT_GRACE_AT_SHUTDOWN);
            turn.kill_at = Some(Instant::now() + grace);
            match self.life.live().is_some_and(|live| live.is_one_shot()) {
                true => self.life.stop(super::life::Stop::spare(), session),
                false => self.life.send(Command::Interrupt),
            }
            self.drop_asks();
        }
    }

    /// For a stop that the agent has not acted on, or cannot be told of.
    pub(super) fn kill_agent(&mut self) {
        self.stop_agent(
            Ending::interrupted("the agent ignored an interrupt"),
            Reach::Descendants,
        );
    }

    pub(super) fn stop_current(&mut self, ending: Ending) {
        let moved = self.turns.stop_current(ending);
        self.record(moved, None);
    }

    pub(super) fn stop_turn(&mut self, turn: &TurnId, ending: Ending) {
        let moved = self.turns.stop(turn, ending);
        self.record(moved, None);
    }

    /// Puts what happened to the turns in the journal. `usage` is that of the current turn.
    pub(super) fn record(&mut self, moved: Moved, usage: Option<Usage>) {
        for ended in moved.ended {
            self.record_end(ended, usage);
        }
        for turn in moved.requeued {
            self.journal.push(Change::Dispatched(turn, false));
        }
    }

    fn record_end(
        &mut self,
        Ended {
            turn,
            ending,
            was_current,
        }: Ended,
        usage: Option<Usage>,
    ) {
        let session = &self.session;
        let (reply, usage) = match was_current {
            true => (self.output.take_reply(), usage),
            false => (String::new(), None),
        };
        let usage = sum([turn.quota_wait.and_then(|wait| wait.usage), usage]);
        if was_current && (turn.is_with_agent() || turn.quota_wait.is_some()) {
            self.journal.push(Change::Spending(Spending {
                day: local_day(session.services().now()),
                model: (turn.start.as_ref())
                    .map_or(&self.model, |start| &start.model)
                    .clone(),
                usage,
            }));
        }
        session.services().activities.report(&Activity::TurnEnded {
            tenant: session.tenant.name.clone(),
            session: session.id.clone(),
            agent: session.record.agent.clone(),
            status: ending.status,
            took: (turn.start.as_ref()).map_or(Duration::ZERO, |start| {
                session.services().now().since(start.at)
            }),
            usage,
        });
        if !turn.announced {
            self.journal.push(match turn.is_with_agent() {
                true => Change::Announce((*turn).clone()),
                false => Change::AnnounceUnsent((*turn).clone()),
            });
        }
        let budget = session.tenant.limits().payload_bytes();
        let event = terminal_event(ending, reply, usage, budget);
        self.journal
            .push(Change::Ended((*turn).clone(), Box::new(event)));
    }
}
