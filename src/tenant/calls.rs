//! The device's own requests to a server. They belong to the tenant, so they outlive a connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use crate::store::LogId;
use crate::sys::backoff::Backoff;
use crate::sys::rpc::{self, RpcError};

/// The id of `connect.hello` on every connection. Other requests count on from it.
pub const HELLO_ID: u64 = 1;

/// Between the offers of a request whose results were no answers.
const REPEATS: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(15));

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

/// Says whether a result is an answer, given how often its request has been sent.
pub type Judge = Box<dyn FnMut(&Value, u32) -> bool + Send>;

struct Pending {
    offer: Option<(Offer, String)>,
    times_sent: u32,
    judge: Option<Judge>,
    /// Notified for each result that is no answer.
    unanswered: Arc<Notify>,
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
    unanswered: Arc<Notify>,
}

impl Call {
    /// Until this, only the device itself can answer.
    pub fn offer(&self, method: &str, params: &impl Serialize, waits: Waits, after: Option<LogId>) {
        let offer = Offer {
            id: self.id,
            order: 0,
            after,
            waits,
        };
        let frame = rpc::request(self.id, method, params);
        self.change(|call| call.offer = Some((offer, frame)));
    }

    /// A request whose result `judge` rejects is offered again, at growing pauses.
    pub fn judge_by(&self, judge: Judge) {
        self.change(|call| call.judge = Some(judge));
    }

    /// Changes the request, and puts it last among those that the link is to send.
    fn change(&self, change: impl FnOnce(&mut Pending)) {
        let Open { counter, pending } = &mut *self.calls.open.lock();
        if let Some(call) = pending.get_mut(&self.id) {
            change(call);
            if let Some((offer, _)) = &mut call.offer {
                *counter += 1;
                offer.order = *counter;
                self.calls.offered.notify_one();
            }
        }
    }

    pub async fn answer(&mut self) -> Answer {
        let mut pauses = REPEATS;
        loop {
            let repeat_due = async {
                self.unanswered.notified().await;
                tokio::time::sleep(pauses.next()).await;
            };
            tokio::select! {
                answer = &mut self.answer => return answer.unwrap_or_else(|_| Err(RpcError::default())),
                () = repeat_due => self.change(|_| {}),
            }
        }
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
        let unanswered = Arc::<Notify>::default();
        let pending = Pending {
            offer: None,
            times_sent: 0,
            judge: None,
            unanswered: Arc::clone(&unanswered),
            reply,
        };
        open.pending.insert(id, pending);
        Call {
            id,
            calls: Arc::clone(self),
            answer,
            unanswered,
        }
    }

    /// Says whether this answer was the first.
    pub fn settle(&self, id: u64, answer: Answer) -> bool {
        let call = self.open.lock().pending.remove(&id);
        call.is_some_and(|call| call.reply.send(answer).is_ok())
    }

    /// A response on the link, which counts only for a request that the server was offered.
    pub fn responded(&self, id: u64, answer: Answer) {
        let mut open = self.open.lock();
        let Some(call) = (open.pending.get_mut(&id)).filter(|call| call.times_sent > 0) else {
            return;
        };
        if let (Some(judge), Ok(result)) = (&mut call.judge, &answer)
            && !judge(result, call.times_sent)
        {
            return call.unanswered.notify_one();
        }
        drop(open);
        self.settle(id, answer);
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

    /// The frame to send now. None if the request is no longer open.
    pub fn frame(&self, id: u64) -> Option<String> {
        let mut open = self.open.lock();
        let call = open.pending.get_mut(&id)?;
        call.times_sent += 1;
        Some(call.offer.as_ref()?.1.clone())
    }

    pub fn waits_for_a_person(&self) -> bool {
        self.offers_after(0)
            .iter()
            .any(|offer| offer.waits == Waits::Person)
    }
}
