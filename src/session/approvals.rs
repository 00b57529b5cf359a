//! Tool calls that wait for a verdict. Anything but a clear verdict refuses the call.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Session;
use super::verdicts::Answers;
use super::waitlist::Waitlist;
use crate::agent::{Effect, ToolRequest};
use crate::config::policy;
use crate::host::Activity;
use crate::protocol::hook::{FiredParams, Payload, ResolveParams, Verdict};
use crate::protocol::owner::{Approval, LinkState};
use crate::protocol::params::{self, MAX_ID_BYTES};
use crate::protocol::stream::Body;
use crate::protocol::{HookId, Time, TurnId, fit};
use crate::store::{Audience, Tx};
use crate::tenant::{Judge, Tenant};

/// By this offer, a server that has a decider has had time to set it.
const WARN_AT_OFFER: u32 = 4;

#[derive(Default)]
pub struct Approvals(Waitlist<Approval>);

impl Approvals {
    /// Oldest first.
    pub fn waiting(&self) -> Vec<Approval> {
        let mut waiting: Vec<_> = self.0.views().into_iter().map(|(view, _)| view).collect();
        waiting.sort_by_key(|approval| approval.created_at);
        waiting
    }

    /// The owner's verdict. False if the call no longer waits.
    pub fn decide(&self, hook: &HookId, verdict: Verdict) -> bool {
        self.0.answer(hook, json!(verdict))
    }

    /// A server's `hook.resolve`.
    pub fn resolve(&self, tenant: &Tenant, params: &ResolveParams) -> bool {
        let verdict = json!(Verdict {
            action: params.action,
            ..params.verdict.clone()
        });
        self.0.answer_as(tenant, &params.hook_id, verdict, |view| {
            let is_asked = view.session_id == params.session_id;
            tenant.decider.lock().gave_verdict |= is_asked;
            is_asked
        })
    }

    /// Lists the call as waiting, and gives its transcript entry. The server is asked when the
    /// future is first polled; it gives the verdict, or why there is none.
    pub(super) fn open(
        &self,
        session: &Session,
        turn_id: Option<TurnId>,
        request: &ToolRequest,
    ) -> (
        HookId,
        Body,
        impl Future<Output = Result<Verdict, String>> + use<>,
    ) {
        let (tenant, log) = (&session.tenant, session.log);
        let (policy, hook_id) = (tenant.policy(), HookId::mint());
        let fired = FiredParams {
            session_id: session.id.clone(),
            hook_id: hook_id.clone(),
            hook_type: request.effect.hook_type(),
            payload: payload(request, tenant.limits().payload_bytes()),
            turn_id,
            at: Time::now(),
        };
        let expires_at = fired.at.plus(policy.approval_timeout);
        let view = Approval {
            approval_id: hook_id.clone(),
            tenant: tenant.name.clone(),
            session_id: session.id.clone(),
            turn_id: fired.turn_id.clone(),
            hook_type: fired.hook_type,
            payload: fired.payload.clone(),
            created_at: fired.at,
            expires_at,
        };
        let for_owner = policy.approvals == policy::Approvals::Owner
            || tenant.name.is_local()
            || session.record.purpose.audience == Audience::Owner;
        let wait = self.0.add(&hook_id, view, tenant, for_owner);
        wait.judge_by(judge(tenant));
        session.host().report(&Activity::ApprovalWaiting {
            tenant: tenant.name.clone(),
            session: session.id.clone(),
            tool: fired.payload.tool_name.clone(),
            for_owner,
        });
        let entry = Body::Approval {
            hook: Box::new(fired.clone()),
            tool_call_id: request.call_id.clone(),
            expires_at,
        };
        let (tenant, store) = (Arc::clone(tenant), session.host().store.clone());
        let known = *tenant.decider.lock();
        let verdict = async move {
            let patience = Some(policy.approval_timeout);
            let answer = wait.answer(("hook.fired", &fired), Some(log), patience);
            let answer = answer.await;
            let learnt = *tenant.decider.lock();
            if learnt != known {
                let write = move |tx: &Tx| tx.set_decider(&tenant.name, learnt);
                let _ = store.write_until_done(write).await;
            }
            match answer {
                None => Err("Nobody approved this call in time.".into()),
                Some(Err(error)) => Err(format!("The approval failed: {error}")),
                Some(Ok(answer)) => params::decode(params::without_nulls(answer))
                    .map_err(|error| format!("The verdict made no sense: {error}")),
            }
        };
        (hook_id, entry, verdict)
    }
}

fn judge(tenant: &Arc<Tenant>) -> Judge {
    let mut answers = Answers::new(tenant.link().borrow().state != LinkState::Connected);
    let tenant = Arc::clone(tenant);
    Box::new(move |answer, offers| {
        let required = tenant.policy().require_verdict;
        let settles = answers.settles(answer, offers, required, &mut tenant.decider.lock());
        if !settles && offers == WARN_AT_OFFER {
            tracing::warn!(tenant = %tenant.name, "a tool call waits: the server answers it with no `action` (see `require_verdict`)");
        }
        settles
    })
}

fn payload(request: &ToolRequest, budget: usize) -> Payload {
    let mut target = match &request.effect {
        Effect::Command(command) => Some(command.clone()),
        Effect::FileWrite(target) | Effect::Read(target) | Effect::Network(target) => {
            target.clone()
        }
        Effect::Other => None,
    };
    let mut truncated = target
        .as_mut()
        .is_some_and(|target| fit::cut(target, budget / 2));
    let mut args = request.args.clone();
    truncated |= fit::shrink(&mut args, budget - fit::json_len(&target));
    let mut extra = match args {
        Value::Object(members) => members,
        Value::Null => Map::new(),
        other => Map::from_iter([("args".to_owned(), other)]),
    };
    if truncated {
        extra.insert("truncated".into(), true.into());
    }
    let mut payload = Payload {
        tool_name: fit::prefix(&request.tool, MAX_ID_BYTES).into(),
        command: None,
        file_path: None,
        url: None,
        extra,
    };
    match request.effect {
        Effect::Command(_) => payload.command = target,
        Effect::Network(_) => payload.url = target,
        _ => payload.file_path = target,
    }
    payload
}
