//! The log, on standard error.

use std::sync::OnceLock;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, Registry, fmt, reload};

use crate::config::{LogConfig, LogFormat, LogLevel};
use crate::sys::printable::one_line;

static LEVEL: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();

pub fn start_logging(config: &LogConfig, is_coloured: bool) {
    let (filter, handle) = reload::Layer::new(own_events(config.level));
    let output = fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        // It would report a full disk under the log with `eprintln!`, which panics on the same.
        .log_internal_errors(false);
    let output = match config.format {
        LogFormat::Json => output.json().flatten_event(true).boxed(),
        LogFormat::Text => {
            // Fields quote agents and servers, who must not forge a line or steer a terminal.
            let fields = fmt::format::debug_fn(|line, field, value| {
                let value = one_line(&format!("{value:?}"));
                match field.name() {
                    "message" => write!(line, "{value}"),
                    name => write!(line, "{name}={value}"),
                }
            });
            let output = output.with_ansi(is_coloured);
            output.fmt_fields(fields.delimited(" ")).boxed()
        }
    };
    let subscriber = Registry::default().with(filter).with(output);
    if tracing::subscriber::set_global_default(subscriber).is_ok() {
        LEVEL.get_or_init(|| handle);
    }
}

pub(super) fn set_level(level: LogLevel) {
    if let Some(handle) = LEVEL.get() {
        let _ = handle.reload(own_events(level));
    }
}

/// Libraries stay silent: at their lower levels they quote headers and frames.
fn own_events(level: LogLevel) -> Targets {
    let level = match level {
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };
    Targets::new().with_target(env!("CARGO_CRATE_NAME"), level)
}
