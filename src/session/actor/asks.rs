//! The agent's requests that wait for a person. One from a background task may outlast its turn.

use std::sync::Arc;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Actor;
use crate::agent::{Access, AskId, Command, Decision, Effect, Question, ToolRequest};
use crate::protocol::hook::{Action, Verdict};
use crate::protocol::session::{ContextItem, Role};
use crate::protocol::stream::{Body, Settlement, TurnStatus};
use crate::protocol::{TenantName, fit, interaction};
use crate::session::Session;
use crate::session::approvals::{Hook, NoVerdict};
use crate::session::journal::{Change, Journal};
use crate::session::rules::{Ruling, denial};
use crate::session::turns::{Ending, Turn};

/// More than this at once are refused: no agent runs so many tools side by side.
const MAX_OPEN_ASKS: usize = 256;
const SHOWN_REASON_BYTES: usize = 4000;

/// It is stored, and so keeps its id and its deadline across a restart.
#[derive(Serialize, Deserialize)]
pub(super) enum Ask {
    /// With the call's arguments, uncut.
    Approval(AskId, Hook, Value),
    Questions(AskId, interaction::Request),
}

pub(super) enum Answer {
    Verdict(Result<Verdict, NoVerdict>),
    Labels(Option<Vec<Vec<String>>>),
}

impl Ask {
    fn id(&self) -> &AskId {
        let (Self::Approval(id, ..) | Self::Questions(id, _)) = self;
        id
    }

    fn record(
        &self,
        outcome: Settlement,
        reason: Option<String>,
        journal: &mut Journal,
        running: Option<&Turn>,
    ) {
        if let Self::Approval(_, hook, _) = self {
            let hook_id = hook.fired.hook_id.clone();
            journal.record(
                running.map(|turn| &**turn),
                &Body::Verdict {
                    hook_id,
                    approved: outcome == Settlement::Approved,
                    outcome: Some(outcome),
                    reason,
                },
            );
        }
    }
}

