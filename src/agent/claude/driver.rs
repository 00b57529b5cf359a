//! Follows one Claude Code process, and translates between it and the session.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value, json};

use super::wire::{self, Block, ControlResponse, Kind, Message};
use crate::agent::{
    AgentError, AskId, Command, Decision, Event, InputId, Launch, Outcome, Port, Prompt,
};
use crate::process::{Child, Line};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::session::Compaction;
use crate::protocol::stream::{Source, Usage};

// A control request's id says what its response is for.
const INITIALIZE: &str = "initialize";
const SET_MODEL: &str = "model";
const RELOAD_SKILLS: &str = "skills";
const CONTEXT_USAGE: &str = "context";
const INTERRUPT: &str = "interrupt";

enum Turn {
    None,
    /// The inputs that have started in it. The CLI's own turn has none at first.
    Open {
        inputs: Vec<InputId>,
        unsolicited: bool,
    },
    Compacting {
        input: InputId,
        result: Option<Compaction>,
    },
}

pub struct Driver {
    child: Child,
    port: Port,
    native_id: String,
    model: String,
    requests_sent: u64,
    turn: Turn,
    /// Inputs that the CLI has but has not started.
    queued: Vec<InputId>,
    /// A prompt, and the control requests that must succeed before it is written.
    preparing: Option<(Prompt, VecDeque<&'static str>)>,
    /// The input of each `AskUserQuestion` call that waits for its answers.
    questions: HashMap<AskId, Value>,
    /// The message being streamed. Its text comes again as a whole, and must not be repeated.
    streamed_text: Option<String>,
    streamed_thinking: Option<String>,
    background_tasks: HashSet<String>,
    /// Why the turn is being given up, ahead of the CLI's own retries.
    doomed: Option<String>,
}

impl Driver {
    pub fn new(child: Child, port: Port, native_id: String, launch: &Launch) -> Self {
        let mut driver = Self {
            child,
            port,
            native_id,
            // A resumed conversation keeps its last model, whatever the default is.
            model: if launch.resume.is_some() && launch.model == DEFAULT_MODEL {
                String::new()
            } else {
                launch.model.clone()
            },
            requests_sent: 0,
            turn: Turn::None,
            queued: Vec::new(),
            preparing: None,
            questions: HashMap::new(),
            streamed_text: None,
            streamed_thinking: None,
            background_tasks: HashSet::new(),
            doomed: None,
        };
        driver.control(
            INITIALIZE,
            &json!({"subtype": "initialize", "appendSystemPrompt": launch.instructions}),
        );
        driver
    }

    pub async fn run(mut self) -> Result<(), AgentError> {
        loop {
            tokio::select! {
                biased;
                command = self.port.command() => match command {
                    Some(command) => self.obey(command).await,
                    None => return Ok(()),
                },
                line = self.child.next_line() => match line? {
                    Line::Skipped(bytes) => self.port.emit(Event::skipped_line(bytes)).await,
                    Line::Text(line) => match Message::parse(&line) {
                        Some(message) => self.follow(message).await?,
                        None => self.child.log_noise(&line),
                    },
                },
            }
        }
    }

    fn control(&mut self, purpose: &str, request: &Value) {
        self.requests_sent += 1;
        self.child.write_line(wire::control(
            &format!("{purpose}-{}", self.requests_sent),
            request,
        ));
    }

    fn submit(&mut self, id: InputId, text: &str) {
        self.child.write_line(wire::user(&id, text, true));
        self.queued.push(id);
    }

