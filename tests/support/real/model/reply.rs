use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

/// What the model answers to one request: thinking, then text, then a tool call.
#[derive(Clone, Default)]
pub struct Reply {
    pub(super) thinking: Option<String>,
    pub(super) text: String,
    pub(super) call: Option<(String, Value)>,
    pub(super) gate: Option<Gate>,
    pub(super) is_delayed: bool,
    pub(super) status: Option<StatusCode>,
    pub(super) headers: Vec<(String, String)>,
    /// More members for the body's `error`.
    pub(super) error: Value,
    /// An error that the next request does not get.
    pub(super) passes: bool,
    pub(super) cached_tokens: u64,
}

impl Reply {
    /// Text, streamed a word at a time.
    pub fn say(text: &str) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self {
            call: Some((tool.into(), arguments)),
            ..Self::default()
        }
    }

    /// An HTTP error. It is never used up, so a CLI's retries get it too.
    pub fn fail(status: u16, message: &str) -> Self {
        Self {
            status: Some(StatusCode::from_u16(status).unwrap()),
            ..Self::say(message)
        }
    }

    /// The refusal of a subscription whose five-hour window is used up until this Unix time.
    pub fn out_of_quota(resets_at: u64) -> Self {
        let refusal = Self {
            error: json!({"type": "usage_limit_reached", "code": "429", "resets_at": resets_at}),
            passes: true,
            ..Self::fail(429, "The usage limit has been reached")
        };
        refusal.with_quota(100, resets_at)
    }

    pub fn context_too_long() -> Self {
        let message = "prompt is too long: 9000000 tokens > 100000 maximum context length";
        Self {
            error: json!({"code": "context_length_exceeded"}),
            ..Self::fail(400, message)
        }
    }

    /// Describes the five-hour window, in Anthropic's headers and in OpenAI's.
    pub fn with_quota(mut self, used_percent: u32, resets_at: u64) -> Self {
        let status = if used_percent < 100 {
            "allowed"
        } else {
            "rejected"
        };
        let anthropic = [
            ("status", status.into()),
            ("reset", resets_at.to_string()),
            ("representative-claim", "five_hour".into()),
            (
                "5h-utilization",
                (f64::from(used_percent) / 100.0).to_string(),
            ),
            ("5h-reset", resets_at.to_string()),
        ];
        let openai = [
            ("used-percent", used_percent.into()),
            ("window-minutes", 300),
            ("reset-at", resets_at),
        ];
        let headers = &mut self.headers;
        headers.extend(
            anthropic.map(|(name, value)| (format!("anthropic-ratelimit-unified-{name}"), value)),
        );
        headers.extend(
            openai.map(|(name, value)| (format!("x-codex-primary-{name}"), value.to_string())),
        );
        self
    }

    /// So many of its input tokens came from the cache.
    pub fn with_cached(mut self, tokens: u64) -> Self {
        self.cached_tokens = tokens;
        self
    }

    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.headers
            .push(("retry-after".into(), seconds.to_string()));
        self
    }

    pub fn after_thinking(mut self, thinking: &str) -> Self {
        self.thinking = Some(thinking.into());
        self
    }

    pub fn after_saying(mut self, text: &str) -> Self {
        self.text = text.into();
        self
    }

    /// Stops after the text, with the stream open, until the gate opens.
    pub fn held_by(mut self, gate: &Gate) -> Self {
        self.gate = Some(gate.clone());
        self
    }

    /// Sends nothing until the gate opens.
    pub fn delayed_by(mut self, gate: &Gate) -> Self {
        self.is_delayed = true;
        self.held_by(gate)
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(' ')
    }
}

/// Lets a test act while a reply is half sent.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }

    pub(super) async fn opened(&self) {
        self.0.cancelled().await;
    }
}
