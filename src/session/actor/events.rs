//! What the session makes of its agent's events.

use tokio::time::Instant;

use super::Actor;
use super::life::{Reach, Step, Stop};
use crate::agent::{AgentError, Event, InputId, TurnOutcome};
use crate::protocol::session::WhenBusy;
use crate::protocol::stream::{Source, TurnStatus, Usage};
use crate::protocol::{Code, Error, TurnId, fit};
use crate::session::directives;
use crate::session::journal::Change;
use crate::session::output::{Output, Sink};
use crate::session::turns::Ending;
use crate::store::TurnRecord;

/// What is kept of the lists that an agent reports.
const MAX_COMMANDS_BYTES: usize = 512 << 10;
const MAX_TASKS_BYTES: usize = 32 << 10;
const MAX_QUOTA_WINDOWS: usize = 16;

impl Actor {
    pub(super) async fn follow_step(&mut self, step: Step) {
        match step {
            Step::Launched if self.turns.current().is_none() => self.journal.push(Change::Attached),
            Step::Launched => {}
            Step::NotLaunched(error) => self.not_launched(error),
            Step::Received(outcome) => {
                self.follow_events().await;
                if let Err(error) = outcome {
                    self.exited(error);
                }
            }
            Step::Evicted => self.retire_agent(),
            Step::Stopped(ending, usage) => {
                if self.is_compacting() {
                    let why = ending.reason.as_deref().unwrap_or_default();
                    self.end_compaction(Err(Error::internal(why)));
                }
                self.asks.clear(&mut self.journal, self.turns.running());
                let moved = self.turns.agent_gone(ending);
                self.record(moved, usage);
                self.output.forget_calls();
                self.share.show_tasks(&[]);
            }
        }
    }

    /// Says whether there were any.
    pub(super) async fn follow_events(&mut self) -> bool {
        let Some(live) = self.life.live() else {
            return false;
        };
        let events = std::mem::take(live.conversation.events());
        if events.is_empty() {
            return false;
        }
        live.last_event = Instant::now();
        let budget = self.session.tenant.limits().payload_bytes();
        for event in events {
            self.follow(event, budget).await;
        }
        true
    }

    fn not_launched(&mut self, error: AgentError) {
        if !matches!(error, AgentError::ConversationLost) {
            return self.cannot_serve(Code::AgentUnavailable.because(error));
        }
        tracing::warn!(session = %self.session.id, "the agent has lost its conversation");
        self.journal.push(Change::NativeId(None));
        self.notice(
            "The agent no longer had this conversation, so its context was lost. It was started \
             afresh from the device's transcript."
                .into(),
        );
    }

    fn exited(&mut self, error: AgentError) {
        tracing::debug!(session = %self.session.id, %error, "the agent is gone");
        let Some(live) = self.life.live() else { return };
        let (was_used, error) = (live.facts.is_used, live.facts.explain(error));
        self.stop_agent(Ending::failed(&error), Reach::Process);
        // Else a program that exits as soon as it is up would be launched for ever.
        if !was_used && self.turns.running().is_none() {
            self.not_launched(error);
        } else if matches!(error, AgentError::ConversationLost) {
            self.journal.push(Change::NativeId(None));
        } else if let Some(keep_open) = &mut self.keep_open {
            keep_open.try_later();
        }
    }

    /// The running turn ends this way once the process is gone.
    pub(super) fn stop_agent(&mut self, ending: Ending, reach: Reach) {
        if self.life.live().is_some() {
            let usage = self.life.open_usage();
            self.life.stop(
                Stop {
                    ending,
                    reach,
                    usage,
                },
                &self.session,
            );
        }
    }

    /// Stops an agent that has no turn, or gives up its launch.
    pub(super) fn retire_agent(&mut self) {
        if !matches!(self.life, super::Life::Absent | super::Life::Stopping(..)) {
            self.life.stop(Stop::spare(), &self.session);
        }
    }

