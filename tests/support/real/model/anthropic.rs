//! Anthropic Messages, for Claude Code.

use serde_json::{Value, json};

use super::{Format, INPUT_TOKENS, OUTPUT_TOKENS, Reply, fresh_id, typed_event};

pub struct Messages;

/// Writes content blocks. Each is closed when the next one opens.
#[derive(Default)]
struct Blocks {
    events: Vec<String>,
    index: Option<usize>,
}

impl Blocks {
    fn emit(&mut self, name: &str, mut data: Value) {
        data["index"] = json!(self.index);
        self.events.push(typed_event(name, data));
    }

    fn open(&mut self, block: Value) {
        self.close();
        self.index = Some(self.index.map_or(0, |index| index + 1));
        self.emit("content_block_start", json!({"content_block": block}));
    }

    fn delta(&mut self, kind: &str, field: &str, piece: &str) {
        let delta = json!({"type": kind, field: piece});
        self.emit("content_block_delta", json!({"delta": delta}));
    }

    fn close(&mut self) {
        if self.index.is_some() {
            self.emit("content_block_stop", json!({}));
        }
    }
}

fn message(model: &str) -> Value {
    json!({
        "id": fresh_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
    })
}

impl Format for Messages {
    fn events(reply: &Reply, model: &str) -> (Vec<String>, Vec<String>) {
        let mut blocks = Blocks::default();
        let mut start = json!({"message": message(model)});
        let usage = &mut start["message"]["usage"];
        usage["input_tokens"] = json!(INPUT_TOKENS - reply.cached_tokens);
        usage["cache_read_input_tokens"] = json!(reply.cached_tokens);
        blocks.events.push(typed_event("message_start", start));
        if let Some(thinking) = &reply.thinking {
            blocks.open(json!({"type": "thinking", "thinking": ""}));
            blocks.delta("thinking_delta", "thinking", thinking);
            blocks.delta("signature_delta", "signature", "unsigned");
        }
        if !reply.text.is_empty() {
            blocks.open(json!({"type": "text", "text": ""}));
        }
        for word in reply.words() {
            blocks.delta("text_delta", "text", word);
        }
        let before = std::mem::take(&mut blocks.events);

        let mut stop_reason = "end_turn";
        if let Some((name, arguments)) = &reply.call {
            let id = fresh_id("toolu");
            blocks.open(json!({"type": "tool_use", "id": id, "name": name, "input": {}}));
            blocks.delta("input_json_delta", "partial_json", &arguments.to_string());
            stop_reason = "tool_use";
        }
        blocks.close();
        let end = json!({
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        });
        blocks.events.push(typed_event("message_delta", end));
        blocks.events.push(typed_event("message_stop", json!({})));
        (before, blocks.events)
    }

    fn whole(text: &str, model: &str) -> Value {
        let mut message = message(model);
        message["content"] = json!([{"type": "text", "text": text}]);
        message["stop_reason"] = json!("end_turn");
        message
    }
}
