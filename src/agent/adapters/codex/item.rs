//! The items of a thread, and the tool calls among them.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::{Effect, Event, InputId, Question, ToolRequest};

// Tools go by the names that Codex gives its hooks.
pub const SHELL: &str = "Bash";
pub const PATCH: &str = "apply_patch";
pub const WEB_SEARCH: &str = "web_search";
const VIEW_IMAGE: &str = "view_image";

const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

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
    let effect = match (tool, args["command"].as_str()) {
        (SHELL, command) => Effect::Command(command.unwrap_or_default().into()),
        (PATCH, Some(patch)) => {
            let named = |line: &str| {
                let mut headers = PATCH_HEADERS.iter();
                headers
                    .find_map(|header| line.trim().strip_prefix(header))
                    .map(absolute)
            };
            let paths: Vec<_> = patch.lines().filter_map(named).collect();
            args["paths"] = json!(paths);
            Effect::FileWrite(paths.into_iter().next())
        }
        (PATCH, None) => Effect::FileWrite(args["changes"][0]["path"].as_str().map(absolute)),
        (VIEW_IMAGE, _) => Effect::Read(args["path"].as_str().map(absolute)),
        _ => Effect::Other,
    };
    ToolRequest {
        tool: tool.into(),
        call_id: id.map(String::from),
        effect,
        args,
        edits: Vec::new(),
    }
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
