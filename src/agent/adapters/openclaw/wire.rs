//! Reads the Gateway's events, of which several kinds can say the same thing.

use serde_json::{Value, json};

use super::gateway::Frame;
use crate::agent::adapters::usage::{known, reason_of_text};
use crate::agent::{AskId, Choice, Effect, Event, Question, ToolRequest, TurnOutcome};
use crate::protocol::usage::{RefusalReason, Usage};

/// Something that happened in one run of our session.
pub struct Update {
    pub run: String,
    pub step: Step,
    /// The size of its frame.
    pub bytes: usize,
}

pub enum Step {
    Began {
        heartbeat: bool,
        /// It is for a message that had to wait, and so does not bear that message's id.
        follow_up: bool,
    },
    /// All of the run's text so far.
    Text(String),
    /// What the model says before a tool call, on one line. It may never come as `Text`.
    Remark(String),
    /// A tool call or its result, thinking, or a request for approval.
    Shown(Event),
    Questions {
        ask: AskId,
        keys: Vec<String>,
        questions: Vec<Question>,
    },
    Settled(AskId),
    /// The run took in the message of this id.
    Steered(String),
    /// The run's output tokens so far. This comes in order, unlike `Used`.
    Produced(u64),
    /// What one model call used.
    Used(Usage),
    Ended {
        outcome: TurnOutcome,
        text: String,
    },
    /// An end with nothing in it, which is also how a message that must wait is acknowledged.
    Receipt,
    /// A cron job that ran elsewhere left its result here.
    Delivered(String),
    /// A cron job is about to run in this session, or has finished.
    Cron {
        running: bool,
    },
    Progress,
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// Of a message, or of a tool's result.
fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|it| it["text"].as_str()).collect(),
        content => string(content),
    }
}

/// `None` for an event that is about another session, or of no interest.
pub fn parse(frame: &Frame, session: &str) -> Option<Update> {
    let (payload, bytes) = (&frame.payload, frame.bytes);
    let ask = || AskId::from(string(&payload["id"]));
    let (about, run, step) = match frame.event.as_str() {
        "chat" => (payload, &payload["runId"], chat(payload)),
        "agent" | "session.tool" => (payload, &payload["runId"], agent(payload)),
        "session.message" => {
            let (run, step) = message(&payload["message"])?;
            (payload, run, step)
        }
        "exec.approval.requested" => {
            let request = &payload["request"];
            let asked = Event::Ask(ask(), Box::new(approval(request)));
            (request, &request["runId"], Step::Shown(asked))
        }
        "question.requested" => (payload, &payload["runId"], questions(ask(), payload)?),
        "exec.approval.resolved" | "question.resolved" => {
            let (run, step) = (String::new(), Step::Settled(ask()));
            return Some(Update { run, step, bytes });
        }
        "task" => {
            let task = &payload["task"];
            let running = task["status"] == "running";
            let (run, step) = (String::new(), Step::Cron { running });
            let is_ours = task["runtime"] == "cron" && task["childSessionKey"] == session;
            return is_ours.then_some(Update { run, step, bytes });
        }
        _ => return None,
    };
    let run = string(run);
    (about["sessionKey"] == session).then_some(Update { run, step, bytes })
}

fn chat(payload: &Value) -> Step {
    let text = text_of(&payload["message"]);
    let why = |otherwise: &str| {
        let why = payload["errorMessage"].as_str().unwrap_or(otherwise);
        let reason = match payload["errorKind"].as_str() {
            Some("rate_limit") => Some(RefusalReason::Quota),
            Some("context_length") => Some(RefusalReason::Context),
            _ => reason_of_text(why),
        };
        TurnOutcome::failure(why.into(), reason, None)
    };
    let outcome = match payload["state"].as_str().unwrap_or_default() {
        "delta" => return Step::Text(text),
        "final" if text.is_empty() && payload["stopReason"].is_null() => return Step::Receipt,
        "final" => TurnOutcome::Completed,
        "aborted" if payload["stopReason"] == "rpc" => TurnOutcome::Interrupted,
        "aborted" => why("OpenClaw gave the turn up"),
        "error" => why("OpenClaw reported an error"),
        "status" if payload["retry"].is_object() => {
            let notice = "OpenClaw's model is rate limited, and it is retrying the request.";
            return Step::Shown(Event::Notice(notice.into()));
        }
        _ => return Step::Progress,
    };
    Step::Ended { outcome, text }
}

