//! What agents work on: projects with their files, git and variables, skills, and the machine.
//!
//! All of it is reached through one [`Workspace`], on behalf of a [`Caller`].

pub mod device;
mod disk;
mod exec;
mod files;
mod git;
mod limits;
mod logins;
mod project;
mod sandbox;
mod skill;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

pub use git::Snapshots;
pub use project::Workdir;
pub use sandbox::Sandbox;
pub use skill::name_of as skill_name;

use crate::agent::Agents;
use crate::config::policy::Policy;
use crate::protocol::{Error, Result, TenantName, Time};
use crate::store::Store;
use crate::sys::process::{Capture, Captured, Launcher, Spec};

/// The tenant for whom something is done, with its settings at that moment.
#[derive(Clone)]
pub struct Caller {
    pub tenant: TenantName,
    pub policy: Arc<Policy>,
    /// How much a reply has room for.
    pub payload_bytes: usize,
    /// Certificates that downloads trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

impl Caller {
    fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.policy)
    }
}

#[derive(Clone)]
pub struct Workspace {
    store: Store,
    agents: Arc<Agents>,
    launcher: Launcher,
    may_launch: CancellationToken,
    variables_key: [u8; 32],
    started_at: Time,
    locks: Arc<parking_lot::Mutex<BTreeMap<PathBuf, Weak<Mutex<()>>>>>,
}

impl Workspace {
    /// No command starts before `may_launch` is cancelled. `variables_key` encrypts stored variables.
    pub fn new(
        store: Store,
        agents: Arc<Agents>,
        launcher: Launcher,
        may_launch: CancellationToken,
        variables_key: [u8; 32],
    ) -> Self {
        Self {
            store,
            agents,
            launcher,
            may_launch,
            variables_key,
            started_at: Time::now(),
            locks: Arc::default(),
        }
    }

    /// Keeps changes to one directory apart: git, for one, fails rather than waits for its own locks.
    async fn lock(&self, directory: &Path) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let slot = locks.entry(directory.to_owned()).or_default();
            let lock = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }

    /// Runs a command that belongs to no session.
    async fn run(
        &self,
        sandbox: Option<Sandbox>,
        command: &Spec,
        limits: Capture,
    ) -> Result<Captured> {
        self.may_launch.cancelled().await;
        let scope = self.launcher.own_scope();
        let Some(sandbox) = sandbox else {
            return scope.run(command, limits).await.map_err(Error::internal);
        };
        let output = sandbox.enter(scope).await?.run(command, limits).await;
        let output = output.map_err(Error::internal)?;
        match crate::sys::sandbox::failure(&output) {
            Some(failure) => Err(Error::internal(failure)),
            None => Ok(output),
        }
    }
}
