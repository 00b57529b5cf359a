//! `projects`, and finding the directory that a command works in.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::names::{self, Named};
use super::{Api, Failure, Format, Result, sessions};
use crate::cli::terminal::{Table, one_line, plural, say, tilde};
use crate::config::Config;
use crate::config::policy::{Policy, from_home};
use crate::protocol::project::{Directories, Directory, ListedWorktree, WorktreeResponse};
use crate::protocol::{Code, WorktreeId};

#[derive(Args, Default)]
pub struct Place {
    /// A directory, or a project's name or id [default: this directory]
    #[arg(long, short)]
    project: Option<String>,
    /// Work in the scratch project, as is done from the home directory and from /
    #[arg(long, conflicts_with = "project")]
    scratch: bool,
}

impl Place {
    pub fn is_named(&self) -> bool {
        self.project.is_some() || self.scratch
    }

    /// Where new work goes.
    pub async fn project(&self, api: &Api, config: &Config) -> Result<PathBuf> {
        let directory = self.directory(api, config).await?;
        let is_nowhere = directory.parent().is_none() || directory == real(Path::new("~"));
        if self.project.is_none() && is_nowhere {
            return Ok(scratch(config));
        }
        match Policy::for_owner(config).check_project_path(&directory) {
            Err(refusal) if refusal.code == Code::PolicyDenied => Err(Failure::because(format!(
                "{refusal}: work elsewhere, pass --scratch, or mend `[local.policy]` in {}",
                tilde(&config.path)
            ))),
            _ => Ok(directory),
        }
    }

    pub async fn directory(&self, api: &Api, config: &Config) -> Result<PathBuf> {
        match &self.project {
            _ if self.scratch => Ok(scratch(config)),
            Some(typed) if real(typed.as_ref()).is_dir() => Ok(real(typed.as_ref())),
            Some(typed) => Ok(names::pick(typed, all(api).await?)?.path),
            None => std::env::current_dir()
                .map_err(|error| Failure::file("find", "this directory".as_ref(), error)),
        }
    }
}

pub fn scratch(config: &Config) -> PathBuf {
    real(&config.scratch_project())
}

fn real(typed: &Path) -> PathBuf {
    let path = from_home(typed);
    path.canonicalize().unwrap_or(path)
}

pub async fn all(api: &Api) -> Result<Vec<Directory>> {
    let Directories { projects } = api.get(&["projects", "all"], &[]).await?;
    Ok(projects)
}

/// The worktree of `run --worktree`.
pub struct NewWorktree {
    pub worktree_id: WorktreeId,
    pub path: PathBuf,
    project: String,
    branch: String,
}

impl NewWorktree {
    pub async fn make(api: &Api, project: PathBuf, branch: String) -> Result<Self> {
        let project = project.to_string_lossy().into_owned();
        let params = json!({"projectId": project, "baseBranch": "HEAD", "newBranch": branch});
        let WorktreeResponse { worktree } = api.rpc("project.worktree.create", params).await?;
        Ok(Self {
            worktree_id: worktree.worktree_id,
            path: worktree.path,
            project,
            branch,
        })
    }

    /// For a turn that was refused. Neither call removes anything that holds work.
    pub async fn take_back(&self, api: &Api) {
        let (project, id) = (&self.project, &self.worktree_id);
        let params = json!({"projectId": project, "worktreeId": id, "branch": self.branch});
        for method in ["project.worktree.remove", "project.git.deleteBranch"] {
            let _ = api.rpc::<IgnoredAny>(method, params.clone()).await;
        }
    }
}

#[derive(Args)]
pub struct Projects {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Delete a worktree but keep its branch, or forget a project but keep its files
    Remove {
        /// A worktree's branch or a project's name; or the id or path of either
        name: String,
        /// Even if that loses changes that are not committed, or stops a turn
        #[arg(long)]
        force: bool,
    },
}

impl Named for Directory {
    const NOUN: &str = "project";
    const LISTED_BY: &str = "projects";

    fn id(&self) -> &str {
        let path = self.path.to_str().unwrap_or_default();
        self.project_id.as_deref().unwrap_or(path)
    }

