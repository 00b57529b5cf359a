//! The items of a thread, and the tool calls among them.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::adapters::patch;
use crate::agent::{Effect, Event, FileChange, FileEdit, InputId, Question, ToolRequest};

// Tools go by the names that Codex gives its hooks.
pub const SHELL: &str = "Bash";
pub const PATCH: &str = "apply_patch";
pub const WEB_SEARCH: &str = "web_search";
const VIEW_IMAGE: &str = "view_image";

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
            options: asked
                .options
                .into_iter()
                .flatten()
                .map(Into::into)
                .collect(),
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

/// A call as an approver sees it. `args` may come from the hook, an item or an approval request.
pub fn describe(tool: &str, id: Option<&str>, mut args: Value, cwd: &str) -> ToolRequest {
    let absolute = |path: &str| Path::new(cwd).join(path).to_string_lossy().into_owned();
    let edits = match (tool, args["command"].as_str()) {
        (PATCH, Some(text)) => patch::edits(text),
        (PATCH, None) => (args["changes"].as_array().into_iter().flatten())
            .flat_map(edits)
            .collect(),
        _ => Vec::new(),
    };
    let effect = match (tool, args["command"].as_str()) {
        (SHELL, command) => Effect::Command(command.unwrap_or_default().into()),
        (PATCH, text) => {
            let paths: Vec<_> = edits.iter().map(|edit| absolute(&edit.path)).collect();
            if text.is_some() {
                args["paths"] = json!(paths);
            }
            Effect::FileWrite(paths.into_iter().next())
        }
        (VIEW_IMAGE, _) => Effect::Read(args["path"].as_str().map(absolute)),
        _ => Effect::Other,
    };
    ToolRequest {
        tool: tool.into(),
        call_id: id.map(String::from),
        effect,
        args,
        edits,
    }
}

/// Of one of the changes of a `fileChange` item.
fn edits(change: &Value) -> Vec<FileEdit> {
    let [path, diff] = ["path", "diff"].map(|key| change[key].as_str().unwrap_or_default());
    let change = match change["kind"]["type"].as_str() {
        Some("add") => FileChange::Write(diff.into()),
        Some("delete") => FileChange::Delete,
        _ => return patch::unified(path, change["kind"]["move_path"].as_str(), diff),
    };
    let path = path.into();
    vec![FileEdit { path, change }]
}

impl Tool {
    pub fn name_and_args(&self) -> (String, Value) {
        match &self.kind {
            ToolKind::CommandExecution { command, cwd, .. } => {
                (SHELL.into(), json!({"command": command, "cwd": cwd}))
            }
            ToolKind::FileChange { changes } => (PATCH.into(), json!({"changes": changes})),
            ToolKind::McpToolCall {
                server,
                tool,
                arguments,
                ..
            } => (mcp_tool_name(server, tool), arguments.clone()),
            ToolKind::CollabAgentToolCall { tool, prompt, .. } => {
                (tool.clone(), json!({"prompt": prompt}))
            }
            ToolKind::WebSearch { query, .. } => (WEB_SEARCH.into(), json!({"query": query})),
            ToolKind::ImageView { path } => (VIEW_IMAGE.into(), json!({"path": path})),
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
