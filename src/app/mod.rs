//! The one door to the daemon's logic, and the daemon's life from start to stop.

pub mod daemon;
pub mod dispatch;
pub mod notification;
pub mod observe;
pub mod restart;
