//! The daemon's connection to one keeper. A task serves it for as long as the keeper lives.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use parking_lot::Mutex;
use rustix::process::{Pid, WaitOptions};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, mpsc, watch};

use super::keeper::protocol::{self, Frame, Report, Request};
use super::sweep;

const OUTPUTS_IN_FLIGHT: usize = 4;
const READ_BYTES: usize = 32 << 10;
/// A keeper that takes longer to stop its process is itself stuck.
const STOP_WITHIN: Duration = Duration::from_secs(4);

pub const KEEPER_GONE: &str = "the agent's keeper was killed, or the machine went down";

/// How a child ended.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Exit {
    /// None if it did not exit by itself, or never started.
    pub status: Option<ExitStatus>,
    /// The end of its stderr. With no status, the cause leads it.
    pub stderr: String,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.status, &*self.stderr) {
            (Some(status), "") => write!(f, "the process ended ({status})"),
            (Some(status), stderr) => write!(f, "the process ended ({status}): {stderr}"),
            (None, cause) => f.write_str(cause),
        }
    }
}

/// Output with its offset, and at last the exit.
pub(super) type Output = Result<(u64, Bytes), Exit>;

/// Removed when the last of its users is done with it.
pub(super) struct Directory(pub PathBuf);

impl Drop for Directory {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Phase {
    #[default]
    Connecting,
    Running,
    /// The process's output has ended, though some may be unread.
    Exited,
    Stopped,
    /// The keeper and all its descendants are gone.
    Gone,
}

#[derive(Default)]
pub(super) struct State {
    pub phase: Phase,
    /// The number of the last input that the keeper has.
    pub accepted: u64,
}

pub(super) struct KeeperClient {
    pub mark: String,
    pub state: watch::Sender<State>,
    /// The keeper always reads, and limits what it holds, so this stays short.
    unsent: Mutex<BytesMut>,
    has_unsent: Notify,
    _directory: Arc<Directory>,
}

impl KeeperClient {
    pub fn open(
        mark: String,
        directory: Arc<Directory>,
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Arc<Self>, mpsc::Receiver<Output>) {
        let (to_child, outputs) = mpsc::channel(OUTPUTS_IN_FLIGHT);
        let client = Arc::new(Self {
            mark,
            state: watch::Sender::default(),
            unsent: Mutex::default(),
            has_unsent: Notify::new(),
            _directory: directory,
        });
        let own = Arc::clone(&client);
        tokio::spawn(async move {
            tokio::select! {
                () = own.read(reader, to_child) => {}
                () = own.write(writer) => {}
            }
        });
        (client, outputs)
    }

    pub fn request(&self, request: &Request) {
        protocol::put_message(&mut self.unsent.lock(), request);
        self.has_unsent.notify_one();
    }

    pub fn input(&self, number: u64, bytes: &[u8]) {
        protocol::put_data(&mut self.unsent.lock(), number, bytes);
        self.has_unsent.notify_one();
    }

    pub async fn reaches(&self, phase: Phase) {
        let _ = self
            .state
            .subscribe()
            .wait_for(|state| state.phase >= phase)
            .await;
    }

    /// Waits for what `Stop` or `End` asked for, and does it itself if the keeper does not.
    pub async fn enforce(&self, phase: Phase) {
        if tokio::time::timeout(STOP_WITHIN, self.reaches(phase))
            .await
            .is_err()
        {
            sweep::sweep(self.mark.clone(), Vec::new()).await;
        }
    }

    fn enter(&self, phase: Phase) {
        self.state.send_modify(|state| {
            if state.phase < phase {
                state.phase = phase;
            }
        });
    }

    /// Never returns: the reader tells when the keeper has gone.
    async fn write(&self, mut writer: impl AsyncWrite + Unpin) {
        loop {
            self.has_unsent.notified().await;
            let frames = std::mem::take(&mut *self.unsent.lock());
            let _ = writer.write_all(&frames).await;
        }
    }

    async fn read(&self, mut reader: impl AsyncRead + Unpin, to_child: mpsc::Sender<Output>) {
        let (mut received, mut keeper, mut is_tidy) = (BytesMut::new(), None, false);
        while reader
            .read_buf(&mut received)
            .await
            .is_ok_and(|length| length > 0)
        {
            while let Some(frame) = protocol::take(&mut received) {
                match frame {
                    Frame::Data(offset, bytes) => drop(to_child.send(Ok((offset, bytes))).await),
                    Frame::Message(Report::Hello {
                        pid, has_exited, ..
                    }) => {
                        keeper = Pid::from_raw(pid);
                        self.enter(if has_exited {
                            Phase::Exited
                        } else {
                            Phase::Running
                        });
                    }
                    Frame::Message(Report::Accepted(number)) => {
                        self.state.send_modify(|state| state.accepted = number);
                    }
                    Frame::Message(Report::Exited { status, text }) => {
                        self.enter(Phase::Exited);
                        let status = status.map(ExitStatus::from_raw);
                        let _ = to_child
                            .send(Err(Exit {
                                status,
                                stderr: text,
                            }))
                            .await;
                    }
                    Frame::Message(Report::Stopped) => self.enter(Phase::Stopped),
                    Frame::Message(Report::Bye) => is_tidy = true,
                }
            }
            // A quiet keeper, which most are, costs no large buffer.
            received.reserve(if received.is_empty() {
                READ_BYTES / 8
            } else {
                READ_BYTES
            });
        }
        self.enter(Phase::Exited);
        if !is_tidy {
            sweep::sweep(self.mark.clone(), Vec::new()).await;
        }
        // The keeper is our child if we started it, even before an `exec`.
        if let Some(pid) = keeper {
            let reap = move || rustix::process::waitpid(Some(pid), WaitOptions::empty());
            let _ = tokio::task::spawn_blocking(reap).await;
        }
        self.enter(Phase::Gone);
    }
}
