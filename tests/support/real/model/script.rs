use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::{Reply, UNSCRIPTED, fresh_id};

/// A list of replies waiting on the server. It prints as its cue.
pub struct Script {
    cue: String,
    stage: Arc<Stage>,
}

impl Script {
    /// The requests that this script's replies have answered.
    pub fn requests(&self) -> Vec<Request> {
        let mut requests = self.stage.requests();
        requests.retain(|request| request.answered_by.as_ref() == Some(&self.cue));
        requests
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().expect("the model was never asked")
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cue)
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub model: String,
    pub body: Arc<Value>,
    answered_by: Option<String>,
}

impl Request {
    /// Whether the text is anywhere in what the model was given, whatever the format.
    pub fn mentions(&self, text: &str) -> bool {
        fn holds(value: &Value, text: &str) -> bool {
            match value {
                Value::String(string) => string.contains(text),
                Value::Array(items) => items.iter().any(|item| holds(item, text)),
                Value::Object(fields) => fields.values().any(|field| holds(field, text)),
                _ => false,
            }
        }
        holds(&self.body, text)
    }

    fn offers_tools(&self) -> bool {
        // For its newer models, Codex sends them as the first item of the conversation.
        !(self.body["tools"][0].is_null() && self.body["input"][0]["tools"][0].is_null())
    }
}

#[derive(Default)]
pub(super) struct Stage {
    scripts: Mutex<Vec<(String, VecDeque<Reply>)>>,
    requests: Mutex<Vec<Request>>,
}

impl Stage {
    pub fn add(self: &Arc<Self>, replies: VecDeque<Reply>) -> Script {
        // Short, so that no CLI takes it for a secret and masks it.
        let cue = fresh_id("cue")[..12].to_owned();
        self.scripts.lock().push((cue.clone(), replies));
        Script {
            cue,
            stage: self.clone(),
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    /// Records a request and picks its reply.
    pub fn take(&self, model: &str, body: Value) -> Reply {
        let mut request = Request {
            model: model.into(),
            body: Arc::new(body),
            answered_by: None,
        };
        let mut scripts = self.scripts.lock();
        let cued = scripts.iter_mut().rfind(|(cue, _)| request.mentions(cue));
        let mut reply = Reply::say(UNSCRIPTED);
        if let Some((cue, replies)) = cued
            && request.offers_tools()
            && let Some(next) = replies.pop_front()
        {
            if next.status.is_some() && !next.passes {
                replies.push_front(next.clone());
            }
            request.answered_by = Some(cue.clone());
            reply = next;
        }
        self.requests.lock().push(request);
        reply
    }
}
