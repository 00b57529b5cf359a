//! Arbitrary messages for the adapters' property tests.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

/// `message` with up to three of its parts, or the whole of it, replaced by something else.
pub fn mangled(message: Value) -> impl Strategy<Value = Value> + use<> {
    let odd = json!([
        null,
        true,
        -1,
        0.1,
        u64::MAX,
        "",
        "a",
        "b",
        "é\n",
        [],
        [1],
        [[]],
        {}
    ]);
    let odd = select(odd.as_array().unwrap().clone());
    let path = prop::collection::vec(any::<Index>(), 0..6);
    prop::collection::vec((path, odd), 0..4).prop_map(move |changes| {
        let mut message = message.clone();
        for (path, odd) in changes {
            replace(&mut message, &path, odd);
        }
        message
    })
}

fn replace(value: &mut Value, path: &[Index], odd: Value) {
    let mut parts: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match path {
        [step, rest @ ..] if !parts.is_empty() => {
            replace(parts.swap_remove(step.index(parts.len())), rest, odd)
        }
        _ => *value = odd,
    }
}
