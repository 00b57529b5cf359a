//! phonond runs orchestration servers' turns on the coding agents of one machine.
//!
//! **The database is the truth. A connection is only a view of it, and the daemon can be replaced
//! at any moment.** Whatever must outlast a restart is a row. Nothing reaches a server or an agent
//! before what led to it is committed, and both may be given it twice: a server drops a repeated
//! seq, and a keeper drops a repeated input. So starting and recovering are the same code, and so
//! are live delivery and replay.
//!
//! A request comes in by [`link`] or [`http`], and goes through [`app`] to [`session`], [`work`] or
//! [`workspace`]. A session speaks to its [`agent`] through a keeper in [`sys`], and commits what it
//! learns to [`store`], from where the doors' cursors read it. `docs/architecture.md` has the rest.
//!
//! # Glossary
//!
//! | Word | Meaning |
//! |---|---|
//! | owner | the person whose machine this is |
//! | tenant | one server's share of the machine, or the owner's own, `local` |
//! | link | the WebSocket to a tenant's server |
//! | agent | a coding CLI, such as Claude Code |
//! | adapter | the module that speaks one agent's protocol |
//! | driver | the part of an adapter that follows a running agent, as plain logic |
//! | keeper | the small process that holds an agent's pipes and descendants |
//! | spool | an agent's output that its keeper holds until it is committed |
//! | sandbox, view | what confines a tenant's processes, and the files that they see in it |
//! | session | a conversation with one agent in one project, with a queue of turns |
//! | turn | one input and all that the agent does for it |
//! | steer | an input that joins the running turn |
//! | ask | an agent's request that waits for a person: an approval or questions |
//! | hook, verdict | an approval as a server sees it, and the answer to it |
//! | directive | a fenced block in a reply that asks the daemon for something |
//! | checkpoint | where a session stands with its agent, stored with every commit |
//! | log, seq | a session's or workflow's stored events, and the number of one that is sent |
//! | outbox | the events with a seq that have not reached their server |
//! | receipt | a request's result, stored with its effect for when the request is repeated |
//! | work | many turns under one engine: a plan run, a workflow or a scheduled run |

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used))]
#![warn(clippy::disallowed_methods)]

mod agent;
mod app;
mod cli;
mod config;
mod daemon;
#[cfg(test)]
mod describe;
mod http;
mod link;
mod protocol;
mod session;
#[expect(clippy::disallowed_methods, reason = "it owns the database")]
mod store;
#[expect(clippy::disallowed_methods, reason = "it owns the processes")]
mod sys;
mod tenant;
mod work;
mod workspace;

use std::process::ExitCode;

use sys::process::keeper;
use sys::sandbox::entry;

fn main() -> ExitCode {
    // These two start before anything else has run, which keeps them small and quick.
    match std::env::args_os()
        .nth(1)
        .as_ref()
        .and_then(|it| it.to_str())
    {
        Some(keeper::ARGUMENT) => keeper::main().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
        Some(entry::ARGUMENT) => entry::main(),
        _ => cli::main(),
    }
}

/// Property tests run the same cases every time, and leave no files behind.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(4319),
        failure_persistence: None,
        ..Config::default()
    }
}
