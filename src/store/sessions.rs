//! Sessions, and what their agents need to go on with them.

use std::path::PathBuf;

use rusqlite::{Row, ToSql, params};
use serde::{Deserialize, Serialize};

use super::{Db, Json, LogId, Tx, Word};
use crate::protocol::session::{
    AgentOptions, ContextItem, ContextUse, Descriptor, Status, Verbosity,
};
use crate::protocol::stream::NodeTag;
use crate::protocol::{
    AgentId, Code, Error, Result, SessionId, TenantName, Time, TurnId, WorktreeId,
};
use crate::protocol::{fit, owner};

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
}

pub struct SessionState {
    pub model: String,
    pub current_turn: Option<TurnId>,
    pub context_use: ContextUse,
    pub ended: bool,
}

#[derive(Default)]
pub struct ConversationRecord {
    pub instructions: String,
    pub native_id: Option<String>,
    /// Stands in for the transcript up to the position `digest_upto`.
    pub digest: String,
    pub digest_upto: i64,
}

#[derive(Default)]
pub struct SessionFilter {
    pub id: Option<SessionId>,
    pub tenant: Option<TenantName>,
    pub audience: Option<Audience>,
    pub project: Option<String>,
    pub agent: Option<AgentId>,
    pub status: Option<Status>,
    /// The page starts after this session.
    pub cursor: Option<LogId>,
    pub newest_first: bool,
}

/// `?1` is the daemon's start time, which tells this run from earlier ones.
const STATUS: &str = "CASE WHEN ended_at IS NOT NULL THEN 'terminated'
    WHEN current_turn IS NOT NULL THEN 'running'
    WHEN attached_by != ?1 THEN 'paused' ELSE 'idle' END";

fn read_view(row: &Row) -> rusqlite::Result<(LogId, owner::Session)> {
    let descriptor = Descriptor {
        session_id: row.get(1)?,
        project: row.get(2)?,
        agent: row.get(3)?,
        model: row.get(4)?,
        current_turn_id: row.get(5)?,
        context: row.get::<_, Option<Json<_>>>(6)?.map(|json| json.0),
        verbosity: row.get::<_, Word<_>>(7)?.0,
        client_tag: row.get(8)?,
        created_at: row.get(9)?,
        last_active_at: row.get(10)?,
        status: row.get::<_, Word<_>>(13)?.0,
        queued_count: row.get(14)?,
        title: row.get(12)?,
        worktree_id: None,
        conversation_id: None,
    };
    let view = owner::Session {
        tenant: row.get(11)?,
        project_dir: PathBuf::new(),
        node: None,
        waiting: false,
        background_tasks: Vec::new(),
        descriptor,
    };
    Ok((row.get(0)?, view))
}

