//! Growing pauses between attempts.

use std::time::Duration;

/// Pauses that double from `shortest` to `longest`.
#[derive(Clone, Debug)]
pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    current: Duration,
}

impl Backoff {
    pub const fn new(shortest: Duration, longest: Duration) -> Self {
        Self {
            shortest,
            longest,
            current: shortest,
        }
    }

    /// Each pause is up to a quarter shorter, at random, so that many clients do not retry as one.
    pub fn next(&mut self) -> Duration {
        let pause = self.current.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.current = self.longest.min(self.current.saturating_mul(2));
        pause
    }

    pub fn reset(&mut self) {
        self.current = self.shortest;
    }

    pub fn skip_to_longest(&mut self) {
        self.current = self.longest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_the_longest_pause_until_it_is_reset() {
        let (shortest, longest) = (Duration::from_millis(100), Duration::from_secs(30));
        let mut backoff = Backoff::new(shortest, longest);
        for attempt in 0..12 {
            let ceiling = longest.min(shortest * 2u32.pow(attempt));
            assert!((ceiling * 3 / 4..=ceiling).contains(&backoff.next()));
        }
        backoff.reset();
        assert!(backoff.next() <= shortest);
    }
}
