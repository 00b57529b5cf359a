//! One ACP turn: what has been said in it, and what its end means.

use serde::Deserialize;
use serde_json::Value;

use super::Profile;
use super::client::detailed;
use super::tools::Tools;
use super::wire::{Chunk, PromptResponse, Update};
use crate::agent::{Event, InputId, TurnOutcome};
use crate::protocol::fit;
use crate::protocol::stream::Usage;
use crate::sys::rpc::RpcError;

/// Of a message that may turn out to be an error's text.
const REMEMBERED_BYTES: usize = 2000;

pub struct Turn {
    profile: Profile,
    /// The prompt, until the agent shows that it has it.
    untaken: Option<InputId>,
    /// The `session/prompt` requests that have no response yet, each with the input that it joins.
    requests: Vec<(u64, Option<InputId>)>,
    /// Input that waits for a tool call, so that an interrupt can still hand it back.
    pub steers: Vec<(InputId, String)>,
    pub tools: Tools,
    /// The id, if the agent gives one, of the message being written. A tool call ends it.
    message: Option<Option<String>>,
    last_words: String,
    pub interrupted: bool,
    failure: Option<String>,
    pub usage: Option<Usage>,
}

impl Turn {
    pub fn new(profile: Profile, input: InputId, request: u64) -> Self {
        Self {
            profile,
            untaken: Some(input),
            requests: vec![(request, None)],
            steers: Vec::new(),
            tools: Tools::new(profile),
            message: None,
            last_words: String::new(),
            interrupted: false,
            failure: None,
            usage: None,
        }
    }

    pub fn join(&mut self, input: InputId, request: u64) {
        self.requests.push((request, Some(input)));
    }

    pub fn is_over(&self) -> bool {
        self.requests.is_empty()
    }

    /// ACP has no receipt for a prompt, so the first sign of work is one.
    pub fn taken(&mut self) -> Option<Event> {
        self.untaken.take().map(Event::Taken)
    }

    pub fn follow(&mut self, update: Update) -> Vec<Event> {
        let events = match update {
            Update::AgentMessageChunk(chunk) => self.text(chunk),
            Update::AgentThoughtChunk(chunk) => {
                // Gemini heads each thought with its subject in bold, even an empty one.
                let text = chunk.content.text;
                let text = text.strip_prefix("****\n").unwrap_or(&text);
                vec![Event::Thinking(text.into())]
            }
            Update::ToolCall(call) => {
                let events = self.tools.update(*call);
                if events.is_empty() {
                    vec![Event::Progress]
                } else {
                    self.message = None;
                    events
                }
            }
            Update::Context { .. } | Update::Other => return vec![Event::Progress],
        };
        self.taken().into_iter().chain(events).collect()
    }

    fn text(&mut self, chunk: Chunk) -> Vec<Event> {
        let mut events = Vec::new();
        if chunk.starts_over() && self.message.take().is_some() {
            events.push(Event::Retract);
        }
        let mut text = chunk.content.text;
        if self.message.as_ref() != Some(&chunk.message_id) {
            // The session puts its own blank line between messages.
            text = text.trim_start_matches('\n').into();
            if text.is_empty() {
                return events;
            }
            if self.profile == Profile::Hermes {
                // It reports no end for an edit. The model speaks again, so the edit is over.
                events.extend(self.tools.close_all(true));
            }
            self.message = Some(chunk.message_id);
            self.last_words.clear();
            events.push(Event::MessageStart);
        }
        let room = REMEMBERED_BYTES - self.last_words.len();
        self.last_words.push_str(fit::prefix(&text, room));
        events.push(Event::Text(text));
        events
    }

    /// A response to a request that is not this turn's changes nothing.
    pub fn respond(&mut self, request: u64, outcome: Result<Value, RpcError>) -> Vec<Event> {
        let Some(at) = self.requests.iter().position(|(id, _)| *id == request) else {
            return Vec::new();
        };
        let joined = self.requests.remove(at).1.map(Event::Joined);
        let response = match outcome {
            Ok(result) => PromptResponse::deserialize(result).unwrap_or_default(),
            Err(error) => {
                self.failure = Some(detailed(error).message);
                return joined.into_iter().collect();
            }
        };
        self.usage = response.usage.map(Usage::from);
        let mut events = Vec::new();
        match response.stop_reason.as_str() {
            "cancelled" => {
                self.interrupted = true;
                return joined.into_iter().collect();
            }
            "refusal" => self.failure = Some("the agent refused to go on".into()),
            "max_tokens" | "max_turn_requests" => events.push(Event::Notice(format!(
                "[the agent stopped at its limit: {}]",
                response.stop_reason
            ))),
            // Hermes passes a provider's error off as a reply. Only the missing usage tells.
            _ if self.profile == Profile::Hermes && self.usage.is_none() => {
                self.failure = Some(format!("Hermes failed: {}", self.last_words));
            }
            _ => {}
        }
        self.taken()
            .into_iter()
            .chain(joined)
            .chain(events)
            .collect()
    }

    /// After a cancel that fails, Hermes would queue every later prompt for ever.
    pub fn has_wedged_the_agent(&self) -> bool {
        self.profile == Profile::Hermes && self.interrupted && self.failure.is_some()
    }

    /// A cancelled turn can end with any reason, or with an error.
    pub fn outcome(&self) -> TurnOutcome {
        match &self.failure {
            _ if self.interrupted => TurnOutcome::Interrupted,
            Some(why) => TurnOutcome::Failed(why.clone()),
            None => TurnOutcome::Completed,
        }
    }
}
