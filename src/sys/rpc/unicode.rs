use std::borrow::Cow;

const ESCAPE_LEN: usize = r"\ud83d".len();

/// Replaces each escape of half a surrogate pair, which serde refuses, with that of U+FFFD.
/// JavaScript writes them whenever it cuts a string inside an emoji.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let unit_at = |at: usize| {
        u16::from_str_radix(json.get(at..at + ESCAPE_LEN)?.strip_prefix(r"\u")?, 16).ok()
    };
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + ESCAPE_LEN), Some(0xDC00..=0xDFFF)) => {
                next = at + 2 * ESCAPE_LEN;
            }
            Some(0xD800..=0xDFFF) => mended
                .to_mut()
                .replace_range(at..at + ESCAPE_LEN, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn escapes_read_as_lossy_utf16(units in prop::collection::vec(prop::sample::select(vec![0xD83Du16, 0xDE00, 0x41]), 0..8)) {
            let escapes: String = units.iter().map(|unit| format!("\\u{unit:04X}")).collect();
            let text: String = serde_json::from_str(&well_formed(&format!(r#""\\ud83d{escapes}""#))).unwrap();
            prop_assert_eq!(text, format!("\\ud83d{}", String::from_utf16_lossy(&units)));
        }
    }
}
