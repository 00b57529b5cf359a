//! The one door to the daemon's logic.

mod chat;
pub mod dispatch;
pub mod notification;
pub mod observe;
pub mod restart;

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use ring::hmac;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::agent::Agents;
use crate::config::Config;
use crate::protocol::{Error, Result, Time};
use crate::session::{self, Sessions};
use crate::store::{OpenError, Store};
use crate::sys::process::Launcher;
use crate::tenant::{Activities, Tenants};
use crate::work::{self, Work};
use crate::workspace::Workspace;
use notification::Notifications;
use restart::Restart;

/// Taking up work may have to wait for room on the disk, and requests do not wait as long as that.
const WORK_RECOVERS_WITHIN: Duration = Duration::from_secs(1);

/// Where the outcome of a reload goes: its warnings, or why the file was refused.
pub type ReloadRequest = oneshot::Sender<Result<Vec<String>>>;

/// The daemon's parts, wired together. A door reads through it, and acts through [`dispatch`].
pub struct App {
    pub tenants: Arc<Tenants>,
    pub agents: Arc<Agents>,
    pub workspace: Workspace,
    pub sessions: Sessions,
    pub work: Work,
    pub notifications: Notifications,
    pub activities: Activities,
    pub started_at: Time,
    pub store: Store,
    pub launcher: Launcher,
    pub restart: Restart,
    config: watch::Sender<Arc<Config>>,
    reloads: mpsc::Sender<ReloadRequest>,
    requests: dispatch::Requests,
    recovered: CancellationToken,
    /// Cancelled when the daemon begins to stop.
    pub shutdown: CancellationToken,
    /// Awaited at shutdown, after the sessions have ended and before the store closes.
    pub tasks: TaskTracker,
}

impl App {
    /// Takes the data directory. `configure` and `recover` must follow. Blocks.
    pub fn open(config: Config, reloads: mpsc::Sender<ReloadRequest>) -> Result<Self, OpenError> {
        let (store, root_key) = Store::open(&config.data_dir)?;
        let derive = |purpose: &[u8]| {
            let mut key = [0; 32];
            key.copy_from_slice(
                hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &root_key), purpose).as_ref(),
            );
            key
        };
        let key_for =
            |purpose: &str| hmac::Key::new(hmac::HMAC_SHA256, &derive(purpose.as_bytes()));
        // A backup has the scratch project's sessions, but not its directory.
        let _ = std::fs::create_dir_all(config.scratch_project());
        // With the path in it, a daemon on a copy of the directory leaves our processes alone.
        let directory = config
            .data_dir
            .canonicalize()
            .unwrap_or_else(|_| config.data_dir.to_path_buf());
        let instance = hex::encode(&derive(directory.as_os_str().as_bytes())[..12]);
        let launcher = Launcher::new(&instance, directory.join("keepers"));
        let (swept, shutdown) = (CancellationToken::new(), CancellationToken::new());
        let (started_at, tasks, activities) =
            (Time::now(), TaskTracker::new(), Activities::default());
        let tenants = Arc::new(Tenants::new(store.clone(), &config));
        let agents = Arc::new(Agents::new(launcher.clone(), swept.clone()));
        let workspace = Workspace::new(
            store.clone(),
            Arc::clone(&agents),
            launcher.clone(),
            swept.clone(),
            derive(b"variables"),
        );
        let strikes = work::Strikes::open(config.data_dir.join("steps"));
        let transcripts = config.data_dir.join("transcripts");
        let config = watch::Sender::new(Arc::new(config));
        let sessions = Sessions::new(session::Services {
            store: store.clone(),
            tenants: Arc::clone(&tenants),
            agents: Arc::clone(&agents),
            workspace: workspace.clone(),
            launcher: launcher.clone(),
            activities: activities.clone(),
            config: config.subscribe(),
            fingerprint_key: key_for("process settings"),
            clock: Time::now,
            started_at,
            swept,
            shutdown: shutdown.clone(),
        });
        let notifications = Notifications::new(store.clone());
        let (of_tenants, notifier) = (Arc::clone(&tenants), notifications.clone());
        let services = work::Services {
            store: store.clone(),
            sessions: sessions.clone(),
            workspace: workspace.clone(),
            strikes,
            tenant: Box::new(move |name| of_tenants.get(name)),
            clock: Time::now,
            started_at,
            shutdown: shutdown.clone(),
            tasks: tasks.clone(),
        };
        let notify: work::plan::Notify = Arc::new(move |tx, page, level, title, body| {
            notifier
                .add(tx, notification::about(page, level, title, body))
                .map(drop)
        });
        Ok(Self {
            work: Work::new(services, notify, transcripts),
            requests: dispatch::Requests::new(key_for("request digests")),
            restart: Restart::of_this_program(),
            recovered: CancellationToken::new(),
            tenants,
            agents,
            workspace,
            sessions,
            notifications,
            activities,
            started_at,
            store,
            launcher,
            config,
            reloads,
            shutdown,
            tasks,
        })
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.borrow())
    }

    pub async fn configure(&self, config: Arc<Config>) -> Result<()> {
        let unattended = config.unattended_secs.duration();
        self.launcher
            .configure(config.secret_variables(), unattended);
        self.agents.configure(&config);
        self.config.send_replace(Arc::clone(&config));
        self.tenants.configure(&config).await
    }

    /// Does what SIGHUP does, and gives the warnings.
    async fn request_reload(&self) -> Result<Vec<String>> {
        let (request, outcome) = oneshot::channel();
        let _ = self.reloads.send(request).await;
        outcome.await.map_err(|_| Error::shutting_down())?
    }

    /// Takes up what an earlier daemon left: its keepers, then its sessions, then its work.
    pub async fn recover(&self) -> Result<()> {
        let _recovered = self.recovered.clone().drop_guard();
        let sessions = self.sessions.recover().await;
        let mut work = std::pin::pin!(self.work.recover());
        if let Ok(work) = tokio::time::timeout(WORK_RECOVERS_WITHIN, &mut work).await {
            return sessions.and(work);
        }
        self.recovered.cancel();
        sessions.and(work.await)
    }

    /// Returns once requests can be served.
    pub async fn ready(&self) {
        self.recovered.cancelled().await;
    }
}
