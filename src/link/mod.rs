//! The links to tenant servers. A connection is only a view of the store, and owns no work.

mod connection;
mod cursor;
mod cursors;
mod dial;
mod error;
mod handshake;
mod inbound;
mod outbound;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub use dial::dial;
pub use error::LinkError;
pub use handshake::greet;

use crate::app::dispatch::App;
use crate::config::ServerConfig;
use crate::protocol::fit;
use crate::protocol::owner::LinkState;
use crate::sys::backoff::Backoff;
use crate::tenant::Tenant;
use connection::Connection;
use cursors::Cursors;

/// How often a held tenant looks whether the owner has rebound it.
const HELD_POLL: Duration = Duration::from_secs(1);

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Only a link that lasted this long resets the backoff, so that a flapping server is not hammered.
const STABLE_AFTER: Duration = Duration::from_secs(30);

pub struct Links {
    app: Arc<App>,
    running: Vec<(Link, JoinHandle<()>)>,
}

impl Links {
    pub fn new(app: Arc<App>) -> Self {
        Self {
            app,
            running: Vec::new(),
        }
    }

    /// Follows the config. A link whose settings are the same keeps its connection.
    pub async fn configure(&mut self) {
        let host = Arc::clone(&self.app.host);
        let device_id = &host.config().device_id;
        self.stop_where(|link| {
            let is_same = link
                .tenant
                .server()
                .is_some_and(|server| server.same_link(&link.server));
            !is_same || link.device_id != *device_id
        })
        .await;
        for tenant in host.tenants.servers() {
            let is_new = self
                .running
                .iter()
                .all(|(link, _)| link.tenant.name != tenant.name);
            if let Some(server) = tenant.server().filter(|_| is_new) {
                let span = tracing::info_span!("link", server = %tenant.name);
                let (app, device_id, stop) = (
                    Arc::clone(&self.app),
                    device_id.clone(),
                    CancellationToken::new(),
                );
                let link = Link {
                    app,
                    tenant,
                    server,
                    device_id,
                    stop,
                };
                self.running
                    .push((link.clone(), tokio::spawn(link.maintain().instrument(span))));
            }
        }
    }

    /// Gives each link a moment to send what is left.
    pub async fn stop(&mut self) {
        self.stop_where(|_| true).await;
    }

    async fn stop_where(&mut self, is_unwanted: impl Fn(&Link) -> bool) {
        let stopping: Vec<_> = self
            .running
            .extract_if(.., |(link, _)| is_unwanted(link))
            .collect();
        stopping.iter().for_each(|(link, _)| link.stop.cancel());
        for (_, task) in stopping {
            let _ = task.await;
        }
    }
}

#[derive(Clone)]
struct Link {
    app: Arc<App>,
    tenant: Arc<Tenant>,
    server: Arc<ServerConfig>,
    device_id: String,
    stop: CancellationToken,
}

impl Link {
    async fn maintain(self) {
        let mut backoff = Backoff::new(SHORTEST_PAUSE, LONGEST_PAUSE);
        while !self.stop.is_cancelled() {
            let (why, uptime) = match self.stop.run_until_cancelled(self.connect()).await {
                Some(Ok((connection, socket, early))) => {
                    let began = Instant::now();
                    self.tenant.set_link(LinkState::Connected, None);
                    tracing::info!(host = self.server.host(), "connected");
                    let why = connection
                        .serve(socket, early, self.server.ping_interval(), &self.stop)
                        .await;
                    (why, began.elapsed())
                }
                Some(Err(why)) => (why, Duration::ZERO),
                None => break,
            };
            if self.stop.is_cancelled() {
                break;
            }
            self.report(LinkState::Down, why.to_string());
            if why.needs_the_owner() {
                backoff.skip_to_longest();
            } else if uptime >= STABLE_AFTER {
                backoff.reset();
            }
            self.stop
                .run_until_cancelled(tokio::time::sleep(backoff.next()))
                .await;
        }
        self.tenant.set_link(LinkState::Down, None);
    }

    /// The same trouble is logged once.
    fn report(&self, state: LinkState, trouble: String) {
        if self.tenant.link().borrow().last_error.as_ref() != Some(&trouble) {
            tracing::warn!("{trouble}");
        }
        self.tenant.set_link(state, Some(trouble));
    }

    async fn connect(
        &self,
    ) -> Result<
        (
            Connection,
            dial::Socket,
            Vec<tokio_tungstenite::tungstenite::Utf8Bytes>,
        ),
        LinkError,
    > {
        let Self {
            app,
            tenant,
            server,
            ..
        } = self;
        let store = &app.host.store;
        while let Some(bound_to) = tenant.check_binding(store, server).await? {
            let name = &tenant.name;
            self.report(LinkState::Held, format!(
                "held: the data of {name} belongs to {bound_to}, but its url now names {}. If that is the \
                 same server, run `phonond server rebind {name}`; to erase the data, stop the daemon and run \
                 `phonond server forget {name}`",
                server.host()
            ));
            tokio::time::sleep(HELD_POLL).await;
        }
        tenant.set_link(LinkState::Connecting, None);
        // Loaded even if the dial fails, because the quota counts on it.
        let (heads, socket) = tokio::join!(store.load_outbox(&tenant.name), dial(server));
        let (limits, mut socket) = (tenant.limits(), socket?);
        let mut cursors = Cursors::new(heads?, limits.max_deliveries);
        cursors.absorb(tenant.outbox.take_grown());
        let mut resume_from = cursors.resume_points();
        fit::keep_fitting(&mut resume_from, limits.payload_bytes());
        let (welcome, early) = greet(&mut socket, server, &self.device_id, resume_from).await?;
        tenant.welcomed(store, server, welcome.tenant_id).await?;
        app.ready().await;
        let connection = Connection::new(Arc::clone(app), Arc::clone(tenant), cursors);
        connection.apply_welcome(welcome.acked_seqs).await?;
        Ok((connection, socket, early))
    }
}
