//! The device's own requests to a server. They belong to the tenant, so they outlive a connection.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use crate::rpc::{self, RpcError};
use crate::store::LogId;

/// The id of `connect.hello` on every connection. Other requests count on from it.
pub const HELLO_ID: u64 = 1;

/// Who has to act before a request is answered.
#[derive(Clone, Copy, PartialEq)]
pub enum Waits {
    /// Some servers read nothing meanwhile, so their silence is no reason to redial.
    Person,
    Server,
}

struct Pending {
    frame: String,
    waits: Waits,
    after: Option<LogId>,
    reply: oneshot::Sender<Result<Value, RpcError>>,
}

#[derive(Default)]
struct Open {
    issued: u64,
    pending: BTreeMap<u64, Pending>,
}

#[derive(Default)]
pub struct Calls {
    open: Mutex<Open>,
    added: Notify,
}

/// Withdraws a request whose caller stopped waiting.
struct Withdrawal<'a>(&'a Calls, u64);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.open.lock().pending.remove(&self.1);
    }
}

impl Calls {
    /// Sends a request on each connection until it is answered or this future is dropped. It
    /// follows the events that the log `after` holds by then.
    pub async fn ask(
        &self,
        method: &str,
        params: &impl Serialize,
        waits: Waits,
        after: Option<LogId>,
    ) -> Result<Value, RpcError> {
        let (reply, answer) = oneshot::channel();
        let id = {
            let mut open = self.open.lock();
            open.issued += 1;
            let id = HELLO_ID + open.issued;
            let frame = rpc::request(id, method, params);
            open.pending.insert(
                id,
                Pending {
                    frame,
                    waits,
                    after,
                    reply,
                },
            );
            id
        };
        let _withdrawal = Withdrawal(self, id);
        self.added.notify_one();
        answer.await.unwrap_or_else(|_| Err(RpcError::default()))
    }

    /// Returns when `newer_than` may have more. For one caller, the link. Cancel-safe.
    pub async fn added(&self) {
        self.added.notified().await;
    }

    pub fn newer_than(&self, id: u64) -> Vec<(u64, Option<LogId>)> {
        let open = self.open.lock();
        let newer = open.pending.range(id + 1..);
        newer.map(|(&id, call)| (id, call.after)).collect()
    }

    /// None if the request is no longer open.
    pub fn frame(&self, id: u64) -> Option<String> {
        self.open
            .lock()
            .pending
            .get(&id)
            .map(|call| call.frame.clone())
    }

    pub fn answer(&self, id: u64, outcome: Result<Value, RpcError>) {
        if let Some(call) = self.open.lock().pending.remove(&id) {
            let _ = call.reply.send(outcome);
        }
    }

    pub fn waits_for_a_person(&self) -> bool {
        self.open
            .lock()
            .pending
            .values()
            .any(|call| call.waits == Waits::Person)
    }
}
