//! What a tenant with `sandbox = "workspace"` sees from one project.

mod authorship;
mod repository;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use authorship::{is_tenants, mark_as_tenants};
use repository::Repository;

use super::disk::{blocking, folder_name};
use super::skill::PROJECT_STORE;
use super::{Caller, Workdir, Workspace};
use crate::agent::Agent;
use crate::config::policy::{self, Policy};
use crate::protocol::{Code, Error, Result, TenantName};
use crate::sys::exact;
use crate::sys::process::{Capture, Scope, Spec};
use crate::sys::sandbox::{self, Unavailable, View};

/// The owner's git settings that hold inside: who commits, and what decides a file's contents.
/// The rest can hold tokens, or name keys and programs that are not there.
const GIT_SETTINGS: &str = r"^((user|author|committer)\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile|attributesfile)|filter\.lfs\..*|safe\.directory)$";

#[derive(Clone)]
pub struct Sandbox {
    view: View,
    tenant: TenantName,
    policy: Arc<Policy>,
    dir: PathBuf,
    /// As it is found without believing anything that the tenant can write.
    repository: Option<Repository>,
    stamp: String,
    homes: Vec<PathBuf>,
    /// What `authorship` must know before a process starts.
    opened: Vec<PathBuf>,
    /// None until they are read.
    git_settings: Option<String>,
}

impl From<Unavailable> for Error {
    fn from(error: Unavailable) -> Self {
        Code::PolicyDenied.because(error)
    }
}

impl Workspace {
    /// Refuses a tenant that is to be confined where that cannot be done.
    pub(super) async fn check_sandbox(&self, caller: &Caller) -> Result<()> {
        if caller.policy.is_sandboxed() {
            self.may_launch.cancelled().await;
            sandbox::check(self.launcher.own_scope()).await?;
        }
        Ok(())
    }

    /// None for a tenant that is not confined.
    pub async fn sandbox(&self, caller: &Caller, dir: &Path) -> Result<Option<Sandbox>> {
        if !caller.policy.is_sandboxed() {
            return Ok(None);
        }
        self.check_sandbox(caller).await?;
        let (tenant, policy, dir) = (caller.tenant.clone(), caller.policy(), dir.to_owned());
        blocking(|| Sandbox::around(tenant, policy, dir).map(Some)).await
    }

    /// As `sandbox`, with the project's skills, which a worktree does not hold.
    pub async fn session_sandbox(
        &self,
        caller: &Caller,
        workdir: &Workdir,
    ) -> Result<Option<Sandbox>> {
        match self.sandbox(caller, &workdir.dir).await? {
            Some(sandbox) if workdir.dir != workdir.project_dir => {
                let skills = workdir.project_dir.join(PROJECT_STORE);
                sandbox.reading(skills).await.map(Some)
            }
            sandbox => Ok(sandbox),
        }
    }
}

impl Sandbox {
    /// `dir` has its symlinks resolved. Blocks.
    pub fn around(tenant: TenantName, policy: Arc<Policy>, dir: PathBuf) -> Result<Self> {
        let home = policy::resolve(&policy::from_home(Path::new("~")))?;
        let mut view =
            View::of_system(&[policy.workspace_roots(), std::slice::from_ref(&home)].concat());
        view.secrets = policy.own_paths().into();
        view.distrusted
            .push(policy::resolve(&policy.workspace_root)?);
        let homes = vec![view.provide(&policy::from_home(Path::new("~")))];
        for path in &policy.sandbox_writable {
            let real = policy::resolve(path)?;
            if !real.exists() && !view.is_writable(&real) {
                exact::make_directory(&real).map_err(Unavailable::from)?;
            }
            view.write(path);
        }
        let mut sandbox = Self {
            repository: Repository::holding(&dir, &policy),
            view,
            tenant,
            policy,
            dir: dir.clone(),
            stamp: String::new(),
            homes,
            opened: Vec::new(),
            git_settings: None,
        };
        sandbox.open_directory(&dir)?;
        if let Some(repository) = &sandbox.repository {
            repository.show(&mut sandbox.view)?;
        }
        for path in &sandbox.policy.sandbox_readable {
            sandbox.view.protect(path);
        }
        sandbox.view.read_path(&Spec::default(), &home);
        sandbox.stamp = sandbox.view.stamp();
        Ok(sandbox)
    }

    /// Where the conversations of a tenant's confined agents are kept.
    pub fn store_of(data_dir: &Path, tenant: &str) -> PathBuf {
        data_dir.join("sandboxes").join(folder_name(tenant))
    }

    /// Changes when a process that was started earlier must not go on.
    pub fn stamp(&self) -> &str {
        &self.stamp
    }

    /// The git directory that all worktrees share.
    pub(super) fn common_dir(&self) -> Option<&Path> {
        Some(&self.repository.as_ref()?.common_dir)
    }

    /// Makes a directory of the tenant's writable, but for what names commands. Blocks.
    fn open_directory(&mut self, dir: &Path) -> Result<()> {
        self.policy.check_project_path(dir)?;
        self.policy.check_write_below(dir)?;
        self.policy.check_confinable(dir)?;
        self.opened.extend(authorship::opened_with(dir));
        self.view.write_exactly(dir);
        for name in policy::command_holders().filter(|name| *name != ".git") {
            guard(&mut self.view, &dir.join(name));
        }
        Ok(())
    }

