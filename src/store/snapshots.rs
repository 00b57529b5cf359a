//! The git trees of a project before and after each tracked turn.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rusqlite::params;

use super::{Db, Json, LogId, SessionRecord, Tx};
use crate::protocol::{Result, TurnId};

#[derive(Clone)]
pub struct Snapshot {
    pub tree: String,
    /// The files and directories that git ignored, and which the tree therefore lacks.
    pub ignored: BTreeSet<PathBuf>,
}

pub struct TurnChanges {
    pub before: String,
    pub after: String,
    /// Only these count as changed, whatever else differs between the trees.
    pub paths: BTreeSet<String>,
    pub overlapped: bool,
}

/// The other sessions that work in the directory of the session `?1`.
const NEIGHBOUR: &str = "other.key != ?1 AND other.project_dir = ?2 AND other.worktree IS ?3";

impl Db<'_> {
    /// That of a turn which has not ended.
    pub fn open_snapshot(&self, session: LogId) -> Result<Option<(TurnId, Snapshot)>> {
        let sql =
            "SELECT turn, before, ignored FROM snapshots WHERE session = ?1 AND after IS NULL";
        self.one(sql, [session], |row| {
            let (tree, ignored) = (row.get(1)?, row.get::<_, Json<_>>(2)?.0);
            Ok((row.get(0)?, Snapshot { tree, ignored }))
        })
    }

    /// Those of one ended turn, or of all as if they were one.
    pub fn changes(&self, session: LogId, turn: Option<&TurnId>) -> Result<Option<TurnChanges>> {
        let which = turn.map_or("?2 IS NULL", |_| "turn = ?2");
        let sql = format!(
            "SELECT before, after, files, overlapped FROM snapshots
             WHERE session = ?1 AND {which} AND after IS NOT NULL ORDER BY key"
        );
        let mut sum: Option<TurnChanges> = None;
        self.all(&sql, params![session, turn], |row| {
            let before = row.get(0)?;
            let sum = sum.get_or_insert_with(|| TurnChanges {
                before,
                after: String::new(),
                paths: BTreeSet::new(),
                overlapped: false,
            });
            sum.after = row.get(1)?;
            sum.paths.extend(row.get::<_, Json<Vec<String>>>(2)?.0);
            sum.overlapped |= row.get::<_, bool>(3)?;
            Ok(())
        })?;
        Ok(sum)
    }
}

impl Tx<'_> {
    pub fn add_snapshot(
        &self,
        session: &SessionRecord,
        turn: &TurnId,
        before: &Snapshot,
    ) -> Result<()> {
        self.drop_open_snapshot(session.log)?;
        self.run(
            &format!(
                "INSERT INTO snapshots (session, turn, before, ignored, overlapped)
                 VALUES (?1, ?4, ?5, ?6, EXISTS (SELECT 1 FROM sessions AS other
                     WHERE {NEIGHBOUR} AND current_turn IS NOT NULL))"
            ),
            params![
                session.log,
                session.project_dir.to_string_lossy(),
                session.worktree,
                turn,
                before.tree,
                Json(&before.ignored)
            ],
        )
        .map(drop)
    }

    /// Tells the tracked turns in the session's directory that it begins one too.
    pub fn mark_overlap(&self, session: &SessionRecord) -> Result<()> {
        let project = session.project_dir.to_string_lossy();
        self.run(
            &format!(
                "UPDATE snapshots INDEXED BY snapshots_open SET overlapped = 1
                 WHERE after IS NULL AND EXISTS (SELECT 1 FROM sessions AS other
                     WHERE other.key = snapshots.session AND {NEIGHBOUR})"
            ),
            params![session.log, project, session.worktree],
        )
        .map(drop)
    }

    pub fn close_snapshot(&self, session: LogId, after: &str, paths: &[String]) -> Result<()> {
        let sql = "UPDATE snapshots SET after = ?2, files = ?3, ignored = NULL
                   WHERE session = ?1 AND after IS NULL";
        self.run(sql, params![session, after, Json(paths)])
            .map(drop)
    }

    pub fn drop_open_snapshot(&self, session: LogId) -> Result<()> {
        let sql = "DELETE FROM snapshots WHERE session = ?1 AND after IS NULL";
        self.run(sql, [session]).map(drop)
    }

    pub(super) fn drop_snapshots(&self, session: LogId) -> Result<()> {
        self.run("DELETE FROM snapshots WHERE session = ?1", [session])
            .map(drop)
    }
}
