//! Keeps a stored turn from killing one daemon after another while it is prepared.
//!
//! A kill from outside looks just the same, and must not cost a turn. So the second death is the
//! last only where it is likely to be the turn's doing: its input is large, or preparing it is slow.

use std::time::Duration;

use tokio::time::Instant;

use super::Actor;
use crate::protocol::{Result, TurnId};
use crate::session::journal::Change;
use crate::session::turns::Ending;

/// Any turn fails after this many deaths.
const MAX_DEATHS: u32 = 10;
const LARGE_BYTES: i64 = 1 << 20;
const SLOW: Duration = Duration::from_secs(1);

/// A turn that the last daemon died preparing.
pub(super) struct Suspect {
    turn: TurnId,
    pub is_slow_at: Instant,
}

impl Actor {
    /// What this stores is committed before the turn is prepared again.
    pub(super) async fn suspect(&mut self, turn: TurnId) -> Result<()> {
        let (log, wanted) = (self.session.log, turn.clone());
        let read = self
            .session
            .services()
            .store
            .read(move |db| db.deaths(log, &wanted));
        let (earlier, input_bytes) = read.await?;
        if earlier + 1 >= MAX_DEATHS {
            let why =
                "the daemon died twice or more while it prepared this turn, which has not run";
            let moved = self.turns.stop(&turn, Ending::failed(why));
            self.record(moved, None);
        } else if input_bytes >= LARGE_BYTES {
            self.journal.push(Change::Deaths(turn, MAX_DEATHS));
        } else {
            self.journal.push(Change::Deaths(turn.clone(), earlier + 1));
            let is_slow_at = Instant::now() + SLOW;
            self.suspect = Some(Suspect { turn, is_slow_at });
        }
        Ok(())
    }

    pub(super) fn judge_suspect(&mut self) {
        let due = self.suspect.take_if(|it| it.is_slow_at <= Instant::now());
        let unsent = self.turns.current().filter(|turn| !turn.is_with_agent());
        if let Some(Suspect { turn, .. }) =
            due.filter(|it| unsent.is_some_and(|turn| turn.id == it.turn))
        {
            self.journal.push(Change::Deaths(turn, MAX_DEATHS));
        }
    }
}