    async fn change(
        mut self,
        change: impl FnOnce(&mut Self) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        blocking(move || change(&mut self).map(|()| self)).await
    }

    pub(super) async fn reading(self, real: PathBuf) -> Result<Self> {
        let show = move |sandbox: &mut Self| {
            if !sandbox.view.is_writable(&real) {
                sandbox.view.read_exactly(&real);
            }
            Ok(())
        };
        self.change(show).await
    }

    /// For a directory of the daemon's own, which it has made for one command.
    pub(super) fn writing(mut self, real: &Path) -> Self {
        self.view.write_exactly(real);
        self
    }

    /// For git's own commands, which change all of a monorepo.
    pub(super) async fn with_whole_tree(self) -> Result<Self> {
        let top = self.repository.as_ref().map(|found| found.top.clone());
        let Some(top) = top.filter(|top| *top != self.dir) else {
            return Ok(self);
        };
        let open = move |sandbox: &mut Self| {
            // A root is no project, so it stays read-only.
            if sandbox.policy.check_project_path(&top).is_ok() {
                sandbox.open_directory(&top)?;
            }
            Ok(())
        };
        self.change(open).await
    }

    /// For `git worktree add`.
    pub(super) async fn with_new_worktree(self, path: PathBuf) -> Result<Self> {
        let open = move |sandbox: &mut Self| {
            sandbox.open_directory(&path)?;
            let repository = sandbox.repository.iter();
            repository.for_each(|found| found.open_worktrees(&mut sandbox.view));
            Ok(())
        };
        self.change(open).await
    }

    /// For a push to another repository of the tenant's, whose hooks are then confined too.
    pub(super) async fn with_remote(self, real: PathBuf) -> Result<Self> {
        let open = move |sandbox: &mut Self| {
            let mut places = [real.join(".git"), real].into_iter();
            match places.find(|place| repository::is_git_dir(place)) {
                Some(git_dir) => repository::show_git_dir(&mut sandbox.view, &git_dir),
                None => Ok(()),
            }
        };
        self.change(open).await
    }

    /// Reads the owner's git settings for this repository. Reading them runs nothing.
    pub(super) async fn with_git_settings(mut self, scope: &Scope) -> Result<Self> {
        if self.git_settings.is_some() {
            return Ok(self);
        }
        let list = "config --global --includes --null --get-regexp".split(' ');
        let list = Spec::new("git").args(list).args([GIT_SETTINGS]).cwd("/");
        let list = list.envs(self.common_dir().map(|path| ("GIT_DIR", path)));
        let limits = Capture {
            timeout: Duration::from_secs(10),
            max_bytes: 1 << 20,
        };
        // A machine without git has no settings.
        let listed = scope.run(&list, limits).await.unwrap_or_default().stdout;
        self.git_settings = Some(String::from_utf8_lossy(&listed).into());
        Ok(self)
    }

    /// Gives `scope` with all that it starts confined.
    pub async fn enter(self, scope: Scope) -> Result<Scope> {
        let finish = |sandbox: &mut Self| {
            let listed = sandbox.git_settings.as_deref().unwrap_or_default();
            put_git_settings(&mut sandbox.view, &sandbox.homes, listed);
            let mut opened = sandbox.opened.iter();
            opened.try_for_each(|path| mark_as_tenants(&sandbox.policy, path))
        };
        let sandbox = self.with_git_settings(&scope).await?.change(finish).await?;
        Ok(scope.confine(sandbox.view).await?)
    }

    /// As `enter`, for an agent. It may also read its attachments and its scope's directory.
    pub async fn enter_as(
        self,
        agent: Arc<Agent>,
        attachments: PathBuf,
        scope: Scope,
    ) -> Result<Scope> {
        let scope = scope.apart_from_keeper();
        let shared = scope.clone();
        let furnish = move |sandbox: &mut Self| {
            let store = Self::store_of(sandbox.policy.data_dir(), &sandbox.tenant);
            let store = store.join(folder_name(&*agent.descriptor.agent_id));
            let view = &mut sandbox.view;
            let home = view.provide(&agent.home());
            let furnished = (|| {
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(&store)?;
                view.protect(&attachments);
                view.protect(&shared.directory()?);
                agent.furnish(view, &home, &sandbox.dir, &fs::canonicalize(&store)?)
            })();
            sandbox.homes.push(home);
            Ok(furnished.map_err(Unavailable::from)?)
        };
        self.change(furnish).await?.enter(scope).await
    }
}

/// Makes a path read-only. Of a link, that can be done only for where it leads.
fn guard(view: &mut View, path: &Path) {
    if let Ok(real) = path.canonicalize()
        && view.is_writable(&real)
    {
        view.read_exactly(&real);
    }
}

/// `listed` has a key, a line break and a value before each NUL.
fn put_git_settings(view: &mut View, homes: &[PathBuf], listed: &str) {
    let mut text = String::new();
    for (key, value) in listed
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
    {
        let (section, name) = key.rsplit_once('.').unwrap_or_default();
        if name.ends_with("file") {
            view.read(&policy::from_home(Path::new(value)));
        }
        let value = value.replace('\\', r"\\").replace('"', "\\\"");
        text += &format!("[{section}]\n{name} = \"{}\"\n", value.replace('\n', r"\n"));
    }
    for name in ["ignore", "attributes"] {
        view.read(&policy::from_home(Path::new("~/.config/git")).join(name));
    }
    for home in homes {
        view.put(home.join(".gitconfig"), text.clone());
    }
}
