//! Keeps the listener, the token and `http.json` in step with the config.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::access::Access;
use super::{Api, listener, routes, sse, token};
use crate::app::App;
use crate::app::observe::Observer;
use crate::config::Config;
use crate::protocol::owner::{ADDRESS_FILE, Address};
use crate::protocol::{Error, Result};
use crate::tenant::Activity;

/// How soon `http.json` is written again after a failure, such as a full disk.
const PUBLISH_RETRY: Duration = Duration::from_secs(1);

/// The local API. Its trouble never stops the daemon.
pub struct Server {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

struct Supervisor {
    app: Arc<App>,
    observer: Arc<Observer>,
    access: Arc<Access>,
    connections: TaskTracker,
    /// Cancelled once earlier work has been taken up. Until then, clients wait to be accepted.
    recovered: CancellationToken,
    listening: Option<Listening>,
    /// The text of `http.json`, while it cannot be written.
    unpublished: Option<String>,
}

struct Listening {
    /// As configured, so possibly with port 0.
    wanted: SocketAddr,
    address: SocketAddr,
    stop: CancellationToken,
    accepting: JoinHandle<Option<()>>,
}

impl Server {
    /// Returns once the port is taken and `http.json` says so.
    pub async fn start(app: &Arc<App>, observer: &Arc<Observer>) -> Self {
        let mut supervisor = Supervisor {
            app: Arc::clone(app),
            observer: Arc::clone(observer),
            access: Arc::default(),
            connections: TaskTracker::new(),
            recovered: CancellationToken::new(),
            listening: None,
            unpublished: None,
        };
        let reloads = Arc::new(Notify::new());
        let reloaded = Arc::clone(&reloads);
        app.activities.observe(move |activity| {
            if matches!(activity, Activity::Reloaded) {
                reloaded.notify_one();
            }
        });
        supervisor.apply(&app.config()).await;
        let stop = CancellationToken::new();
        let task = tokio::spawn(supervisor.run(reloads, stop.clone()));
        Self { stop, task }
    }

    /// Comes after the sessions have ended, so that their last approvals and events get through.
    pub async fn stop(self) {
        self.stop.cancel();
        let _ = self.task.await;
    }
}

impl Supervisor {
    async fn run(mut self, reloads: Arc<Notify>, stop: CancellationToken) {
        let app = Arc::clone(&self.app);
        if stop.run_until_cancelled(self.app.ready()).await.is_some() {
            self.recovered.cancel();
            loop {
                tokio::select! {
                    () = stop.cancelled() => break,
                    () = reloads.notified() => self.apply(&app.config()).await,
                    () = tokio::time::sleep(PUBLISH_RETRY), if self.unpublished.is_some() => {
                        let _ = self.publish(&app.config()).await;
                    }
                }
            }
        }
        // It is missing if it could not be written.
        let _ = tokio::fs::remove_file(app.config().data_dir.join(ADDRESS_FILE)).await;
        self.close().await;
        self.connections.close();
        self.connections.wait().await;
    }

    async fn apply(&mut self, config: &Config) {
        let (url, error) = match self.listen(config).await {
            Ok(address) => (Some(format!("http://{address}")), None),
            Err(error) => {
                self.close().await;
                if config.http.enabled {
                    tracing::error!("the local API is off: {error}; mend that, then send SIGHUP");
                }
                (None, Some(error.message))
            }
        };
        let pid = std::process::id();
        self.unpublished = Some(serde_json::json!(Address { pid, url, error }).to_string());
        if let Err(error) = self.publish(config).await {
            tracing::error!("commands will not find the daemon: {error}");
        }
    }

    async fn publish(&mut self, config: &Config) -> Result<()> {
        if let Some(text) = self.unpublished.clone() {
            token::publish(&config.data_dir, ADDRESS_FILE, text).await?;
        }
        self.unpublished = None;
        Ok(())
    }

    async fn listen(&mut self, config: &Config) -> Result<SocketAddr> {
        if !config.http.enabled {
            return Err(Error::invalid("`enabled` is false"));
        }
        self.access.refresh(config).await?;
        let wanted = config.http.listen;
        if let Some(listening) = self.listening.as_ref().filter(|now| now.wanted == wanted) {
            return Ok(listening.address);
        }
        self.close().await;
        let cannot = |error| Error::internal(format!("cannot listen on {wanted}: {error}"));
        let socket = TcpListener::bind(wanted).await.map_err(cannot)?;
        let (address, stop) = (
            socket.local_addr().map_err(cannot)?,
            CancellationToken::new(),
        );
        let router = routes::router(Api {
            app: Arc::clone(&self.app),
            observer: Arc::clone(&self.observer),
            access: Arc::clone(&self.access),
            streams: Arc::new(Semaphore::new(sse::MAX_STREAMS)),
            address,
            stop: stop.clone(),
        });
        let accepting = listener::accept(socket, router, self.connections.clone(), stop.clone());
        let recovered = self.recovered.clone().cancelled_owned();
        let accepting = stop
            .clone()
            .run_until_cancelled_owned(recovered.then(|()| accepting));
        self.listening = Some(Listening {
            wanted,
            address,
            stop,
            accepting: tokio::spawn(accepting),
        });
        tracing::info!("the local API is at http://{address}; `phonond open` opens its console");
        Ok(address)
    }

    async fn close(&mut self) {
        if let Some(listening) = self.listening.take() {
            listening.stop.cancel();
            let _ = listening.accepting.await;
        }
    }
}
