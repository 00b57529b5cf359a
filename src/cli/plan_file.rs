//! `workflows run`: a plan from a file, watched until it ends.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::api::patiently;
use super::asks::{Ask, Attendant};
use super::leaving::{INTERRUPTED, Leaving};
use super::projects::Place;
use super::{Api, Failure, Format, Result, read_file, status};
use crate::cli::terminal::{self, Stream, Style, Transcript, one_line, remark, say, tilde};
use crate::config::Config;
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::word;
use crate::protocol::workflow::{Descriptor, NodeStatus, Status};

const MAX_FILE_MIB: u64 = 4;
const LOOK_AGAIN: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Run {
    /// A plan, or the parameters of workflow.run, as JSON, YAML or TOML
    file: PathBuf,
    /// What the plan is to work on
    input: Vec<String>,
    /// The agent of each node that names none [default: the first that is available]
    #[arg(long, short)]
    agent: Option<String>,
    #[command(flatten)]
    place: Place,
    /// Work on a new branch, in a worktree of its own
    #[arg(long, short)]
    worktree: bool,
    /// Approve every tool call, and leave questions unanswered
    #[arg(long, short, conflicts_with = "detach")]
    yes: bool,
    /// Print the workflow's id, and leave it running
    #[arg(long, short)]
    detach: bool,
}

impl Run {
    pub async fn execute(self, api: &Api, config: &Config, format: Format) -> Result<()> {
        let params = self.params(api, config, format).await?;
        let mut leaving = Leaving::listen()?;
        let started: Value = api.rpc("workflow.run", params).await?;
        let id = started["workflowId"].as_str().unwrap_or_default();
        if self.detach {
            return format.show(started.clone(), |_: Value| say(id));
        }
        let transcript = Mutex::new(Transcript::new(Stream::Err));
        let attendant = Attendant::new(api, &transcript, self.yes);
        // A review names the workflow as its session.
        let sessions = RefCell::new(vec![id.to_owned()]);
        let is_ours = |ask: &Ask| {
            let session = match ask {
                Ask::Approval(approval) => &*approval.session_id,
                Ask::Form(form) => form.session_id.as_str(),
            };
            sessions.borrow().iter().any(|own| own == session)
        };
        let ended = tokio::select! {
            ended = watch(api, id, &sessions, (!format.json).then_some(&transcript)) => ended,
            failure = attendant.attend(is_ours) => Err(failure),
            status = leaving.next() => Err(Failure::Left(status)),
        };
        if ended.as_ref().is_err_and(Failure::is_own) {
            patiently(async || api.post_query(&["workflows", id, "cancel"], &[]).await).await?;
        }
        conclude(ended?, format)
    }

    async fn params(&self, api: &Api, config: &Config, format: Format) -> Result<Value> {
        let written = parse(&self.file)?;
        let mut params = match written["plan"].is_object() {
            true => written,
            false => json!({"plan": written}),
        };
        let mut agent = self.agent.clone();
        let members = params["plan"].as_object_mut().into_iter().flatten();
        let nodes = members.flat_map(|(key, value)| match (&**key, value) {
            ("nodes" | "workers" | "participants", Value::Array(nodes)) => &mut nodes[..],
            ("executor", node) => std::slice::from_mut(node),
            _ => &mut [],
        });
        for node in nodes.filter_map(Value::as_object_mut) {
            if agent.is_none() && !node.contains_key("agent") {
                let available = status::available_agents(api, format).await?;
                agent = available.first().map(|first| first.agent_id.to_string());
            }
            node.entry("agent").or_insert(json!(agent));
            node.entry("model").or_insert(DEFAULT_MODEL.into());
        }
        if params["project"].is_null() || self.place.is_named() {
            params["project"] = json!(self.place.project(api, config).await?.to_string_lossy());
        }
        if !self.input.is_empty() {
            let input = self.input.join(" ");
            // A node with an `input` of its own is not given the workflow's.
            if let shared @ (Value::Null | Value::Object(_)) = &mut params["sharedContext"] {
                let written = shared["text"].as_str().unwrap_or_default();
                shared["text"] = format!("{written}\n\n{input}").trim().into();
            }
            params["input"] = input.into();
        }
        if self.worktree {
            params["worktreeId"] = "run".into();
        }
        Ok(params)
    }
}

fn parse(path: &Path) -> Result<Value> {
    let unreadable = |error: String| Failure::file("read", path, error);
    let text = String::from_utf8(read_file(path, MAX_FILE_MIB)?);
    let text = text.map_err(|_| unreadable("it is not UTF-8".into()))?;
    let text = text.trim_start_matches('\u{feff}');
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let parsed = match extension.to_str() {
        Some("yaml" | "yml") => serde_saphyr::from_str(text).map_err(|error| error.to_string()),
        Some("toml") => toml::from_str(text).map_err(|error| error.to_string()),
        _ => serde_json::from_str(text).map_err(|error| error.to_string()),
    };
    match parsed.map_err(unreadable)? {
        plan @ Value::Object(_) => Ok(plan),
        _ => Err(Failure::because(format!("{} holds no plan", tilde(path)))),
    }
}

/// Tells of each node's progress, and notes its session.
async fn watch(
    api: &Api,
    id: &str,
    sessions: &RefCell<Vec<String>>,
    transcript: Option<&Mutex<Transcript>>,
) -> Result<Descriptor> {
    let mut told = HashMap::new();
    let tell = async |line: &str| match transcript {
        Some(transcript) => transcript.lock().await.aside(Style::Dim, &one_line(line)),
        None => Ok(()),
    };
    tell(id).await?;
    loop {
        let now: Descriptor = patiently(async || api.get(&["workflows", id], &[]).await).await?;
        for node in &now.nodes {
            let state = (node.status, node.iterations, node.session_id.clone());
            let before = told.insert(node.node_id.clone(), state.clone());
            if node.status == NodeStatus::Pending || before.as_ref() == Some(&state) {
                continue;
            }
            let session = node.session_id.as_deref();
            sessions.borrow_mut().extend(session.map(Into::into));
            let detail = node.error.as_deref().or(session).unwrap_or_default();
            if node.status != NodeStatus::Running || session.is_some() {
                let line = format!("• {} {} {detail}", node.node_id, word(node.status));
                tell(&line).await?;
            }
        }
        if !now.status.is_live() {
            return Ok(now);
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

fn conclude(workflow: Descriptor, format: Format) -> Result<()> {
    if format.json {
        terminal::json(&workflow)?;
    } else {
        workflow.final_text.iter().try_for_each(say)?;
        let why = workflow.error.map(|error| format!(": {error}"));
        remark(format!(
            "[{}{}]",
            word(workflow.status),
            why.unwrap_or_default()
        ))?;
    }
    Err(Failure::Status(match workflow.status {
        Status::Completed => return Ok(()),
        Status::Timeout => 124,
        Status::Cancelled => INTERRUPTED,
        _ => 1,
    }))
}
