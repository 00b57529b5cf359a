//! Reads what agents say of tokens, cost and the provider's refusals.

use serde_json::Value;

use crate::protocol::usage::{RefusalReason, Usage};
use crate::protocol::{Time, fit};

/// Agents give 0 for a count or a price that they do not know, so 0 is left out.
pub fn known(input: u64, output: u64, cached: u64, cost: f64) -> Usage {
    Usage {
        input_tokens: input,
        output_tokens: output,
        cached_input_tokens: (cached > 0).then_some(cached),
        cost_usd: (cost > 0.0 && cost.is_finite()).then_some(cost),
    }
}

/// Works out each figure from the same figure of `a` and `b`.
fn each(a: Usage, b: Usage, tokens: fn(u64, u64) -> u64, cost: fn(f64, f64) -> f64) -> Usage {
    let [cached, other_cached] = [a, b].map(|it| it.cached_input_tokens.unwrap_or(0));
    known(
        tokens(a.input_tokens, b.input_tokens),
        tokens(a.output_tokens, b.output_tokens),
        tokens(cached, other_cached),
        cost(a.cost_usd.unwrap_or(0.0), b.cost_usd.unwrap_or(0.0)),
    )
}

/// What a running total has grown by.
pub fn since(total: Usage, before: Usage) -> Usage {
    each(total, before, u64::saturating_sub, |a, b| a - b)
}

/// The best of two accounts of the same work, each of which may leave something out.
pub fn fuller(a: Usage, b: Usage) -> Usage {
    each(a, b, u64::max, f64::max)
}

pub fn epoch_seconds(time: &Value) -> Option<Time> {
    let seconds = time.as_f64().filter(|seconds| *seconds > 0.0)?;
    Some(jiff::Timestamp::from_second(seconds as i64).ok()?.into())
}

pub fn reason_of_status(http_status: u64) -> Option<RefusalReason> {
    match http_status {
        401 => Some(RefusalReason::Login),
        402 | 429 => Some(RefusalReason::Quota),
        _ => None,
    }
}

/// For the agents that pass a provider's error on as text.
pub fn reason_of_text(error: &str) -> Option<RefusalReason> {
    use RefusalReason::*;
    const PHRASES: [(RefusalReason, &[&str]); 3] = [
        (
            Context,
            &[
                "context length",
                "context window",
                "context overflow",
                "prompt is too long",
            ],
        ),
        (
            Login,
            &[
                "401",
                "unauthorized",
                "invalid api key",
                "api key not valid",
                "authentication",
            ],
        ),
        (
            Quota,
            &[
                "429",
                "rate limit",
                "usage limit",
                "quota",
                "credit balance",
            ],
        ),
    ];
    let error = fit::prefix(error, 2000).to_lowercase();
    let words = error.split(|it: char| !it.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let text = format!(" {} ", words.join(" "));
    let is_said = |phrase: &&str| text.contains(&format!(" {phrase} "));
    let found = PHRASES
        .iter()
        .find(|(_, phrases)| phrases.iter().any(is_said));
    found.map(|(reason, _)| *reason)
}
