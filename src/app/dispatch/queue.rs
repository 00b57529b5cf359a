//! First come, first served, among the requests that share a key.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Cancelled when its request is done.
type Done = Arc<CancellationToken>;

/// Holds the last request of each queue.
pub struct Queues<Key>(Arc<Mutex<HashMap<Key, Done>>>);

impl<Key> Default for Queues<Key> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Key: Clone + Eq + Hash> Queues<Key> {
    pub fn join(&self, key: Key) -> Slot<Key> {
        let done = Done::default();
        let ahead = self.0.lock().insert(key.clone(), Arc::clone(&done));
        Slot {
            ahead,
            own: Some((Self(Arc::clone(&self.0)), key, done)),
        }
    }

    /// A slot behind the queue that nobody waits for.
    pub fn watch(&self, key: &Key) -> Slot<Key> {
        Slot {
            ahead: self.0.lock().get(key).cloned(),
            own: None,
        }
    }
}

/// Dropping it lets the next request go.
pub struct Slot<Key: Eq + Hash> {
    ahead: Option<Done>,
    own: Option<(Queues<Key>, Key, Done)>,
}

impl<Key: Eq + Hash> Slot<Key> {
    pub async fn reached(&self) {
        if let Some(ahead) = &self.ahead {
            ahead.cancelled().await;
        }
    }
}

impl<Key: Eq + Hash> Drop for Slot<Key> {
    fn drop(&mut self) {
        if let Some((queues, key, done)) = &self.own {
            let mut lasts = queues.0.lock();
            if lasts.get(key).is_some_and(|last| Arc::ptr_eq(last, done)) {
                lasts.remove(key);
            }
            done.cancel();
        }
    }
}
