//! Workflows and schedules on the real binary.

#[path = "../support/mod.rs"]
mod support;

mod consent;
mod cron;
mod dag;
mod discussion;
mod flow;
mod graph;
mod history;
mod job;
mod methods;
mod quotas;
mod restart;
mod resume;
mod review;
mod runs;
mod schedules;
mod worktrees;
