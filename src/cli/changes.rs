//! `diff` and `undo`.

use std::io;

use clap::Args;
use serde_json::json;

use super::sessions::Which;
use super::{Api, Failure, Format, Result};
use crate::cli::terminal::{self, Stream, Style, one_line, plural, remark, say};
use crate::config::Config;
use crate::protocol::TurnId;
use crate::protocol::changes::{
    ChangeCounts, ChangedFile, ChangesResponse, FileStatus, UndoResponse,
};
use crate::protocol::owner::Transcript;
use crate::protocol::stream::Body;

/// How many files the end of `run` names.
const FILES_MENTIONED: usize = 20;

/// By default, the last turn that changed files.
#[derive(Args)]
struct Turn {
    #[command(flatten)]
    session: Which,
    /// This turn: its id, or the start of it
    #[arg(long, value_name = "ID", conflicts_with = "back")]
    turn: Option<String>,
    /// Go back past this many turns that changed files
    #[arg(long, value_name = "N", default_value = "0")]
    back: usize,
}

impl Turn {
    async fn find(&self, api: &Api, session: &str) -> Result<TurnId> {
        let (mut before, mut to_skip) = ("end".to_owned(), self.back);
        loop {
            let (route, query) = (["sessions", session, "transcript"], [("before", &*before)]);
            let page: Transcript = api.get(&route, &query).await?;
            for entry in page.entries.iter().rev() {
                let Some(turn) = &entry.turn_id else { continue };
                match &self.turn {
                    Some(typed) if !typed.is_empty() && turn.starts_with(typed) => {
                        return Ok(turn.clone());
                    }
                    None if counted_in(&entry.body).is_some() => match to_skip {
                        0 => return Ok(turn.clone()),
                        _ => to_skip -= 1,
                    },
                    _ => {}
                }
            }
            match page.entries.first().filter(|_| page.more) {
                Some(oldest) => before = oldest.pos.to_string(),
                None => return Err(self.not_found(session)),
            }
        }
    }

    fn not_found(&self, session: &str) -> Failure {
        Failure::because(match (&self.turn, self.back) {
            (Some(typed), _) => format!("{session} has no turn {typed}"),
            (None, 0) => format!("no turn of {session} has changed files that git would track"),
            (None, back) => format!(
                "{session} has changed files in at most {}",
                plural(back, "turn")
            ),
        })
    }
}

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    turn: Turn,
    /// All turns of the session together
    #[arg(long, conflicts_with_all = ["turn", "back"])]
    all: bool,
    /// Only name the files
    #[arg(long)]
    name_only: bool,
    #[command(flatten)]
    format: Format,
}

impl Diff {
    pub async fn execute(self, api: &Api, config: &Config) -> Result<()> {
        let session = self.turn.session.find(api, config).await?;
        let turn = match self.all {
            true => None,
            false => Some(self.turn.find(api, &session).await?),
        };
        let query = Vec::from_iter(turn.as_deref().map(|turn| ("turnId", turn)));
        let changes = api.get(&["sessions", &session, "changes"], &query).await?;
        self.format.show(changes, |changes: ChangesResponse| {
            match self.name_only {
                true => list(Stream::Out, &changes.files)?,
                false => terminal::diff(Stream::Out, &changes.patch)?,
            }
            if changes.truncated {
                terminal::warn("there is more than this; `git diff` shows what is not committed")?;
            }
            mention_overlap(&changes)
        })
    }
}

#[derive(Args)]
pub struct Undo {
    #[command(flatten)]
    turn: Turn,
    #[command(flatten)]
    format: Format,
}

impl Undo {
    pub async fn execute(self, api: &Api, config: &Config) -> Result<()> {
        let session = self.turn.session.find(api, config).await?;
        let body = json!({"turnId": self.turn.find(api, &session).await?});
        let undone = api.post(&["sessions", &session, "undo"], &body).await?;
        self.format.show(undone, |UndoResponse { files }| {
            say(format!(
                "Took back the changes to {}:",
                plural(files.len(), "file")
            ))?;
            list(Stream::Out, &files)
        })
    }
}

/// What a turn's terminal event counts, if it changed anything.
pub fn counted_in(body: &Body) -> Option<ChangeCounts> {
    let (Body::Result { changes, .. } | Body::Error { changes, .. }) = body else {
        return None;
    };
    changes.filter(|counts| counts.files_changed > 0)
}

/// Names a turn's files at the end of `run`, whose exit status a failure here must not change.
pub async fn mention(api: &Api, session: &str, turn: &str) -> io::Result<()> {
    let (route, query) = (["sessions", session, "changes"], [("turnId", turn)]);
    let Ok(mut changes) = api.get::<ChangesResponse>(&route, &query).await else {
        return Ok(());
    };
    let more = changes.files.len().saturating_sub(FILES_MENTIONED);
    changes.files.truncate(FILES_MENTIONED);
    list(Stream::Err, &changes.files)?;
    if more > 0 {
        remark(format!("  and {more} more"))?;
    }
    mention_overlap(&changes)?;
    remark("`phonond diff` shows the changes, and `phonond undo` takes them back.")
}

fn mention_overlap(changes: &ChangesResponse) -> io::Result<()> {
    if changes.overlapped {
        terminal::warn("another turn ran there meanwhile, so some of this may be its work")?;
    }
    Ok(())
}

fn list(stream: Stream, files: &[ChangedFile]) -> io::Result<()> {
    files.iter().try_for_each(|file| {
        let mark = match file.status {
            FileStatus::Added => (Style::Good, "  A "),
            FileStatus::Modified => (Style::Warn, "  M "),
            FileStatus::Deleted => (Style::Bad, "  D "),
        };
        stream.line(&[mark, (Style::Plain, &one_line(&file.path))])
    })
}
