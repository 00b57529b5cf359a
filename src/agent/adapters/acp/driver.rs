//! Translates between one ACP process and the session.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::kind::Kind;
use super::opencode::api::{Api, Connection, Message, Request};
use super::opencode::asks::Asks;
use super::permissions::{Permissions, response};
use super::settings::Settings;
use super::turn::Turn;
use super::wire::{self, Call, Update, detailed};
use crate::agent::adapters::usage::since;
use crate::agent::driver::{Driver, Effects};
use crate::agent::{AgentError, Command, Event, Prompt, TurnOutcome};
use crate::protocol::fit;
use crate::protocol::session::Compaction;
use crate::protocol::stream::Usage;
use crate::sys::rpc::stdio::Incoming;
use crate::sys::rpc::{self, RpcError};

const MAX_SUMMARY_BYTES: usize = 32 << 10;

type Out = Effects<AcpDriver>;

#[derive(Default, Serialize, Deserialize)]
enum Phase {
    #[default]
    Idle,
    /// The prompt waits for a switch to `model`, or with none for its thinking level.
    Configuring {
        prompt: Prompt,
        request: u64,
        model: Option<String>,
        interrupted: bool,
    },
    Running(Box<Turn>),
    /// The turn's end waits for the HTTP API's count of tokens.
    Counting(TurnOutcome),
    Compacting {
        request: u64,
        tokens_before: Option<u64>,
        reply: String,
    },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AcpDriver {
    kind: Kind,
    session: String,
    settings: Settings,
    phase: Phase,
    pub(super) last_request: u64,
    /// The request that undoes the agent's change of mode.
    mode_request: Option<u64>,
    pub(super) permissions: Permissions,
    /// For an agent with the HTTP API, the directory that says how to reach it.
    pub(super) api_directory: Option<PathBuf>,
    api_asks: Asks,
    /// When the last retry that the tenant was told of is due.
    retry_due: i64,
    context_used: Option<u64>,
    /// For an agent that counts in totals: the total when the last turn ended.
    pub(super) total_usage: Option<Usage>,
}

impl Driver for AcpDriver {
    type Side = Option<Connection>;

    fn command(&mut self, command: Command, out: &mut Out) {
        match (command, &mut self.phase) {
            (Command::Prompt(prompt), _) => match self.settings.switch_model(&prompt.model) {
                Some((model, call)) => self.configure(prompt, Some(model), call, out),
                None => self.start_turn(prompt, out),
            },
            (Command::Steer { id, text }, Phase::Running(turn))
                if self.kind.profile().quirks().steers && !turn.interrupted =>
            {
                turn.steers.push((id, text));
                self.steer(out);
            }
            (Command::Steer { id, .. }, _) => out.emit(Event::Declined(id)),
            (Command::Interrupt, Phase::Configuring { interrupted, .. }) => *interrupted = true,
            (Command::Interrupt, Phase::Running(turn)) => {
                turn.interrupted = true;
                out.write(rpc::notification(
                    "session/cancel",
                    &json!({"sessionId": self.session}),
                ));
                // Agents do not finish the turn until these have their answers.
                self.permissions.cancel(None, out);
            }
            (Command::Interrupt, _) => {}
            (Command::Decide { ask, decision }, phase) => {
                if let Phase::Running(turn) = phase {
                    self.permissions.decide(turn, &ask, &decision, out);
                }
                let reply = self.api_asks.decide(&ask, decision);
                out.requests.extend(reply.map(Request::Reply));
            }
            (Command::Answer { ask, answers }, _) => {
                let reply = self.api_asks.answer(&ask, answers);
                out.requests.extend(reply.map(Request::Reply));
            }
            (Command::StopTask(_), _) => {}
            (Command::Compact, _) => {
                self.phase = Phase::Compacting {
                    request: self.call(wire::command("/compact"), out),
                    tokens_before: self.context_used,
                    reply: String::new(),
                };
            }
        }
    }

    fn line(&mut self, line: &str, out: &mut Out) -> Result<(), AgentError> {
        Incoming::parse(line).map_or(Ok(()), |incoming| self.receive(incoming, out))
    }

    fn side_message(&mut self, message: Message, out: &mut Out) -> Result<(), AgentError> {
        let mut events = Vec::new();
        match message {
            Message::OpenAsks(open) => {
                let replies = self.api_asks.replace(open, &mut events);
                out.requests.extend(replies.into_iter().map(Request::Reply));
            }
            Message::Asked(ask) => {
                let reply = self.api_asks.raise(ask, &mut events);
                out.requests.extend(reply.map(Request::Reply));
            }
            Message::Settled(id) => self.api_asks.forget(|ask| *ask == id, &mut events),
            Message::Retry(retry) => events.extend(retry.notice(&mut self.retry_due)),
            Message::TotalUsage(total) => {
                let usage = total.and_then(|total| self.usage_since_last_turn(total));
                match std::mem::take(&mut self.phase) {
                    Phase::Counting(outcome) => events.push(Event::TurnEnded { outcome, usage }),
                    other => self.phase = other,
                }
            }
            Message::Lost(error) => return Err(error),
        }
        if let (Phase::Running(turn), false) = (&mut self.phase, events.is_empty()) {
            turn.taken(&mut out.events);
        }
        out.events.append(&mut events);
        Ok(())
    }

