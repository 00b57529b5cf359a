//! Prints figures as they come, and keeps track of the bounds.

use std::process::ExitCode;
use std::time::Duration;

const TRIAL_DIVISOR: usize = 50;

pub struct Report {
    is_full_size: bool,
    broken: Vec<String>,
}

impl Report {
    pub fn new(is_full_size: bool) -> Self {
        if !is_full_size {
            println!("A trial at 1/{TRIAL_DIVISOR} of the work: these figures mean nothing.");
        }
        Self {
            is_full_size,
            broken: Vec::new(),
        }
    }

    /// The amount of work to do in place of `full`.
    pub fn scaled(&self, full: usize) -> usize {
        if self.is_full_size {
            full
        } else {
            full.div_ceil(TRIAL_DIVISOR)
        }
    }

    pub fn figure(&self, what: &str, value: f64, unit: &str) {
        println!("  {what:<58}{value:>10.2} {unit}");
    }

    pub fn time(&self, what: &str, time: Duration) {
        self.figure(what, millis(time), "ms");
    }

    pub fn bound(&mut self, what: &str, value: f64, unit: &str, at_most: f64) {
        let holds = value <= at_most;
        let verdict = if holds { "holds" } else { "BROKEN" };
        self.figure(
            what,
            value,
            &format!("{unit:<4} at most {at_most}: {verdict}"),
        );
        if !holds {
            self.broken.push(what.into());
        }
    }

    pub fn verdict(self) -> ExitCode {
        if self.broken.is_empty() {
            println!("\nNo bound is broken.");
            return ExitCode::SUCCESS;
        }
        println!("\nBroken: {}.", self.broken.join("; "));
        u8::from(self.is_full_size).into()
    }
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn percentile(samples: &mut [Duration], percent: usize) -> Duration {
    samples.sort();
    samples[(samples.len() - 1) * percent / 100]
}
