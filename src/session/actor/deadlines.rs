//! What a session does when time runs out: on an interrupt, on silence, at shutdown, when idle.

use std::time::Duration;

use tokio::time::Instant;

use super::Actor;
use crate::agent;
use crate::protocol::Error;
use crate::protocol::stream::TurnStatus;
use crate::session::turns::Ending;

const MAX_REATTACH_PAUSE: Duration = Duration::from_secs(60);

/// The wish to keep a conversation open at all times, and when to try next.
pub(super) struct Attachment {
    at: Instant,
    pause: Duration,
}

impl Attachment {
    pub fn now() -> Self {
        Self {
            at: Instant::now(),
            pause: Duration::from_secs(1),
        }
    }

    pub fn try_later(&mut self) {
        if self.at.elapsed() > 2 * MAX_REATTACH_PAUSE {
            *self = Self::now();
        }
        self.at = Instant::now() + self.pause;
        self.pause = MAX_REATTACH_PAUSE.min(self.pause * 2);
    }
}

impl Actor {
    pub(super) fn reattach_at(&self) -> Option<Instant> {
        Some(
            self.attachment
                .as_ref()
                .filter(|_| self.process.is_absent())?
                .at,
        )
    }

    /// What the agent has not been given stays accepted, and runs after the next start.
    pub(super) fn begin_shutdown(&mut self) {
        let grace = self.session.host().config().shutdown_grace_secs;
        self.stop_by = Some(Instant::now() + Duration::from_secs(grace.into()));
        self.turns.hold_back();
        self.end_compaction(Err(Error::shutting_down()));
        self.process.abandon_launch();
    }

    fn kill_at(&self) -> Option<Instant> {
        self.started
            .as_ref()
            .filter(|_| self.process.is_live())?
            .kill_at
    }

    fn silent_at(&self) -> Option<Instant> {
        let is_awaited = self.turns.running().is_some()
            || self
                .compaction
                .as_ref()
                .is_some_and(|job| job.is_with_agent);
        (is_awaited && self.process.is_live())
            .then(|| self.last_heard + self.session.tenant.limits().turn_idle_timeout)
    }

    fn interrupt_at(&self) -> Option<Instant> {
        self.stop_by
            .filter(|_| self.turns.running().is_some_and(|turn| !turn.is_stopping()))
    }

    fn evict_at(&self) -> Option<Instant> {
        Some(self.idle.as_ref()?.since + self.session.host().config().idle_agent_secs.duration())
    }

    pub(super) fn next_deadline(&self, is_silence: bool) -> Option<Instant> {
        let silent_at = self.silent_at().filter(|_| is_silence);
        let reattach_at = self
            .reattach_at()
            .filter(|_| self.need().is_none())
            .filter(|&at| at > Instant::now());
        [
            self.kill_at(),
            silent_at,
            self.interrupt_at(),
            self.evict_at(),
            reattach_at,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) fn meet_deadlines(&mut self) {
        let is_past = |deadline: Option<Instant>| deadline.is_some_and(|at| at <= Instant::now());
        if is_past(self.kill_at()) {
            self.lose_agent(
                Ending::interrupted("the agent ignored an interrupt"),
                agent::Ending::Sweep,
            );
        } else if is_past(self.silent_at()) {
            let seconds = self.session.tenant.limits().turn_idle_timeout.as_secs();
            let why = format!("the agent was silent for {seconds} s (`turn_idle_timeout_secs`)");
            self.lose_agent(
                Ending::new(TurnStatus::Timeout, Some(why)),
                agent::Ending::Sweep,
            );
        } else if is_past(self.interrupt_at()) {
            self.stop_current(Ending::interrupted("the daemon is shutting down"));
        } else if is_past(self.evict_at()) {
            self.evict();
        }
    }
}