    async fn obey(&mut self, command: Command) {
        match command {
            Command::Prompt(prompt) => {
                let steps = [
                    (prompt.model != self.model, SET_MODEL),
                    (prompt.reload_skills, RELOAD_SKILLS),
                ];
                let steps = steps
                    .into_iter()
                    .filter_map(|(needed, step)| needed.then_some(step))
                    .collect();
                self.prepare(prompt, steps);
            }
            Command::Steer { id, .. }
                if matches!(self.turn, Turn::None) && self.queued.is_empty() =>
            {
                self.port.emit(Event::Declined(id)).await;
            }
            Command::Steer { id, text } => self.submit(id, &text),
            Command::Interrupt => match self.preparing.take() {
                Some((prompt, _)) => self.give_up(prompt.id, Outcome::Interrupted).await,
                None => self.interrupt(),
            },
            Command::Decide { ask, decision } => self.reply(&ask, decision),
            Command::Answer { ask, answers } => {
                let decision = match (self.questions.remove(&ask), answers) {
                    (Some(Value::Object(mut input)), Some(answers)) => {
                        let asked = wire::questions(&Value::Object(input.clone()));
                        let pairs = asked
                            .into_iter()
                            .zip(answers)
                            .map(|(question, labels)| (question.text, labels.join(", ").into()));
                        input.insert("answers".into(), pairs.collect::<Map<_, _>>().into());
                        Decision::Modify(input.into())
                    }
                    _ => Decision::Refuse {
                        reason: "The user did not answer.".into(),
                    },
                };
                self.reply(&ask, decision);
            }
            Command::Compact => {
                let input = InputId::fresh();
                self.child.write_line(wire::user(&input, "/compact", false));
                self.turn = Turn::Compacting {
                    input,
                    result: None,
                };
            }
        }
    }

    fn prepare(&mut self, prompt: Prompt, mut steps: VecDeque<&'static str>) {
        match steps.pop_front() {
            None => return self.submit(prompt.id, &prompt.text),
            Some(SET_MODEL) => self.control(
                SET_MODEL,
                &json!({"subtype": "set_model", "model": prompt.model}),
            ),
            Some(_) => self.control(RELOAD_SKILLS, &json!({"subtype": "reload_skills"})),
        }
        self.preparing = Some((prompt, steps));
    }

    /// Ends a prompt that never started. If the CLI's own turn is open, it is tried again later.
    async fn give_up(&mut self, input: InputId, outcome: Outcome) {
        let open = matches!(self.turn, Turn::Open { .. });
        self.port
            .emit(if open {
                Event::Declined(input)
            } else {
                Event::TurnEnded {
                    outcome,
                    usage: None,
                }
            })
            .await;
    }

    /// Without `cancel_queued`, queued input would start a turn of its own.
    fn interrupt(&mut self) {
        self.control(
            INTERRUPT,
            &json!({"subtype": "interrupt", "cancel_queued": true}),
        );
    }

    fn reply(&self, ask: &AskId, decision: Decision) {
        let response = match decision {
            Decision::Allow => json!({"behavior": "allow"}),
            Decision::Modify(input) => json!({"behavior": "allow", "updatedInput": input}),
            Decision::Refuse { reason } => json!({"behavior": "deny", "message": reason}),
        };
        self.child
            .write_line(wire::control_reply(ask, Ok(response)));
    }

    async fn follow(&mut self, mut message: Message) -> Result<(), AgentError> {
        match message.kind {
            Kind::StreamEvent => self.stream_event(message).await,
            Kind::Assistant | Kind::User => self.whole_message(message).await,
            Kind::System => self.system(message).await,
            Kind::CommandLifecycle => self.lifecycle(message).await,
            Kind::Result => match message.startup_failure_reason.as_deref() {
                Some("resume_target_not_found") => return Err(AgentError::ConversationLost),
                Some(_) => return Err(AgentError::Other(message.failure())),
                None => self.result(message).await,
            },
            Kind::ControlRequest => self.control_request(message).await,
            Kind::ControlResponse => {
                self.control_response(message.response.take().unwrap_or_default())
                    .await?
            }
            Kind::ControlCancelRequest => {
                let ask = AskId::from(message.request_id.unwrap_or_default());
                self.questions.remove(&ask);
                self.port.emit(Event::Withdrawn(ask)).await;
            }
            Kind::Other => {}
        }
        Ok(())
    }

