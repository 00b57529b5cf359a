//! The parts of Claude Code's stream-json that we read and write.
//!
//! Each line is read into one flat struct, in one pass; a tagged enum would buffer it first.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::usage::TokenCounts;
use crate::agent::adapters::slash;
use crate::agent::{
    AgentError, AskId, Choice, Decision, Effect, FileChange, FileEdit, InputId, Prompt, Question,
    ToolRequest,
};
use crate::protocol::fit;

/// The one sign of a lost conversation that all versions give, in a result or on stderr.
pub const NO_CONVERSATION: &str = "No conversation found";
const MAX_REASON_BYTES: usize = 2000;
/// The CLI refuses a call whose hook is not answered in time, and a daemon may be away for long.
const HOOK_TIMEOUT_SECS: u32 = 7 * 24 * 3600;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    StreamEvent,
    Assistant,
    User,
    Result,
    System,
    CommandLifecycle,
    ControlRequest,
    ControlResponse,
    ControlCancelRequest,
    RateLimitEvent,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub subtype: Option<String>,
    /// Set on a sub-agent's output.
    pub parent_tool_use_id: Option<String>,

    pub event: Option<StreamEvent>,
    pub api_message_id: Option<String>,
    pub abandoned_blocks: Option<AbandonedBlocks>,

    #[serde(borrow)]
    pub message: Option<Content<'a>>,
    pub is_api_error_message: Option<bool>,
    /// A tool's result as data. It repeats the whole output, so it is not copied.
    #[serde(borrow)]
    pub tool_use_result: Option<&'a RawValue>,

    pub command_uuid: Option<InputId>,
    pub state: Option<String>,
    /// Set on an input that one of the CLI's own timers made.
    pub wakeup_source: Option<String>,

    pub request_id: Option<String>,
    pub request: Option<ControlRequest>,
    pub response: Option<ControlResponse>,

    pub task_id: Option<String>,
    pub tasks: Value,
    pub commands: Value,
    pub rate_limit_info: Value,
    pub status: Value,
    pub compact_metadata: Value,
    pub error_status: Option<u16>,
    pub attempt: Option<u32>,
    pub retry_delay_ms: Option<f64>,
    /// Set when a hook has blocked an input.
    pub prevent_continuation: Option<bool>,
    pub prompt_submit_outcome: Value,
    pub content: Value,

    pub is_error: Option<bool>,
    pub terminal_reason: Option<String>,
    pub startup_failure_reason: Option<String>,
    pub result: Option<String>,
    pub num_turns: Option<u64>,
    pub errors: Value,
    pub user_message_uuids: Option<Vec<InputId>>,
    pub usage: Option<TokenCounts>,
    pub model_usage_since_last_result: Value,
    pub total_cost_usd: Option<f64>,
    /// The category of an API error.
    pub error: Value,
    pub api_error_status: Value,
    pub api_error_params: Value,
}

