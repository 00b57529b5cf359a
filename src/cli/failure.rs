//! How a command ends badly.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::cli::demo::DemoError;
use crate::cli::leaving::READER_LEFT;
use crate::cli::terminal::{self, Stream, Style};
use crate::config::ConfigError;
use crate::protocol::{self, Code, owner};

pub type Result<T> = std::result::Result<T, Failure>;

/// `EX_UNAVAILABLE` and `EX_CONFIG` of sysexits.h. The systemd unit knows the second.
const NOT_RUNNING: u8 = 69;
const BAD_CONFIG: u8 = 78;

/// The daemon words its refusals for servers. These are the owner's words for the same things.
const OWN_WORDS: [(&str, &str); 13] = [
    ("discovery.list", "`phonond agents`"),
    ("discovery.get", "`phonond agents`"),
    ("session.commands", "`phonond commands`"),
    ("conversation.list", "`phonond run --adopt`"),
    ("that is not this server's", "of another tenant"),
    ("this server's", "your"),
    ("this server", "you"),
    ("set force", "pass --force"),
    ("newBranch, or give it as baseBranch alone", "name"),
    ("newBranch or path", "branch"),
    ("newBranch", "the branch"),
    ("trigger.expr", "--cron"),
    ("trigger.tz", "--tz"),
];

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
    /// The owner left a command that was watching work, which gives this status.
    #[error("exit status {0}")]
    Left(u8),
    #[error("{0}")]
    Other(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Demo(#[from] DemoError),
    #[error("{}", advise(.0))]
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

    /// Whether it lies with this command, and not with the daemon, whose work goes on.
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Left(_) | Self::Io(_) | Self::Garbled(_))
    }

    /// As JSON it has the shape of the local API's errors, and goes where the answer would have.
    pub fn report(self, as_json: bool) -> ExitCode {
        let (status, code) = match &self {
            Self::Status(status) | Self::Left(status) => return (*status).into(),
            Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return READER_LEFT.into();
            }
            Self::NotRunning => (NOT_RUNNING, None),
            Self::Config(_) => (BAD_CONFIG, None),
            Self::Refused(refusal) => (1, Some(refusal.code)),
            _ => (1, None),
        };
        let error = self.to_string();
        let _ = match as_json {
            true => terminal::json(&owner::Failure {
                success: false,
                error,
                code,
            }),
            false => Stream::Err.line(&[(Style::Bad, "error: "), (Style::Plain, &error)]),
        };
        status.into()
    }
}

/// A refusal in the owner's words, with the command that helps.
fn advise(protocol::Error { code, message }: &protocol::Error) -> String {
    let reword = |text: String, (theirs, own): &(&str, &str)| text.replace(theirs, own);
    let message = OWN_WORDS.iter().fold(message.clone(), reword);
    let advice = match code {
        _ if message.contains("`phonond ") => return message,
        Code::AgentUnavailable => "`phonond doctor` says how to mend it",
        Code::ModelUnavailable => "`phonond agents` lists the models",
        Code::ProjectNotFound | Code::WorktreeNotFound => "`phonond projects` lists what is known",
        Code::SessionNotFound => "`phonond sessions` lists them",
        Code::SessionNotInTenant => "a server's session can only be followed, with `phonond tail`",
        Code::SessionTerminated => "`phonond run` starts a new one",
        Code::SessionBusy => "wait for the turn, or stop it with `phonond interrupt`",
        Code::TenantQuotaExceeded => "see `phonond usage` and `phonond sessions`",
        Code::PolicyDenied => "your policy is `[local.policy]` in `phonond config`",
        _ => return message,
    };
    format!("{}; {advice}", message.trim_end_matches('.'))
}
