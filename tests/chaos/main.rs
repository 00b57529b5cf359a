//! Random kills and link cuts under load lose nothing and repeat nothing.
//!
//! ```sh
//! PHONOND_CHAOS_FAULTS=1000 PHONOND_CHAOS_SEED=7 cargo test --test chaos -- --nocapture
//! ```
//!
//! The seed fixes the faults and the work. How they interleave is still up to the machine.

#[path = "../support/mod.rs"]
mod support;

mod faults;
mod load;
mod orchestration;
mod turns;

use std::collections::HashSet;

use fastrand::Rng;
use futures_util::future::join_all;

use load::Load;
use support::prelude::*;
use support::process;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

#[tokio::test]
async fn no_turn_fails_from_a_kill_of_the_daemon_or_a_cut_link() {
    send_through_faults(false).await;
}

#[tokio::test]
async fn every_accepted_send_runs_at_most_once_and_ends_exactly_once_when_keepers_die_too() {
    send_through_faults(true).await;
}

async fn send_through_faults(kills_keepers: bool) {
    let (count, seed) = (
        setting("PHONOND_CHAOS_FAULTS", 30),
        setting("PHONOND_CHAOS_SEED", 1),
    );
    println!("{count} faults from seed {seed}");
    let mut dice = Rng::with_seed(seed);

    let mut rig = Rig::new();
    rig.configure(toml! { max_idle_agents = 2 });
    let tenants = [
        rig.add_tenant("acks").await,
        rig.add_tenant("welcomes").await,
    ];
    tenants[1].set_acking(false);
    tenants[1].report_acked_seqs();
    for tenant in &tenants {
        tenant.on("hook.fired", |_| {
            Answer::Result(json!({"action": "continue"}))
        });
    }
    rig.start().await;

    let load = Load::default();
    let mut senders = Vec::new();
    for tenant in &tenants {
        for style in [turns::Style::Patient, turns::Style::Meddling] {
            let session = tenant.session_with(json!({"verbosity": "tools"})).await;
            senders.push(turns::keep_sending(&load, session, style, dice.fork()));
        }
    }
    let (tally, sent) = tokio::join!(
        async {
            let tally = faults::inflict(&mut rig, &tenants, count, kills_keepers, dice).await;
            load.finish();
            tally
        },
        join_all(senders),
    );
    println!("{tally:?}");

    let marks = rig.claude.marks();
    let mut heard = HashSet::new();
    for mark in &marks {
        assert!(
            heard.insert(mark.as_str()),
            "{mark} reached the agent twice"
        );
    }
    for sends in &sent {
        sends.check(&marks, tally.killed_keepers());
    }

    assert!(rig.stop().await.success());
    until("every agent and shell to exit", || {
        process::all_inside(&rig.root).is_empty()
    })
    .await;
}
