//! Makes text from agents and servers safe to show in a terminal or a log.

/// Control characters, and the marks that reorder a line and so can disguise a command.
fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Keeps newlines and tabs. It has no state, so a sequence split over two calls is harmless too.
pub fn printable(text: &str) -> String {
    text.chars()
        .filter_map(|c| match c {
            '\r' => None,
            '\n' | '\t' => Some(c),
            _ if steers_terminal(c) => Some(char::REPLACEMENT_CHARACTER),
            _ => Some(c),
        })
        .collect()
}

/// For a table cell or a log field, where a line break could pass for another row.
pub fn one_line(text: &str) -> String {
    printable(text.trim_end())
        .replace('\n', "\\n")
        .replace('\t', " ")
}

/// In compact JSON such characters occur only inside strings, where an escape means the same.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if steers_terminal(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TROUBLE: &str = "[\\x00-\\xa0\\u{202a}-\\u{202f}\\u{2065}-\\u{206a}é漢]{0,40}";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_printable_steers_a_terminal(text in TROUBLE) {
            prop_assert!(!printable(&text).replace(['\n', '\t'], "").contains(steers_terminal));
            prop_assert!(!one_line(&text).contains(steers_terminal));
        }

        #[test]
        fn escaped_json_keeps_its_value(text in TROUBLE) {
            let printed = printable(&escape_json(&serde_json::to_string(&text).unwrap()));
            prop_assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
        }
    }
}
