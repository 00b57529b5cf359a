//! Cloning, `project.git.fetch` and `project.git.pull`

use std::path::Path;

use super::command::{Git, explain};
use super::merge::MERGE;
use super::remote::{Direction, Remote, Route};
use crate::protocol::git::{FetchParams, FetchResponse, PullParams, PullResponse};
use crate::protocol::{Code, Error, Result};
use crate::workspace::{Caller, Workspace};

pub(super) const DEFAULT_REMOTE: &str = "origin";

impl Workspace {
    pub async fn fetch(&self, caller: &Caller, params: FetchParams) -> Result<FetchResponse> {
        let git = self.git(caller, &params.project_id, None).await?;
        let remote = params.remote.filter(|remote| !remote.is_empty());
        let remote = remote.unwrap_or_else(|| DEFAULT_REMOTE.into());
        let _lock = self.lock(&git.common_dir).await;
        git.fetch(&remote).await?;
        Ok(FetchResponse {
            fetched: true,
            remote,
        })
    }

    pub async fn pull(&self, caller: &Caller, params: PullParams) -> Result<PullResponse> {
        let worktree = params.worktree_id.as_ref();
        let git = self.git(caller, &params.project_id, worktree).await?;
        let detached = || Error::invalid("HEAD is detached, so there is no branch to pull");
        let branch = git.branch().await?.ok_or_else(detached)?;
        let tracked = git.setting(&format!("branch.{branch}.remote")).await?;
        let asked = params.remote.filter(|remote| !remote.is_empty());
        let remote = asked.or(tracked.clone());
        let upstream = git.setting(&format!("branch.{branch}.merge")).await?;
        let upstream = upstream.filter(|_| remote == tracked);
        let theirs = (upstream.as_deref()).map_or(&*branch, |name| {
            name.strip_prefix("refs/heads/").unwrap_or(name)
        });
        let tip = {
            let _lock = self.lock(&git.common_dir).await;
            let refs = git
                .fetch(remote.as_deref().unwrap_or(DEFAULT_REMOTE))
                .await?;
            git.commit_at(&format!("{refs}/{theirs}")).await?
        };
        let tip =
            tip.ok_or_else(|| Error::invalid(format!("the remote has no branch {theirs}")))?;

        let _lock = self.lock(&git.top).await;
        if git.branch().await?.as_ref() != Some(&branch) {
            return Err(
                Code::WorktreeHasChanges.because("another branch was checked out meanwhile")
            );
        }
        git.check_idle().await?;
        let before = git.commit_at("HEAD").await?;
        let mut new = vec![&*tip, "--not"];
        new.extend(before.as_deref());
        let commits_pulled = git.count(&new).await?;
        if commits_pulled > 0 {
            if let Some(before) = &before
                && git.count(&[before, "--not", &tip]).await? > 0
            {
                return Err(Error::invalid(format!(
                    "{branch} and the remote's {theirs} have diverged, and a pull only fast-forwards: merge {tip}"
                )));
            }
            let args: Vec<_> = MERGE
                .split(' ')
                .chain(["--ff-only", "--no-squash", &tip])
                .collect();
            let advice = "changes in the working tree are in the way: commit them first";
            git.refusable(&args, Code::WorktreeHasChanges, advice)
                .await?;
        }
        Ok(PullResponse {
            head: git.head().await?,
            commits_pulled,
        })
    }

    /// `dir` exists and is empty. After a failure it may hold anything.
    pub(in crate::workspace) async fn clone_into(
        &self,
        caller: &Caller,
        dir: &Path,
        remote: &Remote,
    ) -> Result<()> {
        let clone = async |git: Git<'_>, flag: &str, from: &str, to: &Path| {
            let args = ["clone", "--quiet", flag, "--", from, &to.to_string_lossy()];
            let advice = "the remote cannot be cloned";
            git.patient()
                .refusable(&args, Code::InvalidParams, advice)
                .await
        };
        let git = Git::at(self, caller, dir, self.sandbox(caller, dir).await?);
        // In an empty directory, git cannot take `host:path` for the name of a file.
        let scratch = git.scratch().await?;
        let (outside, copy) = (git.unconfined_at(&scratch.path), scratch.path.join("copy"));
        let source = match &remote.route {
            Route::Direct => {
                return clone(outside, "--no-hardlinks", &remote.url, dir)
                    .await
                    .map(drop);
            }
            Route::Inside(path) => path,
            Route::Outside => clone(outside, "--bare", &remote.url, &copy)
                .await
                .map(|_| &copy)?,
        };
        let from = source.to_string_lossy();
        clone(git.reading(source).await?, "--no-hardlinks", &from, dir).await?;
        let cloned = Git::open(self, caller, dir).await?;
        cloned
            .configure(&[&["--", "remote.origin.url", &remote.url]])
            .await
    }
}

impl Git<'_> {
    /// Gives the prefix of the refs that now hold the remote's branches.
    async fn fetch(&self, asked: &str) -> Result<String> {
        let remote = self.remote(asked, Direction::Fetch).await?;
        let mut command = vec!["fetch", "--quiet", "--no-recurse-submodules"];
        command.extend(remote.name.is_none().then_some("--prune"));
        let all = format!("+refs/heads/*:{}/*", remote.refs());
        let has_own_refspecs = remote.name.is_some() && remote.route == Route::Direct;
        let refspec = Some(&*all).filter(|_| !has_own_refspecs);
        let output = self.transfer(&remote, Direction::Fetch, &command, refspec);
        match output.await? {
            output if output.succeeded() => Ok(remote.refs()),
            output => Err(explain(
                Code::Internal,
                "the remote cannot be fetched",
                &output,
            )),
        }
    }
}
