//! The index and what surrounds it: staged, untracked, ignored and conflicted files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::command::Git;
use crate::protocol::{Error, Result};
use crate::workspace::disk::{blocking, exists};

/// The index as it was at one moment. The copy is deleted on drop.
pub struct IndexCopy {
    original: PathBuf,
    directory: TempDir,
}

impl IndexCopy {
    /// There is no file there if the repository has no index yet.
    pub fn path(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    /// Puts the copy back under git's own lock, and fails if another git holds that.
    pub async fn restore(self) -> Result<()> {
        let restore = move || {
            let lock = self.original.with_extension("lock");
            File::create_new(&lock)?;
            let restored = match self.path().exists() {
                true => fs::rename(self.path(), &self.original),
                false => fs::remove_file(&self.original),
            };
            fs::remove_file(lock).and(restored)
        };
        blocking(move || restore().map_err(Error::internal)).await
    }
}

impl Git<'_> {
    pub(super) async fn copy_index(&self) -> Result<IndexCopy> {
        let git_dir = self.git_dir.clone();
        let copy = move || -> io::Result<_> {
            let directory = TempDir::with_prefix_in("phonond-", &git_dir)?;
            let copy = IndexCopy {
                original: git_dir.join("index"),
                directory,
            };
            if let Ok(metadata) = copy.original.metadata() {
                fs::copy(&copy.original, copy.path())?;
                // git tells by the index's own time which entries it must not trust.
                File::open(copy.path())?.set_modified(metadata.modified()?)?;
            }
            Ok(copy)
        };
        blocking(move || copy().map_err(Error::internal)).await
    }

    /// Whether the index differs from the head under these paths. With none, anywhere.
    pub(super) async fn has_staged(&self, paths: &[&str]) -> Result<bool> {
        let base = self.base().await?;
        let args = [
            "diff-index",
            "--cached",
            "--ita-invisible-in-index",
            "--ignore-submodules=none",
            &base,
            "--",
        ];
        Ok(!self.output(&[&args, paths].concat(), 1).await?.is_empty())
    }

    /// A repository inside this one comes as `dir/`.
    pub(super) async fn untracked(&self, paths: &[&str]) -> Result<Vec<String>> {
        let args = ["ls-files", "-z", "--others", "--exclude-standard", "--"];
        self.paths(&[&args, paths].concat()).await
    }

    /// Each side of each conflict, as a path and a blob. With `resolved`, also of those that were
    /// staged since.
    pub(super) async fn conflict_sides(&self, resolved: bool) -> Result<Vec<(String, String)>> {
        let mut args = vec!["ls-files", "-z", "--unmerged"];
        args.extend(resolved.then_some("--resolve-undo"));
        args.extend(["--", ":/"]);
        let side = |entry: &String| {
            let (fields, path) = entry.split_once('\t')?;
            Some((path.to_owned(), fields.split(' ').nth(1)?.to_owned()))
        };
        Ok(self.paths(&args).await?.iter().filter_map(side).collect())
    }

    pub(super) async fn conflicts(&self) -> Result<Vec<String>> {
        let sides = self.conflict_sides(false).await?.into_iter();
        let mut paths: Vec<_> = sides.map(|(path, _)| path).collect();
        paths.dedup();
        Ok(paths)
    }

    /// The command that was begun here and is not finished, as git names it.
    pub(super) async fn unfinished(&self) -> Result<Option<&'static str>> {
        for (file, command) in [
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("rebase-merge", "rebase"),
            ("MERGE_HEAD", "merge"),
        ] {
            if exists(&self.git_dir.join(file)).await {
                return Ok(Some(command));
            }
        }
        for (name, command) in [
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ] {
            if self.commit_at(name).await?.is_some() {
                return Ok(Some(command));
            }
        }
        Ok(None)
    }

    /// Makes the repository and its worktrees ignore these paths, or stop ignoring them, in the
    /// list that is never committed.
    pub async fn set_ignored(&self, paths: &[&Path], ignored: bool) -> Result<()> {
        let file = self.common_dir.join("info/exclude");
        // The worktree of a monorepo's package starts at the top, so both spellings are needed.
        let spellings = paths
            .iter()
            .flat_map(|path| [path.to_path_buf(), self.prefix().join(path)]);
        let pattern = |path: PathBuf| format!("/{}", globset::escape(&path.to_string_lossy()));
        let mut patterns: Vec<_> = spellings.map(pattern).collect();
        patterns.dedup();
        let edit = move || {
            let old = match fs::read_to_string(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
                old => old?,
            };
            let kept = old
                .lines()
                .filter(|line| !patterns.iter().any(|ours| ours == line));
            let added = patterns.iter().filter(|_| ignored).map(String::as_str);
            let lines: String = kept.chain(added).flat_map(|line| [line, "\n"]).collect();
            file.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&file, lines)
        };
        blocking(move || edit().map_err(Error::internal)).await
    }
}

/// Pathspecs that keep `git add` from the repositories among `untracked`. It would record each as
/// a link to a commit that no clone has, and hide its files from the status.
pub fn without_repositories(untracked: &[String]) -> Vec<String> {
    let repositories = untracked.iter().filter_map(|path| path.strip_suffix('/'));
    repositories
        .map(|path| format!(":(exclude,literal){path}"))
        .collect()
}
