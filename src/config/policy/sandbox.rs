//! What `sandbox = "workspace"` adds to a policy. All of it blocks.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Permission, Policy, denied, from_home, resolve};
use crate::protocol::{Code, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SandboxMode {
    #[default]
    Off,
    Workspace,
}

impl Policy {
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox == SandboxMode::Workspace
    }

    /// For what has a program run outside any sandbox, now or at the owner's next command.
    pub(super) fn require_unconfined(&self, what: impl std::fmt::Display) -> Result<()> {
        if self.is_sandboxed() {
            return Err(denied(what, "sandbox"));
        }
        self.require(Permission::Exec, what)
    }

    /// Refuses a directory in which writing would undo the sandbox.
    pub fn check_confinable(&self, directory: &Path) -> Result<()> {
        let (real, home) = (resolve(directory)?, from_home(Path::new("~")));
        let mut kept = self.device.own.iter().chain([&home]);
        if kept.any(|path| resolve(path).is_ok_and(|path| path.starts_with(&real))) {
            return Err(Code::PolicyDenied.because(format!(
                "{} holds the home or the daemon's own files, and a sandbox that can write there confines nothing",
                real.display()
            )));
        }
        Ok(())
    }

    /// Whether some sandbox of this tenant's could write at this real path.
    pub fn is_within_reach(&self, real: &Path) -> bool {
        let mut places = self.project_roots.iter().chain(&self.sandbox_writable);
        places.any(|place| resolve(place).is_ok_and(|place| real.starts_with(place)))
    }

    pub fn data_dir(&self) -> &Path {
        &self.device.data_dir
    }

    /// The daemon's config file, key files and data directory.
    pub fn own_paths(&self) -> &[PathBuf] {
        &self.device.own
    }

    /// Those of every tenant.
    pub fn workspace_roots(&self) -> &[PathBuf] {
        &self.device.roots
    }
}
