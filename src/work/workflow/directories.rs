//! Where each node works: its project, and the worktree or the branch in it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;

use crate::protocol::file::{Encoding, ReadParams};
use crate::protocol::project::Worktree;
use crate::protocol::workflow::{Definition, KeptWorktree, WorkflowId};
use crate::protocol::{Code, Result, WorktreeId, fit};
use crate::workspace::{Caller, Workdir, Workspace};

const SHARED_FILE_BYTES: usize = 256 << 10;

/// A node's location, with what it inherits filled in.
struct Resolved {
    project: String,
    branch: Option<String>,
    worktree: Option<KeyedWorktree>,
}

/// A worktree is known by its branch, so a resume or a recovery finds it with nothing stored.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KeyedWorktree {
    key: String,
    branch: String,
}

pub struct Directories {
    workspace: Workspace,
    locations: Vec<Resolved>,
}

/// Where a node works, ready for its session.
pub struct Directory {
    /// An id or a path, as the plan gives it.
    pub project: String,
    pub worktree_id: Option<WorktreeId>,
    pub workdir: Workdir,
}

impl Directories {
    pub fn new(workspace: Workspace, workflow: &WorkflowId, definition: &Definition) -> Self {
        let (mut branches, mut taken) = (HashMap::new(), HashSet::new());
        let inherit = |own: &Option<String>, common: &Option<String>| {
            own.clone()
                .or_else(|| common.clone())
                .filter(|text| !text.is_empty())
        };
        let common = &definition.location;
        let locations = definition.plan.nodes().map(|node| Resolved {
            project: inherit(&node.location.project, &common.project).unwrap_or_default(),
            branch: inherit(&node.location.branch, &common.branch),
            worktree: inherit(&node.location.worktree_key, &common.worktree_key).map(|key| {
                let name = || branch_name(workflow, &key, &mut taken);
                let branch = branches.entry(key.clone()).or_insert_with(name).clone();
                KeyedWorktree { key, branch }
            }),
        });
        Self {
            workspace,
            locations: locations.collect(),
        }
    }

    /// Makes the worktree of the node at `index`, or checks out its branch.
    pub async fn prepare(&self, caller: &Caller, index: usize) -> Result<Directory> {
        let (workspace, location) = (&self.workspace, &self.locations[index]);
        let (project, branch) = (&location.project, location.branch.as_deref());
        let mut worktree_id = None;
        if let Some(keyed) = &location.worktree {
            let worktree = workspace.ensure_worktree(caller, project, branch, &keyed.branch);
            worktree_id = Some(worktree.await?.worktree_id);
        } else if let Some(branch) = branch {
            workspace.checkout(caller, project, branch).await?;
        }
        let workdir = workspace.workdir(caller, project, worktree_id.as_ref());
        Ok(Directory {
            workdir: workdir.await?,
            project: project.clone(),
            worktree_id,
        })
    }

    /// The path and text of each of these files that `file.read` would give the tenant.
    pub async fn read<'a>(
        &self,
        caller: &Caller,
        directory: &Directory,
        paths: &'a [String],
    ) -> Vec<(&'a str, String)> {
        let mut texts = Vec::new();
        for path in paths {
            let params = ReadParams {
                project_id: directory.project.clone(),
                worktree_id: directory.worktree_id.clone(),
                path: path.clone(),
                encoding: Encoding::Utf8,
                max_bytes: NonZeroUsize::new(SHARED_FILE_BYTES),
            };
            if let Ok(file) = self.workspace.read_file(caller, params).await {
                let marker = if file.truncated { fit::CUT_MARKER } else { "" };
                texts.push((path.as_str(), file.data + marker));
            }
        }
        texts
    }

    /// Removes the workflow's clean worktrees, and gives the others.
    pub async fn tidy(&self, caller: &Caller) -> Vec<KeptWorktree> {
        let keyed = self
            .locations
            .iter()
            .filter_map(|at| Some((&at.project, at.worktree.as_ref()?)));
        let mut kept = Vec::<KeptWorktree>::new();
        for (project, KeyedWorktree { key, branch }) in keyed.collect::<BTreeSet<_>>() {
            let found = self
                .workspace
                .worktree_on_branch(caller, project, branch)
                .await;
            let Ok(Some(Worktree { worktree_id, .. })) = found else {
                continue;
            };
            // A project may be named both by its id and by its path.
            if kept.iter().any(|kept| kept.worktree_id == worktree_id) {
                continue;
            }
            let reason = match self.workspace.clean_worktree(caller, &worktree_id).await {
                Ok(()) => continue,
                Err(error) if error.code == Code::WorktreeHasChanges => {
                    "it has uncommitted changes".into()
                }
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
