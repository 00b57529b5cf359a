//! Follows one ACP process, and translates between it and the session.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Profile;
use super::client::{Client, detailed};
use super::opencode::{Asks, Happening};
use super::turn::Turn;
use super::wire::{PermissionOption, PermissionRequest, Update};
use crate::agent::{
    AgentError, AskId, Command, Decision, Event, Launch, Port, Prompt, TurnOutcome,
};
use crate::protocol::session::Compaction;
use crate::protocol::stream::Usage;
use crate::sys::rpc::RpcError;
use crate::sys::rpc::stdio::Incoming;

const NO_USAGE: Usage = Usage {
    input_tokens: 0,
    output_tokens: 0,
};

#[derive(PartialEq)]
pub enum Stop {
    Closed,
    /// The process is no more use, but a new one can go on with the conversation.
    Restart,
}

/// A `session/request_permission` that has no response yet.
struct Permission {
    request: Value,
    call: Option<String>,
    options: Vec<PermissionOption>,
}

/// A `/compact` prompt that has no response yet.
struct Compacting {
    request: u64,
    tokens_before: Option<u64>,
    text: String,
}

pub struct Driver<'a> {
    profile: Profile,
    client: Client,
    opencode: Option<Asks>,
    port: &'a mut Port,
    thinking: Option<String>,
    turn: Option<Turn>,
    compacting: Option<Compacting>,
    permissions: HashMap<AskId, Permission>,
    context_used: Option<u64>,
    /// For an agent that reports a running total: what it was when the last turn ended.
    total_usage: Usage,
    wedged: bool,
}

impl<'a> Driver<'a> {
    pub fn new(
        profile: Profile,
        client: Client,
        opencode: Option<Asks>,
        port: &'a mut Port,
        launch: &Launch,
    ) -> Self {
        let thinking = launch.options.thinking.as_ref().and_then(Value::as_str);
        Self {
            profile,
            client,
            opencode,
            port,
            thinking: thinking.map(String::from),
            turn: None,
            compacting: None,
            permissions: HashMap::new(),
            context_used: None,
            total_usage: NO_USAGE,
            wedged: false,
        }
    }

    pub async fn run(mut self) -> Result<Stop, AgentError> {
        while !self.wedged {
            tokio::select! {
                biased;
                command = self.port.command() => match command {
                    Some(command) => self.obey(command).await?,
                    None => return Ok(Stop::Closed),
                },
                incoming = self.client.peer.next() => self.receive(incoming?).await,
                happening = next_happening(&mut self.opencode) => self.relay(happening).await?,
            }
            self.steer();
        }
        Ok(Stop::Restart)
    }

