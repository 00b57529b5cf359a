//! `workflows` and `schedules`.

use std::io;
use std::num::NonZeroUsize;

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Api, Format, Result, only_match, status};
use crate::protocol::Time;
use crate::terminal::{Table, relative, say, shorten, span};

/// How much of a result or an error fits in a table.
const GIST_CHARS: usize = 60;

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
    workflows: Vec<Workflow>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workflow {
    workflow_id: String,
    tenant: String,
    mode: String,
    status: String,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    updated_at: Time,
    error: Option<String>,
    final_text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    node_id: String,
    status: String,
    agent: String,
    session_id: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Edge {
    from: String,
    to: String,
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
        let ids = workflows.iter().map(|workflow| &*workflow.workflow_id);
        let id = only_match("workflow", typed, ids)?;
        if self.cancel {
            api.poke(&["workflows", id, "cancel"], &[]).await?;
        }
        let workflow = api.get(&["workflows", id], &[]).await?;
        self.format.show(workflow, show_workflow)
    }
}

fn list_workflows(page: WorkflowPage) -> io::Result<()> {
    let mut table = Table::new(["WORKFLOW", "TENANT", "MODE", "STATUS", "NODES", "UPDATED"]);
    for workflow in &page.workflows {
        let done = workflow
            .nodes
            .iter()
            .filter(|node| node.status == "completed");
        table.row([
            &workflow.workflow_id,
            &workflow.tenant,
            &workflow.mode,
            &workflow.status,
            &format!("{}/{}", done.count(), workflow.nodes.len()),
            &relative(workflow.updated_at),
        ]);
    }
    table.print("No workflows.")?;
    status::mention_more(page.next_cursor.is_some())
}

fn show_workflow(workflow: Workflow) -> io::Result<()> {
    let Workflow {
        workflow_id,
        tenant,
        mode,
        status,
        ..
    } = &workflow;
    say(format!("{workflow_id}, a {mode} of {tenant}: {status}\n"))?;
    let mut table = Table::new(["NODE", "STATUS", "AGENT", "FROM", "SESSION", "ERROR"]);
    for node in &workflow.nodes {
        let edges = workflow.edges.iter().filter(|edge| edge.to == node.node_id);
        let sources: Vec<_> = edges.map(|edge| &*edge.from).collect();
        table.row([
            &node.node_id,
            &node.status,
            &node.agent,
            &sources.join(","),
            node.session_id.as_deref().unwrap_or_default(),
            &shorten(node.error.as_deref().unwrap_or_default(), GIST_CHARS),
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
    schedules: Vec<Schedule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Schedule {
    id: String,
    tenant: String,
    name: String,
    enabled: bool,
    trigger: Trigger,
    last_run_at: Option<Time>,
    next_run_at: Option<Time>,
}

#[derive(Deserialize)]
struct Trigger {
    kind: String,
    expr: Option<String>,
    tz: Option<String>,
}

#[derive(Deserialize)]
struct RunList {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    id: String,
    status: String,
    trigger_source: String,
    started_at: Option<Time>,
    finished_at: Option<Time>,
    error: Option<String>,
    result_text: Option<String>,
}

impl Schedules {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let all = api.get(&["schedules"], &[]).await?;
        let Some(typed) = &self.schedule else {
            return self.format.show(all, list_schedules);
        };
        let ScheduleList { schedules } = serde_json::from_value(all)?;
        let id = only_match("schedule", typed, schedules.iter().map(|one| &*one.id))?;
        if self.trigger {
            let fired = api.post(&["schedules", id, "trigger"], &json!({})).await?;
            return self.format.show(fired, |fired: Value| {
                let [run, status] =
                    ["runId", "status"].map(|key| fired[key].as_str().unwrap_or("?"));
                say(format!("{run} is {status}."))
            });
        }
        let query = [("limit", &*self.limit.to_string())];
        let runs = api.get(&["schedules", id, "runs"], &query).await?;
        self.format.show(runs, list_runs)
    }
}

fn list_schedules(ScheduleList { schedules }: ScheduleList) -> io::Result<()> {
    let mut table = Table::new(["SCHEDULE", "TENANT", "NAME", "TRIGGER", "LAST", "NEXT"]);
    for schedule in schedules {
        let Trigger { kind, expr, tz } = schedule.trigger;
        let trigger: Vec<_> = [expr.unwrap_or(kind)].into_iter().chain(tz).collect();
        let next = match schedule.enabled {
            true => schedule.next_run_at.map(relative).unwrap_or_default(),
            false => "disabled".into(),
        };
        table.row([
            &schedule.id,
            &schedule.tenant,
            &shorten(&schedule.name, GIST_CHARS),
            &trigger.join(" "),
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
        let result = run.error.or(run.result_text).unwrap_or_default();
        table.row([
            &run.id,
            &run.status,
            &run.trigger_source,
            &run.started_at.map(relative).unwrap_or_default(),
            &took.unwrap_or_default(),
            &shorten(&result, GIST_CHARS),
        ]);
    }
    table.print("It has not run yet.")
}
