//! A turn that waits, with no process, until its provider's quota is reset.

use std::time::Duration;

use tokio::time::Instant;

use super::Actor;
use crate::protocol::stream::Usage;
use crate::protocol::usage::{Refusal, RefusalReason, WhenLimited};
use crate::session::journal::Change;
use crate::store::QuotaWait;

/// A turn that has been refused this often fails.
const MAX_REFUSALS: u32 = 32;
/// The least pause, which doubles with each refusal: the provider's clock may be behind ours.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(15);
/// The least and the most time between looks at the wall clock. Timers stand still while the
/// machine sleeps.
const CLOCK_CHECKS: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));

pub(super) fn sum(usages: [Option<Usage>; 2]) -> Option<Usage> {
    usages.into_iter().flatten().reduce(|a, b| a + b)
}

impl Actor {
    /// Says whether the running turn now waits.
    pub(super) fn wait_for_quota(&mut self, refusal: Refusal, usage: Option<Usage>) -> bool {
        let session = &self.session;
        let wanted = (session.record.when_limited).unwrap_or(session.tenant.policy().when_limited);
        let (Some(turn), Some(resets_at), RefusalReason::Quota, WhenLimited::Wait) = (
            self.turns.running(),
            refusal.resets_at,
            refusal.reason,
            wanted,
        ) else {
            return false;
        };
        let (id, earlier) = (turn.id.clone(), turn.quota_wait);
        let refusals = earlier.map_or(0, |wait| wait.refusals);
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(refusals));
        let wait = QuotaWait {
            until: resets_at.max(session.services().now().plus(pause.min(LONGEST_PAUSE))),
            refusals: refusals + 1,
            usage: sum([earlier.and_then(|wait| wait.usage), usage]),
        };
        if refusals >= MAX_REFUSALS || !self.turns.suspend(wait) {
            return false;
        }
        self.journal.push(Change::QuotaWait(id, wait));
        self.notice(format!(
            "The agent has reached its usage limit. This turn waits, and goes on at {}.",
            wait.until
        ));
        self.retire_agent();
        true
    }

    fn quota_wait_left(&self) -> Option<Duration> {
        let until = self.turns.current()?.quota_wait?.until;
        Some(until.since(self.session.services().now()))
    }

    pub(super) fn waits_for_quota(&self) -> bool {
        self.quota_wait_left().is_some_and(|left| !left.is_zero())
    }

    pub(super) fn check_quota_at(&self) -> Option<Instant> {
        let left = self.quota_wait_left()?;
        (self.life.is_absent() && self.preparing.is_none())
            .then(|| Instant::now() + left.clamp(CLOCK_CHECKS.0, CLOCK_CHECKS.1))
    }
}
