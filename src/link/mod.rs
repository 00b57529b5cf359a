//! The links to tenant servers. A connection is only a view of the store, and owns no work.

mod connection;
mod cursor;
mod cursors;
mod dial;
mod error;
mod handshake;
mod inbound;
mod intake;
mod outbound;
mod redial;
mod serve;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tracing::Instrument;

pub use dial::dial;
pub use error::LinkError;
pub use handshake::greet;

use crate::app::App;
use crate::store::Store;
use crate::tenant::Tenant;
use redial::Link;
use serve::CLOSE_WITHIN;

pub struct Links {
    app: Arc<App>,
    store: Store,
    running: Vec<(Arc<Link>, JoinHandle<()>)>,
}

impl Links {
    pub fn new(app: Arc<App>, store: Store) -> Self {
        Self {
            app,
            store,
            running: Vec::new(),
        }
    }

    /// Keeps one link for each of `tenants`. A link whose settings are the same keeps its
    /// connection or, if it has none, dials now.
    pub async fn configure(&mut self, device_id: &str, tenants: Vec<Arc<Tenant>>) {
        let is_outdated = |link: &Link| {
            let server = link.tenant.server();
            link.device_id != device_id
                || !server.is_some_and(|server| server.same_link(&link.server))
        };
        self.stop_where(is_outdated, CLOSE_WITHIN).await;
        for tenant in tenants {
            let mut links = self.running.iter().map(|(link, _)| link);
            if let Some(link) = links.find(|link| link.tenant.name == tenant.name) {
                link.dial_now.notify_waiters();
            } else if let Some(server) = tenant.server() {
                let span = tracing::info_span!("link", server = %tenant.name);
                let link = Arc::new(Link {
                    app: Arc::clone(&self.app),
                    store: self.store.clone(),
                    tenant,
                    server,
                    device_id: device_id.to_owned(),
                    dial_now: Default::default(),
                    stop: Default::default(),
                    intake: Default::default(),
                });
                let lane = self.store.lanes(&link.tenant.name).work;
                let task = tokio::spawn(lane.carry(Arc::clone(&link).maintain().instrument(span)));
                self.running.push((link, task));
            }
        }
    }

    /// Gives each link a moment to send what is left.
    pub async fn stop(&mut self) {
        self.stop_within(CLOSE_WITHIN).await;
    }

    pub async fn stop_within(&mut self, grace: Duration) {
        self.stop_where(|_| true, grace).await;
    }

    async fn stop_where(&mut self, is_unwanted: impl Fn(&Link) -> bool, grace: Duration) {
        let stopping = self.running.extract_if(.., |(link, _)| is_unwanted(link));
        let each = stopping.map(async |(link, mut task)| {
            link.stop.begun.cancel();
            if tokio::time::timeout(grace, &mut task).await.is_err() {
                link.stop.overdue.cancel();
                let _ = task.await;
            }
        });
        join_all(each).await;
    }
}