#[derive(Default)]
pub(super) struct Asks(Vec<(Arc<Ask>, BoxFuture<'static, Answer>)>);

impl Asks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn open(&self) -> Vec<Arc<Ask>> {
        self.0.iter().map(|(ask, _)| Arc::clone(ask)).collect()
    }

    pub fn wait(&mut self, session: &Session, ask: Arc<Ask>) {
        let answer = match &*ask {
            Ask::Approval(_, hook, _) => session.await_verdict(hook).map(Answer::Verdict).boxed(),
            Ask::Questions(_, form) => session
                .ask_questions(form.clone())
                .map(Answer::Labels)
                .boxed(),
        };
        self.0.push((ask, answer));
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> (Arc<Ask>, Answer) {
        std::future::poll_fn(|context| {
            for at in 0..self.0.len() {
                if let Poll::Ready(answer) = self.0[at].1.poll_unpin(context) {
                    return Poll::Ready((self.0.remove(at).0, answer));
                }
            }
            Poll::Pending
        })
        .await
    }

    /// Withdraws them all, and gives the refusals that the agent is owed.
    pub fn clear(&mut self, journal: &mut Journal, running: Option<&Turn>) -> Vec<Command> {
        let refuse = |(ask, _): (Arc<Ask>, _)| {
            ask.record(Settlement::Withdrawn, None, journal, running);
            match &*ask {
                Ask::Approval(id, ..) => refusal(id.clone(), "The turn was stopped."),
                Ask::Questions(id, _) => Command::Answer {
                    ask: id.clone(),
                    answers: None,
                },
            }
        };
        self.0.drain(..).map(refuse).collect()
    }
}

fn refusal(ask: AskId, reason: &str) -> Command {
    Command::Decide {
        ask,
        decision: Decision::Refuse {
            reason: reason.into(),
        },
    }
}

impl Actor {
    pub(super) fn drop_asks(&mut self) {
        for refusal in self.asks.clear(&mut self.journal, self.turns.running()) {
            self.life.send(refusal);
        }
    }

    pub(super) fn withdraw_ask(&mut self, id: &AskId) {
        for (ask, _) in self.asks.0.extract_if(.., |(ask, _)| ask.id() == id) {
            ask.record(
                Settlement::Withdrawn,
                None,
                &mut self.journal,
                self.turns.running(),
            );
        }
    }

    fn is_unattended(&self) -> bool {
        let start = self.turns.running().and_then(|turn| turn.start.as_ref());
        start.is_some_and(|start| start.is_unattended)
    }

    fn may_ask(&self) -> bool {
        self.asks.0.len() < MAX_OPEN_ASKS && !self.turns.running().is_some_and(Turn::is_stopping)
    }

    pub(super) async fn ask_approval(&mut self, id: AskId, request: ToolRequest) {
        let is_read_only = self
            .life
            .live()
            .is_some_and(|live| live.facts.access == Access::ReadOnly);
        if is_read_only && !matches!(request.effect, Effect::Read(_)) {
            return self
                .life
                .send(refusal(id, "This turn may read, but change nothing."));
        }
        if !self.may_ask() {
            return self
                .life
                .send(refusal(id, "The call cannot be approved now."));
        }
        let (request, ruling) = Box::pin(self.session.rule_on(request, self.is_unattended())).await;
        let details = match ruling {
            Ruling::Ask(details) => details,
            Ruling::Allow(_) => {
                let decision = Decision::Allow;
                return self.life.send(Command::Decide { ask: id, decision });
            }
            Ruling::Deny(rule) => {
                let reason = denial(&rule);
                self.tell_refusal(&request.tool, &reason, false);
                return self.life.send(refusal(id, &reason));
            }
        };
        let running = self.turns.running();
        let hook = self
            .session
            .new_hook(running.map(|turn| turn.id.clone()), &request, details);
        let entry = Body::Approval {
            hook: Box::new(hook.fired.clone()),
            tool_call_id: request.call_id,
            expires_at: hook.expires_at,
        };
        self.journal.record(running.map(|turn| &**turn), &entry);
        self.asks
            .wait(&self.session, Ask::Approval(id, hook, request.args).into());
    }

    pub(super) fn ask_questions(&mut self, id: AskId, questions: &[Question]) {
        let is_nightly = self.session.tenant.name == TenantName::unattended();
        if !self.may_ask() || self.is_unattended() || is_nightly {
            return self.life.send(Command::Answer {
                ask: id,
                answers: None,
            });
        }
        let turn = self.turns.running().map(|turn| turn.id.clone());
        let form = self.session.form_of(turn, questions);
        self.asks
            .wait(&self.session, Ask::Questions(id, form).into());
    }

    pub(super) fn settle_ask(&mut self, ask: &Ask, answer: Answer) {
        match (ask, answer) {
            (Ask::Approval(_, hook, args), Answer::Verdict(verdict)) => {
                self.apply_verdict(ask, hook, args, verdict)
            }
            (_, Answer::Labels(answers)) => self.life.send(Command::Answer {
                ask: ask.id().clone(),
                answers,
            }),
            (Ask::Questions(..), Answer::Verdict(_)) => {}
        }
    }

    /// The next prompt carries a reason that the refusal itself will not bring to the model.
    fn tell_refusal(&mut self, tool: &str, reason: &str, ends_turn: bool) {
        if ends_turn
            || !self
                .life
                .live()
                .is_some_and(|live| live.facts.passes_refusal_reason)
        {
            self.journal.push(Change::ContextAdded(vec![ContextItem {
                role: Role::User,
                content: format!("Your call to {tool} was refused: {reason}"),
            }]));
        }
    }

    fn apply_verdict(
        &mut self,
        ask: &Ask,
        hook: &Hook,
        args: &Value,
        verdict: Result<Verdict, NoVerdict>,
    ) {
        self.journal
            .push(Change::Decider(*self.session.tenant.decider.lock()));
        let (mut abort, mut refused) = (None, Settlement::Denied);
        let decision = match verdict {
            Err(none) => {
                if matches!(none, NoVerdict::Expired) {
                    refused = Settlement::Expired;
                }
                Decision::Refuse {
                    reason: none.to_string(),
                }
            }
            Ok(Verdict {
                action,
                reason,
                patch,
                context,
            }) => match action {
                Action::Continue => Decision::Allow,
                Action::Inject => {
                    self.journal.push(Change::ContextAdded(context));
                    Decision::Allow
                }
                Action::Modify => match args.as_object() {
                    Some(members) => {
                        let line = patch.get("command").and_then(Value::as_str);
                        match line.and_then(|line| self.session.denying_rule(line)) {
                            Some(rule) => Decision::Refuse {
                                reason: denial(&rule),
                            },
                            None => {
                                Decision::Modify(members.clone().into_iter().chain(patch).collect())
                            }
                        }
                    }
                    None => Decision::Refuse {
                        reason: "The call's arguments cannot be changed.".into(),
                    },
                },
                Action::Abort => {
                    abort = Some(Ending::new(TurnStatus::Aborted, reason.clone()));
                    Decision::Refuse {
                        reason: reason.unwrap_or_else(|| "The call was refused.".into()),
                    }
                }
            },
        };
        let ends_turn = abort.is_some() && self.session.tenant.policy().abort_ends_turn;
        if let Some(reason) = abort.as_ref().and_then(|ending| ending.reason.as_ref()) {
            self.tell_refusal(&hook.fired.payload.tool_name, reason, ends_turn);
        }
        let (outcome, reason) = match &decision {
            Decision::Refuse { reason } => (
                refused,
                Some(fit::prefix(reason, SHOWN_REASON_BYTES).into()),
            ),
            _ => (Settlement::Approved, None),
        };
        ask.record(outcome, reason, &mut self.journal, self.turns.running());
        self.life.send(Command::Decide {
            ask: ask.id().clone(),
            decision,
        });
        if let Some((turn, ending)) = hook.fired.turn_id.clone().zip(abort).filter(|_| ends_turn) {
            self.stop_turn(&turn, ending);
        }
    }
}
