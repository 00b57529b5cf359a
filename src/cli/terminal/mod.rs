//! Writing for people. Whatever is printed passes through [`printable`], since agents and servers
//! choose much of it.

mod table;
mod text;
mod transcript;

use std::io::{self, IsTerminal, Write};

use crate::sys::printable::escape_json;
pub use crate::sys::printable::{one_line, printable};
pub use table::Table;
pub use text::{bytes, plural, relative, shorten, span, tilde};
pub use transcript::{Transcript, describe_call};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Good,
    Warn,
    Bad,
    Accent,
}

impl Style {
    fn code(self) -> Option<u8> {
        match self {
            Self::Plain => None,
            Self::Bold => Some(1),
            Self::Dim => Some(2),
            Self::Bad => Some(31),
            Self::Good => Some(32),
            Self::Warn => Some(33),
            Self::Accent => Some(36),
        }
    }
}

/// Results go to `Out`; remarks and questions to `Err`. Unlike `println!`, a closed pipe is an
/// error here and no panic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    pub fn is_coloured(self) -> bool {
        let is_terminal = match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        };
        is_terminal
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
    }

    pub fn write(self, parts: &[(Style, &str)]) -> io::Result<()> {
        let coloured = self.is_coloured();
        let text: String = parts
            .iter()
            .map(|(style, text)| match style.code().filter(|_| coloured) {
                Some(code) => format!("\x1b[{code}m{}\x1b[0m", printable(text)),
                None => printable(text),
            })
            .collect();
        match self {
            Self::Out => {
                let mut out = io::stdout().lock();
                out.write_all(text.as_bytes())?;
                out.flush()
            }
            Self::Err => io::stderr().write_all(text.as_bytes()),
        }
    }

    pub fn line(self, parts: &[(Style, &str)]) -> io::Result<()> {
        self.write(&[parts, &[(Style::Plain, "\n")]].concat())
    }
}

pub fn say(text: impl AsRef<str>) -> io::Result<()> {
    Stream::Out.line(&[(Style::Plain, text.as_ref())])
}

pub fn remark(text: impl AsRef<str>) -> io::Result<()> {
    Stream::Err.line(&[(Style::Dim, text.as_ref())])
}

pub fn warn(text: impl AsRef<str>) -> io::Result<()> {
    Stream::Err.line(&[(Style::Warn, "warning: "), (Style::Plain, text.as_ref())])
}

/// Prints JSON on one line. Its value is exact: what a terminal would act on is escaped.
pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    say(escape_json(&serde_json::to_string(value)?))
}

/// Whether there is a person to ask.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn ask(question: &str) -> io::Result<()> {
    Stream::Err.write(&[(Style::Bold, question), (Style::Plain, " [y/N] ")])
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Asks and waits. With nobody to ask, the answer is no.
pub async fn confirm(question: &str) -> io::Result<bool> {
    if !is_interactive() {
        return Ok(false);
    }
    ask(question)?;
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    Ok(answer.transpose()?.is_some_and(|answer| is_yes(&answer)))
}
