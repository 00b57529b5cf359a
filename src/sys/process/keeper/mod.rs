//! The keeper: a second mode of this binary that holds one agent's process, so that the agent
//! outlives the daemon. It has no async runtime and no database.
//!
//! It drops an input whose number it has had, and keeps output until the daemon releases it. So a
//! daemon that dies at any instant can repeat its last inputs and read on from its last commit.

mod program;
pub mod protocol;
mod spool;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::Signal;

use super::spec::{SpawnError, Spec};
use super::sweep::{Family, STOP_GRACE};
use crate::sys::sandbox::Confinement;
use program::{Program, read_some};
use protocol::{Frame, Report, Request, Start, Survival};
use spool::Spool;

/// The first argument that makes this binary a keeper.
pub const ARGUMENT: &str = "keeper";

const READ_BYTES: usize = 32 << 10;
const SPOOL_MEMORY_BYTES: usize = 64 << 10;
/// More than the longest line, which the daemon can commit only whole.
const SPOOL_BYTES: u64 = 96 << 20;
const MAX_UNWRITTEN_BYTES: usize = 256 << 20;
/// After the exit, only what the pipe holds is the program's. A descendant may write for ever.
const READS_AFTER_EXIT: usize = 32;
/// Where orphans cannot be adopted, descendants are noted this often, while their parents live.
const CENSUS_INTERVAL: Duration = Duration::from_secs(1);

