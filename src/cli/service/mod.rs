//! phonond as a service of the user: a systemd unit or a launchd agent.

mod commands;
mod definition;
mod error;
mod launchd;
mod manager;
mod systemd;
mod variables;

pub use commands::{Kind, Service};
pub use launchd::relaunches_every_failure;
pub use variables::variables_left_behind;
