//! A process under a keeper, spoken to on its pipes.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::keeper::protocol::Request;
use super::keeper_client::{Exit, KEEPER_GONE, KeeperClient, Output, Phase};
use super::lines::{Line, Lines, MAX_LINE_BYTES};

/// Output is released in steps of at least this, to spare the keeper a message for each line.
const RELEASE_BYTES: u64 = 32 << 10;
/// After this much output a position is worth storing for the spool's sake alone.
const UNSTORED_BYTES: u64 = 1 << 20;

/// Where the daemon stands with a child. From this, another daemon can go on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// Names the keeper.
    pub(super) mark: String,
    pub(super) is_one_shot: bool,
    /// Of the first output that has not been read.
    offset: u64,
    /// Of a line that is too long, the bytes before `offset`.
    skipped: usize,
    last_input: u64,
    /// The last inputs, which the keeper may not have.
    unconfirmed: VecDeque<Arc<str>>,
}

/// Dropping it stops the process.
pub struct Child {
    client: Arc<KeeperClient>,
    outputs: mpsc::Receiver<Output>,
    position: Position,
    lines: Lines,
    /// The offset after the last byte that went into `lines`.
    received: u64,
    released: u64,
    last_sent: u64,
    /// Nothing is sent or released before `release`.
    is_held: bool,
    exit: Option<Exit>,
}

impl Position {
    pub(super) fn at_start(mark: String, is_one_shot: bool) -> Self {
        Self {
            mark,
            is_one_shot,
            ..Self::default()
        }
    }
}

impl Child {
    pub(super) fn new(
        client: Arc<KeeperClient>,
        outputs: mpsc::Receiver<Output>,
        position: Position,
    ) -> Self {
        let mut child = Self {
            client,
            outputs,
            lines: Lines::new(MAX_LINE_BYTES, position.skipped),
            received: position.offset,
            released: position.offset,
            last_sent: 0,
            is_held: false,
            exit: None,
            position,
        };
        child.send_inputs();
        child
    }

    /// From now on, only `release` sends input or lets the keeper forget output. Returns once the
    /// keeper can be found again.
    pub async fn hold(&mut self) {
        self.is_held = true;
        self.client.reaches(Phase::Running).await;
    }

    /// Queues a line without waiting. A child that has stopped reading is found by its silence.
    pub fn write_line(&mut self, mut line: String) {
        line.push('\n');
        self.position.last_input += 1;
        self.position.unconfirmed.push_back(line.into());
        if !self.is_held {
            self.release();
        }
    }

    /// Whether `release` is due, and so the position must be stored.
    pub fn awaits_release(&self) -> bool {
        self.last_sent < self.position.last_input
            || self.read_upto() - self.released > UNSTORED_BYTES
    }

    pub fn position(&mut self) -> Position {
        self.forget_confirmed();
        Position {
            offset: self.read_upto(),
            skipped: self.lines.skipped,
            ..self.position.clone()
        }
    }

    /// The present position is stored, or need not be.
    pub fn release(&mut self) {
        self.send_inputs();
        if self.read_upto() - self.released >= RELEASE_BYTES {
            self.released = self.read_upto();
            self.client.request(&Request::Release(self.released));
        }
    }

    pub fn is_one_shot(&self) -> bool {
        self.position.is_one_shot
    }

    /// Whether it takes no more input, though output may be left to read.
    pub fn has_exited(&self) -> bool {
        self.client.state.borrow().phase >= Phase::Exited
    }

    /// The next line; from a one-shot program, the next text as it comes. Cancel-safe.
    pub async fn next_line(&mut self) -> Result<Line, Exit> {
        loop {
            if let Some(line) = self.next_if_ready() {
                return line;
            }
            if !self.is_held {
                self.release();
            }
            // The part of an endless line that has been skipped must be released too.
            if self.lines.skipped > 0 && self.awaits_release() {
                return Ok(Line::Text(String::new()));
            }
            let output = self.outputs.recv().await;
            self.take_in(output.unwrap_or_else(|| {
                Err(Exit {
                    status: None,
                    stderr: KEEPER_GONE.into(),
                })
            }));
        }
    }

    /// What `next_line` would give without waiting for the keeper.
    pub fn next_if_ready(&mut self) -> Option<Result<Line, Exit>> {
        loop {
            let line = match self.is_one_shot() {
                true => self.lines.text(self.exit.is_some()),
                false => self.lines.next(self.exit.is_some()),
            };
            if let Some(next) = line.map(Ok).or_else(|| self.exit.clone().map(Err)) {
                return Some(next);
            }
            let output = self.outputs.try_recv().ok()?;
            self.take_in(output);
        }
    }

    /// Returns when the process is gone. Descendants outside its process group go on.
    pub async fn stop(self) {
        let client = Arc::clone(&self.client);
        drop(self);
        client.enforce(Phase::Stopped).await;
    }

    fn take_in(&mut self, output: Output) {
        match output {
            // After a restart the keeper begins at what was released, which may have been read.
            Ok((offset, bytes)) => {
                let known = self.received.saturating_sub(offset) as usize;
                let new = bytes.get(known..).unwrap_or_default();
                self.lines.buffer.extend_from_slice(new);
                self.received += new.len() as u64;
            }
            Err(exit) => self.exit = Some(exit),
        }
    }

    fn read_upto(&self) -> u64 {
        self.received - self.lines.buffer.len() as u64
    }

    fn forget_confirmed(&mut self) {
        let Position {
            last_input,
            unconfirmed,
            ..
        } = &mut self.position;
        let open = last_input.saturating_sub(self.client.state.borrow().accepted);
        unconfirmed.drain(..unconfirmed.len().saturating_sub(open as usize));
    }

    fn send_inputs(&mut self) {
        self.forget_confirmed();
        let Position {
            last_input,
            unconfirmed,
            ..
        } = &self.position;
        let first = last_input + 1 - unconfirmed.len() as u64;
        for (number, input) in (first..).zip(unconfirmed) {
            if number > self.last_sent {
                self.client.input(number, input.as_bytes());
            }
        }
        self.last_sent = *last_input;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.client.request(&Request::Stop);
    }
}
