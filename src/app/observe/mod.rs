//! What the daemon tells of itself: its log, metrics, audit trail and health.

mod audit;
mod logging;
mod metrics;
pub mod systemd;

use std::sync::Arc;

pub use logging::start_logging;
pub use metrics::METRICS_CONTENT_TYPE;

use crate::app::dispatch::App;
use crate::host::Activity;
use crate::protocol::Result;
use crate::protocol::audit::{Page, Query};
use audit::Trail;
use metrics::Counters;

pub struct Observer {
    app: Arc<App>,
    counters: Arc<Counters>,
    trail: Arc<Trail>,
}

impl Observer {
    /// Call it before the first request can arrive.
    pub fn start(app: &Arc<App>) -> Arc<Self> {
        let host = &app.host;
        let observer = Self {
            app: Arc::clone(app),
            counters: Arc::default(),
            trail: Trail::start(host),
        };
        let (counters, trail) = (Arc::clone(&observer.counters), Arc::clone(&observer.trail));
        let weak_host = Arc::downgrade(host);
        host.on_activity(move |activity| {
            counters.count(activity);
            trail.note(activity);
            if let (Activity::Reloaded, Some(host)) = (activity, weak_host.upgrade()) {
                logging::set_level(host.config().log.level);
            }
        });
        Arc::new(observer)
    }

    pub fn metrics(&self) -> String {
        metrics::render(&self.counters, &self.app)
    }

    pub async fn audit(&self, query: Query) -> Result<Page> {
        self.trail.page(query).await
    }

    /// Stores what the trail still holds. Call it once no more requests can arrive.
    pub async fn stop(&self) {
        self.trail.flush().await;
    }
}
