//! `project.git.push`

use super::arguments::check_ref;
use super::command::{Git, explain, text, unknown_ref};
use super::remote::{Direction, Route};
use super::sync::DEFAULT_REMOTE;
use crate::protocol::git::{PushParams, PushResponse};
use crate::protocol::{Code, Error, Result};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn push(&self, caller: &Caller, params: PushParams) -> Result<PushResponse> {
        let asked = check_ref("branch", &params.branch)?;
        let remote = params.remote.filter(|remote| !remote.is_empty());
        let remote = remote.unwrap_or_else(|| DEFAULT_REMOTE.into());
        let worktree = params.worktree_id.as_ref();
        let git = self.git(caller, &params.project_id, worktree).await?;
        let target = git.remote(&remote, Direction::Push).await?;
        let branch = match asked {
            "HEAD" => git
                .branch()
                .await?
                .ok_or_else(|| Error::invalid("branch: HEAD is detached"))?,
            name => name.to_owned(),
        };
        let tip = git.tip_of(&branch).await?;
        let tip = tip.ok_or_else(|| unknown_ref("branch", &branch))?;

        let unknown_there = git
            .count(&[&tip, "--not", &format!("--remotes={remote}")])
            .await?;
        // The refspec is spelled out, so that `:main` or `+main` cannot pass for a branch.
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        let mut args = vec!["push", "--porcelain", "--no-follow-tags"];
        args.extend(params.force.then_some("--force"));
        let set_upstream = params.set_upstream.unwrap_or(true);
        let is_direct = target.route == Route::Direct;
        args.extend((set_upstream && is_direct).then_some("--set-upstream"));
        let output = git.transfer(&target, Direction::Push, &args, Some(&refspec));
        let output = output.await?;
        if !output.succeeded() {
            let (code, advice) = match output.status.and_then(|status| status.code()) {
                Some(1) => (
                    Code::InvalidParams,
                    "the remote or a hook rejected the push",
                ),
                _ => (Code::Internal, "the remote cannot be reached"),
            };
            return Err(explain(code, advice, &output));
        }
        // git was given a URL, so it has recorded nothing under the remote's name.
        if let Some(name) = target.name.as_ref().filter(|_| !is_direct) {
            let known = format!("{}/{branch}", target.refs());
            git.run(&["update-ref", &known, &tip]).await?;
            if set_upstream {
                git.set_upstream(&branch, name).await?;
            }
        }
        let report = text(&output);

        // Each line is a flag, the refspec, and a summary such as `OLD..NEW`.
        let line = report
            .lines()
            .find_map(|line| line.split_once(&format!("\t{refspec}\t")));
        let commits_pushed = match line.map(|(flag, summary)| (flag, summary.split_once(".."))) {
            Some(("=", _)) => 0,
            // After a forced push, the old commit may be one that was never fetched.
            Some((_, Some((old, _)))) => git
                .count(&[&tip, "--not", old])
                .await
                .unwrap_or(unknown_there),
            _ => unknown_there,
        };
        Ok(PushResponse {
            pushed: true,
            remote,
            branch: params.branch,
            commits_pushed,
            remote_head: tip,
        })
    }
}

impl Git<'_> {
    pub(super) async fn count(&self, commits: &[&str]) -> Result<u64> {
        let count = self
            .run(&[&["rev-list", "--count"], commits, &["--"]].concat())
            .await?;
        count.parse().map_err(Error::internal)
    }
}
