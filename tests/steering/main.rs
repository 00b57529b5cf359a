//! Steering a session: joining a turn, context, models, compression, approvals and policy.

#[path = "../support/mod.rs"]
mod support;

mod approvals;
mod compress;
mod context;
mod discovery;
mod documents;
mod forms;
mod models;
mod unsolicited;
