//! The test's side of the fake Claude Code: writes its scripts and reads its journal.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::script::{self, Entry, Kind, Rule, Setup, Step};
use super::wait::until_some;

/// The fake's agent id. Its models are `default`, `small` and `large`, and each turn reports 120
/// input and 30 output tokens.
pub const AGENT: &str = "claude-code";

/// Text that makes the fake take these steps, wherever it stands in a prompt. Of several, the last
/// counts; with none, the fake says `ok`.
pub fn prompt(steps: impl Into<Vec<Step>>) -> String {
    format!("{}{}", script::MARKER, json!(steps.into()))
}

pub fn say(text: &str) -> Step {
    Step::Say(text.into())
}

pub fn think(text: &str) -> Step {
    Step::Think(text.into())
}

/// Streams `to` deltas, which add up to [`counted`].
pub fn count(to: usize) -> Step {
    Step::Count { to, gap_ms: 0 }
}

pub fn counted(to: usize) -> String {
    (0..to).map(|n| format!("{n} ")).collect()
}

pub fn tool(name: &str, input: Value) -> Step {
    Step::Tool {
        name: name.into(),
        input,
    }
}

/// A command that needs approval.
pub fn bash(command: &str) -> Step {
    tool("Bash", json!({"command": command}))
}

/// Asks the user. The answers show in the input of the [`Kind::Ran`] entry.
pub fn ask_user(question: &str, labels: &[&str]) -> Step {
    let options: Vec<_> = labels
        .iter()
        .map(|label| json!({"label": label, "description": ""}))
        .collect();
    let question = json!({"question": question, "header": "Question", "multiSelect": false, "options": options});
    tool("AskUserQuestion", json!({"questions": [question]}))
}

/// Tool calls that need no approval: two events each.
pub fn reads(count: usize, output_bytes: usize) -> Step {
    Step::Reads {
        count,
        output_bytes,
        gap_ms: 0,
    }
}

/// Keeps the turn running until [`Claude::open`] or an interrupt.
pub fn hold(gate: &str) -> Step {
    Step::Hold(gate.into())
}

pub fn mark(name: &str) -> Step {
    Step::Mark(name.into())
}

/// Every process of the fake that shares one home directory.
pub struct Claude {
    state: PathBuf,
}

impl Claude {
    pub fn at_home(home: &Path) -> Self {
        let state = home.join(script::STATE_DIR);
        fs::create_dir_all(state.join(script::GATES)).unwrap();
        Self { state }
    }

