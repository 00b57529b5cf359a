//! Shows a session's events as they come.

use std::io;

use serde_json::Value;

use super::{Stream, Style, dollars, one_line, plural, relative, shorten};
use crate::protocol::changes::ChangeCounts;
use crate::protocol::hook::Payload;
use crate::protocol::session::Role;
use crate::protocol::stream::{Body, Settlement, TurnStatus, Usage};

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
            Body::Input { text, attachments } => {
                self.aside(Style::Bold, &format!("> {}", text.trim_end()))?;
                let mut names = attachments.iter().map(|name| one_line(name));
                names.try_for_each(|name| self.aside(Style::Dim, &format!("  + {name}")))
            }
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
            Body::Verdict {
                approved, outcome, ..
            } => match (approved, outcome) {
                (true, _) => self.aside(Style::Dim, "  approved"),
                (_, Some(Settlement::Expired)) => self.aside(Style::Dim, "  expired"),
                (_, Some(Settlement::Withdrawn)) => self.aside(Style::Dim, "  withdrawn"),
                _ => self.aside(Style::Dim, "  denied"),
            },
            Body::Result {
                text,
                usage,
                status,
                reason,
                changes,
            } => {
                if !self.streamed {
                    self.flow(Stream::Out, Style::Plain, text)?;
                }
                self.end(*status, reason.clone(), *changes, *usage)
            }
            Body::Error {
                message,
                status,
                refusal,
                usage,
                changes,
                ..
            } => {
                let why = match refusal.and_then(|refusal| refusal.resets_at) {
                    Some(reset) => format!("{message} (the quota resets {})", relative(reset)),
                    None => message.clone(),
                };
                self.end(*status, Some(why), *changes, *usage)
            }
            Body::Retract { .. } => self.aside(Style::Warn, "! The agent takes that back."),
            Body::Token { .. } | Body::Context { .. } => Ok(()),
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

    fn end(
        &mut self,
        status: TurnStatus,
        why: Option<String>,
        changes: Option<ChangeCounts>,
        usage: Option<Usage>,
    ) -> io::Result<()> {
        self.streamed = false;
        let (style, word) = match status {
            TurnStatus::Completed => (Style::Dim, "completed"),
            TurnStatus::Interrupted => (Style::Warn, "interrupted"),
            TurnStatus::Aborted => (Style::Warn, "aborted"),
            TurnStatus::Failed => (Style::Bad, "failed"),
            TurnStatus::Timeout => (Style::Bad, "timeout"),
        };
        let changes = changes.filter(|counts| counts.files_changed > 0);
        let changes = changes.map(|counts| {
            let files = plural(counts.files_changed, "file");
            format!(
                "{files} changed, +{} -{}",
                counts.insertions, counts.deletions
            )
        });
        let tokens = usage.map(|usage| plural(usage.output_tokens, "output token"));
        let cost = usage.and_then(|usage| usage.cost_usd).map(dollars);
        let details: Vec<_> = [why, changes, tokens, cost].into_iter().flatten().collect();
        match details.is_empty() {
            true => self.aside(style, &format!("[{word}]")),
            false => self.aside(style, &format!("[{word}: {}]", details.join("; "))),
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
    let telling = [
        "/command",
        "/file_path",
        "/path",
        "/pattern",
        "/url",
        "/questions/0/question",
    ];
    let field = telling.into_iter().find_map(|key| value.pointer(key));
    match field.unwrap_or(value) {
        Value::String(text) if text.trim().is_empty() => "(nothing)".into(),
        Value::String(text) => shorten(text, GIST_CHARS),
        other => shorten(&other.to_string(), GIST_CHARS),
    }
}
