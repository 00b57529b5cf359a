//! Reading and changing a repository's config, which is read-only inside a sandbox.

use std::io::{self, Read, Write};
use std::path::Path;

use cap_std::fs::OpenOptions;

use super::command::Git;
use crate::protocol::Result;
use crate::sys::exact;
use crate::workspace::disk::{blocking, failure};

const MAX_CONFIG_BYTES: u64 = 16 << 20;

impl Git<'_> {
    /// In a sandbox, a file that the config includes does not count: it may be the tenant's.
    pub(super) async fn setting(&self, key: &str) -> Result<Option<String>> {
        let file = format!("--file={}", self.common_dir.join("config").display());
        let mut args = vec!["config"];
        args.extend(self.sandbox.as_ref().map(|_| &*file));
        self.query(&[&args[..], &["--get", "--", key]].concat())
            .await
    }

    pub(super) async fn set_upstream(&self, branch: &str, remote: &str) -> Result<()> {
        let [remote_key, merge_key] =
            ["remote", "merge"].map(|key| format!("branch.{branch}.{key}"));
        let theirs = format!("refs/heads/{branch}");
        self.configure(&[
            &["--replace-all", "--", &remote_key, remote],
            &["--replace-all", "--", &merge_key, &theirs],
        ])
        .await
    }

    /// `from` is what `remote_branch` gave for this name.
    pub(super) async fn track(&self, branch: &str, from: &str) -> Result<()> {
        let remote = from
            .trim_start_matches("refs/remotes/")
            .strip_suffix(branch);
        let remote = remote.unwrap_or_default().trim_end_matches('/');
        self.set_upstream(branch, remote).await
    }

    /// Runs `git config` with each list of arguments.
    ///
    /// git would replace the file, and so lift the read-only mount in every running sandbox. For
    /// a confined tenant it changes a copy, which is then written into the file that is there.
    pub(super) async fn configure(&self, changes: &[&[&str]]) -> Result<()> {
        if self.sandbox.is_none() {
            for change in changes {
                self.run(&[&["config"], *change].concat()).await?;
            }
            return Ok(());
        }
        let _lock = self.workspace.lock(&self.common_dir.join("config")).await;
        let scratch = self.scratch().await?;
        let paths = (self.common_dir.clone(), scratch.path.join("copy"));
        let failed = |error| failure("the repository's config", &error);
        let (git_dir, copy) = paths.clone();
        blocking(move || read(&git_dir, &copy).map_err(failed)).await?;
        for change in changes {
            let args = [&["config", "--file=copy"], *change].concat();
            self.unconfined_at(&scratch.path).run(&args).await?;
        }
        blocking(move || write_back(&paths.0, &paths.1).map_err(failed)).await
    }
}

fn read(git_dir: &Path, copy: &Path) -> io::Result<()> {
    let (file, mut text) = (exact::file(&git_dir.join("config"))?, Vec::new());
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_CONFIG_BYTES {
        return Err(io::Error::other("it is too large, or no regular file"));
    }
    file.take(MAX_CONFIG_BYTES).read_to_end(&mut text)?;
    std::fs::write(copy, text)
}

/// Under git's own lock. The lock file is written first, so a full disk shows before the change.
fn write_back(git_dir: &Path, copy: &Path) -> io::Result<()> {
    let (dir, text) = (exact::directory(git_dir)?, std::fs::read(copy)?);
    let mut lock = dir.open_with(
        "config.lock",
        OpenOptions::new().write(true).create_new(true),
    )?;
    let written = lock.write_all(&text).and_then(|()| {
        lock.set_len(0)?;
        let mut file = dir.open_with("config", OpenOptions::new().read(true).write(true))?;
        file.write_all(&text)?;
        file.set_len(text.len() as u64)?;
        file.sync_all()
    });
    dir.remove_file("config.lock").and(written)
}
