//! OpenAI Chat Completions, for OpenCode, Hermes and OpenClaw.

use serde_json::{Value, json};

use super::{Format, INPUT_TOKENS, OUTPUT_TOKENS, Reply, data_event, fresh_id};

pub struct Chat;

fn completion(id: &str, model: &str, cached: u64, mut choice: Value) -> Value {
    let finished = choice["finish_reason"].is_string();
    let usage = json!({
        "prompt_tokens": INPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    choice["index"] = json!(0);
    json!({"id": id, "created": 0, "model": model, "choices": [choice], "usage": finished.then_some(usage)})
}

impl Format for Chat {
    fn events(reply: &Reply, model: &str) -> (Vec<String>, Vec<String>) {
        let id = fresh_id("chat");
        let chunk = |choice| data_event(completion(&id, model, reply.cached_tokens, choice));
        let delta = |delta| chunk(json!({"delta": delta}));

        let mut before = vec![delta(json!({"role": "assistant"}))];
        if let Some(thinking) = &reply.thinking {
            before.push(delta(json!({"reasoning_content": thinking})));
        }
        before.extend(reply.words().map(|word| delta(json!({"content": word}))));

        let mut after = Vec::new();
        let mut finish_reason = "stop";
        if let Some((name, arguments)) = &reply.call {
            after.push(delta(json!({"tool_calls": [{
                "index": 0,
                "id": fresh_id("call"),
                "type": "function",
                "function": {"name": name, "arguments": arguments.to_string()},
            }]})));
            finish_reason = "tool_calls";
        }
        after.push(chunk(json!({"delta": {}, "finish_reason": finish_reason})));
        after.push("data: [DONE]\n\n".into());
        (before, after)
    }

    fn whole(text: &str, model: &str) -> Value {
        let message = json!({"role": "assistant", "content": text});
        let choice = json!({"message": message, "finish_reason": "stop"});
        completion(&fresh_id("chat"), model, 0, choice)
    }
}