impl Message<'_> {
    /// Whether this `result` is for that input.
    pub fn answers(&self, input: &InputId) -> bool {
        self.user_message_uuids
            .iter()
            .flatten()
            .any(|it| it == input)
    }

    /// Of a failed `result` that comes in place of the handshake.
    pub fn startup_error(&self) -> AgentError {
        let why = self.failure();
        let is_lost = why.contains(NO_CONVERSATION)
            || self.startup_failure_reason.as_deref() == Some("resume_target_not_found");
        match is_lost {
            true => AgentError::ConversationLost,
            false => AgentError::Other(why),
        }
    }

    /// `content` repeats the whole prompt, so the bare reason is preferred.
    pub fn why_blocked(&self) -> String {
        let reason = self.prompt_submit_outcome["reason"].as_str();
        let reason = reason.or(self.content.as_str()).unwrap_or_default();
        let reason = fit::prefix(reason.trim(), MAX_REASON_BYTES);
        format!("a UserPromptSubmit hook in Claude Code's settings blocked the input: {reason}")
    }

    /// The cause of a failed `result`.
    pub fn failure(&self) -> String {
        let errors = self.errors.as_array().into_iter().flatten();
        let errors: Vec<_> = errors.filter_map(Value::as_str).collect();
        let causes = [
            self.result.clone(),
            Some(errors.join("; ")),
            self.terminal_reason.clone(),
            self.subtype.clone(),
        ];
        causes
            .into_iter()
            .flatten()
            .find(|cause| !cause.is_empty())
            .unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StreamEvent {
    pub index: Option<u64>,
    pub delta: Delta,
    /// Set on `message_start`.
    pub message: Option<MessageStart>,
    /// The message's counts so far.
    pub usage: Option<TokenCounts>,
}

#[derive(Deserialize)]
pub struct MessageStart {
    pub usage: Option<TokenCounts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AbandonedBlocks {
    pub from_block_index: u64,
}

#[derive(Default, Deserialize)]
pub struct Delta {
    pub text: Option<String>,
    pub thinking: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Content<'a> {
    pub id: Option<String>,
    /// A list of blocks, or plain text.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

impl Content<'_> {
    pub fn text(&self) -> Option<String> {
        serde_json::from_str(self.content?.get()).ok()
    }

    pub fn blocks(&self) -> Vec<Block> {
        let blocks = self
            .content
            .and_then(|json| serde_json::from_str(json.get()).ok());
        blocks.unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Text,
    Thinking,
    ToolUse,
    ToolResult,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: BlockKind,
    #[serde(alias = "thinking")]
    pub text: Option<String>,
    #[serde(alias = "tool_use_id")]
    pub id: Option<String>,
    pub name: Option<String>,
    pub input: Value,
    pub content: Value,
    pub is_error: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ControlRequest {
    pub subtype: String,
    pub tool_name: String,
    pub input: Value,
    tool_use_id: Option<String>,
}

impl ControlRequest {
    pub fn into_tool_request(self) -> ToolRequest {
        let text = |key: &str| self.input[key].as_str().map(String::from);
        let path = text("file_path").or_else(|| text("notebook_path"));
        let effect = match self.tool_name.as_str() {
            "Bash" | "Monitor" => text("command").map_or(Effect::Other, Effect::Command),
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Effect::FileWrite(path),
            "WebFetch" | "WebSearch" => Effect::Network(text("url")),
            "Read" | "Grep" | "Glob" => Effect::Read(path.or_else(|| text("path"))),
            _ => Effect::Other,
        };
        ToolRequest {
            edits: self.edits().unwrap_or_default(),
            tool: self.tool_name,
            call_id: self.tool_use_id,
            effect,
            args: self.input,
        }
    }

    fn edits(&self) -> Option<Vec<FileEdit>> {
        let replacement = |edit: &Value| {
            let (old, new) = (edit["old_string"].as_str()?, edit["new_string"].as_str()?);
            Some(match old {
                "" => FileChange::Write(new.into()),
                _ => FileChange::Replace {
                    old: old.into(),
                    new: new.into(),
                    everywhere: edit["replace_all"] == true,
                },
            })
        };
        let change = match self.tool_name.as_str() {
            "Write" => FileChange::Write(self.input["content"].as_str()?.into()),
            "Edit" => replacement(&self.input)?,
            _ => return None,
        };
        let path = self.input["file_path"].as_str()?.into();
        Some(vec![FileEdit { path, change }])
    }
}

/// The questions of an `AskUserQuestion` call.
pub fn questions(input: &Value) -> Vec<Question> {
    let question = |asked: &Value| Question {
        text: asked["question"].as_str().unwrap_or_default().into(),
        options: Choice::list(&asked["options"]),
        multiple: asked["multiSelect"] == true,
    };
    let asked = input["questions"].as_array().into_iter().flatten();
    asked.map(question).collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ControlResponse {
    pub request_id: String,
    pub response: Value,
    pub error: Option<String>,
}

/// The handshake of a session, which has each tool call shown to us before it runs.
pub fn initialize(instructions: &str) -> Value {
    let hook = json!({"hookCallbackIds": ["phonond"], "timeout": HOOK_TIMEOUT_SECS});
    json!({"subtype": "initialize", "appendSystemPrompt": instructions, "hooks": {"PreToolUse": [hook]}})
}

pub fn control(id: &str, request: &Value) -> String {
    json!({"type": "control_request", "request_id": id, "request": request}).to_string()
}

pub fn control_reply(id: &str, outcome: Result<Value, &str>) -> String {
    let response = match outcome {
        Ok(response) => json!({"subtype": "success", "request_id": id, "response": response}),
        Err(error) => json!({"subtype": "error", "request_id": id, "error": error}),
    };
    json!({"type": "control_response", "response": response}).to_string()
}

/// The answer to `can_use_tool`.
pub fn verdict(ask: &AskId, decision: Decision) -> String {
    let response = match decision {
        Decision::Allow => json!({"behavior": "allow"}),
        Decision::Modify(input) => json!({"behavior": "allow", "updatedInput": input}),
        Decision::Refuse { reason } => json!({"behavior": "deny", "message": reason}),
    };
    control_reply(ask, Ok(response))
}

/// With `literal`, a leading `/` runs no command and an `@path` inlines no file.
fn input(id: &InputId, content: Value, literal: bool) -> Value {
    let mut line = json!({"type": "user", "uuid": id, "client_composed": literal});
    line["message"]["role"] = "user".into();
    line["message"]["content"] = content;
    line
}

pub fn user(id: &InputId, text: &str, literal: bool) -> String {
    input(id, text.into(), literal).to_string()
}

/// Input that is only added to the conversation.
pub fn context(id: &InputId, text: &str) -> String {
    let mut line = input(id, text.into(), true);
    line["shouldQuery"] = false.into();
    line.to_string()
}

/// The CLI interprets only the last block, so the text before a command stays literal.
pub fn prompt(prompt: &Prompt) -> String {
    let command = prompt.command.as_ref().map(slash::line);
    if prompt.images.is_empty() && (command.is_none() || prompt.text.is_empty()) {
        let text = command.as_ref().unwrap_or(&prompt.text);
        return user(&prompt.id, text, command.is_none());
    }
    let images = prompt.images.iter().map(|image| {
        let source =
            json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
        json!({"type": "image", "source": source})
    });
    let texts = [&prompt.text].into_iter().chain(&command);
    let texts = texts.filter(|text| !text.trim().is_empty());
    let blocks = images.chain(texts.map(|text| json!({"type": "text", "text": text})));
    input(&prompt.id, blocks.collect(), command.is_none()).to_string()
}
