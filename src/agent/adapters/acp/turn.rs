//! One ACP turn: what has been said in it, and what its end means.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::profile::Profile;
use super::tools::Tools;
use super::wire::{AUTHENTICATION_REQUIRED, Chunk, PromptResponse, Update};
use crate::agent::adapters::usage::{reason_of_status, reason_of_text};
use crate::agent::{Event, InputId, TurnOutcome};
use crate::protocol::fit;
use crate::protocol::stream::Usage;
use crate::protocol::usage::RefusalReason;
use crate::sys::rpc::RpcError;

const MAX_ERROR_BYTES: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// The prompt, until the agent shows that it has it.
    untaken: Option<InputId>,
    /// The `session/prompt` requests that have no response yet.
    pub requests: Vec<u64>,
    /// Input that waits for a tool call, so that an interrupt can still hand it back.
    pub steers: Vec<(InputId, String)>,
    pub tools: Tools,
    /// The id of the message being written, empty if the agent gives none. A tool call ends it.
    message: Option<String>,
    /// How the last message began, if it may turn out to be an error's text.
    possible_error: String,
    pub interrupted: bool,
    pub failure: Option<String>,
    /// What the code of the failure says of its cause.
    refusal: Option<RefusalReason>,
    /// The agent may answer a command without the model.
    is_command: bool,
    pub usage: Option<Usage>,
}

impl Turn {
    pub fn new(input: InputId, request: u64, is_command: bool) -> Self {
        Self {
            untaken: Some(input),
            requests: vec![request],
            is_command,
            ..Self::default()
        }
    }

    /// ACP has no receipt for a prompt, so the first sign of work is one.
    pub fn taken(&mut self, events: &mut Vec<Event>) {
        events.extend(self.untaken.take().map(Event::Taken));
    }

    pub fn follow(&mut self, profile: &dyn Profile, update: Update, events: &mut Vec<Event>) {
        match update {
            Update::AgentMessageChunk(chunk) => self.text(profile, chunk, events),
            Update::AgentThoughtChunk(chunk) => {
                self.taken(events);
                // Gemini heads each thought with its subject in bold, even an empty one.
                let text = chunk.content.text;
                let text = text.strip_prefix("****\n").unwrap_or(&text);
                events.push(Event::Thinking(text.into()));
            }
            Update::ToolCall(call) => {
                self.taken(events);
                let before = events.len();
                self.tools.update(profile, *call, events);
                if events.len() == before {
                    events.push(Event::Progress);
                } else {
                    self.message = None;
                }
            }
            _ => events.push(Event::Progress),
        }
    }

    fn text(&mut self, profile: &dyn Profile, chunk: Chunk, events: &mut Vec<Event>) {
        self.taken(events);
        if chunk.starts_over() && self.message.take().is_some() {
            events.push(Event::Retract);
        }
        let (mut text, id) = (chunk.content.text, chunk.message_id.unwrap_or_default());
        if self.message.as_ref() != Some(&id) {
            // The session puts its own blank line between messages.
            text = text.trim_start_matches('\n').into();
            if text.is_empty() {
                return;
            }
            if profile.quirks().leaves_edits_open {
                self.tools.close_all(true, events);
            }
            self.message = Some(id);
            self.possible_error.clear();
            events.push(Event::MessageStart);
        }
        if profile.quirks().replies_with_errors {
            let room = MAX_ERROR_BYTES.saturating_sub(self.possible_error.len());
            self.possible_error.push_str(fit::prefix(&text, room));
        }
        events.push(Event::Text(text));
    }

    /// Takes the response to one of its prompts.
    pub fn respond(
        &mut self,
        profile: &dyn Profile,
        response: Result<Value, RpcError>,
        events: &mut Vec<Event>,
    ) {
        let response = match response {
            Ok(result) => PromptResponse::deserialize(result).unwrap_or_default(),
            Err(error) => {
                // Gemini gives the provider's HTTP status as the code.
                self.refusal = match error.code {
                    AUTHENTICATION_REQUIRED => Some(RefusalReason::Login),
                    code => reason_of_status(code.unsigned_abs()),
                };
                return self.failure = Some(error.message);
            }
        };
        self.usage = response.usage.map(Usage::from);
        if response.stop_reason == "cancelled" {
            return self.interrupted = true;
        }
        self.taken(events);
        match response.stop_reason.as_str() {
            "refusal" => self.failure = Some("the agent refused to go on".into()),
            limit @ ("max_tokens" | "max_turn_requests") => {
                events.push(Event::Notice(format!(
                    "[the agent stopped at its limit: {limit}]"
                )));
            }
            _ if profile.quirks().replies_with_errors
                && self.usage.is_none()
                && !self.is_command =>
            {
                self.failure = Some(format!("the agent failed: {}", self.possible_error));
            }
            _ => {}
        }
    }

    /// A cancelled turn can end with any reason, or with an error.
    pub fn outcome(&self) -> TurnOutcome {
        match &self.failure {
            _ if self.interrupted => TurnOutcome::Interrupted,
            Some(why) => {
                TurnOutcome::failure(why.clone(), self.refusal.or(reason_of_text(why)), None)
            }
            None => TurnOutcome::Completed,
        }
    }
}
