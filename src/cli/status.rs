//! `status`, `agents` and `audit`.

use std::io;
use std::num::NonZeroUsize;

use clap::Args;

use super::api::explaining;
use super::{Api, Format, Result};
use crate::cli::terminal::{self, Table, bytes, plural, relative, say, shorten, span};
use crate::config::Config;
use crate::protocol::discovery::AgentDescriptor;
use crate::protocol::owner::{Backlog, Status};
use crate::protocol::{Code, Time, audit, discovery, word};
use crate::store;

pub async fn daemon(config: &Config, format: Format) -> Result<()> {
    if let Err(full) = store::check_room(&config.data_dir) {
        terminal::warn(full.to_string())?;
    }
    let api = Api::find(config)?;
    format.show(api.get(&["status"], &[]).await?, |status: Status| {
        let Status {
            device_id,
            version,
            pid,
            ..
        } = &status;
        let age = |since| span(Time::now().since(since));
        let up = age(status.started_at);
        say(format!(
            "phonond {version} on {device_id}, pid {pid}, up {up}\n"
        ))?;

        let mut links = Table::new(["SERVER", "STATE", "FOR", "BACKLOG", "URL", "LAST ERROR"]);
        for link in &status.links {
            links.row([
                &link.name,
                &word(link.state),
                &age(link.since),
                &backlog(link.backlog),
                &link.url,
                link.last_error.as_deref().unwrap_or_default(),
            ]);
        }
        links.print("No servers. Add one with `phonond server add NAME URL`.")?;
        for link in &status.links {
            if let Some(at) = link.next_attempt_at {
                let (name, pause) = (&link.name, span(at.since(Time::now())));
                say(format!(
                    "Next attempt for {name} in {pause}; `phonond reload` dials now."
                ))?;
            }
        }

        say("")?;
        let mut turns = Table::new(["RUNNING", "TENANT", "AGENT", "MODEL", "FOR"]);
        for turn in &status.running_turns {
            let age = age(turn.started_at);
            turns.row([
                &turn.session_id,
                &turn.tenant,
                &turn.agent,
                &turn.model,
                &age,
            ]);
        }
        turns.print("No turn is running.")?;

        for (count, noun, command) in [
            (status.waiting_approvals, "approval", "approvals"),
            (status.waiting_forms, "question", "approvals"),
        ] {
            if count > 0 {
                say(format!(
                    "Waiting: {}; see `phonond {command}`.",
                    plural(count, noun)
                ))?;
            }
        }
        if version != env!("CARGO_PKG_VERSION") {
            terminal::warn("the daemon is of another version than this command: restart it")?;
        }
        Ok(())
    })
}

fn backlog(
    Backlog {
        events,
        bytes: size,
    }: Backlog,
) -> String {
    match events {
        0 => "0".into(),
        _ => format!("{events} ({})", bytes(size.unsigned_abs())),
    }
}

async fn probed_agents(api: &Api, format: Format) -> Result<serde_json::Value> {
    let asked = api.get(&["agents"], &[]);
    explaining(format, "Waiting for the agents…", asked).await
}

/// At least one.
pub async fn available_agents(api: &Api, format: Format) -> Result<Vec<AgentDescriptor>> {
    let answer = probed_agents(api, format).await?;
    let discovery::ListResponse { mut agents } = serde_json::from_value(answer)?;
    agents.retain(|agent| agent.available);
    if agents.is_empty() {
        return Err(Code::AgentUnavailable
            .because("no agent is available")
            .into());
    }
    Ok(agents)
}

pub async fn agents(api: &Api, format: Format) -> Result<()> {
    let answer = probed_agents(api, format).await?;
    format.show(answer, |discovery::ListResponse { agents }| {
        let mut table = Table::new(["AGENT", "STATE", "VERSION", "MODELS, OR WHAT IS WRONG"]);
        for agent in &agents {
            let models: Vec<_> = agent.models.iter().map(|model| &*model.id).collect();
            let (state, detail) = match &agent.unavailable_reason {
                Some(why) => ("unavailable", why.clone()),
                None => ("ready", shorten(&models.join(", "), 70)),
            };
            let version = agent.version.as_deref().unwrap_or_default();
            table.row([&agent.agent_id, state, version, &detail]);
        }
        table.print("No agents. Install one, or add it under [[agents]] in the config.")
    })
}

#[derive(Args)]
pub struct Audit {
    /// Only the requests of this server, or of `local`
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Only what policy refused
    #[arg(long)]
    denied: bool,
    /// How many to show, newest first
    #[arg(long, short = 'n', default_value = "50")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
}

impl Audit {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let mut query = Vec::new();
        query.extend(self.tenant.as_deref().map(|name| ("tenant", name)));
        query.extend(self.denied.then_some(("denied", "true")));
        let page = api.list("audit", "entries", &query, self.limit.get());
        self.format.show(page.await?, |page: audit::Page| {
            let mut table = Table::new(["WHEN", "TENANT", "METHOD", "OUTCOME", "DETAIL"]);
            for audit::Entry { record, .. } in page.entries {
                let detail: Vec<_> = record.subject.into_iter().chain(record.detail).collect();
                table.row([
                    &relative(record.at),
                    &record.tenant,
                    &record.method,
                    &word(record.outcome),
                    &detail.join(": "),
                ]);
            }
            table.print("Nothing is recorded.")?;
            mention_more(page.next_cursor.is_some())
        })
    }
}

pub fn mention_more(is_cut: bool) -> io::Result<()> {
    if is_cut {
        terminal::remark("There are older ones: raise --limit.")?;
    }
    Ok(())
}
