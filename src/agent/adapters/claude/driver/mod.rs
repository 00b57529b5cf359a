//! Follows one Claude Code process, and translates between it and the session.

mod control;
mod output;
mod provider;
mod side;
#[cfg(test)]
mod tests;
mod turns;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::background::Background;
use super::command_line::Tools;
use super::commands::Places;
use super::wire::{self, Kind, Message, NO_CONVERSATION};
use crate::agent::driver::{Driver, Effects};
use crate::agent::{
    AgentError, AskId, Command, Event, InputId, Launch, Prompt, TurnOutcome, probe,
};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::usage::Usage;
use crate::protocol::{Time, fit};
use crate::sys::process::{Exit, Spec};
use crate::sys::rpc::well_formed;
use control::Purpose;
use output::Streamed;
use turns::{Input, Turn};

type Out = Effects<ClaudeDriver>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaudeDriver {
    native_id: String,
    /// The handshake has been answered.
    is_ready: bool,
    /// `Ready` waits for the list of safe commands.
    awaits_commands: bool,
    places: Places,
    /// The last prompt's command names tools that could run unasked.
    must_ask: bool,
    /// The process's cost so far. After a resume it is unknown until the first result.
    total_cost: Option<f64>,
    /// Set while the quota is used up. The CLI reports only changes.
    quota_resets_at: Option<Time>,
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
    /// A prompt that waits for a change of model or skills, or for its command to be judged.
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
            places: Places::new(&launch.cwd, probe::home(program), super::own_dir(program)),
            total_cost: launch.resume.is_none().then_some(0.0),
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

    fn submit(&mut self, id: InputId, line: String, out: &mut Out) {
        out.write(line);
        self.queued.push(Input::Text(id));
    }

    fn report_ready(&mut self, out: &mut Out) {
        if std::mem::take(&mut self.awaits_commands) {
            let native_id = Some(self.native_id.clone());
            out.emit(Event::Ready { native_id });
        }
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
                return Err(message.startup_error());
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
            Kind::RateLimitEvent => self.quota_changed(&message.rate_limit_info, out),
            Kind::Other => out.emit(Event::Progress),
        }
        Ok(())
    }
}

impl Driver for ClaudeDriver {
    type Side = side::Jobs;

    fn command(&mut self, command: Command, out: &mut Out) {
        match command {
            Command::Prompt(prompt) => self.prepare(prompt, out),
            Command::Steer { id, text } if self.has_turn() && !self.is_interrupting() => {
                self.submit(id.clone(), wire::user(&id, &text, true), out)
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
            Command::StopTask(task) => {
                let stop = json!({"subtype": "stop_task", "task_id": task});
                out.write(wire::control(&self.next_id(), &stop));
            }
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

    fn side_message(&mut self, message: side::Message, out: &mut Out) -> Result<(), AgentError> {
        match message {
            side::Message::TimerExpired => self.report_silence(out),
            side::Message::Commands(commands) => {
                out.emit(Event::Commands(commands));
                self.report_ready(out);
            }
            side::Message::Judged(prompt, safety) => self.run_command(prompt, safety, out),
        }
        Ok(())
    }

    async fn open_side(&self) -> Result<side::Jobs, AgentError> {
        Ok(side::Jobs::default())
    }

    fn reattached(&mut self, out: &mut Out) {
        self.report_ready(out);
        if let Some(prompt) = self.preparing.take_if(|prompt| prompt.command.is_some()) {
            self.prepare(prompt, out);
        }
        if self.awaits_provider {
            self.await_provider(out);
        }
    }

    fn open_usage(&self) -> Option<Usage> {
        let Some(Turn::Reply(reply)) = &self.turn else {
            return None;
        };
        Some(reply.streamed_usage()).filter(|usage| *usage != Usage::default())
    }

    fn exited(&mut self, exit: Exit, _: &mut Out) -> AgentError {
        if !self.is_ready && exit.stderr.contains(NO_CONVERSATION) {
            return AgentError::ConversationLost;
        }
        exit.into()
    }
}
