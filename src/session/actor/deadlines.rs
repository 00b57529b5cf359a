//! What a session does when time runs out: on an interrupt, on silence, at shutdown.

use std::time::Duration;

use tokio::time::Instant;

use super::Actor;
use super::life::{Life, Reach};
use crate::protocol::Error;
use crate::protocol::stream::TurnStatus;
use crate::session::turns::Ending;
use crate::sys::backoff::Backoff;

const LONGEST_REATTACH_PAUSE: Duration = Duration::from_secs(60);

/// The wish to keep a conversation open at all times, and when to try next.
pub(super) struct KeepOpen {
    at: Instant,
    pauses: Backoff,
}

impl KeepOpen {
    pub fn now() -> Self {
        Self {
            at: Instant::now(),
            pauses: Backoff::new(Duration::from_secs(1), LONGEST_REATTACH_PAUSE),
        }
    }

    pub fn try_later(&mut self) {
        if self.at.elapsed() > 2 * LONGEST_REATTACH_PAUSE {
            self.pauses.reset();
        }
        self.at = Instant::now() + self.pauses.next();
    }
}

/// A daemon that wakes late was frozen, and first gives the agent's output time to arrive.
pub(super) async fn silence_until(deadline: Instant) {
    tokio::time::sleep_until(deadline).await;
    tokio::time::sleep(deadline.elapsed().min(Duration::from_secs(1))).await;
}

impl Actor {
    pub(super) fn reattach_at(&self) -> Option<Instant> {
        Some(
            self.keep_open
                .as_ref()
                .filter(|_| self.life.is_absent())?
                .at,
        )
    }

    /// What the agent has not been given stays accepted, and runs after the next start.
    pub(super) fn begin_shutdown(&mut self) {
        let grace = self.session.services().config().shutdown_grace_secs;
        self.stop_by = Some(Instant::now() + Duration::from_secs(grace.into()));
        self.turns.hold_back();
        self.end_compaction(Err(Error::shutting_down()));
        self.answer_launch(&Err(Error::shutting_down()));
    }

    fn kill_at(&self) -> Option<Instant> {
        self.turns
            .current()?
            .kill_at
            .filter(|_| matches!(self.life, Life::Working(_)))
    }

    fn interrupt_at(&self) -> Option<Instant> {
        self.stop_by
            .filter(|_| self.turns.running().is_some_and(|turn| !turn.is_stopping()))
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        let reattach_at = self
            .reattach_at()
            .filter(|&at| self.need().is_none() && at > Instant::now());
        [
            self.kill_at(),
            self.interrupt_at(),
            reattach_at,
            self.check_quota_at(),
            self.suspect.as_ref().map(|it| it.is_slow_at),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) fn meet_deadlines(&mut self) {
        self.judge_suspect();
        let is_past = |deadline: Option<Instant>| deadline.is_some_and(|at| at <= Instant::now());
        if is_past(self.kill_at()) {
            self.kill_agent();
        } else if is_past(self.interrupt_at()) {
            self.stop_current(Ending::interrupted("the daemon is shutting down"));
        }
    }

    pub(super) fn silent_at(&self) -> Option<Instant> {
        let Life::Working(live) = &self.life else {
            return None;
        };
        (self.turns.running().is_some() || self.is_compacting())
            .then(|| live.last_event + self.session.tenant.limits().turn_idle_timeout)
    }

    pub(super) fn time_out(&mut self) {
        let seconds = self.session.tenant.limits().turn_idle_timeout.as_secs();
        let why = format!("the agent was silent for {seconds} s (`turn_idle_timeout_secs`)");
        self.stop_agent(
            Ending::new(TurnStatus::Timeout, Some(why)),
            Reach::Descendants,
        );
    }
}
