//! Reads a log as it grows, at the reader's pace.

use serde::Deserialize;

use super::{LogId, LogWatch, Store, Stored};
use crate::protocol::stream::Body;
use crate::protocol::{Error, Result, Time, TurnId};

const PAGE_ENTRIES: u32 = 256;

pub struct Follower {
    store: Store,
    log: LogId,
    after: i64,
    watch: LogWatch,
}

/// Follows one turn in a session's transcript.
pub struct TurnFollower {
    transcript: Follower,
    turn: TurnId,
    has_ended: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnEntry {
    #[serde(skip)]
    pub pos: i64,
    turn_id: Option<TurnId>,
    pub at: Time,
    #[serde(flatten)]
    pub body: Body,
}

impl Store {
    pub fn follow(&self, log: LogId, after: i64) -> Follower {
        Follower {
            store: self.clone(),
            log,
            after,
            watch: self.watch(log),
        }
    }
}

impl Follower {
    /// Waits for more entries. None once the log is closed and has been read to its end.
    pub async fn next(&mut self) -> Result<Option<Vec<Stored>>> {
        loop {
            let (log, after) = (self.log, self.after);
            let page = self.store.read(move |db| {
                let is_open = "SELECT closed_at IS NULL FROM logs WHERE id = ?1";
                Ok((
                    db.entries(log, after, PAGE_ENTRIES)?,
                    db.number(is_open, [log])? != 0,
                ))
            });
            let (entries, is_open) = page.await?;
            match entries.last() {
                Some(last) => {
                    self.after = last.pos;
                    return Ok(Some(entries));
                }
                None if is_open => self.watch.changed().await,
                None => return Ok(None),
            }
        }
    }

    /// The turn's terminal event must lie ahead.
    pub fn only(self, turn: TurnId) -> TurnFollower {
        TurnFollower {
            transcript: self,
            turn,
            has_ended: false,
        }
    }
}

impl TurnFollower {
    /// The turn's share of the next entries, which may be none. None after its terminal event.
    pub async fn next(&mut self) -> Result<Option<Vec<TurnEntry>>> {
        if self.has_ended {
            return Ok(None);
        }
        let page = self.transcript.next().await?;
        let mut own = Vec::new();
        for Stored { pos, body, .. } in
            page.ok_or_else(|| Error::internal("the turn's transcript is gone"))?
        {
            let entry: TurnEntry = serde_json::from_str(&body)?;
            if entry.turn_id.as_ref() == Some(&self.turn) {
                self.has_ended |= entry.body.ending().is_some();
                own.push(TurnEntry { pos, ..entry });
            }
        }
        Ok(Some(own))
    }
}
