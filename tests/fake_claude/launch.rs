//! The command line, and the files that outlive a process: journal, conversations, rules, gates.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::exit;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::script::{self, Entry, Kind, Setup, Step};

pub struct Launch {
    pub args: Vec<String>,
    pub conversation: String,
    pub model: Mutex<String>,
    journal: File,
}

impl Launch {
    pub fn new(args: Vec<String>) -> Self {
        fs::create_dir_all(state(script::CONVERSATIONS)).expect("a writable home");
        let journal = File::options()
            .create(true)
            .append(true)
            .open(state(script::JOURNAL));
        let mut launch = Self {
            args,
            conversation: String::new(),
            model: Mutex::default(),
            journal: journal.expect("a writable home"),
        };
        let id = launch.flag("--session-id").or(launch.flag("--resume"));
        launch.conversation = id.map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned);
        let model = launch.flag("--model").map(str::to_owned);
        let model = model.or_else(|| fs::read_to_string(launch.transcript()).ok());
        *launch.model.lock() = model
            .filter(|name| !name.is_empty())
            .unwrap_or("default".into());
        launch
    }

    /// The value of `--name value` or `--name=value`.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.args
            .iter()
            .enumerate()
            .find_map(|(at, arg)| match arg.strip_prefix(name)? {
                "" => self.args.get(at + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            })
    }

    pub fn has(&self, switch: &str) -> bool {
        self.args.iter().any(|arg| arg == switch)
    }

    pub fn note(&self, kind: Kind, text: &str, data: Value) {
        let entry = Entry {
            kind,
            pid: std::process::id(),
            conversation: self.conversation.clone(),
            model: self.model.lock().clone(),
            text: text.to_owned(),
            data,
        };
        // One append a line keeps the lines of several processes apart.
        let line = format!("{}\n", json!(entry));
        (&self.journal)
            .write_all(line.as_bytes())
            .expect("a writable journal");
    }

    /// Exits as the real CLI does for an unknown `--resume` or a used `--session-id`.
    pub fn refuse_wrong_conversation(&self) {
        if let Some(id) = self.flag("--resume") {
            let transcript = format!("{id}.jsonl");
            let projects = fs::read_dir(home().join(".claude/projects"))
                .into_iter()
                .flatten();
            let is_from_terminal = projects
                .flatten()
                .any(|it| it.path().join(&transcript).exists());
            if !is_from_terminal && !state(script::CONVERSATIONS).join(id).exists() {
                eprintln!("No conversation found with session ID: {id}");
                self.emit(json!({
                    "type": "result", "subtype": "error_during_execution", "is_error": true,
                    "num_turns": 0, "startup_failure_reason": "resume_target_not_found",
                }));
                exit(1);
            }
        } else if self.has_history() {
            eprintln!("Error: Session ID {} is already in use.", self.conversation);
            exit(1);
        }
    }

    pub fn has_history(&self) -> bool {
        self.transcript().exists()
    }

    /// Makes the conversation resumable, with its present model.
    pub fn save(&self) {
        let model = self.model.lock().clone();
        if fs::read_to_string(self.transcript()).ok().as_ref() != Some(&model) {
            fs::write(self.transcript(), model).expect("a writable home");
        }
    }

    fn transcript(&self) -> PathBuf {
        state(script::CONVERSATIONS).join(&self.conversation)
    }
}

fn home() -> PathBuf {
    std::env::var_os("HOME").expect("HOME is set").into()
}

fn state(name: &str) -> PathBuf {
    home().join(script::STATE_DIR).join(name)
}

pub fn setup() -> Setup {
    let text = fs::read(state(script::SETUP));
    text.map(|text| serde_json::from_slice(&text).expect("a valid setup"))
        .unwrap_or_default()
}

pub fn is_open(gate: &str) -> bool {
    state(script::GATES).join(gate).exists()
}

/// The first rule that fits, else the last script in the prompt, else a plain `ok`.
pub fn steps_for(prompt: &str) -> Vec<Step> {
    let setup = setup();
    if setup.logged_out {
        let message = "Not logged in · Please run /login".into();
        return vec![Step::ApiError {
            status: 401,
            message,
        }];
    }
    for (index, rule) in setup.rules.into_iter().enumerate() {
        let claim = || File::create_new(state(&format!("rule-{index}-used"))).is_ok();
        if prompt.contains(&rule.needle) && (!rule.once || claim()) {
            return rule.steps;
        }
    }
    let mut scripts = prompt
        .rmatch_indices(script::MARKER)
        .filter_map(|(at, marker)| {
            let json = serde_json::Deserializer::from_str(&prompt[at + marker.len()..]);
            json.into_iter().next()?.ok()
        });
    scripts
        .next()
        .unwrap_or_else(|| vec![Step::Say("ok".into())])
}

/// Four built-in commands, and one for each file in the project's `.claude/commands`.
pub fn commands() -> Vec<Value> {
    let built_in = ["compact", "context", "login", "model"]
        .map(|name| json!({"name": name, "description": "Built in", "argumentHint": "", "builtin": true}));
    let files = std::fs::read_dir(".claude/commands").into_iter().flatten();
    let custom = files.flatten().map(|file| {
        let name = file.file_name().to_string_lossy().replace(".md", "");
        json!({"name": name, "description": "Custom", "argumentHint": "<what>"})
    });
    built_in.into_iter().chain(custom).collect()
}