    async fn open_side(&self) -> Result<Self::Side, AgentError> {
        Ok(match &self.api_directory {
            Some(directory) => Some(Api::open(directory).await?.connect()),
            None => None,
        })
    }

    /// Lost replies are repeated when the new connection lists its open asks.
    fn reattached(&mut self, out: &mut Out) {
        if matches!(self.phase, Phase::Counting(_)) {
            self.count_tokens(out);
        }
    }
}

impl AcpDriver {
    pub(super) fn new(kind: Kind, session: String, settings: Settings) -> Self {
        Self {
            kind,
            session,
            settings,
            ..Self::default()
        }
    }

    fn call(&mut self, (method, mut params): Call, out: &mut Out) -> u64 {
        self.last_request += 1;
        params["sessionId"] = self.session.as_str().into();
        out.write(rpc::request(self.last_request, method, &params));
        self.last_request
    }

    fn configure(&mut self, prompt: Prompt, model: Option<String>, call: Call, out: &mut Out) {
        let (request, interrupted) = (self.call(call, out), false);
        self.phase = Phase::Configuring {
            prompt,
            request,
            model,
            interrupted,
        };
    }

    fn start_turn(&mut self, prompt: Prompt, out: &mut Out) {
        if let Some(call) = self.settings.set_thinking(&mut out.events) {
            return self.configure(prompt, None, call, out);
        }
        let (input, is_command) = (prompt.id.clone(), prompt.command.is_some());
        let request = self.call(wire::prompt(prompt), out);
        self.phase = Phase::Running(Box::new(Turn::new(input, request, is_command)));
    }

    /// Input has joined as soon as it is written: from then on the model may act on it, so it
    /// must not run again even if the agent dies before it responds.
    fn steer(&mut self, out: &mut Out) {
        let Phase::Running(turn) = &mut self.phase else {
            return;
        };
        if !turn.tools.any_open() || turn.interrupted {
            return;
        }
        let steers = std::mem::take(&mut turn.steers);
        turn.requests
            .extend((self.last_request + 1..).take(steers.len()));
        for (input, text) in steers {
            self.call(wire::text(&text), out);
            out.emit(Event::Joined(input));
        }
    }

    pub(super) fn receive(&mut self, incoming: Incoming, out: &mut Out) -> Result<(), AgentError> {
        match incoming {
            Incoming::Notification { method, params } => {
                if method == "session/update"
                    && params["sessionId"] == self.session
                    && let Ok(update) = Update::deserialize(&params["update"])
                {
                    self.follow(update, out);
                }
            }
            Incoming::Request { id, method, params } => match method.as_str() {
                // The same request comes through the HTTP API, and is answered there.
                "session/request_permission" if self.api_directory.is_some() => {}
                "session/request_permission" => match &mut self.phase {
                    Phase::Running(turn) if !turn.interrupted => {
                        self.permissions
                            .ask(self.kind.profile(), turn, id, params, out)
                    }
                    _ => out.write(response(&id, None)),
                },
                _ => {
                    let why = format!("phonond does not support {method}");
                    out.write(rpc::failure(
                        &id,
                        &RpcError::new(rpc::METHOD_NOT_FOUND, why),
                    ));
                }
            },
            Incoming::Response { id, outcome } => {
                self.respond(id, outcome.map_err(detailed), out)?
            }
            Incoming::Skipped(bytes) => out.emit(Event::skipped_line(bytes)),
        }
        self.steer(out);
        Ok(())
    }

