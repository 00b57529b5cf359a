//! Follows one Claude Code process, and translates between it and the session.

mod control;
mod output;
mod turns;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::background::Background;
use super::command_line::{self, Tools};
use super::wire::{self, Kind, Message};
use crate::agent::{AgentError, AskId, Command, Event, InputId, Launch, Port, Prompt, TurnOutcome};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::sys::process::{Child, Line, Spec};
use control::Purpose;
use output::Streamed;
use turns::{Input, Turn};

pub struct Driver {
    child: Child,
    /// What the last command or line gave rise to.
    events: Vec<Event>,
    native_id: String,
    tools: Tools,
    /// None while it is not known.
    model: Option<String>,
    /// The owner's choice of model by variable, which outranks the one in the settings.
    model_variable: Option<String>,
    /// The control requests that have no response yet, by id.
    requests: HashMap<String, Purpose>,
    turn: Option<Turn>,
    /// Inputs that the CLI has but has not started, oldest first.
    queued: Vec<Input>,
    /// A prompt that waits for a change of model or skills.
    preparing: Option<Prompt>,
    /// The input of each `AskUserQuestion` call that waits for its answers.
    questions: HashMap<AskId, Value>,
    streamed: Streamed,
    background: Background,
}

impl Driver {
    pub fn start(program: Spec, launch: &Launch) -> Result<Self, AgentError> {
        let fresh_id = || uuid::Uuid::new_v4().to_string();
        let native_id = launch.resume.clone().unwrap_or_else(fresh_id);
        let program = command_line::for_session(program, launch, &native_id);
        // With no `--model`, a resumed conversation keeps its last one.
        let knows_model = launch.resume.is_none() || launch.model != DEFAULT_MODEL;
        let mut driver = Self {
            child: launch.scope.spawn(&program)?,
            events: Vec::new(),
            native_id,
            tools: Tools::of(launch),
            model: knows_model.then(|| launch.model.clone()),
            model_variable: program
                .variable("ANTHROPIC_MODEL")
                .and_then(|name| name.into_string().ok()),
            requests: HashMap::new(),
            turn: None,
            queued: Vec::new(),
            preparing: None,
            questions: HashMap::new(),
            streamed: Streamed::default(),
            background: Background::default(),
        };
        let hello = json!({"subtype": "initialize", "appendSystemPrompt": launch.instructions});
        driver.request(Purpose::Initialize, &hello);
        Ok(driver)
    }

    pub async fn run(mut self, mut port: Port) -> Result<(), AgentError> {
        loop {
            let had_work = self.background.has_work();
            tokio::select! {
                biased;
                command = port.command() => match command {
                    Some(command) => self.obey(command),
                    None => return Ok(()),
                },
                line = self.child.next_line() => match line? {
                    Line::Skipped(bytes) => self.emit(Event::skipped_line(bytes)),
                    Line::Text(line) => match serde_json::from_str(&crate::sys::rpc::well_formed(&line)) {
                        Ok(message) => self.follow(message)?,
                        Err(_) => self.child.log_noise(&line),
                    },
                },
            }
            if self.background.has_work() != had_work {
                self.emit(Event::Background(!had_work));
            }
            for event in self.events.drain(..) {
                port.emit(event).await;
            }
        }
    }

    fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Prompt(prompt) => self.prepare(prompt),
            Command::Steer { id, text } if self.has_turn() && !self.is_interrupting() => {
                self.submit(id, &text)
            }
            Command::Steer { id, .. } => self.emit(Event::Declined(id)),
            Command::Interrupt => {
                if let Some(prompt) = self.preparing.take() {
                    self.give_up(prompt.id, TurnOutcome::Interrupted);
                }
                self.interrupt();
            }
            Command::Decide { ask, decision } => self.decide(&ask, decision),
            Command::Answer { ask, answers } => self.answer(&ask, answers),
            Command::Compact => {
                let id = InputId::fresh();
                self.child.write_line(wire::user(&id, "/compact", false));
                self.queued.push(Input::Compact(id));
            }
        }
    }

    fn submit(&mut self, id: InputId, text: &str) {
        self.child.write_line(wire::user(&id, text, true));
        self.queued.push(Input::Text(id));
    }

    fn follow(&mut self, message: Message<'_>) -> Result<(), AgentError> {
        match message.kind {
            Kind::StreamEvent => self.stream_event(message),
            Kind::Assistant | Kind::User => self.whole_message(message),
            Kind::System => self.system(message),
            Kind::CommandLifecycle => self.lifecycle(&message),
            Kind::Result => match message.startup_failure_reason.as_deref() {
                Some("resume_target_not_found") => return Err(AgentError::ConversationLost),
                Some(_) => return Err(AgentError::Other(message.failure())),
                None => self.result(&message),
            },
            Kind::ControlRequest => self.control_request(message),
            Kind::ControlResponse => self.control_response(message.response.unwrap_or_default())?,
            Kind::ControlCancelRequest => {
                let ask = AskId::from(message.request_id.unwrap_or_default());
                self.questions.remove(&ask);
                self.emit(Event::Withdrawn(ask));
            }
            Kind::Other => self.emit(Event::Progress),
        }
        Ok(())
    }
}
