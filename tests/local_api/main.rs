//! The local HTTP API, on the real binary.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod chat;
mod client;
mod console;
mod description;
mod examples;
mod flows;
mod limits;
mod notifications;
mod owner;
mod recovery;
mod runs;
mod timers;
