//! What JSON from outside costs to parse, known before it is parsed.
//!
//! A tree of small values takes up to a hundred times the bytes of its text.

use serde_json::Value;

use crate::protocol::{Error, Result};

/// About what `serde_json::Value` and the allocator take for each.
const OBJECT_BYTES: usize = 640;
const LIST_BYTES: usize = 160;
const VALUE_BYTES: usize = 64;

/// A request's tree may take this much, and so much for each byte of its text, up to the most.
const FREE_TREE_BYTES: usize = 8 << 20;
const TREE_BYTES_A_BYTE: usize = 8;
const MAX_TREE_BYTES: usize = 64 << 20;

/// Working through more than this would hold up the other tasks of a thread.
const LARGE_BYTES: usize = 128 << 10;

/// The memory that `json` takes once it is parsed, besides the text of its strings.
pub fn tree_bytes(json: &[u8]) -> usize {
    let (mut total, mut at) = (0, 0);
    while let Some(byte) = json.get(at) {
        at += 1;
        match byte {
            b'{' => total += OBJECT_BYTES,
            b'[' => total += LIST_BYTES,
            b',' | b':' => total += VALUE_BYTES,
            b'"' => at = end_of_string(json, at),
            _ => {}
        }
    }
    total
}

/// Whether `tree_bytes` is over `limit`. Short text is not looked at.
pub fn outgrows(json: &[u8], limit: usize) -> bool {
    json.len() > limit / OBJECT_BYTES && tree_bytes(json) > limit
}

fn end_of_string(json: &[u8], mut at: usize) -> usize {
    while let Some(found) = (json.get(at..)).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

/// Parses what a server or a client sent, unless it has too many parts for its size.
pub fn parse_value(json: &str) -> Result<Value> {
    let limit = MAX_TREE_BYTES.min(FREE_TREE_BYTES + TREE_BYTES_A_BYTE * json.len());
    if outgrows(json.as_bytes(), limit) {
        return Err(Error::invalid(format!(
            "the JSON has too many small values: parsed, they would pass the limit of {} MiB",
            limit >> 20
        )));
    }
    serde_json::from_str(json).map_err(Error::invalid)
}

/// Does `work` on so many bytes. If they are many, another thread takes over this one's tasks.
pub fn aside_if_large<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= LARGE_BYTES {
        return work();
    }
    tokio::task::block_in_place(work)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_text_of_strings_weighs_nothing(key in r#"[{\[,:"\\a]{0,9}"#, text in r#"[{\[,:"\\é]{0,9}"#) {
            let json = json!({key: [text, 1]}).to_string();
            prop_assert_eq!(tree_bytes(json.as_bytes()), OBJECT_BYTES + LIST_BYTES + 2 * VALUE_BYTES);
            for end in 0..json.len() {
                prop_assert!(tree_bytes(&json.as_bytes()[..end]) <= tree_bytes(json.as_bytes()));
            }
        }
    }
}
