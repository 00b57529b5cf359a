//! The owner's list of projects.

use super::Db;
use super::projects::read_path;
use crate::protocol::Result;
use crate::protocol::project::{Directory, ListedWorktree};

impl Db<'_> {
    /// Every directory that is registered, has a worktree or has an open session, by its path.
    pub fn directories(&self) -> Result<Vec<Directory>> {
        let sql = "SELECT path, sum(open) FROM (
                     SELECT path, 0 AS open FROM projects
                     UNION ALL SELECT project_dir, 0 FROM worktrees
                     UNION ALL SELECT project_dir, 1 FROM sessions WHERE ended_at IS NULL)
                   GROUP BY path ORDER BY path";
        let rows = self.all(sql, [], |row| Ok((read_path(row, 0)?, row.get(1)?)))?;
        let mut directories = Vec::new();
        for (path, open_sessions) in rows {
            let (project_id, name) = (self.project(&path.to_string_lossy())?)
                .map(|project| (project.id, project.name))
                .unzip();
            let folder = path.file_name().unwrap_or(path.as_os_str());
            let worktrees = self
                .worktrees(&path)?
                .into_iter()
                .map(|row| ListedWorktree {
                    worktree_id: row.id,
                    path: row.path,
                    branch: row.branch,
                });
            directories.push(Directory {
                project_id,
                name: name.unwrap_or_else(|| folder.display().to_string()),
                open_sessions,
                worktrees: worktrees.collect(),
                path,
            });
        }
        Ok(directories)
    }
}
