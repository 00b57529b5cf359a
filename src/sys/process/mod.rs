//! Starts programs, frames their output, and makes sure that they and their descendants end.
//!
//! Agents start shells in sessions of their own, out of reach of a signal to the process group.
//! So every child's environment carries a mark, and a sweep finds whatever inherited it.

mod capture;
mod child;
mod lines;
mod sweep;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

pub use capture::{Capture, Captured};
pub use child::{Child, Exit};
pub use lines::Line;

const MARK_VARIABLE: &str = "PHONOND_OWNER";

/// How long a process has between SIGTERM and SIGKILL.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// Would make a child think that it runs inside an agent, or that it is the supervised service.
const NOT_INHERITED: [&str; 14] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCLAW_SHELL",
    "OPENCODE",
    "OPENCODE_PID",
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
];

#[derive(Debug, thiserror::Error)]
#[error("cannot start {}: {source}", program.display())]
pub struct SpawnError {
    program: PathBuf,
    source: io::Error,
}

/// A program to start. It inherits the daemon's environment, less its secrets, plus `env`.
#[derive(Clone, Default)]
pub struct Spec {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: Option<PathBuf>,
}

impl Spec {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            ..Self::default()
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn envs(
        mut self,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(
            env.into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        self
    }

    pub fn cwd(self, directory: impl Into<PathBuf>) -> Self {
        Self {
            cwd: Some(directory.into()),
            ..self
        }
    }

    /// A variable as the child will see it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.env
            .get(OsStr::new(name))
            .cloned()
            .or_else(|| std::env::var_os(name))
    }

    /// Looks for the program on the `PATH` that the child will get. Blocks.
    pub fn locate(&self) -> Option<PathBuf> {
        which::which_in(&self.program, self.variable("PATH"), "/").ok()
    }
}

/// Starts processes on behalf of one data directory.
#[derive(Clone)]
pub struct Launcher {
    instance: Arc<str>,
    secrets: Arc<Mutex<Vec<String>>>,
}

impl Launcher {
    pub fn new(instance: &str) -> Self {
        Self {
            instance: instance.into(),
            secrets: Arc::default(),
        }
    }

    /// Keeps these variables from every later child.
    pub fn hide(&self, variables: Vec<String>) {
        let mut secrets = self.secrets.lock();
        secrets.extend(variables);
        secrets.sort();
        secrets.dedup();
    }

    /// The processes of one owner, such as a session.
    pub fn scope(&self, owner: &str) -> Scope {
        Scope {
            launcher: self.clone(),
            mark: format!("{}:{owner}:", self.instance).into(),
            stopping: CancellationToken::new(),
            supervisors: TaskTracker::new(),
            directory: Arc::default(),
        }
    }

    /// A scope for one command, which no sweep of a session touches.
    pub fn own_scope(&self) -> Scope {
        self.scope(&uuid::Uuid::new_v4().simple().to_string())
    }

    /// Ends everything that any daemon of this data directory started.
    pub async fn sweep_all(&self) {
        sweep::sweep(format!("{}:", self.instance)).await;
    }
}

#[derive(Clone)]
pub struct Scope {
    launcher: Launcher,
    mark: Arc<str>,
    stopping: CancellationToken,
    supervisors: TaskTracker,
    directory: Arc<Mutex<Option<tempfile::TempDir>>>,
}

/// The pipes of a started process. Dropping `guard` stops it.
struct Started {
    stdin: tokio::process::ChildStdin,
    stdout: tokio::process::ChildStdout,
    stderr: tokio::process::ChildStderr,
    exit: watch::Receiver<Option<ExitStatus>>,
    guard: DropGuard,
}

impl Scope {
    /// A private directory for the files and sockets of this scope's process, removed with it. Blocks.
    pub fn directory(&self) -> io::Result<PathBuf> {
        let mut slot = self.directory.lock();
        let directory = match slot.take() {
            Some(directory) => directory,
            None => tempfile::TempDir::with_prefix("phonond-")?,
        };
        Ok(slot.insert(directory).path().into())
    }

    /// Stops the processes that this scope started, and waits until they are gone.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
    }

    /// Also ends their descendants, and those of earlier scopes with the same owner.
    pub async fn sweep(&self) {
        sweep::sweep(self.mark.to_string()).await;
        self.stop().await;
    }

    fn start(&self, spec: &Spec) -> Result<Started, SpawnError> {
        let failed = |source| SpawnError {
            program: spec.program.clone(),
            source,
        };
        let mut command = tokio::process::Command::new(&spec.program);
        for name in NOT_INHERITED {
            command.env_remove(name);
        }
        for name in self.launcher.secrets.lock().iter() {
            command.env_remove(name);
        }
        command
            .args(&spec.args)
            .envs(&spec.env)
            .env(MARK_VARIABLE, &*self.mark);
        if let Some(directory) = &spec.cwd {
            command.current_dir(directory).env("PWD", directory);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        let mut child = command.spawn().map_err(failed)?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(io::ErrorKind::BrokenPipe.into()));
        };
        let stop = self.stopping.child_token();
        let (exited, exit) = watch::channel(None);
        self.supervisors
            .spawn(supervise(child, stop.clone(), exited));
        Ok(Started {
            stdin,
            stdout,
            stderr,
            exit,
            guard: stop.drop_guard(),
        })
    }
}

async fn supervise(
    mut child: tokio::process::Child,
    stop: CancellationToken,
    exited: watch::Sender<Option<ExitStatus>>,
) {
    let mut status = stop.run_until_cancelled(child.wait()).await;
    if status.is_none() {
        signal_group(&child, Signal::TERM);
        status = tokio::time::timeout(STOP_GRACE, child.wait()).await.ok();
    }
    if status.is_none() {
        signal_group(&child, Signal::KILL);
        status = Some(child.wait().await);
    }
    exited.send_replace(status.and_then(Result::ok));
}

/// A child has an id only until it is reaped, so the group is provably ours.
fn signal_group(child: &tokio::process::Child, signal: Signal) {
    if let Some(leader) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        let _ = rustix::process::kill_process_group(leader, signal);
    }
}
