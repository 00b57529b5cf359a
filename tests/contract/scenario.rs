//! Picks the scenarios that fit what an adapter advertises, and runs them.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use crate::bench::Bench;
use crate::real::{Cli, Version};

/// What runs on an oldest version unless `SCENARIO` says otherwise: the main job, and approvals.
const ON_OLDEST: [&str; 6] = [
    "a_tool_call_is_run_and_reported",
    "a_command_waits_for_its_approval",
    "a_refused_command_is_not_run",
    "one_approval_is_one_run",
    "no_shell_stays_open",
    "plan_mode_leaves_the_decision_to_the_approver",
];

pub struct Scenario {
    pub name: &'static str,
    /// The capability or hook type that this proves. Without one, it holds for every agent.
    pub proves: Option<&'static str>,
    /// For what only some CLIs have, and no capability names.
    pub applies: fn(Cli) -> bool,
    pub run: fn(&mut Bench) -> LocalBoxFuture<'_, ()>,
}

pub fn always(_: Cli) -> bool {
    true
}

/// Lists functions as scenarios: `scenarios![plain, needs: "interrupt", sometimes if predicate]`.
macro_rules! scenarios {
    ($($function:ident $(: $capability:literal)? $(if $applies:path)?),* $(,)?) => {
        &[$(crate::scenario::Scenario {
            name: stringify!($function),
            proves: [$(Some($capability),)? None][0],
            applies: [$($applies,)? crate::scenario::always][0],
            run: |bench| Box::pin($function(bench)),
        }),*]
    };
}

pub async fn run_all(cli: Cli, version: Version, scenarios: Vec<&Scenario>) {
    let mut bench = Bench::start(cli, version).await;
    let filter = std::env::var("SCENARIO").unwrap_or_else(|_| match version {
        Version::Pinned => String::new(),
        Version::Oldest => ON_OLDEST.join(","),
    });
    let mut failures = Vec::new();
    for capability in &bench.advertised {
        if !scenarios.iter().any(|s| s.proves == Some(capability)) {
            failures.push(format!("{capability} is advertised, but has no scenario"));
        }
    }
    for scenario in scenarios {
        let wanted = filter.split(',').any(|part| scenario.name.contains(part));
        let advertised = scenario.proves.is_none_or(|name| bench.advertises(name));
        if !(wanted && advertised && (scenario.applies)(cli)) {
            continue;
        }
        let started = Instant::now();
        let outcome = AssertUnwindSafe((scenario.run)(&mut bench)).catch_unwind();
        let passed = outcome.await.is_ok();
        let verdict = if passed { "ok" } else { "FAILED" };
        let seconds = started.elapsed().as_secs_f32();
        println!(
            "{version:?} {cli:?}: {} {verdict} ({seconds:.1} s)",
            scenario.name
        );
        if !passed {
            failures.push(scenario.name.into());
            bench.print_events();
        }
        bench.clear().await;
    }
    assert!(failures.is_empty(), "{cli:?} failed: {failures:#?}");
}
