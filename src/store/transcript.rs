//! Reads a session's transcript: in pages for the owner, or for the reply of one turn.

use rusqlite::params;

use super::logs::PAGE_BYTES;
use super::{Db, Json, LogId, Stored};
use crate::protocol::stream::Body;
use crate::protocol::{Result, TurnId};

/// The kind of entry that only repeats a message's text, for a server that asked for `trace`.
const REPEAT: &str = "token";

#[derive(Clone, Copy)]
pub enum Side {
    After(i64),
    Before(i64),
}

impl Stored {
    pub fn is_repeat(&self) -> bool {
        self.kind == REPEAT
    }
}

impl Db<'_> {
    /// The text pieces of a turn's reply, joined, up to the one that passes `budget` bytes.
    pub fn whole_reply(&self, log: LogId, turn: &TurnId, budget: usize) -> Result<String> {
        let pieces = self.page(
            "SELECT body FROM events WHERE log = ?1 AND kind = 'message'
               AND body ->> 'turnId' = ?2 AND body ->> 'role' = 'assistant' ORDER BY pos",
            params![log, turn],
            |row| match Json::first(row)? {
                Body::Message { text, .. } => Ok(text),
                _ => Ok(String::new()),
            },
            (budget, String::len),
        )?;
        Ok(pieces.concat())
    }

    /// The entries nearest to a position, oldest first, and whether more lie beyond them.
    pub fn transcript(&self, log: LogId, side: Side, limit: u32) -> Result<(Vec<Stored>, bool)> {
        let (from, beyond, order) = match side {
            Side::After(pos) => (pos, ">", "ASC"),
            Side::Before(pos) => (pos, "<", "DESC"),
        };
        let rest = format!("FROM events WHERE log = ?1 AND pos {beyond} ?2 AND kind != '{REPEAT}'");
        let mut entries = self.page(
            &format!("SELECT pos, kind, body {rest} ORDER BY pos {order} LIMIT ?3"),
            params![log, from, limit],
            Stored::read,
            (PAGE_BYTES, |entry: &Stored| entry.body.len()),
        )?;
        let reached = entries.last().map_or(from, |last| last.pos);
        let more = self.number(&format!("SELECT 1 {rest} LIMIT 1"), params![log, reached])?;
        entries.sort_by_key(|entry| entry.pos);
        Ok((entries, more != 0))
    }
}
