//! Brings Codex's `PreToolUse` hook into the daemon.
//!
//! An answer to Codex's own approval request is only yes or no. Changing a call, saying why it
//! was refused, and seeing tools that never ask all take a hook, which has to be a command. That
//! command is this binary, the relay. It sends the call over a private socket, again after each
//! restart of the daemon, until it gets a verdict.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io::{self, BufRead, Write};
use std::os::unix::{self, fs::PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::agent::AskId;
use crate::agent::driver::Side;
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
const RETRY_INTERVAL: Duration = Duration::from_millis(50);
/// A relay that has not reconnected this long after a restart ended while the daemon was away.
const RECONNECT_GRACE: Duration = Duration::from_secs(10);

/// Read once: on Linux the answer stops being a usable path when an upgrade replaces the file.
static OWN_PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "phonond".into()));

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The relay's own id. A provider may reuse `tool_use_id`, and a verdict is for one call.
    #[serde(default = "fresh_id")]
    pub relay: AskId,
    pub tool_use_id: String,
    pub tool_name: String,
    pub tool_input: Value,
}

fn fresh_id() -> AskId {
    uuid::Uuid::new_v4().to_string().into()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Pass,
    Rewrite(Value),
    Block(String),
}

#[derive(Clone, Debug)]
pub enum Message {
    Call(Call),
    /// This relay has ended, with its verdict or because Codex stopped waiting.
    Closed(AskId),
    TimerExpired,
}

#[derive(Debug, PartialEq)]
pub enum Request {
    Verdict(AskId, Verdict),
    /// A driver has no clock of its own. This replaces any earlier timer.
    SetTimer(Duration),
}

/// Adds the hook's flag beside the owner's own, ahead of the subcommand, so that both count.
pub(super) fn install(program: Spec, directory: &Path) -> Spec {
    let handler = format!("{{type='command',command='{COMMAND}',timeout={TIMEOUT_SECS}}}");
    let setting = format!("hooks.PreToolUse=[{{matcher='*',hooks=[{handler}]}}]");
    program.args(["-c", &setting]).envs([
        ("PHONOND_PROGRAM", OWN_PROGRAM.clone()),
        ("PHONOND_HOOK_SOCKET", directory.join(SOCKET_NAME)),
    ])
}

pub struct Listener {
    socket: UnixListener,
    connections: JoinSet<Option<Step>>,
    relays: HashMap<AskId, Option<oneshot::Sender<Verdict>>>,
    timer: Option<Instant>,
}

enum Step {
    Called(Call, UnixStream),
    Closed(AskId),
    GraceEnded(AskId),
}

impl Listener {
    /// `expected` names the relays that were connected before a restart.
    pub(super) async fn bind(directory: PathBuf, expected: Vec<AskId>) -> io::Result<Self> {
        let socket = tokio::task::spawn_blocking(move || bind(&directory)).await??;
        let grace = |relay| async {
            sleep(RECONNECT_GRACE).await;
            Some(Step::GraceEnded(relay))
        };
        Ok(Self {
            socket,
            connections: expected.into_iter().map(grace).collect(),
            relays: HashMap::new(),
            timer: None,
        })
    }
}

fn bind(directory: &Path) -> io::Result<UnixListener> {
    fs::set_permissions(directory, Permissions::from_mode(0o700))?;
    let _ = fs::remove_file(directory.join(SOCKET_NAME));
    let address = crate::sys::socket::Address::of(directory, SOCKET_NAME)?;
    UnixListener::bind(address.path())
}

impl Side for Listener {
    type Message = Message;
    type Request = Request;

    async fn next(&mut self) -> Message {
        loop {
            let step = tokio::select! {
                accepted = self.socket.accept() => {
                    match accepted {
                        Ok((stream, _)) => drop(self.connections.spawn(read_call(stream))),
                        Err(_) => sleep(RETRY_INTERVAL).await,
                    }
                    continue;
                }
                Some(step) = self.connections.join_next() => step.ok().flatten(),
                () = sleep_until(self.timer.unwrap_or_else(Instant::now)), if self.timer.is_some() => {
                    self.timer = None;
                    return Message::TimerExpired;
                }
            };
            match step {
                Some(Step::Called(call, stream)) => {
                    let (decide, verdict) = oneshot::channel();
                    self.relays.insert(call.relay.clone(), Some(decide));
                    let relay = call.relay.clone();
                    self.connections.spawn(answer(relay, stream, verdict));
                    return Message::Call(call);
                }
                Some(Step::GraceEnded(relay)) if self.relays.contains_key(&relay) => {}
                Some(Step::Closed(relay) | Step::GraceEnded(relay)) => {
                    self.relays.remove(&relay);
                    return Message::Closed(relay);
                }
                None => {}
            }
        }
    }