    fn follow(&mut self, update: Update, out: &mut Out) {
        let profile = self.kind.profile();
        if let Update::AgentMessageChunk(chunk) = &update
            && let Some(mode) = profile.announced_mode(&chunk.content.text)
        {
            return self.leave_mode(mode, out);
        }
        match (update, &mut self.phase) {
            (Update::Options(told), _) => {
                self.settings.adopt(&told);
                told.mode()
                    .into_iter()
                    .for_each(|mode| self.leave_mode(mode, out));
            }
            (Update::Commands { listed }, _) if self.api_directory.is_none() => {
                out.emit(Event::Commands(wire::commands(&listed, |name| {
                    profile.offers_command(name)
                })));
            }
            (Update::Mode { mode }, _) => self.leave_mode(&mode, out),
            (Update::Context { .. }, Phase::Compacting { .. })
                if profile.quirks().misreports_compaction => {}
            // Zero is what a failed request leaves.
            (Update::Context { used, size: window }, _) if used != Some(0) => {
                self.context_used = used;
                out.emit(Event::ContextUse { used, window });
            }
            (Update::AgentMessageChunk(chunk), Phase::Compacting { reply, .. }) => {
                let room = MAX_SUMMARY_BYTES.saturating_sub(reply.len());
                reply.push_str(fit::prefix(&chunk.content.text, room));
            }
            (update, Phase::Running(turn)) => {
                let mut events = Vec::new();
                turn.follow(profile, update, &mut events);
                for event in events {
                    // A call that has ended waits for no permission: the agent has given up on it.
                    if let Event::ToolResult { id, .. } = &event {
                        self.permissions.cancel(Some(id), out);
                    }
                    out.emit(event);
                }
            }
            _ => {}
        }
    }

    /// ACP does not say what a mode lets through unasked, so the agent may enter none by itself.
    fn leave_mode(&mut self, mode: &str, out: &mut Out) {
        if let Some(call) = self.settings.leave_mode(mode) {
            self.mode_request = Some(self.call(call, out));
            let mode = fit::prefix(mode, 100);
            out.emit(Event::Notice(format!("[the agent entered its mode {mode:?}, and is switched back so that its calls still ask]")));
        }
    }

    fn respond(
        &mut self,
        id: u64,
        response: Result<Value, RpcError>,
        out: &mut Out,
    ) -> Result<(), AgentError> {
        let profile = self.kind.profile();
        if self
            .mode_request
            .take_if(|request| *request == id)
            .is_some()
        {
            let stuck =
                |error| format!("the agent changed its mode, and cannot be switched back: {error}");
            return response.map(drop).map_err(stuck).map_err(AgentError::Other);
        }
        match std::mem::take(&mut self.phase) {
            Phase::Configuring {
                prompt,
                request,
                model,
                interrupted,
            } if request == id => {
                if model.is_some() && response.is_ok() && profile.quirks().reports_total_usage {
                    self.total_usage = None;
                }
                let outcome = match self.settings.changed(model, response) {
                    _ if interrupted => TurnOutcome::Interrupted,
                    Err(why) => TurnOutcome::Failed(why),
                    Ok(()) => {
                        self.start_turn(prompt, out);
                        return Ok(());
                    }
                };
                out.emit(Event::TurnEnded {
                    outcome,
                    usage: None,
                });
            }
            Phase::Running(mut turn) if turn.requests.contains(&id) => {
                turn.requests.retain(|request| *request != id);
                turn.respond(profile, response, &mut out.events);
                if turn.requests.is_empty() {
                    return self.end_turn(*turn, out);
                }
                self.phase = Phase::Running(turn);
            }
            Phase::Compacting {
                request,
                tokens_before,
                reply,
            } if request == id => {
                let done = response.map_err(|error| error.message);
                let done = done.and_then(|_| profile.compaction(reply, self.context_used));
                out.emit(Event::Compacted(done.map(|it| Compaction {
                    tokens_before,
                    ..it
                })));
                // The summary's tokens belong to no turn.
                self.count_tokens(out);
            }
            other => self.phase = other,
        }
        Ok(())
    }

    fn end_turn(&mut self, mut turn: Turn, out: &mut Out) -> Result<(), AgentError> {
        let (outcome, quirks) = (turn.outcome(), self.kind.profile().quirks());
        self.permissions.cancel(None, out);
        self.api_asks.forget(|_| true, &mut out.events);
        turn.tools
            .close_all(outcome == TurnOutcome::Completed, &mut out.events);
        out.events
            .extend(turn.steers.into_iter().map(|(id, _)| Event::Declined(id)));
        if quirks.hangs_after_failed_cancel && turn.interrupted && turn.failure.is_some() {
            // The turn ends with the process, so that the next one cannot be sent to it.
            return Err(AgentError::Other(
                "the agent needs a restart after this interrupt".into(),
            ));
        }
        if self.api_directory.is_some() {
            self.phase = Phase::Counting(outcome);
            self.count_tokens(out);
            return Ok(());
        }
        let mut usage = turn.usage.filter(|usage| *usage != Usage::default());
        if quirks.reports_total_usage {
            usage = usage.and_then(|total| self.usage_since_last_turn(total));
        }
        out.emit(Event::TurnEnded { outcome, usage });
        Ok(())
    }

    fn count_tokens(&self, out: &mut Out) {
        let session = self.session.clone();
        out.request(Request::TotalUsage { session });
    }

    fn usage_since_last_turn(&mut self, total: Usage) -> Option<Usage> {
        let before = self.total_usage.replace(total).unwrap_or_default();
        Some(since(total, before)).filter(|usage| *usage != Usage::default())
    }
}
