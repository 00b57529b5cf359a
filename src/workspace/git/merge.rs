//! `project.git.merge`

use super::arguments::{MAX_MESSAGE_BYTES, check_ref, check_text, optional_ref};
use super::command::{Git, unknown_ref};
use crate::protocol::git::{MergeParams, MergeResponse, Strategy};
use crate::protocol::{Code, Result, fit};
use crate::workspace::{Caller, Workspace};

/// Nothing is stashed, resolved from memory or overwritten behind the caller's back.
pub(super) const MERGE: &str =
    "merge --quiet --no-autostash --no-rerere-autoupdate --no-overwrite-ignore";
/// Only the target moves, and all of its commits are replayed as they are.
const REBASE: &str = "-c rebase.updateRefs=false -c rebase.rebaseMerges=false rebase --quiet --merge \
    --no-autostash --no-rerere-autoupdate --no-autosquash --no-fork-point";

impl Workspace {
    pub async fn merge(&self, caller: &Caller, params: MergeParams) -> Result<MergeResponse> {
        let source = check_ref("sourceBranch", &params.source_branch)?;
        let target = optional_ref("targetBranch", params.target_branch.as_deref())?;
        let message = params.message.as_deref().filter(|text| !text.is_empty());
        if let Some(text) = message {
            check_text("message", text, MAX_MESSAGE_BYTES)?;
        }
        let (git, strategy) = (
            self.git(caller, &params.project_id, None).await?,
            params.strategy,
        );
        let _lock = self.lock(&git.top).await;

        let source = git.merge_source(source).await?;
        // After these two checks, an abort undoes nothing but our own work.
        git.check_idle().await?;
        if strategy == Strategy::Squash && git.has_staged(&[]).await? {
            return Err(Code::WorktreeHasChanges
                .because("staged changes would become part of the squash: commit them first"));
        }
        if let Some(target) = target.filter(|target| *target != "HEAD") {
            git.switch(target, false).await?;
        }
        let before = git.commit_at("HEAD").await?;
        let Err(error) = git.combine(&source, strategy, message).await else {
            let head = git.head().await?;
            let commits = matches!(strategy, Strategy::Merge | Strategy::Squash);
            return Ok(MergeResponse {
                merge_commit_created: commits && before.as_ref() != Some(&head),
                commit_sha: Some(head),
                ..MergeResponse::default()
            });
        };

        let mut conflict_files = git.conflicts().await?;
        let aborted = params.abort_on_conflict.unwrap_or(true);
        // Without a conflict, a hook may have refused the commit after the files were merged.
        if aborted || conflict_files.is_empty() {
            git.abort(strategy).await?;
        }
        if conflict_files.is_empty() {
            return Err(error);
        }
        fit::keep_fitting(&mut conflict_files, caller.payload_bytes);
        Ok(MergeResponse {
            has_conflict: true,
            conflict_files,
            aborted,
            ..MergeResponse::default()
        })
    }
}

impl Git<'_> {
    /// git would prefer a tag to the branch of the same name.
    async fn merge_source(&self, name: &str) -> Result<String> {
        let commit = self.commit_at(name).await?;
        let commit = commit.ok_or_else(|| unknown_ref("sourceBranch", name))?;
        Ok(match self.tip_of(name).await? {
            Some(tip) if tip != commit => format!("heads/{name}"),
            _ => name.to_owned(),
        })
    }

    async fn combine(&self, source: &str, strategy: Strategy, message: Option<&str>) -> Result<()> {
        let mut wording = vec!["--no-edit"];
        wording.extend(message.into_iter().flat_map(|text| ["--message", text]));
        let (command, flags) = match strategy {
            Strategy::Merge => (
                MERGE,
                [
                    &["--no-ff", "--no-squash", "--commit", "--cleanup=whitespace"],
                    &wording[..],
                ]
                .concat(),
            ),
            Strategy::Squash => (MERGE, vec!["--ff", "--squash", "--no-commit"]),
            Strategy::FfOnly => (MERGE, vec!["--ff-only", "--no-squash"]),
            Strategy::Rebase => (REBASE, Vec::new()),
        };
        let args: Vec<_> = command.split(' ').chain(flags).chain([source]).collect();
        let ancestry = ["merge-base", "--is-ancestor", "HEAD", source];
        let (code, advice) =
            if strategy == Strategy::FfOnly && self.query(&ancestry).await?.is_none() {
                // The protocol fixes this code.
                (
                    Code::Internal,
                    "the branches have diverged: choose another strategy",
                )
            } else {
                (Code::InvalidParams, "git or a hook refused the merge")
            };
        self.refusable(&args, code, advice).await?;
        match strategy {
            Strategy::Squash if self.has_staged(&[]).await? => self.commit(&wording).await,
            // Otherwise the prepared message would turn up in the owner's next commit.
            Strategy::Squash => self.abort(strategy).await,
            _ => Ok(()),
        }
    }

    /// Changes that were in the working tree beforehand stay.
    async fn abort(&self, strategy: Strategy) -> Result<()> {
        let args = match self.unfinished().await? {
            Some(command) => [command, "--abort"],
            None if strategy == Strategy::Squash => ["reset", "--merge"],
            None => return Ok(()),
        };
        self.run(&args).await.map(drop)
    }
}
