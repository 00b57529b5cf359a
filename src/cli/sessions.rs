//! `sessions`, `tail`, `interrupt`, `terminate`, `handoff` and `commands`.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{explaining, patiently};
use super::follow::follow;
use super::names::{self, Named};
use super::projects::{self, Place};
use super::{Api, Failure, Format, Result, status};
use crate::cli::terminal::{
    self, Stream, Table, Transcript, parse_span, plural, relative, say, shorten, tilde,
};
use crate::config::Config;
use crate::protocol::conversation::Handoff;
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::input::CommandsResponse;
use crate::protocol::owner::{self, Entry, Session, Sessions};
use crate::protocol::session::{Descriptor, Status};
use crate::protocol::{SessionId, Time, word};
use crate::sys::process::Spec;
use crate::sys::program;

/// Each may wait for its agent to stop.
const TERMINATED_AT_ONCE: usize = 8;
/// How many of the latest sessions are looked through for a title, or for one that can go on.
const SEARCHED: usize = 500;

#[derive(Args)]
pub struct List {
    /// Only those with this text in their title, project or id
    search: Vec<String>,
    /// Only those of this directory
    #[arg(long)]
    here: bool,
    /// Only those of this server, or of `local`
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Only those in this state
    #[arg(long, ignore_case = true, value_parser = ["idle", "running", "paused", "terminated"])]
    status: Option<String>,
    /// How many to show
    #[arg(long, short = 'n', default_value = "20")]
    limit: std::num::NonZeroUsize,
    #[command(flatten)]
    format: Format,
}

impl List {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let status = self.status.map(|status| status.to_lowercase());
        let here = self.here.then(std::env::current_dir).transpose()?;
        let (here, search) = (
            here.as_ref().map(|path| path.to_string_lossy()),
            self.search.join(" "),
        );
        let mut query = vec![("order", "activity")];
        query.extend(self.tenant.as_deref().map(|name| ("tenant", name)));
        query.extend(status.as_deref().map(|status| ("status", status)));
        query.extend(here.as_deref().map(|path| ("projectDir", path)));
        query.extend((!search.is_empty()).then_some(("q", &*search)));
        let page = api.list("sessions", "sessions", &query, self.limit.get());
        self.format.show(page.await?, |page: Sessions| {
            print_table(&page.sessions)?;
            status::mention_more(page.next_cursor.is_some())
        })
    }
}

fn print_table(sessions: &[Session]) -> std::io::Result<()> {
    let mut table = Table::new([
        "SESSION", "TENANT", "AGENT", "STATUS", "ACTIVE", "PROJECT", "TITLE",
    ]);
    for session in sessions {
        let about = &session.descriptor;
        let status = match about.queued_count {
            _ if session.waiting => "waiting".into(),
            0 => word(about.status),
            queued => format!("{}+{queued}", word(about.status)),
        };
        let project = session.project_dir.file_name().unwrap_or_default();
        table.row([
            &about.session_id,
            &session.tenant,
            &about.agent,
            &status,
            &relative(about.last_active_at),
            &shorten(&project.to_string_lossy(), 24),
            &shorten(about.title.as_deref().unwrap_or_default(), 40),
        ]);
    }
    table.print("No sessions.")
}

#[derive(Args)]
pub struct Tail {
    /// The start of its id or title [default: the newest session]
    session: Option<String>,
    /// Start at the beginning, and not at the last 1,000 entries
    #[arg(long)]
    all: bool,
    /// Print what there is, and exit
    #[arg(long)]
    no_follow: bool,
    #[command(flatten)]
    format: Format,
}

impl Tail {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let session = match &self.session {
            Some(typed) => resolve(api, typed).await?.descriptor.session_id,
            None => newest(api).await?,
        };
        let mut transcript = Transcript::new(Stream::Out);
        let mut show = |entry| {
            self.format
                .show(entry, |entry: Entry| transcript.show(&entry.body))
        };
        let mut after = None::<i64>;
        loop {
            let pos = after.map(|pos| pos.to_string());
            let mut query = vec![("limit", "1000")];
            query.extend(pos.as_deref().map(|pos| ("after", pos)));
            query.extend((!self.all).then_some(("before", "end")));
            let route = ["sessions", &session, "transcript"];
            let page: owner::Transcript<Value> =
                patiently(async || api.get(&route, &query).await).await?;
            after = last_pos(&page).or(after);
            page.entries.into_iter().try_for_each(&mut show)?;
            if !(self.all && page.more) {
                break;
            }
        }
        if !self.no_follow {
            let mut entries = std::pin::pin!(follow(api, &session, after));
            while let Some(entry) = entries.try_next().await? {
                show(entry)?;
            }
        }
        Ok(transcript.close_line()?)
    }
}

