//! `/api/folders`: completes a path as the owner types it, since a page has no picker for one.

use std::path::{Path, PathBuf};

use axum::Json;
use serde::{Deserialize, Serialize};

use super::error::Reply;
use super::extract::Query;
use crate::config::policy::from_home;
use crate::protocol::Error;

const MAX_ENTRIES_READ: usize = 10_000;
const MAX_COMPLETIONS: usize = 50;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Typed {
    path: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Folders {
    /// The folder that the path names as it stands, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<PathBuf>,
    completions: Vec<String>,
}

pub async fn complete(Query(Typed { path }): Query<Typed>) -> Reply<Folders> {
    let look = move || Folders {
        folder: folder(&path).filter(|found| found.to_str().is_some()),
        completions: completions(&path).unwrap_or_default(),
    };
    let found = tokio::task::spawn_blocking(look).await;
    Ok(Json(found.map_err(Error::from)?))
}

fn folder(typed: &str) -> Option<PathBuf> {
    let path = Some(from_home(Path::new(typed))).filter(|path| path.is_absolute())?;
    path.canonicalize().ok().filter(|path| path.is_dir())
}

/// Each begins as it was typed. A hidden folder is offered once its dot has been.
fn completions(typed: &str) -> Option<Vec<String>> {
    let (parent, start) = typed.rsplit_once('/')?;
    let start = start.to_lowercase();
    let fits = |name: &String| {
        name.to_lowercase().starts_with(&start) && !(start.is_empty() && name.starts_with('.'))
    };
    let directory = folder(&format!("{parent}/"))?;
    let entries = directory.read_dir().ok()?.take(MAX_ENTRIES_READ).flatten();
    let mut paths: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| fits(name) && directory.join(name).is_dir())
        .map(|name| format!("{parent}/{name}"))
        .collect();
    paths.sort();
    paths.truncate(MAX_COMPLETIONS);
    Some(paths)
}
