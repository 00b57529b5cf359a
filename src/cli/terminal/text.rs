//! Makes text safe to print, and values short to read.

use std::path::Path;
use std::time::Duration;

use crate::protocol::Time;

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
pub(super) fn escape_json(json: &str) -> String {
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

/// The start of the first line, marked if there was more.
pub fn shorten(text: &str, max_chars: usize) -> String {
    let text = text.trim();
    let first_line = text.lines().next().unwrap_or_default();
    let mut start: String = first_line.chars().take(max_chars).collect();
    if start.len() < text.len() {
        start.push('…');
    }
    start
}

pub fn plural<N: std::fmt::Display>(count: N, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Such as `5m ago` or `in 2h`.
pub fn relative(time: Time) -> String {
    let now = Time::now();
    if time > now {
        format!("in {}", span(time.since(now)))
    } else {
        format!("{} ago", span(now.since(time)))
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        ..1024 => format!("{count} B"),
        1024..0x10_0000 => format!("{} KiB", count >> 10),
        _ => format!("{:.1} MiB", count as f64 / f64::from(1 << 20)),
    }
}

/// A path with the home directory as `~`.
pub fn tilde(path: &Path) -> String {
    let home = etcetera::home_dir().ok();
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Path::new("~").join(rest).display().to_string(),
        None => path.display().to_string(),
    }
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