    fn send(&mut self, request: Request) {
        match request {
            Request::SetTimer(delay) => self.timer = Some(Instant::now() + delay),
            // A relay that is not connected repeats its call, and the driver then its verdict.
            Request::Verdict(relay, verdict) => {
                if let Some(decide) = self.relays.get_mut(&relay).and_then(Option::take) {
                    let _ = decide.send(verdict);
                }
            }
        }
    }
}

async fn read_call(mut stream: UnixStream) -> Option<Step> {
    let mut line = String::new();
    let mut reader = BufReader::new((&mut stream).take(MAX_CALL_BYTES));
    reader.read_line(&mut line).await.ok()?;
    Some(Step::Called(serde_json::from_str(&line).ok()?, stream))
}

async fn answer(
    relay: AskId,
    mut stream: UnixStream,
    verdict: oneshot::Receiver<Verdict>,
) -> Option<Step> {
    tokio::select! {
        Ok(verdict) = verdict => {
            let _ = stream.write_all((rpc::to_json(&verdict) + "\n").as_bytes()).await;
            let _ = stream.read_u8().await;
        }
        _ = stream.read_u8() => {}
    }
    Some(Step::Closed(relay))
}

/// The whole of `phonond codex-hook SOCKET`.
pub fn relay(socket: &Path) -> ExitCode {
    let verdict = await_verdict(socket).unwrap_or_else(|error| {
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
            let _ = writeln!(io::stderr(), "Refused. {reason}");
            return BLOCK_STATUS.into();
        }
    }
    ExitCode::SUCCESS
}

/// Gives up only when nobody is left to ask for: Codex has ended, or its directory is removed.
fn await_verdict(socket: &Path) -> io::Result<Verdict> {
    let parent = unix::process::parent_id();
    let call: Call = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let line = rpc::to_json(&call) + "\n";
    if line.len() as u64 > MAX_CALL_BYTES {
        return Err(io::Error::other("it is too large"));
    }
    let socket = std::path::absolute(socket)?;
    let (Some(directory), Some(name)) = (socket.parent(), socket.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let ask = || -> io::Result<Verdict> {
        let mut stream = unix::net::UnixStream::connect(name)?;
        stream.write_all(line.as_bytes())?;
        let mut verdict = String::new();
        io::BufReader::new(stream).read_line(&mut verdict)?;
        Ok(serde_json::from_str(&verdict)?)
    };
    loop {
        // The socket's whole path may be too long for an address.
        std::env::set_current_dir(directory)?;
        match ask() {
            Err(_) if unix::process::parent_id() == parent => std::thread::sleep(RETRY_INTERVAL),
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_socket_is_bound_again_however_deep_its_directory() {
        let root = tempfile::tempdir_in("/tmp").unwrap();
        let (deep, short) = (root.path().join("d".repeat(200)), root.path().join("s"));
        fs::create_dir(&deep).unwrap();
        unix::fs::symlink(&deep, &short).unwrap();
        drop(Listener::bind(deep.clone(), Vec::new()).await.unwrap());
        let mut listener = Listener::bind(deep, Vec::new()).await.unwrap();

        let mut relay = UnixStream::connect(short.join(SOCKET_NAME)).await.unwrap();
        let call = json!({"relay": "r", "tool_use_id": "c", "tool_name": "Bash", "tool_input": {}});
        relay
            .write_all(format!("{call}\n").as_bytes())
            .await
            .unwrap();
        assert!(matches!(listener.next().await, Message::Call(call) if &*call.relay == "r"));
        listener.send(Request::Verdict("r".into(), Verdict::Pass));
        let verdict = BufReader::new(relay).lines().next_line().await.unwrap();
        assert_eq!(verdict.unwrap(), r#""Pass""#);
        assert!(matches!(listener.next().await, Message::Closed(relay) if &*relay == "r"));
    }
}
