//! OpenAI Responses, for Codex.

use serde_json::{Value, json};

use super::{Format, INPUT_TOKENS, OUTPUT_TOKENS, Reply, fresh_id, typed_event};

pub struct Responses;

fn event(name: &str, data: Value) -> String {
    typed_event(&format!("response.{name}"), data)
}

fn message(id: &str, text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text}]);
    json!({"type": "message", "id": id, "role": "assistant", "content": content})
}

fn reasoning_events(thinking: &str) -> [String; 3] {
    let id = fresh_id("rs");
    let item = |summary| json!({"item": {"type": "reasoning", "id": id, "summary": summary}});
    [
        event("output_item.added", item(json!([]))),
        event(
            "reasoning_summary_text.delta",
            json!({"item_id": id, "summary_index": 0, "delta": thinking}),
        ),
        event(
            "output_item.done",
            item(json!([{"type": "summary_text", "text": thinking}])),
        ),
    ]
}

impl Format for Responses {
    fn events(reply: &Reply, _model: &str) -> (Vec<String>, Vec<String>) {
        let mut response = json!({"id": fresh_id("resp")});
        let mut before = vec![event("created", json!({"response": response}))];
        let mut after = Vec::new();
        before.extend(reply.thinking.iter().flat_map(|t| reasoning_events(t)));
        if !reply.text.is_empty() {
            let id = fresh_id("msg");
            let item = |text| json!({"item": message(&id, text)});
            let delta = |word| event("output_text.delta", json!({"item_id": id, "delta": word}));
            before.push(event("output_item.added", item("")));
            before.extend(reply.words().map(delta));
            after.push(event("output_item.done", item(&reply.text)));
        }
        if let Some((name, arguments)) = &reply.call {
            let mut item = json!({"call_id": fresh_id("call"), "name": name});
            if let Some((namespace, name)) = name.split_once('.') {
                (item["namespace"], item["name"]) = (json!(namespace), json!(name));
            }
            // Tools such as `apply_patch` take free text in place of an object.
            let (kind, field, input) = match arguments {
                Value::String(text) => ("custom_tool_call", "input", text.clone()),
                object => ("function_call", "arguments", object.to_string()),
            };
            item["type"] = json!(kind);
            item[field] = json!(input);
            after.push(event("output_item.done", json!({"item": item})));
        }
        response["usage"] = json!({
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        after.push(event("completed", json!({"response": response})));
        (before, after)
    }

    fn whole(text: &str, _model: &str) -> Value {
        json!({"id": fresh_id("resp"), "output": [message(&fresh_id("msg"), text)]})
    }
}
