//! What the daemon tells of itself: its log, metrics, audit trail and health.

mod audit;
mod logging;
mod metrics;
pub mod systemd;

use std::sync::Arc;

pub use logging::start_logging;
pub use metrics::METRICS_CONTENT_TYPE;

use crate::app::App;
use crate::protocol::Result;
use crate::protocol::audit::{Page, Query};
use crate::tenant::Activity;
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
        let observer = Self {
            app: Arc::clone(app),
            counters: Arc::default(),
            trail: Trail::start(app),
        };
        let (counters, trail) = (Arc::clone(&observer.counters), Arc::clone(&observer.trail));
        let weak_app = Arc::downgrade(app);
        app.activities.observe(move |activity| {
            counters.count(activity);
            trail.note(activity);
            if let (Activity::Reloaded, Some(app)) = (activity, weak_app.upgrade()) {
                logging::set_level(app.config().log.level);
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
