//! Where each node works: its project, and the worktree or the branch in it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;

use tokio::sync::Mutex;

use crate::host::Host;
use crate::protocol::file::{Encoding, ReadParams};
use crate::protocol::project::Worktree;
use crate::protocol::workflow::{Definition, KeptWorktree, WorkflowId};
use crate::protocol::{Result, WorktreeId, fit};
use crate::tenant::Tenant;
use crate::workspace::Workdir;

const SHARED_FILE_BYTES: usize = 256 << 10;

/// A node's site, with what it inherits filled in.
struct Spot {
    project: String,
    branch: Option<String>,
    worktree: Option<Keyed>,
}

/// A worktree is known by its branch, so a resume or a recovery finds it with nothing stored.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Keyed {
    key: String,
    branch: String,
}

pub struct Sites {
    spots: Vec<Spot>,
    /// Git refuses a second change to a repository while one is under way.
    changing: Mutex<()>,
}

impl Sites {
    pub fn new(workflow: &WorkflowId, definition: &Definition) -> Self {
        let (mut branches, mut taken) = (HashMap::new(), HashSet::new());
        let inherit = |own: &Option<String>, common: &Option<String>| {
            own.clone()
                .or_else(|| common.clone())
                .filter(|text| !text.is_empty())
        };
        let common = &definition.site;
        let spots = definition.plan.nodes().map(|node| Spot {
            project: inherit(&node.site.project, &common.project).unwrap_or_default(),
            branch: inherit(&node.site.branch, &common.branch),
            worktree: inherit(&node.site.worktree_key, &common.worktree_key).map(|key| {
                let name = || branch_name(workflow, &key, &mut taken);
                let branch = branches.entry(key.clone()).or_insert_with(name).clone();
                Keyed { key, branch }
            }),
        });
        Self {
            spots: spots.collect(),
            changing: Mutex::default(),
        }
    }

    /// Makes the worktree of the node at `place`, or checks out its branch.
    pub async fn prepare(&self, host: &Host, tenant: &Tenant, place: usize) -> Result<Desk> {
        let Spot {
            project,
            branch,
            worktree,
        } = &self.spots[place];
        let mut worktree_id = None;
        if let Some(keyed) = worktree {
            let _changing = self.changing.lock().await;
            let caller = tenant.caller();
            let added =
                host.workspace
                    .ensure_worktree(&caller, project, branch.as_deref(), &keyed.branch);
            worktree_id = Some(added.await?.worktree_id);
        } else if let Some(branch) = branch {
            let _changing = self.changing.lock().await;
            host.workspace
                .checkout(&tenant.caller(), project, branch)
                .await?;
        }
        Ok(Desk {
            place: host
                .workspace
                .workdir(&tenant.caller(), project, worktree_id.as_ref())
                .await?,
            project: project.clone(),
            worktree_id,
        })
    }

    /// Removes the workflow's clean worktrees, and gives the others.
    pub async fn tidy(&self, host: &Host, tenant: &Tenant) -> Vec<KeptWorktree> {
        let keyed = self
            .spots
            .iter()
            .filter_map(|spot| Some((&spot.project, spot.worktree.as_ref()?)));
        let mut kept = Vec::<KeptWorktree>::new();
        for (project, Keyed { key, branch }) in keyed.collect::<BTreeSet<_>>() {
            let found = host
                .workspace
                .worktree_on_branch(&tenant.caller(), project, branch)
                .await;
            let Ok(Some(Worktree { worktree_id, .. })) = found else {
                continue;
            };
            // A project may be named both by its id and by its path.
            if kept.iter().any(|kept| kept.worktree_id == worktree_id) {
                continue;
            }
            let reason = match host
                .workspace
                .clean_worktree(&tenant.caller(), &worktree_id)
                .await
            {
                Ok(()) => continue,
                Err(error) => error.message,
            };
            kept.push(KeptWorktree {
                worktree_id,
                user_key: key.clone(),
                reason,
            });
        }
        kept
    }
}

/// Keys that would give the same name, as any two of a length in Chinese do, are numbered.
fn branch_name(workflow: &WorkflowId, key: &str, taken: &mut HashSet<String>) -> String {
    let is_foreign = |c: char| !c.is_ascii_alphanumeric() && !"._/-".contains(c);
    let plain = format!("phonon-wf-{workflow}-{}", key.replace(is_foreign, "-"));
    let (mut name, mut number) = (plain.clone(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{plain}-{number}");
    }
    name
}

/// A site that is ready for a session.
pub struct Desk {
    /// An id or a path, as the plan gives it.
    pub project: String,
    pub worktree_id: Option<WorktreeId>,
    pub place: Workdir,
}

impl Desk {
    /// The path and text of each of these files that `file.read` would give the tenant.
    pub async fn read<'a>(
        &self,
        host: &Host,
        tenant: &Tenant,
        paths: &'a [String],
    ) -> Vec<(&'a str, String)> {
        let mut texts = Vec::new();
        for path in paths {
            let params = ReadParams {
                project_id: self.project.clone(),
                worktree_id: self.worktree_id.clone(),
                path: path.clone(),
                encoding: Encoding::Utf8,
                max_bytes: NonZeroUsize::new(SHARED_FILE_BYTES),
            };
            if let Ok(file) = host.workspace.read_file(&tenant.caller(), params).await {
                let marker = if file.truncated { fit::CUT_MARKER } else { "" };
                texts.push((path.as_str(), file.data + marker));
            }
        }
        texts
    }
}
