//! Projects and their worktrees, and finding the directory that a request names.

mod registry;
mod removal;
mod worktree;

use std::path::{Path, PathBuf};

use crate::config::policy::{self, Policy};
use crate::protocol::{Code, Error, ProjectId, Result, WorktreeId, fit};
use crate::store::{ProjectRow, WorktreeRow};
use crate::workspace::disk::blocking;
use crate::workspace::{Caller, Workspace};

/// Where work happens, as far as the tenant's policy allows at this moment.
#[derive(Clone)]
pub struct Workdir {
    /// None for a directory that is not registered.
    pub project_id: Option<ProjectId>,
    pub project_dir: PathBuf,
    /// The worktree if one was named, else the project's directory.
    pub dir: PathBuf,
}

impl Workdir {
    /// What replies call the project.
    pub fn project(&self) -> String {
        match &self.project_id {
            Some(id) => id.to_string(),
            None => self.project_dir.display().to_string(),
        }
    }
}

impl Workspace {
    /// `project` is an id, or an absolute directory under the allowed roots.
    pub async fn workdir(
        &self,
        caller: &Caller,
        project: &str,
        worktree: Option<&WorktreeId>,
    ) -> Result<Workdir> {
        let (project_dir, row) = self.find_project(caller, project).await?;
        let worktree = match worktree.filter(|id| !id.is_empty()) {
            Some(id) => Some(self.find_worktree(&project_dir, id).await?.path),
            None => None,
        };
        let policy = caller.policy();
        blocking(move || {
            let (dir, gone) = match worktree {
                Some(path) => (policy.check_project_path(&path)?, Code::WorktreeNotFound),
                None => (policy::resolve(&project_dir)?, Code::ProjectNotFound),
            };
            if !dir.is_dir() {
                return Err(gone.because(format!("there is no directory {}", dir.display())));
            }
            Ok(Workdir {
                project_id: row.map(|row| row.id),
                project_dir,
                dir,
            })
        })
        .await
    }

    /// The project's directory, which need not exist any more, and its record if it has one.
    pub(super) async fn find_project(
        &self,
        caller: &Caller,
        project: &str,
    ) -> Result<(PathBuf, Option<ProjectRow>)> {
        if project.is_empty() {
            return Err(Error::invalid("projectId must not be empty"));
        }
        let (policy, key) = (caller.policy(), project.to_owned());
        if Path::new(project).is_absolute() {
            let directory = blocking(move || admit(&policy, Path::new(&key))).await?;
            let key = directory.display().to_string();
            return Ok((
                directory,
                self.store.read(move |db| db.project(&key)).await?,
            ));
        }
        let row = self.store.read(move |db| db.project(&key)).await?;
        let row = visible(caller, row.into_iter().collect()).await?.pop();
        let row = row.ok_or_else(|| not_found(project))?;
        Ok((row.path.clone(), Some(row)))
    }

    pub(super) async fn find_registered(
        &self,
        caller: &Caller,
        project: &str,
    ) -> Result<ProjectRow> {
        let (_, row) = self.find_project(caller, project).await?;
        row.ok_or_else(|| not_found(project))
    }

    pub(super) async fn find_worktree(
        &self,
        project_dir: &Path,
        id: &WorktreeId,
    ) -> Result<WorktreeRow> {
        let key = id.clone();
        let row = self.store.read(move |db| db.worktree(&key)).await?;
        row.filter(|row| row.project_dir == project_dir)
            .ok_or_else(|| {
                let id = fit::prefix(id, 200);
                Code::WorktreeNotFound.because(format!("the project has no worktree {id}"))
            })
    }
}

/// The projects among `rows` that lie under the caller's roots.
async fn visible(caller: &Caller, mut rows: Vec<ProjectRow>) -> Result<Vec<ProjectRow>> {
    let policy = caller.policy();
    blocking(move || {
        rows.retain(|row| policy.check_project_path(&row.path).is_ok());
        Ok(rows)
    })
    .await
}

/// Resolves the path of a new project or worktree, whose whole contents the caller will choose.
async fn admit_new(caller: &Caller, wanted: PathBuf) -> Result<PathBuf> {
    let policy = caller.policy();
    blocking(move || {
        let path = admit(&policy, &wanted)?;
        policy.check_write_below(&path).map(|()| path)
    })
    .await
}

/// The error does not tell a project that the caller may not see from one that does not exist.
fn not_found(project: &str) -> Error {
    Code::ProjectNotFound.because(format!(
        "there is no project {} under the policy's `allowed_project_roots`",
        fit::prefix(project, 200)
    ))
}

/// Resolves the path of a project or worktree. A relative one starts at the workspace root. Blocks.
fn admit(policy: &Policy, path: &Path) -> Result<PathBuf> {
    let real = policy.check_project_path(&policy.workspace_root.join(policy::from_home(path)))?;
    match real.to_str() {
        Some(_) => Ok(real),
        None => Err(Error::invalid(format!("{} is not UTF-8", real.display()))),
    }
}
