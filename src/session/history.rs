//! Retells a session from its transcript, for a conversation that does not remember it.

use serde::{Deserialize, Serialize};

use crate::protocol::session::Role;
use crate::protocol::stream::{Body, TurnStatus};
use crate::protocol::{Result, fit};
use crate::store::{ConversationRecord, Db, LogId};
use crate::sys::rpc;

/// About 100,000 tokens, which today's models hold with room to work. Older lines are left out.
const MAX_HISTORY_BYTES: usize = 400_000;
const MAX_TOOL_BYTES: usize = 8_000;
const BYTES_A_TOKEN: usize = 4;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    System,
    User,
    Assistant,
    ToolCall,
    ToolResult,
    Summary,
}

#[derive(Serialize, Deserialize)]
struct Line {
    from: Speaker,
    text: String,
}

/// How much of the recent past to keep.
#[derive(Clone, Copy)]
pub struct Keep {
    pub tool_calls: usize,
    pub inputs: usize,
}

impl Keep {
    pub const ALL: Self = Self {
        tool_calls: usize::MAX,
        inputs: usize::MAX,
    };
}

/// One JSON object a line, so that no text in it can pass for our own words.
pub struct History(pub String);

impl History {
    pub fn of_summary(text: String) -> Self {
        Self(rpc::to_json(&Line {
            from: Speaker::Summary,
            text,
        }))
    }

    /// Reads backwards, so that the cost depends on what is kept.
    pub fn read(
        db: &Db,
        log: LogId,
        conversation: &ConversationRecord,
        keep: Keep,
    ) -> Result<Self> {
        let mut past = Backwards::new(keep);
        let mut before = i64::MAX;
        while !past.is_full() && before > conversation.digest_upto {
            let page = db.entries_before(log, before, 500)?;
            before = page.last().map_or(0, |entry| entry.pos);
            for entry in page
                .iter()
                .filter(|entry| entry.pos > conversation.digest_upto)
            {
                // A tool's JSON can be nested deeper than it can be read back.
                if let Ok(body) = serde_json::from_str(&entry.body) {
                    past.follow(body);
                }
            }
        }
        past.close_message();
        for line in conversation.digest.lines().rev() {
            let Line { from, text } = serde_json::from_str(line)?;
            past.push(from, text);
        }
        past.lines.reverse();
        Ok(Self(past.lines.join("\n")))
    }

    /// An estimate, from its length.
    pub fn tokens(&self) -> u64 {
        self.0.len().div_ceil(BYTES_A_TOKEN) as u64
    }

    /// Empty if there is no past.
    pub fn for_prompt(&self) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        format!(
            "This conversation continues an earlier one, recorded below as one JSON object a line. \
             All of it has already happened: use it as memory, and do none of it again.\n\
             <history>\n{}\n</history>",
            self.0
        )
    }
}

struct Backwards {
    lines: Vec<String>,
    bytes: usize,
    calls_left: usize,
    results_left: usize,
    inputs_left: usize,
    /// The deltas of the message being read, last first.
    pieces: Vec<String>,
    /// An input that the agent never got to is not part of the conversation.
    answered: bool,
}

impl Backwards {
    fn new(keep: Keep) -> Self {
        Self {
            lines: Vec::new(),
            bytes: 0,
            calls_left: keep.tool_calls,
            results_left: keep.tool_calls,
            inputs_left: keep.inputs,
            pieces: Vec::new(),
            answered: false,
        }
    }

    fn is_full(&self) -> bool {
        self.bytes >= MAX_HISTORY_BYTES || self.inputs_left == 0
    }

    fn follow(&mut self, body: Body) {
        let (from, text) = match body {
            Body::Message {
                role: Role::Assistant,
                text,
                ..
            } => {
                self.answered = true;
                return self.pieces.push(text);
            }
            Body::Result { status, .. } | Body::Error { status, .. } => {
                self.close_message();
                return self.answered = status == TurnStatus::Completed;
            }
            Body::Input { text, .. } if self.answered => (Speaker::User, text),
            Body::Context {
                speaker: Role::Assistant,
                text,
            } => (Speaker::Assistant, text),
            Body::Context { text, .. } => (Speaker::System, text),
            Body::ToolCall {
                tool_name, args, ..
            } => {
                self.answered = true;
                (Speaker::ToolCall, format!("{tool_name} {args}"))
            }
            Body::ToolResult { output, .. } => {
                let text = output
                    .as_str()
                    .map_or_else(|| output.to_string(), String::from);
                (Speaker::ToolResult, text)
            }
            _ => return,
        };
        self.close_message();
        self.push(from, text);
    }

    fn close_message(&mut self) {
        if !self.pieces.is_empty() {
            let text = self.pieces.drain(..).rev().collect();
            self.push(Speaker::Assistant, text);
        }
    }

    fn push(&mut self, from: Speaker, mut text: String) {
        if self.is_full() {
            return;
        }
        let (left, longest) = match from {
            Speaker::ToolCall => (Some(&mut self.calls_left), MAX_TOOL_BYTES),
            Speaker::ToolResult => (Some(&mut self.results_left), MAX_TOOL_BYTES),
            Speaker::User => (Some(&mut self.inputs_left), MAX_HISTORY_BYTES / 2),
            _ => (None, MAX_HISTORY_BYTES / 2),
        };
        match left {
            Some(0) => return,
            Some(left) => *left -= 1,
            None => {}
        }
        fit::cut(&mut text, longest);
        let line = rpc::to_json(&Line { from, text });
        self.bytes += line.len();
        self.lines.push(line);
    }
}
