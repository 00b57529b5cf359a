//! What the daemon reports about itself, for metrics, the audit trail and notifications.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use crate::protocol::stream::{TurnStatus, Usage};
use crate::protocol::{AgentId, Error, SessionId, TenantName};

#[derive(Clone, Debug)]
pub enum Activity {
    Request {
        tenant: TenantName,
        method: &'static str,
        /// The ids and names among the params. Never content.
        subject: Option<String>,
        error: Option<Error>,
        took: Duration,
    },
    TurnEnded {
        tenant: TenantName,
        session: SessionId,
        agent: AgentId,
        status: TurnStatus,
        took: Duration,
        usage: Option<Usage>,
    },
    ApprovalWaiting {
        id: String,
        tenant: TenantName,
        session: SessionId,
        tool: String,
        for_owner: bool,
    },
    FormWaiting {
        id: String,
        tenant: TenantName,
        session: SessionId,
        title: String,
        for_owner: bool,
    },
    Reloaded,
}

type Observer = Box<dyn Fn(&Activity) + Send + Sync>;

/// Passes each activity to all who observe.
#[derive(Clone, Default)]
pub struct Activities(Arc<RwLock<Vec<Observer>>>);

impl Activities {
    /// `observer` is called by whoever reports, so it must be quick.
    pub fn observe(&self, observer: impl Fn(&Activity) + Send + Sync + 'static) {
        self.0.write().push(Box::new(observer));
    }

    pub fn report(&self, activity: &Activity) {
        self.0.read().iter().for_each(|observer| observer(activity));
    }
}
