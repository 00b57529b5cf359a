//! A long-lived child that is spoken to on its pipes.

use std::collections::VecDeque;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::DropGuard;
use tokio_util::task::AbortOnDropHandle;

use super::lines::{Line, Lines, MAX_LINE_BYTES};
use super::{STOP_GRACE, Scope, SpawnError, Spec, Started};
use crate::protocol::fit;

const MAX_UNWRITTEN_LINES: usize = 1024;
const STDERR_TAIL_BYTES: usize = 1500;
const READ_BYTES: usize = 32 << 10;

/// After the exit, only what is already in the pipe is the child's. A grandchild may hold the
/// pipe open, or keep writing, for ever.
const DRAIN_PATIENCE: Duration = Duration::from_millis(100);
const DRAIN_BYTES: usize = 1 << 20;

/// How a child ended.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Exit {
    /// None if it closed its output but kept running.
    pub status: Option<ExitStatus>,
    pub stderr: String,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            Some(status) => write!(f, "the process ended ({status})")?,
            None => f.write_str("the process closed its output")?,
        }
        if self.stderr.is_empty() {
            Ok(())
        } else {
            write!(f, ": {}", self.stderr)
        }
    }
}

/// A pipe that ends when its writer does, whoever else holds it.
pub(super) struct Output<R> {
    pipe: R,
    exit: watch::Receiver<Option<ExitStatus>>,
    drained: usize,
}

impl<R: AsyncRead + Unpin> Output<R> {
    pub fn new(pipe: R, exit: watch::Receiver<Option<ExitStatus>>) -> Self {
        Self {
            pipe,
            exit,
            drained: 0,
        }
    }

    /// Appends to `buffer`; false at the end. Cancel-safe.
    pub async fn fill(&mut self, buffer: &mut BytesMut) -> bool {
        if buffer.capacity() - buffer.len() < READ_BYTES / 2 {
            buffer.reserve(READ_BYTES);
        }
        tokio::select! {
            biased;
            _ = self.exit.wait_for(Option::is_some) => {}
            read = self.pipe.read_buf(buffer) => return read.is_ok_and(|bytes| bytes > 0),
        }
        match timeout(DRAIN_PATIENCE, self.pipe.read_buf(buffer)).await {
            Ok(Ok(bytes @ 1..)) => {
                self.drained += bytes;
                self.drained <= DRAIN_BYTES
            }
            _ => false,
        }
    }

    pub async fn status(&mut self) -> Option<ExitStatus> {
        *self.exit.wait_for(Option::is_some).await.ok()?
    }
}

/// Dropping it stops the process. Its input is written, and its stderr drained, by other tasks,
/// so no order of reads and writes can deadlock.
pub struct Child {
    name: String,
    input: Option<mpsc::Sender<String>>,
    output: Output<ChildStdout>,
    lines: Lines,
    output_ended: bool,
    stderr: watch::Receiver<()>,
    stderr_tail: Arc<Mutex<VecDeque<u8>>>,
    _pumps: [AbortOnDropHandle<()>; 2],
    _guard: DropGuard,
}

impl Scope {
    pub fn spawn(&self, spec: &Spec) -> Result<Child, SpawnError> {
        let Started {
            stdin,
            stdout,
            stderr,
            exit,
            guard,
        } = self.start(spec)?;
        let (input, unwritten) = mpsc::channel(MAX_UNWRITTEN_LINES);
        let (draining, drained) = watch::channel(());
        let stderr_tail = Arc::default();
        let pumps = [
            tokio::spawn(feed(stdin, unwritten)),
            tokio::spawn(keep_tail(stderr, Arc::clone(&stderr_tail), draining)),
        ];
        Ok(Child {
            name: spec.program.display().to_string(),
            input: Some(input),
            output: Output::new(stdout, exit),
            lines: Lines::new(MAX_LINE_BYTES),
            output_ended: false,
            stderr: drained,
            stderr_tail,
            _pumps: pumps.map(AbortOnDropHandle::new),
            _guard: guard,
        })
    }
}

impl Child {
    /// Queues a line without waiting. A child that has stopped reading is found by its silence.
    pub fn write_line(&self, mut line: String) {
        line.push('\n');
        if let Some(Err(mpsc::error::TrySendError::Full(_))) =
            self.input.as_ref().map(|input| input.try_send(line))
        {
            tracing::warn!(program = self.name, "the process does not read its input");
        }
    }

    /// Closes stdin once what is queued has been written.
    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Cancel-safe.
    pub async fn next_line(&mut self) -> Result<Line, Exit> {
        loop {
            if let Some(line) = self.lines.next() {
                return Ok(line);
            }
            if self.output_ended {
                return Err(self.exit().await);
            }
            if !self.output.fill(&mut self.lines.buffer).await {
                self.output_ended = true;
                self.lines.finish();
            }
        }
    }

    /// Output as it comes, for a child that is never read by line. Cancel-safe.
    pub async fn next_bytes(&mut self) -> Result<BytesMut, Exit> {
        if !self.output_ended && self.output.fill(&mut self.lines.buffer).await {
            return Ok(self.lines.buffer.split());
        }
        self.output_ended = true;
        Err(self.exit().await)
    }

    /// Notes a line that is no part of the child's protocol.
    pub fn log_noise(&self, line: &str) {
        if !line.trim().is_empty() {
            tracing::debug!(
                program = self.name,
                line = fit::prefix(line, 200),
                "ignored output"
            );
        }
    }

    async fn exit(&mut self) -> Exit {
        let status = timeout(STOP_GRACE, self.output.status())
            .await
            .ok()
            .flatten();
        let _ = timeout(DRAIN_PATIENCE, self.stderr.changed()).await;
        let stderr = String::from_utf8_lossy(self.stderr_tail.lock().make_contiguous())
            .trim()
            .to_owned();
        Exit { status, stderr }
    }
}

async fn feed(mut stdin: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all(line.as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn keep_tail(
    mut stderr: ChildStderr,
    tail: Arc<Mutex<VecDeque<u8>>>,
    _draining: watch::Sender<()>,
) {
    let mut chunk = [0; 4096];
    while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = tail.lock();
        tail.extend(&chunk[..read]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}
