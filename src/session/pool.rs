//! Caps the agent processes that are kept warm with nothing to do.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::protocol::SessionId;

#[derive(Default)]
pub struct Pool {
    /// The longest idle first.
    idle: Mutex<VecDeque<(SessionId, CancellationToken)>>,
}

impl Pool {
    pub fn join(self: &Arc<Self>, session: SessionId, cap: usize, stay: Duration) -> Idle {
        let evicted = CancellationToken::new();
        let mut idle = self.idle.lock();
        idle.push_back((session.clone(), evicted.clone()));
        let excess = idle.len().saturating_sub(cap);
        idle.drain(..excess).for_each(|(_, oldest)| oldest.cancel());
        Idle {
            pool: Arc::clone(self),
            session,
            until: Instant::now() + stay,
            evicted,
        }
    }
}

/// A place in the pool, given up when dropped.
pub struct Idle {
    pool: Arc<Pool>,
    session: SessionId,
    until: Instant,
    evicted: CancellationToken,
}

impl Idle {
    /// Returns when the agent's time is up, or a later one needs its place.
    pub async fn evicted(&self) {
        let _ = tokio::time::timeout_at(self.until, self.evicted.cancelled()).await;
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.pool
            .idle
            .lock()
            .retain(|(session, _)| *session != self.session);
    }
}
