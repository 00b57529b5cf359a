//! First come, first served, among the requests that share a key.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Cancelled when its request is done.
type Done = Arc<CancellationToken>;

/// Holds the last request of each line.
pub struct Lines<Key>(Arc<Mutex<HashMap<Key, Done>>>);

impl<Key> Default for Lines<Key> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Key: Clone + Eq + Hash> Lines<Key> {
    pub fn join(&self, key: Key) -> Place<Key> {
        let done = Done::default();
        let ahead = self.0.lock().insert(key.clone(), Arc::clone(&done));
        Place {
            ahead,
            own: Some((Self(Arc::clone(&self.0)), key, done)),
        }
    }

    /// A place behind the line that nobody waits for.
    pub fn watch(&self, key: &Key) -> Place<Key> {
        Place {
            ahead: self.0.lock().get(key).cloned(),
            own: None,
        }
    }
}

/// Dropping it lets the next request go.
pub struct Place<Key: Eq + Hash> {
    ahead: Option<Done>,
    own: Option<(Lines<Key>, Key, Done)>,
}

impl<Key: Eq + Hash> Place<Key> {
    pub async fn turn(&self) {
        if let Some(ahead) = &self.ahead {
            ahead.cancelled().await;
        }
    }
}

impl<Key: Eq + Hash> Drop for Place<Key> {
    fn drop(&mut self) {
        if let Some((lines, key, done)) = &self.own {
            let mut lasts = lines.0.lock();
            if lasts.get(key).is_some_and(|last| Arc::ptr_eq(last, done)) {
                lasts.remove(key);
            }
            done.cancel();
        }
    }
}
