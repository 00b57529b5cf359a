//! Where turns begin and end. Inputs are matched to them by id, never by counting.

use serde::{Deserialize, Serialize};

use super::{ClaudeDriver, Out};
use crate::agent::adapters::claude::wire::Message;
use crate::agent::{Event, InputId, TurnOutcome};
use crate::protocol::session::Compaction;
use crate::protocol::stream::{Source, Usage};

/// The CLI would retry a bad key for three minutes. Its first retry may refresh a login.
const MAX_REJECTED_ATTEMPTS: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) enum Input {
    Text(InputId),
    Compact(InputId),
}

impl Input {
    fn id(&self) -> &InputId {
        let (Self::Text(id) | Self::Compact(id)) = self;
        id
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Turn {
    Reply {
        /// None for a turn that the CLI began by itself.
        prompt: Option<InputId>,
        /// Why it is being given up, ahead of the CLI's own retries.
        failure: Option<String>,
    },
    Compaction {
        input: InputId,
        result: Option<Compaction>,
    },
}

impl ClaudeDriver {
    pub(super) fn is_replying(&self) -> bool {
        matches!(self.turn, Some(Turn::Reply { .. }))
    }

    /// Whether a turn is running, or has been sent and is about to.
    pub(super) fn has_turn(&self) -> bool {
        self.is_replying() || matches!(self.queued.first(), Some(Input::Text(_)))
    }

    /// Ends an input that never started. It was the open turn, unless something is ahead of it.
    pub(super) fn give_up(&mut self, input: InputId, outcome: TurnOutcome, out: &mut Out) {
        out.emit(if self.has_turn() {
            Event::Declined(input)
        } else {
            let usage = None;
            Event::TurnEnded { outcome, usage }
        });
    }

    pub(super) fn lifecycle(&mut self, message: &Message<'_>, out: &mut Out) {
        let id = message.command_uuid.as_ref();
        let ours = self.queued.iter().position(|input| Some(input.id()) == id);
        match (message.state.as_deref(), ours, &message.wakeup_source) {
            (Some("started"), Some(at), _) => {
                let input = self.queued.remove(at);
                self.start_input(input, out);
            }
            (Some("started"), None, Some(timer)) => {
                let now = jiff::Timestamp::now().as_duration().as_secs_f64() * 1000.0;
                let source = self.background.timer_fired(timer, now);
                self.start_unsolicited(source, out);
            }
            // An interrupt cancels oldest first, but a turn must end after those that followed it.
            (Some("cancelled"), Some(at), _) => {
                let end = if self.turn.is_none() && at == 0 {
                    self.queued.len()
                } else {
                    at + 1
                };
                for at in (at..end).rev() {
                    match self.queued.remove(at) {
                        Input::Text(id) => self.give_up(id, TurnOutcome::Interrupted, out),
                        Input::Compact(_) => {
                            out.emit(Event::Compacted(Err("it was interrupted".into())));
                        }
                    }
                }
            }
            _ => {}
        }
    }

    fn start_input(&mut self, input: Input, out: &mut Out) {
        match input {
            Input::Text(id) if self.is_replying() => out.emit(Event::Joined(id)),
            Input::Text(id) => {
                self.turn = Some(Turn::Reply {
                    prompt: Some(id.clone()),
                    failure: None,
                });
                out.emit(Event::Taken(id));
            }
            Input::Compact(input) => {
                let result = None;
                self.turn = Some(Turn::Compaction { input, result });
            }
        }
    }

    fn start_unsolicited(&mut self, source: Source, out: &mut Out) {
        if self.turn.is_none() {
            self.turn = Some(Turn::Reply {
                prompt: None,
                failure: None,
            });
            out.emit(Event::Unsolicited(source));
        }
    }

    pub(super) fn system(&mut self, message: Message<'_>, out: &mut Out) {
        let task = message.task_id.as_deref().unwrap_or_default();
        match message.subtype.as_deref().unwrap_or_default() {
            // Every turn opens with this. If no input or timer began it, a background task did.
            "init" => {
                self.start_unsolicited(Source::Background, out);
                self.background.model_asked();
            }
            "status" if message.status == "requesting" => self.background.model_asked(),
            "task_started" => self.background.task_started(task.into()),
            "task_notification" => self
                .background
                .task_ended(task, message.status == "stopped"),
            "compact_boundary" => {
                let compaction = Compaction {
                    tokens_before: message.compact_metadata["pre_tokens"].as_u64(),
                    tokens_after: message.compact_metadata["post_tokens"].as_u64(),
                    summary: None,
                };
                match &mut self.turn {
                    Some(Turn::Compaction { result, .. }) => *result = Some(compaction),
                    _ => out.emit(Event::Compacted(Ok(compaction))),
                }
            }
            "api_retry" if message.parent_tool_use_id.is_none() => self.retry(&message, out),
            _ => out.emit(Event::Progress),
        }
    }

    fn retry(&mut self, message: &Message<'_>, out: &mut Out) {
        let Some(Turn::Reply { failure, .. }) = &mut self.turn else {
            return;
        };
        match (message.error_status, message.attempt) {
            (Some(401), Some(MAX_REJECTED_ATTEMPTS..)) if failure.is_none() => {
                let why = "the provider rejected Claude Code's login or API key (HTTP 401)";
                *failure = Some(why.into());
                self.interrupt(out);
            }
            (Some(status), Some(1)) if status != 401 => out.emit(Event::Notice(format!(
                "Claude Code is retrying its model request after HTTP {status}"
            ))),
            _ => {}
        }
    }

    /// A result ends a turn only if it names its input: a stray one ends nothing.
    pub(super) fn result(&mut self, message: &Message<'_>, out: &mut Out) {
        let answers = |id: &InputId| {
            message
                .user_message_uuids
                .iter()
                .flatten()
                .any(|it| it == id)
        };
        while let Some(at) = self.queued.iter().position(|input| answers(input.id())) {
            let input = self.queued.remove(at);
            self.start_input(input, out);
        }
        let ended = self.turn.take_if(|turn| match turn {
            Turn::Reply { prompt, .. } => prompt.as_ref().is_none_or(answers),
            Turn::Compaction { input, .. } => answers(input),
        });
        match ended {
            None => return,
            Some(Turn::Reply { failure, .. }) => {
                let outcome = match (failure, message.terminal_reason.as_deref()) {
                    (Some(why), _) => TurnOutcome::Failed(why),
                    (_, Some("aborted_streaming" | "aborted_tools")) => TurnOutcome::Interrupted,
                    _ if message.is_error == Some(true) => TurnOutcome::Failed(message.failure()),
                    _ => TurnOutcome::Completed,
                };
                let usage = message.usage.as_ref().map(Usage::from);
                out.emit(Event::TurnEnded { outcome, usage });
            }
            Some(Turn::Compaction { result, .. }) => {
                let said = message.result.clone().filter(|text| !text.is_empty());
                let why_not = said.unwrap_or_else(|| "there is nothing to compact".into());
                out.emit(Event::Compacted(result.ok_or(why_not)));
            }
        }
        self.measure_context(out);
    }
}
