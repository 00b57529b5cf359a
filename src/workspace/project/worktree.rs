//! Worktrees that the device made. Others in the same repository are left alone.

use std::path::{Path, PathBuf};

use super::git::{Git, check_ref};
use super::removal::WorktreeRemoval;
use super::{Place, admit, blocking, find, lock, place};
use crate::host::Host;
use crate::protocol::project::{
    Worktree, WorktreeCreateParams, WorktreeListResponse, WorktreeRemoveParams, WorktreeResponse,
};
use crate::protocol::{Code, Error, Result, Time, WorktreeId, fit};
use crate::store::WorktreeRow;
use crate::tenant::Tenant;

pub async fn create(
    host: &Host,
    tenant: &Tenant,
    params: WorktreeCreateParams,
) -> Result<WorktreeResponse> {
    let base = check_ref("baseBranch", &params.base_branch)?;
    let new = params.new_branch.as_deref().filter(|name| !name.is_empty());
    new.map(|name| check_ref("newBranch", name)).transpose()?;
    let place = place(host, tenant, &params.project_id, None).await?;
    let _lock = lock(&place.project_dir).await;
    let path = params.path.filter(|path| path != Path::new(""));
    let worktree = make(host, tenant, &place, base, new, path).await?;
    Ok(WorktreeResponse { worktree })
}

/// The worktree that has `branch`. What is missing is made: the worktree, and the branch from
/// `base`, which defaults to the current one. So it is safe to repeat.
pub async fn add(
    host: &Host,
    tenant: &Tenant,
    project: &str,
    base: Option<&str>,
    branch: &str,
) -> Result<Worktree> {
    let base = check_ref("branch", base.unwrap_or("HEAD"))?;
    let place = place(host, tenant, project, None).await?;
    let _lock = lock(&place.project_dir).await;
    if let Some(row) = row_on(host, &place.project_dir, branch).await? {
        if exists(&row).await {
            return Ok(describe(place.project(), row));
        }
        discard(host, &row, false).await?;
    }
    let git = Git::new(host, &place.dir);
    if git
        .commit_at(&format!("refs/heads/{branch}"))
        .await?
        .is_none()
    {
        return make(host, tenant, &place, base, Some(branch), None).await;
    }
    // A crash can leave a worktree that git has made and we have not recorded.
    let path = site(host, tenant, &place, branch, None).await?;
    if git.checkouts_of(branch).await?.contains(&path) {
        return record(host, &place, path, branch).await;
    }
    make(host, tenant, &place, branch, None, Some(path)).await
}

pub async fn on_branch(
    host: &Host,
    tenant: &Tenant,
    project: &str,
    branch: &str,
) -> Result<Option<Worktree>> {
    let place = place(host, tenant, project, None).await?;
    let row = row_on(host, &place.project_dir, branch).await?;
    Ok(row.map(|row| describe(place.project(), row)))
}

pub async fn list(host: &Host, tenant: &Tenant, project: &str) -> Result<WorktreeListResponse> {
    let (project_dir, row) = find(host, tenant, project).await?;
    let project = row.map_or_else(|| project.to_owned(), |row| row.id.to_string());
    let rows = rows(host, &project_dir).await?.into_iter();
    let mut worktrees = rows.map(|row| describe(project.clone(), row)).collect();
    let truncated = fit::keep_fitting(&mut worktrees, tenant.limits().payload_bytes());
    Ok(WorktreeListResponse {
        worktrees,
        truncated,
    })
}

/// Says whether the worktree is gone. It stays while it has changes, or a session is in it.
pub async fn remove_if_clean(host: &Host, tenant: &Tenant, id: &WorktreeId) -> Result<bool> {
    let key = id.clone();
    let Some(row) = host.store.read(move |db| db.worktree(&key)).await? else {
        return Ok(true);
    };
    let params = WorktreeRemoveParams {
        project_id: row.project_dir.display().to_string(),
        worktree_id: row.id,
        force: false,
    };
    match WorktreeRemoval::begin(host, tenant, params).await {
        Ok(removal) => removal.finish(host).await.map(|_| true),
        Err(error) => match error.code {
            Code::WorktreeNotFound => Ok(true),
            Code::WorktreeInUse | Code::WorktreeHasChanges => Ok(false),
            _ => Err(error),
        },
    }
}

pub async fn rows(host: &Host, project_dir: &Path) -> Result<Vec<WorktreeRow>> {
    let project_dir = project_dir.to_owned();
    host.store.read(move |db| db.worktrees(&project_dir)).await
}

async fn row_on(host: &Host, project_dir: &Path, branch: &str) -> Result<Option<WorktreeRow>> {
    let mut rows = rows(host, project_dir).await?.into_iter();
    Ok(rows.find(|row| row.branch == branch))
}

async fn exists(worktree: &WorktreeRow) -> bool {
    tokio::fs::try_exists(&worktree.path).await.unwrap_or(true)
}

pub(super) async fn has_changes(host: &Host, worktree: &WorktreeRow) -> Result<bool> {
    Ok(exists(worktree).await && !Git::new(host, &worktree.path).status().await?.is_clean)
}

/// Removes the directory and the record. The branch stays.
pub(super) async fn discard(host: &Host, worktree: &WorktreeRow, force: bool) -> Result<()> {
    let path = worktree.path.to_string_lossy();
    let mut args = vec!["worktree", "remove"];
    args.extend(force.then_some("--force"));
    args.extend(["--", &path]);
    let removed = Git::new(host, &worktree.project_dir).run(&args).await;
    // git refuses one that the owner has removed already.
    if exists(worktree).await {
        removed?;
    }
    let id = worktree.id.clone();
    host.store.write(move |tx| tx.remove_worktree(&id)).await
}

/// Where a worktree goes: by default, beside the project.
async fn site(
    host: &Host,
    tenant: &Tenant,
    place: &Place,
    branch: &str,
    given: Option<PathBuf>,
) -> Result<PathBuf> {
    let key = place.project();
    let name = match host.store.read(move |db| db.project(&key)).await? {
        Some(project) => project.name,
        None => place
            .dir
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
    };
    let sibling = format!("{name}-{branch}").replace('/', "-");
    let wanted = given.unwrap_or_else(|| place.dir.with_file_name(sibling));
    let policy = tenant.policy();
    blocking(move || {
        let path = admit(&policy, &wanted)?;
        policy.check_write_below(&path)?;
        Ok(path)
    })
    .await
}

async fn make(
    host: &Host,
    tenant: &Tenant,
    place: &Place,
    base: &str,
    new_branch: Option<&str>,
    path: Option<PathBuf>,
) -> Result<Worktree> {
    let branch = new_branch.unwrap_or(base);
    let path = site(host, tenant, place, branch, path).await?;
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
    Git::new(host, &place.dir).run(&args).await?;
    record(host, place, path, branch).await
}

async fn record(host: &Host, place: &Place, path: PathBuf, branch: &str) -> Result<Worktree> {
    let row = WorktreeRow {
        id: WorktreeId::mint(),
        project_dir: place.project_dir.clone(),
        path,
        branch: branch.into(),
        created_at: Time::now(),
    };
    let worktree = describe(place.project(), row.clone());
    host.store.write(move |tx| tx.add_worktree(&row)).await?;
    Ok(worktree)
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
