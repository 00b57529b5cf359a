//! Reads the database of agent-phonon, for `phonond import`. It is never written.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::Db;
use crate::protocol::{ProjectId, Result};

/// Tables that are not imported, and what a row of each is called.
const LEFT_BEHIND: [(&str, &str); 7] = [
    ("sessions", "session"),
    ("outbox_events", "undelivered event"),
    ("worktrees", "worktree record"),
    ("skills", "skill"),
    ("env_vars", "variable"),
    ("workflows", "workflow"),
    ("schedules", "schedule"),
];

pub struct Predecessor {
    pub projects: Vec<OldProject>,
    /// What else it holds, and how many of each.
    pub left_behind: Vec<(&'static str, i64)>,
}

pub struct OldProject {
    pub id: ProjectId,
    pub name: String,
    pub path: PathBuf,
    pub git: bool,
    pub created_at: String,
}

impl Predecessor {
    /// Blocks.
    pub fn read(file: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let db = Db(&connection);
        let projects = db.all(
            "SELECT project_id, name, path, git, created_at FROM projects ORDER BY created_at",
            [],
            |row| {
                Ok(OldProject {
                    id: row.get(0)?,
                    name: row.get(1)?,
                    path: row.get::<_, String>(2)?.into(),
                    git: row.get(3)?,
                    created_at: row.get(4)?,
                })
            },
        )?;
        let mut left_behind = Vec::new();
        for (table, noun) in LEFT_BEHIND {
            // An older release has fewer tables.
            if connection.table_exists(None, table)? {
                left_behind.push((
                    noun,
                    db.number(&format!("SELECT count(*) FROM {table}"), [])?,
                ));
            }
        }
        left_behind.retain(|(_, count)| *count > 0);
        Ok(Self {
            projects,
            left_behind,
        })
    }
}
