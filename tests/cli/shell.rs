//! What the tests of commands share.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::support::prelude::*;

impl Output {
    /// The standard output of a command that succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status.success(), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn failed(self, status: i32, complaint: &str) {
        assert_eq!(self.status.code(), Some(status), "{self:?}");
        assert!(self.stderr.contains(complaint), "{self:?}");
    }
}

impl Rig {
    /// A running daemon with no server.
    pub async fn alone() -> Self {
        let mut rig = Self::new();
        rig.start().await;
        rig.answering().await;
        rig
    }

    /// A running daemon that has connected to `work`, and whose API answers.
    pub async fn serving(server_keys: toml::Table) -> (Self, Tenant) {
        let (rig, tenant) = Self::with_server(server_keys).await;
        rig.answering().await;
        (rig, tenant)
    }

    pub async fn answering(&self) {
        let address = self.data_dir.join("http.json");
        until("the daemon's address", || address.exists()).await;
    }

    /// A rig whose config file is this text, after the lines that keep it in its directory.
    pub fn with_file(text: &str) -> Self {
        let rig = Self::new();
        rig.write_config();
        fs::write(&rig.config_file, format!("detect_agents = false\n{text}")).unwrap();
        rig
    }

    pub fn file(&self) -> String {
        fs::read_to_string(&self.config_file).unwrap()
    }

    pub async fn cli_with(&self, args: &[&str], input: &str) -> Output {
        Output::of(self.command(args), input).await
    }

    pub async fn cli_in(&self, directory: &Path, args: &[&str]) -> Output {
        let mut command = self.command(args);
        command.current_dir(directory);
        Output::of(command, "").await
    }

    /// Runs a script that must succeed, in which `phonond` is the rig's.
    pub async fn shell(&self, directory: &Path, script: &str) -> String {
        let _ = std::os::unix::fs::symlink(&self.binary, self.root.join("bin/phonond"));
        let mut command = self.program("/bin/sh");
        command.env("PHONOND_CONFIG", &self.config_file);
        command.args(["-c", script]).current_dir(directory);
        Output::of(command, "").await.ok()
    }

    /// `~/src/NAME`, with `a.txt` committed.
    pub async fn repository(&self, name: &str) -> PathBuf {
        let path = self.home.join("src").join(name);
        fs::create_dir_all(&path).unwrap();
        let script = "git init && echo a >a.txt && git add . && git commit -m A";
        self.shell(&path, script).await;
        path
    }

    /// Waits until the newest session's transcript ends so.
    pub async fn last_turn_ends(&self, status: &str) {
        eventually(status, async || {
            let entries = self.cli(&["tail", "--no-follow", "--json"]).await.ok();
            let last: Value = serde_json::from_str(entries.lines().last()?).unwrap();
            (last["status"] == status).then_some(())
        })
        .await
    }

    /// A command with no `--config`.
    pub async fn bare(&self, args: &[&str]) -> Output {
        let mut command = self.program(env!("CARGO_BIN_EXE_phonond"));
        command.args(args);
        Output::of(command, "").await
    }

    /// Puts a shell script first on `PATH`. Each call of it is a line of [`Self::calls`].
    pub fn stand_in(&self, name: &str, script: &str) {
        let path = self.root.join("bin").join(name);
        let record = format!("echo \"{name} $*\" >>\"$HOME/calls\"");
        fs::write(&path, format!("#!/bin/sh\n{record}\n{script}\n")).unwrap();
        set_mode(&path, 0o755);
    }

    pub fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.home.join("calls")).unwrap_or_default();
        calls.lines().map(Into::into).collect()
    }

    /// Starts a command that the test goes on beside.
    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::start(self.command(args))
    }

    /// The one approval that waits, once it does.
    pub async fn waiting_approval(&self) -> Value {
        eventually("an approval", async || {
            let mut listed = self.cli(&["approvals", "--json"]).await.json();
            listed["approvals"].as_array_mut()?.pop()
        })
        .await
    }
}

pub struct Running {
    child: Child,
    stdout: Vec<u8>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        Self {
            child: child.unwrap(),
            stdout: Vec::new(),
        }
    }

    pub async fn printed(&mut self, needle: &str) {
        while !String::from_utf8_lossy(&self.stdout).contains(needle) {
            let read = self
                .child
                .stdout
                .as_mut()
                .unwrap()
                .read_buf(&mut self.stdout);
            let count = in_time(needle, read).await.unwrap();
            assert_ne!(count, 0, "{}", String::from_utf8_lossy(&self.stdout));
        }
    }

    /// Stops reading, as `head` does.
    pub fn close_stdout(&mut self) {
        self.child.stdout = None;
    }

    pub fn signal(&self, signal: Signal) {
        crate::support::process::signal(self.child.id().unwrap(), signal);
    }

    pub async fn ended(self) -> Output {
        let rest = in_time("the command to exit", self.child.wait_with_output());
        let rest = rest.await.unwrap();
        Output {
            status: rest.status,
            stdout: String::from_utf8([self.stdout, rest.stdout].concat()).unwrap(),
            stderr: String::from_utf8(rest.stderr).unwrap(),
        }
    }
}

/// Has the agent write a file, unasked.
pub fn write(path: &str, text: &str) -> Step {
    Step::WriteFile {
        path: path.into(),
        text: text.into(),
    }
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// Asserts that one line of `text` holds all of these.
#[track_caller]
pub fn has_line(text: &str, parts: &[&str]) {
    let mut lines = text.lines();
    let found = lines.any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(found, "no line with {parts:?} in:\n{text}");
}