    async fn control_response(&mut self, reply: ControlResponse) -> Result<(), AgentError> {
        let purpose = reply.request_id.split('-').next().unwrap_or_default();
        match (purpose, reply.error) {
            (INITIALIZE, Some(error)) => return Err(AgentError::Other(error)),
            (INITIALIZE, None) => {
                self.port
                    .emit(Event::Ready {
                        native_id: Some(self.native_id.clone()),
                    })
                    .await
            }
            (CONTEXT_USAGE, None) => {
                let [used, window] =
                    ["totalTokens", "maxTokens"].map(|key| reply.response[key].as_u64());
                self.port.emit(Event::ContextUse { used, window }).await;
            }
            (SET_MODEL | RELOAD_SKILLS, error) => match (self.preparing.take(), error) {
                (Some((prompt, _)), Some(error)) if purpose == SET_MODEL => {
                    let failure = format!("cannot switch to the model {}: {error}", prompt.model);
                    self.give_up(prompt.id, Outcome::Failed(failure)).await;
                }
                (Some((prompt, steps)), _) => {
                    self.model.clone_from(&prompt.model);
                    self.prepare(prompt, steps);
                }
                // The prompt was interrupted meanwhile, so nobody knows which model is set.
                (None, _) => self.model.clear(),
            },
            _ => {}
        }
        Ok(())
    }

    async fn control_request(&mut self, message: Message) {
        let (Some(id), Some(request)) = (message.request_id, message.request) else {
            return;
        };
        if request.subtype != "can_use_tool" {
            return self.child.write_line(wire::control_reply(
                &id,
                Err("phonond does not support this request"),
            ));
        }
        let ask = AskId::from(id);
        if request.tool_name == "AskUserQuestion" {
            self.port
                .emit(Event::Questions(
                    ask.clone(),
                    wire::questions(&request.input),
                ))
                .await;
            self.questions.insert(ask, request.input);
        } else {
            self.port
                .emit(Event::Ask(ask, Box::new(request.into_tool_request())))
                .await;
        }
    }

    async fn lifecycle(&mut self, message: Message) {
        let Some(at) = self
            .queued
            .iter()
            .position(|queued| Some(queued) == message.command_uuid.as_ref())
        else {
            return;
        };
        match message.state.as_deref() {
            Some("started") => {
                let input = self.queued.remove(at);
                self.start(input).await;
            }
            Some("cancelled") => {
                let input = self.queued.remove(at);
                self.port.emit(Event::Declined(input)).await;
            }
            _ => {}
        }
    }

    async fn start(&mut self, input: InputId) {
        if let Turn::Open { inputs, .. } = &mut self.turn {
            inputs.push(input.clone());
            return self.port.emit(Event::Joined(input)).await;
        }
        self.turn = Turn::Open {
            inputs: vec![input.clone()],
            unsolicited: false,
        };
        self.port.emit(Event::Taken(input)).await;
    }

    async fn system(&mut self, message: Message) {
        match message.subtype.as_deref().unwrap_or_default() {
            // Every turn opens with this. If none of our inputs started, a background task did.
            "init" if matches!(self.turn, Turn::None) => {
                self.turn = Turn::Open {
                    inputs: Vec::new(),
                    unsolicited: true,
                };
                self.port.emit(Event::Unsolicited(Source::Background)).await;
            }
            "compact_boundary" => {
                let [tokens_before, tokens_after] =
                    ["pre_tokens", "post_tokens"].map(|key| message.compact_metadata[key].as_u64());
                let compaction = Compaction {
                    tokens_before,
                    tokens_after,
                    summary: None,
                };
                match &mut self.turn {
                    Turn::Compacting { result, .. } => *result = Some(compaction),
                    _ => self.port.emit(Event::Compacted(Ok(compaction))).await,
                }
            }
            // The CLI would retry a bad key for three minutes.
            "api_retry" if message.error_status == Some(401) && self.doomed.is_none() => {
                self.doomed = Some(
                    "the provider rejected Claude Code's credentials (HTTP 401): log in again"
                        .into(),
                );
                self.interrupt();
            }
            subtype @ ("task_started" | "task_notification") => {
                let task = message.task_id.unwrap_or_default();
                if subtype == "task_started" {
                    self.background_tasks.insert(task);
                } else {
                    self.background_tasks.remove(&task);
                }
                self.port
                    .emit(Event::Background(!self.background_tasks.is_empty()))
                    .await;
            }
            _ => self.port.emit(Event::Progress).await,
        }
    }

