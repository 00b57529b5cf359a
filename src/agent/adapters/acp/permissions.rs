//! The `session/request_permission` requests that have no response yet.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::wire::PermissionOption;
use crate::agent::{AskId, Event};
use crate::sys::rpc;

#[derive(Serialize, Deserialize)]
pub struct Permission {
    pub ask: AskId,
    pub request: Value,
    pub call: Option<String>,
    pub options: Vec<PermissionOption>,
}

impl Permission {
    /// An "always" option outlasts the verdict, so it is only for a yes that has no other.
    /// The tenant is then told, and an option for the session comes before a lasting one.
    pub fn option(&self, allowed: bool, events: &mut Vec<Event>) -> Option<&str> {
        let of_kind = |kind| self.options.iter().filter(move |it| it.kind == kind);
        let once = of_kind(if allowed { "allow_once" } else { "reject_once" }).next();
        if once.is_some() || !allowed {
            return once.map(|it| &*it.option_id);
        }
        let always = of_kind("allow_always").min_by_key(|it| !it.option_id.contains("session"));
        events.push(Event::Notice(match always {
            Some(_) => "[the agent offered no way to allow this call just once, so it may run calls like it without asking]".into(),
            None => "[the agent offered no way to allow this call, so it did not run]".into(),
        }));
        always.map(|it| &*it.option_id)
    }
}

pub fn response(request: &Value, option: Option<&str>) -> String {
    let outcome = match option {
        Some(option) => json!({"outcome": "selected", "optionId": option}),
        None => json!({"outcome": "cancelled"}),
    };
    rpc::success(request, &json!({"outcome": outcome}))
}
