//! `usage`: what turns have cost, and how much of each quota is used.

use std::io;
use std::time::Duration;

use clap::Args;

use super::{Api, Format, Result};
use crate::cli::terminal::{self, Table, dollars, parse_span, relative, say, span, tilde};
use crate::protocol::Time;
use crate::protocol::usage::{GetResponse, Total};

#[derive(Args)]
pub struct Usage {
    /// A row for each
    #[arg(long, ignore_case = true, default_value = "agent", value_parser = ["day", "agent", "model", "project", "session"])]
    by: String,
    /// From this day on: a date such as 2027-01-31, `today`, or an age such as 7d
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    since: Option<String>,
    /// Up to and with this day
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    until: Option<String>,
    /// Only that of this server, or of `local`
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// The daemon reads dates and times.
fn parse_day(typed: &str) -> std::result::Result<String, String> {
    Ok(match parse_span(typed) {
        Ok(age) => Time::now().minus(age).to_string(),
        Err(_) if typed.eq_ignore_ascii_case("today") => Time::now().to_string(),
        Err(_) => typed.into(),
    })
}

impl Usage {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let by = self.by.to_lowercase();
        let mut query = vec![("groupBy", &*by)];
        query.extend(self.since.as_deref().map(|day| ("since", day)));
        query.extend(self.until.as_deref().map(|day| ("until", day)));
        query.extend(self.tenant.as_deref().map(|name| ("tenant", name)));
        let usage = api.get(&["usage"], &query).await?;
        self.format.show(usage, |usage| show(&by, usage))
    }
}

fn show(by: &str, usage: GetResponse) -> io::Result<()> {
    let by = by.to_uppercase();
    let mut table = Table::new([&by, "TURNS", "INPUT", "CACHED", "OUTPUT", "COST"]);
    let mut add = |key: &str, &Total { turns, usage }: &Total| {
        let count = |count: Option<u64>| count.map(|count| count.to_string()).unwrap_or_default();
        let cost = usage.and_then(|usage| usage.cost_usd);
        table.row([
            key,
            &turns.to_string(),
            &count(usage.map(|usage| usage.input_tokens)),
            &count(usage.and_then(|usage| usage.cached_input_tokens)),
            &count(usage.map(|usage| usage.output_tokens)),
            &cost.map(dollars).unwrap_or_default(),
        ]);
    };
    let groups = usage.groups.unwrap_or_default();
    for group in &groups {
        add(&tilde(group.key.as_ref()), &group.total);
    }
    if groups.len() > 1 {
        add("total", &usage.total);
    }
    table.print("No turn has run.")?;
    if usage.truncated {
        terminal::remark(
            "Some rows are left out, but count in the total: narrow it with --since.",
        )?;
    }

    let mut windows = Table::new(["QUOTA OF", "WINDOW", "USED", "RESETS"]);
    for quota in &usage.quotas {
        for window in &quota.windows {
            windows.row([
                &quota.agent_id,
                &span(Duration::from_mins(window.minutes.into())),
                &format!("{:.0}%", window.used_percent),
                &window.resets_at.map(relative).unwrap_or_default(),
            ]);
        }
    }
    say("")?;
    windows.print("No agent has reported a quota.")
}
