//! Shows a session's events as they come.

use std::io;

use serde_json::Value;

use super::{Stream, Style, one_line, plural, shorten};
use crate::protocol::hook::Payload;
use crate::protocol::session::Role;
use crate::protocol::stream::{Body, TurnStatus};

const GIST_CHARS: usize = 100;

pub struct Transcript {
    /// Where everything goes that is not the agent's reply.
    asides: Stream,
    /// The stream and style of a line that is not finished.
    open_line: Option<(Stream, Style)>,
    /// Whether this turn's reply came in pieces.
    streamed: bool,
}

impl Transcript {
    pub fn new(asides: Stream) -> Self {
        Self {
            asides,
            open_line: None,
            streamed: false,
        }
    }

    pub fn show(&mut self, body: &Body) -> io::Result<()> {
        match body {
            Body::Message {
                role: Role::System,
                text,
                ..
            } => self.aside(Style::Warn, &format!("! {text}")),
            Body::Message { text, .. } => {
                self.streamed = true;
                self.flow(Stream::Out, Style::Plain, text)
            }
            Body::Thinking { text, .. } => self.flow(self.asides, Style::Dim, text),
            Body::Input { text, .. } => self.aside(Style::Bold, &format!("> {}", text.trim_end())),
            Body::ToolCall {
                tool_name, args, ..
            } => self.aside(Style::Accent, &format!("• {tool_name} {}", gist(args))),
            Body::ToolResult { ok, output, .. } => {
                let style = if *ok { Style::Dim } else { Style::Bad };
                self.aside(style, &format!("  └ {}", gist(output)))
            }
            Body::Approval { hook, .. } => {
                let call = describe_call(&hook.payload);
                let text = format!("? {} needs approval: {call}", hook.hook_id);
                self.aside(Style::Warn, &text)
            }
            Body::Verdict { approved: true, .. } => self.aside(Style::Dim, "  approved"),
            Body::Verdict { .. } => self.aside(Style::Dim, "  denied"),
            Body::Result {
                text,
                usage,
                status,
                reason,
                ..
            } => {
                if !self.streamed {
                    self.flow(Stream::Out, Style::Plain, text)?;
                }
                let tokens = usage.map(|usage| plural(usage.output_tokens, "output token"));
                self.end(*status, reason.as_deref().or(tokens.as_deref()))
            }
            Body::Error {
                message, status, ..
            } => self.end(*status, Some(message)),
            Body::Token { .. } | Body::Context { .. } | Body::Retract { .. } => Ok(()),
        }
    }

    /// A line of its own, beside the reply.
    pub fn aside(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.close_line()?;
        self.asides.line(&[(style, text)])
    }

    pub fn close_line(&mut self) -> io::Result<()> {
        let open = self.open_line.take();
        open.map_or(Ok(()), |(stream, _)| stream.line(&[]))
    }

    fn flow(&mut self, stream: Stream, style: Style, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.open_line != Some((stream, style)) {
            self.close_line()?;
        }
        self.open_line = (!text.ends_with('\n')).then_some((stream, style));
        stream.write(&[(style, text)])
    }

    fn end(&mut self, status: TurnStatus, detail: Option<&str>) -> io::Result<()> {
        self.streamed = false;
        let (style, word) = match status {
            TurnStatus::Completed => (Style::Dim, "completed"),
            TurnStatus::Interrupted => (Style::Warn, "interrupted"),
            TurnStatus::Aborted => (Style::Warn, "aborted"),
            TurnStatus::Failed => (Style::Bad, "failed"),
            TurnStatus::Timeout => (Style::Bad, "timeout"),
        };
        match detail {
            Some(detail) => self.aside(style, &format!("[{word}: {detail}]")),
            None => self.aside(style, &format!("[{word}]")),
        }
    }
}

/// What an approval would allow. A command is never shortened: its end matters as much as its start.
pub fn describe_call(payload: &Payload) -> String {
    let named = [&payload.command, &payload.file_path, &payload.url];
    let target = match named.into_iter().flatten().next() {
        Some(target) => target.clone(),
        None => Value::from(payload.extra.clone()).to_string(),
    };
    let is_cut = payload.extra.get("truncated") == Some(&Value::Bool(true));
    let cut = if is_cut { " (shown in part)" } else { "" };
    one_line(&format!("{} {target}{cut}", payload.tool_name))
}

/// One short line of a tool's arguments or output.
fn gist(value: &Value) -> String {
    let telling = ["command", "file_path", "path", "pattern", "url"];
    let field = telling.into_iter().find_map(|key| value.get(key));
    match field.unwrap_or(value) {
        Value::String(text) if text.trim().is_empty() => "(nothing)".into(),
        Value::String(text) => shorten(text, GIST_CHARS),
        other => shorten(&other.to_string(), GIST_CHARS),
    }
}