    /// The program. Link it as `claude` into a `PATH` to test detection.
    pub fn program() -> &'static Path {
        static PROGRAM: LazyLock<PathBuf> = LazyLock::new(built_program);
        &PROGRAM
    }

    /// Ends every [`hold`] on this gate, now and later.
    pub fn open(&self, gate: &str) {
        fs::write(self.state.join(script::GATES).join(gate), "").unwrap();
    }

    /// Answers every prompt that contains `needle`, for prompts that the daemon writes itself.
    pub fn reply(&self, needle: &str, steps: impl Into<Vec<Step>>) {
        self.set_up(|setup| {
            setup.rules.push(Rule {
                needle: needle.into(),
                once: false,
                steps: steps.into(),
            })
        });
    }

    /// Answers only one such prompt, so that several calls script a dialogue.
    pub fn reply_once(&self, needle: &str, steps: impl Into<Vec<Step>>) {
        self.set_up(|setup| {
            setup.rules.push(Rule {
                needle: needle.into(),
                once: true,
                steps: steps.into(),
            })
        });
    }

    pub fn set_up(&self, change: impl FnOnce(&mut Setup)) {
        let (path, draft) = (self.state.join(script::SETUP), self.state.join("draft"));
        let stored = fs::read(&path).map(|text| serde_json::from_slice(&text).unwrap());
        let mut setup = stored.unwrap_or_default();
        change(&mut setup);
        fs::write(&draft, json!(setup).to_string()).unwrap();
        fs::rename(draft, path).unwrap();
    }

    /// Makes every conversation so far unknown to `--resume`.
    pub fn lose_conversations(&self) {
        fs::remove_dir_all(self.state.join(script::CONVERSATIONS)).unwrap();
    }

    pub fn journal(&self) -> Vec<Entry> {
        let bytes = fs::read(self.state.join(script::JOURNAL)).unwrap_or_default();
        let whole_lines = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n"));
        whole_lines
            .map(|line| serde_json::from_slice(line).unwrap())
            .collect()
    }

    pub fn entries(&self, kind: Kind) -> Vec<Entry> {
        self.journal()
            .into_iter()
            .filter(|entry| entry.kind == kind)
            .collect()
    }

    pub fn prompts(&self) -> Vec<Entry> {
        self.entries(Kind::Prompt)
    }

    pub fn last_prompt(&self) -> Entry {
        self.prompts()
            .pop()
            .expect("no prompt has reached the agent")
    }

    /// The launch of the process that wrote `entry`.
    pub fn launch_of(&self, entry: &Entry) -> Entry {
        self.entries(Kind::Launch)
            .into_iter()
            .rfind(|launch| launch.pid == entry.pid)
            .unwrap()
    }

    /// Everything that the conversation of `entry` was told, by any route, as one text.
    pub fn heard_by(&self, entry: &Entry) -> String {
        let own = self
            .journal()
            .into_iter()
            .filter(|other| other.conversation == entry.conversation);
        own.map(|other| format!("{}\n{}\n", other.text, other.data))
            .collect()
    }

    /// The [`bash`] commands that were allowed, in their final form.
    pub fn commands_run(&self) -> Vec<String> {
        let ran = self.entries(Kind::Ran);
        ran.iter()
            .filter_map(|entry| entry.data["command"].as_str())
            .map(str::to_owned)
            .collect()
    }

    pub fn marks(&self) -> Vec<String> {
        self.entries(Kind::Mark)
            .into_iter()
            .map(|entry| entry.text)
            .collect()
    }

    /// Waits for the first [`Step::Shell`], and gives the pids of the agent and of its shell.
    pub async fn shell(&self) -> [u32; 2] {
        let entry = until_some("a shell", || self.entries(Kind::Shell).into_iter().next()).await;
        [entry.pid, serde_json::from_value(entry.data).unwrap()]
    }

    /// Waits until the fake has passed this [`mark`].
    pub async fn reached(&self, name: &str) -> Entry {
        let probe = || {
            self.entries(Kind::Mark)
                .into_iter()
                .find(|entry| entry.text == name)
        };
        until_some(&format!("the agent to reach {name:?}"), probe).await
    }
}

/// Readers for a [`Kind::Launch`] entry.
impl Entry {
    pub fn args(&self) -> Vec<String> {
        serde_json::from_value(self.data["args"].clone()).unwrap()
    }

    pub fn env(&self, name: &str) -> Option<&str> {
        self.data["env"][name].as_str()
    }
}

/// A plain `cargo test` builds the fake, as an example; `--test NAME` and `cargo bench` do not.
fn built_program() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let profile_dir = Path::new(env!("CARGO_BIN_EXE_phonond")).parent().unwrap();
    let program = profile_dir.join("examples/fake-claude");
    let changed = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let mut sources = fs::read_dir(root.join("tests/fake_claude")).unwrap();
    if sources.any(|source| changed(&source.unwrap().path()) > changed(&program)) {
        let profile = profile_dir
            .file_name()
            .unwrap()
            .to_string_lossy()
            .replace("debug", "dev");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--quiet",
            "--example",
            "fake-claude",
            "--profile",
            &profile,
            "--target-dir",
        ]);
        // Build scripts watch the variables that describe this package, and would all run again.
        for (name, _) in std::env::vars() {
            if name.starts_with("CARGO_PKG_")
                || name.starts_with("CARGO_MANIFEST_")
                || name == "OUT_DIR"
            {
                cargo.env_remove(name);
            }
        }
        let status = cargo
            .arg(profile_dir.parent().unwrap())
            .current_dir(root)
            .status()
            .unwrap();
        assert!(status.success(), "the fake agent did not build");
    }
    program
}
