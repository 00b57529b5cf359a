//! A command on a real pseudo-terminal, which is its controlling terminal.

#![expect(unsafe_code, reason = "no crate in use wraps these calls")]

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Stdio;

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::process::{Child, Command};

use crate::support::prelude::*;

pub struct Terminal {
    master: AsyncFd<File>,
    child: Child,
    /// What has been printed, and not yet looked at.
    unread: Vec<u8>,
}

fn open(path: &str, flags: i32) -> File {
    let mut options = File::options();
    options.read(true).write(true);
    let opened = options.custom_flags(libc::O_NOCTTY | flags).open(path);
    opened.unwrap()
}

fn open_pair() -> (File, File) {
    static NAME_BUFFER: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let (master, _only_user) = (open("/dev/ptmx", libc::O_NONBLOCK), NAME_BUFFER.lock());
    // SAFETY: the descriptor is open, and the lock keeps others from the buffer of `ptsname`.
    let name = unsafe {
        let fd = master.as_raw_fd();
        assert_eq!([libc::grantpt(fd), libc::unlockpt(fd)], [0, 0]);
        CStr::from_ptr(libc::ptsname(fd))
    };
    (master, open(name.to_str().unwrap(), 0))
}

impl Terminal {
    /// With `piped`, that text is standard input in place of the terminal.
    pub async fn start(mut command: Command, piped: Option<&str>) -> Self {
        let (master, slave) = open_pair();
        let end = || Stdio::from(slave.try_clone().unwrap());
        command.stdin(piped.map_or_else(end, |_| Stdio::piped()));
        command.stdout(end()).stderr(end()).env("NO_COLOR", "1");
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(&slave)?)
            })
        };
        let mut child = command.spawn().unwrap();
        if let Some((mut stdin, text)) = child.stdin.take().zip(piped) {
            stdin.write_all(text.as_bytes()).await.unwrap();
        }
        Self {
            // SAFETY: a `File` owns its descriptor.
            master: unsafe { AsyncFd::register(master) }.unwrap(),
            child,
            unread: Vec::new(),
        }
    }

    /// False once the command has closed the terminal.
    async fn read(&mut self, what: &str) -> bool {
        let mut bytes = [0; 4096];
        let read = (self.master).async_io(Interest::READABLE, |mut file| file.read(&mut bytes));
        let what = format!("{what} after {:?}", String::from_utf8_lossy(&self.unread));
        let count = in_time(&what, read).await.unwrap_or(0);
        self.unread.extend(&bytes[..count]);
        count > 0
    }

    /// Waits for this text, and gives what was printed up to its end.
    pub async fn shows(&mut self, needle: &str) -> String {
        loop {
            let text = String::from_utf8_lossy(&self.unread).into_owned();
            if let Some(end) = text.find(needle).map(|at| at + needle.len()) {
                self.unread.drain(..end);
                return text[..end].to_owned();
            }
            assert!(self.read(needle).await, "no {needle:?} in {text}");
        }
    }

    pub fn press(&self, keys: &str) {
        self.master.get_ref().write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for a prompt, types a line at it, and gives what came before.
    pub async fn answer(&mut self, prompt: &str, line: &str) -> String {
        let shown = self.shows(prompt).await;
        self.press(&format!("{line}\n"));
        shown
    }

    /// Asserts the exit status, and gives the rest of what was printed.
    pub async fn exits(mut self, status: i32) -> String {
        while self.read("the end").await {}
        let exit = in_time("the command to exit", self.child.wait()).await;
        let rest = String::from_utf8_lossy(&self.unread).into_owned();
        assert_eq!(exit.unwrap().code(), Some(status), "{rest}");
        rest
    }

    /// Closes the window, and gives the exit status.
    pub async fn close(mut self) -> Option<i32> {
        drop(self.master);
        let exit = in_time("the command to exit", self.child.wait()).await;
        exit.unwrap().code()
    }
}
