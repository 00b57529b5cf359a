//! Follows one Claude Code process, and translates between it and the session.

mod control;
mod output;
mod provider;
#[cfg(test)]
mod tests;
mod turns;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::background::Background;
use super::command_line::Tools;
use super::wire::{self, Kind, Message};
use crate::agent::driver::{Driver, Effects};
use crate::agent::{AgentError, AskId, Command, Event, InputId, Launch, Prompt, TurnOutcome};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::fit;
use crate::sys::process::{Exit, Spec};
use crate::sys::rpc::well_formed;
use control::Purpose;
use output::Streamed;
use provider::Timer;
use turns::{Input, Turn};

/// The one sign of a lost conversation that all versions give, in a result or on stderr.
const NO_CONVERSATION: &str = "No conversation found";

type Out = Effects<ClaudeDriver>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaudeDriver {
    native_id: String,
    /// The handshake has been answered.
    is_ready: bool,
    /// The first four groups of a random UUID. A count of the ids made so far completes it.
    id_prefix: String,
    ids_made: u64,
    tools: Tools,
    /// None while it is not known.
    model: Option<String>,
    /// The owner's choice of model by variable, which outranks the one in the settings.
    model_variable: Option<String>,
    /// The control requests that have no response yet, by id.
    requests: BTreeMap<String, Purpose>,
    turn: Option<Turn>,
    /// Inputs that the CLI has but has not started, oldest first.
    queued: Vec<Input>,
    /// A prompt that waits for a change of model or skills.
    preparing: Option<Prompt>,
    /// The input of each `AskUserQuestion` call that waits for its answers.
    questions: BTreeMap<AskId, Value>,
    /// A request to the model is unanswered, and the tenant has not been told.
    awaits_provider: bool,
    streamed: Streamed,
    background: Background,
}

impl ClaudeDriver {
    /// The state for a process that has just been started as `program`, and its handshake.
    pub(super) fn start(launch: &Launch, program: &Spec, native_id: String) -> (Self, Out) {
        // With no `--model`, a resumed conversation keeps its last one.
        let knows_model = launch.resume.is_none() || launch.model != DEFAULT_MODEL;
        let mut driver = Self {
            native_id,
            id_prefix: InputId::fresh().split_inclusive('-').take(4).collect(),
            tools: Tools::of(launch),
            model: knows_model.then(|| launch.model.clone()),
            model_variable: program
                .variable("ANTHROPIC_MODEL")
                .and_then(|name| name.into_string().ok()),
            ..Self::default()
        };
        let mut out = Out::default();
        let hello = wire::initialize(&launch.instructions);
        driver.request(Purpose::Initialize, &hello, &mut out);
        (driver, out)
    }

    fn next_id(&mut self) -> String {
        self.ids_made += 1;
        format!("{}{:012x}", self.id_prefix, self.ids_made)
    }

    fn submit(&mut self, id: InputId, text: &str, out: &mut Out) {
        out.write(wire::user(&id, text, true));
        self.queued.push(Input::Text(id));
    }

    fn follow(&mut self, message: Message<'_>, out: &mut Out) -> Result<(), AgentError> {
        if matches!(message.kind, Kind::StreamEvent | Kind::Assistant) {
            self.awaits_provider = false;
        }
        match message.kind {
            Kind::StreamEvent => self.stream_event(message, out),
            Kind::Assistant | Kind::User => self.whole_message(message, out),
            Kind::System => self.system(message, out),
            Kind::CommandLifecycle => self.lifecycle(&message, out),
            Kind::Result if !self.is_ready && message.is_error == Some(true) => {
                let why = message.failure();
                let is_lost = why.contains(NO_CONVERSATION)
                    || message.startup_failure_reason.as_deref() == Some("resume_target_not_found");
                return Err(if is_lost {
                    AgentError::ConversationLost
                } else {
                    AgentError::Other(why)
                });
            }
            Kind::Result => self.result(&message, out),
            Kind::ControlRequest => self.control_request(message, out),
            Kind::ControlResponse => {
                self.control_response(message.response.unwrap_or_default(), out)?;
            }
            Kind::ControlCancelRequest => {
                let ask = AskId::from(message.request_id.unwrap_or_default());
                self.questions.remove(&ask);
                out.emit(Event::Withdrawn(ask));
            }
            Kind::Other => out.emit(Event::Progress),
        }
        Ok(())
    }
}

impl Driver for ClaudeDriver {
    type Side = Timer;

    fn command(&mut self, command: Command, out: &mut Out) {
        match command {
            Command::Prompt(prompt) => self.prepare(prompt, out),
            Command::Steer { id, text } if self.has_turn() && !self.is_interrupting() => {
                self.submit(id, &text, out)
            }
            Command::Steer { id, .. } => out.emit(Event::Declined(id)),
            Command::Interrupt => {
                if let Some(prompt) = self.preparing.take() {
                    self.give_up(prompt.id, TurnOutcome::Interrupted, out);
                }
                self.interrupt(out);
            }
            Command::Decide { ask, decision } => out.write(wire::verdict(&ask, decision)),
            Command::Answer { ask, answers } => self.answer(&ask, answers, out),
            Command::StopTask(_) => {}
            Command::Compact => {
                let id = InputId::from(self.next_id());
                out.write(wire::user(&id, "/compact", false));
                self.queued.push(Input::Compact(id));
            }
        }
    }

    fn line(&mut self, line: &str, out: &mut Out) -> Result<(), AgentError> {
        let had_work = self.background.has_work();
        match serde_json::from_str(&well_formed(line)) {
            Ok(message) => self.follow(message, out)?,
            Err(_) => tracing::debug!(line = fit::prefix(line, 200), "ignored output"),
        }
        if self.background.has_work() != had_work {
            out.emit(Event::Background(!had_work));
        }
        Ok(())
    }

    fn side_message(&mut self, (): (), out: &mut Out) -> Result<(), AgentError> {
        self.report_silence(out);
        Ok(())
    }

    async fn open_side(&self) -> Result<Timer, AgentError> {
        Ok(Timer::default())
    }

    fn reattached(&mut self, out: &mut Out) {
        if self.awaits_provider {
            self.await_provider(out);
        }
    }

    fn exited(&mut self, exit: Exit, _: &mut Out) -> AgentError {
        if !self.is_ready && exit.stderr.contains(NO_CONVERSATION) {
            return AgentError::ConversationLost;
        }
        exit.into()
    }
}
