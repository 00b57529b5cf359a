//! The agent's requests that wait for a person. One from a background task may outlast its turn.

use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::Actor;
use crate::agent::{Access, AskId, Command, Decision, Effect, Question, ToolRequest};
use crate::config::policy::Approvals;
use crate::protocol::hook::{Action, Verdict};
use crate::protocol::session::{ContextItem, Role};
use crate::protocol::stream::{Body, TurnStatus};
use crate::protocol::{HookId, TurnId};
use crate::session::journal::{Change, Journal};
use crate::session::turns::{Ending, Turn};

/// More than this at once are refused: no agent runs so many tools side by side.
const MAX_OPEN_ASKS: usize = 256;

pub(super) enum Outcome {
    /// With the call's original arguments.
    Verdict(Result<Verdict, String>, Value),
    Answers(Option<Vec<Vec<String>>>),
}

pub(super) struct Ask {
    id: AskId,
    turn: Option<TurnId>,
    /// None for questions.
    hook: Option<HookId>,
    tool: String,
    outcome: BoxFuture<'static, Outcome>,
}

impl Ask {
    fn record(&self, approved: bool, journal: &mut Journal, running: Option<&Turn>) {
        if let Some(hook_id) = self.hook.clone() {
            journal.record(
                running.map(|turn| &**turn),
                &Body::Verdict { hook_id, approved },
            );
        }
    }
}

#[derive(Default)]
pub(super) struct Asks(Vec<Ask>);

impl Asks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> (Ask, Outcome) {
        std::future::poll_fn(|context| {
            for at in 0..self.0.len() {
                if let Poll::Ready(outcome) = self.0[at].outcome.poll_unpin(context) {
                    return Poll::Ready((self.0.remove(at), outcome));
                }
            }
            Poll::Pending
        })
        .await
    }

    /// Withdraws them all, and gives the refusals that the agent is owed.
    pub fn clear(&mut self, journal: &mut Journal, running: Option<&Turn>) -> Vec<Command> {
        let refuse = |ask: Ask| {
            ask.record(false, journal, running);
            match ask.hook {
                Some(_) => refusal(ask.id, "The turn was stopped."),
                None => Command::Answer {
                    ask: ask.id,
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
            self.process.send(refusal);
        }
    }

    pub(super) fn withdraw_ask(&mut self, id: &AskId) {
        for ask in self.asks.0.extract_if(.., |ask| ask.id == *id) {
            ask.record(false, &mut self.journal, self.turns.running());
        }
    }

    fn may_ask(&self) -> bool {
        self.asks.0.len() < MAX_OPEN_ASKS && !self.turns.running().is_some_and(Turn::is_stopping)
    }

    pub(super) fn ask_approval(&mut self, id: AskId, request: ToolRequest) {
        let is_read_only = self
            .process
            .live()
            .is_some_and(|live| live.setup.access == Access::ReadOnly);
        if is_read_only && !matches!(request.effect, Effect::Read(_)) {
            return self
                .process
                .send(refusal(id, "This turn may read, but change nothing."));
        }
        if !self.may_ask() {
            return self
                .process
                .send(refusal(id, "The call cannot be approved now."));
        }
        if self.session.tenant.policy().approvals == Approvals::Allow {
            return self.process.send(Command::Decide {
                ask: id,
                decision: Decision::Allow,
            });
        }
        let running = self.turns.running();
        let turn = running.map(|turn| turn.id.clone());
        let (hook, entry, verdict) =
            self.session
                .sessions
                .approvals
                .open(&self.session, turn.clone(), &request);
        self.journal.record(running.map(|turn| &**turn), &entry);
        let tool = request.tool.clone();
        let outcome = verdict
            .map(|verdict| Outcome::Verdict(verdict, request.args))
            .boxed();
        self.asks.0.push(Ask {
            id,
            turn,
            hook: Some(hook),
            tool,
            outcome,
        });
    }

    pub(super) fn ask_questions(&mut self, id: AskId, questions: &[Question]) {
        if !self.may_ask() {
            return self.process.send(Command::Answer {
                ask: id,
                answers: None,
            });
        }
        let turn = self.turns.running().map(|turn| turn.id.clone());
        let outcome = self
            .session
            .ask_questions(turn.clone(), questions)
            .map(Outcome::Answers)
            .boxed();
        self.asks.0.push(Ask {
            id,
            turn,
            hook: None,
            tool: String::new(),
            outcome,
        });
    }

    pub(super) fn settle_ask(&mut self, ask: Ask, outcome: Outcome) {
        let (verdict, mut args) = match outcome {
            Outcome::Answers(answers) => {
                return self.process.send(Command::Answer {
                    ask: ask.id,
                    answers,
                });
            }
            Outcome::Verdict(verdict, args) => (verdict, args),
        };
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
                Action::Modify => match args.as_object_mut() {
                    Some(members) => {
                        members.extend(patch);
                        Decision::Modify(args)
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
        let live = self.process.live();
        let is_told =
            !ends_turn && live.is_some_and(|live| live.setup.agent.traits.passes_refusal_reason);
        if let Some(reason) = abort
            .as_ref()
            .and_then(|ending| ending.reason.as_ref())
            .filter(|_| !is_told)
        {
            self.journal.push(Change::ContextAdded(vec![ContextItem {
                role: Role::User,
                content: format!("Your call to {} was refused: {reason}", ask.tool),
            }]));
        }
        let approved = !matches!(decision, Decision::Refuse { .. });
        ask.record(approved, &mut self.journal, self.turns.running());
        self.process.send(Command::Decide {
            ask: ask.id,
            decision,
        });
        if let Some((turn, ending)) = ask.turn.zip(abort).filter(|_| ends_turn) {
            self.stop_turn(&turn, ending);
        }
    }
}
