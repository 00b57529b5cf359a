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
