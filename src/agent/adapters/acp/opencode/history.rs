//! The sessions that the owner began in OpenCode's own interface.

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::api::{Api, read};
use crate::agent::AgentError;
use crate::agent::adapters::{MAX_CONVERSATIONS, blocking, title};
use crate::protocol::Time;
use crate::protocol::conversation::Summary;
use crate::sys::process::MARK_VARIABLE;

/// The key in the `metadata` of our sessions. Nothing else tells who began one.
const OUR_MARK: &str = "phonond";
/// Ours are among them.
const MAX_LISTED: usize = 4 * MAX_CONVERSATIONS;

#[derive(Deserialize)]
struct Session {
    id: String,
    directory: PathBuf,
    title: String,
    time: Times,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Times {
    updated: i64,
}

impl Api {
    /// Says whether OpenCode has kept the mark.
    pub async fn mark_as_ours(&self, session: &str) -> bool {
        let request = self.request(Method::PATCH, &format!("session/{session}"));
        let marked = read::<Session>(request.json(&json!({"metadata": {OUR_MARK: true}}))).await;
        marked.is_ok_and(|session| session.metadata[OUR_MARK] == true)
    }

    /// `cwd` is the directory of the process.
    pub async fn conversations(&self, cwd: &Path) -> Result<Vec<Summary>, AgentError> {
        let mut listed: Vec<Session> = self
            .get(&format!("session?roots=true&limit={MAX_LISTED}"))
            .await?;
        let cwd = tokio::fs::canonicalize(cwd)
            .await
            .unwrap_or_else(|_| cwd.into());
        listed.retain(|it| it.directory == cwd && it.metadata[OUR_MARK].is_null());
        listed.sort_by_key(|it| std::cmp::Reverse(it.time.updated));
        let in_use = open_directories().await?.contains(&cwd);
        let summaries = listed.into_iter().map(|session| Summary {
            conversation_id: session.id,
            title: title(&session.title),
            updated_at: Time(session.time.updated),
            in_use,
        });
        Ok(summaries.take(MAX_CONVERSATIONS).collect())
    }

    pub async fn directory_of(&self, session: &str) -> Result<PathBuf, AgentError> {
        Ok(self
            .get::<Session>(&format!("session/{session}"))
            .await?
            .directory)
    }
}

/// Where an OpenCode runs that is not ours. It takes no lock, so any session there may be open.
pub async fn open_directories() -> Result<Vec<PathBuf>, AgentError> {
    blocking(|| {
        let (mut system, names) = (
            System::new().ok()?,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, names);
        let named = system.processes().values();
        let named = named.filter(|it| it.name().to_string_lossy().contains("opencode"));
        let pids: Vec<_> = named.map(sysinfo::Process::pid).collect();
        let details = names
            .with_cwd(UpdateKind::Always)
            .with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, details);
        let mark = format!("{MARK_VARIABLE}=");
        let is_mark = |it: &std::ffi::OsString| it.as_encoded_bytes().starts_with(mark.as_bytes());
        let foreign = (pids.iter().filter_map(|pid| system.process(*pid)))
            // One that is exiting has no variables.
            .filter(|process| !process.environ().is_empty())
            .filter(|process| !process.environ().iter().any(is_mark))
            .filter_map(|process| process.cwd().map(PathBuf::from));
        Some(foreign.collect())
    })
    .await?
    .ok_or_else(|| AgentError::Other("the machine's processes cannot be listed".into()))
}
