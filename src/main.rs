#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used))]

mod agent;
mod cli;
mod config;
mod daemon;
mod demo;
mod device;
mod dispatch;
mod host;
mod http;
mod link;
mod net;
mod notification;
mod observe;
mod plan;
mod policy;
mod process;
mod project;
mod protocol;
mod rpc;
mod schedule;
mod service;
mod session;
mod skill;
mod store;
mod tenant;
mod terminal;
mod workflow;

fn main() -> std::process::ExitCode {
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
