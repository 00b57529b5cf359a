//! Writing for people. Whatever is printed passes through [`printable`], since agents and servers
//! choose much of it.

mod keyboard;
mod table;
mod text;
mod transcript;

use std::io::{self, IsTerminal, Write};

use crate::sys::printable::escape_json;
pub use crate::sys::printable::{one_line, printable};
pub use keyboard::Keyboard;
pub use table::Table;
pub use text::{bytes, dollars, parse_span, plural, relative, shorten, span, tilde};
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
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        }
    }

    pub fn is_coloured(self) -> bool {
        self.is_terminal()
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
        self.write_as_is(&text)
    }

    fn write_as_is(self, text: &str) -> io::Result<()> {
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

/// Prints a unified diff. In a pipe or a file its line ends stay, so that git can apply it.
pub fn diff(stream: Stream, patch: &str) -> io::Result<()> {
    for line in patch.split_terminator('\n') {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => Style::Bold,
            [b'+', ..] => Style::Good,
            [b'-', ..] => Style::Bad,
            [b'@', ..] => Style::Accent,
            _ => Style::Plain,
        };
        stream.write(&[(style, line)])?;
        let keeps_return = line.ends_with('\r') && !stream.is_terminal();
        stream.write_as_is(if keeps_return { "\r\n" } else { "\n" })?;
    }
    Ok(())
}

/// Asks and waits. With nobody to ask, the answer is no.
pub async fn confirm(question: &str) -> io::Result<bool> {
    let Some(mut keyboard) = Keyboard::open() else {
        return Ok(false);
    };
    keyboard.discard_typed();
    keyboard.confirm(question).await
}