/// Serves the daemon whose socket is the standard input, and those that come after it.
pub fn main() -> io::Result<()> {
    let _ = rustix::process::setsid();
    // With a name of its own, a keeper is spared by `killall phonond`.
    let _ = std::fs::write("/proc/self/comm", "phonond-keeper");
    let mut daemon = Some(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let (mut received, mut buffer) = (BytesMut::new(), vec![0; READ_BYTES]);
    let start = loop {
        if let Some(Frame::Message(Request::Start(start))) = protocol::take(&mut received) {
            break start;
        }
        match read_some(&mut daemon, &mut buffer) {
            0 => return Ok(()),
            length => received.extend_from_slice(&buffer[..length]),
        }
    };
    let mut keeper = Keeper::new(start, buffer);
    let served = keeper.serve(daemon, received);
    keeper.leave();
    served
}

struct Keeper {
    /// The program, until it is started.
    unstarted: Option<(Spec, Option<Arc<Confinement>>)>,
    is_one_shot: bool,
    survival: Option<Survival>,
    program: Option<Program>,
    family: Family,
    spool: Spool,
    accepted: u64,
    /// How the output ended, as `Report::Exited` tells it.
    exit: Option<(Option<i32>, String)>,
    stopping_since: Option<Instant>,
    connection: Connection,
    buffer: Vec<u8>,
}

#[derive(Default)]
struct Connection {
    stream: Option<UnixStream>,
    closed_at: Option<Instant>,
    received: BytesMut,
    unsent: BytesMut,
    /// The offset of the next output to send.
    offset: u64,
    has_told_exit: bool,
    owes_stopped: bool,
}

impl Keeper {
    fn new(start: Start, buffer: Vec<u8>) -> Self {
        let directory = start.survival.as_ref().map(|it| it.directory.clone());
        Self {
            unstarted: Some((start.spec, start.sandbox)),
            is_one_shot: start.is_one_shot,
            survival: start.survival,
            program: None,
            family: Family::of_this_process(),
            spool: Spool::new(directory, SPOOL_MEMORY_BYTES, SPOOL_BYTES),
            accepted: 0,
            exit: None,
            stopping_since: None,
            connection: Connection::default(),
            buffer,
        }
    }

    /// Returns when everything is to end.
    fn serve(&mut self, first: Option<UnixStream>, received: BytesMut) -> io::Result<()> {
        let listener = self.listen().unwrap_or_else(|error| {
            self.unstarted = None;
            self.exit = Some((None, format!("cannot make the agent's socket: {error}")));
            None
        });
        if !self.is_one_shot {
            self.start();
        }
        self.attach(first)?;
        self.connection.received = received;
        let mut census_at = Instant::now();
        loop {
            if !self.take_requests() || self.is_done() {
                return Ok(());
            }
            self.send()?;
            if self.abandon_at().is_some_and(|at| at <= Instant::now()) {
                return self.abandon();
            }
            let takes_census = !self.family.adopts_orphans();
            if takes_census && census_at <= Instant::now() {
                self.family.take_census();
                census_at = Instant::now() + CENSUS_INTERVAL;
            }
            let deadlines = [
                self.abandon_at(),
                self.meet_deadlines(),
                takes_census.then_some(census_at),
            ];
            self.wait(listener.as_ref(), deadlines.into_iter().flatten().min())?;
        }
    }

    fn listen(&self) -> io::Result<Option<UnixListener>> {
        let Some(Survival { directory, .. }) = &self.survival else {
            return Ok(None);
        };
        // A relative path is short enough for a socket, however deep the data directory is.
        std::env::set_current_dir(directory)?;
        let _ = std::fs::remove_file(protocol::SOCKET);
        UnixListener::bind(protocol::SOCKET).map(Some)
    }

    fn start(&mut self) {
        let Some((spec, sandbox)) = self.unstarted.take() else {
            return;
        };
        let command = spec.command_in(sandbox.as_ref());
        match command.and_then(|command| Program::start(command, self.is_one_shot)) {
            Ok(program) => self.program = Some(program),
            Err(error) => self.exit = Some((None, SpawnError::new(&spec, error).to_string())),
        }
    }

    /// Begins a connection, in place of any other: only one daemon holds the data directory.
    fn attach(&mut self, stream: Option<UnixStream>) -> io::Result<()> {
        stream
            .iter()
            .try_for_each(|stream| stream.set_nonblocking(true))?;
        self.connection = Connection {
            stream,
            offset: self.spool.start(),
            ..Connection::default()
        };
        self.report(&Report::Hello {
            version: protocol::VERSION,
            pid: std::process::id().cast_signed(),
            has_exited: self.exit.is_some() || self.stopping_since.is_some(),
        });
        self.report(&Report::Accepted(self.accepted));
        Ok(())
    }

    fn report(&mut self, report: &Report) {
        protocol::put_message(&mut self.connection.unsent, report);
    }

    /// Blocks until a pipe or socket is ready, and moves what it can.
    fn wait(
        &mut self,
        listener: Option<&UnixListener>,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        fn fd(source: Option<&impl AsFd>) -> Option<BorrowedFd<'_>> {
            source.map(AsFd::as_fd)
        }
        let (program, stream) = (self.program.as_ref(), self.connection.stream.as_ref());
        let has_input = |program: &&Program| program.unwritten_bytes() > 0;
        // A daemon that is there but does not read wants the agent to wait.
        let is_behind = stream.is_some() && !self.connection.unsent.is_empty();
        // A daemon can release only whole lines, so for it the spool grows in memory if it must.
        let lacks_disk = stream.is_none() && self.spool.is_overflowing();
        let has_room = !self.spool.is_full() && !is_behind && !lacks_disk;
        let wanted = [
            (fd(listener), PollFlags::IN),
            (fd(stream), PollFlags::IN),
            (
                fd(program.filter(has_input).and_then(|it| it.stdin.as_ref())),
                PollFlags::OUT,
            ),
            (
                fd(program
                    .filter(|_| has_room)
                    .and_then(|it| it.stdout.as_ref())),
                PollFlags::IN,
            ),
            (fd(program.and_then(|it| it.stderr.as_ref())), PollFlags::IN),
            (fd(program.and_then(|it| it.exits.as_ref())), PollFlags::IN),
            (
                fd(stream.filter(|_| !self.connection.unsent.is_empty())),
                PollFlags::OUT,
            ),
        ];
        let present = wanted
            .iter()
            .filter_map(|(fd, flags)| Some(PollFd::from_borrowed_fd((*fd)?, *flags)));
        let mut polled: Vec<_> = present.collect();
        let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, timeout.as_ref()))?;
        let mut results = polled.iter().map(|fd| !fd.revents().is_empty());
        let ready = wanted.map(|(fd, _)| fd.is_some() && results.next() == Some(true));
        let [
            has_caller,
            has_requests,
            takes_input,
            has_output,
            has_stderr,
            has_exit,
            _,
        ] = ready;

        if has_requests {
            let length = read_some(&mut self.connection.stream, &mut self.buffer);
            self.connection
                .received
                .extend_from_slice(&self.buffer[..length]);
        }
        if let Some(program) = &mut self.program {
            if takes_input {
                program.write();
            }
            if has_output {
                self.spool.push(program.read(&mut self.buffer));
            }
            if has_stderr {
                program.read_stderr(&mut self.buffer);
            }
            if has_exit {
                program.read_exit();
                self.end_output(None);
            }
        }
        match listener.filter(|_| has_caller).map(UnixListener::accept) {
            Some(Ok((stream, _))) => self.attach(Some(stream)),
            _ => Ok(()),
        }
    }

    /// False if the keeper is to end.
    fn take_requests(&mut self) -> bool {
        while let Some(frame) = protocol::take(&mut self.connection.received) {
            match frame {
                Frame::Data(number, input) => self.accept(number, input),
                Frame::Message(Request::Release(offset)) => self.spool.release(offset),
                Frame::Message(Request::Stop) if self.survival.is_some() => self.stop(),
                Frame::Message(Request::Stop | Request::End) => return false,
                Frame::Message(Request::Start(_)) => {}
            }
        }
        true
    }

    fn accept(&mut self, number: u64, input: Bytes) {
        if number <= self.accepted {
            return;
        }
        self.accepted = number;
        self.report(&Report::Accepted(number));
        // The buffer may have grown for this input, and goes with it.
        self.connection.received = BytesMut::from(&self.connection.received[..]);
        self.start();
        if let Some(program) = &mut self.program {
            program.queue(input);
            if program.unwritten_bytes() > MAX_UNWRITTEN_BYTES {
                self.end_output(Some("the process does not read its input"));
            }
        }
    }

    /// Takes in the last output. `why` is for a program that has not exited.
    fn end_output(&mut self, why: Option<&str>) {
        let Some(program) = self.program.as_mut().filter(|_| self.exit.is_none()) else {
            return;
        };
        for _ in 0..READS_AFTER_EXIT {
            let output = program.read(&mut self.buffer);
            self.spool.push(output);
            if output.is_empty() & !program.read_stderr(&mut self.buffer) {
                break;
            }
        }
        (program.stdin, program.stdout) = (None, None);
        let stderr = program.stderr_tail();
        let text = why
            .into_iter()
            .chain([&*stderr])
            .filter(|part| !part.is_empty());
        self.exit = Some((program.status, text.collect::<Vec<_>>().join(": ")));
    }

    fn stop(&mut self) {
        self.connection.owes_stopped = true;
        self.stopping_since.get_or_insert_with(Instant::now);
        self.unstarted = None;
        if !self.family.adopts_orphans() {
            self.family.take_census();
        }
        self.end_output(Some("the process was stopped"));
        self.spool.release(self.spool.end());
        self.program.iter().for_each(|it| it.signal(Signal::TERM));
    }

    fn is_running(&self) -> bool {
        self.program.as_ref().is_some_and(|it| it.status.is_none())
    }

    /// Whether the program was stopped, and nothing that it started is left.
    fn is_done(&self) -> bool {
        let has_children = self.program.as_ref().is_some_and(|it| it.exits.is_some());
        self.stopping_since.is_some() && !has_children && self.family.is_empty()
    }

    /// Acts on a program that has had its time, or says when it will have.
    fn meet_deadlines(&mut self) -> Option<Instant> {
        let program = self.program.as_ref().filter(|_| self.is_running())?;
        let is_awaited = self.exit.is_none() && !self.is_one_shot;
        let since = self
            .stopping_since
            .or(program.output_closed_at.filter(|_| is_awaited))?;
        if since.elapsed() < STOP_GRACE {
            return Some(since + STOP_GRACE);
        }
        if self.stopping_since.is_some() {
            program.signal(Signal::KILL);
            return None;
        }
        self.end_output(Some("the process closed its output"));
        Some(Instant::now())
    }

    fn abandon_at(&mut self) -> Option<Instant> {
        if self.connection.stream.is_some() {
            return None;
        }
        let closed_at = *self.connection.closed_at.get_or_insert_with(Instant::now);
        Some(
            closed_at
                + self
                    .survival
                    .as_ref()
                    .map_or(Duration::ZERO, |it| it.unattended),
        )
    }

    /// Adds the next output or report to what is unsent. False if there is none.
    fn fill(&mut self) -> io::Result<bool> {
        let is_running = self.is_running();
        let connection = &mut self.connection;
        connection.offset = connection.offset.max(self.spool.start());
        if connection.offset < self.spool.end() {
            let output = self.spool.read(connection.offset, &mut self.buffer)?;
            protocol::put_data(&mut connection.unsent, connection.offset, output);
            connection.offset += output.len() as u64;
        } else if let Some((status, text)) = self.exit.clone().filter(|_| !connection.has_told_exit)
        {
            connection.has_told_exit = true;
            self.report(&Report::Exited { status, text });
        } else if connection.owes_stopped && !is_running {
            connection.owes_stopped = false;
            self.report(&Report::Stopped);
        }
        Ok(!self.connection.unsent.is_empty())
    }

    /// Sends as much as the socket takes.
    fn send(&mut self) -> io::Result<()> {
        while self.connection.stream.is_some()
            && (!self.connection.unsent.is_empty() || self.fill()?)
        {
            let Connection { stream, unsent, .. } = &mut self.connection;
            match stream.as_mut().map(|stream| stream.write(unsent)) {
                Some(Ok(written)) => unsent.advance(written),
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => break,
                _ => *stream = None,
            }
        }
        Ok(())
    }

    /// No daemon came. Ends the program, and leaves its output and the reason for the next daemon.
    fn abandon(&mut self) -> io::Result<()> {
        let Some(Survival { unattended, .. }) = &self.survival else {
            return Ok(());
        };
        let seconds = unattended.as_secs();
        let why =
            format!("the agent was ended after {seconds} s with no daemon (`unattended_secs`)");
        self.end_output(Some(&why));
        self.exit.get_or_insert((None, why));
        self.attach(None)?;
        let mut file = File::create(protocol::LAST_FRAMES)?;
        while self.fill()? {
            file.write_all(&self.connection.unsent.split())?;
        }
        Ok(())
    }

    fn leave(&mut self) {
        if !self.is_done() {
            self.family.end();
        }
        self.report(&Report::Bye);
        if let Some(mut stream) = self.connection.stream.take() {
            let _ = stream.set_nonblocking(false);
            let _ = stream.set_write_timeout(Some(STOP_GRACE));
            let _ = stream.write_all(&self.connection.unsent);
        }
    }
}
