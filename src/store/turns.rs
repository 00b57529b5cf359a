//! A turn is stored as accepted, then as dispatched, then as ended.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Db, Json, LogId, Tx, Word};
use crate::protocol::session::{SkillRef, Verbosity, WhenBusy};
use crate::protocol::stream::{Body, Source};
use crate::protocol::{Code, Result, TurnId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnRecord {
    pub id: TurnId,
    /// Decides its place in the queue.
    pub lane: WhenBusy,
    pub verbosity: Verbosity,
    /// Set for a turn that nobody sent.
    pub source: Option<Source>,
}

/// What was asked. It stays on disk while the turn waits.
#[derive(Default, Serialize, Deserialize)]
pub struct TurnRequest {
    pub input: String,
    pub skills: Vec<SkillRef>,
    pub read_only: bool,
}

impl Db<'_> {
    /// In the order accepted, each with whether it was dispatched.
    pub fn open_turns(&self, session: LogId) -> Result<Vec<(TurnRecord, bool)>> {
        let sql = "SELECT id, lane, verbosity, source, dispatched FROM turns
                   WHERE session = ?1 AND end_pos IS NULL ORDER BY key";
        self.all(sql, [session], |row| {
            let turn = TurnRecord {
                id: row.get(0)?,
                lane: row.get::<_, Word<_>>(1)?.0,
                verbosity: row.get::<_, Word<_>>(2)?.0,
                source: row.get::<_, Option<Word<_>>>(3)?.map(|word| word.0),
            };
            Ok((turn, row.get(4)?))
        })
    }

    /// None once the turn has ended.
    pub fn turn_request(&self, session: LogId, turn: &TurnId) -> Result<Option<TurnRequest>> {
        let sql =
            "SELECT request FROM turns WHERE session = ?1 AND id = ?2 AND request IS NOT NULL";
        self.one(sql, params![session, turn], |row| {
            Ok(row.get::<_, Json<_>>(0)?.0)
        })
    }

    /// None for a turn that was never accepted.
    pub fn turn_has_ended(&self, session: LogId, turn: &TurnId) -> Result<Option<bool>> {
        let sql = "SELECT end_pos IS NOT NULL FROM turns WHERE session = ?1 AND id = ?2";
        self.one(sql, params![session, turn], |row| row.get(0))
    }

    /// The turn's terminal event, once it has one.
    pub fn turn_ending(&self, session: LogId, turn: &TurnId) -> Result<Option<Body>> {
        let sql = "SELECT body FROM turns LEFT JOIN events ON pos = end_pos
                   WHERE session = ?1 AND id = ?2";
        let ending = self.one(sql, params![session, turn], |row| {
            row.get::<_, Option<Json<_>>>(0)
        })?;
        let unknown = || Code::InvalidParams.because(format!("there is no turn {turn}"));
        Ok(ending.ok_or_else(unknown)?.map(|json| json.0))
    }
}

impl Tx<'_> {
    /// A turn with no request is one that the agent is already running.
    pub fn insert_turn(
        &self,
        session: LogId,
        turn: &TurnRecord,
        request: Option<&TurnRequest>,
    ) -> Result<()> {
        let inserted = self.run(
            "INSERT OR IGNORE INTO turns (session, id, lane, verbosity, source, dispatched, request)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6 IS NULL, ?6)",
            params![
                session,
                turn.id,
                Word(turn.lane),
                Word(turn.verbosity),
                turn.source.map(Word),
                request.map(Json)
            ],
        )?;
        if inserted == 0 {
            let why = format!("the turnId {} has been used in this session", turn.id);
            return Err(Code::DuplicateRequest.because(why));
        }
        Ok(())
    }

    pub fn set_dispatched(&self, session: LogId, turn: &TurnId, dispatched: bool) -> Result<()> {
        let sql = "UPDATE turns SET dispatched = ?3 WHERE session = ?1 AND id = ?2";
        self.run(sql, params![session, turn, dispatched]).map(drop)
    }

    pub fn end_turn(&self, session: LogId, turn: &TurnId, end_pos: i64) -> Result<()> {
        let sql = "UPDATE turns SET end_pos = ?3, request = NULL WHERE session = ?1 AND id = ?2";
        self.run(sql, params![session, turn, end_pos]).map(drop)
    }
}
