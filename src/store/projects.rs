//! Projects, their worktrees, and the sessions that work in them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::{Db, Tx};
use crate::protocol::{Code, ProjectId, Result, SessionId, TenantName, Time, WorktreeId};

#[derive(Clone)]
pub struct ProjectRow {
    pub id: ProjectId,
    pub name: String,
    pub path: PathBuf,
    pub git: bool,
    pub created_at: Time,
}

#[derive(Clone)]
pub struct WorktreeRow {
    pub id: WorktreeId,
    pub project_dir: PathBuf,
    pub path: PathBuf,
    pub branch: String,
    pub created_at: Time,
}

/// A session that has not been terminated.
pub struct Occupant {
    pub id: SessionId,
    pub tenant: TenantName,
    pub project_dir: PathBuf,
}

/// The kinds of record that have a place on the disk, and no tenant.
#[derive(Clone, Copy)]
pub enum Placed {
    Projects,
    Worktrees,
    Skills,
}

impl Placed {
    pub fn table(self) -> &'static str {
        match self {
            Self::Projects => "projects",
            Self::Worktrees => "worktrees",
            Self::Skills => "skills",
        }
    }
}

pub(super) fn path_text(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}

pub(super) fn read_path(row: &Row, column: usize) -> rusqlite::Result<PathBuf> {
    row.get::<_, String>(column).map(PathBuf::from)
}

impl Db<'_> {
    fn projects_where(&self, test: &str, params: impl rusqlite::Params) -> Result<Vec<ProjectRow>> {
        let sql = format!(
            "SELECT id, name, path, git, created_at FROM projects WHERE {test} ORDER BY rowid"
        );
        self.all(&sql, params, |row| {
            Ok(ProjectRow {
                id: row.get(0)?,
                name: row.get(1)?,
                path: read_path(row, 2)?,
                git: row.get(3)?,
                created_at: row.get(4)?,
            })
        })
    }

    pub fn projects(&self) -> Result<Vec<ProjectRow>> {
        self.projects_where("true", [])
    }

    /// For worktrees and skills. Global skills have an empty project.
    pub fn count_in_project(&self, kind: Placed, project_dir: &Path) -> Result<i64> {
        let sql = format!(
            "SELECT count(*) FROM {} WHERE project_dir = ?1",
            kind.table()
        );
        self.number(&sql, [path_text(project_dir)])
    }

    pub fn count_within(&self, kind: Placed, roots: &[PathBuf]) -> Result<i64> {
        let column = match kind {
            Placed::Projects => "path",
            Placed::Worktrees | Placed::Skills => "project_dir",
        };
        // `0` is the character after `/`.
        let (table, mut count) = (kind.table(), 0);
        let sql = format!(
            "SELECT count(*) FROM {table} WHERE {column} > ?1 || '/' AND {column} < ?1 || '0'"
        );
        for root in roots.iter().collect::<BTreeSet<_>>() {
            if !roots
                .iter()
                .any(|other| other != root && root.starts_with(other))
            {
                count += self.number(&sql, [path_text(root).trim_end_matches('/')])?;
            }
        }
        Ok(count)
    }

    pub fn projects_named(&self, name: &str) -> Result<Vec<ProjectRow>> {
        self.projects_where("name = ?1", [name])
    }

    /// `key` is an id, or a path with its symlinks resolved.
    pub fn project(&self, key: &str) -> Result<Option<ProjectRow>> {
        Ok(self.projects_where("id = ?1 OR path = ?1", [key])?.pop())
    }

    /// For showing only: `key` stands as it is if no project has it.
    pub fn project_dir(&self, key: &str) -> Result<PathBuf> {
        Ok(self
            .project(key)?
            .map_or_else(|| key.into(), |row| row.path))
    }

    fn worktrees_where(&self, column: &str, value: &str) -> Result<Vec<WorktreeRow>> {
        let sql = format!(
            "SELECT id, project_dir, path, branch, created_at FROM worktrees
             WHERE {column} = ?1 ORDER BY rowid"
        );
        self.all(&sql, [value], |row| {
            Ok(WorktreeRow {
                id: row.get(0)?,
                project_dir: read_path(row, 1)?,
                path: read_path(row, 2)?,
                branch: row.get(3)?,
                created_at: row.get(4)?,
            })
        })
    }

    pub fn worktrees(&self, project_dir: &Path) -> Result<Vec<WorktreeRow>> {
        self.worktrees_where("project_dir", &path_text(project_dir))
    }

    pub fn worktree(&self, id: &WorktreeId) -> Result<Option<WorktreeRow>> {
        Ok(self.worktrees_where("id", id)?.pop())
    }

    /// Those whose project or worktree is this directory, or lies below it.
    pub fn occupants(&self, directory: &Path) -> Result<Vec<Occupant>> {
        self.all(
            "SELECT s.id, s.tenant, s.project_dir
             FROM sessions s LEFT JOIN worktrees w ON w.id = s.worktree
             WHERE s.ended_at IS NULL
               AND 1 IN (instr(s.project_dir || '/', ?1 || '/'), instr(w.path || '/', ?1 || '/'))",
            [path_text(directory)],
            |row| {
                Ok(Occupant {
                    id: row.get(0)?,
                    tenant: row.get(1)?,
                    project_dir: read_path(row, 2)?,
                })
            },
        )
    }
}

impl Tx<'_> {
    pub fn add_project(&self, project: &ProjectRow) -> Result<()> {
        let path = path_text(&project.path);
        let added = self.run(
            "INSERT OR IGNORE INTO projects (id, name, path, git, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5)",
            params![
                project.id,
                project.name,
                path,
                project.git,
                project.created_at
            ],
        )?;
        if added == 0 {
            return Err(Code::ProjectExists.because(format!("{path} is already a project")));
        }
        Ok(())
    }

    /// Its worktrees, skills and every tenant's variables go with it.
    pub fn remove_project(&self, directory: &Path) -> Result<()> {
        for sql in [
            "DELETE FROM projects WHERE path = ?1",
            "DELETE FROM worktrees WHERE project_dir = ?1",
            "DELETE FROM skills WHERE project_dir = ?1",
            "DELETE FROM variables WHERE project_dir = ?1",
        ] {
            self.run(sql, [path_text(directory)])?;
        }
        Ok(())
    }

    /// Replaces the record of an earlier worktree at the same path.
    pub fn add_worktree(&self, worktree: &WorktreeRow) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO worktrees (id, project_dir, path, branch, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5)",
            params![
                worktree.id,
                path_text(&worktree.project_dir),
                path_text(&worktree.path),
                worktree.branch,
                worktree.created_at
            ],
        )?;
        Ok(())
    }

    pub fn remove_worktree(&self, id: &WorktreeId) -> Result<()> {
        self.run("DELETE FROM worktrees WHERE id = ?1", [id])?;
        Ok(())
    }
}
