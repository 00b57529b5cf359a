//! `schedules`

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::explaining;
use super::names::{self, Named};
use super::projects::Place;
use super::{Api, Failure, Format, Result};
use crate::cli::terminal::{Table, one_line, parse_span, relative, say, shorten, span, tilde};
use crate::config::Config;
use crate::protocol::schedule::{Overview, Schedule, ScheduledRun, Trigger, TriggerResponse};
use crate::protocol::word;

/// How much of a result or an error fits in a table.
const CELL_CHARS: usize = 60;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Example:\n  phonond schedules add nightly --at 03:00 --unattended --worktree \"Fix what fails\""
)]
pub struct Schedules {
    #[command(subcommand)]
    action: Option<Action>,
    /// Show this schedule's runs: the start of its name or id
    schedule: Option<String>,
    /// Fire that schedule now
    #[arg(long, requires = "schedule")]
    trigger: bool,
    /// How many runs to show, newest first
    #[arg(long, short = 'n', default_value = "20")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Run a prompt in this directory, again and again
    Add(Add),
    /// Stop firing a schedule for now
    Pause { schedule: String },
    /// Fire it again, from its next time on
    Resume { schedule: String },
    /// Delete a schedule with its history, and cancel its runs
    Remove { schedule: String },
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("when").required(true))]
struct Add {
    name: String,
    /// What each run asks
    #[arg(required = true)]
    prompt: Vec<String>,
    /// Every day at this time, such as 03:00
    #[arg(long, value_name = "HH:MM", group = "when", value_parser = daily)]
    at: Option<String>,
    /// At the times of this cron expression, such as "0 3 * * mon-fri"
    #[arg(long, value_name = "EXPR", group = "when")]
    cron: Option<String>,
    /// The time zone [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Ask nobody: every tool call runs, inside the sandbox
    #[arg(long)]
    unattended: bool,
    /// Give each run a new branch and worktree, which are kept if it changes anything
    #[arg(long, short)]
    worktree: bool,
    /// Stop a run after this long
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = parse_span)]
    timeout: Duration,
    /// The agent's id [default: the first that is available]
    #[arg(long, short)]
    agent: Option<String>,
    /// The model [default: the agent's own choice]
    #[arg(long, short)]
    model: Option<String>,
    #[command(flatten)]
    place: Place,
}

/// The cron expression for a time of day.
fn daily(typed: &str) -> std::result::Result<String, &'static str> {
    let (hour, minute) = typed.trim().split_once(':').unwrap_or((typed, "0"));
    match (hour.parse::<u8>(), minute.parse::<u8>()) {
        (Ok(hour @ ..24), Ok(minute @ ..60)) => Ok(format!("{minute} {hour} * * *")),
        _ => Err("expected a time from 00:00 to 23:59"),
    }
}

#[derive(Deserialize)]
struct ScheduleList {
    schedules: Vec<Overview>,
}

#[derive(Deserialize)]
struct Changed {
    schedule: Schedule,
}

#[derive(Deserialize)]
struct RunList {
    runs: Vec<ScheduledRun>,
}

impl Named for Overview {
    const NOUN: &str = "schedule";
    const LISTED_BY: &str = "schedules";

    fn id(&self) -> &str {
        &self.schedule.record.id
    }

    fn names(&self) -> Vec<String> {
        vec![self.schedule.record.name.clone()]
    }
}

impl Schedules {
    pub async fn execute(self, api: &Api, config: &Config) -> Result<()> {
        let (all, format) = (api.get(&["schedules"], &[]).await?, self.format);
        let typed = match (&self.action, &self.schedule) {
            (Some(Action::Add(add)), _) => {
                let known = serde_json::from_value(all)?;
                return add.execute(api, config, known, format).await;
            }
            (None, None) => return format.show(all, list_schedules),
            (None, Some(schedule))
            | (Some(Action::Pause { schedule } | Action::Resume { schedule }), _)
            | (Some(Action::Remove { schedule }), _) => schedule,
        };
        let ScheduleList { schedules } = serde_json::from_value(all)?;
        let Schedule { id, name, .. } = names::pick(typed, schedules)?.schedule.record;
        match self.action {
            Some(Action::Remove { .. }) => {
                let deleted = api.post(&["schedules", &id, "delete"], &json!({})).await?;
                format.show(deleted, |IgnoredAny| {
                    say(one_line(&format!("Removed {name}.")))
                })
            }
            Some(action) => {
                let change = json!({"enabled": matches!(action, Action::Resume { .. })});
                format.show(api.post(&["schedules", &id], &change).await?, show_changed)
            }
            None if self.trigger => {
                let fired = api.post(&["schedules", &id, "trigger"], &json!({})).await?;
                format.show(fired, |fired: TriggerResponse| {
                    say(format!("{} is {}.", fired.run_id, word(fired.status)))
                })
            }
            None => {
                let query = [("limit", &*self.limit.to_string())];
                let runs = api.get(&["schedules", &id, "runs"], &query).await?;
                format.show(runs, list_runs)
            }
        }
    }
}

