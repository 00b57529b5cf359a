//! `project.git.commit`

use std::collections::HashSet;
use std::path::Path;

use super::arguments::{MAX_MESSAGE_BYTES, borrowed, check_text, pathspecs};
use super::command::Git;
use super::index::without_repositories;
use crate::protocol::git::{Author, CommitParams, CommitResponse};
use crate::protocol::params::{MAX_ID_BYTES, check_id};
use crate::protocol::{Code, Error, Result, fit};
use crate::workspace::disk::exists;
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn commit(&self, caller: &Caller, params: CommitParams) -> Result<CommitResponse> {
        check_text("message", &params.message, MAX_MESSAGE_BYTES)?;
        let author = params.author.as_ref().map(author_flag).transpose()?;
        let worktree = params.worktree_id.as_ref();
        let git = self.git(caller, &params.project_id, worktree).await?;
        let _lock = self.lock(&git.top).await;
        let (before, index) = (git.base().await?, git.copy_index().await?);
        let resolves_rebase = match git.stage_and_commit(&params, author).await {
            Ok(resolves_rebase) => resolves_rebase,
            Err(error) => {
                if git.base().await? == before
                    && let Err(error) = index.restore().await
                {
                    tracing::debug!(%error, "the index stays as a refused commit left it");
                }
                return Err(error);
            }
        };

        let commit_sha = git.head().await?;
        let counts = git.count_changes(&[&before, &commit_sha, "--"]).await?;
        let mut conflict_files = Vec::new();
        if resolves_rebase {
            conflict_files = git.continue_rebase().await?;
            fit::keep_fitting(&mut conflict_files, caller.payload_bytes);
        }
        Ok(CommitResponse {
            commit_sha,
            files_changed: counts.files_changed,
            insertions: Some(counts.insertions).filter(|&count| count > 0),
            deletions: Some(counts.deletions).filter(|&count| count > 0),
            conflict_files,
        })
    }
}

impl Git<'_> {
    /// Says whether this resolved the conflict at which a rebase stood. A rebase that the owner
    /// stopped in order to edit a commit stays where it is.
    async fn stage_and_commit(
        &self,
        params: &CommitParams,
        mut author: Option<String>,
    ) -> Result<bool> {
        self.stage(&params.files).await?;
        let had_conflict = self.check_resolved().await?;

        let unfinished = self.unfinished().await?;
        let resolves_rebase = had_conflict && unfinished == Some("rebase");
        let has_changes = self.has_staged(&[]).await?;
        if resolves_rebase {
            // The older kind of rebase insists on making the commit itself.
            if !has_changes || exists(&self.git_dir.join("rebase-apply")).await {
                return Ok(true);
            }
            let replayed = [
                "log",
                "-1",
                "--no-show-signature",
                "--format=--author=%an <%ae>",
                "REBASE_HEAD",
                "--",
            ];
            author = author.or(self.query(&replayed).await?);
        } else if unfinished.is_none()
            && self.dir != self.top
            && self.has_staged(&[":/", ":(exclude)."]).await?
        {
            return Err(Code::WorktreeHasChanges.because(
                "changes outside the project are staged in its repository: commit or unstage them first",
            ));
        } else if !has_changes && !params.allow_empty && unfinished != Some("merge") {
            return Err(Error::invalid(
                "there is nothing to commit; allowEmpty commits anyway",
            ));
        }
        let mut flags = vec!["--allow-empty", "--message", &params.message];
        flags.extend(author.as_deref());
        self.commit(&flags).await?;
        Ok(resolves_rebase)
    }

    /// Gives the files of the next conflict, if the rebase meets one.
    async fn continue_rebase(&self) -> Result<Vec<String>> {
        // The older kind of rebase drops a commit that has become empty only with `--skip`, which
        // would also discard every change.
        let skips = exists(&self.git_dir.join("rebase-apply")).await
            && self.status().await?.is_clean
            && self.dir == self.top;
        let args = ["rebase", if skips { "--skip" } else { "--continue" }];
        let advice =
            "the resolution is kept, but the rebase cannot go on: clear its way, and commit again";
        let continued = self
            .refusable(&args, Code::WorktreeHasChanges, advice)
            .await;
        let conflicts = self.conflicts().await?;
        if conflicts.is_empty() {
            continued?;
        }
        Ok(conflicts)
    }

    async fn stage(&self, named: &[String]) -> Result<()> {
        // These are names, so `[id].tsx` is no pattern.
        let mut files = pathspecs("files", &self.dir, named, ":(literal)")?;
        let mut untracked = self.untracked(&[]).await?;
        // git knows no more of a file whose deletion is staged, and would refuse its name.
        let base = self.base().await?;
        let deleted = "diff-index --cached -z --name-only --relative --diff-filter=D".split(' ');
        let deleted = self
            .paths(&deleted.chain([&*base, "--"]).collect::<Vec<_>>())
            .await?;
        let mut gone: HashSet<_> = deleted.iter().map(String::as_str).collect();
        untracked.iter().for_each(|path| _ = gone.remove(&**path));
        files.retain(|file| {
            (file.strip_prefix(":(literal)")).is_none_or(|path| !gone.contains(path))
        });
        if files.is_empty() {
            return Ok(());
        }
        let named: HashSet<_> = named.iter().map(Path::new).collect();
        untracked.retain(|path| !named.contains(Path::new(path)));
        files.extend(without_repositories(&untracked));
        let add = [&["add", "--all", "--"], &borrowed(&files)[..]].concat();
        let advice = "git cannot stage these files";
        self.refusable(&add, Code::InvalidParams, advice)
            .await
            .map(drop)
    }

    pub(super) async fn commit(&self, flags: &[&str]) -> Result<()> {
        let args = [&["commit", "--quiet", "--cleanup=whitespace"], flags].concat();
        let advice = "git or a hook refused the commit";
        self.refusable(&args, Code::InvalidParams, advice)
            .await
            .map(drop)
    }

    /// Refuses a conflict that is not staged, or is staged with its markers. Says whether there was one.
    async fn check_resolved(&self) -> Result<bool> {
        if let Some(path) = self.conflicts().await?.first() {
            return Err(Error::invalid(format!(
                "{path} has a conflict: resolve it, and name it in files"
            )));
        }
        let sides = self.conflict_sides(true).await?;
        for sides in sides.chunk_by(|one, other| one.0 == other.0) {
            let path = &sides[0].0;
            // A file may hold such lines by right, as a guide to git does.
            let mut rightful = self.count_markers(&format!("HEAD:./{path}")).await?;
            for (_, blob) in sides {
                rightful = rightful.max(self.count_markers(blob).await?);
            }
            if self.count_markers(&format!(":0:./{path}")).await? > rightful {
                return Err(Error::invalid(format!(
                    "{path} still has conflict markers: resolve them, and commit again"
                )));
            }
        }
        Ok(!sides.is_empty())
    }

    async fn count_markers(&self, blob: &str) -> Result<usize> {
        let text = self
            .query(&["cat-file", "blob", blob])
            .await?
            .unwrap_or_default();
        let is_marker = |line: &&str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
        Ok(text.lines().filter(is_marker).count())
    }
}

fn author_flag(Author { name, email }: &Author) -> Result<String> {
    check_text("author.name", name, MAX_ID_BYTES)?;
    check_id("author.email", email)?;
    let breaks_out = |text: &str| text.contains(|c: char| c.is_control() || "<>".contains(c));
    if breaks_out(name) || breaks_out(email) {
        return Err(Error::invalid(
            "author must not hold `<`, `>` or control characters",
        ));
    }
    Ok(format!("--author={name} <{email}>"))
}
