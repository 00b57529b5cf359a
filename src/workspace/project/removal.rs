//! Removing a project or a worktree. Everything is checked first; then `terminate`, which the
//! caller supplies, ends the sessions that are in the way; and only then is anything removed.

use std::path::{Path, PathBuf};

use crate::config::policy::Permission;
use crate::protocol::project::{
    RemoveParams, RemoveResponse, WhenActive, WorktreeRemoveParams, WorktreeRemoveResponse,
};
use crate::protocol::{Code, Error, Result, SessionId, WorktreeId};
use crate::store::{Db, Occupant, ProjectRow, WorktreeRow};
use crate::workspace::disk::{blocking, delete_tree, failure};
use crate::workspace::git::Git;
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn remove_project<Done: Future<Output = Result<()>>>(
        &self,
        caller: &Caller,
        params: RemoveParams,
        terminate: impl FnOnce(Vec<SessionId>) -> Done,
    ) -> Result<RemoveResponse> {
        if params.delete_files {
            let what = "deleting a project's files";
            caller.policy.require(Permission::DeleteFiles, what)?;
        }
        let ProjectRow { id, path, .. } = self.find_registered(caller, &params.project_id).await?;
        let _lock = self.lock(&path).await;
        let (worktrees, mut deleted) = (self.worktree_rows(&path).await?, Vec::new());
        if params.delete_files {
            deleted.extend(worktrees.iter().map(|row| row.path.clone()));
            deleted.push(path.clone());
            self.check_deletable(caller, &path, deleted.clone()).await?;
        }
        let in_the_way = || {
            let (path, deleted) = (path.clone(), deleted.clone());
            self.store.read(move |db| occupants(db, &path, &deleted))
        };
        let refusal = (params.when_active_sessions == WhenActive::Reject)
            .then_some("terminate them, or set whenActiveSessions to cascade");
        let code = Code::ProjectHasActiveSessions;
        let sessions = evictable(caller, in_the_way().await?, code, refusal)?;
        terminate(sessions.clone()).await?;
        if !in_the_way().await?.is_empty() {
            return Err(code.because("a session began meanwhile"));
        }

        // The files go before the record, so that a removal that is cut short can be repeated.
        if params.delete_files {
            for worktree in &worktrees {
                self.discard_worktree(caller, worktree, true).await?;
            }
            delete(path.clone()).await?;
        }
        let forget = self.store.write(move |tx| {
            for directory in &deleted {
                tx.release_skill_folders(directory)?;
            }
            tx.remove_project(&path)
        });
        forget.await?;
        Ok(RemoveResponse {
            project_id: id,
            removed: true,
            files_deleted: params.delete_files,
            terminated_sessions: sessions,
        })
    }

    pub async fn remove_worktree<Done: Future<Output = Result<()>>>(
        &self,
        caller: &Caller,
        params: WorktreeRemoveParams,
        terminate: impl FnOnce(Vec<SessionId>) -> Done,
    ) -> Result<WorktreeRemoveResponse> {
        let (id, force) = (params.worktree_id, params.force);
        if force {
            let what = "removing a worktree by force";
            caller.policy.require(Permission::DeleteFiles, what)?;
        }
        let (project_dir, _) = self.find_project(caller, &params.project_id).await?;
        let _lock = self.lock(&project_dir).await;
        let worktree = self.find_worktree(&project_dir, &id).await?;
        let (path, deleted) = (worktree.path.clone(), vec![worktree.path.clone()]);
        let occupants = self.store.read(move |db| db.occupants(&path)).await?;
        let refusal = (!force).then_some("terminate them, or set force");
        let sessions = evictable(caller, occupants, Code::WorktreeInUse, refusal)?;
        self.check_disposable(caller, &worktree, force).await?;
        self.check_deletable(caller, &project_dir, deleted).await?;
        terminate(sessions.clone()).await?;
        Ok(WorktreeRemoveResponse {
            rescued_branch: self.discard_worktree(caller, &worktree, force).await?,
            worktree_id: id,
            removed: true,
            affected_sessions: sessions,
        })
    }

    /// Removes a worktree that has no changes and no session left. The error says why it stays.
    pub async fn clean_worktree(&self, caller: &Caller, id: &WorktreeId) -> Result<()> {
        let key = id.clone();
        let Some(row) = self.store.read(move |db| db.worktree(&key)).await? else {
            return Ok(());
        };
        let params = WorktreeRemoveParams {
            project_id: row.project_dir.display().to_string(),
            worktree_id: row.id,
            force: false,
        };
        let removed = self.remove_worktree(caller, params, |_| async { Ok(()) });
        match removed.await {
            Err(error) if error.code != Code::WorktreeNotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// Refuses a worktree that its owner has locked and, without `force`, one whose removal would lose work.
    async fn check_disposable(
        &self,
        caller: &Caller,
        worktree: &WorktreeRow,
        force: bool,
    ) -> Result<()> {
        let Some(git) = Git::find(self, caller, &worktree.project_dir).await? else {
            return Ok(());
        };
        git.check_unlocked(&worktree.path).await?;
        let Some(inside) = git.open_worktree(&worktree.path).await?.filter(|_| !force) else {
            return Ok(());
        };
        inside.check_idle().await?;
        let why = if !inside.status().await?.is_clean {
            "the worktree has uncommitted changes or untracked files: commit them".into()
        } else if let Some(path) = inside.unpushed_submodules().await?.first() {
            let path = path.display();
            format!("the submodule {path} has commits that only this worktree holds: push them")
        } else {
            return Ok(());
        };
        Err(Code::WorktreeHasChanges.because(format!("{why}, or set force")))
    }

    /// Removes the directory and the record, and gives the branch that rescues a detached head.
    /// What the owner has put in the worktree's place stays: files unless `force`, a repository always.
    pub(super) async fn discard_worktree(
        &self,
        caller: &Caller,
        worktree: &WorktreeRow,
        force: bool,
    ) -> Result<Option<String>> {
        let (path, id) = (&worktree.path, worktree.id.clone());
        let (mut rescued, mut deletes) = (None, false);
        let git = Git::find(self, caller, &worktree.project_dir).await?;
        if let Some(git) = &git {
            rescued = git.rescue(path).await?;
            if let Some(inside) = git.open_worktree(path).await? {
                inside.rescue_submodules(&id).await?;
                deletes = true;
            }
        }
        if deletes || (force && Git::find_top(self, caller, path).await?.is_none()) {
            delete(path.clone()).await?;
        } else {
            let _only_if_empty = tokio::fs::remove_dir(path).await;
        }
        let is_linked = tokio::fs::metadata(path.join(".git"))
            .await
            .is_ok_and(|link| link.is_file());
        if let Some(git) = git.filter(|_| !is_linked) {
            git.unregister(path).await?;
        }
        self.store.write(move |tx| tx.remove_worktree(&id)).await?;
        Ok(rescued)
    }

    /// Refuses if a directory lies outside the roots, or holds something that is not `project_dir`'s.
    async fn check_deletable(
        &self,
        caller: &Caller,
        project_dir: &Path,
        deleted: Vec<PathBuf>,
    ) -> Result<()> {
        let mut others = self.store.read(|db| db.projects()).await?;
        others.retain(|other| other.path != project_dir);
        let policy = caller.policy();
        blocking(move || {
            for path in deleted {
                policy.check_deletable(&policy.check_project_path(&path)?)?;
                if let Some(other) = others.iter().find(|other| other.path.starts_with(&path)) {
                    return Err(Error::invalid(format!(
                        "{} holds the project {}: remove that first",
                        path.display(),
                        other.name
                    )));
                }
            }
            Ok(())
        })
        .await
    }
}

async fn delete(directory: PathBuf) -> Result<()> {
    blocking(move || delete_tree(&directory).map_err(|error| failure(directory.display(), &error)))
        .await
}

/// The project's own sessions, and any other that would lose its directory.
fn occupants(db: &Db, project_dir: &Path, deleted: &[PathBuf]) -> Result<Vec<Occupant>> {
    let mut found = db.occupants(project_dir)?;
    found.retain(|session| session.project_dir == project_dir);
    for directory in deleted {
        let mut below = db.occupants(directory)?;
        below.retain(|session| session.project_dir != project_dir);
        found.extend(below);
    }
    Ok(found)
}

/// Another tenant's session always blocks, and is never named. With a `refusal`, so do the
/// tenant's own.
fn evictable(
    caller: &Caller,
    occupants: Vec<Occupant>,
    code: Code,
    refusal: Option<&str>,
) -> Result<Vec<SessionId>> {
    if occupants
        .iter()
        .any(|session| session.tenant != caller.tenant)
    {
        return Err(code.because("it is in use by a session that is not this server's"));
    }
    match (occupants.first(), refusal) {
        (Some(first), Some(advice)) => Err(code.because(format!(
            "it is in use by {} session(s), such as {}: {advice}",
            occupants.len(),
            first.id
        ))),
        _ => Ok(occupants.into_iter().map(|session| session.id).collect()),
    }
}
