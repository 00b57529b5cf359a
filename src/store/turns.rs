//! A turn is stored as accepted, then as dispatched, then as ended.

use std::path::PathBuf;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Db, Json, LogId, Tx, Word};
use crate::protocol::input::QueuedTurn;
use crate::protocol::session::{SkillRef, Verbosity, WhenBusy};
use crate::protocol::stream::{Body, Source, Usage};
use crate::protocol::{Code, Result, Time, TurnId, fit};

/// Of all of a tenant's turns that have not ended. One frame always fits.
const MAX_REQUEST_BYTES: i64 = 96 << 20;
/// Of all the files that were ever attached to one session.
const MAX_ATTACHED_BYTES: i64 = 1 << 30;
const LISTED_INPUT_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnRecord {
    pub id: TurnId,
    /// Decides its place in the queue.
    pub lane: WhenBusy,
    pub verbosity: Verbosity,
    /// Set for a turn that nobody sent.
    pub source: Option<Source>,
    pub quota_wait: Option<QuotaWait>,
}

/// A turn that a provider has refused, and that goes on at the quota's reset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWait {
    pub until: Time,
    pub refusals: u32,
    /// What it has used so far.
    pub usage: Option<Usage>,
}

/// What was asked. It stays on disk while the turn waits.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnRequest {
    pub input: String,
    pub skills: Vec<SkillRef>,
    pub read_only: bool,
    pub unattended: bool,
    pub attachments: Vec<AttachedFile>,
    pub command: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct AttachedFile {
    pub name: String,
    /// Below the session's directory of attachments.
    pub path: PathBuf,
    pub bytes: u32,
    /// Set for an image.
    pub media_type: Option<String>,
}

impl TurnRequest {
    /// The input as a person would have typed it.
    pub fn into_text(self) -> String {
        match self.command {
            Some(name) => format!("/{name} {}", self.input).trim_end().into(),
            None => self.input,
        }
    }
}

impl Db<'_> {
    /// In the order accepted, each with whether it was dispatched.
    pub fn open_turns(&self, session: LogId) -> Result<Vec<(TurnRecord, bool)>> {
        let sql = "SELECT id, lane, verbosity, source, dispatched, quota_wait FROM turns
                   WHERE session = ?1 AND end_pos IS NULL ORDER BY key";
        self.all(sql, [session], |row| {
            let turn = TurnRecord {
                id: row.get(0)?,
                lane: row.get::<_, Word<_>>(1)?.0,
                verbosity: row.get::<_, Word<_>>(2)?.0,
                source: row.get::<_, Option<Word<_>>>(3)?.map(|word| word.0),
                quota_wait: row.get::<_, Option<Json<_>>>(5)?.map(|json| json.0),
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

    /// None once the turn has ended.
    pub fn queued_turn(&self, session: LogId, turn: TurnId) -> Result<Option<QueuedTurn>> {
        let sql = "SELECT request, coalesce(accepted_at, last_active_at)
                   FROM turns JOIN sessions ON sessions.key = session
                   WHERE session = ?1 AND turns.id = ?2 AND request IS NOT NULL";
        self.one(sql, params![session, turn], |row| {
            let mut input = Json::<TurnRequest>::first(row)?.into_text();
            fit::cut(&mut input, LISTED_INPUT_BYTES);
            input.shrink_to_fit();
            Ok(QueuedTurn {
                turn_id: turn.clone(),
                input,
                accepted_at: row.get(1)?,
            })
        })
    }

    /// Of all of the session's turns that have not ended.
    pub fn request_bytes(&self, session: LogId) -> Result<usize> {
        let sql = "SELECT request_bytes FROM sessions WHERE key = ?1";
        Ok(self.number(sql, [session])? as usize)
    }

    /// How many daemons have died while they prepared this turn, and the size of all its input.
    pub fn deaths(&self, session: LogId, turn: &TurnId) -> Result<(u32, i64)> {
        let sql = "SELECT deaths, coalesce(octet_length(request), 0) + context_bytes
                   FROM turns JOIN sessions ON sessions.key = session
                   WHERE session = ?1 AND turns.id = ?2";
        let found = self.one(sql, params![session, turn], |row| {
            Ok((row.get(0)?, row.get(1)?))
        });
        Ok(found?.unwrap_or_default())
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
    /// `request` is a `TurnRequest` as JSON. A turn with none is one that the agent already runs.
    pub fn insert_turn(
        &self,
        session: LogId,
        turn: &TurnRecord,
        request: Option<&str>,
    ) -> Result<()> {
        let sql = "SELECT tenants.request_bytes FROM tenants JOIN sessions ON tenant = name
                   WHERE key = ?1";
        if let Some(request) = request
            && self.number(sql, [session])? + request.len() as i64 > MAX_REQUEST_BYTES
        {
            return Err(Code::TenantQuotaExceeded.because(format!(
                "the inputs of this tenant's unfinished turns are limited to {} MiB in all",
                MAX_REQUEST_BYTES >> 20
            )));
        }
        let inserted = self.run(
            "INSERT OR IGNORE INTO turns (session, id, lane, verbosity, source, dispatched, request,
                 accepted_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6 IS NULL, ?6, ?7)",
            params![
                session,
                turn.id,
                Word(turn.lane),
                Word(turn.verbosity),
                turn.source.map(Word),
                request,
 Time::now()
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

    pub fn add_attached_bytes(&self, session: LogId, bytes: u32) -> Result<()> {
        let sql = "UPDATE sessions SET attached_bytes = attached_bytes + ?2
                   WHERE key = ?1 AND attached_bytes + ?2 <= ?3";
        if bytes > 0 && self.run(sql, params![session, bytes, MAX_ATTACHED_BYTES])? == 0 {
            return Err(Code::LimitReached.because(format!(
                "attachments: those of one session are limited to {} MiB in all",
                MAX_ATTACHED_BYTES >> 20
            )));
        }
        Ok(())
    }

    /// The agent no longer has the turn.
    pub fn set_quota_wait(&self, session: LogId, turn: &TurnId, wait: &QuotaWait) -> Result<()> {
        let sql = "UPDATE turns SET quota_wait = ?3, dispatched = 0, deaths = 0
                   WHERE session = ?1 AND id = ?2";
        self.run(sql, params![session, turn, Json(wait)]).map(drop)
    }

    pub fn set_deaths(&self, session: LogId, turn: &TurnId, count: u32) -> Result<()> {
        let sql = "UPDATE turns SET deaths = ?3 WHERE session = ?1 AND id = ?2";
        self.run(sql, params![session, turn, count]).map(drop)
    }

    pub fn end_turn(&self, session: LogId, turn: &TurnId, end_pos: i64) -> Result<()> {
        let sql = "UPDATE turns SET end_pos = ?3, request = NULL WHERE session = ?1 AND id = ?2";
        self.run(sql, params![session, turn, end_pos]).map(drop)
    }
}
