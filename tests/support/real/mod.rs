//! Real agent CLIs, set up to talk to a scripted model and to nothing else.
//!
//! Tests that use this are `#[ignore]`d. They need the programs from `.ci/install`, and run
//! under `.ci/isolated`, where only the loopback interface exists.

pub mod model;
pub mod sdk;
pub mod setup;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::support::rig::Rig;
pub use model::{Gate, ModelServer, Reply, Request, Script};
use setup::Setup;
use setup::openclaw::Gateway;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    ClaudeCode,
    Codex,
    OpenCode,
    Hermes,
    Gemini,
    /// OpenCode as kind `acp`, so with nothing but the protocol.
    AnyAcp,
    OpenClaw,
}

/// Which of the versions that `.ci/install` installs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Pinned,
    Oldest,
}

/// One CLI with a scratch home, a dummy key and a model server of its own.
pub struct RealAgent {
    pub cli: Cli,
    pub model: ModelServer,
    pub setup: Setup,
    /// Only for OpenClaw, whose agents live in a process that the daemon does not own.
    pub gateway: Option<Gateway>,
    home: TempDir,
    /// The directory of the CLI's program.
    bin: PathBuf,
}

impl RealAgent {
    pub async fn start(cli: Cli) -> Self {
        Self::start_version(cli, Version::Pinned).await
    }

    pub async fn start_version(cli: Cli, version: Version) -> Self {
        assert_only_loopback();
        // Codex declines to work from a home under /tmp.
        let home = TempDir::with_prefix_in("home-", env!("CARGO_TARGET_TMPDIR")).unwrap();
        let model = ModelServer::start().await;
        let url = model.url();
        let setup = match cli {
            Cli::ClaudeCode => setup::claude::setup(url),
            Cli::Codex => setup::codex::setup(url),
            Cli::OpenCode => setup::acp::opencode(url),
            Cli::Hermes => setup::acp::hermes(url),
            Cli::Gemini => setup::acp::gemini(url),
            Cli::AnyAcp => setup::acp::any(url),
            Cli::OpenClaw => setup::openclaw::setup(url, home.path()),
        };
        for (name, content) in &setup.files {
            let path = home.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let bin = tools().join(match version {
            Version::Pinned => "bin".into(),
            Version::Oldest => format!("{}-oldest/bin", setup.program),
        });
        assert!(
            bin.join(setup.program).exists(),
            "{cli:?} is missing: run .ci/install"
        );
        let mut agent = Self {
            bin,
            cli,
            model,
            setup,
            gateway: None,
            home,
        };
        if cli == Cli::OpenClaw {
            agent.gateway = Some(Gateway::start(agent.home(), agent.env()).await);
        }
        agent
    }

    /// The agent id that a tenant names in `session.create`.
    pub fn id(&self) -> &'static str {
        self.setup.id
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The whole environment of the CLI. Clear the daemon's own, which the CLI inherits.
    pub fn env(&self) -> BTreeMap<String, String> {
        let mut env = BTreeMap::from([
            ("HOME".into(), self.home().display().to_string()),
            (
                "PATH".into(),
                format!(
                    "{}:{}:/usr/bin:/bin",
                    self.bin.display(),
                    tools().join("bin").display()
                ),
            ),
        ]);
        let own = self.setup.env.iter();
        env.extend(own.map(|(name, value)| (name.to_string(), value.clone())));
        env
    }

    /// The `[[agents]]` entry for the daemon's config.
    pub fn config(&self) -> Value {
        let mut entry = self.setup.entry.clone();
        entry["command"] = json!(self.bin.join(self.setup.program));
        entry["env"] = json!(self.env());
        entry
    }

    /// Puts this agent in the rig's config. The rig's fake agent gives way to a real Claude Code.
    pub fn join(&self, rig: &mut Rig) {
        rig.configure_agent(self.id(), toml::Table::try_from(self.config()).unwrap());
    }

    /// The CLI as its owner would start it in `directory`. It is killed when dropped.
    pub fn by_hand(&self, directory: &Path, args: &[&str]) -> Child {
        let mut command = Command::new(self.bin.join(self.setup.program));
        command
            .args(args)
            .current_dir(directory)
            .env_clear()
            .envs(self.env());
        // With no terminal, Claude Code counts as a person's only as their editor, which takes no API key.
        command.env("ANTHROPIC_AUTH_TOKEN", "dummy");
        command
            .env("CLAUDE_CODE_ENTRYPOINT", "claude-vscode")
            .env("PWD", directory);
        command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.kill_on_drop(true).spawn().unwrap()
    }

    /// A model reply that calls this CLI's shell tool.
    pub fn shell(&self, command: &str) -> Reply {
        (self.setup.shell)(command)
    }
}

/// The directory that `.ci/install` fills.
pub fn tools() -> PathBuf {
    std::env::var_os("PHONOND_TEST_TOOLS")
        .expect("run this test through .ci/isolated")
        .into()
}

pub fn program(name: &str) -> PathBuf {
    let path = tools().join("bin").join(name);
    assert!(path.exists(), "{name} is missing: run .ci/install");
    path
}

/// The CLIs phone home and update themselves when they can.
fn assert_only_loopback() {
    let table = fs::read_to_string("/proc/net/dev").expect("real CLIs are tested on Linux only");
    let interfaces: Vec<_> = table
        .lines()
        .filter_map(|line| Some(line.split_once(':')?.0.trim()))
        .collect();
    assert_eq!(interfaces, ["lo"], "run this test through .ci/isolated");
}
