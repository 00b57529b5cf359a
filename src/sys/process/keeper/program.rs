//! The keeper's hold on its program: the pipes, the exit and the descendants.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use std::time::Instant;

use bytes::{Buf, Bytes};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

const STDERR_TAIL_BYTES: usize = 1500;

pub struct Program {
    pid: Pid,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// Gives the program's wait status, and ends when the keeper has no child left.
    pub exits: Option<PipeReader>,
    pub status: Option<i32>,
    pub output_closed_at: Option<Instant>,
    unwritten: VecDeque<Bytes>,
    closes_input: bool,
    stderr_tail: Vec<u8>,
}

impl Program {
    pub fn start(mut command: Command, closes_input: bool) -> io::Result<Self> {
        let (exits, mut exit_writer) = io::pipe()?;
        let mut child = command.spawn()?;
        let pid = Pid::from_child(&child);
        // Orphaned descendants become the keeper's children, and are reaped here too.
        std::thread::Builder::new().spawn(move || {
            loop {
                match rustix::process::wait(WaitOptions::empty()) {
                    Ok(Some((exited, status))) if exited == pid => {
                        let _ = exit_writer.write_all(&status.as_raw().to_be_bytes());
                    }
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(_) => return,
                }
            }
        })?;
        Ok(Self {
            pid,
            stdin: child.stdin.take().map(non_blocking).transpose()?,
            stdout: child.stdout.take().map(non_blocking).transpose()?,
            stderr: child.stderr.take().map(non_blocking).transpose()?,
            exits: Some(exits),
            status: None,
            output_closed_at: None,
            unwritten: VecDeque::new(),
            closes_input,
            stderr_tail: Vec::new(),
        })
    }

    pub fn unwritten_bytes(&self) -> usize {
        self.unwritten.iter().map(Bytes::len).sum()
    }

    pub fn queue(&mut self, input: Bytes) {
        self.unwritten.push_back(input);
        self.write();
    }

    /// Writes as much input as the pipe takes.
    pub fn write(&mut self) {
        while let (Some(stdin), Some(input)) = (&mut self.stdin, self.unwritten.front_mut()) {
            match stdin.write(input) {
                Ok(written) if written < input.len() => input.advance(written),
                Ok(_) => drop(self.unwritten.pop_front()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(_) => self.stdin = None,
            }
        }
        self.unwritten.clear();
        self.stdin.take_if(|_| self.closes_input);
    }

    /// The output that is waiting, or some of it.
    pub fn read<'a>(&mut self, buffer: &'a mut [u8]) -> &'a [u8] {
        let length = read_some(&mut self.stdout, buffer);
        if self.stdout.is_none() {
            self.output_closed_at.get_or_insert_with(Instant::now);
        }
        &buffer[..length]
    }

    /// Says whether there was anything to read.
    pub fn read_stderr(&mut self, buffer: &mut [u8]) -> bool {
        let length = read_some(&mut self.stderr, buffer);
        let tail = &buffer[length.saturating_sub(STDERR_TAIL_BYTES)..length];
        self.stderr_tail.extend_from_slice(tail);
        let excess = self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES);
        self.stderr_tail.drain(..excess);
        length > 0
    }

    pub fn stderr_tail(&self) -> String {
        String::from_utf8_lossy(&self.stderr_tail).trim().into()
    }

    pub fn read_exit(&mut self) {
        let mut status = [0; 4];
        if read_some(&mut self.exits, &mut status) > 0 {
            self.status = Some(i32::from_be_bytes(status));
        }
    }

    /// Only until the program is reaped is its id provably that of our group.
    pub fn signal(&self, signal: Signal) {
        if self.status.is_none() {
            let _ = rustix::process::kill_process_group(self.pid, signal);
        }
    }
}

fn non_blocking<P: std::os::fd::AsFd>(pipe: P) -> io::Result<P> {
    rustix::io::ioctl_fionbio(&pipe, true)?;
    Ok(pipe)
}

/// Closes the source at its end.
pub fn read_some(source: &mut Option<impl Read>, buffer: &mut [u8]) -> usize {
    match source.as_mut().map(|source| source.read(buffer)) {
        Some(Ok(length @ 1..)) => return length,
        Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
        _ => *source = None,
    }
    0
}
