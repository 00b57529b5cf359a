//! How a command ends badly.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::cli::demo::DemoError;
use crate::cli::terminal::{Stream, Style};
use crate::config::ConfigError;
use crate::protocol;

pub type Result<T> = std::result::Result<T, Failure>;

/// `EX_UNAVAILABLE` and `EX_CONFIG` of sysexits.h. The systemd unit knows the second.
const NOT_RUNNING: u8 = 69;
const BAD_CONFIG: u8 = 78;
/// What a shell reports of a program that SIGPIPE ended.
const READER_LEFT: u8 = 141;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "the daemon is not running: start it with `phonond`, or for good with `phonond service install`"
    )]
    NotRunning,
    #[error("the daemon is still starting")]
    Starting,
    #[error("the connection to the daemon broke")]
    Disconnected,
    #[error(
        "the running daemon is too old to restart in place: run `phonond service restart`, or stop and start it"
    )]
    CannotRestart,
    /// The daemon answered 404.
    #[error("{0}")]
    NotFound(String),
    /// The command has already said what went wrong.
    #[error("exit status {0}")]
    Status(u8),
    #[error("{0}")]
    Other(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Demo(#[from] DemoError),
    #[error(transparent)]
    Refused(#[from] protocol::Error),
    #[error("cannot understand the daemon's answer; is it of another version? ({0})")]
    Garbled(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Failure {
    pub fn because(message: impl Display) -> Self {
        Self::Other(message.to_string())
    }

    pub fn file(verb: &str, path: &Path, error: impl Display) -> Self {
        Self::because(format!("cannot {verb} {}: {error}", path.display()))
    }

    pub fn report(self) -> ExitCode {
        let status = match &self {
            Self::Status(status) => return (*status).into(),
            Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return READER_LEFT.into();
            }
            Self::NotRunning => NOT_RUNNING,
            Self::Config(_) => BAD_CONFIG,
            _ => 1,
        };
        let _ = Stream::Err.line(&[(Style::Bad, "error: "), (Style::Plain, &self.to_string())]);
        status.into()
    }
}
