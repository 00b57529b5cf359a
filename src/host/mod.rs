//! What every part of a running daemon shares.

mod activity;

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use parking_lot::RwLock;
use ring::hmac;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use activity::Activity;

use crate::agent::Agents;
use crate::config::Config;
use crate::protocol::{Error, Result, Time};
pub use crate::store::Receipt;
use crate::store::{OpenError, Store};
use crate::sys::process::Launcher;
use crate::tenant::Tenants;
use crate::workspace::Workspace;

type Observer = Box<dyn Fn(&Activity) + Send + Sync>;

/// Where the outcome of a reload goes: its warnings, or why the file was refused.
pub type ReloadRequest = oneshot::Sender<Result<Vec<String>>>;

pub struct Host {
    pub store: Store,
    pub tenants: Tenants,
    pub agents: Arc<Agents>,
    pub workspace: Workspace,
    pub launcher: Launcher,
    pub started_at: Time,
    /// Cancelled once what earlier runs left behind has been stopped. Nothing is launched before.
    pub swept: CancellationToken,
    /// Cancelled when the daemon begins to stop.
    pub shutdown: CancellationToken,
    /// Awaited at shutdown, after the sessions have ended and before the store closes.
    pub tasks: TaskTracker,
    config: RwLock<Arc<Config>>,
    key: hmac::Key,
    observers: RwLock<Vec<Observer>>,
    reloads: mpsc::Sender<ReloadRequest>,
}

impl Host {
    /// Takes the data directory. `configure` must follow. Blocks.
    pub fn open(config: Config, reloads: mpsc::Sender<ReloadRequest>) -> Result<Self, OpenError> {
        let (store, key) = Store::open(&config.data_dir)?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, &key);
        // A backup has the scratch project's sessions, but not its directory.
        let _ = std::fs::create_dir_all(config.scratch_project());
        // With the path in it, a daemon on a copy of the directory leaves our processes alone.
        let directory = config
            .data_dir
            .canonicalize()
            .unwrap_or_else(|_| config.data_dir.to_path_buf());
        let instance = hmac::sign(&key, directory.as_os_str().as_bytes());
        let launcher = Launcher::new(
            &hex::encode(&instance.as_ref()[..12]),
            directory.join("keepers"),
        );
        let swept = CancellationToken::new();
        let agents = Arc::new(Agents::new(launcher.clone(), swept.clone()));
        Ok(Self {
            tenants: Tenants::new(store.clone(), &config),
            workspace: Workspace::new(
                store.clone(),
                Arc::clone(&agents),
                launcher.clone(),
                swept.clone(),
                derive_key(&key, "variables"),
            ),
            agents,
            store,
            launcher,
            started_at: Time::now(),
            swept,
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            config: RwLock::new(Arc::new(config)),
            key,
            observers: RwLock::default(),
            reloads,
        })
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.read())
    }

    pub async fn configure(&self, config: Arc<Config>) -> Result<()> {
        self.launcher
            .configure(config.secret_variables(), config.unattended_secs.duration());
        self.agents.configure(&config);
        *self.config.write() = Arc::clone(&config);
        self.tenants.configure(&config).await
    }

    /// Does what SIGHUP does, and gives the warnings.
    pub async fn request_reload(&self) -> Result<Vec<String>> {
        let (request, outcome) = oneshot::channel();
        let _ = self.reloads.send(request).await;
        outcome.await.map_err(|_| Error::shutting_down())?
    }

    /// A secret for one purpose, the same for the life of the data directory.
    pub fn derive_key(&self, purpose: &str) -> [u8; 32] {
        derive_key(&self.key, purpose)
    }

    /// `observer` is called by whoever reports, so it must be quick.
    pub fn on_activity(&self, observer: impl Fn(&Activity) + Send + Sync + 'static) {
        self.observers.write().push(Box::new(observer));
    }

    pub fn report(&self, activity: &Activity) {
        self.observers
            .read()
            .iter()
            .for_each(|observer| observer(activity));
    }
}

fn derive_key(root: &hmac::Key, purpose: &str) -> [u8; 32] {
    let mut key = [0; 32];
    key.copy_from_slice(hmac::sign(root, purpose.as_bytes()).as_ref());
    key
}
