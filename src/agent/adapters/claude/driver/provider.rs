//! Tells the tenant when the model's provider makes Claude Code wait or retry.

use std::time::Duration;

use tokio::time::Instant;

use super::{ClaudeDriver, Out, Turn};
use crate::agent::Event;
use crate::agent::adapters::claude::wire::Message;
use crate::agent::driver::Side;

/// The CLI would retry a bad key for three minutes. Its first retry may refresh a login.
const MAX_REJECTED_ATTEMPTS: u32 = 2;
/// A wait of this length is worth a system message.
const LONG_WAIT: Duration = Duration::from_secs(10);

/// Fires `LONG_WAIT` after it was last set. The CLI prints nothing while a request is unanswered.
#[derive(Default)]
pub struct Timer(Option<Instant>);

impl Side for Timer {
    type Message = ();
    type Request = ();

    async fn next(&mut self) {
        match self.0 {
            Some(deadline) => tokio::time::sleep_until(deadline).await,
            None => std::future::pending().await,
        }
        self.0 = None;
    }

    fn send(&mut self, (): ()) {
        self.0 = Some(Instant::now() + LONG_WAIT);
    }
}

impl ClaudeDriver {
    pub(super) fn await_provider(&mut self, out: &mut Out) {
        self.awaits_provider = self.is_replying();
        out.request(());
    }

    pub(super) fn report_silence(&mut self, out: &mut Out) {
        if std::mem::take(&mut self.awaits_provider) {
            let seconds = LONG_WAIT.as_secs();
            out.emit(Event::Notice(format!(
                "Claude Code has waited {seconds} s for its provider to answer, and is still waiting"
            )));
        }
    }

    /// Reports the first retry of a request, and each one that comes after a long pause.
    pub(super) fn retry(&mut self, message: &Message<'_>, out: &mut Out) {
        self.awaits_provider = false;
        let attempt = message.attempt.unwrap_or(1);
        let seconds = (message.retry_delay_ms.unwrap_or_default() / 1000.0).ceil() as u64;
        if message.error_status == Some(401) {
            if let Some(Turn::Reply(reply)) = &mut self.turn
                && attempt >= MAX_REJECTED_ATTEMPTS
                && message.parent_tool_use_id.is_none()
                && reply.failure.is_none()
            {
                let why = "the provider rejected Claude Code's login or API key (HTTP 401)";
                reply.failure = Some(why.into());
                self.interrupt(out);
            }
        } else if self.is_replying() && (attempt == 1 || seconds >= LONG_WAIT.as_secs()) {
            let cause = match message.error_status {
                Some(status) => format!("HTTP {status}"),
                None => "a failed connection".into(),
            };
            out.emit(Event::Notice(format!(
                "Claude Code is retrying its model request after {cause}, in {seconds} s"
            )));
        }
    }
}
