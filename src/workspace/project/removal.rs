//! Removing a project or a worktree, in two steps: the first checks everything and names the
//! sessions in the way, the caller terminates those, and the second removes.

use std::path::{Path, PathBuf};

use tokio::sync::OwnedMutexGuard;

use crate::config::policy::Permission;
use crate::protocol::project::{
    RemoveParams, RemoveResponse, WhenActive, WorktreeRemoveParams, WorktreeRemoveResponse,
};
use crate::protocol::{Code, Error, Result, SessionId, WorktreeId};
use crate::store::{Db, Occupant, ProjectRow, WorktreeRow};
use crate::workspace::disk::{blocking, delete_tree, failure};
use crate::workspace::{Caller, Workspace};

pub struct ProjectRemoval {
    /// To be terminated before `finish`.
    pub sessions: Vec<SessionId>,
    project: ProjectRow,
    /// The directories to delete.
    doomed: Vec<PathBuf>,
    _lock: OwnedMutexGuard<()>,
}

impl ProjectRemoval {
    pub async fn begin(
        workspace: &Workspace,
        caller: &Caller,
        params: RemoveParams,
    ) -> Result<Self> {
        if params.delete_files {
            let policy = caller.policy();
            policy.require(Permission::DeleteFiles, "deleting a project's files")?;
        }
        let project = workspace
            .find_registered(caller, &params.project_id)
            .await?;
        let lock = workspace.lock(&project.path).await;
        let mut doomed = Vec::new();
        if params.delete_files {
            // Without the repository, its worktrees are of no use.
            let worktrees = workspace.worktree_rows(&project.path).await?;
            doomed.extend(worktrees.into_iter().map(|row| row.path));
            doomed.push(project.path.clone());
            workspace
                .check_deletable(caller, &project.path, doomed.clone())
                .await?;
        }
        let (directory, below) = (project.path.clone(), doomed.clone());
        let occupants = workspace
            .store
            .read(move |db| occupants(db, &directory, &below));
        let refusal = match params.when_active_sessions {
            WhenActive::Reject => Some("terminate them, or set whenActiveSessions to cascade"),
            WhenActive::Cascade => None,
        };
        let code = Code::ProjectHasActiveSessions;
        Ok(Self {
            sessions: evictable(caller, occupants.await?, code, refusal)?,
            project,
            doomed,
            _lock: lock,
        })
    }

    /// The files go before the record, so that a removal that is cut short can be repeated.
    pub async fn finish(self, workspace: &Workspace) -> Result<RemoveResponse> {
        let (directory, doomed) = (self.project.path.clone(), self.doomed.clone());
        let latecomers = workspace
            .store
            .read(move |db| occupants(db, &directory, &doomed));
        if !latecomers.await?.is_empty() {
            return Err(Code::ProjectHasActiveSessions.because("a session began meanwhile"));
        }
        let (doomed, files_deleted) = (self.doomed.clone(), !self.doomed.is_empty());
        blocking(move || {
            doomed.iter().try_for_each(|path| {
                delete_tree(path).map_err(|error| failure(path.display(), &error))
            })
        })
        .await?;
        workspace
            .store
            .write(move |tx| {
                for path in &self.doomed {
                    tx.release_skill_folders(path)?;
                }
                tx.remove_project(&self.project.path)
            })
            .await?;
        Ok(RemoveResponse {
            project_id: self.project.id,
            removed: true,
            files_deleted,
            terminated_sessions: self.sessions,
        })
    }
}

pub struct WorktreeRemoval {
    /// To be terminated before `finish`.
    pub sessions: Vec<SessionId>,
    worktree: WorktreeRow,
    force: bool,
    _lock: OwnedMutexGuard<()>,
}

impl WorktreeRemoval {
    pub async fn begin(
        workspace: &Workspace,
        caller: &Caller,
        params: WorktreeRemoveParams,
    ) -> Result<Self> {
        let force = params.force;
        if force {
            let policy = caller.policy();
            policy.require(Permission::DeleteFiles, "removing a worktree by force")?;
        }
        let (project_dir, _) = workspace.find_project(caller, &params.project_id).await?;
        let lock = workspace.lock(&project_dir).await;
        let worktree = workspace
            .find_worktree(&project_dir, &params.worktree_id)
            .await?;
        let path = worktree.path.clone();
        let occupants = workspace.store.read(move |db| db.occupants(&path)).await?;
        let refusal = (!force).then_some("terminate them, or set force");
        let sessions = evictable(caller, occupants, Code::WorktreeInUse, refusal)?;
        if !force && workspace.has_changes(&worktree).await? {
            return Err(Code::WorktreeHasChanges.because(
                "the worktree has modified or untracked files: commit them, or set force",
            ));
        }
        workspace
            .check_deletable(caller, &project_dir, vec![worktree.path.clone()])
            .await?;
        Ok(Self {
            sessions,
            worktree,
            force,
            _lock: lock,
        })
    }

    pub async fn finish(self, workspace: &Workspace) -> Result<WorktreeRemoveResponse> {
        workspace.discard(&self.worktree, self.force).await?;
        Ok(WorktreeRemoveResponse {
            worktree_id: self.worktree.id,
            removed: true,
            affected_sessions: self.sessions,
        })
    }
}

/// The project's own sessions, and any other that would lose its directory.
fn occupants(db: &Db, project_dir: &Path, doomed: &[PathBuf]) -> Result<Vec<Occupant>> {
    let mut found = db.occupants(project_dir)?;
    found.retain(|session| session.project_dir == project_dir);
    for directory in doomed {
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

impl Workspace {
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
        match WorktreeRemoval::begin(self, caller, params).await {
            Ok(removal) => removal.finish(self).await.map(drop),
            Err(error) if error.code == Code::WorktreeNotFound => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Refuses if a directory lies outside the roots, or holds something that is not `project_dir`'s.
    async fn check_deletable(
        &self,
        caller: &Caller,
        project_dir: &Path,
        doomed: Vec<PathBuf>,
    ) -> Result<()> {
        let mut others = self.store.read(|db| db.projects()).await?;
        others.retain(|other| other.path != project_dir);
        let policy = caller.policy();
        blocking(move || {
            for path in doomed {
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
