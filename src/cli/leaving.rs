//! The ways in which the owner leaves a command that watches work: each must stop that work.

use std::io;
use std::time::Duration;

use futures_util::future::OptionFuture;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Interval, MissedTickBehavior, interval};

use crate::sys::program;

/// What a shell reports of a program that SIGHUP, SIGINT, SIGPIPE or SIGTERM ended.
const HUNG_UP: u8 = 129;
pub const INTERRUPTED: u8 = 130;
pub const READER_LEFT: u8 = 141;
const TERMINATED: u8 = 143;

/// A write would tell that the reader has gone, but an agent can work for long without a word.
const LOOK_FOR_READER: Duration = Duration::from_millis(250);

pub struct Leaving {
    interrupt: Signal,
    terminate: Signal,
    /// None under nohup.
    hang_up: Option<Signal>,
    looks: Interval,
}

impl Leaving {
    pub fn listen() -> io::Result<Self> {
        let mut looks = interval(LOOK_FOR_READER);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let hang_up = (!program::ignores_hang_up()).then(|| signal(SignalKind::hangup()));
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hang_up: hang_up.transpose()?,
            looks,
        })
    }

    /// Gives the exit status that goes with the way. Cancel-safe.
    pub async fn next(&mut self) -> u8 {
        loop {
            let hang_up = OptionFuture::from(self.hang_up.as_mut().map(Signal::recv));
            tokio::select! {
                biased;
                _ = self.interrupt.recv() => return INTERRUPTED,
                _ = self.terminate.recv() => return TERMINATED,
                Some(_) = hang_up => return HUNG_UP,
                _ = self.looks.tick() => if has_no_reader() {
                    return READER_LEFT;
                },
            }
        }
    }
}

fn has_no_reader() -> bool {
    let out = io::stdout();
    let mut watched = [PollFd::new(&out, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && (watched[0].revents()).intersects(PollFlags::ERR | PollFlags::HUP)
}
