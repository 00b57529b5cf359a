//! The limits that apply to a request before its handler runs.

use serde_json::Value;

use super::{Effect, IN_ORDER, TABLE};
use crate::protocol::{Error, Result, fit, params};
use crate::store::Holding;

const MAX_LIST_ITEMS: usize = 20_000;
const MAX_PLAN_BYTES: usize = 4 << 20;

/// These stop work or answer it, so neither a quota nor a full disk may keep them back.
const URGENT: [&str; 10] = [
    "session.interrupt",
    "session.terminate",
    "session.dequeue",
    "session.stopTask",
    "workflow.cancel",
    "run.cancel",
    "plan.cancel",
    "hook.resolve",
    "interaction.response",
    "interaction.cancel",
];

/// Which of a tenant's other requests one may have to wait for.
#[derive(Clone, Copy)]
pub enum Pace {
    AtOnce,
    Read,
    /// It may take long, and hold a thread or a process.
    Action,
}

impl Pace {
    pub fn of(method: &str) -> Self {
        match TABLE.get(method) {
            Some(method) if method.effect == Effect::Read => Self::Read,
            _ if is_urgent(method) || IN_ORDER.contains(&method) => Self::AtOnce,
            _ if method == "session.create" => Self::AtOnce,
            _ => Self::Action,
        }
    }
}

pub fn is_urgent(method: &str) -> bool {
    URGENT.contains(&method)
}

/// What a request adds to, if a tenant may keep only so much of that.
pub fn holding(method: &str, bytes: usize) -> Result<Option<&'static Holding>> {
    /// A schedule can always be paused or retimed.
    const SMALL_UPDATE_BYTES: usize = 1024;
    Ok(Some(match method {
        "schedule.create" => &Holding::SCHEDULES,
        "schedule.update" if bytes > SMALL_UPDATE_BYTES => &Holding::SCHEDULES,
        "schedule.trigger" => &Holding::RUNS,
        "workflow.artifact.register" => &Holding::ARTIFACTS,
        "workflow.run" | "workflow.resume" => {
            check_size("workflow", bytes, Holding::WORKFLOWS.item_bytes as usize)?;
            &Holding::WORKFLOWS
        }
        // Each has a session, so `max_sessions` limits their number.
        "plan.run" | "plan.approve" => {
            return check_size("plan", bytes, MAX_PLAN_BYTES).map(|()| None);
        }
        _ => return Ok(None),
    }))
}

fn check_size(what: &str, bytes: usize, most: usize) -> Result<()> {
    if bytes > most {
        let why = format!("a {what} may take at most {} MiB", most >> 20);
        return Err(Error::invalid(why));
    }
    Ok(())
}

/// `name` is that of the member that holds `value`.
pub fn check_lists(name: &str, value: &Value) -> Result<()> {
    match value {
        Value::Array(items) if items.len() > MAX_LIST_ITEMS => Err(Error::invalid(format!(
            "invalid params: {}: a list may have at most {MAX_LIST_ITEMS} items",
            fit::prefix(name, params::MAX_ID_BYTES)
        ))),
        Value::Array(items) => items.iter().try_for_each(|item| check_lists(name, item)),
        Value::Object(members) => {
            (members.iter()).try_for_each(|(name, member)| check_lists(name, member))
        }
        _ => Ok(()),
    }
}
