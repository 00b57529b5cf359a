//! Sessions.

use std::path::PathBuf;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Db, Json, LogId, Tx, Word};
use crate::protocol::session::{AgentOptions, ContextUse, Descriptor, Verbosity};
use crate::protocol::stream::NodeTag;
use crate::protocol::usage::WhenLimited;
use crate::protocol::{
    AgentId, Code, Error, Result, SessionId, TenantName, Time, TurnId, WorktreeId, fit,
};

const TITLE_BYTES: usize = 120;

/// Who may learn of a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    #[default]
    Tenant,
    /// The tenant cannot see it, but gets its approvals, forms and documents.
    Summary,
    /// Nothing of it leaves the device.
    Owner,
}

/// What a session is for, when it is not a caller's own.
#[derive(Clone, Debug, Default)]
pub struct Purpose {
    pub node: Option<NodeTag>,
    pub audience: Audience,
    /// A workflow or a scheduled run starts its turns and terminates it. The column is `transient`.
    pub managed: bool,
}

/// The part of a session that never changes.
#[derive(Clone, Debug)]
pub struct SessionRecord {
    pub log: LogId,
    pub id: SessionId,
    pub tenant: TenantName,
    pub project: String,
    pub project_dir: PathBuf,
    pub worktree: Option<WorktreeId>,
    pub agent: AgentId,
    pub options: AgentOptions,
    pub verbosity: Verbosity,
    pub purpose: Purpose,
    pub client_tag: Option<String>,
    pub tracks_changes: bool,
    pub when_limited: Option<WhenLimited>,
}

pub struct SessionState {
    pub model: String,
    pub current_turn: Option<TurnId>,
    pub context_use: ContextUse,
    pub ended: bool,
}

impl Db<'_> {
    pub fn session(&self, id: &SessionId) -> Result<Option<SessionRecord>> {
        self.one(
            "SELECT key, tenant, project, project_dir, worktree, agent, options, verbosity, node,
                    audience, transient, client_tag, tracks_changes, when_limited
             FROM sessions WHERE id = ?1",
            [id],
            |row| {
                Ok(SessionRecord {
                    log: row.get(0)?,
                    id: id.clone(),
                    tenant: row.get(1)?,
                    project: row.get(2)?,
                    project_dir: row.get::<_, String>(3)?.into(),
                    worktree: row.get(4)?,
                    agent: row.get(5)?,
                    options: row.get::<_, Json<_>>(6)?.0,
                    verbosity: row.get::<_, Word<_>>(7)?.0,
                    purpose: Purpose {
                        node: row.get::<_, Option<Json<_>>>(8)?.map(|json| json.0),
                        audience: row.get::<_, Word<_>>(9)?.0,
                        managed: row.get(10)?,
                    },
                    client_tag: row.get(11)?,
                    tracks_changes: row.get(12)?,
                    when_limited: row.get::<_, Option<Word<_>>>(13)?.map(|word| word.0),
                })
            },
        )
    }

    pub fn session_state(&self, session: LogId) -> Result<SessionState> {
        let sql = "SELECT model, current_turn, context_use, ended_at IS NOT NULL FROM sessions
                   WHERE key = ?1";
        let state = self.one(sql, [session], |row| {
            Ok(SessionState {
                model: row.get(0)?,
                current_turn: row.get(1)?,
                context_use: row
                    .get::<_, Option<Json<_>>>(2)?
                    .map(|json| json.0)
                    .unwrap_or_default(),
                ended: row.get(3)?,
            })
        });
        state?.ok_or_else(gone)
    }

    pub fn is_open_session(&self, session: LogId) -> Result<bool> {
        let sql = "SELECT ended_at IS NULL FROM sessions WHERE key = ?1";
        Ok(self.number(sql, [session])? != 0)
    }

    /// Those of the tenant, and those of the whole device.
    pub fn count_open_sessions(&self, tenant: &TenantName) -> Result<(usize, usize)> {
        let sql = "SELECT coalesce(sum(open_sessions) FILTER (WHERE name = ?1), 0),
                          sum(open_sessions) FROM tenants";
        let counts = self.one(sql, [tenant], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (own, all): (u32, u32) = counts.unwrap_or_default();
        Ok((own as usize, all as usize))
    }

    /// Sessions with turns to end or run, or with an agent to go back to.
    pub fn unfinished_sessions(&self) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions
                   WHERE key IN (SELECT session FROM turns WHERE end_pos IS NULL
                                 UNION SELECT session FROM checkpoints)";
        self.all(sql, [], |row| row.get(0))
    }

    pub fn open_managed_sessions(&self) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE transient AND ended_at IS NULL";
        self.all(sql, [], |row| row.get(0))
    }

    pub fn agents_in_use(&self) -> Result<Vec<AgentId>> {
        let sql = "SELECT DISTINCT agent FROM sessions WHERE ended_at IS NULL";
        self.all(sql, [], |row| row.get(0))
    }

    pub fn open_sessions_of(&self, agent: &AgentId) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE agent = ?1 AND ended_at IS NULL";
        self.all(sql, [agent], |row| row.get(0))
    }
}

