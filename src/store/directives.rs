//! Documents to deliver and forms to put, which outlive a connection and the daemon.
//! Their table is `errands`.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Db, Json, LogId, Tx};
use crate::protocol::{Result, SessionId, TurnId, document, interaction};

#[derive(Clone)]
pub struct PendingTask {
    pub id: String,
    pub task: Task,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Document(TurnId, document::Directive),
    Form(interaction::Request),
}

impl Db<'_> {
    /// Oldest first.
    pub fn pending_tasks(&self) -> Result<Vec<(SessionId, PendingTask)>> {
        let sql = "SELECT sessions.id, errands.id, task FROM errands
                   CROSS JOIN sessions ON key = session ORDER BY errands.rowid";
        self.all(sql, [], |row| {
            let (id, Json(task)) = (row.get(1)?, row.get(2)?);
            Ok((row.get(0)?, PendingTask { id, task }))
        })
    }
}

impl Tx<'_> {
    pub fn add_pending_task(&self, session: LogId, pending: &PendingTask) -> Result<()> {
        let sql = "INSERT INTO errands (id, session, task) VALUES (?1, ?2, ?3)";
        self.run(sql, params![pending.id, session, Json(&pending.task)])
            .map(drop)
    }

    pub fn remove_pending_task(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM errands WHERE id = ?1", [id])
            .map(drop)
    }
}
