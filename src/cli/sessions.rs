//! `sessions`, `tail`, `interrupt` and `terminate`.

use clap::Args;
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::api::patiently;
use super::follow::follow;
use super::{Api, Failure, Format, Result, only_match};
use crate::cli::terminal::{self, Stream, Table, Transcript, relative, shorten};
use crate::protocol::owner::{self, Entry, Session, Sessions};
use crate::protocol::{SessionId, word};

#[derive(Args)]
pub struct List {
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
        let mut query = Vec::new();
        query.extend(self.tenant.as_deref().map(|name| ("tenant", name)));
        query.extend(status.as_deref().map(|status| ("status", status)));
        let page = api.list("sessions", "sessions", &query, self.limit.get());
        self.format.show(page.await?, |page: Sessions| {
            let mut table = Table::new(["SESSION", "TENANT", "AGENT", "STATUS", "ACTIVE", "TITLE"]);
            for session in &page.sessions {
                let about = &session.descriptor;
                let status = match about.queued_count {
                    0 => word(about.status),
                    queued => format!("{}+{queued}", word(about.status)),
                };
                table.row([
                    &about.session_id,
                    &session.tenant,
                    &about.agent,
                    &status,
                    &relative(about.last_active_at),
                    &shorten(session.descriptor.title.as_deref().unwrap_or_default(), 40),
                ]);
            }
            table.print("No sessions.")?;
            super::status::mention_more(page.next_cursor.is_some())
        })
    }
}

#[derive(Args)]
pub struct Tail {
    /// The session's id, or its start [default: the newest session]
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
            Some(typed) => resolve(api, typed).await?,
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

#[derive(Args)]
pub struct One {
    /// The session's id, or its start
    session: String,
}

impl One {
    pub async fn interrupt(self, api: &Api) -> Result<()> {
        let answer = self.ask(api, "interrupt").await?;
        Ok(match answer["interruptedTurnId"].as_str() {
            Some(turn) => terminal::say(format!("Interrupted {turn}.")),
            None => terminal::say("No turn was running."),
        }?)
    }

    pub async fn terminate(self, api: &Api) -> Result<()> {
        self.ask(api, "terminate").await?;
        Ok(terminal::say("The session has ended.")?)
    }

    async fn ask(self, api: &Api, verb: &str) -> Result<Value> {
        let session = resolve(api, &self.session).await?;
        api.post(&["sessions", &session, verb], &json!({})).await
    }
}

pub async fn resolve(api: &Api, typed: &str) -> Result<SessionId> {
    // `/api/sessions/stream` is a route of its own, so that word must not be looked up.
    if typed != "stream"
        && let Ok(session) = api.get::<Session>(&["sessions", typed], &[]).await
    {
        return Ok(session.descriptor.session_id);
    }
    let all = api.list("sessions", "sessions", &[], usize::MAX).await?;
    let Sessions { sessions, .. } = serde_json::from_value(all)?;
    let ids = sessions.iter().map(|one| &*one.descriptor.session_id);
    only_match("session", typed, ids).map(SessionId::from)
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
