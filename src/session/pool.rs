//! Caps the agent processes that are kept warm with nothing to do.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::protocol::SessionId;
use crate::store::SessionRecord;

/// The `clientTag` of `phonond run`. Each run may start a session, and only the last is likely to go on.
const COMMAND_LINE: &str = "cli";

#[derive(Default)]
pub struct Pool {
    /// The longest idle first.
    idle: Mutex<VecDeque<Place>>,
}

struct Place {
    session: SessionId,
    is_command_line: bool,
    evicted: CancellationToken,
}

impl Pool {
    pub fn join(self: &Arc<Self>, record: &SessionRecord, cap: usize, stay: Duration) -> Idle {
        let (session, evicted) = (record.id.clone(), CancellationToken::new());
        let is_command_line =
            record.tenant.is_local() && record.client_tag.as_deref() == Some(COMMAND_LINE);
        let mut idle = self.idle.lock();
        if is_command_line && let Some(at) = idle.iter().position(|it| it.is_command_line) {
            idle.remove(at).inspect(|earlier| earlier.evicted.cancel());
        }
        idle.push_back(Place {
            session: session.clone(),
            is_command_line,
            evicted: evicted.clone(),
        });
        let excess = idle.len().saturating_sub(cap);
        idle.drain(..excess)
            .for_each(|oldest| oldest.evicted.cancel());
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
            .retain(|place| place.session != self.session);
    }
}
