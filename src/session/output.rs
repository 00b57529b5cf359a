//! Turns what an agent says into events that fit a frame, and keeps the reply for the last one.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::journal::{self, Journal};
use super::turns::Ending;
use crate::protocol::fit;
use crate::protocol::params::MAX_ID_BYTES;
use crate::protocol::session::{Role, Verbosity};
use crate::protocol::stream::{Body, TurnStatus, Usage};
use crate::store::TurnRecord;

/// Text past this is still streamed and stored, but is not searched for directives.
pub const MAX_REPLY_BYTES: usize = 16 << 20;

/// The names of open calls are in every checkpoint. The result of a further one has no name.
const MAX_OPEN_CALLS: usize = 1024;
const MAX_WAITING_NOTICES: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    /// A checkpoint leaves it out: the transcript has it, with the `retracted` parts.
    #[serde(skip)]
    reply: String,
    /// Each is a range of the reply as it stood when the range was cut.
    retracted: Vec<Range<usize>>,
    message_start: usize,
    begins_message: bool,
    /// The names of the calls that have no result yet. One may outlast its turn.
    tool_names: BTreeMap<String, String>,
    /// Notices that came between turns wait for the next.
    notices: Vec<String>,
}

/// Where events go, and how large they may be.
pub struct Sink<'a> {
    pub journal: &'a mut Journal,
    pub turn: Option<&'a TurnRecord>,
    pub budget: usize,
}

impl Sink<'_> {
    fn put(&mut self, body: &Body) {
        self.journal.record(self.turn, body);
    }

    pub fn thinking(&mut self, text: &str) {
        for piece in fit::pieces(text, self.budget) {
            self.put(&Body::Thinking {
                text: piece.into(),
                delta: true,
            });
        }
    }

    fn notice(&mut self, mut text: String) {
        fit::cut(&mut text, self.budget);
        self.put(&journal::notice(text));
    }
}

impl Output {
    /// Takes up the reply from all the text that the turn has streamed.
    pub fn restore_reply(&mut self, streamed: String) {
        self.reply = streamed;
        for range in &self.retracted {
            if self.reply.get(range.clone()).is_some() {
                self.reply.replace_range(range.clone(), "");
            }
        }
        self.message_start = self.reply.floor_char_boundary(self.message_start);
    }

    pub fn notice(&mut self, text: String, mut sink: Sink) {
        match sink.turn {
            Some(_) => sink.notice(text),
            None if self.notices.len() < MAX_WAITING_NOTICES => self.notices.push(text),
            None => {}
        }
    }

    pub fn flush_notices(&mut self, mut sink: Sink) {
        self.notices.drain(..).for_each(|text| sink.notice(text));
    }

    /// The process is gone, and no more results will come.
    pub fn forget_calls(&mut self) {
        self.tool_names.clear();
    }

    pub fn start_message(&mut self) {
        self.message_start = self.reply.len();
        self.begins_message = true;
    }

    pub fn retract_message(&mut self, mut sink: Sink) {
        let bytes = self.reply.len().saturating_sub(self.message_start);
        if bytes > 0 {
            sink.put(&Body::Retract { bytes });
        }
        self.retracted.push(self.message_start..self.reply.len());
        self.reply.truncate(self.message_start);
        self.begins_message = true;
    }

    pub fn text(&mut self, mut text: String, mut sink: Sink) {
        let Some(turn) = sink.turn.filter(|_| !text.is_empty()) else {
            return;
        };
        let runs_on = self.reply.ends_with(|last: char| !last.is_whitespace());
        if std::mem::take(&mut self.begins_message) && runs_on {
            text.insert_str(0, "\n\n");
        }
        if self.reply.len() < MAX_REPLY_BYTES {
            self.reply.push_str(&text);
        }
        for piece in fit::pieces(&text, sink.budget) {
            sink.put(&Body::Message {
                role: Role::Assistant,
                text: piece.into(),
                delta: true,
            });
            if turn.verbosity == Verbosity::Trace {
                sink.put(&Body::Token { text: piece.into() });
            }
        }
    }

    pub fn tool_call(&mut self, mut id: String, mut name: String, mut args: Value, mut sink: Sink) {
        fit::cut(&mut id, MAX_ID_BYTES);
        fit::cut(&mut name, MAX_ID_BYTES);
        fit::shrink(&mut args, sink.budget);
        if self.tool_names.len() < MAX_OPEN_CALLS {
            self.tool_names.insert(id.clone(), name.clone());
        }
        sink.put(&Body::ToolCall {
            tool_name: name,
            tool_call_id: id,
            args,
        });
    }

    pub fn tool_result(&mut self, mut id: String, ok: bool, mut output: Value, mut sink: Sink) {
        fit::cut(&mut id, MAX_ID_BYTES);
        fit::shrink(&mut output, sink.budget);
        let tool_name = self
            .tool_names
            .remove(&id)
            .unwrap_or_else(|| "unknown".into());
        sink.put(&Body::ToolResult {
            tool_name,
            tool_call_id: id,
            ok,
            output,
        });
    }

    pub fn reply(&self) -> &str {
        &self.reply
    }

    /// The whole reply of the turn that ends.
    pub fn take_reply(&mut self) -> String {
        (self.message_start, self.begins_message) = (0, false);
        self.retracted.clear();
        std::mem::take(&mut self.reply)
    }
}

pub fn terminal_event(
    ending: Ending,
    mut text: String,
    usage: Option<Usage>,
    budget: usize,
) -> Body {
    let Ending {
        status,
        mut reason,
        code,
        refusal,
    } = ending;
    if matches!(status, TurnStatus::Failed | TurnStatus::Timeout) {
        let mut message = reason.unwrap_or_default();
        fit::cut(&mut message, budget);
        return Body::Error {
            message,
            app_code: code,
            refusal,
            usage,
            changes: None,
            status,
        };
    }
    if let Some(reason) = &mut reason {
        fit::cut(reason, budget / 4);
    }
    fit::cut(&mut text, budget - fit::json_len(&reason));
    Body::Result {
        text,
        usage,
        status,
        reason,
        changes: None,
    }
}
