//! The file behind a run's `transcriptPath`: the entries of each attempt's log, as JSON lines.
//! It is a copy for people and scripts, so a failure to write it does not fail the run.

use std::io;
use std::path::PathBuf;

use tokio::fs;
use tokio::io::AsyncWriteExt;

use crate::host::Host;
use crate::protocol::Result;
use crate::protocol::schedule::RunId;
use crate::store::{Db, LogId};

const PAGE: u32 = 1000;

fn directory(host: &Host) -> PathBuf {
    host.config().data_dir.join("transcripts")
}

fn path(host: &Host, run: &RunId) -> PathBuf {
    directory(host).join(format!("{run}.jsonl"))
}

fn warn(error: &io::Error) {
    tracing::warn!(%error, "cannot write a run's transcript");
}

pub async fn create(host: &Host, run: &RunId) -> Option<PathBuf> {
    let (path, mut options) = (path(host, run), fs::OpenOptions::new());
    fs::create_dir_all(directory(host))
        .await
        .inspect_err(warn)
        .ok()?;
    let file = options
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&path)
        .await;
    file.inspect_err(warn).ok().and(Some(path))
}

/// Adds an attempt that has ended, if the run has a transcript.
pub async fn extend(host: &Host, run: &RunId, source: Option<LogId>) {
    let file = fs::OpenOptions::new()
        .append(true)
        .open(path(host, run))
        .await;
    if let (Some(source), Ok(file)) = (source, file) {
        copy(host, source, file)
            .await
            .unwrap_or_else(|error| warn(&error));
    }
}

async fn copy(host: &Host, source: LogId, mut file: fs::File) -> io::Result<()> {
    let mut after = 0;
    loop {
        let page = host.store.read(move |db| db.entries(source, after, PAGE));
        let page = page.await.map_err(io::Error::other)?;
        let Some(last) = page.last() else {
            return file.flush().await;
        };
        after = last.pos;
        let lines: String = page.iter().flat_map(|entry| [&entry.body, "\n"]).collect();
        file.write_all(lines.as_bytes()).await?;
    }
}

/// Deletes the transcripts of runs that have expired or were deleted.
pub async fn prune(host: &Host) -> Result<()> {
    let Ok(mut files) = fs::read_dir(directory(host)).await else {
        return Ok(());
    };
    let mut runs = Vec::new();
    while let Ok(Some(file)) = files.next_entry().await {
        let name = file.file_name();
        runs.extend(
            name.to_string_lossy()
                .strip_suffix(".jsonl")
                .map(RunId::from),
        );
    }
    let is_gone = |db: &Db, run: &RunId| matches!(db.find_run(None, run), Ok(None));
    let gone = move |db: &Db| {
        Ok(Vec::from_iter(
            runs.into_iter().filter(|run| is_gone(db, run)),
        ))
    };
    for run in host.store.read(gone).await? {
        fs::remove_file(path(host, &run))
            .await
            .unwrap_or_else(|error| warn(&error));
    }
    Ok(())
}
