//! What Codex waits on a person for.
//!
//! A call is put to the session when our hook sees it. Codex then makes its own approval request
//! for the same call, which is granted without asking again. It skips a hook that fails, so a
//! request for a call that the hook has not cleared is put to the session in its place.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{CodexDriver, Out, Pending, text};
use crate::agent::adapters::attachments;
use crate::agent::adapters::codex::hook::{Call, Request, Verdict};
use crate::agent::adapters::codex::item::{self, PATCH, SHELL};
use crate::agent::{Access, AskId, Choice, Decision, Effect, Event, Question, ToolRequest};
use crate::sys::rpc::{self, RpcError};

const NOT_ALLOWED: &str = "This tool is not among the session's allowed tools.";
const CANNOT_MODIFY: &str =
    "The call was to be changed first, and Codex cannot make that change to it.";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Approvals {
    waiting: BTreeMap<AskId, Waiting>,
    /// Verdicts stay until their relay has ended, because a restart can lose one on its way.
    verdicts: BTreeMap<AskId, Verdict>,
    /// Calls that passed the hook, each with the command that replaced it, if one did.
    pub cleared: BTreeMap<String, Option<String>>,
}

#[derive(Serialize, Deserialize)]
enum Waiting {
    Hook(HookCall),
    /// `yes` and `no` are whole lines.
    Request {
        thread: String,
        yes: String,
        no: String,
    },
    Questions {
        id: Value,
        keys: Vec<String>,
    },
    AsyncQuestions(Vec<String>),
}

#[derive(Serialize, Deserialize)]
struct HookCall {
    id: String,
    tool: String,
    args: String,
}

impl Approvals {
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn relays(&self) -> Vec<AskId> {
        let asking = self
            .waiting
            .iter()
            .filter(|(_, waiting)| matches!(waiting, Waiting::Hook(_)));
        asking
            .map(|(relay, _)| relay)
            .chain(self.verdicts.keys())
            .cloned()
            .collect()
    }

    /// Forgets a relay or a request that no longer waits.
    pub fn close(&mut self, ask: AskId, out: &mut Out) {
        self.verdicts.remove(&ask);
        if self.waiting.remove(&ask).is_some() {
            out.emit(Event::Withdrawn(ask));
        }
    }

    pub fn ask_async(&mut self, ask: AskId, questions: Vec<Question>, out: &mut Out) {
        let texts = questions.iter().map(|asked| asked.text.clone()).collect();
        self.waiting
            .insert(ask.clone(), Waiting::AsyncQuestions(texts));
        out.emit(Event::Questions(ask, questions));
    }

    fn ask_questions(&mut self, id: &Value, params: &Value, out: &mut Out) {
        let question = |asked: &Value| {
            let question = Question {
                text: text(&asked["question"]),
                options: Choice::list(&asked["options"]),
                multiple: false,
            };
            (text(&asked["id"]), question)
        };
        let asked = params["questions"].as_array().into_iter().flatten();
        let (keys, questions) = asked.map(question).unzip();
        let (ask, id) = (request_ask(id), id.clone());
        self.waiting
            .insert(ask.clone(), Waiting::Questions { id, keys });
        out.emit(Event::Questions(ask, questions));
    }

    fn settle(&mut self, relay: AskId, call: HookCall, decision: Decision, out: &mut Out) {
        let HookCall { id, tool, args } = call;
        let verdict = match decision {
            Decision::Allow => Verdict::Pass,
            Decision::Refuse { reason } => Verdict::Block(reason),
            Decision::Modify(args)
                if tool == SHELL && args == json!({"command": text(&args["command"])}) =>
            {
                Verdict::Rewrite(args)
            }
            Decision::Modify(_) => Verdict::Block(CANNOT_MODIFY.into()),
        };
        match &verdict {
            Verdict::Pass => drop(self.cleared.insert(id, None)),
            Verdict::Rewrite(args) => drop(self.cleared.insert(id, Some(text(&args["command"])))),
            // Codex makes no item of a call that a hook blocks, so we report it.
            Verdict::Block(reason) => {
                let args = serde_json::from_str(&args).unwrap_or_default();
                let output = reason.as_str().into();
                out.emit(Event::ToolCall {
                    id: id.clone(),
                    name: tool,
                    args,
                });
                out.emit(Event::ToolResult {
                    id,
                    ok: false,
                    output,
                });
            }
        }
        self.verdicts.insert(relay.clone(), verdict.clone());
        out.request(Request::Verdict(relay, verdict));
    }
}

