use axum::http::StatusCode;
use serde_json::Value;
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
    pub(super) retry_after: Option<u32>,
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

    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.retry_after = Some(seconds);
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