    async fn follow(&mut self, event: Event, budget: usize) {
        let turn = self.turns.running().map(|turn| &**turn);
        let (output, mut sink) = (
            &mut self.output,
            Sink {
                journal: &mut self.journal,
                turn,
                budget,
            },
        );
        match event {
            Event::MessageStart => output.start_message(),
            Event::Text(text) => output.text(text, sink),
            Event::Retract => output.retract_message(sink),
            Event::Thinking(text) => sink.thinking(&text),
            Event::ToolCall { id, name, args } => output.tool_call(id, name, args, sink),
            Event::ToolResult {
                id,
                ok,
                output: result,
            } => output.tool_result(id, ok, result, sink),
            Event::Notice(text) => self.notice(text),
            Event::Progress => {}
            Event::Tasks(mut tasks) => {
                fit::keep_fitting(&mut tasks, MAX_TASKS_BYTES);
                if let Some(live) = self.life.live() {
                    self.share.show_tasks(&tasks);
                    live.facts.background_tasks = tasks;
                }
            }
            Event::Commands(mut commands) => {
                fit::keep_fitting(&mut commands, MAX_COMMANDS_BYTES);
                self.journal.push(Change::Commands(commands));
            }
            Event::Quota(mut windows) => {
                windows.truncate(MAX_QUOTA_WINDOWS);
                self.journal.push(Change::Quota(windows));
            }
            Event::Ready { native_id } => {
                if let Some(live) = self.life.live() {
                    live.facts.native_id.clone_from(&native_id);
                    if live.facts.remembers {
                        self.journal.push(Change::NativeId(native_id));
                    }
                }
            }
            Event::Taken(input) => self.taken(&input),
            Event::Joined(input) => {
                if let Some(turn) = self.turns.joined(&input).filter(|turn| !turn.announced) {
                    turn.announced = true;
                    self.journal.push(Change::Announce((**turn).clone()));
                }
            }
            Event::Declined(input) => {
                let moved = self.turns.declined(&input);
                self.record(moved, None);
                self.publish_state();
            }
            Event::Unsolicited(source) => self.unsolicited(source),
            Event::TurnEnded { outcome, usage } => self.turn_ended(outcome, usage).await,
            Event::Ask(ask, request) => self.ask_approval(ask, *request).await,
            Event::Questions(ask, questions) => self.ask_questions(ask, &questions),
            Event::Withdrawn(ask) => self.withdraw_ask(&ask),
            Event::ContextUse { used, window } => self.note_context_use(used, window),
            Event::Compacted(outcome) => self.compacted(outcome),
            Event::Background(has_work) => {
                if let Some(live) = self.life.live() {
                    live.facts.has_background_work = has_work;
                }
            }
        }
    }

    pub(super) fn notice(&mut self, text: String) {
        let (output, sink) = self.output_of_current_turn();
        output.notice(text, sink);
    }

    pub(super) fn output_of_current_turn(&mut self) -> (&mut Output, Sink<'_>) {
        let sink = Sink {
            journal: &mut self.journal,
            turn: self.turns.current().map(|turn| &**turn),
            budget: self.session.tenant.limits().payload_bytes(),
        };
        (&mut self.output, sink)
    }

    /// Only now is the conversation worth resuming, and the context delivered.
    fn taken(&mut self, input: &InputId) {
        let Some(live) = self.life.live().filter(|_| self.turns.taken(input)) else {
            return;
        };
        let start = self
            .turns
            .current_mut()
            .and_then(|turn| turn.start.as_mut());
        if start.as_ref().is_some_and(|start| start.may_lose_past) {
            return;
        }
        live.facts.remembers = !live.facts.is_stateless;
        self.journal
            .push(Change::NativeId(live.facts.native_id.clone()));
        if let Some(upto) = start.and_then(|start| start.context_upto.take()) {
            self.journal.push(Change::ContextDelivered(upto));
        }
    }

    fn unsolicited(&mut self, source: Source) {
        let turn = TurnRecord {
            id: TurnId::mint(),
            lane: WhenBusy::Queue,
            verbosity: self.session.record.verbosity,
            source: Some(source),
            quota_wait: None,
        };
        if self.turns.unsolicited(turn.clone()) {
            self.journal.push(Change::Unsolicited(turn));
            self.publish_state();
        }
    }

    async fn turn_ended(&mut self, outcome: TurnOutcome, usage: Option<Usage>) {
        let Some(turn) = self.turns.running() else {
            return;
        };
        if outcome == TurnOutcome::Completed && !turn.is_stopping() {
            let session = self.session.clone();
            for task in directives::tasks(&session, &turn.id, self.output.reply()) {
                match async { directives::admit(&session, task?).await }.await {
                    Ok((pending, work)) => {
                        self.journal.push(Change::PendingTask(pending));
                        self.journal.after_commit(work);
                    }
                    Err(refusal) => {
                        let code = crate::sys::rpc::to_json(&refusal.code);
                        self.notice(format!(
                            "A document or form was not sent ({}): {refusal}",
                            code.trim_matches('"')
                        ));
                    }
                }
            }
        }
        let ending = match outcome {
            TurnOutcome::Completed => Ending::new(TurnStatus::Completed, None),
            TurnOutcome::Interrupted => Ending::new(TurnStatus::Interrupted, None),
            TurnOutcome::Failed(why) => Ending::failed(why),
            TurnOutcome::Refused(_, refusal) if self.wait_for_quota(refusal, usage) => return,
            TurnOutcome::Refused(why, refusal) => Ending {
                refusal: Some(refusal),
                ..Ending::failed(why)
            },
        };
        let moved = self.turns.finish(ending);
        self.record(moved, usage);
        // The agent may already be running the next turn, whose events follow in this batch.
        self.publish_state();
    }

    pub(super) fn note_context_use(&mut self, used: Option<u64>, window: Option<u64>) {
        let context = &mut self.context_use;
        let before = context.clone();
        context.used_tokens = used.or(context.used_tokens);
        context.context_window = window.filter(|&size| size > 0).or(context.context_window);
        context.usage_percent =
            (context.used_tokens.zip(context.context_window)).map(|(used, window)| {
                (1000.0 * used as f64 / window as f64).round().min(1000.0) / 10.0
            });
        if *context != before {
            self.journal.push(Change::ContextUse(context.clone()));
        }
    }
}
