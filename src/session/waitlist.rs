//! Questions that wait for a person. An answer can come three ways, and the first one wins: as the
//! response to our request, as a request of the server's, or from the owner.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::store::LogId;
use crate::tenant::{Answer, Call, Judge, Tenant, Waits};

struct Waiting<View> {
    view: View,
    tenant: Arc<Tenant>,
    call: u64,
    for_owner: bool,
}

pub struct Waitlist<View>(Arc<Mutex<HashMap<String, Waiting<View>>>>);

impl<View> Default for Waitlist<View> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<View: Clone> Waitlist<View> {
    pub fn add(&self, id: &str, view: View, tenant: &Arc<Tenant>, for_owner: bool) -> Wait<View> {
        let call = tenant.calls.open();
        let waiting = Waiting {
            view,
            tenant: Arc::clone(tenant),
            call: call.id,
            for_owner,
        };
        self.0.lock().insert(id.into(), waiting);
        Wait {
            list: Self(Arc::clone(&self.0)),
            id: id.into(),
            call,
            for_owner,
        }
    }

    pub fn map<T>(&self, part: impl Fn(&View) -> T) -> Vec<T> {
        let list = self.0.lock();
        list.values().map(|waiting| part(&waiting.view)).collect()
    }

    pub fn get(&self, id: &str) -> Option<View> {
        Some(self.0.lock().get(id)?.view.clone())
    }

    /// Gives the question if the answer counted. With no `tenant` it is the owner's, who may answer
    /// anything. A tenant may answer only what it was asked, and what `matches`.
    pub fn answer(
        &self,
        tenant: Option<&Tenant>,
        id: &str,
        answer: Value,
        matches: impl Fn(&View) -> bool,
    ) -> Option<View> {
        let mut list = self.0.lock();
        let waiting = list.get(id)?;
        let was_asked = |tenant: &Tenant| {
            waiting.tenant.name == tenant.name && (!waiting.for_owner || tenant.name.is_local())
        };
        let may = tenant.is_none_or(was_asked) && matches(&waiting.view);
        let waiting = may.then(|| list.remove(id))??;
        (waiting.tenant.calls.settle(waiting.call, Ok(answer))).then_some(waiting.view)
    }
}

/// Dropping it withdraws the question.
pub struct Wait<View> {
    list: Waitlist<View>,
    id: String,
    call: Call,
    for_owner: bool,
}

impl<View> Wait<View> {
    pub fn judge_by(&self, judge: Judge) {
        self.call.judge_by(judge);
    }

    /// Asks the server, unless this is for the owner. None if `patience` runs out.
    pub async fn answer(
        mut self,
        (method, params): (&str, &impl Serialize),
        after: Option<LogId>,
        patience: Option<Duration>,
    ) -> Option<Answer> {
        if !self.for_owner {
            self.call.offer(method, params, Waits::Person, after);
        }
        match patience {
            Some(patience) => tokio::time::timeout(patience, self.call.answer())
                .await
                .ok(),
            None => Some(self.call.answer().await),
        }
    }
}

impl<View> Drop for Wait<View> {
    fn drop(&mut self) {
        self.list.0.lock().remove(&self.id);
    }
}
