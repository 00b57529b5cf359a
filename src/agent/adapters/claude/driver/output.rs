//! Text, thinking and tool calls.

use serde::{Deserialize, Serialize};

use super::{ClaudeDriver, Out, Turn};
use crate::agent::Event;
use crate::agent::adapters::claude::wire::{BlockKind, Kind, Message};

/// The ids of the messages that last had deltas. Those come again as a whole.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Streamed {
    text: Option<String>,
    /// The index of the first block with text in that message.
    text_block: u64,
    thinking: Option<String>,
}

impl ClaudeDriver {
    pub(super) fn stream_event(&mut self, message: Message<'_>, out: &mut Out) {
        let (Some(Turn::Reply(reply)), None) = (&mut self.turn, message.parent_tool_use_id) else {
            return;
        };
        let id = Some(message.api_message_id.unwrap_or_default());
        let event = message.event.unwrap_or_default();
        reply.count(&event);
        let delta = event.delta;
        // An interrupt abandons only the blocks after the text.
        let voids_text = message
            .abandoned_blocks
            .is_some_and(|blocks| blocks.from_block_index <= self.streamed.text_block);
        if voids_text && self.streamed.text == id {
            self.streamed.text = None;
            out.emit(Event::Retract);
        } else if let Some(text) = delta.text {
            if self.streamed.text != id {
                (self.streamed.text, self.streamed.text_block) =
                    (id, event.index.unwrap_or_default());
                out.emit(Event::MessageStart);
            }
            out.emit(Event::Text(text));
        } else if let Some(text) = delta.thinking {
            self.streamed.thinking = id;
            out.emit(Event::Thinking(text));
        } else {
            out.emit(Event::Progress);
        }
    }

    pub(super) fn whole_message(&mut self, message: Message<'_>, out: &mut Out) {
        if message.is_api_error_message == Some(true) {
            self.api_error(&message);
        }
        let mut content = message.message.unwrap_or_default();
        let id = Some(content.id.take().unwrap_or_default());
        match &mut self.turn {
            Some(Turn::Reply(_)) => {}
            // The first message after the boundary is the summary.
            Some(Turn::Compaction {
                result: Some(result),
                ..
            }) if result.summary.is_none() => {
                return result.summary = content.text();
            }
            _ => return,
        }
        // A sub-agent's words are for its parent, and an API error comes again in the result.
        let is_reply = message.kind == Kind::Assistant
            && message.parent_tool_use_id.is_none()
            && message.is_api_error_message != Some(true);
        for block in content.blocks() {
            match (block.kind, block.text, block.id) {
                (BlockKind::Text, Some(text), _) if is_reply && self.streamed.text != id => {
                    out.events.extend([Event::MessageStart, Event::Text(text)]);
                }
                (BlockKind::Thinking, Some(text), _)
                    if is_reply && self.streamed.thinking != id =>
                {
                    out.emit(Event::Thinking(text));
                }
                (BlockKind::ToolUse, _, Some(id)) => {
                    let (name, args) = (block.name.unwrap_or_default(), block.input);
                    self.background.tool_called(&id, &name);
                    out.emit(Event::ToolCall { id, name, args });
                }
                (BlockKind::ToolResult, _, Some(id)) => {
                    self.background.tool_returned(&id, message.tool_use_result);
                    let (ok, output) = (block.is_error != Some(true), block.content);
                    out.emit(Event::ToolResult { id, ok, output });
                }
                _ => {}
            }
        }
    }
}
