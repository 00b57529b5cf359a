//! `skill.install` and `skill.uninstall`

use std::path::{Path, PathBuf};

use tokio::sync::OwnedMutexGuard;

use super::folder::{self, Staged};
use super::source::{self, Fetched};
use super::{PROJECT_STORE, failed, is_name};
use crate::config::policy::{self, Permission};
use crate::protocol::session::SkillScope;
use crate::protocol::skill::{InstallParams, InstallResponse, Skill, Target, UninstallResponse};
use crate::protocol::{Code, Error, Result, Time, fit};
use crate::store::{Placed, SkillRow};
use crate::workspace::disk::{blocking, folder_name};
use crate::workspace::git::Git;
use crate::workspace::{Caller, Workdir, Workspace};

/// What is kept of the front matter is read again for each turn.
const MAX_RECORDED_BYTES: usize = 2048;

/// Where one agent's skill of one name belongs.
#[derive(Clone)]
struct Location {
    /// None for a global skill.
    workdir: Option<Workdir>,
    folder: PathBuf,
    /// Relative to the project. None if the agent loads no project skills.
    link: Option<PathBuf>,
}

impl Location {
    async fn of(workspace: &Workspace, caller: &Caller, target: &Target) -> Result<Self> {
        let (policy, name) = (caller.policy(), target.name.clone());
        let project = match (target.scope, target.project_id.as_deref()) {
            (SkillScope::Global, _) => None,
            (SkillScope::Project, None) => {
                return Err(Error::invalid("the scope project needs a projectId"));
            }
            (SkillScope::Project, project) => project,
        };
        if name.is_empty() {
            return Err(Error::invalid("name must not be empty"));
        }
        if !is_name(&name) {
            return Err(Code::SkillScopeInvalid
                .because("a skill's name must match [A-Za-z0-9._-]{1,255}, and not be . or .."));
        }
        let Some(project) = project else {
            policy.require(Permission::GlobalSkillInstall, "changing global skills")?;
            let root = workspace.dirs_of(caller, &target.agent).await?.global;
            return Ok(Self {
                workdir: None,
                folder: blocking(move || policy::resolve(&root)).await?.join(name),
                link: None,
            });
        };
        let loaded_from = workspace.dirs_of(caller, &target.agent).await?.project;
        let workdir = workspace.workdir(caller, project, None).await?;
        blocking(move || {
            let folder = folder::inside(&workdir.dir, &Path::new(PROJECT_STORE).join(&name))?;
            // The links that we make lead into `.claude` and its like; the name must not do so too.
            policy.check_relative_write(&Path::new(&name).join("*"))?;
            policy.check_write_below(&workdir.dir)?;
            Ok(Self {
                workdir: Some(workdir),
                folder,
                link: loaded_from.map(|root| Path::new(root).join(name)),
            })
        })
        .await
    }

    /// Skills in one directory share its staging area, and a project's share its list of ignored files.
    async fn lock(&self, workspace: &Workspace) -> OwnedMutexGuard<()> {
        workspace
            .lock(self.folder.parent().unwrap_or(&self.folder))
            .await
    }

    fn linked(&self) -> Option<(&Path, &Path)> {
        Some((&self.workdir.as_ref()?.dir, self.link.as_deref()?))
    }

    /// What the device puts into a project is no part of its work, and must not make it, or a
    /// worktree, look changed. Without a repository there is nothing to do.
    async fn set_ignored(
        &self,
        workspace: &Workspace,
        caller: &Caller,
        (folder, link): (bool, bool),
        ignored: bool,
    ) {
        let Some(top) = self.workdir.as_ref().map(|workdir| workdir.dir.clone()) else {
            return;
        };
        let told = async {
            let mut paths = Vec::from_iter(folder.then(|| self.folder.clone()));
            if let Some(link) = self.link.clone().filter(|_| link) {
                let top = top.clone();
                paths.push(blocking(move || folder::inside(&top, &link)).await?);
            }
            let paths = paths.iter().flat_map(|path| path.strip_prefix(&top));
            let paths: Vec<_> = paths.collect();
            match Git::find(workspace, caller, &top).await? {
                Some(git) => git.set_ignored(&paths, ignored).await,
                None => Ok(()),
            }
        };
        if let Err(error) = told.await {
            tracing::warn!(%error, "git was not told about a skill");
        }
    }
}

