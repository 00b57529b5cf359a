//! The streams of the local API's chats.

use rusqlite::params;

use super::{Db, LogId, Tx};
use crate::protocol::{Result, SessionId, TurnId};

impl Db<'_> {
    pub fn chat_session(&self, turn: &TurnId) -> Result<Option<SessionId>> {
        self.one(
            "SELECT id FROM chat_streams JOIN sessions ON key = session WHERE turn = ?1",
            [turn],
            |row| row.get(0),
        )
    }
}

impl Tx<'_> {
    /// Comes before the turn is sent.
    pub fn add_chat_stream(&self, transcript: LogId, turn: &TurnId) -> Result<()> {
        self.run(
            "INSERT INTO chat_streams (turn, session, after_pos) VALUES (?1, ?2, ?3)",
            params![turn, transcript, self.last_pos(transcript)?],
        )
        .map(drop)
    }

    /// The turn's session and the position to read on from, but only the first time.
    pub fn open_chat_stream(&self, turn: &TurnId) -> Result<Option<(SessionId, i64)>> {
        let after = self.one(
            "UPDATE chat_streams SET opened = 1 WHERE turn = ?1 AND NOT opened RETURNING after_pos",
            [turn],
            |row| row.get(0),
        )?;
        Ok(self.chat_session(turn)?.zip(after))
    }
}