fn agent(payload: &Value) -> Step {
    let data = &payload["data"];
    let id = string(&data["toolCallId"]);
    let [stream, phase] = [&payload["stream"], &data["phase"]].map(Value::as_str);
    match (stream.unwrap_or_default(), phase.unwrap_or_default()) {
        ("lifecycle", "start") => Step::Began {
            heartbeat: payload["isHeartbeat"] == true,
            follow_up: data["completionSource"] == "reply-dispatch",
        },
        ("thinking", _) => Step::Shown(Event::Thinking(string(&data["delta"]))),
        ("item", _) if data["kind"] == "preamble" => Step::Remark(string(&data["progressText"])),
        ("usage", _) => Step::Produced(data["outputTokens"].as_u64().unwrap_or(0)),
        // This only wraps a less common tool, which has events of its own.
        ("tool", _) if data["name"] == "tool_call" => Step::Progress,
        ("tool", "start") => Step::Shown(Event::ToolCall {
            id,
            name: string(&data["name"]),
            args: data["args"].clone(),
        }),
        ("tool", "result") => Step::Shown(Event::ToolResult {
            id,
            ok: data["isError"] != true,
            output: text_of(&data["result"]).into(),
        }),
        _ => Step::Progress,
    }
}

/// A transcript's message is never shown as it is: a cron job's prompt has the role `assistant`.
fn message(message: &Value) -> Option<(&Value, Step)> {
    let (notes, automation) = (&message["__openclaw"], &message["openclawAutomation"]);
    if automation.is_object() {
        return Some((&automation["runId"], Step::Delivered(text_of(message))));
    }
    if let Some(run) = notes.get("steerTargetRunId") {
        return Some((run, Step::Steered(input_run(message)?.into())));
    }
    let usage = message.get("usage")?;
    let count = |key: &str| usage[key].as_u64().unwrap_or(0);
    let inputs = ["input", "cacheRead", "cacheWrite"].map(count);
    let input = inputs.into_iter().fold(0, u64::saturating_add);
    let used = known(input, count("output"), count("cacheRead"), 0.0);
    Some((&notes["runId"], Step::Used(used)))
}

/// The id under which a user's message in the transcript was sent.
pub fn input_run(message: &Value) -> Option<&str> {
    message["idempotencyKey"].as_str()?.strip_suffix(":user")
}

/// The inputs that never reached the transcript, each with whether it still waits to.
pub fn unread_inputs(history: &Value) -> impl Iterator<Item = (&str, bool)> {
    let inputs = history["pendingInputs"]["items"]
        .as_array()
        .into_iter()
        .flatten();
    inputs.filter_map(|input| Some((input["runId"].as_str()?, input["state"] == "queued")))
}

fn approval(request: &Value) -> ToolRequest {
    let mut args = json!({"command": request["command"], "cwd": request["cwd"]});
    if !request["envKeys"][0].is_null() {
        args["envKeys"] = request["envKeys"].clone();
    }
    ToolRequest {
        tool: "exec".into(),
        call_id: request["toolCallId"].as_str().map(String::from),
        effect: Effect::Command(string(&request["command"])),
        args,
        edits: Vec::new(),
    }
}

/// A request for one of the owner's secrets is left to OpenClaw's own interface.
fn questions(ask: AskId, payload: &Value) -> Option<Step> {
    let asked = payload["questions"].as_array()?;
    let question = |asked: &Value| Question {
        text: string(&asked["question"]),
        options: Choice::list(&asked["options"]),
        multiple: asked["multiSelect"] == true,
    };
    let is_open = asked.iter().all(|asked| asked["isSecret"] != true);
    is_open.then(|| Step::Questions {
        ask,
        keys: asked.iter().map(|it| string(&it["questionId"])).collect(),
        questions: asked.iter().map(question).collect(),
    })
}
