//! Makes values short to read.

use std::path::Path;
use std::time::Duration;

use crate::protocol::Time;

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

/// Reads what [`span`] writes, and weeks.
pub fn parse_span(typed: &str) -> Result<Duration, &'static str> {
    let typed = typed.trim().to_lowercase();
    let digits = typed.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = match typed[digits.len()..].trim() {
        "" if digits == "0" => Some(0),
        "s" => Some(1),
        "m" => Some(60),
        "h" => Some(3600),
        "d" => Some(86_400),
        "w" => Some(604_800),
        _ => None,
    };
    let (count, unit) = (digits.parse::<u32>().ok().zip(unit))
        .ok_or("expected a number and a unit, such as 90s, 30m, 2h, 7d or 4w")?;
    Ok(Duration::from_secs(u64::from(count) * unit))
}

pub fn dollars(amount: f64) -> String {
    let decimals = if amount < 0.1 { 4 } else { 2 };
    format!("${amount:.decimals$}")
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
        Some(rest) if rest.as_os_str().is_empty() => "~".into(),
        Some(rest) => Path::new("~").join(rest).display().to_string(),
        None => path.display().to_string(),
    }
}
