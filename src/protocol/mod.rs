//! Wire types and error codes of protocol `0.1.0`. Nothing here does I/O.

pub mod audit;
pub mod changes;
pub mod chat;
pub mod conversation;
pub mod device;
pub mod discovery;
pub mod document;
pub mod env;
mod error;
pub mod fence;
pub mod file;
pub mod fit;
pub mod front_matter;
pub mod git;
pub mod hook;
mod ids;
pub mod input;
pub mod interaction;
pub mod link;
pub mod notification;
pub mod owner;
pub mod params;
pub mod plan;
pub mod project;
pub mod rule;
pub mod schedule;
pub mod session;
pub mod shape;
pub mod skill;
pub mod stream;
mod time;
pub mod usage;
pub mod workflow;

pub use error::{Code, Error, Result};
pub(crate) use ids::text_id;
pub use ids::{AgentId, HookId, ProjectId, SessionId, TenantName, TurnId, WorktreeId};
pub use time::Time;

pub const VERSION: &str = "0.1.0";

/// An event's position among the sent events of its log, counted from 0.
pub type Seq = i64;

/// The name that a variant without fields has on the wire.
pub fn word(variant: impl serde::Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}
