//! The provider's quota, and why it failed a turn.

use serde_json::Value;

use super::{CodexDriver, Out};
use crate::agent::adapters::usage::{epoch_seconds, reason_of_status, reason_of_text};
use crate::agent::{Event, TurnOutcome};
use crate::protocol::usage::{QuotaWindow, RefusalReason};

impl CodexDriver {
    pub(super) fn quota_changed(&mut self, limits: &Value, out: &mut Out) {
        let window = |name| {
            let window = &limits[name];
            Some(QuotaWindow {
                minutes: window["windowDurationMins"].as_u64()?.try_into().ok()?,
                used_percent: window["usedPercent"].as_f64()?.clamp(0.0, 100.0),
                resets_at: epoch_seconds(&window["resetsAt"]),
            })
        };
        let windows: Vec<_> = ["primary", "secondary"]
            .into_iter()
            .filter_map(window)
            .collect();
        if let Some(turn) = &mut self.turn {
            let full = windows.iter().filter(|it| it.used_percent >= 100.0);
            turn.quota_resets_at = full.filter_map(|it| it.resets_at).max();
        }
        // Some models have a limit of their own, which is not the account's.
        let is_general = limits["limitId"].as_str().is_none_or(|id| id == "codex");
        out.events
            .extend((is_general && !windows.is_empty()).then_some(Event::Quota(windows)));
    }
}

impl super::Turn {
    pub(super) fn failure(&self, error: &Value) -> TurnOutcome {
        let info = &error["codexErrorInfo"];
        let reason = match info.as_str() {
            Some("usageLimitExceeded" | "rateLimitExceeded") => Some(RefusalReason::Quota),
            Some("contextWindowExceeded") => Some(RefusalReason::Context),
            Some("unauthorized") => Some(RefusalReason::Login),
            _ => (info.as_object().into_iter().flatten())
                .find_map(|(_, details)| reason_of_status(details["httpStatusCode"].as_u64()?)),
        };
        // Older versions have no code for some of these.
        let why = cause(error);
        let reason = reason.or_else(|| reason_of_text(&why));
        TurnOutcome::failure(why, reason, self.quota_resets_at)
    }
}

/// An error's message may be the provider's whole JSON body, or only "Reconnecting...".
pub(super) fn cause(error: &Value) -> String {
    let message = error["additionalDetails"]
        .as_str()
        .or(error["message"].as_str())
        .unwrap_or("Codex gave no reason");
    let body: Value = serde_json::from_str(message).unwrap_or_default();
    body["error"]["message"].as_str().unwrap_or(message).into()
}