    async fn stream_event(&mut self, message: Message) {
        if !matches!(self.turn, Turn::Open { .. }) || message.parent_tool_use_id.is_some() {
            return;
        }
        let (id, delta) = (
            message.api_message_id,
            message.event.unwrap_or_default().delta,
        );
        if message.abandoned_blocks.is_some() && self.streamed_text.take() == id && id.is_some() {
            self.port.emit(Event::Retract).await;
        } else if let Some(text) = delta.text {
            if self.streamed_text != id {
                self.streamed_text = id;
                self.port.emit(Event::MessageStart).await;
            }
            self.port.emit(Event::Text(text)).await;
        } else if let Some(text) = delta.thinking {
            self.streamed_thinking = id;
            self.port.emit(Event::Thinking(text)).await;
        } else {
            self.port.emit(Event::Progress).await;
        }
    }

    async fn whole_message(&mut self, message: Message) {
        let wire::Content { id, content } = message.message.unwrap_or_default();
        if let Turn::Compacting {
            result: Some(result),
            ..
        } = &mut self.turn
        {
            // The first synthetic message after the boundary is the summary.
            result.summary = result
                .summary
                .take()
                .or_else(|| content.as_str().map(String::from));
        }
        if !matches!(self.turn, Turn::Open { .. }) {
            return;
        }
        // A sub-agent's words are for its parent, and an API error comes again in the result.
        let is_reply = message.kind == Kind::Assistant
            && message.parent_tool_use_id.is_none()
            && !message.is_api_error_message;
        for block in wire::blocks(content) {
            let event = match block {
                Block::Text { text } if is_reply && self.streamed_text != id => {
                    self.port.emit(Event::MessageStart).await;
                    Event::Text(text)
                }
                Block::Thinking { thinking } if is_reply && self.streamed_thinking != id => {
                    Event::Thinking(thinking)
                }
                Block::ToolUse { id, name, input } => Event::ToolCall {
                    id,
                    name,
                    args: input,
                },
                Block::ToolResult {
                    tool_use_id,
                    content,
                    is_error,
                } => Event::ToolResult {
                    id: tool_use_id,
                    ok: is_error != Some(true),
                    output: content,
                },
                Block::Text { .. } | Block::Thinking { .. } => continue,
            };
            self.port.emit(event).await;
        }
    }

    /// A result ends a turn only if it names one of its inputs: a stray one ends nothing.
    async fn result(&mut self, message: Message) {
        let answered = &message.user_message_uuids;
        let (unstarted, still_queued) = std::mem::take(&mut self.queued)
            .into_iter()
            .partition(|input| answered.contains(input));
        self.queued = still_queued;
        for input in unstarted as Vec<_> {
            self.start(input).await;
        }
        let event = match &mut self.turn {
            Turn::Compacting { input, result } if answered.contains(input) || result.is_some() => {
                let why_not = || {
                    message
                        .result
                        .clone()
                        .filter(|text| !text.is_empty())
                        .unwrap_or("there is nothing to compact".into())
                };
                Event::Compacted(result.take().ok_or_else(why_not))
            }
            Turn::Open {
                inputs,
                unsolicited,
            } if *unsolicited || inputs.iter().any(|input| answered.contains(input)) => {
                let outcome = match (self.doomed.take(), message.terminal_reason.as_deref()) {
                    (Some(why), _) => Outcome::Failed(why),
                    (_, Some("aborted_streaming" | "aborted_tools")) => Outcome::Interrupted,
                    _ if message.is_error => Outcome::Failed(message.failure()),
                    _ => Outcome::Completed,
                };
                Event::TurnEnded {
                    outcome,
                    usage: message.usage.as_ref().map(Usage::from),
                }
            }
            _ => return,
        };
        self.turn = Turn::None;
        self.port.emit(event).await;
        // Without `detail`, this would make dozens of token-count requests.
        self.control(
            CONTEXT_USAGE,
            &json!({"subtype": "get_context_usage", "detail": "summary"}),
        );
    }
}
