//! The threads that the owner began in Codex's own interfaces.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::server::{CLIENT_NAME, Server};
use crate::agent::AgentError;
use crate::agent::adapters::usage::epoch_seconds;
use crate::agent::adapters::{MAX_CONVERSATIONS, blocking, title};
use crate::protocol::conversation::Summary;

const MAX_PAGES: usize = 50;

pub async fn list(
    server: &mut Server,
    own_dir: PathBuf,
    cwd: &Path,
) -> Result<Vec<Summary>, AgentError> {
    let mut params = json!({
        "cwd": cwd.to_string_lossy(),
        "limit": 100,
        "modelProviders": [],
        "sortKey": "updated_at",
        "sourceKinds": ["cli", "vscode", "exec"],
    });
    let mut found = Vec::new();
    for _ in 0..MAX_PAGES {
        let mut page = server.call("thread/list", params.clone()).await?;
        found.extend(
            page["data"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(summary),
        );
        match page.get_mut("nextCursor").filter(|next| next.is_string()) {
            Some(next) if found.len() < MAX_CONVERSATIONS => params["cursor"] = next.take(),
            _ => break,
        }
    }
    found.truncate(MAX_CONVERSATIONS);
    blocking(move || {
        for thread in &mut found {
            thread.in_use = is_locked(&own_dir, &thread.conversation_id);
        }
        found
    })
    .await
}

/// A thread that does not say who began it may be a tenant's.
fn summary(thread: &Value) -> Option<Summary> {
    thread["originator"]
        .as_str()
        .filter(|by| *by != CLIENT_NAME)?;
    Some(Summary {
        conversation_id: thread["id"].as_str()?.into(),
        title: title(thread["name"].as_str().or(thread["preview"].as_str())?),
        updated_at: epoch_seconds(&thread["updatedAt"])?,
        in_use: false,
    })
}

/// A thread's `status` tells only of the process that is asked. Blocks.
pub fn is_locked(own_dir: &Path, id: &str) -> bool {
    let lock = own_dir.join(format!("thread-writer-locks/{id}.lock"));
    let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    !id.contains('/') && File::open(lock).is_ok_and(is_held)
}
