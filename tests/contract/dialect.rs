//! Where the CLIs differ in what a shared scenario has to say to them.

use std::path::Path;

use serde_json::json;

use crate::real::{Cli, Reply};

/// A tool call that creates a file with one line.
pub fn write_file(cli: Cli, path: &Path, line: &str) -> Reply {
    let content = format!("{line}\n");
    match cli {
        Cli::ClaudeCode => Reply::call("Write", json!({"file_path": path, "content": content})),
        Cli::Codex => {
            let path = path.display();
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch");
            Reply::call("apply_patch", json!(patch))
        }
        Cli::OpenCode | Cli::AnyAcp => {
            Reply::call("write", json!({"filePath": path, "content": content}))
        }
        Cli::Hermes => Reply::call("write_file", json!({"path": path, "content": content})),
        Cli::Gemini => Reply::call("write_file", json!({"file_path": path, "content": content})),
        Cli::OpenClaw => Reply::call("write", json!({"path": path, "content": content})),
    }
}

/// A tool call that replaces a line of a file.
pub fn edit_file(cli: Cli, path: &Path, old: &str, new: &str) -> Reply {
    let mut args = json!({"file_path": path, "old_string": old, "new_string": new});
    match cli {
        Cli::ClaudeCode => Reply::call("Edit", args),
        Cli::Codex => {
            let path = path.display();
            let patch = format!(
                "*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
            );
            Reply::call("apply_patch", json!(patch))
        }
        Cli::OpenCode | Cli::AnyAcp => Reply::call(
            "edit",
            json!({"filePath": path, "oldString": old, "newString": new}),
        ),
        Cli::Hermes => Reply::call(
            "patch",
            json!({"mode": "replace", "path": path, "old_string": old, "new_string": new}),
        ),
        Cli::Gemini => {
            args["instruction"] = json!("Change it.");
            Reply::call("replace", args)
        }
        Cli::OpenClaw => panic!("OpenClaw asks about no edit"),
    }
}

/// The arguments that run one prompt in the CLI's own interface, after those that open a conversation.
pub fn by_hand<'a>(cli: Cli, opening: &[&'a str], prompt: &'a str) -> Vec<&'a str> {
    match cli {
        Cli::ClaudeCode | Cli::Gemini => [opening, &["-p", prompt]].concat(),
        Cli::Codex => [
            &["exec", "-c", "model_provider=scripted"],
            opening,
            &[prompt],
        ]
        .concat(),
        Cli::OpenCode => [&["run"], opening, &[prompt]].concat(),
        _ => panic!("{cli:?} cannot share a conversation"),
    }
}

/// A tool call that only looks at a file.
pub fn read_file(cli: Cli, path: &Path) -> Reply {
    match cli {
        Cli::ClaudeCode => Reply::call("Read", json!({"file_path": path})),
        Cli::Codex => Reply::call("view_image", json!({"path": path})),
        Cli::OpenCode | Cli::AnyAcp => Reply::call("read", json!({"filePath": path})),
        Cli::Hermes => Reply::call("read_file", json!({"path": path})),
        Cli::Gemini => Reply::call("read_file", json!({"file_path": path})),
        Cli::OpenClaw => Reply::call("read", json!({"path": path})),
    }
}

pub fn fetch(cli: Cli, url: &str) -> Reply {
    match cli {
        Cli::ClaudeCode => Reply::call("WebFetch", json!({"url": url, "prompt": "Sum it up."})),
        Cli::OpenCode | Cli::AnyAcp => {
            Reply::call("webfetch", json!({"url": url, "format": "text"}))
        }
        Cli::Gemini => Reply::call("web_fetch", json!({"prompt": format!("Sum up {url}")})),
        Cli::OpenClaw => Reply::call("web_fetch", json!({"url": url})),
        Cli::Codex | Cli::Hermes => panic!("{cli:?} has no tool that fetches a URL"),
    }
}

/// A call of the CLI's own ask-the-user tool, if its adapter passes one on.
pub fn ask_user(cli: Cli, question: &str, labels: [&str; 2]) -> Option<Reply> {
    let options = labels.map(|label| json!({"label": label, "description": "One choice."}));
    let mut asked = json!({"question": question, "header": "Choice", "options": options});
    let (tool, key, value) = match cli {
        Cli::ClaudeCode => ("AskUserQuestion", "multiSelect", json!(false)),
        Cli::Codex => ("request_user_input", "id", json!("choice")),
        Cli::OpenCode => ("question", "multiple", json!(false)),
        Cli::OpenClaw => ("ask_user", "id", json!("choice")),
        _ => return None,
    };
    asked[key] = value;
    let args = json!({"questions": [asked]});
    Some(match cli {
        Cli::OpenClaw => Reply::call("tool_call", json!({"id": tool, "args": args})),
        _ => Reply::call(tool, args),
    })
}

/// Whether an approval can change a call's arguments, and tell the model why it was refused.
pub fn takes_full_verdicts(cli: Cli) -> bool {
    matches!(cli, Cli::ClaudeCode | Cli::Codex)
}

/// Where a model request holds the effort, for the CLIs that take `allowedTools` and `thinking`.
pub fn effort_in_request(cli: Cli) -> Option<&'static str> {
    match cli {
        Cli::ClaudeCode => Some("/output_config/effort"),
        Cli::Codex => Some("/reasoning/effort"),
        Cli::OpenCode => Some("/reasoning_effort"),
        _ => None,
    }
}

/// How many turns a conversation needs before the CLI will compact it.
pub fn turns_before_compaction(cli: Cli) -> usize {
    match cli {
        Cli::Hermes => 14,
        _ => 3,
    }
}

/// Over Chat Completions, OpenClaw holds back text that follows thinking until the message ends.
/// The interrupt scenarios show that its other text streams.
pub fn streams_text_after_thinking(cli: Cli) -> bool {
    cli != Cli::OpenClaw
}