impl Add {
    async fn execute(
        &self,
        api: &Api,
        config: &Config,
        known: ScheduleList,
        format: Format,
    ) -> Result<()> {
        let (name, prompt) = (self.name.trim(), self.prompt.join(" "));
        let is_namesake = |other: &Overview| {
            let same = other.schedule.record.name.to_lowercase() == name.to_lowercase();
            same && other.tenant.is_local()
        };
        if known.schedules.iter().any(is_namesake) {
            return Err(Failure::because(format!(
                "you have a schedule named {name}: `phonond schedules remove` it first"
            )));
        }
        if prompt.trim().is_empty() || self.timeout.is_zero() {
            return Err(Failure::because("give a prompt, and a --timeout above 0"));
        }
        let project = self.place.project(api, config).await?;
        let schedule = json!({
            "name": name,
            "trigger": {"kind": "cron", "expr": self.at.as_ref().or(self.cron.as_ref()), "tz": self.tz},
            "target": {
                "project": project.to_string_lossy(),
                "prompt": prompt,
                "agent": self.agent,
                "model": self.model,
                "worktree": self.worktree,
            },
            // A laptop is often asleep at the time.
            "policy": {"timeoutMs": self.timeout.as_millis(), "catchUp": true},
            "unattended": self.unattended,
        });
        let made = api.post(&["schedules"], &schedule);
        let made = explaining(format, "Waiting for the agent…", made).await?;
        format.show(made, show_changed)
    }
}

fn show_changed(Changed { schedule }: Changed) -> io::Result<()> {
    let name = one_line(&schedule.name);
    let project = tilde(schedule.target.project.as_ref());
    say(match (schedule.enabled, schedule.next_run_at) {
        (false, _) => format!("{name} is paused."),
        (true, Some(next)) => format!("{name} next runs {}, in {project}.", relative(next)),
        (true, None) => format!("{name} can be fired."),
    })
}

fn list_schedules(ScheduleList { schedules }: ScheduleList) -> io::Result<()> {
    let mut table = Table::new([
        "SCHEDULE", "TENANT", "NAME", "TRIGGER", "NEXT", "LAST", "RESULT",
    ]);
    for overview in schedules {
        let schedule = overview.schedule.record;
        let trigger = match schedule.trigger {
            Trigger::Cron { expr, tz } => format!("{expr} {}", tz.unwrap_or_default()),
            other => word(other.kind()),
        };
        let next = match schedule.enabled {
            true => schedule.next_run_at.map(relative).unwrap_or_default(),
            false => "paused".into(),
        };
        let last = overview.last_run.map(|run| match result(&run) {
            detail if detail.is_empty() => word(run.status),
            detail => format!("{}: {detail}", word(run.status)),
        });
        table.row([
            &schedule.id,
            &overview.tenant,
            &shorten(&schedule.name, CELL_CHARS),
            &trigger,
            &next,
            &schedule.last_run_at.map(relative).unwrap_or_default(),
            &last.unwrap_or_default(),
        ]);
    }
    table.print("No schedules. `phonond schedules add` makes one.")
}

fn list_runs(RunList { runs }: RunList) -> io::Result<()> {
    let mut table = Table::new([
        "RUN", "STATUS", "TRIGGER", "STARTED", "TOOK", "SESSION", "RESULT",
    ]);
    for run in runs {
        let times = run.started_at.zip(run.finished_at);
        let took = times.map(|(start, end)| span(end.since(start)));
        table.row([
            &run.id,
            &word(run.status),
            &word(run.trigger_source),
            &run.started_at.map(relative).unwrap_or_default(),
            &took.unwrap_or_default(),
            &format!("{:.12}", run.summary.session_id.as_deref().unwrap_or("")),
            &result(&run),
        ]);
    }
    table.print("It has not run yet.")
}

fn result(ScheduledRun { summary, .. }: &ScheduledRun) -> String {
    let said = summary.error.as_ref().or(summary.result_text.as_ref());
    let said = shorten(said.map_or("", String::as_str), CELL_CHARS);
    match (&summary.kept.worktree_path, &summary.kept.branch) {
        (Some(path), _) => format!("{said} (work in {})", tilde(path)),
        (None, Some(branch)) => format!("{said} (work on {branch})"),
        (None, None) => said,
    }
}
