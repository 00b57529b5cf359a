//! Ties an operation to the request that asked for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{RequestKey, Tx};
use crate::protocol::Result;

/// The default is for work that no request waits on.
#[derive(Clone, Default)]
pub struct Receipt {
    record: Option<Arc<Record>>,
    replied: Option<CancellationToken>,
}

struct Record {
    key: RequestKey,
    digest: Vec<u8>,
    saved: AtomicBool,
}

impl Receipt {
    /// `replied` is cancelled once the reply is on its way, or can no longer be sent.
    pub fn new(replied: CancellationToken) -> Self {
        Self {
            record: None,
            replied: Some(replied),
        }
    }

    pub fn with_request_id(self, key: RequestKey, digest: Vec<u8>) -> Self {
        let saved = AtomicBool::new(false);
        Self {
            record: Some(Arc::new(Record { key, digest, saved })),
            ..self
        }
    }

    /// Stores the result for repeats of the request, in the transaction of its effect.
    pub fn save(&self, tx: &Tx, result: &(impl Serialize + ?Sized)) -> Result<()> {
        if let Some(record) = self.record.clone() {
            tx.save_request(
                &record.key,
                &record.digest,
                Some(&serde_json::to_string(result)?),
            )?;
            tx.on_commit(move || record.saved.store(true, Ordering::Release));
        }
        Ok(())
    }

    pub fn is_saved(&self) -> bool {
        self.record
            .as_ref()
            .is_none_or(|record| record.saved.load(Ordering::Acquire))
    }

    /// Accepted work waits for this before its first event, which must not overtake the reply.
    pub async fn replied(&self) {
        if let Some(replied) = &self.replied {
            replied.cancelled().await;
        }
    }
}
