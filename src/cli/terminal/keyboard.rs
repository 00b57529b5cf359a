//! The person at the terminal, who can be asked even while standard input is a pipe.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::sync::Arc;

use rustix::process::getpgrp;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use tokio::task::{JoinHandle, spawn_blocking};

use super::{Stream, Style};

/// A terminal gives a line in one read, and has no longer lines.
const LINE_BYTES: usize = 4096;

pub struct Keyboard {
    terminal: Arc<File>,
    /// A read cannot be stopped, so that of a question that was dropped serves the next.
    reading: Option<JoinHandle<Option<String>>>,
}

impl Keyboard {
    /// None if nobody would see a question, and in a background job, which a read would stop.
    pub fn open() -> Option<Self> {
        let terminal = match io::stdin() {
            _ if !io::stderr().is_terminal() => return None,
            input if input.is_terminal() => input.as_fd().try_clone_to_owned().ok()?.into(),
            _ => File::open("/dev/tty").ok()?,
        };
        let is_background = tcgetpgrp(&terminal).is_ok_and(|group| group != getpgrp());
        (!is_background).then(|| Self {
            terminal: Arc::new(terminal),
            reading: None,
        })
    }

    /// What was typed before a question was shown must not answer it.
    pub fn discard_typed(&mut self) {
        let _ = tcflush(&*self.terminal, QueueSelector::IFlush);
        self.reading.take_if(|read| read.is_finished());
    }

    /// Gives the trimmed line, or None for Ctrl-D. Cancel-safe.
    pub async fn ask(&mut self, question: &str, choices: &str) -> io::Result<Option<String>> {
        let choices = format!(" {choices} ");
        Stream::Err.write(&[(Style::Bold, question), (Style::Plain, &choices)])?;
        let terminal = Arc::clone(&self.terminal);
        let read = || spawn_blocking(move || read_line(&terminal));
        let line = self.reading.get_or_insert_with(read).await;
        self.reading = None;
        let line = line?;
        if line.is_none() {
            Stream::Err.line(&[])?;
        }
        Ok(line)
    }

    pub async fn confirm(&mut self, question: &str) -> io::Result<bool> {
        let answer = self.ask(question, "[y/N]").await?.unwrap_or_default();
        Ok(matches!(&*answer.to_lowercase(), "y" | "yes"))
    }
}

fn read_line(mut terminal: &File) -> Option<String> {
    let mut line = [0; LINE_BYTES];
    let length = terminal.read(&mut line).ok().filter(|&length| length > 0)?;
    Some(String::from_utf8_lossy(&line[..length]).trim().to_owned())
}
