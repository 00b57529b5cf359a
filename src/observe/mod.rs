//! What the daemon tells of itself: its log, metrics, audit trail and health.

mod logging;

pub use logging::start_logging;
