//! Projects and what a server can do inside one: worktrees, git, files, commands and variables.

pub mod exec;
pub mod files;
pub mod git;
mod registry;
pub mod removal;
pub mod variables;
pub mod worktree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub use registry::{create, get, list};
pub use worktree::remove_if_clean as remove_worktree_if_clean;

use crate::config::policy::{self, Policy};
use crate::host::Host;
use crate::protocol::{Code, Error, ProjectId, Result, WorktreeId, fit};
use crate::store::{ProjectRow, WorktreeRow};
use crate::sys::process::{Capture, Captured, Spec};
use crate::tenant::Tenant;

/// Where work happens, as far as the tenant's policy allows at this moment.
#[derive(Clone)]
pub struct Place {
    /// None for a directory that is not registered.
    pub project_id: Option<ProjectId>,
    pub project_dir: PathBuf,
    /// The worktree if one was named, else the project's directory.
    pub dir: PathBuf,
}

impl Place {
    /// What replies call the project.
    pub fn project(&self) -> String {
        match &self.project_id {
            Some(id) => id.to_string(),
            None => self.project_dir.display().to_string(),
        }
    }
}

/// `project` is an id, or an absolute directory under the allowed roots.
pub async fn place(
    host: &Host,
    tenant: &Tenant,
    project: &str,
    worktree: Option<&WorktreeId>,
) -> Result<Place> {
    let (project_dir, row) = find(host, tenant, project).await?;
    let worktree = match worktree.filter(|id| !id.is_empty()) {
        Some(id) => Some(find_worktree(host, &project_dir, id).await?.path),
        None => None,
    };
    let policy = tenant.policy();
    blocking(move || {
        let (dir, gone) = match worktree {
            Some(path) => (policy.check_project_path(&path)?, Code::WorktreeNotFound),
            None => (policy::resolve(&project_dir)?, Code::ProjectNotFound),
        };
        if !dir.is_dir() {
            return Err(gone.because(format!("there is no directory {}", dir.display())));
        }
        Ok(Place {
            project_id: row.map(|row| row.id),
            project_dir,
            dir,
        })
    })
    .await
}

/// The project's directory, which need not exist any more, and its record if it has one.
async fn find(
    host: &Host,
    tenant: &Tenant,
    project: &str,
) -> Result<(PathBuf, Option<ProjectRow>)> {
    if project.is_empty() {
        return Err(Error::invalid("projectId must not be empty"));
    }
    let (policy, key) = (tenant.policy(), project.to_owned());
    if Path::new(project).is_absolute() {
        let directory = blocking(move || admit(&policy, Path::new(&key))).await?;
        let key = directory.display().to_string();
        return Ok((
            directory,
            host.store.read(move |db| db.project(&key)).await?,
        ));
    }
    let row = host.store.read(move |db| db.project(&key)).await?;
    let row = blocking(move || Ok(row.filter(|row| is_visible(&policy, &row.path)))).await?;
    let row = row.ok_or_else(|| not_found(project))?;
    Ok((row.path.clone(), Some(row)))
}

async fn find_registered(host: &Host, tenant: &Tenant, project: &str) -> Result<ProjectRow> {
    let (_, row) = find(host, tenant, project).await?;
    row.ok_or_else(|| not_found(project))
}

async fn find_worktree(host: &Host, project_dir: &Path, id: &WorktreeId) -> Result<WorktreeRow> {
    let key = id.clone();
    let row = host.store.read(move |db| db.worktree(&key)).await?;
    row.filter(|row| row.project_dir == project_dir)
        .ok_or_else(|| {
            let id = fit::prefix(id, 200);
            Code::WorktreeNotFound.because(format!("the project has no worktree {id}"))
        })
}

/// The same for a project that this tenant may not see as for one that does not exist.
fn not_found(project: &str) -> Error {
    Code::ProjectNotFound.because(format!(
        "there is no project {} under this server's `allowed_project_roots`",
        fit::prefix(project, 200)
    ))
}

/// Blocks.
pub fn is_visible(policy: &Policy, project_dir: &Path) -> bool {
    policy.check_project_path(project_dir).is_ok()
}

/// Resolves the path of a project or worktree. A relative one starts at the workspace root. Blocks.
fn admit(policy: &Policy, path: &Path) -> Result<PathBuf> {
    let real = policy.check_project_path(&policy.workspace_root.join(policy::from_home(path)))?;
    match real.to_str() {
        Some(_) => Ok(real),
        None => Err(Error::invalid(format!("{} is not UTF-8", real.display()))),
    }
}

/// Keeps changes to one directory apart: git, for one, fails rather than waits for its own locks.
pub async fn lock(directory: &Path) -> OwnedMutexGuard<()> {
    static LOCKS: parking_lot::Mutex<BTreeMap<PathBuf, Weak<Mutex<()>>>> =
        parking_lot::Mutex::new(BTreeMap::new());
    let lock = {
        let mut locks = LOCKS.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let slot = locks.entry(directory.to_owned()).or_default();
        let lock = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&lock);
        lock
    };
    lock.lock_owned().await
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Runs a command that belongs to no session.
pub async fn run(host: &Host, command: &Spec, limits: Capture) -> Result<Captured> {
    host.swept.cancelled().await;
    let output = host.launcher.own_scope().run(command, limits).await;
    output.map_err(Error::internal)
}

/// Bytes as text that fits `budget`, and whether it had to be cut. If the bytes were `cut` short
/// already, a character that lost its end there is dropped.
fn fitted_text(bytes: &[u8], cut: bool, budget: usize) -> (String, bool) {
    let tail = bytes.utf8_chunks().last().filter(|_| cut);
    let whole = bytes.len() - tail.map_or(0, |chunk| chunk.invalid().len());
    let text = String::from_utf8_lossy(&bytes[..whole]);
    let fitting = fit::prefix(&text, budget);
    (fitting.to_owned(), cut || fitting.len() < text.len())
}

/// Deletes a directory and what it holds, or a symlink, if it is there. Blocks.
pub fn delete_tree(path: &Path) -> std::io::Result<()> {
    match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
