//! `project.git.*`, through the `git` program and its machine-readable output.
//!
//! The owner's settings are overridden with flags where git has them, since hooks inherit `-c`.

mod arguments;
mod branch;
mod command;
mod commit;
mod diff;
mod index;
mod log;
mod merge;
mod push;
mod remote;
mod settings;
mod snapshot;
mod status;
mod sync;
mod worktree;

use std::path::Path;

pub use arguments::{check_ref, check_remote, optional_ref};
pub use command::Git;
pub use remote::Remote;
pub use snapshot::Snapshots;

use crate::config::policy;
use crate::protocol::{Result, WorktreeId};
use crate::workspace::disk::blocking;
use crate::workspace::{Caller, Workspace};

impl Workspace {
    async fn git(
        &self,
        caller: &Caller,
        project: &str,
        worktree: Option<&WorktreeId>,
    ) -> Result<Git<'_>> {
        let workdir = self.workdir(caller, project, worktree).await?;
        self.git_in(caller, &workdir.dir).await
    }

    pub(super) async fn git_in(&self, caller: &Caller, dir: &Path) -> Result<Git<'_>> {
        Git::open(self, caller, dir).await?.within_roots().await
    }
}

impl Git<'_> {
    /// A ref reaches all of a monorepo, so all of it must lie within the caller's roots.
    pub(super) async fn within_roots(self) -> Result<Self> {
        let policy = self.caller.policy();
        let roots = blocking(move || Ok(policy.real_roots())).await?;
        if !roots.iter().any(|root| self.top.starts_with(root)) {
            let what = "git in the larger repository that tracks this project";
            return Err(policy::denied(what, "allowed_project_roots"));
        }
        Ok(self)
    }
}