pub async fn interrupt(api: &Api, typed: &str) -> Result<()> {
    let session = resolve(api, typed).await?;
    let route = ["sessions", session.id(), "interrupt"];
    let answer: Value = api.post(&route, &json!({})).await?;
    Ok(match answer["interruptedTurnId"].as_str() {
        Some(turn) => say(format!("Interrupted {turn}.")),
        None => say("No turn was running."),
    }?)
}

#[derive(Args)]
pub struct Terminate {
    /// The start of each one's id or title
    #[arg(required_unless_present = "idle", conflicts_with_all = ["idle", "tenant"])]
    sessions: Vec<String>,
    /// All of yours that have been idle for this long, such as 7d, or 0
    #[arg(long, value_name = "TIME", value_parser = parse_span)]
    idle: Option<Duration>,
    /// With --idle: this server's, in place of yours
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Only list them
    #[arg(long)]
    dry_run: bool,
}

impl Terminate {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let mut chosen = Vec::new();
        for typed in &self.sessions {
            chosen.push(resolve(api, typed).await?);
        }
        if let Some(idle) = self.idle {
            let tenant = self.tenant.as_deref().unwrap_or("local");
            let cutoff = Time::now().minus(idle);
            chosen = fetch(api, &[("tenant", tenant)], usize::MAX).await?;
            chosen.retain(|one| is_at_rest(one) && one.descriptor.last_active_at <= cutoff);
        }
        if self.dry_run {
            return Ok(print_table(&chosen)?);
        }
        terminate(api, &chosen).await?;
        Ok(match self.sessions.len() {
            1 => say("The session has ended."),
            _ => say(format!("Ended {}.", plural(chosen.len(), "session"))),
        }?)
    }
}

/// Its turns are a workflow's or a plan run's to start.
fn is_managed(session: &Session) -> bool {
    let tag = session.descriptor.client_tag.as_deref();
    session.node.is_some() || session.tenant.is_local() && tag == Some("run")
}

/// Open, with nothing to do.
pub fn is_at_rest(session: &Session) -> bool {
    let about = &session.descriptor;
    matches!(about.status, Status::Idle | Status::Paused)
        && about.queued_count == 0
        && !is_managed(session)
        && !session.waiting
        && session.background_tasks.is_empty()
}

pub async fn terminate(api: &Api, sessions: &[Session]) -> Result<()> {
    let ends = stream::iter(sessions).map(async |session| {
        let route = ["sessions", session.id(), "terminate"];
        api.post(&route, &json!({})).await.map(|IgnoredAny| ())
    });
    ends.buffer_unordered(TERMINATED_AT_ONCE)
        .try_collect()
        .await
}

#[derive(Args)]
pub struct Which {
    /// The start of a session's id or title [default: this directory's latest]
    session: Option<String>,
}

impl Which {
    pub async fn find(&self, api: &Api, config: &Config) -> Result<SessionId> {
        let session = match &self.session {
            Some(typed) => resolve(api, typed).await?,
            None => latest_in(api, config, &Place::default(), None).await?,
        };
        Ok(session.descriptor.session_id)
    }

    /// Returns only if the agent cannot be started.
    pub async fn hand_off(self, api: &Api, config: &Config) -> Result<()> {
        let session = self.find(api, config).await?;
        let route = ["sessions", &session, "handoff"];
        let to: Handoff = api.post(&route, &json!({})).await?;
        let back = format!("`phonond run -s {session:.12}` goes on from where you leave it.");
        terminal::remark(back)?;
        let interface = Spec::new(&to.program).args(to.args).envs(to.env);
        let error = program::exec_on_terminal(&interface.cwd(to.cwd));
        Err(Failure::file("start", &to.program, error))
    }

