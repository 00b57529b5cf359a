//! The items of a thread, and the tool calls among them.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::{Effect, Event, InputId, Question, ToolRequest};

// Tools go by the names that Codex gives its hooks.
pub const SHELL: &str = "Bash";
pub const PATCH: &str = "apply_patch";
pub const VIEW_IMAGE: &str = "view_image";

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Item {
    UserMessage {
        client_id: Option<InputId>,
    },
    AgentMessage {
        id: String,
        text: String,
        questions: Option<Vec<AsyncQuestion>>,
    },
    Reasoning {
        id: String,
        summary: Vec<String>,
    },
    ContextCompaction,
    #[serde(untagged)]
    Tool(Tool),
}

/// A question that the model asks in passing. It does not wait for the answer.
#[derive(Deserialize)]
pub struct AsyncQuestion {
    title: String,
    options: Option<Vec<String>>,
}

impl From<AsyncQuestion> for Question {
    fn from(asked: AsyncQuestion) -> Self {
        Self {
            text: asked.title,
            options: asked.options.unwrap_or_default(),
            multiple: false,
        }
    }
}

#[derive(Deserialize)]
pub struct Tool {
    pub id: String,
    status: Option<String>,
    #[serde(flatten)]
    kind: ToolKind,
}

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
enum ToolKind {
    /// Its output deltas miss the earliest output, so only `aggregated_output` is used.
    CommandExecution {
        command: String,
        cwd: Value,
        aggregated_output: Option<String>,
    },
    FileChange {
        changes: Value,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Value,
        result: Option<Value>,
        error: Option<Value>,
    },
    CollabAgentToolCall {
        tool: String,
        prompt: Value,
        agents_states: Value,
    },
    WebSearch {
        query: Value,
        results: Option<Value>,
    },
    ImageView {
        path: String,
    },
}

pub fn mcp_tool_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

impl Tool {
    pub fn request(&self) -> ToolRequest {
        let (tool, effect, args) = match &self.kind {
            ToolKind::CommandExecution { command, cwd, .. } => (
                SHELL.into(),
                Effect::Command(command.clone()),
                json!({"command": command, "cwd": cwd}),
            ),
            ToolKind::FileChange { changes } => {
                let first_path = changes[0]["path"].as_str().map(String::from);
                (
                    PATCH.into(),
                    Effect::FileWrite(first_path),
                    json!({"changes": changes}),
                )
            }
            ToolKind::McpToolCall {
                server,
                tool,
                arguments,
                ..
            } => (
                mcp_tool_name(server, tool),
                Effect::Other,
                arguments.clone(),
            ),
            ToolKind::CollabAgentToolCall { tool, prompt, .. } => {
                (tool.clone(), Effect::Other, json!({"prompt": prompt}))
            }
            ToolKind::WebSearch { query, .. } => (
                "web_search".into(),
                Effect::Network(None),
                json!({"query": query}),
            ),
            ToolKind::ImageView { path } => (
                VIEW_IMAGE.into(),
                Effect::Read(Some(path.clone())),
                json!({"path": path}),
            ),
        };
        ToolRequest {
            tool,
            call_id: Some(self.id.clone()),
            effect,
            args,
        }
    }

    pub fn into_result(self) -> Event {
        let output = match self.kind {
            ToolKind::CommandExecution {
                aggregated_output, ..
            } => aggregated_output.unwrap_or_default().into(),
            ToolKind::McpToolCall { result, error, .. } => error.or(result).unwrap_or_default(),
            ToolKind::CollabAgentToolCall { agents_states, .. } => agents_states,
            ToolKind::WebSearch { results, .. } => results.unwrap_or_default(),
            ToolKind::FileChange { .. } | ToolKind::ImageView { .. } => Value::Null,
        };
        Event::ToolResult {
            id: self.id,
            ok: self.status.is_none_or(|status| status == "completed"),
            output,
        }
    }
}
