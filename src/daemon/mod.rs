//! Wires the parts together, reloads the config, and shuts down in order.

mod allocator;
mod background;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::app::notification;
use crate::app::observe::{self, Observer};
use crate::app::{App, ReloadRequest};
use crate::config::{self, Config};
use crate::http;
use crate::link::Links;
use crate::protocol::{self, Error};
use crate::store::OpenError;
use crate::sys::program;
use crate::tenant::Activity;

/// What stopping the agents may take, on top of the grace that their turns get.
const AGENTS_STOP_WITHIN: Duration = Duration::from_secs(6);
const TASKS_STOP_WITHIN: Duration = Duration::from_secs(3);
/// At a restart every server waits for the slowest one to close, so that one gets little time.
const LINKS_PAUSE_WITHIN: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("cannot start: {0}")]
    Start(#[from] Error),
    #[error("cannot handle signals: {0}")]
    Signals(#[from] std::io::Error),
}

/// Runs until SIGTERM or SIGINT, or until a restart replaces it. SIGHUP reloads the config.
pub async fn run(config: Config) -> Result<(), DaemonError> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    allocator::tune();
    crate::sys::process::raise_open_files();
    program::reap_inherited_children()?;
    let mut daemon = Daemon::start(config).await?;
    let restart = daemon.app.restart.accepted.clone();
    observe::systemd::report_health(&daemon.app);
    loop {
        tokio::select! {
            biased;
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            // The pause is a step of its own, so that a stop that arrives during it still wins.
            () = restart.cancelled() => match daemon.http.take() {
                Some(http) => daemon.pause(http).await,
                None => daemon.exec(),
            },
            _ = hang_up.recv() => drop(daemon.reload().await),
            Some(request) = daemon.reloads.recv() => drop(request.send(daemon.reload().await)),
        }
    }
    daemon.stop().await;
    Ok(())
}

struct Daemon {
    app: Arc<App>,
    observer: Arc<Observer>,
    links: Links,
    /// None once a restart has stopped it.
    http: Option<http::Server>,
    reloads: mpsc::Receiver<ReloadRequest>,
}

impl Daemon {
    async fn start(config: Config) -> Result<Self, DaemonError> {
        let (reload, reloads) = mpsc::channel(8);
        let opened = tokio::task::spawn_blocking(move || App::open(config, reload)).await;
        let app = Arc::new(opened.map_err(Error::from)??);
        app.configure(app.config()).await?;
        until_shutdown(&app, notification::follow(&app));
        let added = app.notifications.subscribe().await?;
        until_shutdown(&app, notification::run_command(Arc::clone(&app), added));
        let observer = Observer::start(&app);
        let mut links = Links::new(Arc::clone(&app), app.store.clone());
        links
            .configure(&app.config().device_id, app.tenants.servers())
            .await;
        let http = Some(http::Server::start(&app, &observer).await);
        until_shutdown(&app, background::recover(Arc::clone(&app)));
        until_shutdown(&app, background::apply_retention(Arc::clone(&app)));
        until_shutdown(&app, background::announce_agents(Arc::clone(&app)));
        tracing::info!(version = env!("CARGO_PKG_VERSION"), data_dir = %app.config().data_dir.display(), "started");
        Ok(Self {
            app,
            observer,
            links,
            http,
            reloads,
        })
    }

    /// Gives the settings that need a restart. A bad file changes nothing.
    async fn reload(&mut self) -> protocol::Result<Vec<String>> {
        let outcome = self.apply_file().await;
        match &outcome {
            Ok(warnings) => {
                warnings
                    .iter()
                    .for_each(|warning| tracing::warn!("{warning}"));
                tracing::info!("reloaded the config");
            }
            Err(error) => {
                tracing::error!(%error, "the config was refused, and the old settings stay")
            }
        }
        outcome
    }

    async fn apply_file(&mut self) -> protocol::Result<Vec<String>> {
        let app = &self.app;
        let old = app.config();
        // As at the start, the default file need not exist.
        let file = Some(old.path.clone()).filter(|path| *path != config::default_path());
        let loaded = tokio::task::spawn_blocking(move || Config::load(file.as_deref())).await?;
        let mut new = loaded.map_err(Error::invalid)?;
        let mut warnings = Vec::new();
        if std::mem::replace(&mut new.data_dir, old.data_dir.clone()) != old.data_dir {
            warnings.push("`data_dir` changes only with a restart".to_owned());
        }
        if new.log.format != old.log.format {
            warnings.push("`log.format` changes only with a restart".to_owned());
        }
        app.configure(Arc::new(new)).await?;
        self.links
            .configure(&app.config().device_id, app.tenants.servers())
            .await;
        app.activities.report(&Activity::Reloaded);
        Ok(warnings)
    }

    /// Stops taking requests, and stores what is in memory. Sessions are told nothing, and go on.
    async fn pause(&mut self, http: http::Server) {
        tracing::info!(program = %self.app.restart.program.display(), "restarting");
        // The local API goes first: its streams take long to close, and no server waits meanwhile.
        http.stop().await;
        self.links.stop_within(LINKS_PAUSE_WITHIN).await;
        self.observer.stop().await;
        // Sessions get one more commit. What they have not stored by then is read again.
        let _ = self.app.store.write(|_| Ok(())).await;
        observe::systemd::report_restart().await;
    }

    /// To sessions this is a crash, also if it fails: nothing is dropped, so no agent is ended.
    fn exec(&self) -> ! {
        let error = program::exec(&self.app.restart.program);
        tracing::error!(%error, "cannot execute the new binary");
        std::process::exit(1)
    }

    /// The links stay up to the last, to carry the terminal events.
    async fn stop(mut self) {
        let (app, sessions) = (&self.app, &self.app.sessions);
        tracing::info!(running_turns = sessions.running().len(), "stopping");
        drop(self.reloads);
        app.shutdown.cancel();
        let grace = Duration::from_secs(app.config().shutdown_grace_secs.into());
        if tokio::time::timeout(grace + AGENTS_STOP_WITHIN, sessions.drained())
            .await
            .is_err()
        {
            tracing::warn!("some sessions did not stop in time; the next start ends their turns");
        }
        app.tasks.close();
        let _ = tokio::time::timeout(TASKS_STOP_WITHIN, app.tasks.wait()).await;
        tokio::join!(
            app.launcher.end_all(),
            self.links.stop(),
            OptionFuture::from(self.http.map(http::Server::stop))
        );
        self.observer.stop().await;
        app.store.close().await;
    }
}

fn until_shutdown(app: &App, work: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(app.shutdown.clone().run_until_cancelled_owned(work));
}
