//! Worktrees that the device made. Others in the same repository are left alone.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::admit_new;
use crate::protocol::project::{
    Worktree, WorktreeCreateParams, WorktreeListResponse, WorktreeResponse,
};
use crate::protocol::{Error, Result, Time, WorktreeId, fit};
use crate::store::{Placed, WorktreeRow};
use crate::workspace::disk::{blocking, exists, folder_name, is_occupied};
use crate::workspace::git::{Git, check_ref, optional_ref};
use crate::workspace::{Caller, Workdir, Workspace};

impl Workspace {
    pub async fn create_worktree(
        &self,
        caller: &Caller,
        params: WorktreeCreateParams,
    ) -> Result<WorktreeResponse> {
        let base = check_ref("baseBranch", &params.base_branch)?;
        let new = optional_ref("newBranch", params.new_branch.as_deref())?;
        let workdir = self.workdir(caller, &params.project_id, None).await?;
        let (git, branch) = (
            self.git_in(caller, &workdir.dir).await?,
            new.unwrap_or(base),
        );
        let _lock = self.lock(&workdir.project_dir).await;
        let path = match params.path.filter(|path| path != Path::new("")) {
            Some(path) => admit_new(caller, path).await?,
            None => self.default_path(caller, &git, branch).await?,
        };
        self.make_room(caller, &git, &path, branch).await?;
        git.add_worktree(&path, base, new).await?;
        let recorded = self.record_worktree(&workdir, path.clone(), branch).await;
        if recorded.is_err() {
            // No server could name it, or make it again.
            git.undo_worktree(&path, false, new).await?;
        }
        recorded.map(|worktree| WorktreeResponse { worktree })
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
        let git = self.git_in(caller, &workdir.dir).await?;
        let _lock = self.lock(&workdir.project_dir).await;
        if let Some(found) = self.worktree_on_branch(caller, project, branch).await?
            && exists(&found.path).await
        {
            return Ok(found);
        }
        let path = self.default_path(caller, &git, branch).await?;
        // A crash can leave a worktree that git has made and we have not recorded.
        if git.open_worktree(&path).await?.is_none()
            || !git.checkouts_of(branch).await?.contains(&path)
        {
            self.make_room(caller, &git, &path, branch).await?;
            match git.tip_of(branch).await? {
                Some(_) => git.add_worktree(&path, branch, None).await?,
                None => git.add_worktree(&path, base, Some(branch)).await?,
            }
        }
        self.record_worktree(&workdir, path, branch).await
    }

    pub async fn worktree_on_branch(
        &self,
        caller: &Caller,
        project: &str,
        branch: &str,
    ) -> Result<Option<Worktree>> {
        let workdir = self.workdir(caller, project, None).await?;
        let rows = self.visible_worktrees(caller, &workdir.project_dir).await?;
        let row = rows.into_iter().find(|row| row.branch == branch);
        Ok(row.map(|row| describe(workdir.project(), row)))
    }

    pub async fn worktrees(&self, caller: &Caller, project: &str) -> Result<WorktreeListResponse> {
        let (project_dir, row) = self.find_project(caller, project).await?;
        let project = row.map_or_else(|| project.to_owned(), |row| row.id.to_string());
        let rows = self.visible_worktrees(caller, &project_dir).await?;
        let rows = rows.into_iter();
        let mut worktrees = rows.map(|row| describe(project.clone(), row)).collect();
        let truncated = fit::keep_fitting(&mut worktrees, caller.payload_bytes);
        Ok(WorktreeListResponse {
            worktrees,
            truncated,
        })
    }

    pub async fn worktree_rows(&self, project_dir: &Path) -> Result<Vec<WorktreeRow>> {
        let project_dir = project_dir.to_owned();
        self.store.read(move |db| db.worktrees(&project_dir)).await
    }

    /// Another tenant may have put a worktree of a shared project outside the caller's roots.
    async fn visible_worktrees(&self, caller: &Caller, project: &Path) -> Result<Vec<WorktreeRow>> {
        let (mut rows, policy) = (self.worktree_rows(project).await?, caller.policy());
        blocking(move || {
            rows.retain(|row| policy.check_project_path(&row.path).is_ok());
            Ok(rows)
        })
        .await
    }

    /// A worktree goes beside the project, or beside the monorepo that holds it. Where the owner
    /// may not write there, it goes to the spare root, which no server reaches.
    async fn default_path(&self, caller: &Caller, git: &Git<'_>, branch: &str) -> Result<PathBuf> {
        let key = git.dir.display().to_string();
        let project = self.store.read(move |db| db.project(&key)).await?;
        let directory = git.dir.file_name().unwrap_or_default().display();
        let name = project.map_or_else(|| directory.to_string(), |project| project.name);
        let sibling = format!("{name}-{branch}").replace('/', "-");
        let beside = admit_new(caller, git.top.with_file_name(&sibling)).await;
        let Some(spare_root) = &caller.policy.spare_root else {
            return beside;
        };
        let parent = git.top.parent().unwrap_or(&git.top).to_owned();
        let is_writable = blocking(move || Ok(access(parent, Access::WRITE_OK).is_ok()));
        if beside.is_ok() && is_writable.await? {
            return beside;
        }
        let spare = spare_root.join(folder_name(&git.top)).join(sibling);
        admit_new(caller, spare).await
    }

    /// Refuses a path that holds files. Forgets the worktrees that were deleted by hand, and for which
    /// git would still keep the path or the branch.
    async fn make_room(
        &self,
        caller: &Caller,
        git: &Git<'_>,
        path: &Path,
        branch: &str,
    ) -> Result<()> {
        if is_occupied(path).await {
            return Err(Error::invalid(format!(
                "{} already exists: give another newBranch or path",
                path.display()
            )));
        }
        self.check_room(caller, Placed::Worktrees, Some(&git.dir))
            .await?;
        git.check_unlocked(path).await?;
        git.unregister(path).await?;
        for row in self.worktree_rows(&git.dir).await? {
            if row.branch == branch && !exists(&row.path).await {
                git.check_unlocked(&row.path).await?;
                self.discard_worktree(caller, &row, false).await?;
            }
        }
        Ok(())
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
