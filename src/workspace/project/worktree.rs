//! Worktrees that the device made. Others in the same repository are left alone.

use std::path::{Path, PathBuf};

use super::admit;
use crate::protocol::project::{
    Worktree, WorktreeCreateParams, WorktreeListResponse, WorktreeResponse,
};
use crate::protocol::{Error, Result, Time, WorktreeId, fit};
use crate::store::WorktreeRow;
use crate::workspace::disk::blocking;
use crate::workspace::git::{Git, check_ref};
use crate::workspace::{Caller, Workdir, Workspace};

impl Workspace {
    pub async fn create_worktree(
        &self,
        caller: &Caller,
        params: WorktreeCreateParams,
    ) -> Result<WorktreeResponse> {
        let base = check_ref("baseBranch", &params.base_branch)?;
        let new = params.new_branch.as_deref().filter(|name| !name.is_empty());
        new.map(|name| check_ref("newBranch", name)).transpose()?;
        let workdir = self.workdir(caller, &params.project_id, None).await?;
        let _lock = self.lock(&workdir.project_dir).await;
        let path = params.path.filter(|path| path != Path::new(""));
        let worktree = self
            .make_worktree(caller, &workdir, base, new, path)
            .await?;
        Ok(WorktreeResponse { worktree })
    }

    /// The worktree that has `branch`. What is missing is made: the worktree, and the branch from
    /// `base`, which defaults to the current one. So it is safe to repeat.
    pub async fn ensure_worktree(
        &self,
        caller: &Caller,
        project: &str,
        base: Option<&str>,
        branch: &str,
    ) -> Result<Worktree> {
        let base = check_ref("branch", base.unwrap_or("HEAD"))?;
        let workdir = self.workdir(caller, project, None).await?;
        let _lock = self.lock(&workdir.project_dir).await;
        if let Some(row) = self.row_on(&workdir.project_dir, branch).await? {
            if exists(&row).await {
                return Ok(describe(workdir.project(), row));
            }
            self.discard(&row, false).await?;
        }
        let git = Git::new(self, &workdir.dir);
        if git
            .commit_at(&format!("refs/heads/{branch}"))
            .await?
            .is_none()
        {
            return self
                .make_worktree(caller, &workdir, base, Some(branch), None)
                .await;
        }
        // A crash can leave a worktree that git has made and we have not recorded.
        let path = self.worktree_path(caller, &workdir, branch, None).await?;
        if git.checkouts_of(branch).await?.contains(&path) {
            return self.record_worktree(&workdir, path, branch).await;
        }
        self.make_worktree(caller, &workdir, branch, None, Some(path))
            .await
    }

    pub async fn worktree_on_branch(
        &self,
        caller: &Caller,
        project: &str,
        branch: &str,
    ) -> Result<Option<Worktree>> {
        let workdir = self.workdir(caller, project, None).await?;
        let row = self.row_on(&workdir.project_dir, branch).await?;
        Ok(row.map(|row| describe(workdir.project(), row)))
    }

    pub async fn worktrees(&self, caller: &Caller, project: &str) -> Result<WorktreeListResponse> {
        let (project_dir, row) = self.find_project(caller, project).await?;
        let project = row.map_or_else(|| project.to_owned(), |row| row.id.to_string());
        let rows = self.worktree_rows(&project_dir).await?.into_iter();
        let mut worktrees = rows.map(|row| describe(project.clone(), row)).collect();
        let truncated = fit::keep_fitting(&mut worktrees, caller.payload_bytes);
        Ok(WorktreeListResponse {
            worktrees,
            truncated,
        })
    }

    pub(in crate::workspace) async fn worktree_rows(
        &self,
        project_dir: &Path,
    ) -> Result<Vec<WorktreeRow>> {
        let project_dir = project_dir.to_owned();
        self.store.read(move |db| db.worktrees(&project_dir)).await
    }

    async fn row_on(&self, project_dir: &Path, branch: &str) -> Result<Option<WorktreeRow>> {
        let mut rows = self.worktree_rows(project_dir).await?.into_iter();
        Ok(rows.find(|row| row.branch == branch))
    }

    pub(super) async fn has_changes(&self, worktree: &WorktreeRow) -> Result<bool> {
        Ok(exists(worktree).await && !Git::new(self, &worktree.path).status().await?.is_clean)
    }

    /// Removes the directory and the record. The branch stays.
    pub(super) async fn discard(&self, worktree: &WorktreeRow, force: bool) -> Result<()> {
        let path = worktree.path.to_string_lossy();
        let mut args = vec!["worktree", "remove"];
        args.extend(force.then_some("--force"));
        args.extend(["--", &path]);
        let removed = Git::new(self, &worktree.project_dir).run(&args).await;
        // git refuses one that the owner has removed already.
        if exists(worktree).await {
            removed?;
        }
        let id = worktree.id.clone();
        self.store.write(move |tx| tx.remove_worktree(&id)).await
    }

    /// Where a worktree goes: by default, beside the project.
    async fn worktree_path(
        &self,
        caller: &Caller,
        workdir: &Workdir,
        branch: &str,
        given: Option<PathBuf>,
    ) -> Result<PathBuf> {
        let key = workdir.project();
        let name = match self.store.read(move |db| db.project(&key)).await? {
            Some(project) => project.name,
            None => workdir
                .dir
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        };
        let sibling = format!("{name}-{branch}").replace('/', "-");
        let wanted = given.unwrap_or_else(|| workdir.dir.with_file_name(sibling));
        let policy = caller.policy();
        blocking(move || {
            let path = admit(&policy, &wanted)?;
            policy.check_write_below(&path)?;
            Ok(path)
        })
        .await
    }

    async fn make_worktree(
        &self,
        caller: &Caller,
        workdir: &Workdir,
        base: &str,
        new_branch: Option<&str>,
        path: Option<PathBuf>,
    ) -> Result<Worktree> {
        let branch = new_branch.unwrap_or(base);
        let path = self.worktree_path(caller, workdir, branch, path).await?;
        // git would make the branch first, and leave it behind.
        let path = blocking(move || {
            let is_empty = path
                .read_dir()
                .is_ok_and(|mut names| names.next().is_none());
            if path.exists() && !is_empty {
                return Err(Error::internal(format!(
                    "{} already exists",
                    path.display()
                )));
            }
            Ok(path)
        })
        .await?;
        let text = path.to_string_lossy();
        let mut args = vec!["worktree", "add", "--quiet"];
        args.extend(new_branch.into_iter().flat_map(|name| ["-b", name]));
        args.extend(["--", &text, base]);
        Git::new(self, &workdir.dir).run(&args).await?;
        self.record_worktree(workdir, path, branch).await
    }

    async fn record_worktree(
        &self,
        workdir: &Workdir,
        path: PathBuf,
        branch: &str,
    ) -> Result<Worktree> {
        let row = WorktreeRow {
            id: WorktreeId::mint(),
            project_dir: workdir.project_dir.clone(),
            path,
            branch: branch.into(),
            created_at: Time::now(),
        };
        let worktree = describe(workdir.project(), row.clone());
        self.store.write(move |tx| tx.add_worktree(&row)).await?;
        Ok(worktree)
    }
}

async fn exists(worktree: &WorktreeRow) -> bool {
    tokio::fs::try_exists(&worktree.path).await.unwrap_or(true)
}

fn describe(project_id: String, row: WorktreeRow) -> Worktree {
    Worktree {
        worktree_id: row.id,
        project_id,
        path: row.path,
        branch: row.branch,
        is_primary: false,
        created_at: row.created_at,
    }
}
