//! Sessions and turns, as a tenant sees them.

use serde_json::{Value, json};

use super::claude::{AGENT, prompt};
use super::script::Step;
use super::tenant::{RpcError, Tenant};
use super::wait::{until, until_some};

/// The string in a JSON value, which must be one.
#[track_caller]
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => panic!("{other} is not a string"),
    }
}

/// `defaults`, with the members of `more` put over its own.
pub fn merged(mut defaults: Value, more: Value) -> Value {
    if let (Value::Object(defaults), Value::Object(more)) = (&mut defaults, more) {
        defaults.extend(more);
    }
    defaults
}

impl Tenant {
    /// Creates a git project, and gives `{projectId, path, ...}`.
    pub async fn project(&self, name: &str) -> Value {
        self.call("project.create", json!({"name": name})).await["project"].take()
    }

    /// Creates a session of the fake agent in a new project.
    pub async fn session(&self) -> Session {
        self.session_with(json!({})).await
    }

    /// As [`Self::session`], with more or other `session.create` params.
    pub async fn session_with(&self, params: Value) -> Session {
        let mut params = merged(json!({"agent": AGENT, "model": "default"}), params);
        if params["project"].is_null() {
            let project = json!({"name": format!("p{:x}", fastrand::u64(..)), "git": false});
            params["project"] =
                self.call("project.create", project).await["project"]["projectId"].take();
        }
        let created = self.call("session.create", params).await;
        self.session_by_id(&text(&created["sessionId"]))
    }

    pub fn session_by_id(&self, id: &str) -> Session {
        Session {
            id: id.into(),
            tenant: self.clone(),
        }
    }
}

#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub tenant: Tenant,
}

impl Session {
    /// As [`Tenant::call`], with `sessionId` filled in.
    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.tenant.call(method, self.own(params)).await
    }

    pub async fn try_call(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        self.tenant.try_call(method, self.own(params)).await
    }

    pub async fn refused(&self, app_code: &str, method: &str, params: Value) -> RpcError {
        self.tenant
            .refused(app_code, method, self.own(params))
            .await
    }

    pub async fn status(&self) -> Value {
        self.call("session.status", json!({})).await
    }

    pub async fn send(&self, steps: impl Into<Vec<Step>>) -> Turn {
        self.send_with(steps, json!({})).await
    }

    pub async fn send_with(&self, steps: impl Into<Vec<Step>>, params: Value) -> Turn {
        self.send_text(&prompt(steps), params).await
    }

    pub async fn send_text(&self, input: &str, params: Value) -> Turn {
        self.turn(
            self.call("session.send", merged(json!({"input": input}), params))
                .await,
        )
    }

    /// Sends, and waits for the terminal event.
    pub async fn run(&self, steps: impl Into<Vec<Step>>) -> Value {
        self.send(steps).await.end().await
    }

    /// The turn that a reply or an event names in its `turnId`.
    pub fn turn(&self, reply: Value) -> Turn {
        Turn {
            id: text(&reply["turnId"]),
            reply,
            session: self.clone(),
        }
    }

    /// The events so far, in order and without repeats.
    pub fn events(&self) -> Vec<Value> {
        self.look(<[Value]>::to_vec)
    }

    /// Waits for the first event that fits.
    pub async fn event_where(&self, fits: impl Fn(&Value) -> bool) -> Value {
        until_some("a fitting event", || {
            self.look(|events| events.iter().find(|event| fits(event)).cloned())
        })
        .await
    }

    fn look<T>(&self, look: impl FnOnce(&[Value]) -> T) -> T {
        self.tenant
            .read(|record| look(record.events.get(&self.id).map_or(&[], Vec::as_slice)))
    }

    fn own(&self, params: Value) -> Value {
        merged(json!({"sessionId": self.id}), params)
    }
}

#[derive(Clone)]
pub struct Turn {
    pub id: String,
    /// The result of `session.send`.
    pub reply: Value,
    pub session: Session,
}

impl Turn {
    /// Waits for the terminal event.
    pub async fn end(&self) -> Value {
        until_some(&format!("the end of turn {}", self.id), || self.ended()).await
    }

    pub fn ended(&self) -> Option<Value> {
        let key = (self.session.id.clone(), self.id.clone());
        self.session.tenant.read(|record| {
            // A gap would otherwise show only as a terminal event that never comes.
            assert_eq!(
                record.violations.first(),
                None,
                "the stream broke its rules"
            );
            record.ends.get(&key).cloned()
        })
    }

    /// Waits for the first event.
    pub async fn streaming(&self) {
        let has_begun = |events: &[Value]| events.iter().any(|event| event["turnId"] == self.id);
        until(&format!("an event of turn {}", self.id), || {
            self.session.look(has_begun)
        })
        .await;
    }

    pub fn events(&self) -> Vec<Value> {
        self.session.look(|events| {
            events
                .iter()
                .filter(|event| event["turnId"] == self.id)
                .cloned()
                .collect()
        })
    }

    /// The `type` of each event so far.
    pub fn types(&self) -> Vec<String> {
        self.events()
            .iter()
            .map(|event| text(&event["type"]))
            .collect()
    }

    /// The agent's `message` events so far, joined.
    pub fn text(&self) -> String {
        let events = self.events();
        let messages = events
            .iter()
            .filter(|event| event["type"] == "message" && event["role"] != "system");
        messages.map(|event| text(&event["text"])).collect()
    }
}
