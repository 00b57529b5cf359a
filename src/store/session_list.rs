//! Lists sessions, a page at a time.

use std::fmt;
use std::str::FromStr;

use rusqlite::{Row, ToSql};

use super::conversations::own_id;
use super::{Audience, Db, Json, Word};
use crate::protocol::session::{Descriptor, Status};
use crate::protocol::{AgentId, Error, Result, SessionId, TenantName, Time, owner};

#[derive(Clone, Copy, Default)]
pub enum SessionOrder {
    #[default]
    Oldest,
    Newest,
    LatestActivity,
}

/// A session's place in any order.
#[derive(Clone, Copy)]
pub struct SessionCursor {
    key: i64,
    active_at: Time,
}

impl fmt::Display for SessionCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.key, self.active_at.0)
    }
}

impl FromStr for SessionCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bad = |_| Error::invalid("cursor is not a nextCursor of this list");
        let (key, active_at) = text.split_once('-').unwrap_or((text, "0"));
        Ok(Self {
            key: key.parse().map_err(bad)?,
            active_at: Time(active_at.parse().map_err(bad)?),
        })
    }
}

#[derive(Default)]
pub struct SessionFilter {
    pub id: Option<SessionId>,
    pub tenant: Option<TenantName>,
    pub audience: Option<Audience>,
    pub project: Option<String>,
    pub project_dir: Option<String>,
    pub agent: Option<AgentId>,
    pub status: Option<Status>,
    /// Text in the title, the project's directory or the id.
    pub search: Option<String>,
    /// The page starts after this session.
    pub cursor: Option<SessionCursor>,
    pub order: SessionOrder,
}

/// `?1` is the daemon's start time, which tells this run from earlier ones.
const VIEWS: &str = "
    SELECT key, id, project, agent, model, current_turn, context_use, verbosity, client_tag,
        created_at, last_active_at, tenant, title,
        CASE WHEN ended_at IS NOT NULL THEN 'terminated'
            WHEN current_turn IS NOT NULL THEN 'running'
            WHEN attached_by != ?1 THEN 'paused' ELSE 'idle' END AS status,
        undispatched_turns - (SELECT count(*) FROM turns WHERE session = sessions.key
            AND turns.id = current_turn AND NOT dispatched AND end_pos IS NULL),
        worktree, (SELECT native_id FROM conversations WHERE session = sessions.key),
        project_dir, node
    FROM sessions WHERE true";

fn read_view(row: &Row) -> rusqlite::Result<(SessionCursor, owner::Session)> {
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
        title: row.get(12)?,
        status: row.get::<_, Word<_>>(13)?.0,
        queued_count: row.get(14)?,
        worktree_id: row.get(15)?,
        conversation_id: (row.get::<_, Option<String>>(16)?).map(|id| own_id(&id).into()),
    };
    let cursor = SessionCursor {
        key: row.get(0)?,
        active_at: descriptor.last_active_at,
    };
    let view = owner::Session {
        tenant: row.get(11)?,
        project_dir: row.get::<_, String>(17)?.into(),
        node: row.get::<_, Option<Json<_>>>(18)?.map(|json| json.0),
        waiting: false,
        background_tasks: Vec::new(),
        descriptor,
    };
    Ok((cursor, view))
}

impl Db<'_> {
    /// What only a running daemon knows is left empty.
    pub fn session_views(
        &self,
        daemon: Time,
        filter: &SessionFilter,
        limit: u32,
    ) -> Result<Vec<(SessionCursor, owner::Session)>> {
        fn given(value: &Option<impl ToSql>) -> Option<&dyn ToSql> {
            value.as_ref().map(|value| value as _)
        }
        let (audience, status) = (filter.audience.map(Word), filter.status.map(Word));
        let key = filter.cursor.map(|cursor| cursor.key);
        let active_at = filter.cursor.map(|cursor| cursor.active_at);
        let (after, order) = match filter.order {
            SessionOrder::Oldest => ("key > ?", "key"),
            SessionOrder::Newest => ("key < ?", "key DESC"),
            SessionOrder::LatestActivity => (
                "(last_active_at, key) < (?3, ?)",
                "last_active_at DESC, key DESC",
            ),
        };
        // The conditions that a partial index needs to see.
        let has_status = match filter.status {
            Some(Status::Running) => "current_turn IS NOT NULL AND status = ?",
            Some(Status::Idle | Status::Paused) => "ended_at IS NULL AND status = ?",
            _ => "status = ?",
        };
        // SQLite numbers a bare `?` after the highest parameter before it, so ?2 and ?3 come first.
        let mut sql = format!("{VIEWS} AND ?2 > 0 AND ?3 IS ?3");
        let mut values: Vec<&dyn ToSql> = vec![&daemon, &limit, &active_at];
        for (condition, value) in [
            ("id = ?", given(&filter.id)),
            ("tenant = ?", given(&filter.tenant)),
            ("audience = ?", given(&audience)),
            ("project = ?", given(&filter.project)),
            ("project_dir = ?", given(&filter.project_dir)),
            ("agent = ?", given(&filter.agent)),
            (has_status, given(&status)),
            (
                "instr(lower(concat_ws(' ', title, project_dir, id)), lower(?))",
                given(&filter.search),
            ),
            (after, given(&key)),
        ] {
            if let Some(value) = value {
                values.push(value);
                sql += &format!(" AND {condition}");
            }
        }
        self.all(
            &format!("{sql} ORDER BY {order} LIMIT ?2"),
            &*values,
            read_view,
        )
    }
}
