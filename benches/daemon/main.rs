//! What the daemon itself costs, and whether that grows faster than the work.
//!
//! ```sh
//! cargo bench                        # every part but `claude`
//! cargo bench -- burst backlog       # only these
//! .ci/isolated cargo bench -- claude # needs the real CLI, from .ci/install
//! cargo test --bench daemon          # a fiftieth of the work on the debug build, to try the parts
//! ```
//!
//! It exits with 1 if a bound does not hold. CPU and memory are the daemon's and its keepers', without agents.
//! `PHONOND` names another binary to measure, and `REFERENCE_DAEMON` is the command of the daemon
//! for `compare`.

#[path = "../../tests/support/real/mod.rs"]
pub mod real;
#[path = "../../tests/support/mod.rs"]
mod support;

mod bookkeeping;
mod compare;
mod fairness;
mod growth;
mod latency;
mod report;
mod sandbox;
mod stage;
mod tenant;
mod throughput;

use std::process::ExitCode;

use futures_util::future::LocalBoxFuture;

use report::Report;

type Part = for<'a> fn(&'a mut Report) -> LocalBoxFuture<'a, ()>;

const PARTS: [(&str, Part); 16] = [
    ("start", |report| Box::pin(latency::start(report))),
    ("burst", |report| Box::pin(throughput::burst(report))),
    ("backlog", |report| Box::pin(throughput::backlog(report))),
    ("paced", |report| Box::pin(latency::paced(report))),
    ("restart", |report| Box::pin(latency::restart(report))),
    ("follow-up", |report| Box::pin(latency::follow_up(report))),
    ("sandbox", |report| Box::pin(sandbox::cost(report))),
    ("crowd", |report| Box::pin(throughput::crowd(report))),
    ("fairness", |report| Box::pin(fairness::fairness(report))),
    ("changes", |report| Box::pin(bookkeeping::changes(report))),
    ("usage", |report| Box::pin(bookkeeping::usage(report))),
    ("history", |report| Box::pin(growth::history(report))),
    ("soak", |report| Box::pin(growth::soak(report))),
    ("idle", |report| Box::pin(growth::idle(report))),
    ("compare", |report| Box::pin(compare::compare(report))),
    (ONLY_BY_NAME, |report| {
        Box::pin(latency::real_follow_up(report))
    }),
];
const ONLY_BY_NAME: &str = "claude";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|arg| arg.starts_with('-'));
    let known = PARTS.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!(
            "There is no part {name:?}. The parts are: {}.",
            known.join(", ")
        );
        return ExitCode::from(2);
    }
    // `cargo bench` passes this flag, and `cargo test` does not.
    let mut report = Report::new(flags.iter().any(|flag| flag == "--bench"));
    for (name, part) in PARTS {
        if names.iter().any(|wanted| wanted == name) || names.is_empty() && name != ONLY_BY_NAME {
            println!("\n{name}");
            part(&mut report).await;
        }
    }
    report.verdict()
}
