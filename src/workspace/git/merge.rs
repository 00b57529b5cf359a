//! `project.git.merge`

use super::{Git, MAX_MESSAGE_BYTES, check_ref, check_text, optional_ref};
use crate::protocol::git::{MergeParams, MergeResponse, Strategy};
use crate::protocol::{Error, Result, fit};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn merge(&self, caller: &Caller, params: MergeParams) -> Result<MergeResponse> {
        let source = check_ref("sourceBranch", &params.source_branch)?;
        let target = optional_ref("targetBranch", params.target_branch.as_deref())?;
        let message = params.message.as_deref().filter(|text| !text.is_empty());
        message
            .map(|text| check_text("message", text, MAX_MESSAGE_BYTES))
            .transpose()?;
        let workdir = self.workdir(caller, &params.project_id, None).await?;
        let _lock = self.lock(&workdir.dir).await;
        let (git, strategy) = (Git::new(self, &workdir.dir), params.strategy);

        git.check_ready(source, strategy).await?;
        if let Some(target) = target {
            git.checkout(target).await?;
        }
        let before = git.commit_at("HEAD").await?;
        let Err(error) = git.combine(source, strategy, message).await else {
            let head = git.head().await?;
            let commits = matches!(strategy, Strategy::Merge | Strategy::Squash);
            return Ok(MergeResponse {
                merge_commit_created: commits && before.as_ref() != Some(&head),
                commit_sha: Some(head),
                ..MergeResponse::default()
            });
        };

        let mut conflict_files = git.conflicts().await?;
        if conflict_files.is_empty() {
            // A hook may have refused the commit, after the files were merged.
            if git.is_merging().await? || strategy == Strategy::Squash {
                git.abort(strategy).await?;
            }
            return Err(error);
        }
        let aborted = params.abort_on_conflict.unwrap_or(true);
        if aborted {
            git.abort(strategy).await?;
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
    /// Makes sure, before anything changes, that an abort would undo nothing but our own work.
    async fn check_ready(&self, source: &str, strategy: Strategy) -> Result<()> {
        self.run(&["rev-list", "-1", source, "--"]).await?;
        if self.is_merging().await? || !self.conflicts().await?.is_empty() {
            return Err(Error::internal(
                "an earlier merge is unfinished: resolve and commit it first",
            ));
        }
        if strategy == Strategy::Squash && self.has_staged_changes().await? {
            return Err(Error::internal(
                "staged changes would become part of the squash: commit them first",
            ));
        }
        Ok(())
    }

    async fn combine(&self, source: &str, strategy: Strategy, message: Option<&str>) -> Result<()> {
        let mut wording = vec!["--no-edit"];
        wording.extend(message.into_iter().flat_map(|text| ["--message", text]));
        let command = match strategy {
            Strategy::Merge => [&["merge", "--no-ff", "--commit"], &wording[..]].concat(),
            Strategy::Squash => vec!["merge", "--ff", "--squash"],
            Strategy::Rebase => vec!["rebase"],
            Strategy::FfOnly => vec!["merge", "--ff-only"],
        };
        self.run(&[&command[..], &["--quiet", source]].concat())
            .await?;
        if strategy != Strategy::Squash {
            return Ok(());
        }
        if !self.has_staged_changes().await? {
            // Otherwise the prepared message would turn up in the owner's next commit.
            return self.abort(strategy).await;
        }
        self.run(&[&["commit", "--quiet"], &wording[..]].concat())
            .await?;
        Ok(())
    }

    async fn is_merging(&self) -> Result<bool> {
        Ok(self.commit_at("MERGE_HEAD").await?.is_some())
    }

    async fn conflicts(&self) -> Result<Vec<String>> {
        let names = self
            .run(&["diff", "--name-only", "--diff-filter=U", "-z"])
            .await?;
        Ok(names.split_terminator('\0').map(String::from).collect())
    }

    /// Changes that were in the working tree beforehand stay.
    async fn abort(&self, strategy: Strategy) -> Result<()> {
        let args = match strategy {
            Strategy::Merge | Strategy::FfOnly => ["merge", "--abort"],
            Strategy::Squash => ["reset", "--merge"],
            Strategy::Rebase => ["rebase", "--abort"],
        };
        self.run(&args).await.map(drop)
    }
}