impl CodexDriver {
    pub(super) fn hook_call(&mut self, call: Call, out: &mut Out) {
        let (relay, id, tool) = (call.relay, call.tool_use_id, call.tool_name);
        if let Some(verdict) = self.approvals.verdicts.get(&relay) {
            return out.request(Request::Verdict(relay, verdict.clone()));
        }
        if self.approvals.waiting.contains_key(&relay) {
            return;
        }
        let command = call.tool_input["command"].as_str().unwrap_or_default();
        let must_ask = match self.thread.access {
            // It is not cleared: its approval request, which names the shell too, is checked.
            _ if tool == SHELL && attachments::is_read(command, &self.thread.attachments) => false,
            // The question itself goes to a person.
            _ if tool.starts_with("request_user_input") => false,
            Access::AskRisky => tool == SHELL || tool == PATCH,
            Access::AskAll => true,
            // Codex reads files through the shell, and the sandbox keeps that from writing.
            Access::ReadOnly => tool != SHELL,
        };
        let request = item::describe(&tool, Some(&id), call.tool_input, &self.thread.cwd);
        let args = request.args.to_string();
        let call = HookCall { id, tool, args };
        if self.thread.forbids(&call.tool) {
            let reason = NOT_ALLOWED.into();
            self.approvals
                .settle(relay, call, Decision::Refuse { reason }, out);
        } else if must_ask {
            self.approvals
                .waiting
                .insert(relay.clone(), Waiting::Hook(call));
            out.emit(Event::Ask(relay, Box::new(request)));
        } else {
            out.request(Request::Verdict(relay, Verdict::Pass));
        }
    }

    /// Answers a request from Codex, or puts it to the session.
    pub(super) fn review(&mut self, id: &Value, method: &str, params: Value, out: &mut Out) {
        let (thread, item) = (text(&params["threadId"]), text(&params["itemId"]));
        let describe = |tool, id, args| item::describe(tool, id, args, &self.thread.cwd);
        let either = |key: &str| [json!({key: "accept"}), json!({key: "decline"})];
        let (request, answers) = match method {
            "item/tool/requestUserInput" => return self.approvals.ask_questions(id, &params, out),
            "item/commandExecution/requestApproval" => {
                let network = &params["networkApprovalContext"];
                let request = if !network.is_null() {
                    let effect = Effect::Network(network["host"].as_str().map(String::from));
                    ToolRequest {
                        effect,
                        ..describe(SHELL, None, params)
                    }
                // With an id of its own, it is about something that the command went on to do.
                } else if params["approvalId"].is_null() && params["kind"] != "writeStdin" {
                    let args = json!({"command": params["command"], "cwd": params["cwd"]});
                    describe(SHELL, Some(&item), args)
                } else {
                    describe(SHELL, None, params)
                };
                (request, either("decision"))
            }
            "item/fileChange/requestApproval" => {
                let started = self.running.get(&item).and_then(|call| call.args.as_ref());
                let changes = started.and_then(|args| serde_json::from_str(args).ok());
                let request = describe(PATCH, Some(&item), changes.unwrap_or(params));
                (request, either("decision"))
            }
            "item/permissions/requestApproval" => {
                let grants = [&params["permissions"], &json!({})]
                    .map(|granted| json!({"permissions": granted, "scope": "turn"}));
                (describe("request_permissions", None, params), grants)
            }
            "mcpServer/elicitation/request" => {
                let meta = &params["_meta"];
                if meta["codex_approval_kind"] != "mcp_tool_call" {
                    return out.write(rpc::success(id, &json!({"action": "decline"})));
                }
                let tool =
                    item::mcp_tool_name(&text(&params["serverName"]), &text(&meta["tool_name"]));
                let args = Some(meta["tool_params"].to_string());
                let mut running = self.running.iter();
                let started = running.find(|(_, call)| call.tool == tool && call.args == args);
                let started = started.map(|(id, _)| id.as_str());
                let args = meta["tool_params"].clone();
                (
                    item::describe(&tool, started, args, &self.thread.cwd),
                    either("action"),
                )
            }
            _ => {
                let message = format!("phonond does not support {method}");
                return out.write(rpc::failure(
                    id,
                    &RpcError::new(rpc::METHOD_NOT_FOUND, message),
                ));
            }
        };
        let [yes, no] = answers.map(|answer| rpc::success(id, &answer));
        let call = request.call_id.as_ref();
        match call.and_then(|call| self.approvals.cleared.remove(call)) {
            Some(Some(command)) if !runs(&request, &command) => {
                self.decline(&thread, no, CANNOT_MODIFY, out)
            }
            Some(_) => out.write(yes),
            None if self.thread.forbids(&request.tool) => {
                self.decline(&thread, no, NOT_ALLOWED, out)
            }
            None if call.is_some()
                && matches!(&request.effect, Effect::Command(command)
                    if attachments::is_wrapped_read(command, &self.thread.attachments)) =>
            {
                out.write(yes)
            }
            None => {
                let waiting = Waiting::Request { thread, yes, no };
                self.approvals.waiting.insert(request_ask(id), waiting);
                out.emit(Event::Ask(request_ask(id), Box::new(request)));
            }
        }
    }

