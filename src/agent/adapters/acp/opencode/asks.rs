//! OpenCode's requests for permission and its questions, and its count of tokens.
//!
//! They are taken from the HTTP API. Over ACP, a sub-agent's request and any question never
//! arrive, a refusal cannot carry a reason, and usage covers only a turn's last model call.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::api::{Api, EventLines};
use super::permissions::{Action, Judge, READING, Rule};
use crate::agent::adapters::acp::profile::Rules;
use crate::agent::{AgentError, AskId, Decision, Effect, Event, Question, ToolRequest};
use crate::protocol::stream::Usage;

#[derive(Deserialize)]
#[serde(tag = "type", content = "properties")]
pub enum Happening {
    #[serde(rename = "permission.asked")]
    Permission(PermissionRequest),
    #[serde(rename = "question.asked")]
    Questions { id: AskId, questions: Vec<Asked> },
    #[serde(
        rename = "permission.replied",
        alias = "question.replied",
        alias = "question.rejected"
    )]
    Settled {
        #[serde(rename = "requestID")]
        id: AskId,
    },
}

#[derive(Deserialize)]
pub struct PermissionRequest {
    id: AskId,
    permission: String,
    patterns: Vec<String>,
    #[serde(default)]
    metadata: Map<String, Value>,
    #[serde(default)]
    tool: Value,
}

#[derive(Deserialize)]
pub struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
    #[serde(default)]
    multiple: bool,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
}

#[derive(Deserialize)]
struct ListedAgent {
    permission: Vec<Rule>,
}

pub struct Asks {
    api: Api,
    events: EventLines,
    judge: Judge,
    session: String,
    waiting: HashSet<AskId>,
}

impl Asks {
    pub async fn follow(api: Api, rules: &Rules, session: &str) -> Result<Self, AgentError> {
        // The default agent is listed first.
        let agents: Vec<ListedAgent> = api.get("agent").await?;
        let in_force = agents.into_iter().next().map(|agent| agent.permission);
        Ok(Self {
            events: api.events().await?,
            api,
            judge: Judge::new(rules, in_force.unwrap_or_default()),
            session: session.into(),
            waiting: HashSet::new(),
        })
    }

    /// `None` once the stream has ended. Cancel-safe.
    pub async fn next(&mut self) -> Option<Happening> {
        loop {
            let line = self.events.next_line().await.ok()??;
            let data = line.strip_prefix("data:").map(crate::sys::rpc::well_formed);
            if let Some(Ok(happening)) = data.map(|data| serde_json::from_str(&data)) {
                return Some(happening);
            }
        }
    }

    /// What the session should hear of it.
    pub async fn take(&mut self, happening: Happening) -> Option<Event> {
        match happening {
            Happening::Permission(request) => {
                let id = request.id.clone();
                self.waiting.insert(id.clone());
                let decision = match self.judge.decide(&request.permission, &request.patterns) {
                    Action::Ask => return Some(Event::Ask(id, Box::new(request.into()))),
                    Action::Allow => Decision::Allow,
                    Action::Deny => Decision::Refuse {
                        reason: "The owner's OpenCode settings forbid this.".into(),
                    },
                };
                self.decide(&id, decision).await;
                None
            }
            Happening::Questions { id, questions } => {
                self.waiting.insert(id.clone());
                let questions = questions.into_iter().map(|asked| Question {
                    text: asked.question,
                    options: asked.options.into_iter().map(|it| it.label).collect(),
                    multiple: asked.multiple,
                });
                Some(Event::Questions(id, questions.collect()))
            }
            Happening::Settled { id } => self.waiting.take(&id).map(Event::Withdrawn),
        }
    }

    pub async fn decide(&mut self, id: &AskId, decision: Decision) {
        // After a refusal with no message, OpenCode would end the turn.
        let refusal =
            |reason: &str| json!({"reply": "reject", "message": format!("Refused. {reason}")});
        let reply = match decision {
            Decision::Allow => json!({"reply": "once"}),
            Decision::Modify(_) => refusal("It may not run with these arguments."),
            Decision::Refuse { reason } => refusal(&reason),
        };
        self.settle(id, &format!("permission/{id}/reply"), &reply)
            .await;
    }

    pub async fn answer(&mut self, id: &AskId, answers: Option<Vec<Vec<String>>>) {
        // With no answers the model goes on, whereas a rejection would end the turn.
        let reply = json!({"answers": answers.unwrap_or_default()});
        self.settle(id, &format!("question/{id}/reply"), &reply)
            .await;
    }

    async fn settle(&mut self, id: &AskId, path: &str, reply: &Value) {
        // Refusing one request settles the others too, so a reply can come too late.
        if self.waiting.remove(id)
            && let Err(error) = self.api.post(path, reply).await
        {
            tracing::debug!(%error, "OpenCode no longer waits for an answer");
        }
    }

    /// Forgets what a turn that is over left unanswered.
    pub fn abandon(&mut self) -> impl Iterator<Item = Event> {
        self.waiting.drain().map(Event::Withdrawn)
    }

    /// The conversation's tokens so far.
    pub async fn total_usage(&mut self) -> Option<Usage> {
        let path = format!("session/{}", self.session);
        let session: Value = self.api.get(&path).await.ok()?;
        let tokens = session.get("tokens")?;
        let sum = |paths: &[&str]| {
            let counts = paths.iter().filter_map(|at| tokens.pointer(at)?.as_u64());
            counts.fold(0, u64::saturating_add)
        };
        Some(Usage {
            input_tokens: sum(&["/input", "/cache/read", "/cache/write"]),
            output_tokens: sum(&["/output", "/reasoning"]),
        })
    }
}

impl From<PermissionRequest> for ToolRequest {
    fn from(request: PermissionRequest) -> Self {
        let mut args = request.metadata;
        let named = |key| args.get(key).and_then(Value::as_str).map(String::from);
        let effect = match request.permission.as_str() {
            "bash" => Effect::Command(named("command").unwrap_or(request.patterns.join("\n"))),
            "edit" => Effect::FileWrite(named("filepath")),
            "webfetch" | "websearch" => Effect::Network(named("url")),
            reading if READING.contains(&reading) => Effect::Read(None),
            _ => Effect::Other,
        };
        // For some tools, nothing else says what they are about to touch.
        args.insert("patterns".into(), request.patterns.into());
        Self {
            tool: request.permission,
            call_id: request.tool["callID"].as_str().map(String::from),
            effect,
            args: args.into(),
        }
    }
}
