//! Tool calls that wait for a verdict. Anything but a clear verdict refuses the call.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Session;
use super::rules::Details;
use super::verdicts::{Answers, FirstOffer};
use super::waitlist::Waitlist;
use crate::agent::{Effect, ToolRequest};
use crate::config::policy;
use crate::protocol::hook::{FiredParams, Payload, ResolveParams, Verdict};
use crate::protocol::owner::{Approval, LinkState};
use crate::protocol::params::{self, MAX_ID_BYTES};
use crate::protocol::{HookId, SessionId, Time, TurnId, fit};
use crate::store::Audience;
use crate::tenant::Activity;
use crate::tenant::{Judge, Tenant};

/// By this offer, a server that has a decider has had time to set it.
const WARN_AT_OFFER: u32 = 4;

#[derive(Default)]
pub struct Approvals(Waitlist<Approval>);

impl Approvals {
    /// Oldest first.
    pub fn waiting(&self) -> Vec<Approval> {
        let mut waiting = self.0.map(Approval::clone);
        waiting.sort_by_key(|approval| approval.created_at);
        waiting
    }

    pub(super) fn get(&self, hook: &HookId) -> Option<Approval> {
        self.0.get(hook)
    }

    pub(super) fn sessions(&self) -> HashSet<SessionId> {
        HashSet::from_iter(self.0.map(|call| call.session_id.clone()))
    }

    /// The owner's verdict. Gives the call if it still waited.
    pub(super) fn decide(&self, hook: &HookId, verdict: &Verdict) -> Option<Approval> {
        self.0.answer(None, hook, json!(verdict), |_| true)
    }

    /// A server's `hook.resolve`.
    pub(super) fn resolve(&self, tenant: &Tenant, params: &ResolveParams) -> Option<Approval> {
        let verdict = json!(Verdict {
            action: params.action,
            ..params.verdict.clone()
        });
        self.0
            .answer(Some(tenant), &params.hook_id, verdict, |view| {
                let is_asked = view.session_id == params.session_id;
                tenant.decider.lock().gave_verdict |= is_asked;
                is_asked
            })
    }
}

/// A call that waits for a verdict, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Hook {
    pub fired: FiredParams,
    pub expires_at: Time,
    details: Details,
}

/// Why a call is refused though nobody refused it, in words for the agent.
#[derive(Debug, thiserror::Error)]
pub enum NoVerdict {
    #[error("Nobody approved this call in time.")]
    Expired,
    #[error("The approval failed: {0}")]
    Failed(String),
    #[error("The verdict made no sense: {0}")]
    Unreadable(crate::protocol::Error),
}

impl Session {
    pub(super) fn new_hook(
        &self,
        turn_id: Option<TurnId>,
        request: &ToolRequest,
        details: Details,
    ) -> Hook {
        let fired = FiredParams {
            session_id: self.id.clone(),
            hook_id: HookId::mint(),
            hook_type: request.effect.hook_type(),
            payload: payload(request, self.tenant.limits().payload_bytes()),
            turn_id,
            at: self.services().now(),
        };
        self.services()
            .activities
            .report(&Activity::ApprovalWaiting {
                id: fired.hook_id.to_string(),
                tenant: self.tenant.name.clone(),
                session: self.id.clone(),
                tool: fired.payload.tool_name.clone(),
                for_owner: self.owner_approves(),
            });
        let expires_at = fired.at.plus(self.tenant.policy().approval_timeout);
        Hook {
            fired,
            expires_at,
            details,
        }
    }

    fn owner_approves(&self) -> bool {
        self.tenant.policy().approvals == policy::Approvals::Owner
            || self.tenant.name.is_local()
            || self.record.purpose.audience == Audience::Owner
    }

    /// Lists the call as waiting. The server is asked when the future is first polled; it gives the
    /// verdict, or why there is none.
    pub(super) fn await_verdict(
        &self,
        hook: &Hook,
    ) -> impl Future<Output = Result<Verdict, NoVerdict>> + use<> {
        let (tenant, log) = (&self.tenant, self.log);
        let (fired, expires_at) = (hook.fired.clone(), hook.expires_at);
        let view = Approval {
            approval_id: fired.hook_id.clone(),
            tenant: tenant.name.clone(),
            session_id: self.id.clone(),
            turn_id: fired.turn_id.clone(),
            hook_type: fired.hook_type,
            payload: fired.payload.clone(),
            created_at: fired.at,
            expires_at,
            agent: self.record.agent.clone(),
            project_dir: self.record.project_dir.clone(),
            node: self.record.purpose.node.clone(),
            sandboxed: tenant.policy().is_sandboxed(),
            denial_ends_turn: tenant.policy().abort_ends_turn,
            diff: hook.details.diff.clone(),
            grants: hook.details.grants.clone(),
        };
        let wait =
            (self.sessions.approvals.0).add(&fired.hook_id, view, tenant, self.owner_approves());
        let first_offer = match tenant.link().borrow().state {
            _ if fired.at < self.services().started_at => FirstOffer::BeforeRestart,
            LinkState::Connected => FirstOffer::OnOpenLink,
            _ => FirstOffer::AtWelcome,
        };
        wait.judge_by(judge(tenant, first_offer));
        let patience = Some(expires_at.since(self.services().now()));
        async move {
            match wait
                .answer(("hook.fired", &fired), Some(log), patience)
                .await
            {
                None => Err(NoVerdict::Expired),
                Some(Err(error)) => Err(NoVerdict::Failed(error.to_string())),
                Some(Ok(answer)) => {
                    params::decode(params::without_nulls(answer)).map_err(NoVerdict::Unreadable)
                }
            }
        }
    }
}

fn judge(tenant: &Arc<Tenant>, first_offer: FirstOffer) -> Judge {
    let mut answers = Answers::new(first_offer);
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
