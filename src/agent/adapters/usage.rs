//! Reads what agents say of tokens, cost and the provider's refusals.

use serde_json::Value;

use crate::protocol::Time;
use crate::protocol::usage::{RefusalReason, Usage};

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
