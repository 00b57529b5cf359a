#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used))]

mod agent;
mod app;
mod cli;
mod config;
mod host;
mod http;
mod link;
mod protocol;
mod session;
mod store;
mod sys;
mod tenant;
mod work;
mod workspace;

use std::process::ExitCode;

use sys::process::keeper;

fn main() -> ExitCode {
    // A keeper starts before anything else has run, which keeps its memory small.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == keeper::ARGUMENT)
    {
        return keeper::main().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    cli::main()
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
