//! The owner's front door: REST and server-sent events on loopback, over the operations that the
//! link also uses. `docs/http-api.md` is its reference.

mod access;
mod chat;
mod console;
mod error;
mod extract;
mod flows;
mod listener;
mod notifications;
mod owner;
mod passes;
mod routes;
mod runs;
mod server;
mod sessions;
mod sse;
mod token;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use server::Server;

use crate::app::dispatch::App;
use crate::app::notification::Notifications;
use crate::app::observe::Observer;
use crate::store::Store;

/// What a handler works with. There is one for each address that the daemon has listened on.
#[derive(Clone)]
struct Api {
    app: Arc<App>,
    observer: Arc<Observer>,
    notifications: Notifications,
    access: Arc<access::Access>,
    streams: Arc<Semaphore>,
    address: SocketAddr,
    /// Cancelled when this listener closes.
    stop: CancellationToken,
}

impl Api {
    fn store(&self) -> &Store {
        &self.app.host.store
    }
}

#[derive(Serialize)]
struct Done {
    ok: bool,
}

const DONE: error::Reply<Done> = Ok(Json(Done { ok: true }));
