//! Runs a command to its end and keeps the beginning of its output.

use std::process::ExitStatus;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::AsyncRead;

use super::child::Output;
use super::{Scope, SpawnError, Spec, Started};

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
    /// Stdin is closed. Running out of time sweeps the whole scope.
    pub async fn run(&self, spec: &Spec, limits: Capture) -> Result<Captured, SpawnError> {
        let Started {
            stdin,
            stdout,
            stderr,
            exit,
            guard: _guard,
        } = self.start(spec)?;
        drop(stdin);
        let (mut stdout, mut stderr) =
            (Output::new(stdout, exit.clone()), Output::new(stderr, exit));
        let mut captured = Captured::default();
        // One byte more than is kept shows that there was more.
        let room = limits.max_bytes.saturating_add(1);
        let finished = async {
            tokio::join!(
                keep(&mut stdout, &mut captured.stdout, room),
                keep(&mut stderr, &mut captured.stderr, room)
            );
            stdout.status().await
        };
        match tokio::time::timeout(limits.timeout, finished).await {
            Ok(status) => captured.status = status,
            Err(_) => self.sweep().await,
        }
        captured.truncated = captured.stdout.len().max(captured.stderr.len()) > limits.max_bytes;
        captured.stdout.truncate(limits.max_bytes);
        captured.stderr.truncate(limits.max_bytes);
        Ok(captured)
    }
}

async fn keep(output: &mut Output<impl AsyncRead + Unpin>, kept: &mut Vec<u8>, room: usize) {
    let mut chunk = BytesMut::new();
    while output.fill(&mut chunk).await {
        kept.extend_from_slice(&chunk[..chunk.len().min(room - kept.len())]);
        chunk.clear();
    }
}
