//! Where turns begin and end. Inputs are matched to them by id, never by counting.

use serde::{Deserialize, Serialize};

use super::{ClaudeDriver, Out};
use crate::agent::adapters::claude::wire::{Message, StreamEvent};
use crate::agent::adapters::claude::{background, usage};
use crate::agent::adapters::usage::fuller;
use crate::agent::{Event, InputId, TurnOutcome};
use crate::protocol::Time;
use crate::protocol::session::Compaction;
use crate::protocol::stream::{Source, Usage};
use crate::protocol::usage::RefusalReason;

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
    Reply(Reply),
    Compaction {
        input: InputId,
        result: Option<Compaction>,
    },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    /// None for a turn that the CLI began by itself.
    prompt: Option<InputId>,
    /// Why it is being given up for its login, ahead of the CLI's own retries.
    pub failure: Option<String>,
    /// The kind of the last API error.
    pub refusal: Option<RefusalReason>,
    /// What a hook of the owner's said when it blocked an input.
    blocked: Option<String>,
    /// The tokens of the requests before the last one.
    earlier_usage: Usage,
    /// The tokens of the last request, as far as its stream has told them.
    last_usage: Usage,
}

impl Reply {
    pub fn count(&mut self, event: &StreamEvent) {
        if let Some(message) = &event.message {
            self.earlier_usage = self.streamed_usage();
            self.last_usage = message.usage.unwrap_or_default().into();
        } else if let Some(usage) = event.usage {
            self.last_usage = fuller(self.last_usage, usage.into());
        }
    }

    pub fn streamed_usage(&self) -> Usage {
        self.earlier_usage + self.last_usage
    }

    fn end(self, result: &Message<'_>, spent: Usage, resets_at: Option<Time>, out: &mut Out) {
        let streamed = self.streamed_usage();
        let outcome = match (
            self.failure,
            result.terminal_reason.as_deref(),
            &self.blocked,
        ) {
            (Some(why), ..) => TurnOutcome::failure(why, Some(RefusalReason::Login), None),
            (_, Some("aborted_streaming" | "aborted_tools"), _) => TurnOutcome::Interrupted,
            (.., Some(why)) if result.num_turns == Some(0) => TurnOutcome::Failed(why.clone()),
            _ if result.is_error == Some(true) => {
                let reason = usage::refusal_reason(result).or(self.refusal);
                TurnOutcome::failure(result.failure(), reason, resets_at)
            }
            _ => TurnOutcome::Completed,
        };
        // The model ran, so the blocked input was one that had joined the turn.
        if let Some(why) = self.blocked.filter(|_| result.num_turns != Some(0)) {
            out.emit(Event::Notice(why));
        }
        let mut usage = fuller(spent, result.usage.unwrap_or_default().into());
        if outcome != TurnOutcome::Completed {
            // The result leaves out the request that was cut short.
            usage = fuller(usage, streamed);
        }
        let usage = Some(usage).filter(|usage| *usage != Usage::default());
        out.emit(Event::TurnEnded { outcome, usage });
    }
}

impl ClaudeDriver {
    pub(super) fn is_replying(&self) -> bool {
        matches!(self.turn, Some(Turn::Reply(_)))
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
                self.quota_resets_at.take_if(|time| *time <= Time::now());
                self.turn = Some(Turn::Reply(Reply {
                    prompt: Some(id.clone()),
                    ..Reply::default()
                }));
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
            self.turn = Some(Turn::Reply(Reply::default()));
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
            "status" if message.status == "requesting" => {
                self.background.model_asked();
                self.await_provider(out);
            }
            "informational" if message.prevent_continuation == Some(true) => {
                if let Some(Turn::Reply(reply)) = &mut self.turn {
                    reply.blocked = Some(message.why_blocked());
                }
            }
            "commands_changed" => self.list_commands(&message.commands, out),
            "background_tasks_changed" => out.emit(Event::Tasks(background::tasks(&message.tasks))),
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
            "api_retry" => self.retry(&message, out),
            _ => out.emit(Event::Progress),
        }
    }

    /// A result ends a turn only if it names its input: a stray one ends nothing.
    pub(super) fn result(&mut self, message: &Message<'_>, out: &mut Out) {
        let answers = |id: &InputId| message.answers(id);
        let spent = usage::spent(message, &mut self.total_cost);
        while let Some(at) = self.queued.iter().position(|input| answers(input.id())) {
            let input = self.queued.remove(at);
            self.start_input(input, out);
        }
        let ended = self.turn.take_if(|turn| match turn {
            Turn::Reply(reply) => reply.prompt.as_ref().is_none_or(answers),
            Turn::Compaction { input, .. } => answers(input),
        });
        match ended {
            None => return,
            Some(Turn::Reply(reply)) => reply.end(message, spent, self.quota_resets_at, out),
            Some(Turn::Compaction { result, .. }) => {
                let said = message.result.clone().filter(|text| !text.is_empty());
                let why_not = said.unwrap_or_else(|| "there is nothing to compact".into());
                out.emit(Event::Compacted(result.ok_or(why_not)));
            }
        }
        self.awaits_provider = false;
        self.measure_context(out);
    }
}
