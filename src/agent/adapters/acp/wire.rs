//! The parts of ACP that we use. Agents add and omit fields freely, so all have defaults.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::Prompt;
use crate::agent::adapters::{slash, usage};
use crate::protocol::input::AgentCommand;
use crate::protocol::stream::Usage;
use crate::sys::rpc::RpcError;

pub const VERSION: u64 = 1;
pub const AUTHENTICATION_REQUIRED: i64 = -32000;

/// A method and its parameters, less the session's id.
pub type Call = (&'static str, Value);

/// Agents take a prompt that starts with `/` or `$` for a command of their own, and trim white
/// space first. A zero-width space is not trimmed.
pub fn text(text: &str) -> Call {
    let trimmed = text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    if trimmed.starts_with(['/', '$']) {
        return command(&format!("\u{200b}{text}"));
    }
    command(text)
}

/// An agent takes a command only at the very start, so any text follows as more arguments.
pub fn prompt(prompt: Prompt) -> Call {
    let (method, mut params) = match prompt.command {
        Some(mut invocation) => {
            invocation.arguments.extend(["\n\n", &prompt.text]);
            command(&slash::line(&invocation))
        }
        None => text(&prompt.text),
    };
    if let Some(blocks) = params["prompt"].as_array_mut() {
        let images = prompt.images.into_iter();
        blocks.extend(
            images.map(|it| json!({"type": "image", "mimeType": it.media_type, "data": it.base64})),
        );
    }
    (method, params)
}

pub fn command(text: &str) -> Call {
    let blocks = json!([{"type": "text", "text": text}]);
    ("session/prompt", json!({"prompt": blocks}))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AgentInfo {
    pub title: Option<String>,
    pub version: Option<String>,
}

/// A session's settings: the answer to opening it or to changing one, or an update.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    pub session_id: Option<String>,
    pub config_options: Option<Vec<ConfigOption>>,
    /// The older way to offer models.
    pub models: Option<Models>,
    pub modes: Value,
}

impl Configuration {
    pub fn option(&self, category: &str) -> Option<&ConfigOption> {
        let mut options = self.config_options.iter().flatten();
        options.find(|option| option.category.as_deref().unwrap_or(&option.id) == category)
    }

    pub fn model(&self) -> Option<&str> {
        let chosen = (self.option("model")).and_then(|it| it.current_value.as_str());
        let model = chosen.or(self.models.as_ref().map(|it| &*it.current_model_id));
        model.filter(|model| !model.is_empty())
    }

    pub fn mode(&self) -> Option<&str> {
        let chosen = self.option("mode").and_then(|it| it.current_value.as_str());
        chosen.or(self.modes["currentModeId"].as_str())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigOption {
    pub id: String,
    pub category: Option<String>,
    pub current_value: Value,
    options: Vec<Choice>,
}

impl ConfigOption {
    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        let grouped = self.options.iter().flat_map(|group| &group.options);
        let all = self.options.iter().chain(grouped);
        all.filter(|choice| !choice.value.is_empty())
    }
}

/// A value to choose, or a group of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    #[serde(alias = "modelId")]
    pub value: String,
    pub name: Option<String>,
    options: Vec<Choice>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Models {
    pub available_models: Vec<Choice>,
    pub current_model_id: String,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    #[serde(alias = "tool_call_update")]
    ToolCall(Box<ToolCall>),
    #[serde(rename = "usage_update")]
    Context {
        used: Option<u64>,
        size: Option<u64>,
    },
    #[serde(rename = "config_option_update")]
    Options(Box<Configuration>),
    #[serde(rename = "current_mode_update")]
    Mode {
        #[serde(rename = "currentModeId", alias = "modeId")]
        mode: String,
    },
    #[serde(rename = "available_commands_update")]
    Commands {
        #[serde(rename = "availableCommands")]
        listed: Vec<Value>,
    },
    #[serde(other)]
    Other,
}

/// Those of an agent's `listed` commands that are offered.
pub fn commands(listed: &[Value], is_offered: impl Fn(&str) -> bool) -> Vec<AgentCommand> {
    let describe = |command: &Value| {
        let texts = [
            &command["name"],
            &command["description"],
            &command["input"]["hint"],
        ];
        let [name, description, hint] = texts.map(|it| it.as_str().unwrap_or_default());
        slash::describe(name, description, hint).filter(|_| is_offered(name))
    };
    listed
        .iter()
        .take(slash::MAX_COMMANDS)
        .filter_map(describe)
        .collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Chunk {
    pub content: Content,
    pub message_id: Option<String>,
    #[serde(rename = "_meta")]
    meta: Value,
}

impl Chunk {
    /// Gemini marks the first chunk of a message that it begins again after a broken stream.
    pub fn starts_over(&self) -> bool {
        self.meta["reset"] == true
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Content {
    pub text: String,
}

/// A tool call, or the fields of one that have changed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub status: Option<String>,
    pub content: Option<Vec<Value>>,
    pub locations: Option<Vec<Value>>,
    pub raw_input: Option<Value>,
    pub raw_output: Option<Value>,
}

impl ToolCall {
    /// The fields that the update leaves out keep their values.
    pub fn updated(self, update: Self) -> Self {
        Self {
            tool_call_id: self.tool_call_id,
            name: update.name.or(self.name),
            title: update.title.or(self.title),
            kind: update.kind.or(self.kind),
            status: update.status.or(self.status),
            content: update.content.or(self.content),
            locations: update.locations.or(self.locations),
            raw_input: update.raw_input.or(self.raw_input),
            raw_output: update.raw_output.or(self.raw_output),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PermissionRequest {
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptResponse {
    pub stop_reason: String,
    pub usage: Option<Tokens>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    #[serde(rename = "inputTokens")]
    input: u64,
    #[serde(rename = "outputTokens")]
    output: u64,
    #[serde(rename = "thoughtTokens")]
    thought: Option<u64>,
    #[serde(rename = "cachedReadTokens")]
    cached: Option<u64>,
    #[serde(rename = "totalTokens")]
    total: u64,
}

impl From<Tokens> for Usage {
    /// Some agents leave cached input out of `input`, but none out of `total`.
    fn from(tokens: Tokens) -> Self {
        let produced = tokens.output.saturating_add(tokens.thought.unwrap_or(0));
        let input = tokens.input.max(tokens.total.saturating_sub(produced));
        usage::known(input, tokens.output, tokens.cached.unwrap_or(0), 0.0)
    }
}

/// The ACP libraries say "Internal error", and put the cause in `data`.
pub fn detailed(mut error: RpcError) -> RpcError {
    let details = [&error.data, &error.data["details"], &error.data["message"]];
    if let Some(details) = details.into_iter().find_map(Value::as_str) {
        error.message = format!("{}: {}", error.message, details.trim_end_matches('.'));
    }
    error
}
