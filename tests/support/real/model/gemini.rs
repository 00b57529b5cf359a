//! Google's `generateContent`, for Gemini CLI.

use serde_json::{Value, json};

use super::{Format, INPUT_TOKENS, OUTPUT_TOKENS, Reply, data_event};

pub struct Gemini;

fn partial(part: Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
}

fn last(part: Value) -> Value {
    let mut response = partial(part);
    response["candidates"][0]["finishReason"] = json!("STOP");
    response["usageMetadata"] = json!({
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    response
}

impl Format for Gemini {
    fn events(reply: &Reply, _model: &str) -> (Vec<String>, Vec<String>) {
        let thought = reply.thinking.iter();
        let before = thought
            .map(|text| json!({"text": text, "thought": true}))
            .chain(reply.words().map(|word| json!({"text": word})))
            .map(|part| data_event(partial(part)));
        let closing = match &reply.call {
            Some((name, arguments)) => json!({"functionCall": {"name": name, "args": arguments}}),
            None => json!({"text": ""}),
        };
        let mut closing = last(closing);
        closing["usageMetadata"]["cachedContentTokenCount"] = json!(reply.cached_tokens);
        (before.collect(), vec![data_event(closing)])
    }

    fn whole(text: &str, _model: &str) -> Value {
        last(json!({"text": text}))
    }
}
