//! The device's own requests to a server. They belong to the tenant, so they outlive a connection.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use crate::store::LogId;
use crate::sys::rpc::{self, RpcError};

/// The id of `connect.hello` on every connection. Other requests count on from it.
pub const HELLO_ID: u64 = 1;

pub type Answer = Result<Value, RpcError>;

/// Who has to act before a request is answered.
#[derive(Clone, Copy, PartialEq)]
pub enum Waits {
    /// Some servers read nothing meanwhile, so their silence is no reason to redial.
    Person,
    Server,
}

/// A request that is to be sent on every connection until it is answered.
#[derive(Clone, Copy)]
pub struct Offer {
    pub id: u64,
    /// Grows with each offer.
    pub order: u64,
    /// It must not overtake the events that this log holds by now.
    pub after: Option<LogId>,
    waits: Waits,
}

struct Pending {
    offer: Option<(Offer, String)>,
    reply: oneshot::Sender<Answer>,
}

#[derive(Default)]
struct Open {
    counter: u64,
    pending: HashMap<u64, Pending>,
}

#[derive(Default)]
pub struct Calls {
    open: Mutex<Open>,
    offered: Notify,
}

/// Waits for one answer. Dropping it withdraws the request.
pub struct Call {
    pub id: u64,
    calls: Arc<Calls>,
    answer: oneshot::Receiver<Answer>,
}

impl Call {
    /// Until this, only the device itself can answer.
    pub fn offer(&self, method: &str, params: &impl Serialize, waits: Waits, after: Option<LogId>) {
        let frame = rpc::request(self.id, method, params);
        let Open { counter, pending } = &mut *self.calls.open.lock();
        if let Some(call) = pending.get_mut(&self.id) {
            *counter += 1;
            call.offer = Some((
                Offer {
                    id: self.id,
                    order: *counter,
                    after,
                    waits,
                },
                frame,
            ));
            self.calls.offered.notify_one();
        }
    }

    pub async fn answer(&mut self) -> Answer {
        (&mut self.answer)
            .await
            .unwrap_or_else(|_| Err(RpcError::default()))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.calls.open.lock().pending.remove(&self.id);
    }
}

impl Calls {
    pub fn open(self: &Arc<Self>) -> Call {
        let (reply, answer) = oneshot::channel();
        let mut open = self.open.lock();
        open.counter += 1;
        let id = HELLO_ID + open.counter;
        open.pending.insert(id, Pending { offer: None, reply });
        Call {
            id,
            calls: Arc::clone(self),
            answer,
        }
    }

    /// Says whether this answer was the first.
    pub fn settle(&self, id: u64, answer: Answer) -> bool {
        let call = self.open.lock().pending.remove(&id);
        call.is_some_and(|call| call.reply.send(answer).is_ok())
    }

    /// A response on the link, which counts only for a request that the server was offered.
    pub fn responded(&self, id: u64, answer: Answer) {
        let was_offered = self
            .open
            .lock()
            .pending
            .get(&id)
            .is_some_and(|call| call.offer.is_some());
        if was_offered {
            self.settle(id, answer);
        }
    }

    /// Returns when `offers_after` may have more. For one caller, the link. Cancel-safe.
    pub async fn offered(&self) {
        self.offered.notified().await;
    }

    /// Oldest first.
    pub fn offers_after(&self, order: u64) -> Vec<Offer> {
        let open = self.open.lock();
        let offers = open
            .pending
            .values()
            .filter_map(|call| Some(call.offer.as_ref()?.0));
        let mut newer: Vec<_> = offers.filter(|offer| offer.order > order).collect();
        newer.sort_by_key(|offer| offer.order);
        newer
    }

    /// None if the request is no longer open.
    pub fn frame(&self, id: u64) -> Option<String> {
        Some(self.open.lock().pending.get(&id)?.offer.as_ref()?.1.clone())
    }

    pub fn waits_for_a_person(&self) -> bool {
        self.offers_after(0)
            .iter()
            .any(|offer| offer.waits == Waits::Person)
    }
}
