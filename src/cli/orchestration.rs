//! `workflows` and `schedules`.

use std::io;
use std::num::NonZeroUsize;

use clap::Args;
use serde::Deserialize;
use serde_json::json;

use super::{Api, Format, Result, only_match, status};
use crate::cli::terminal::{Table, relative, say, shorten, span};
use crate::protocol::owner::Owned;
use crate::protocol::schedule::{Schedule, ScheduledRun, Trigger, TriggerResponse};
use crate::protocol::word;
use crate::protocol::workflow::{NodeStatus, Overview};

/// How much of a result or an error fits in a table.
const CELL_CHARS: usize = 60;

#[derive(Args)]
pub struct Workflows {
    /// Show this workflow's nodes; its id, or the start of it
    workflow: Option<String>,
    /// Cancel that workflow
    #[arg(long, requires = "workflow")]
    cancel: bool,
    /// How many to show, newest first
    #[arg(long, short = 'n', default_value = "20")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkflowPage {
    workflows: Vec<Owned<Overview>>,
    next_cursor: Option<String>,
}

impl Workflows {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let list = |limit| api.list("workflows", "workflows", &[], limit);
        let Some(typed) = &self.workflow else {
            return self
                .format
                .show(list(self.limit.get()).await?, list_workflows);
        };
        let WorkflowPage { workflows, .. } = serde_json::from_value(list(usize::MAX).await?)?;
        let ids = workflows.iter().map(|one| &*one.item.workflow.workflow_id);
        let id = only_match("workflow", typed, ids)?;
        if self.cancel {
            api.post_query(&["workflows", id, "cancel"], &[]).await?;
        }
        let workflow = api.get(&["workflows", id], &[]).await?;
        self.format.show(workflow, show_workflow)
    }
}

fn list_workflows(page: WorkflowPage) -> io::Result<()> {
    let mut table = Table::new(["WORKFLOW", "TENANT", "MODE", "STATUS", "NODES", "UPDATED"]);
    for Owned { tenant, item } in &page.workflows {
        let workflow = &item.workflow;
        let done = workflow
            .nodes
            .iter()
            .filter(|node| node.status == NodeStatus::Completed);
        table.row([
            &workflow.workflow_id,
            tenant,
            &word(workflow.mode),
            &word(workflow.status),
            &format!("{}/{}", done.count(), workflow.nodes.len()),
            &relative(workflow.updated_at),
        ]);
    }
    table.print("No workflows.")?;
    status::mention_more(page.next_cursor.is_some())
}

fn show_workflow(Owned { tenant, item }: Owned<Overview>) -> io::Result<()> {
    let Overview { workflow, edges } = item;
    let (id, mode, status) = (
        &workflow.workflow_id,
        word(workflow.mode),
        word(workflow.status),
    );
    say(format!("{id}, a {mode} of {tenant}: {status}\n"))?;
    let mut table = Table::new(["NODE", "STATUS", "AGENT", "FROM", "SESSION", "ERROR"]);
    for node in &workflow.nodes {
        let edges = edges.iter().filter(|edge| edge.to == node.node_id);
        let sources: Vec<_> = edges.map(|edge| &*edge.from).collect();
        table.row([
            &node.node_id,
            &word(node.status),
            &node.agent,
            &sources.join(","),
            node.session_id.as_deref().unwrap_or_default(),
            &shorten(node.error.as_deref().unwrap_or_default(), CELL_CHARS),
        ]);
    }
    table.print("It has no nodes.")?;
    let ending = workflow.error.or(workflow.final_text);
    ending.map_or(Ok(()), |text| say(format!("\n{text}")))
}

#[derive(Args)]
pub struct Schedules {
    /// Show this schedule's runs; its id, or the start of it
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

#[derive(Deserialize)]
struct ScheduleList {
    schedules: Vec<Owned<Schedule>>,
}

#[derive(Deserialize)]
struct RunList {
    runs: Vec<ScheduledRun>,
}

impl Schedules {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let all = api.get(&["schedules"], &[]).await?;
        let Some(typed) = &self.schedule else {
            return self.format.show(all, list_schedules);
        };
        let ScheduleList { schedules } = serde_json::from_value(all)?;
        let id = only_match("schedule", typed, schedules.iter().map(|one| &*one.item.id))?;
        if self.trigger {
            let fired = api.post(&["schedules", id, "trigger"], &json!({})).await?;
            return self.format.show(fired, |fired: TriggerResponse| {
                say(format!("{} is {}.", fired.run_id, word(fired.status)))
            });
        }
        let query = [("limit", &*self.limit.to_string())];
        let runs = api.get(&["schedules", id, "runs"], &query).await?;
        self.format.show(runs, list_runs)
    }
}

fn list_schedules(ScheduleList { schedules }: ScheduleList) -> io::Result<()> {
    let mut table = Table::new(["SCHEDULE", "TENANT", "NAME", "TRIGGER", "LAST", "NEXT"]);
    for Owned {
        tenant,
        item: schedule,
    } in schedules
    {
        let trigger = match schedule.trigger {
            Trigger::Cron { expr, tz } => format!("{expr} {}", tz.unwrap_or_default()),
            other => word(other.kind()),
        };
        let next = match schedule.enabled {
            true => schedule.next_run_at.map(relative).unwrap_or_default(),
            false => "disabled".into(),
        };
        table.row([
            &schedule.id,
            &tenant,
            &shorten(&schedule.name, CELL_CHARS),
            &trigger,
            &schedule.last_run_at.map(relative).unwrap_or_default(),
            &next,
        ]);
    }
    table.print("No schedules.")
}

fn list_runs(RunList { runs }: RunList) -> io::Result<()> {
    let mut table = Table::new(["RUN", "STATUS", "TRIGGER", "STARTED", "TOOK", "RESULT"]);
    for run in runs {
        let times = run.started_at.zip(run.finished_at);
        let took = times.map(|(start, end)| span(end.since(start)));
        let result = run
            .summary
            .error
            .or(run.summary.result_text)
            .unwrap_or_default();
        table.row([
            &run.id,
            &word(run.status),
            &word(run.trigger_source),
            &run.started_at.map(relative).unwrap_or_default(),
            &took.unwrap_or_default(),
            &shorten(&result, CELL_CHARS),
        ]);
    }
    table.print("It has not run yet.")
}
