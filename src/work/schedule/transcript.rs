//! The files behind `transcriptPath`: the entries of each attempt's log, as JSON lines.
//! They are copies for people and scripts, so a failure to write one does not fail its run.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::fs;
use tokio::io::AsyncWriteExt;

use crate::protocol::Result;
use crate::protocol::schedule::RunId;
use crate::store::{Db, LogId, Store};

const PAGE: u32 = 1000;

#[derive(Clone)]
pub struct Transcripts {
    pub store: Store,
    pub directory: Arc<Path>,
}

impl Transcripts {
    pub fn path(&self, run: &RunId) -> PathBuf {
        self.directory.join(format!("{run}.jsonl"))
    }

    /// Writes an attempt over whatever follows `offset`, so that it can be done again. Gives the
    /// offset for the next attempt.
    pub async fn write(&self, run: &RunId, source: LogId, offset: u64) -> u64 {
        let written = self.copy(run, source, offset).await;
        written.inspect_err(warn).unwrap_or(offset)
    }

    async fn copy(&self, run: &RunId, source: LogId, offset: u64) -> io::Result<u64> {
        fs::create_dir_all(&self.directory).await?;
        let mut options = fs::OpenOptions::new();
        let options = options.create(true).append(true).mode(0o600);
        let mut file = options.open(self.path(run)).await?;
        file.set_len(offset.min(file.metadata().await?.len()))
            .await?;
        let mut after = 0;
        loop {
            let page = self.store.read(move |db| db.entries(source, after, PAGE));
            let page = page.await.map_err(io::Error::other)?;
            let Some(last) = page.last() else {
                file.flush().await?;
                return Ok(file.metadata().await?.len());
            };
            after = last.pos;
            let lines: String = page.iter().flat_map(|entry| [&entry.body, "\n"]).collect();
            file.write_all(lines.as_bytes()).await?;
        }
    }

    /// Deletes the transcripts of runs that have expired or were deleted.
    pub async fn prune(&self) -> Result<()> {
        let Ok(mut files) = fs::read_dir(&self.directory).await else {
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
        let keep_gone = move |db: &Db| {
            runs.retain(|run| matches!(db.find_run(None, run), Ok(None)));
            Ok(runs)
        };
        for run in self.store.read(keep_gone).await? {
            let _ = fs::remove_file(self.path(&run)).await.inspect_err(warn);
        }
        Ok(())
    }
}

fn warn(error: &io::Error) {
    tracing::warn!(%error, "cannot write a run's transcript");
}