    async fn emit_all(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            // A call that has ended waits for no permission: the agent has given up on it.
            if let Event::ToolResult { id, .. } = &event {
                self.cancel_permissions(Some(id)).await;
            }
            self.port.emit(event).await;
        }
    }

    async fn obey(&mut self, command: Command) -> Result<(), AgentError> {
        match command {
            Command::Prompt(prompt) => self.begin(prompt).await?,
            Command::Steer { id, text } => match &mut self.turn {
                Some(turn) if self.profile == Profile::OpenCode && !turn.interrupted => {
                    turn.steers.push((id, text));
                }
                _ => self.port.emit(Event::Declined(id)).await,
            },
            Command::Interrupt => {
                if let Some(turn) = &mut self.turn {
                    turn.interrupted = true;
                    self.client.cancel();
                    // Agents do not finish the turn until these have their answers.
                    self.cancel_permissions(None).await;
                }
            }
            Command::Decide { ask, decision } => match &mut self.opencode {
                Some(opencode) => opencode.decide(&ask, decision).await,
                None => self.decide(&ask, &decision),
            },
            Command::Answer { ask, answers } => {
                if let Some(opencode) = &mut self.opencode {
                    opencode.answer(&ask, answers).await;
                }
            }
            Command::Compact => {
                self.compacting = Some(Compacting {
                    request: self.client.prompt("/compact"),
                    tokens_before: self.context_used,
                    text: String::new(),
                });
            }
        }
        Ok(())
    }

    async fn begin(&mut self, prompt: Prompt) -> Result<(), AgentError> {
        match self.client.use_model(&prompt.model).await? {
            // Hermes counts from zero again.
            Ok(true) => self.total_usage = NO_USAGE,
            Ok(false) => {}
            Err(error) => {
                let why = format!("cannot switch to the model {}: {error}", prompt.model);
                let (outcome, usage) = (TurnOutcome::Failed(why), None);
                self.port.emit(Event::TurnEnded { outcome, usage }).await;
                return Ok(());
            }
        }
        if let Some(level) = &self.thinking
            && !self.client.use_thinking(level).await?
        {
            self.thinking = None;
            self.port.emit(Event::ignored_option("thinking")).await;
        }
        if let Some(opencode) = &mut self.opencode {
            self.total_usage = opencode.total_usage().await.unwrap_or(NO_USAGE);
        }
        let request = self.client.prompt(&as_plain_text(prompt.text));
        self.turn = Some(Turn::new(self.profile, prompt.id, request));
        Ok(())
    }

    /// OpenCode adds a second prompt to the running turn.
    fn steer(&mut self) {
        if let Some(turn) = &mut self.turn
            && turn.tools.any_open()
            && !turn.interrupted
        {
            for (input, text) in std::mem::take(&mut turn.steers) {
                turn.join(input, self.client.prompt(&as_plain_text(text)));
            }
        }
    }

    async fn receive(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Notification { method, mut params } => {
                if method == "session/update"
                    && params["sessionId"] == self.client.session()
                    && let Ok(update) = Update::deserialize(params["update"].take())
                {
                    self.follow(update).await;
                }
            }
            Incoming::Request { id, method, params } => match method.as_str() {
                // It also comes through the HTTP API, and is answered there.
                "session/request_permission" if self.opencode.is_some() => {}
                "session/request_permission" => self.ask(id, params).await,
                _ => self.client.peer.refuse(&id, &method),
            },
            Incoming::Response { id, outcome } => {
                if let Some(compacting) = self.compacting.take_if(|it| it.request == id) {
                    let result = self.compacted(compacting, outcome);
                    self.port.emit(Event::Compacted(result)).await;
                } else if let Some(turn) = &mut self.turn {
                    let events = turn.respond(id, outcome);
                    self.emit_all(events).await;
                    if let Some(turn) = self.turn.take_if(|turn| turn.is_over()) {
                        self.end(turn).await;
                    }
                }
            }
            Incoming::Skipped(bytes) => self.port.emit(Event::skipped_line(bytes)).await,
        }
    }

    async fn follow(&mut self, update: Update) {
        match (update, &mut self.turn, &mut self.compacting) {
            // OpenCode gives the size of its request for a summary, not of the new context.
            (Update::Context { .. }, _, Some(_)) if self.profile == Profile::OpenCode => {}
            // Zero is what a failed request leaves.
            (Update::Context { used, size }, ..) if used != Some(0) => {
                self.context_used = used;
                let window = size;
                self.port.emit(Event::ContextUse { used, window }).await;
            }
            (Update::AgentMessageChunk(chunk), _, Some(compacting)) => {
                compacting.text.push_str(&chunk.content.text);
            }
            (update, Some(turn), _) => {
                let events = turn.follow(update);
                self.emit_all(events).await;
            }
            _ => {}
        }
    }

    async fn relay(&mut self, happening: Option<Happening>) -> Result<(), AgentError> {
        let (Some(happening), Some(opencode)) = (happening, &mut self.opencode) else {
            return Err(self.client.cause_of_silence().await);
        };
        if let Some(event) = opencode.take(happening).await {
            let taken = self.turn.as_mut().and_then(Turn::taken);
            self.emit_all(taken.into_iter().chain([event])).await;
        }
        Ok(())
    }

    async fn ask(&mut self, request: Value, params: Value) {
        let turn = self.turn.as_mut().filter(|turn| !turn.interrupted);
        let (Some(turn), Ok(asked)) = (turn, PermissionRequest::deserialize(params)) else {
            return self.reply(&request, None);
        };
        let (announcement, tool) = turn.tools.ask(asked.tool_call);
        let events: Vec<_> = turn.taken().into_iter().chain(announcement).collect();
        self.emit_all(events).await;
        // Request ids start again with each process, and a late verdict must not find a new one.
        let ask = AskId::from(uuid::Uuid::new_v4().to_string());
        let permission = Permission {
            request,
            call: tool.call_id.clone(),
            options: asked.options,
        };
        self.permissions.insert(ask.clone(), permission);
        self.port.emit(Event::Ask(ask, Box::new(tool))).await;
    }

    /// Never picks an "always" option, which would outlast this verdict.
    fn decide(&mut self, ask: &AskId, decision: &Decision) {
        let Some(permission) = self.permissions.remove(ask) else {
            return;
        };
        let allowed = matches!(decision, Decision::Allow);
        if let (false, Some(turn), Some(call)) = (allowed, &mut self.turn, &permission.call) {
            turn.tools.refuse(call);
        }
        let kind = if allowed { "allow_once" } else { "reject_once" };
        let option = permission.options.iter().find(|it| it.kind == kind);
        self.reply(&permission.request, option);
    }

    /// Those about one call, or all.
    async fn cancel_permissions(&mut self, call: Option<&str>) {
        let concerned =
            |_: &AskId, it: &mut Permission| call.is_none() || it.call.as_deref() == call;
        let cancelled: Vec<_> = self.permissions.extract_if(concerned).collect();
        for (ask, permission) in cancelled {
            self.reply(&permission.request, None);
            self.port.emit(Event::Withdrawn(ask)).await;
        }
    }

    fn reply(&self, request: &Value, option: Option<&PermissionOption>) {
        let outcome = match option {
            Some(option) => json!({"outcome": "selected", "optionId": option.option_id}),
            None => json!({"outcome": "cancelled"}),
        };
        self.client
            .peer
            .reply(request, &json!({"outcome": outcome}));
    }

    async fn end(&mut self, mut turn: Turn) {
        let outcome = turn.outcome();
        self.wedged = turn.has_wedged_the_agent();
        self.cancel_permissions(None).await;
        let mut events = turn.tools.close_all(outcome == TurnOutcome::Completed);
        events.extend(turn.steers.into_iter().map(|(id, _)| Event::Declined(id)));
        let mut usage = turn.usage;
        if let Some(opencode) = &mut self.opencode {
            events.extend(opencode.abandon());
            usage = opencode.total_usage().await;
        }
        if matches!(self.profile, Profile::OpenCode | Profile::Hermes) {
            usage = usage.map(|total| {
                let before = std::mem::replace(&mut self.total_usage, total);
                Usage {
                    input_tokens: total.input_tokens.saturating_sub(before.input_tokens),
                    output_tokens: total.output_tokens.saturating_sub(before.output_tokens),
                }
            });
        }
        events.push(Event::TurnEnded { outcome, usage });
        self.emit_all(events).await;
    }

    /// OpenCode answers with the summary, and Hermes with a report.
    fn compacted(
        &self,
        compacting: Compacting,
        outcome: Result<Value, RpcError>,
    ) -> Result<Compaction, String> {
        outcome.map_err(|error| detailed(error).message)?;
        let mut compaction = Compaction {
            tokens_before: compacting.tokens_before,
            ..Compaction::default()
        };
        match (self.profile, compacting.text) {
            (Profile::Hermes, report) if !report.starts_with("Context compressed") => {
                return Err(report);
            }
            (Profile::Hermes, _) => compaction.tokens_after = self.context_used,
            (_, summary) if summary.is_empty() => return Err("the agent made no summary".into()),
            (_, summary) => compaction.summary = Some(summary),
        }
        Ok(compaction)
    }
}

async fn next_happening(opencode: &mut Option<Asks>) -> Option<Happening> {
    match opencode {
        Some(opencode) => opencode.next().await,
        None => std::future::pending().await,
    }
}

/// Agents take a prompt that starts like this for a command of their own, and trim white space
/// first. A zero-width space is not trimmed.
fn as_plain_text(mut text: String) -> String {
    if text
        .trim_start_matches(|first: char| first.is_whitespace() || first == '\u{feff}')
        .starts_with(['/', '$'])
    {
        text.insert(0, '\u{200b}');
    }
    text
}
