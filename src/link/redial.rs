//! One tenant's link: dials, serves the connection, and dials again when it ends.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::connection::Connection;
use super::cursors::Cursors;
use super::dial::{Socket, dial};
use super::error::LinkError;
use super::handshake::greet;
use super::intake::Intake;
use super::serve::{Stop, serve};
use crate::app::App;
use crate::config::ServerConfig;
use crate::protocol::owner::LinkState;
use crate::protocol::{Time, fit};
use crate::store::Store;
use crate::sys::backoff::Backoff;
use crate::tenant::Tenant;

/// How often a held tenant looks whether the owner has rebound it.
const HELD_POLL: Duration = Duration::from_secs(1);

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Only a link that lasted this long resets the backoff, so that a flapping server is not hammered.
const STABLE_AFTER: Duration = Duration::from_secs(30);

pub struct Link {
    pub app: Arc<App>,
    pub store: Store,
    pub tenant: Arc<Tenant>,
    pub server: Arc<ServerConfig>,
    pub device_id: String,
    /// Ends the pause before the next dial, and resets the backoff.
    pub dial_now: Notify,
    pub stop: Stop,
    pub intake: Arc<Intake>,
}

impl Link {
    pub async fn maintain(self: Arc<Self>) {
        let stop = &self.stop.begun;
        let mut backoff = Backoff::new(SHORTEST_PAUSE, LONGEST_PAUSE);
        loop {
            // Made before the dial, so that a request during a dial that fails is not missed.
            let dial_now = self.dial_now.notified();
            let why = match stop.run_until_cancelled(self.connect()).await {
                Some(Ok((connection, socket, early))) => {
                    let (began, ping) = (Instant::now(), self.server.ping_interval());
                    self.tenant.set_link(LinkState::Connected, None);
                    tracing::info!(host = self.server.host(), "connected");
                    let why = serve(&connection, &self.app, socket, early, ping, &self.stop).await;
                    if began.elapsed() >= STABLE_AFTER {
                        backoff.reset();
                    }
                    why
                }
                Some(Err(why)) => why,
                None => break,
            };
            if stop.is_cancelled() {
                break;
            }
            if why.needs_the_owner() {
                backoff.skip_to_longest();
            }
            let pause = backoff.next();
            self.report(LinkState::Down, why.to_string());
            self.tenant.set_next_attempt(Time::now().plus(pause));
            tokio::select! {
                () = sleep(pause) => {}
                () = dial_now => backoff.reset(),
                () = stop.cancelled() => break,
            }
        }
        self.tenant.set_link(LinkState::Down, None);
    }

    /// An error that repeats is logged once.
    fn report(&self, state: LinkState, error: String) {
        if self.tenant.link().borrow().last_error.as_ref() != Some(&error) {
            tracing::warn!("{error}");
        }
        self.tenant.set_link(state, Some(error));
    }

    /// Also gives the frames that overtook the welcome.
    async fn connect(&self) -> Result<(Connection, Socket, Vec<Utf8Bytes>), LinkError> {
        let (store, tenant, server) = (&self.store, &self.tenant, &self.server);
        while let Some(bound_to) = tenant.check_binding(store, server).await? {
            let name = &tenant.name;
            self.report(LinkState::Held, format!(
                "held: the data of {name} belongs to {bound_to}, but its url now names {}. If that is the \
                 same server, run `phonond server rebind {name}`; to erase the data, stop the daemon and run \
                 `phonond server forget {name}`",
                server.host()
            ));
            sleep(HELD_POLL).await;
        }
        tenant.set_link(LinkState::Connecting, None);
        // The outbox is loaded even if the dial fails, because the quota counts on it.
        let (heads, socket) = tokio::join!(store.load_outbox(&tenant.name), dial(server));
        let (limits, mut socket) = (tenant.limits(), socket?);
        let mut cursors = Cursors::new(heads?, limits.max_deliveries);
        cursors.absorb(tenant.outbox.take_grown());
        let mut resume_from = cursors.resume_points();
        fit::keep_fitting(&mut resume_from, limits.payload_bytes());
        let (welcome, early) = greet(&mut socket, server, &self.device_id, resume_from).await?;
        tenant.welcomed(store, server, welcome.tenant_id).await?;
        self.app.ready().await;
        let connection = Connection::new(
            store.clone(),
            Arc::clone(tenant),
            Arc::clone(&self.intake),
            cursors,
        );
        connection
            .apply_welcome(welcome.acked_seqs.unwrap_or_default())
            .await?;
        Ok((connection, socket, early))
    }
}