    fn names(&self) -> Vec<String> {
        vec![self.name.clone(), self.path.display().to_string()]
    }
}

/// A project, or one of its worktrees.
struct Removable<'a>(&'a Directory, Option<&'a ListedWorktree>);

impl Named for Removable<'_> {
    const NOUN: &'static str = "project or worktree";
    const LISTED_BY: &'static str = "projects";

    fn id(&self) -> &str {
        self.1.map_or(self.0.id(), |tree| &tree.worktree_id)
    }

    fn names(&self) -> Vec<String> {
        let of = |tree: &ListedWorktree| vec![tree.branch.clone(), tree.path.display().to_string()];
        self.1.map_or_else(|| self.0.names(), of)
    }
}

impl Projects {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let Some(Action::Remove { name, force }) = self.action else {
            let projects = api.get(&["projects", "all"], &[]).await?;
            return self.format.show(projects, list);
        };
        let projects = all(api).await?;
        let each = projects.iter().flat_map(|project| {
            let trees = project.worktrees.iter().map(Some);
            trees
                .chain([None])
                .map(move |tree| Removable(project, tree))
        });
        let by_path = real(name.as_ref()).display().to_string();
        let (at_path, others): (Vec<_>, Vec<_>) =
            each.partition(|one| one.names().last() == Some(&by_path));
        let chosen = match at_path.into_iter().next() {
            Some(chosen) => chosen,
            None => names::pick(&name, others)?,
        };
        let done = one_line(&chosen.remove(api, force).await?);
        (self.format).show(json!({"ok": true}), |IgnoredAny| say(done))
    }
}

impl Removable<'_> {
    async fn remove(&self, api: &Api, force: bool) -> Result<String> {
        let Self(project, tree) = *self;
        let (path, id) = (&project.path, tree.map(|tree| &tree.worktree_id));
        let params = json!({"projectId": path, "worktreeId": id, "force": force});
        if tree.is_none() && !project.worktrees.is_empty() {
            let count = plural(project.worktrees.len(), "worktree");
            return Err(Failure::because(format!("remove its {count} first")));
        }
        let status = api.rpc::<Value>("project.git.status", params.clone());
        if tree.is_some() && !force && status.await.is_ok_and(|it| it["isClean"] == false) {
            return Err(Failure::because(
                "the worktree has changes that are not committed: commit them, or pass --force",
            ));
        }
        // Each `run` leaves its session open, and an open session holds its directory.
        let held = tree.map_or(path, |tree| &tree.path);
        let open = sessions::working_in(api, held, usize::MAX).await?;
        if let Some(busy) = open.iter().find(|one| !force && !sessions::is_at_rest(one)) {
            let busy = &busy.descriptor.session_id;
            return Err(Failure::because(format!(
                "{busy} is at work there: wait for it, or pass --force"
            )));
        }
        sessions::terminate(api, &open).await?;
        let ended = plural(open.len(), "session");
        if let Some(ListedWorktree { path, branch, .. }) = tree {
            let IgnoredAny = api.rpc("project.worktree.remove", params).await?;
            let path = tilde(path);
            return Ok(format!(
                "Removed {path}, and ended {ended}. The branch {branch} is kept."
            ));
        }
        if project.project_id.is_some() {
            let IgnoredAny = api.rpc("project.remove", params).await?;
        }
        let path = tilde(path);
        Ok(format!(
            "Forgot {path}, and ended {ended}. Its files are untouched."
        ))
    }
}

fn list(Directories { projects }: Directories) -> io::Result<()> {
    let mut table = Table::new(["PROJECT", "ID", "SESSIONS", "DIRECTORY"]);
    for project in &projects {
        table.row([
            &project.name,
            project.project_id.as_deref().unwrap_or_default(),
            &project.open_sessions.to_string(),
            &tilde(&project.path),
        ]);
        for tree in &project.worktrees {
            let branch = format!("└ {}", tree.branch);
            table.row([&branch, &tree.worktree_id, "", &tilde(&tree.path)]);
        }
    }
    table.print("No projects. `phonond run` works in any directory.")
}
