//! The index and what surrounds it: staged, untracked, ignored and conflicted files.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use super::command::Git;
use crate::protocol::Result;
use crate::sys::exact;
use crate::workspace::disk::{blocking, exists, failure, unless_absent};
use crate::workspace::files::Tree;

const MAX_IGNORE_LIST_BYTES: usize = 16 << 20;

/// The index as it was at one moment. The copy is deleted on drop.
pub struct IndexCopy {
    git_dir: PathBuf,
    dir: Dir,
    name: String,
}

impl IndexCopy {
    /// There is no file there if the repository has no index yet.
    pub fn path(&self) -> PathBuf {
        self.git_dir.join(&self.name)
    }

    /// Puts the copy back under git's own lock, and fails if another git holds that.
    pub async fn restore(self) -> Result<()> {
        let restore = move || {
            let Self { dir, name, .. } = &self;
            dir.open_with(
                "index.lock",
                OpenOptions::new().write(true).create_new(true),
            )?;
            let restored = match dir.exists(name) {
                true => dir.rename(name, dir, "index"),
                false => dir.remove_file("index"),
            };
            dir.remove_file("index.lock").and(restored)
        };
        blocking(move || restore().map_err(|error| failure("git's index", &error))).await
    }
}

impl Drop for IndexCopy {
    fn drop(&mut self) {
        let _ = self.dir.remove_file(&self.name);
    }
}

impl Git<'_> {
    pub(super) async fn copy_index(&self) -> Result<IndexCopy> {
        let git_dir = self.git_dir.clone();
        let copy = move || -> io::Result<_> {
            let copy = IndexCopy {
                dir: exact::directory(&git_dir)?,
                name: format!("phonond-{}", uuid::Uuid::new_v4().simple()),
                git_dir,
            };
            if let Some(mut original) = unless_absent(exact::file(&copy.git_dir.join("index")))? {
                let new = OpenOptions::new().write(true).create_new(true).clone();
                let mut file = copy.dir.open_with(&copy.name, &new)?.into_std();
                io::copy(&mut original, &mut file)?;
                // git tells by the index's own time which entries it must not trust.
                file.set_modified(original.metadata()?.modified()?)?;
            }
            Ok(copy)
        };
        blocking(move || copy().map_err(|error| failure("git's index", &error))).await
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
        let (git_dir, file) = (self.common_dir.clone(), Path::new("info/exclude"));
        // The worktree of a monorepo's package starts at the top, so both spellings are needed.
        let spellings = paths
            .iter()
            .flat_map(|path| [path.to_path_buf(), self.prefix().join(path)]);
        let pattern = |path: PathBuf| format!("/{}", globset::escape(&path.to_string_lossy()));
        let mut patterns: Vec<_> = spellings.map(pattern).collect();
        patterns.dedup();
        let edit = move |tree: Tree| {
            let old = unless_absent(tree.read(file, MAX_IGNORE_LIST_BYTES))?;
            let (old, size) = old.unwrap_or_default();
            if size > old.len() as u64 {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let old = String::from_utf8(old).map_err(io::Error::other)?;
            let kept = old
                .lines()
                .filter(|line| !patterns.iter().any(|ours| ours == line));
            let added = patterns.iter().filter(|_| ignored).map(String::as_str);
            let lines: String = kept.chain(added).flat_map(|line| [line, "\n"]).collect();
            tree.make_directory(Path::new("info"), true)?;
            tree.write(file, lines.as_bytes(), true)
        };
        blocking(move || {
            edit(Tree::open(git_dir)?).map_err(|error| failure(file.display(), &error))
        })
        .await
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
