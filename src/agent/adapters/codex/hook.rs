//! Brings Codex's `PreToolUse` hook into the daemon.
//!
//! An answer to Codex's own approval request is only yes or no. Changing a call, saying why it
//! was refused, and seeing tools that never ask all take a hook, which has to be a command. That
//! command is this binary, which relays the call over a private socket and prints the verdict.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::sys::process::Spec;
use crate::sys::rpc;

/// The paths travel in variables, so that no shell has to parse them.
pub(super) const COMMAND: &str = r#""$PHONOND_PROGRAM" codex-hook "$PHONOND_HOOK_SOCKET""#;
/// The session's approval timeout is the one that counts. After Codex's, the tool would run.
const TIMEOUT_SECS: u64 = 365 * 24 * 3600;
const MAX_CALL_BYTES: u64 = 64 << 20;
const SOCKET_NAME: &str = "hook";
/// Codex blocks the call, and gives the model our stderr. Any other failure lets the call run.
const BLOCK_STATUS: u8 = 2;

/// Read once: on Linux the answer stops being a usable path when an upgrade replaces the file.
static OWN_PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "phonond".into()));

#[derive(Deserialize)]
pub(super) struct Call {
    pub tool_use_id: String,
    pub tool_name: String,
    pub tool_input: Value,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Verdict {
    Pass,
    Rewrite(Value),
    Block(String),
}

pub(super) enum Heard {
    Call(Call, oneshot::Sender<Verdict>),
    /// Codex stopped waiting for the call with this id.
    HungUp(String),
}

pub(super) struct Listener {
    heard: mpsc::Receiver<Heard>,
    directory: TempDir,
    _acceptor: AbortOnDropHandle<()>,
}

impl Listener {
    pub async fn bind() -> io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let directory = tokio::task::spawn_blocking(|| {
            tempfile::Builder::new()
                .prefix("phonond-")
                .permissions(private)
                .tempdir()
        })
        .await??;
        let socket = UnixListener::bind(directory.path().join(SOCKET_NAME))?;
        let (tell, heard) = mpsc::channel(16);
        let acceptor = tokio::spawn(async move {
            let mut relays = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                while relays.try_join_next().is_some() {}
                relays.spawn(serve(stream, tell.clone()));
            }
        });
        Ok(Self {
            heard,
            directory,
            _acceptor: AbortOnDropHandle::new(acceptor),
        })
    }

    /// The flag goes beside the owner's own, ahead of the subcommand, so that both count.
    pub fn install(&self, program: Spec) -> Spec {
        let handler = format!("{{type='command',command='{COMMAND}',timeout={TIMEOUT_SECS}}}");
        program
            .args([
                "-c",
                &format!("hooks.PreToolUse=[{{matcher='*',hooks=[{handler}]}}]"),
            ])
            .envs([
                ("PHONOND_PROGRAM", OWN_PROGRAM.clone()),
                (
                    "PHONOND_HOOK_SOCKET",
                    self.directory.path().join(SOCKET_NAME),
                ),
            ])
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Option<Heard> {
        self.heard.recv().await
    }
}

/// Hanging up without a verdict blocks the call.
async fn serve(mut stream: UnixStream, tell: mpsc::Sender<Heard>) -> Option<()> {
    let mut line = String::new();
    BufReader::new((&mut stream).take(MAX_CALL_BYTES))
        .read_line(&mut line)
        .await
        .ok()?;
    let call: Call = serde_json::from_str(&line).ok()?;
    let id = call.tool_use_id.clone();
    let (decide, decided) = oneshot::channel();
    tell.send(Heard::Call(call, decide)).await.ok()?;
    tokio::select! {
        verdict = decided => stream.write_all(rpc::to_json(&verdict.ok()?).as_bytes()).await.ok(),
        _ = stream.read_u8() => tell.send(Heard::HungUp(id)).await.ok(),
    }
}

/// The whole of `phonond codex-hook SOCKET`.
pub fn relay(socket: &Path) -> ExitCode {
    let verdict = fetch_verdict(socket).unwrap_or_else(|error| {
        Verdict::Block(format!("phonond could not review this call: {error}"))
    });
    match verdict {
        Verdict::Pass => {}
        Verdict::Rewrite(input) => {
            let output = json!({"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": input});
            println!("{}", json!({"hookSpecificOutput": output}));
        }
        Verdict::Block(reason) => {
            // With nothing on stderr, Codex would take the status for a failure of the hook.
            eprintln!("Refused. {reason}");
            return BLOCK_STATUS.into();
        }
    }
    ExitCode::SUCCESS
}

fn fetch_verdict(socket: &Path) -> io::Result<Verdict> {
    let call: Value = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
    stream.write_all(format!("{call}\n").as_bytes())?;
    let mut verdict = Vec::new();
    stream.read_to_end(&mut verdict)?;
    Ok(serde_json::from_slice(&verdict)?)
}
