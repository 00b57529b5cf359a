//! phonond's extensions to sessions, and the rules for commands.

#[path = "../local_api/client.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod client;
#[path = "../workspace/fixture.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod fixture;
#[path = "../support/mod.rs"]
mod support;

mod attachments;
mod changes;
mod commands;
mod conversations;
mod limits;
mod listing;
mod queue;
mod rules;
mod usage;
