//! Cuts text and values to a budget. Budgets count bytes as they appear in JSON, escapes included.

use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

use super::{Error, Result};

pub const CUT_MARKER: &str = "… [cut by phonond]";

const WIDEST_ESCAPE: usize = r"\u0000".len();

/// The longest start of `text` that fits, ending on a character boundary.
pub fn prefix(text: &str, budget: usize) -> &str {
    if text.len() <= budget / WIDEST_ESCAPE {
        return text;
    }
    let mut used = 0;
    for (at, byte) in text.bytes().enumerate() {
        used += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
            0..0x20 => WIDEST_ESCAPE,
            _ => 1,
        };
        if used > budget {
            return &text[..text.floor_char_boundary(at)];
        }
    }
    text
}

/// Cuts `text` with a marker if it is too long, and says whether it did.
pub fn cut(text: &mut String, budget: usize) -> bool {
    if prefix(text, budget).len() == text.len() {
        return false;
    }
    text.truncate(prefix(text, budget.saturating_sub(CUT_MARKER.len())).len());
    text.push_str(CUT_MARKER);
    true
}

/// Splits `text` into pieces that each fit and that join to the original.
pub fn pieces(mut text: &str, budget: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(prefix(text, budget.max(WIDEST_ESCAPE)).len());
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

pub fn json_len(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// A bound on `json_len` that costs no serialising.
fn longest_json_len(value: &Value) -> usize {
    /// Covers any number, and a value's quotes and separators.
    const OVERHEAD: usize = 32;
    let member = |(key, value): (&String, _)| key.len() * WIDEST_ESCAPE + longest_json_len(value);
    OVERHEAD
        + match value {
            Value::String(text) => text.len() * WIDEST_ESCAPE,
            Value::Array(items) => items.iter().map(longest_json_len).sum(),
            Value::Object(members) => members.iter().map(member).sum(),
            _ => 0,
        }
}

/// Makes `value` fit, and says whether it had to. Long strings are cut first, so that the shape
/// survives; a value that is too big for its sheer number of parts becomes its own cut JSON text.
pub fn shrink(value: &mut Value, budget: usize) -> bool {
    const SHORTEST_STRING: usize = 128;
    if longest_json_len(value) <= budget || json_len(value) <= budget {
        return false;
    }
    let mut longest = budget - budget / 8;
    while longest >= SHORTEST_STRING {
        cut_strings(value, longest);
        if json_len(value) <= budget {
            return true;
        }
        longest /= 4;
    }
    let mut text = value.to_string();
    cut(&mut text, budget.saturating_sub("\"\"".len()));
    *value = Value::String(text);
    true
}

/// `value` with its long strings cut to fit, or an error if it cannot fit and stay an object.
pub fn object(value: &impl Serialize, budget: usize) -> Result<Value> {
    let mut value = serde_json::to_value(value)?;
    shrink(&mut value, budget);
    let too_large = || Error::internal("the answer has too many parts for `max_frame_bytes`");
    value.is_object().then_some(value).ok_or_else(too_large)
}

/// A `T` that [`object`] has cut to fit. It is still described as a `T`.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Fitted<T> {
    pub json: Value,
    shape: PhantomData<T>,
}

impl<T: Serialize> Fitted<T> {
    pub fn new(value: &T, budget: usize) -> Result<Self> {
        let (json, shape) = (object(value, budget)?, PhantomData);
        Ok(Self { json, shape })
    }
}

fn cut_strings(value: &mut Value, longest: usize) {
    match value {
        Value::String(text) => drop(cut(text, longest)),
        Value::Array(items) => items.iter_mut().for_each(|item| cut_strings(item, longest)),
        Value::Object(members) => members
            .values_mut()
            .for_each(|item| cut_strings(item, longest)),
        _ => {}
    }
}

/// Keeps the leading items of a list that fit together, and says whether any were left out.
pub fn keep_fitting<T: Serialize>(items: &mut Vec<T>, budget: usize) -> bool {
    let mut used = 0;
    let overflow = items.iter().position(|item| {
        used += json_len(item) + ",".len();
        used > budget
    });
    overflow
        .inspect(|&fitting| items.truncate(fitting))
        .is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const AWKWARD: &str = "[a\"\\\\\n\u{1}é世🌍]{0,400}";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn pieces_fit_and_join_to_the_original(text in AWKWARD, budget in 6usize..200) {
            let parts: Vec<_> = pieces(&text, budget).collect();
            prop_assert!(parts.iter().all(|part| json_len(part) <= budget + 2));
            prop_assert_eq!(parts.concat(), text);
        }

        #[test]
        fn a_shrunk_value_fits_and_says_so(texts in prop::collection::vec(AWKWARD, 0..8), budget in 32usize..2000) {
            let original = json!({"texts": texts});
            let mut value = original.clone();
            let changed = shrink(&mut value, budget);
            prop_assert!(json_len(&value) <= budget);
            prop_assert_eq!(changed, value != original);
            prop_assert_eq!(changed, value.to_string().contains(CUT_MARKER));
        }
    }

    #[test]
    fn shrinking_keeps_the_short_members() {
        let mut value = json!({"path": "a.txt", "content": "x".repeat(10_000)});
        shrink(&mut value, 1000);
        assert_eq!(value["path"], "a.txt");
    }
}
