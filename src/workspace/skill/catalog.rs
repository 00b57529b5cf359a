//! `skill.list`, which reads the records, and `skill.dirs`, which reads the disk.

use std::io;
use std::path::{Path, PathBuf};

use super::PROJECT_STORE;
use super::folder::STAGING;
use crate::protocol::session::SkillScope;
use crate::protocol::skill::{Directory, DirsResponse, FilterParams, ListResponse};
use crate::protocol::{Result, fit};
use crate::store::SkillRow;
use crate::workspace::disk::{blocking, failure, unless_absent};
use crate::workspace::{Caller, Workdir, Workspace};

impl Workspace {
    async fn filtered_project(
        &self,
        caller: &Caller,
        filter: &FilterParams,
    ) -> Result<Option<Workdir>> {
        match &filter.project_id {
            Some(project) => self.workdir(caller, project, None).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn skills(&self, caller: &Caller, filter: FilterParams) -> Result<ListResponse> {
        let project_dir = self
            .filtered_project(caller, &filter)
            .await?
            .map(|workdir| workdir.project_dir);
        let rows = self
            .store
            .read(move |db| db.skills(project_dir.as_deref()))
            .await?;
        let (policy, budget) = (caller.policy(), caller.payload_bytes);
        let is_listed = move |row: &SkillRow| {
            let (skill, project_dir) = (&row.skill, &row.project_dir);
            filter
                .agent
                .as_ref()
                .is_none_or(|agent| *agent == skill.agent)
                && filter.scope.is_none_or(|scope| scope == skill.scope)
                && policy.check_agent(&skill.agent).is_ok()
                && (skill.scope == SkillScope::Global
                    || policy.check_project_path(project_dir).is_ok())
        };
        blocking(move || {
            let mut skills = rows
                .into_iter()
                .filter(is_listed)
                .map(|row| row.skill)
                .collect();
            let truncated = fit::keep_fitting(&mut skills, budget);
            Ok(ListResponse { skills, truncated })
        })
        .await
    }

    pub async fn skill_dirs(&self, caller: &Caller, filter: FilterParams) -> Result<DirsResponse> {
        let mut roots = Vec::new();
        if let Some(agent) = &filter.agent {
            roots.push((
                SkillScope::Global,
                None,
                self.dirs_of(caller, agent).await?.global,
            ));
        }
        if let Some(workdir) = self.filtered_project(caller, &filter).await? {
            roots.push((
                SkillScope::Project,
                Some(workdir.project()),
                workdir.dir.join(PROJECT_STORE),
            ));
        }
        roots.retain(|(scope, ..)| filter.scope.is_none_or(|wanted| wanted == *scope));
        let budget = caller.payload_bytes;
        blocking(move || {
            let mut directories = Vec::new();
            for (scope, project_id, root) in roots {
                let found = folders(&root).map_err(|error| failure(root.display(), &error))?;
                directories.extend(found.into_iter().map(|(name, path)| Directory {
                    name,
                    scope,
                    agent: filter.agent.clone(),
                    project_id: project_id.clone(),
                    root_path: root.clone(),
                    path,
                    exists: true,
                }));
            }
            let truncated = fit::keep_fitting(&mut directories, budget);
            Ok(DirsResponse {
                directories,
                truncated,
            })
        })
        .await
    }
}

/// The directories in `root`, by name, without the staging area.
fn folders(root: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for entry in unless_absent(root.read_dir())?.into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name().into_string().ok();
        let name = name.filter(|name| name != STAGING && entry.path().is_dir());
        found.extend(name.map(|name| (name, entry.path())));
    }
    found.sort();
    Ok(found)
}
