//! OpenCode's open requests for permission, and its questions. No I/O.
//!
//! They come from the HTTP API. Over ACP, a sub-agent's request and any question never arrive,
//! and a refusal cannot carry a reason.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::rules::{Action, READING};
use crate::agent::adapters::patch;
use crate::agent::{
    AskId, Choice, Decision, Effect, Event, FileChange, FileEdit, Question, ToolRequest,
};

#[derive(Deserialize)]
pub struct PermissionRequest {
    pub id: AskId,
    pub permission: String,
    pub patterns: Vec<String>,
    #[serde(default)]
    metadata: Map<String, Value>,
    #[serde(default)]
    tool: Value,
}

impl PermissionRequest {
    /// Whether it grants no more than a look into `directory`. After `external_directory`, an
    /// edit or a command still asks for itself.
    pub fn only_reads(&self, directory: &str, worktree: &Path) -> bool {
        let is_inside = |pattern: &String| {
            let mut path = PathBuf::new();
            for part in worktree.join(pattern).components() {
                match part {
                    Component::ParentDir => drop(path.pop()),
                    name => path.push(name),
                }
            }
            path.starts_with(directory)
        };
        matches!(self.permission.as_str(), "external_directory" | "read")
            && !self.patterns.is_empty()
            && self.patterns.iter().all(is_inside)
    }

    /// A patch lists its `files`. Any other edit has one file and its diff.
    fn edits(&self) -> Option<Vec<FileEdit>> {
        let Some(files) = self.metadata.get("files") else {
            let text = |key| self.metadata.get(key)?.as_str();
            return Some(patch::unified(text("filepath")?, None, text("diff")?));
        };
        let mut edits = Vec::new();
        for file in files.as_array()? {
            let path = file["filePath"].as_str()?;
            edits.extend(if file["type"] == "delete" {
                let (path, change) = (path.into(), FileChange::Delete);
                vec![FileEdit { path, change }]
            } else {
                let diff = file["patch"].as_str().or(file["diff"].as_str())?;
                patch::unified(path, file["movePath"].as_str(), diff)
            });
        }
        Some(edits)
    }
}

#[derive(Deserialize)]
pub struct QuestionRequest {
    pub id: AskId,
    questions: Vec<Asked>,
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    options: Value,
    #[serde(default)]
    multiple: bool,
}

pub enum Ask {
    /// With what the owner's rules say of it.
    Permission(PermissionRequest, Action),
    Questions(QuestionRequest),
}

impl Ask {
    fn id(&self) -> &AskId {
        match self {
            Self::Permission(request, _) => &request.id,
            Self::Questions(request) => &request.id,
        }
    }
}

/// A POST that settles an ask.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub path: String,
    pub body: Value,
}

/// Each ask keeps its reply until OpenCode confirms it, since a restart can lose the POST.
#[derive(Default, Serialize, Deserialize)]
pub struct Asks(BTreeMap<AskId, Option<Reply>>);

impl Asks {
    /// Puts a new ask to the session, or returns the reply that it already has.
    pub fn raise(&mut self, ask: Ask, events: &mut Vec<Event>) -> Option<Reply> {
        let id = ask.id().clone();
        if let Some(reply) = self.0.get(&id) {
            return reply.clone();
        }
        self.0.insert(id.clone(), None);
        events.push(match ask {
            Ask::Permission(request, Action::Ask) => Event::Ask(id, Box::new(request.into())),
            Ask::Permission(_, Action::Allow) => return self.decide(&id, Decision::Allow),
            Ask::Permission(_, Action::Deny) => {
                let reason = "The owner's OpenCode settings forbid this.".into();
                return self.decide(&id, Decision::Refuse { reason });
            }
            Ask::Questions(request) => {
                let questions = request.questions.into_iter().map(|asked| Question {
                    text: asked.question,
                    options: Choice::list(&asked.options),
                    multiple: asked.multiple,
                });
                Event::Questions(id, questions.collect())
            }
        });
        None
    }

    /// Takes all the asks for which OpenCode waits, and forgets the others.
    pub fn replace(&mut self, open: Vec<Ask>, events: &mut Vec<Event>) -> Vec<Reply> {
        self.forget(|id| open.iter().all(|ask| ask.id() != id), events);
        let replies = open.into_iter().filter_map(|ask| self.raise(ask, events));
        replies.collect()
    }

    pub fn forget(&mut self, is_over: impl Fn(&AskId) -> bool, events: &mut Vec<Event>) {
        let over = self.0.extract_if(.., |id, _| is_over(id));
        events
            .extend(over.filter_map(|(id, reply)| reply.is_none().then_some(Event::Withdrawn(id))));
    }

    pub fn decide(&mut self, id: &AskId, decision: Decision) -> Option<Reply> {
        // After a refusal with no message, OpenCode would end the turn.
        let refusal =
            |reason: &str| json!({"reply": "reject", "message": format!("Refused. {reason}")});
        let body = match decision {
            Decision::Allow => json!({"reply": "once"}),
            Decision::Modify(_) => refusal("It may not run with these arguments."),
            Decision::Refuse { reason } => refusal(&reason),
        };
        self.reply("permission", id, body)
    }

    pub fn answer(&mut self, id: &AskId, answers: Option<Vec<Vec<String>>>) -> Option<Reply> {
        // With no answers the model goes on, whereas a rejection would end the turn.
        self.reply(
            "question",
            id,
            json!({"answers": answers.unwrap_or_default()}),
        )
    }

    fn reply(&mut self, kind: &str, id: &AskId, body: Value) -> Option<Reply> {
        let unanswered = self.0.get_mut(id).filter(|reply| reply.is_none())?;
        let path = format!("{kind}/{id}/reply");
        Some(unanswered.insert(Reply { path, body }).clone())
    }
}

impl From<PermissionRequest> for ToolRequest {
    fn from(request: PermissionRequest) -> Self {
        let edits = request.edits().filter(|_| request.permission == "edit");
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
            edits: edits.unwrap_or_default(),
        }
    }
}
