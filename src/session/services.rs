//! What sessions are given to work with.

use std::sync::Arc;

use ring::hmac;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::agent::Agents;
use crate::config::Config;
use crate::protocol::Time;
use crate::store::Store;
use crate::sys::process::Launcher;
use crate::tenant::{Activities, Tenants};
use crate::workspace::Workspace;

pub struct Services {
    pub store: Store,
    pub tenants: Arc<Tenants>,
    pub agents: Arc<Agents>,
    pub workspace: Workspace,
    pub launcher: Launcher,
    pub activities: Activities,
    pub config: watch::Receiver<Arc<Config>>,
    /// For the stored digest of a process's settings, which hold secrets.
    pub fingerprint_key: hmac::Key,
    pub clock: fn() -> Time,
    /// Names this daemon among those that have used the database.
    pub started_at: Time,
    /// Cancelled once what earlier daemons left has been adopted or ended. Nothing is launched before.
    pub swept: CancellationToken,
    /// Cancelled when the daemon begins to stop.
    pub shutdown: CancellationToken,
}

impl Services {
    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.borrow())
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }
}
