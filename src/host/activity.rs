//! What the daemon reports about itself, for metrics, the audit trail and notifications.

use std::time::Duration;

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
        tenant: TenantName,
        session: SessionId,
        tool: String,
        for_owner: bool,
    },
    FormWaiting {
        tenant: TenantName,
        session: SessionId,
        title: String,
        for_owner: bool,
    },
    Reloaded,
}
