//! The `session/request_permission` requests that have no response yet.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::profile::Profile;
use super::turn::Turn;
use super::wire::{PermissionOption, PermissionRequest};
use crate::agent::driver::{Driver, Effects};
use crate::agent::{AskId, Decision, Event};
use crate::sys::rpc;

const MAX_OPEN: usize = 256;
const ALLOWED_ALWAYS: &str =
    "[the agent offered no way to allow this call just once, so it may run others like it unasked]";
const NOT_ALLOWED: &str = "[the agent offered no way to allow this call, so it did not run]";

#[derive(Serialize, Deserialize)]
struct Open {
    ask: AskId,
    request: Value,
    call: Option<String>,
    options: Vec<PermissionOption>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Permissions {
    /// Request ids start again with each process, and a late verdict must not find a new ask.
    pub prefix: String,
    count: u64,
    open: Vec<Open>,
}

impl Permissions {
    pub fn ask(
        &mut self,
        profile: &dyn Profile,
        turn: &mut Turn,
        request: Value,
        params: Value,
        out: &mut Effects<impl Driver>,
    ) {
        let asked = PermissionRequest::deserialize(params).ok();
        let Some(asked) = asked.filter(|_| self.open.len() < MAX_OPEN) else {
            return out.write(response(&request, None));
        };
        turn.taken(&mut out.events);
        let tool = turn.tools.ask(profile, asked.tool_call, &mut out.events);
        self.count += 1;
        let ask = AskId::from(format!("{}-{}", self.prefix, self.count));
        self.open.push(Open {
            ask: ask.clone(),
            request,
            call: tool.call_id.clone(),
            options: asked.options,
        });
        out.emit(Event::Ask(ask, Box::new(tool)));
    }

    /// An "always" option outlasts the verdict, so it is only for a yes that has no other.
    /// The tenant is then told, and an option for the session comes before a lasting one.
    pub fn decide(
        &mut self,
        turn: &mut Turn,
        ask: &AskId,
        decision: &Decision,
        out: &mut Effects<impl Driver>,
    ) {
        let Some(open) = self.open.extract_if(.., |open| open.ask == *ask).next() else {
            return;
        };
        let allowed = matches!(decision, Decision::Allow);
        let of_kind = |kind| open.options.iter().filter(move |it| it.kind == kind);
        let mut option = of_kind(if allowed { "allow_once" } else { "reject_once" }).next();
        if allowed && option.is_none() {
            option = of_kind("allow_always").min_by_key(|it| !it.option_id.contains("session"));
            let notice = option.map_or(NOT_ALLOWED, |_| ALLOWED_ALWAYS);
            out.emit(Event::Notice(notice.into()));
        }
        if let Some(call) = open.call.as_ref().filter(|_| !allowed || option.is_none()) {
            turn.tools.refuse(call);
        }
        out.write(response(&open.request, option));
    }

    /// Cancels those about one call, or all.
    pub fn cancel(&mut self, call: Option<&str>, out: &mut Effects<impl Driver>) {
        let is_over = |open: &mut Open| call.is_none() || open.call.as_deref() == call;
        for open in self.open.extract_if(.., is_over) {
            out.write(response(&open.request, None));
            out.emit(Event::Withdrawn(open.ask));
        }
    }
}

pub fn response(request: &Value, option: Option<&PermissionOption>) -> String {
    let outcome = match option {
        Some(option) => json!({"outcome": "selected", "optionId": option.option_id}),
        None => json!({"outcome": "cancelled"}),
    };
    rpc::success(request, &json!({"outcome": outcome}))
}
