//! How long to wait before the next dial.

use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(30);

/// A link must stay up this long to count as mended, so that a flapping server is not hammered.
const STABLE_AFTER: Duration = Duration::from_secs(30);

pub struct Backoff(Duration);

impl Default for Backoff {
    fn default() -> Self {
        Self(SHORTEST)
    }
}

impl Backoff {
    /// `uptime` is how long the last link lasted. The jitter keeps a fleet from dialling as one.
    pub fn next(&mut self, uptime: Duration) -> Duration {
        if uptime >= STABLE_AFTER {
            self.0 = SHORTEST;
        }
        let pause = self.0.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.0 = LONGEST.min(self.0 * 2);
        pause
    }

    pub fn slow_down(&mut self) {
        self.0 = LONGEST;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_the_cap_and_only_a_stable_link_resets_it() {
        let mut backoff = Backoff::default();
        let brief = STABLE_AFTER - Duration::from_secs(1);
        for attempt in 0..12 {
            let ceiling = LONGEST.min(SHORTEST * 2u32.pow(attempt));
            assert!((ceiling * 3 / 4..=ceiling).contains(&backoff.next(brief)));
        }
        assert!(backoff.next(STABLE_AFTER) <= SHORTEST);
    }
}
