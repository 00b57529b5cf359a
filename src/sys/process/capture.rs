//! Runs a command to its end and keeps the beginning of its output.

use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::launcher::Scope;
use super::spec::{SpawnError, Spec};
use super::sweep::{self, STOP_GRACE};

/// After the exit, only what is already in the pipe is the command's. A descendant may hold the
/// pipe open, or keep writing, for ever.
const DRAIN_PATIENCE: Duration = Duration::from_millis(100);
const DRAIN_BYTES: usize = 1 << 20;

type ExitWatch = watch::Receiver<Option<ExitStatus>>;

#[derive(Clone, Copy)]
pub struct Capture {
    pub timeout: Duration,
    /// Kept of stdout, and of stderr. The command is not stopped when it writes more.
    pub max_bytes: usize,
}

#[derive(Default)]
pub struct Captured {
    /// None if the command ran out of time.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub truncated: bool,
}

impl Captured {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

impl Scope {
    /// Stdin is closed. Running out of time ends the command's descendants too.
    pub async fn run(&self, spec: &Spec, limits: Capture) -> Result<Captured, SpawnError> {
        self.run_with_input(spec, Vec::new(), limits).await
    }

    /// The command need not read its `input`.
    pub async fn run_with_input(
        &self,
        spec: &Spec,
        input: Vec<u8>,
        limits: Capture,
    ) -> Result<Captured, SpawnError> {
        let started = self
            .command(spec)
            .and_then(|it| tokio::process::Command::from(it).spawn());
        let mut child = started.map_err(|error| SpawnError::new(spec, error))?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let _feeding = child.stdin.take().map(|mut stdin| {
            AbortOnDropHandle::new(tokio::spawn(async move { stdin.write_all(&input).await }))
        });
        let (exited, mut exit) = watch::channel(None);
        tokio::spawn(supervise(child, exited));
        let mut captured = Captured::default();
        // One byte more than is kept shows that there was more.
        let room = limits.max_bytes.saturating_add(1);
        let finished = async {
            tokio::join!(
                keep(stdout, exit.clone(), &mut captured.stdout, room),
                keep(stderr, exit.clone(), &mut captured.stderr, room)
            );
            *exit.wait_for(Option::is_some).await.ok()?
        };
        match timeout(limits.timeout, finished).await {
            Ok(status) => captured.status = status,
            Err(_) => sweep::sweep(self.mark.clone(), Vec::new()).await,
        }
        captured.truncated = captured.stdout.len().max(captured.stderr.len()) > limits.max_bytes;
        captured.stdout.truncate(limits.max_bytes);
        captured.stderr.truncate(limits.max_bytes);
        Ok(captured)
    }
}

async fn keep(
    pipe: Option<impl AsyncRead + Unpin>,
    mut exit: ExitWatch,
    kept: &mut Vec<u8>,
    room: usize,
) {
    let Some(mut pipe) = pipe else { return };
    let (mut chunk, mut drained) = (vec![0; 32 << 10], 0);
    while drained <= DRAIN_BYTES {
        let has_exited = exit.borrow().is_some();
        let out_of_patience = async {
            let _ = exit.wait_for(Option::is_some).await.map(drop);
            tokio::time::sleep(DRAIN_PATIENCE).await;
        };
        let length = tokio::select! {
            biased;
            read = pipe.read(&mut chunk) => read.unwrap_or(0),
            () = out_of_patience => 0,
        };
        if length == 0 {
            return;
        }
        kept.extend_from_slice(&chunk[..length.min(room - kept.len())]);
        if has_exited {
            // A trickle counts as whole reads, or it would take for ever to reach the limit.
            drained += chunk.len();
        }
    }
}

/// Tells the exit, or stops the command once nobody waits for it.
async fn supervise(mut child: Child, exited: watch::Sender<Option<ExitStatus>>) {
    tokio::select! {
        status = child.wait() => return exited.send_modify(|exit| *exit = status.ok()),
        () = exited.closed() => {}
    }
    for signal in [Signal::TERM, Signal::KILL] {
        // A child has an id only until it is reaped, so the group is provably ours.
        if let Some(leader) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = rustix::process::kill_process_group(leader, signal);
            let _ = timeout(STOP_GRACE, child.wait()).await;
        }
    }
}
