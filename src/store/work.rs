//! The states of unfinished workflows and scheduled runs. Their shape is the caller's.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Db, Json, LogId, LogKind, Tx, Word};
use crate::protocol::{Result, SessionId, TenantName, TurnId};

impl Db<'_> {
    pub fn work_state<S: DeserializeOwned>(&self, log: LogId) -> Result<Option<S>> {
        let sql = "SELECT state FROM work_states WHERE log = ?1";
        self.one(sql, [log], Json::first)
    }

    /// The log, tenant and id of all work of this kind that has a state, oldest first.
    pub fn unfinished_work(&self, kind: LogKind) -> Result<Vec<(LogId, TenantName, String)>> {
        let sql = "SELECT log, tenant, name FROM work_states CROSS JOIN logs ON id = log
                   WHERE kind = ?1 ORDER BY log";
        self.all(sql, [Word(kind)], |row| row.try_into())
    }

    pub fn has_work_states(&self) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM work_states LIMIT 1", [])? != 0)
    }

    pub fn first_turn(&self, session: &SessionId) -> Result<Option<TurnId>> {
        let sql = "SELECT turns.id FROM turns JOIN sessions ON sessions.key = session
                   WHERE sessions.id = ?1 ORDER BY turns.key LIMIT 1";
        self.one(sql, [session], |row| row.get(0))
    }
}

impl Tx<'_> {
    /// An unchanged state writes nothing, so that work can be taken up on a full disk.
    pub fn save_work_state(&self, log: LogId, state: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO work_states (log, state) VALUES (?1, ?2)
                   ON CONFLICT (log) DO UPDATE SET state = ?2 WHERE state != ?2";
        self.run(sql, params![log, Json(state)]).map(drop)
    }

    pub fn delete_work_state(&self, log: LogId) -> Result<()> {
        let sql = "DELETE FROM work_states WHERE log = ?1";
        self.run(sql, [log]).map(drop)
    }

    pub fn delete_work_states(&self) -> Result<()> {
        self.run("DELETE FROM work_states", []).map(drop)
    }
}
