//! Tells the tenant when the model's provider makes Claude Code wait or retry, or refuses it.

use std::time::Duration;

use serde_json::Value;

use super::side::Request;
use super::{ClaudeDriver, Out, Turn};
use crate::agent::Event;
use crate::agent::adapters::claude::usage;
use crate::agent::adapters::claude::wire::Message;
use crate::agent::adapters::usage::epoch_seconds;

/// The CLI would retry a bad key for three minutes. Its first retry may refresh a login.
const MAX_REJECTED_ATTEMPTS: u32 = 2;
/// A wait of this length is worth a system message.
const LONG_WAIT: Duration = Duration::from_secs(10);

impl ClaudeDriver {
    pub(super) fn quota_changed(&mut self, info: &Value, out: &mut Out) {
        let resets_at = epoch_seconds(&info["resetsAt"]);
        self.quota_resets_at = resets_at.filter(|_| info["status"] == "rejected");
        let windows = usage::windows(info);
        out.events
            .extend((!windows.is_empty()).then_some(Event::Quota(windows)));
    }

    /// Takes an `assistant` message that reports an error. The result repeats only its text.
    pub(super) fn api_error(&mut self, message: &Message<'_>) {
        let resets_at = epoch_seconds(&message.api_error_params["rate_limit_info"]["resetsAt"]);
        self.quota_resets_at = resets_at.or(self.quota_resets_at);
        if let (Some(Turn::Reply(reply)), None) = (&mut self.turn, &message.parent_tool_use_id) {
            reply.refusal = usage::refusal_reason(message);
        }
    }

    /// The CLI prints nothing while a request is unanswered.
    pub(super) fn await_provider(&mut self, out: &mut Out) {
        self.awaits_provider = self.is_replying();
        out.request(Request::SetTimer(LONG_WAIT));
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
