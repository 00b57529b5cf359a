//! What Codex waits on a person for. Plain logic: the driver does the I/O.
//!
//! A call is put to the session when our hook sees it. Codex then makes its own approval request
//! for the same call, which is granted without asking again. It skips a hook that fails, so a
//! request for a call that the hook has not cleared is put to the session in its place.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::hook::{Call, Verdict};
use super::item::{self, PATCH, SHELL, VIEW_IMAGE};
use crate::agent::{Access, AskId, Decision, Effect, Event, Launch, Question, ToolRequest};

const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];
const CANNOT_MODIFY: &str =
    "The call was to be changed first, and Codex can change only the text of a command.";

pub enum Action {
    Emit(Event),
    /// Answer the request with this id.
    Reply(Value, Value),
    /// Add this to the conversation.
    Tell(String),
}

enum Waiting {
    Hook(ToolRequest, oneshot::Sender<Verdict>),
    Request { id: Value, yes: Value, no: Value },
    Questions { id: Value, keys: Vec<String> },
    AsyncQuestions(Vec<Question>),
}

pub struct Approvals {
    access: Access,
    allowed_tools: Option<Vec<String>>,
    cwd: PathBuf,
    waiting: HashMap<AskId, Waiting>,
    /// Calls that passed the hook, each with the command that replaced it, if one did.
    cleared: HashMap<String, Option<String>>,
}

impl Approvals {
    pub fn new(launch: &Launch) -> Self {
        Self {
            access: launch.access,
            allowed_tools: launch.options.allowed_tools.clone(),
            cwd: launch.cwd.clone(),
            waiting: HashMap::new(),
            cleared: HashMap::new(),
        }
    }

    fn forbids(&self, tool: &str) -> bool {
        self.allowed_tools
            .as_ref()
            .is_some_and(|allowed| !allowed.iter().any(|name| name == tool))
    }

    fn must_ask(&self, tool: &str) -> bool {
        match self.access {
            // The question itself goes to a person.
            _ if tool.starts_with("request_user_input") => false,
            Access::AskRisky => [SHELL, PATCH].contains(&tool),
            Access::AskAll => true,
            // Codex reads files through the shell, and the sandbox keeps that from writing.
            Access::ReadOnly => tool != SHELL,
        }
    }

    pub fn hook_call(&mut self, call: Call, decide: oneshot::Sender<Verdict>) -> Vec<Action> {
        let ask = AskId::from(call.tool_use_id.clone());
        let request = describe(call, &self.cwd);
        if self.forbids(&request.tool) {
            return block(
                request,
                decide,
                "This tool is not among the session's allowed tools.".into(),
            );
        }
        if !self.must_ask(&request.tool) {
            let _ = decide.send(Verdict::Pass);
            return Vec::new();
        }
        self.waiting
            .insert(ask.clone(), Waiting::Hook(request.clone(), decide));
        vec![Action::Emit(Event::Ask(ask, Box::new(request)))]
    }

    /// `running` holds the calls that have started, by id. None if the method is unknown.
    pub fn request(
        &mut self,
        id: Value,
        method: &str,
        params: Value,
        running: &HashMap<String, ToolRequest>,
    ) -> Option<Action> {
        let started = params["itemId"].as_str().and_then(|item| running.get(item));
        let unnamed = |tool: &str, effect, args| ToolRequest {
            tool: tool.into(),
            call_id: None,
            effect,
            args,
        };
        let either = |key: &str| [json!({key: "accept"}), json!({key: "decline"})];
        let (request, [yes, no]) = match method {
            "item/tool/requestUserInput" => return Some(self.questions(id, &params)),
            "item/commandExecution/requestApproval" => {
                let command = params["command"].as_str().unwrap_or_default().to_owned();
                let network = &params["networkApprovalContext"];
                let request = match started {
                    _ if !network.is_null() => unnamed(
                        SHELL,
                        Effect::Network(network["host"].as_str().map(String::from)),
                        params,
                    ),
                    // With an id of its own, it is about something that the command went on to do.
                    Some(call)
                        if params["approvalId"].is_null() && params["kind"] != "writeStdin" =>
                    {
                        call.clone()
                    }
                    _ => unnamed(SHELL, Effect::Command(command), params),
                };
                (request, either("decision"))
            }
            "item/fileChange/requestApproval" => (
                started
                    .cloned()
                    .unwrap_or_else(|| unnamed(PATCH, Effect::FileWrite(None), params)),
                either("decision"),
            ),
            "item/permissions/requestApproval" => {
                let grants = [&params["permissions"], &json!({})]
                    .map(|granted| json!({"permissions": granted, "scope": "turn"}));
                (
                    unnamed("request_permissions", Effect::Other, params),
                    grants,
                )
            }
            "mcpServer/elicitation/request" => {
                let (meta, [yes, no]) = (&params["_meta"], either("action"));
                if meta["codex_approval_kind"] != "mcp_tool_call" {
                    return Some(Action::Reply(id, no));
                }
                let [server, tool] = [&params["serverName"], &meta["tool_name"]]
                    .map(|name| name.as_str().unwrap_or_default());
                let asked = unnamed(
                    &item::mcp_tool_name(server, tool),
                    Effect::Other,
                    meta["tool_params"].clone(),
                );
                let started = running
                    .values()
                    .find(|call| call.tool == asked.tool && call.args == asked.args);
                (started.cloned().unwrap_or(asked), [yes, no])
            }
            _ => return None,
        };
        Some(
            match request
                .call_id
                .as_ref()
                .and_then(|call| self.cleared.remove(call))
            {
                Some(Some(command)) if !runs(&request, &command) => Action::Reply(id, no),
                Some(_) => Action::Reply(id, yes),
                None if self.forbids(&request.tool) => Action::Reply(id, no),
                None => {
                    let ask = request_ask(&id);
                    self.waiting
                        .insert(ask.clone(), Waiting::Request { id, yes, no });
                    Action::Emit(Event::Ask(ask, Box::new(request)))
                }
            },
        )
    }

