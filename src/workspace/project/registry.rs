//! Registering projects, and describing them.

use std::path::Path;

use futures_util::{StreamExt, stream};

use super::{admit_new, visible};
use crate::protocol::params::check_id;
use crate::protocol::project::{CreateParams, ListResponse, Project, ProjectResponse};
use crate::protocol::{Code, Error, ProjectId, Result, Time, fit};
use crate::store::{Placed, ProjectRow, Receipt};
use crate::sys::exact;
use crate::workspace::disk::{blocking, empty_tree, failure, is_occupied};
use crate::workspace::git::{Git, Remote, check_remote};
use crate::workspace::{Caller, Workspace, sandbox};

/// How many repositories a list asks for their branch at once.
const CONCURRENT_DESCRIPTIONS: usize = 8;

impl Workspace {
    pub async fn create_project(
        &self,
        caller: &Caller,
        params: CreateParams,
        receipt: Receipt,
    ) -> Result<ProjectResponse> {
        let name = params.name;
        check_id("name", &name)?;
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(Error::invalid(
                "name must not be blank or hold control characters",
            ));
        }
        let remote = params.remote.filter(|remote| !remote.is_empty());
        if let Some(remote) = &remote {
            check_remote(&caller.policy, remote)?;
        }
        let source = match (params.clone, remote.clone()) {
            (false, _) => None,
            (true, Some(url)) if params.git != Some(false) => {
                let policy = caller.policy();
                let named = move || Remote::named_by_server(&policy, &policy.workspace_root, &url);
                Some(blocking(named).await?)
            }
            (true, _) => return Err(Error::invalid("clone needs a remote, and git")),
        };
        let given = params.path.filter(|path| path != Path::new(""));
        let wanted = given.unwrap_or_else(|| caller.policy.workspace_root.join(&name));
        let path = admit_new(caller, wanted).await?;

        // Names are not paths, so they cannot meet a directory's lock.
        let _name = self.lock(&Path::new("name").join(hex::encode(&name))).await;
        let _directory = self.lock(&path).await;
        let row = ProjectRow {
            id: ProjectId::mint(),
            name,
            path,
            git: params.git.unwrap_or(true),
            created_at: Time::now(),
        };
        self.check_new(caller, &row).await?;
        self.check_room(caller, Placed::Projects, None).await?;
        if source.is_some() && is_occupied(&row.path).await {
            let path = row.path.display();
            return Err(Error::invalid(format!(
                "{path} is not empty, so nothing can be cloned there"
            )));
        }
        let path = row.path.clone();
        let made = blocking(move || {
            let missing = path.ancestors().take_while(|step| !step.exists());
            let missing: Vec<_> = missing.map(Path::to_owned).collect();
            exact::make_directory(&path).map_err(|error| failure(path.display(), &error))?;
            Ok(missing)
        });
        let made = made.await?;
        let registered = async {
            let has_remote = source.is_some()
                || row.git && Git::init(self, caller, &row.path).await? && remote.is_some();
            if has_remote && !caller.tenant.is_local() {
                let (policy, git_dir) = (caller.policy(), row.path.join(".git"));
                blocking(move || sandbox::mark_as_tenants(&policy, &git_dir)).await?;
            }
            if let Some(source) = &source {
                self.clone_into(caller, &row.path, source).await?;
            } else if let Some(url) = remote.as_ref().filter(|_| has_remote) {
                Git::open(self, caller, &row.path)
                    .await?
                    .add_origin(url)
                    .await?;
            }
            let project = self.describe_project(caller, row.clone()).await?;
            let (row, response) = (row.clone(), ProjectResponse { project });
            self.store
                .write(move |tx| {
                    tx.add_project(&row)?;
                    receipt.save(tx, &response)?;
                    Ok(response)
                })
                .await
        }
        .await;
        if registered.is_err() && (source.is_some() || !made.is_empty()) {
            let undo = move || {
                empty_tree(&row.path, made.is_empty())?;
                made.iter().skip(1).try_for_each(std::fs::remove_dir)
            };
            let _ = tokio::task::spawn_blocking(undo).await;
        }
        registered
    }

    pub async fn project(&self, caller: &Caller, project: &str) -> Result<ProjectResponse> {
        let row = self.find_registered(caller, project).await?;
        let project = self.describe_project(caller, row).await?;
        Ok(ProjectResponse { project })
    }

    pub async fn projects(&self, caller: &Caller) -> Result<ListResponse> {
        let rows = visible(caller, self.store.read(|db| db.projects()).await?).await?;
        // One repository that git fails on must not hide the others.
        let described = stream::iter(rows).map(async |row: ProjectRow| {
            let asked = self.branch_and_remote(caller, &row).await;
            describe(row, asked.unwrap_or_default())
        });
        let mut described = described.buffered(CONCURRENT_DESCRIPTIONS);
        // git is not asked about those that the reply has no room for.
        let (mut projects, mut bytes) = (Vec::new(), 0);
        while bytes <= caller.payload_bytes
            && let Some(project) = described.next().await
        {
            bytes += fit::json_len(&project);
            projects.push(project);
        }
        let truncated = fit::keep_fitting(&mut projects, caller.payload_bytes);
        Ok(ListResponse {
            projects,
            truncated,
        })
    }

    /// A name is taken only among the projects that the tenant sees, so that tenants with roots of
    /// their own neither collide nor learn of each other.
    async fn check_new(&self, caller: &Caller, new: &ProjectRow) -> Result<()> {
        let (name, path) = (new.name.clone(), new.path.display().to_string());
        let rivals = self.store.read(move |db| {
            let mut rivals = db.projects_named(&name)?;
            rivals.extend(db.project(&path)?);
            Ok(rivals)
        });
        match visible(caller, rivals.await?).await?.first() {
            Some(rival) => Err(Code::ProjectExists.because(format!(
                "the project {} is already registered at {}",
                rival.name,
                rival.path.display()
            ))),
            None => Ok(()),
        }
    }

    async fn describe_project(&self, caller: &Caller, row: ProjectRow) -> Result<Project> {
        let asked = self.branch_and_remote(caller, &row).await?;
        Ok(describe(row, asked))
    }

    /// A repository that git refuses, or policy closes, counts as a plain directory.
    async fn branch_and_remote(&self, caller: &Caller, row: &ProjectRow) -> Result<Checkout> {
        let asked = async {
            let Some(git) = Git::find(self, caller, &row.path).await? else {
                return Ok((None, None));
            };
            let git = git.within_roots().await?;
            tokio::try_join!(git.branch(), git.remote_url())
        };
        match asked.await {
            Err(error) if error.code == Code::PolicyDenied || !row.git => Ok((None, None)),
            answer => answer,
        }
    }
}

/// The branch, and the remote's URL.
type Checkout = (Option<String>, Option<String>);

fn describe(row: ProjectRow, (branch, remote): Checkout) -> Project {
    Project {
        project_id: row.id,
        name: row.name,
        path: row.path,
        git: row.git,
        branch,
        remote,
        created_at: row.created_at,
    }
}
