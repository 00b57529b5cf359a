//! `workflows`

use std::io;
use std::num::NonZeroUsize;

use clap::{Args, Subcommand};
use serde::Deserialize;

use super::names::{self, Named};
use super::{Api, Format, Result, plan_file, status};
use crate::cli::terminal::{Table, relative, say, shorten};
use crate::config::Config;
use crate::protocol::owner::Owned;
use crate::protocol::word;
use crate::protocol::workflow::{NodeStatus, Overview};

/// How much of an error fits in a table.
const CELL_CHARS: usize = 60;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Workflows {
    #[command(subcommand)]
    action: Option<Action>,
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

#[derive(Subcommand)]
enum Action {
    /// Run a plan from a file, and exit with its outcome
    Run(plan_file::Run),
}

impl Named for Owned<Overview> {
    const NOUN: &str = "workflow";
    const LISTED_BY: &str = "workflows";

    fn id(&self) -> &str {
        &self.item.workflow.workflow_id
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkflowPage {
    workflows: Vec<Owned<Overview>>,
    next_cursor: Option<String>,
}

impl Workflows {
    pub async fn execute(self, api: &Api, config: &Config) -> Result<()> {
        if let Some(Action::Run(run)) = self.action {
            return run.execute(api, config, self.format).await;
        }
        let list = |limit| api.list("workflows", "workflows", &[], limit);
        let Some(typed) = &self.workflow else {
            return self
                .format
                .show(list(self.limit.get()).await?, list_workflows);
        };
        let WorkflowPage { workflows, .. } = serde_json::from_value(list(usize::MAX).await?)?;
        let chosen = names::pick(typed, workflows)?;
        let id = chosen.id();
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
    let Overview {
        workflow, edges, ..
    } = item;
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