    pub async fn commands(self, api: &Api, config: &Config, format: Format) -> Result<()> {
        let listing = async {
            let list = |session| api.rpc("session.commands", json!({"sessionId": session}));
            match self.find(api, config).await {
                // An agent lists its commands only in a session, so one is made for the moment.
                Err(Failure::NotFound(_)) => {
                    let project = Place::default().project(api, config).await?;
                    let agent = status::available_agents(api, format).await?.swap_remove(0);
                    let params = json!({"project": project.to_string_lossy(), "agent": agent.agent_id, "model": DEFAULT_MODEL});
                    let Descriptor { session_id, .. } = api.rpc("session.create", params).await?;
                    let listed = list(session_id.clone()).await;
                    api.post_query(&["sessions", &session_id, "terminate"], &[])
                        .await?;
                    listed
                }
                found => list(found?).await,
            }
        };
        let listed = explaining(format, "Waiting for the agent…", listing).await?;
        format.show(listed, |CommandsResponse { commands }| {
            let mut table = Table::new(["COMMAND", "DOES"]);
            for command in commands {
                let hint = shorten(&command.argument_hint.unwrap_or_default(), 30);
                let usage = format!("/{} {hint}", command.name);
                table.row([&usage, &shorten(&command.description, 80)]);
            }
            table.print("The agent has no commands.")
        })
    }
}

impl Named for Session {
    const NOUN: &str = "session";
    const LISTED_BY: &str = "sessions";

    fn id(&self) -> &str {
        &self.descriptor.session_id
    }

    fn names(&self) -> Vec<String> {
        Vec::from_iter(self.descriptor.title.clone())
    }
}

/// The latest activity first.
async fn fetch(api: &Api, filter: &[(&str, &str)], limit: usize) -> Result<Vec<Session>> {
    let query = [filter, &[("order", "activity")]].concat();
    let page = api.list("sessions", "sessions", &query, limit).await?;
    Ok(serde_json::from_value::<Sessions>(page)?.sessions)
}

pub async fn resolve(api: &Api, typed: &str) -> Result<Session> {
    names::pick(typed, fetch(api, &[("q", typed.trim())], SEARCHED).await?)
}

/// The owner's open sessions of the project at `path`, and of the worktree there.
pub async fn working_in(api: &Api, path: &Path, limit: usize) -> Result<Vec<Session>> {
    let of_project = async |path: &Path| {
        let query = [("tenant", "local"), ("projectDir", &path.to_string_lossy())];
        fetch(api, &query, limit).await
    };
    let mut found = of_project(path).await?;
    for project in projects::all(api).await? {
        if let Some(tree) = project.worktrees.iter().find(|tree| tree.path == path) {
            let is_in_it =
                |one: &Session| one.descriptor.worktree_id.as_ref() == Some(&tree.worktree_id);
            found.extend(
                of_project(&project.path)
                    .await?
                    .into_iter()
                    .filter(is_in_it),
            );
        }
    }
    found.retain(|one| one.descriptor.status != Status::Terminated);
    Ok(found)
}

/// The owner's latest session there that can go on.
pub async fn latest_in(
    api: &Api,
    config: &Config,
    place: &Place,
    agent: Option<&str>,
) -> Result<Session> {
    let (directory, project) = (
        place.directory(api, config).await?,
        place.project(api, config).await?,
    );
    let fits = |session: &Session| {
        let about = &session.descriptor;
        !is_managed(session) && agent.is_none_or(|agent| *about.agent == *agent)
    };
    // They differ in the home directory, where only an adopted conversation stays.
    let mut found = working_in(api, &project, SEARCHED).await?;
    if directory != project {
        found.extend(working_in(api, &directory, SEARCHED).await?);
    }
    let latest = (found.into_iter().filter(fits)).max_by_key(|one| one.descriptor.last_active_at);
    latest.ok_or_else(|| {
        Failure::NotFound(format!(
            "you have no open session in {}: `phonond run` starts one, and `phonond sessions` lists all",
            tilde(&project)
        ))
    })
}

/// The position at which the transcript ends for now.
pub async fn end_of(api: &Api, session: &str) -> Result<Option<i64>> {
    let query = [("before", "end"), ("limit", "1")];
    let page = api
        .get(&["sessions", session, "transcript"], &query)
        .await?;
    Ok(last_pos(&page))
}

fn last_pos(page: &owner::Transcript<Value>) -> Option<i64> {
    page.entries.last()?["pos"].as_i64()
}

async fn newest(api: &Api) -> Result<SessionId> {
    let Sessions { mut sessions, .. } = api.get(&["sessions"], &[("limit", "1")]).await?;
    let session = sessions.pop().map(|one| one.descriptor.session_id);
    session.ok_or_else(|| Failure::because("there is no session yet"))
}
