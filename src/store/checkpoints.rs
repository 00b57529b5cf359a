//! Where each session stands with its running agent. The session gives the text its meaning.

use rusqlite::params;

use super::{Db, LogId, Tx};
use crate::protocol::Result;

#[derive(Clone)]
pub struct CheckpointRow {
    pub state: String,
    pub position: String,
}

impl Db<'_> {
    pub fn checkpoint(&self, session: LogId) -> Result<Option<CheckpointRow>> {
        let sql = "SELECT state, position FROM checkpoints WHERE session = ?1";
        self.one(sql, [session], |row| {
            let (state, position) = (row.get(0)?, row.get(1)?);
            Ok(CheckpointRow { state, position })
        })
    }
}

impl Tx<'_> {
    pub fn set_checkpoint(&self, session: LogId, row: Option<&CheckpointRow>) -> Result<()> {
        match row {
            Some(row) => self.run(
                "INSERT INTO checkpoints VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET state = ?2, position = ?3",
                params![session, row.state, row.position],
            ),
            None => self.run("DELETE FROM checkpoints WHERE session = ?1", [session]),
        }
        .map(drop)
    }
}
