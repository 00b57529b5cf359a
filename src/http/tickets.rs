//! Stream tickets and sign-in codes: random words that work once, briefly, for one purpose.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;

use super::error::{HttpError, Result};
use super::token::{Fingerprint, fingerprint, random_word};
use crate::protocol::Time;

const LIFETIME: Duration = Duration::from_secs(60);
const MAX_UNUSED: usize = 1024;

#[derive(Default)]
pub struct Tickets(Mutex<HashMap<Fingerprint, Ticket>>);

struct Ticket {
    /// The one route that takes it.
    path: String,
    expires_at: Time,
}

impl Tickets {
    /// The secret word, and when it expires.
    pub fn issue(&self, path: &str, now: Time) -> Result<(String, Time)> {
        let word = random_word()?;
        let mut unused = self.0.lock();
        unused.retain(|_, ticket| now < ticket.expires_at);
        if unused.len() >= MAX_UNUSED {
            let message = format!("{MAX_UNUSED} tickets are unused; try again within a minute");
            return Err(HttpError::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let (path, expires_at) = (path.to_owned(), now.plus(LIFETIME));
        unused.insert(fingerprint(&word), Ticket { path, expires_at });
        Ok((word, expires_at))
    }

    pub fn redeem(&self, word: &str, path: &str, now: Time) -> bool {
        let (mut unused, key) = (self.0.lock(), fingerprint(word));
        let fits = |ticket: &Ticket| ticket.path == path && now < ticket.expires_at;
        unused.get(&key).is_some_and(fits) && unused.remove(&key).is_some()
    }

    pub fn revoke_all(&self) {
        self.0.lock().clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_expires_and_frees_its_place() {
        let (tickets, start) = (Tickets::default(), Time(0));
        let issue = |_| tickets.issue("/a", start).unwrap().0;
        let words: Vec<_> = (0..MAX_UNUSED).map(issue).collect();
        assert!(tickets.issue("/a", Time(59_999)).is_err());
        assert!(tickets.redeem(&words[0], "/a", Time(59_999)));
        assert!(!tickets.redeem(&words[1], "/a", Time(60_000)));
        assert!((0..MAX_UNUSED).all(|_| tickets.issue("/a", Time(60_000)).is_ok()));
    }
}
