//! The agent's requests that wait for a person. One from a background task may outlast its turn.

use std::sync::Arc;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Actor;
use crate::agent::{Access, AskId, Command, Decision, Effect, Question, ToolRequest};
use crate::config::policy::Approvals;
use crate::protocol::hook::{Action, Verdict};
use crate::protocol::interaction;
use crate::protocol::session::{ContextItem, Role};
use crate::protocol::stream::{Body, TurnStatus};
use crate::session::Session;
use crate::session::approvals::Hook;
use crate::session::journal::{Change, Journal};
use crate::session::turns::{Ending, Turn};

/// More than this at once are refused: no agent runs so many tools side by side.
const MAX_OPEN_ASKS: usize = 256;

/// It is stored, and so keeps its id and its deadline across a restart.
#[derive(Serialize, Deserialize)]
pub(super) enum Ask {
    /// With the call's arguments, uncut.
    Approval(AskId, Hook, Value),
    Questions(AskId, interaction::Request),
}

pub(super) enum Answer {
    Verdict(Result<Verdict, String>),
    Labels(Option<Vec<Vec<String>>>),
}

impl Ask {
    fn id(&self) -> &AskId {
        let (Self::Approval(id, ..) | Self::Questions(id, _)) = self;
        id
    }

    fn record(&self, approved: bool, journal: &mut Journal, running: Option<&Turn>) {
        if let Self::Approval(_, hook, _) = self {
            let hook_id = hook.fired.hook_id.clone();
            journal.record(
                running.map(|turn| &**turn),
                &Body::Verdict {
                    hook_id,
                    approved,
                    outcome: None,
                    reason: None,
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
            ask.record(false, journal, running);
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
            ask.record(false, &mut self.journal, self.turns.running());
        }
    }

    fn may_ask(&self) -> bool {
        self.asks.0.len() < MAX_OPEN_ASKS && !self.turns.running().is_some_and(Turn::is_stopping)
    }

    pub(super) fn ask_approval(&mut self, id: AskId, request: ToolRequest) {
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
        if self.session.tenant.policy().approvals == Approvals::Allow {
            return self.life.send(Command::Decide {
                ask: id,
                decision: Decision::Allow,
            });
        }
        let running = self.turns.running();
        let hook = self
            .session
            .new_hook(running.map(|turn| turn.id.clone()), &request);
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
        if !self.may_ask() {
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

    fn apply_verdict(
        &mut self,
        ask: &Ask,
        hook: &Hook,
        args: &Value,
        verdict: Result<Verdict, String>,
    ) {
        self.journal
            .push(Change::Decider(*self.session.tenant.decider.lock()));
        let mut abort = None;
        let decision = match verdict {
            Err(reason) => Decision::Refuse { reason },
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
                        Decision::Modify(members.clone().into_iter().chain(patch).collect())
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
        let live = self.life.live();
        let is_told = !ends_turn && live.is_some_and(|live| live.facts.passes_refusal_reason);
        if let Some(reason) = abort
            .as_ref()
            .and_then(|ending| ending.reason.as_ref())
            .filter(|_| !is_told)
        {
            self.journal.push(Change::ContextAdded(vec![ContextItem {
                role: Role::User,
                content: format!(
                    "Your call to {} was refused: {reason}",
                    hook.fired.payload.tool_name
                ),
            }]));
        }
        let approved = !matches!(decision, Decision::Refuse { .. });
        ask.record(approved, &mut self.journal, self.turns.running());
        self.life.send(Command::Decide {
            ask: ask.id().clone(),
            decision,
        });
        if let Some((turn, ending)) = hook.fired.turn_id.clone().zip(abort).filter(|_| ends_turn) {
            self.stop_turn(&turn, ending);
        }
    }
}
