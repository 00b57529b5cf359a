//! One contract for every adapter, run through the daemon against the real CLI.
//!
//! ```sh
//! .ci/isolated cargo test --test contract -- --ignored
//! SCENARIO=interrupt .ci/isolated cargo test --test contract -- --ignored --nocapture codex
//! ```
//!
//! Some CLIs take long to start, so an agent is one test, and its scenarios share a daemon.
//! The oldest supported version of each runs a few of them, or those that `SCENARIO` names.

#[path = "../support/real/mod.rs"]
pub mod real;
#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod scenario;

mod acp;
mod approvals;
mod attachments;
mod bench;
mod claude;
mod codex;
mod command;
mod commands;
mod conversations;
mod dialect;
mod edits;
mod memory;
mod openclaw;
mod questions;
mod runs;
mod sandbox;
mod scripted_acp;
mod skills;
mod survival;
mod turns;
mod usage;

use real::{Cli, Version};
use scenario::Scenario;

const SHARED: &[&[Scenario]] = &[
    turns::SCENARIOS,
    approvals::SCENARIOS,
    questions::SCENARIOS,
    runs::SCENARIOS,
    skills::SCENARIOS,
    memory::SCENARIOS,
    attachments::SCENARIOS,
    commands::SCENARIOS,
    usage::SCENARIOS,
    edits::SCENARIOS,
    conversations::SCENARIOS,
    survival::SCENARIOS,
];

macro_rules! contracts {
    ($version:expr; $($test:ident: $cli:expr, $own:expr;)*) => {$(
        #[tokio::test]
        #[ignore = "needs the real CLI: see .ci/run"]
        async fn $test() {
            let scenarios = SHARED.iter().copied().flatten().chain($own);
            scenario::run_all($cli, $version, scenarios.collect()).await;
        }
    )*};
}

contracts! {
    Version::Pinned;
    any_acp_command_keeps_the_contract: Cli::AnyAcp, acp::ANY;
    claude_code_keeps_the_contract: Cli::ClaudeCode, claude::SCENARIOS;
    codex_keeps_the_contract: Cli::Codex, codex::SCENARIOS;
    gemini_keeps_the_contract: Cli::Gemini, acp::GEMINI;
    hermes_keeps_the_contract: Cli::Hermes, acp::HERMES;
    openclaw_keeps_the_contract: Cli::OpenClaw, openclaw::SCENARIOS;
    opencode_keeps_the_contract: Cli::OpenCode, acp::OPENCODE;
}

// Gemini's oldest version is the pinned one.
contracts! {
    Version::Oldest;
    the_oldest_claude_code_works: Cli::ClaudeCode, claude::SCENARIOS;
    the_oldest_codex_works: Cli::Codex, codex::SCENARIOS;
    the_oldest_hermes_works: Cli::Hermes, acp::HERMES;
    the_oldest_openclaw_works: Cli::OpenClaw, openclaw::SCENARIOS;
    the_oldest_opencode_works: Cli::OpenCode, acp::OPENCODE;
}
