//! How many of a tenant's requests are held, and how many run. It outlasts a connection, as they do.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::app::dispatch::Pace;
use crate::protocol::{Code, Result};
use crate::sys::rpc;

/// A large request counts as one more for each `UNIT_BYTES` that it takes when it is parsed.
pub const MAX_IN_FLIGHT: usize = 16_384;
const UNIT_BYTES: usize = 16 << 10;
/// A request that is heavier than this is refused for its own sake, with a clearer reason.
const MAX_UNITS: usize = MAX_IN_FLIGHT / 2;

const READS_AT_ONCE: usize = 32;
const ACTIONS_AT_ONCE: usize = 64;

pub struct Intake {
    in_flight: Arc<Semaphore>,
    reads: Arc<Semaphore>,
    actions: Arc<Semaphore>,
}

impl Default for Intake {
    fn default() -> Self {
        let room = |permits| Arc::new(Semaphore::new(permits));
        Self {
            in_flight: room(MAX_IN_FLIGHT),
            reads: room(READS_AT_ONCE),
            actions: room(ACTIONS_AT_ONCE),
        }
    }
}

impl Intake {
    /// Takes room for a request with these params.
    pub fn hold(&self, params: &str) -> Result<OwnedSemaphorePermit> {
        let bytes = params.len() + rpc::tree_bytes(params.as_bytes());
        let units = MAX_UNITS.min(1 + bytes / UNIT_BYTES) as u32;
        let room = Arc::clone(&self.in_flight).try_acquire_many_owned(units);
        room.map_err(|_| {
            Code::TenantQuotaExceeded.because(format!(
                "too many requests are in flight ({MAX_IN_FLIGHT}, or {} MiB); try again",
                (MAX_IN_FLIGHT * UNIT_BYTES) >> 20
            ))
        })
    }

    /// Waits until a request may run. Its permit is kept until the reply has been written, so a
    /// server that does not read cannot pile up large replies.
    pub fn permit(&self, pace: Pace) -> impl Future<Output = Option<OwnedSemaphorePermit>> + use<> {
        let permits = match pace {
            Pace::AtOnce => None,
            Pace::Read => Some(Arc::clone(&self.reads)),
            Pace::Action => Some(Arc::clone(&self.actions)),
        };
        async { permits?.acquire_owned().await.ok() }
    }
}
