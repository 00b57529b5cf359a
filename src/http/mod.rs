//! The owner's front door: REST and server-sent events on loopback, over the operations that the
//! link also uses. `openapi.json` has its shapes, and `docs/http-api.md` its behaviour.

mod access;
mod chat;
mod console;
mod error;
mod extract;
mod flows;
mod folders;
mod listener;
mod notifications;
mod owner;
mod projects;
mod render;
mod routes;
mod runs;
mod schedules;
mod server;
mod sessions;
#[cfg(test)]
mod signature;
mod sse;
mod table;
mod tickets;
mod token;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

#[cfg(test)]
pub use routes::operations;
pub use server::Server;
#[cfg(test)]
pub use signature::{Content, Operation};

use crate::app::App;
use crate::app::observe::Observer;

/// What a handler works with. There is one for each address that the daemon has listened on.
#[derive(Clone)]
struct Api {
    app: Arc<App>,
    observer: Arc<Observer>,
    access: Arc<access::Access>,
    streams: Arc<Semaphore>,
    address: SocketAddr,
    /// Cancelled when this listener closes.
    stop: CancellationToken,
}

impl Api {
    /// Does one of the owner's actions.
    async fn act(&self, action: &str, params: Value) -> error::Reply<Box<RawValue>> {
        Ok(Json(self.app.act_as_owner(action, &params).await?))
    }
}
