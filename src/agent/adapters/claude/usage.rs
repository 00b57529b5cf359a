//! What Claude Code says of tokens, cost and the subscription's quota.

use serde::Deserialize;
use serde_json::Value;

use super::wire::Message;
use crate::agent::adapters::usage::{epoch_seconds, known, reason_of_status};
use crate::protocol::usage::{QuotaWindow, RefusalReason, Usage};

const WINDOW_MINUTES: [(&str, u32); 2] = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];

/// A request's or a turn's, or under the other names one model's.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct TokenCounts {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: Option<u64>,
    #[serde(rename = "costUSD")]
    cost: Option<f64>,
}

impl From<TokenCounts> for Usage {
    fn from(counts: TokenCounts) -> Self {
        let cached = counts.cache_read_input_tokens.unwrap_or(0);
        let fresh = [counts.input_tokens, counts.cache_creation_input_tokens];
        known(
            fresh
                .into_iter()
                .flatten()
                .fold(cached, u64::saturating_add),
            counts.output_tokens.unwrap_or(0),
            cached,
            counts.cost.unwrap_or(0.0),
        )
    }
}

/// All that was spent since the last result, by sub-agents and compactions too. Older versions
/// give only a running total of the cost, which was `total_cost` at that result.
pub fn spent(result: &Message<'_>, total_cost: &mut Option<f64>) -> Usage {
    let before = std::mem::replace(total_cost, result.total_cost_usd);
    let Some(models) = result.model_usage_since_last_result.as_object() else {
        let cost = result.total_cost_usd.zip(before);
        return known(0, 0, 0, cost.map_or(0.0, |(now, before)| now - before));
    };
    let models = models.values().flat_map(TokenCounts::deserialize);
    models.fold(Usage::default(), |sum, model| sum + model.into())
}

/// Of an `assistant` message that reports an error, or of a failed `result`.
pub fn refusal_reason(message: &Message<'_>) -> Option<RefusalReason> {
    let cause = message
        .error
        .as_str()
        .or(message.terminal_reason.as_deref());
    match cause.unwrap_or_default() {
        "authentication_failed" => Some(RefusalReason::Login),
        "rate_limit" | "billing_error" => Some(RefusalReason::Quota),
        "prompt_too_long" | "blocking_limit" => Some(RefusalReason::Context),
        _ => reason_of_status(message.api_error_status.as_u64()?),
    }
}

/// Without `unifiedWindows`, a `rate_limit_info` describes only the window that matters most.
pub fn windows(info: &Value) -> Vec<QuotaWindow> {
    let window = |&(name, minutes): &(&str, u32)| {
        let sole = (info["rateLimitType"] == name).then_some(info);
        let window = info["unifiedWindows"].get(name).or(sole)?;
        let full = (window["status"] == "rejected").then_some(1.0);
        let used = window["utilization"].as_f64().or(full)?;
        Some(QuotaWindow {
            minutes,
            used_percent: (used.clamp(0.0, 1.0) * 1000.0).round() / 10.0,
            resets_at: epoch_seconds(&window["resetsAt"]),
        })
    };
    WINDOW_MINUTES.iter().filter_map(window).collect()
}
