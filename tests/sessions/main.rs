//! The main job: a server connects, creates sessions and runs turns.

#[path = "../support/mod.rs"]
mod support;

mod busy;
mod lifecycle;
mod requests;
mod start_up;
mod stream;