impl Workspace {
    pub async fn install_skill(
        &self,
        caller: &Caller,
        params: InstallParams,
    ) -> Result<InstallResponse> {
        let target = Target {
            agent: params.agent,
            name: params.name,
            scope: params.scope,
            project_id: params.project_id,
        };
        let location = Location::of(self, caller, &target).await?;
        let policy = caller.policy();
        source::check_allowed(&policy, &params.source)?;
        self.available_agent(caller, &target.agent).await?;
        // A package is held in memory, so a tenant's installs go one at a time.
        let _turn = self
            .lock(&Path::new("skills").join(folder_name(&*caller.tenant)))
            .await;
        let Fetched {
            package,
            hash,
            trusted,
        } = source::fetch(caller, params.source).await?;
        let (about, package) = blocking(move || Ok((package.check(&policy)?, package))).await?;
        if fit::json_len(&(&about.version, &about.compatible_agents)) > MAX_RECORDED_BYTES {
            return Err(failed(format!(
                "a skill's version and compatibleAgents may take {MAX_RECORDED_BYTES} bytes"
            )));
        }
        if !about.suits(&target.agent) {
            let (agents, agent) = (about.compatible_agents.join(", "), &target.agent);
            return Err(failed(format!(
                "the skill's compatibleAgents are {agents}, not {agent}"
            )));
        }

        let _lock = location.lock(self).await;
        let folder = location.folder.clone();
        let was_ours = self
            .store
            .read(move |db| db.owns_skill_folder(&folder))
            .await?;
        let project_dir = location.workdir.as_ref().map(|it| it.project_dir.clone());
        let project_dir = project_dir.unwrap_or_default();
        if !was_ours {
            self.check_room(caller, Placed::Skills, Some(&project_dir))
                .await?;
        }
        let at = location.clone();
        let staged = blocking(move || {
            if !was_ours {
                folder::check_free(&at.folder)?;
            }
            at.linked()
                .map(|(top, link)| folder::missing_link(top, link, &at.folder))
                .transpose()?;
            Staged::holding(&at.folder, &package)
        })
        .await?;
        let row = SkillRow {
            skill: Skill {
                name: target.name,
                agent: target.agent,
                scope: target.scope,
                project_id: location.workdir.as_ref().map(Workdir::project),
                version: about.version,
                hash,
                compatible_agents: about.compatible_agents,
                source_trusted: trusted,
                installed_path: location.folder.clone(),
                installed_at: Time::now(),
            },
            project_dir,
            link: location.link.clone(),
        };
        let skill = row.skill.clone();
        self.publish(location.clone(), staged, row, was_ours)
            .await?;
        location.set_ignored(self, caller, (true, true), true).await;
        Ok(InstallResponse { skill })
    }

    /// The folder is claimed before it appears, so that after a crash it is still known to be ours.
    async fn publish(
        &self,
        location: Location,
        staged: Staged,
        row: SkillRow,
        was_ours: bool,
    ) -> Result<()> {
        let (store, runtime) = (self.store.clone(), tokio::runtime::Handle::current());
        // The steps run on a thread of their own, so that a request that is dropped cannot stop it halfway.
        blocking(move || {
            let folder = location.folder.clone();
            if !was_ours {
                runtime.block_on(store.write(move |tx| tx.claim_skill_folder(&folder)))?;
            }
            staged.swap()?;
            let linked = location
                .linked()
                .map(|(top, link)| folder::link(top, link, &location.folder));
            let saved = linked
                .unwrap_or(Ok(()))
                .and_then(|()| runtime.block_on(store.write(move |tx| tx.save_skill(&row))));
            if saved.is_err() {
                staged.swap()?;
                if let Some((top, link)) = location.linked().filter(|_| !was_ours) {
                    folder::unlink(top, link, &location.folder)?;
                }
            }
            saved
        })
        .await
    }

    pub async fn uninstall_skill(
        &self,
        caller: &Caller,
        target: Target,
    ) -> Result<UninstallResponse> {
        let location = Location::of(self, caller, &target).await?;
        let _lock = location.lock(self).await;
        let folder = location.folder.clone();
        let (is_ours, users) = self
            .store
            .read(move |db| {
                Ok((
                    db.owns_skill_folder(&folder)?,
                    db.skills_in_folder(&folder)?,
                ))
            })
            .await?;
        if is_ours {
            let (own, others): (Vec<_>, Vec<_>) = users
                .into_iter()
                .partition(|row| row.skill.agent == target.agent);
            let drops_folder = others.is_empty();
            let drops_link = others.iter().all(|row| row.link != location.link);
            self.remove_files(location.clone(), drops_folder, drops_link)
                .await?;
            location
                .set_ignored(self, caller, (drops_folder, drops_link), false)
                .await;
            self.store
                .write(move |tx| {
                    if drops_folder {
                        tx.release_skill_folders(&location.folder)?;
                    }
                    own.iter().try_for_each(|row| tx.delete_skill(row))
                })
                .await?;
        }
        Ok(UninstallResponse {
            agent: target.agent,
            name: target.name,
            scope: target.scope,
            uninstalled: true,
        })
    }

    async fn remove_files(&self, location: Location, folder: bool, links: bool) -> Result<()> {
        let mut tops = Vec::new();
        if let Some(workdir) = location.workdir.as_ref().filter(|_| links) {
            let worktrees = self.worktree_rows(&workdir.project_dir).await?;
            tops.extend(
                worktrees
                    .into_iter()
                    .map(|row| row.path)
                    .chain([workdir.dir.clone()]),
            );
        }
        blocking(move || {
            if let Some(link) = &location.link {
                tops.iter()
                    .try_for_each(|top| folder::unlink(top, link, &location.folder))?;
            }
            if folder && folder::is_there(&location.folder) {
                // The folder vanishes at once, and is taken apart out of sight.
                Staged::empty(&location.folder)?.swap()?;
            }
            Ok(())
        })
        .await
    }
}