    fn questions(&mut self, id: Value, params: &Value) -> Action {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let question = |asked: &Value| {
            let options = asked["options"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|option| text(&option["label"]))
                .collect();
            (
                text(&asked["id"]),
                Question {
                    text: text(&asked["question"]),
                    options,
                    multiple: false,
                },
            )
        };
        let (keys, questions) = params["questions"]
            .as_array()
            .into_iter()
            .flatten()
            .map(question)
            .unzip();
        let ask = request_ask(&id);
        self.waiting
            .insert(ask.clone(), Waiting::Questions { id, keys });
        Action::Emit(Event::Questions(ask, questions))
    }

    pub fn async_questions(&mut self, ask: AskId, questions: Vec<Question>) -> Event {
        self.waiting
            .insert(ask.clone(), Waiting::AsyncQuestions(questions.clone()));
        Event::Questions(ask, questions)
    }

    pub fn decide(&mut self, ask: &AskId, decision: Decision) -> Vec<Action> {
        let (request, decide) = match self.waiting.remove(ask) {
            Some(Waiting::Hook(request, decide)) => (request, decide),
            Some(Waiting::Request { id, yes, no }) => {
                return vec![Action::Reply(
                    id,
                    if matches!(decision, Decision::Allow) {
                        yes
                    } else {
                        no
                    },
                )];
            }
            _ => return Vec::new(),
        };
        let replacement = match decision {
            Decision::Allow => None,
            Decision::Refuse { reason } => return block(request, decide, reason),
            Decision::Modify(args) => match args["command"].as_str() {
                Some(command) if request.tool == SHELL && args == json!({"command": command}) => {
                    Some(command.to_owned())
                }
                _ => return block(request, decide, CANNOT_MODIFY.into()),
            },
        };
        let _ = decide.send(replacement.as_ref().map_or(Verdict::Pass, |command| {
            Verdict::Rewrite(json!({"command": command}))
        }));
        self.cleared.insert(ask.to_string(), replacement);
        Vec::new()
    }

    pub fn answer(&mut self, ask: &AskId, answers: Option<Vec<Vec<String>>>) -> Option<Action> {
        match self.waiting.remove(ask)? {
            Waiting::Questions { id, keys } => {
                let answers = answers
                    .into_iter()
                    .flatten()
                    .map(|labels| json!({"answers": labels}));
                Some(Action::Reply(
                    id,
                    json!({"answers": keys.into_iter().zip(answers).collect::<Map<_, _>>()}),
                ))
            }
            Waiting::AsyncQuestions(questions) => {
                let pairs = questions.iter().zip(answers?);
                Some(Action::Tell(
                    pairs
                        .map(|(question, labels)| {
                            format!(
                                "You asked: {}\nMy answer: {}\n",
                                question.text,
                                labels.join(", ")
                            )
                        })
                        .collect(),
                ))
            }
            Waiting::Hook(..) | Waiting::Request { .. } => None,
        }
    }

    pub fn withdraw(&mut self, ask: AskId) -> Option<Event> {
        self.waiting.remove(&ask).map(|_| Event::Withdrawn(ask))
    }

    /// For when nothing runs any more. Not every call that passes the hook makes a request.
    pub fn forget_cleared(&mut self) {
        self.cleared.clear();
    }
}

pub fn request_ask(id: &Value) -> AskId {
    format!("request-{id}").into()
}

/// Codex makes no item of a call that a hook blocks, so we report it.
fn block(request: ToolRequest, decide: oneshot::Sender<Verdict>, reason: String) -> Vec<Action> {
    let _ = decide.send(Verdict::Block(reason.clone()));
    let id = request.call_id.unwrap_or_default();
    vec![
        Action::Emit(Event::ToolCall {
            id: id.clone(),
            name: request.tool,
            args: request.args,
        }),
        Action::Emit(Event::ToolResult {
            id,
            ok: false,
            output: reason.into(),
        }),
    ]
}

fn describe(call: Call, cwd: &Path) -> ToolRequest {
    let Call {
        tool_use_id,
        tool_name,
        tool_input: mut args,
    } = call;
    let absolute = |path: &str| cwd.join(path).to_string_lossy().into_owned();
    let effect = match (tool_name.as_str(), args["command"].as_str()) {
        (SHELL, Some(command)) => Effect::Command(command.into()),
        (PATCH, Some(patch)) => {
            let named = |line: &str| {
                PATCH_HEADERS
                    .iter()
                    .find_map(|header| line.trim().strip_prefix(header))
                    .map(absolute)
            };
            let paths: Vec<_> = patch.lines().filter_map(named).collect();
            args["paths"] = json!(paths);
            Effect::FileWrite(paths.into_iter().next())
        }
        (VIEW_IMAGE, _) => Effect::Read(args["path"].as_str().map(absolute)),
        _ => Effect::Other,
    };
    ToolRequest {
        tool: tool_name,
        call_id: Some(tool_use_id),
        effect,
        args,
    }
}

/// Whether Codex took up a rewrite, which it ignores if the owner's shell prints anything of its
/// own. It reports the command as `SHELL -lc QUOTED`.
fn runs(request: &ToolRequest, command: &str) -> bool {
    let bare = |text: &str| text.replace(['\'', '"', '\\'], "");
    matches!(&request.effect, Effect::Command(wrapped) if wrapped.splitn(3, ' ').nth(2).map(bare) == Some(bare(command)))
}