    /// The answer to a request has no room for a reason, so that goes ahead as a message.
    fn decline(&mut self, thread: &str, no: String, reason: &str, out: &mut Out) {
        self.tell(thread, &refusal(reason), out);
        self.pending.insert(self.last_request, Pending::Explain(no));
    }

    pub(super) fn decide(&mut self, ask: AskId, decision: Decision, out: &mut Out) {
        if let (Decision::Refuse { reason }, Some(turn)) = (&decision, &mut self.turn) {
            turn.refusal = Some(refusal(reason));
        }
        match self.approvals.waiting.remove(&ask) {
            Some(Waiting::Hook(call)) => self.approvals.settle(ask, call, decision, out),
            Some(Waiting::Request { thread, yes, no }) => match decision {
                Decision::Allow => out.write(yes),
                Decision::Modify(_) => self.decline(&thread, no, CANNOT_MODIFY, out),
                Decision::Refuse { reason } => self.decline(&thread, no, &reason, out),
            },
            _ => {}
        }
    }

    pub(super) fn answer(&mut self, ask: &AskId, answers: Option<Vec<Vec<String>>>, out: &mut Out) {
        match (self.approvals.waiting.remove(ask), answers) {
            (Some(Waiting::Questions { id, keys }), answers) => {
                let answers = answers.into_iter().flatten();
                let answers = answers.map(|labels| json!({"answers": labels}));
                let answers: Map<_, _> = keys.into_iter().zip(answers).collect();
                out.write(rpc::success(&id, &json!({"answers": answers})));
            }
            (Some(Waiting::AsyncQuestions(questions)), Some(answers)) => {
                let pair = |(question, labels): (_, Vec<_>)| {
                    format!("You asked: {question}\nMy answer: {}\n", labels.join(", "))
                };
                let message: String = questions.iter().zip(answers).map(pair).collect();
                self.tell(&self.thread.id.clone(), &message, out);
            }
            _ => {}
        }
    }
}

pub fn request_ask(id: &Value) -> AskId {
    format!("request-{id}").into()
}

fn refusal(reason: &str) -> String {
    format!("A tool call of yours was refused. {reason}")
}

/// Whether Codex took up a rewrite, which it ignores if the owner's shell prints anything of its
/// own. It reports the command as `SHELL -lc QUOTED`.
fn runs(request: &ToolRequest, command: &str) -> bool {
    let bare = |text: &str| text.replace(['\'', '"', '\\'], "");
    matches!(&request.effect, Effect::Command(wrapped) if wrapped.splitn(3, ' ').nth(2).map(bare) == Some(bare(command)))
}
