//! Whose turn it is at the writer and the readers.
//!
//! A task's reads and writes wait in the lane that the task runs in, and lanes are served in turn.
//! Each tenant has one for its requests and one for its running work, so a flood fills only its own.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::Store;
use crate::protocol::TenantName;

const READS_AT_ONCE: usize = 2;
const WRITES_AT_ONCE: usize = 128;

tokio::task_local! {
    static CURRENT: Arc<Lane>;
}

pub struct Lane {
    pub(super) reads: Semaphore,
    pub(super) writes: Semaphore,
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            reads: Semaphore::new(READS_AT_ONCE),
            writes: Semaphore::new(WRITES_AT_ONCE),
        }
    }
}

impl Lane {
    /// Runs `task` in this lane. What it spawns does not inherit the lane.
    pub fn carry<F: Future>(self: Arc<Self>, task: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, task)
    }
}

#[derive(Clone, Default)]
pub struct TenantLanes {
    pub requests: Arc<Lane>,
    pub work: Arc<Lane>,
}

#[derive(Default)]
pub(super) struct Lanes {
    by_tenant: Mutex<HashMap<TenantName, TenantLanes>>,
    /// For the daemon's own tasks, and the owner's pages.
    common: Arc<Lane>,
}

impl Lanes {
    pub fn current(&self) -> Arc<Lane> {
        (CURRENT.try_with(Arc::clone)).unwrap_or_else(|_| Arc::clone(&self.common))
    }
}

impl Store {
    pub fn lanes(&self, tenant: &TenantName) -> TenantLanes {
        let mut by_tenant = self.0.lanes.by_tenant.lock();
        by_tenant.entry(tenant.clone()).or_default().clone()
    }
}