impl Db<'_> {
    pub fn session(&self, id: &SessionId) -> Result<Option<SessionRecord>> {
        self.one(
            "SELECT key, tenant, project, project_dir, worktree, agent, options, verbosity, node,
                    audience, transient FROM sessions WHERE id = ?1",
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

    pub fn session_views(
        &self,
        daemon: Time,
        filter: &SessionFilter,
        limit: u32,
    ) -> Result<Vec<(LogId, owner::Session)>> {
        let mut sql = format!(
            "SELECT key, id, project, agent, model, current_turn, context_use, verbosity,
                    client_tag, created_at, last_active_at, tenant, title, {STATUS} AS status,
                    (SELECT count(*) FROM turns WHERE session = sessions.key AND end_pos IS NULL
                     AND NOT dispatched AND turns.id IS NOT current_turn)
             FROM sessions WHERE true"
        );
        let (audience, status) = (filter.audience.map(Word), filter.status.map(Word));
        let (after, order) = if filter.newest_first {
            ("key <", "DESC")
        } else {
            ("key >", "ASC")
        };
        fn given(value: &Option<impl ToSql>) -> Option<&dyn ToSql> {
            value.as_ref().map(|value| value as _)
        }
        let mut values: Vec<&dyn ToSql> = vec![&daemon, &limit];
        for (condition, value) in [
            ("id =", given(&filter.id)),
            ("tenant =", given(&filter.tenant)),
            ("audience =", given(&audience)),
            ("project =", given(&filter.project)),
            ("agent =", given(&filter.agent)),
            ("status =", given(&status)),
            (after, given(&filter.cursor)),
        ] {
            if let Some(value) = value {
                values.push(value);
                sql += &format!(" AND {condition} ?{}", values.len());
            }
        }
        self.all(
            &format!("{sql} ORDER BY key {order} LIMIT ?2"),
            &*values,
            read_view,
        )
    }

    /// Those of the tenant, and those of the whole device.
    pub fn count_open_sessions(&self, tenant: &TenantName) -> Result<(usize, usize)> {
        let sql = "SELECT count(*) FILTER (WHERE tenant = ?1), count(*)
                   FROM sessions INDEXED BY sessions_open WHERE ended_at IS NULL";
        let counts = self.one(sql, [tenant], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (own, all): (u32, u32) = counts.unwrap_or_default();
        Ok((own as usize, all as usize))
    }

    /// Sessions with turns to end or daemon, or with an agent to go back to.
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

    pub fn conversation(&self, session: LogId) -> Result<ConversationRecord> {
        let sql = "SELECT instructions, native_id, digest, digest_upto FROM conversations
                   WHERE session = ?1";
        let record = self.one(sql, [session], |row| {
            Ok(ConversationRecord {
                instructions: row.get(0)?,
                native_id: row.get(1)?,
                digest: row.get(2)?,
                digest_upto: row.get(3)?,
            })
        });
        record?.ok_or_else(gone)
    }

    /// Oldest first, each with its id.
    pub fn pending_context(&self, session: LogId) -> Result<Vec<(i64, ContextItem)>> {
        let sql = "SELECT id, role, content FROM pending_context WHERE session = ?1 ORDER BY id";
        self.all(sql, [session], |row| {
            let role = row.get::<_, Word<_>>(1)?.0;
            let content = row.get(2)?;
            Ok((row.get(0)?, ContextItem { role, content }))
        })
    }
}

fn gone() -> Error {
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
                 created_at, last_active_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?16)",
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
                described.client_tag,
                Word(record.purpose.audience),
                record.purpose.managed,
                record.purpose.node.as_ref().map(Json),
                daemon,
                described.created_at
            ],
        )?;
        let sql = "INSERT INTO conversations (session, instructions) VALUES (?1, ?2)";
        self.run(sql, params![record.log, instructions]).map(drop)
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
        self.close_log(session)
    }

    pub fn set_native_id(&self, session: LogId, native_id: Option<&str>) -> Result<()> {
        let sql =
            "UPDATE conversations SET native_id = ?2 WHERE session = ?1 AND native_id IS NOT ?2";
        self.run(sql, params![session, native_id]).map(drop)
    }

    /// The next turn starts a fresh conversation from this digest.
    pub fn set_digest(&self, session: LogId, digest: &str, upto: i64) -> Result<()> {
        let sql = "UPDATE conversations SET native_id = NULL, digest = ?2, digest_upto = ?3
                   WHERE session = ?1";
        self.run(sql, params![session, digest, upto]).map(drop)
    }

    pub fn add_context(&self, session: LogId, items: &[ContextItem]) -> Result<()> {
        let sql = "INSERT INTO pending_context (session, role, content) VALUES (?1, ?2, ?3)";
        for item in items {
            self.run(sql, params![session, Word(item.role), item.content])?;
        }
        Ok(())
    }

    pub fn drop_context(&self, session: LogId, upto: i64) -> Result<()> {
        let sql = "DELETE FROM pending_context WHERE session = ?1 AND id <= ?2";
        self.run(sql, params![session, upto]).map(drop)
    }
}
