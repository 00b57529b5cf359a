//! The faults, at random moments.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use crate::support::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    /// Kills the daemon, and its successor in the middle of recovery.
    KillTwice,
    KillKeeper,
    Cut,
    /// Frames pile up unread before the link is cut.
    StallAndCut,
}

/// Each cut doubles the daemon's redial delay until a restart, and a long one would idle the load.
const MAX_CUTS_IN_A_ROW: usize = 3;

#[derive(Debug, Default)]
pub struct Tally(BTreeMap<Fault, usize>);

impl Tally {
    pub fn killed_keepers(&self) -> usize {
        self.0.get(&Fault::KillKeeper).copied().unwrap_or(0)
    }
}

async fn pause(dice: &mut Rng, max_ms: u64) {
    sleep(Duration::from_millis(dice.u64(..max_ms))).await;
}

pub async fn inflict(
    rig: &mut Rig,
    tenants: &[Tenant],
    count: u64,
    kills_keepers: bool,
    mut dice: Rng,
) -> Tally {
    let (mut tally, mut cuts) = (Tally::default(), 0);
    let ended_turns = || {
        tenants
            .iter()
            .map(|tenant| tenant.read(|record| record.ends.len()))
            .sum::<usize>()
    };
    for _ in 0..count {
        // However slow the machine, a share of the faults must fall on a daemon in full flow.
        let wanted = ended_turns() + dice.usize(..8);
        until("the load to advance", || ended_turns() >= wanted).await;
        pause(&mut dice, 60).await;

        let faults = [
            Fault::Kill,
            Fault::Kill,
            Fault::KillTwice,
            Fault::Cut,
            Fault::Cut,
            Fault::StallAndCut,
        ];
        let fault = if kills_keepers && dice.u8(..4) == 0 {
            Fault::KillKeeper
        } else if cuts < MAX_CUTS_IN_A_ROW {
            faults[dice.usize(..faults.len())]
        } else {
            Fault::Kill
        };
        *tally.0.entry(fault).or_default() += 1;
        let tenant = &tenants[dice.usize(..tenants.len())];
        match fault {
            Fault::Kill => rig.restart().await,
            Fault::KillKeeper => {
                if let Some(keeper) = dice.choice(rig.keepers()) {
                    crate::support::process::signal(keeper, Signal::KILL);
                }
            }
            Fault::KillTwice => {
                rig.kill().await;
                rig.launch();
                pause(&mut dice, 80).await;
                rig.restart().await;
            }
            Fault::Cut => tenant.reconnect().await,
            Fault::StallAndCut => {
                tenant.set_reading(false);
                pause(&mut dice, 100).await;
                tenant.reconnect().await;
            }
        }
        cuts = match fault {
            Fault::Kill | Fault::KillTwice => 0,
            Fault::KillKeeper => cuts,
            Fault::Cut | Fault::StallAndCut => cuts + 1,
        };
    }
    tally
}