pub(super) fn gone() -> Error {
    Code::SessionNotFound.because("the session has been deleted")
}

impl Tx<'_> {
    pub fn insert_session(
        &self,
        record: &SessionRecord,
        described: &Descriptor,
        instructions: &str,
        daemon: Time,
    ) -> Result<()> {
        self.run(
            "INSERT INTO sessions (key, id, tenant, project, project_dir, worktree, agent, model,
                 options, verbosity, client_tag, audience, transient, node, attached_by,
                 created_at, last_active_at, tracks_changes, when_limited)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?16,
                 ?17, ?18)",
            params![
                record.log,
                record.id,
                record.tenant,
                record.project,
                record.project_dir.to_string_lossy(),
                record.worktree,
                record.agent,
                described.model,
                Json(&record.options),
                Word(record.verbosity),
                record.client_tag,
                Word(record.purpose.audience),
                record.purpose.managed,
                record.purpose.node.as_ref().map(Json),
                daemon,
                described.created_at,
                record.tracks_changes,
                record.when_limited.map(Word)
            ],
        )?;
        self.insert_conversation(record.log, instructions)
    }

    /// Notes that this daemon uses the session, which is therefore not paused.
    pub fn touch_session(&self, session: LogId, daemon: Time) -> Result<()> {
        let sql = "UPDATE sessions SET attached_by = ?2, last_active_at = ?3 WHERE key = ?1";
        self.run(sql, params![session, daemon, Time::now()])
            .map(drop)
    }

    /// The first title stays.
    pub fn offer_title(&self, session: LogId, title: &str) -> Result<()> {
        let sql = "UPDATE sessions SET title = ?2 WHERE key = ?1 AND title IS NULL";
        self.run(
            sql,
            params![session, fit::prefix(title.trim(), TITLE_BYTES)],
        )
        .map(drop)
    }

    pub fn set_current_turn(&self, session: LogId, turn: Option<&TurnId>) -> Result<()> {
        let sql = "UPDATE sessions SET current_turn = ?2, last_active_at = ?3 WHERE key = ?1";
        self.run(sql, params![session, turn, Time::now()]).map(drop)
    }

    pub fn set_model(&self, session: LogId, model: &str) -> Result<()> {
        let sql = "UPDATE sessions SET model = ?2 WHERE key = ?1";
        self.run(sql, params![session, model]).map(drop)
    }

    pub fn set_context_use(&self, session: LogId, context: &ContextUse) -> Result<()> {
        let sql = "UPDATE sessions SET context_use = ?2 WHERE key = ?1";
        self.run(sql, params![session, Json(context)]).map(drop)
    }

    pub fn end_session(&self, session: LogId) -> Result<()> {
        let sql = "UPDATE sessions SET ended_at = ?2 WHERE key = ?1";
        self.run(sql, params![session, Time::now()])?;
        self.drop_context(session, i64::MAX)?;
        self.drop_snapshots(session)?;
        self.drop_session_rules(session)?;
        self.close_log(session)
    }
}
