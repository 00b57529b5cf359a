//! `project.git.push`

use super::{Git, check_ref, check_remote};
use crate::protocol::git::{PushParams, PushResponse};
use crate::protocol::{Error, Result};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn push(&self, caller: &Caller, params: PushParams) -> Result<PushResponse> {
        let asked = check_ref("branch", &params.branch)?;
        let remote = params.remote.filter(|remote| !remote.is_empty());
        let remote = remote.unwrap_or_else(|| "origin".into());
        check_remote(&caller.policy(), &remote)?;
        let workdir = self
            .workdir(caller, &params.project_id, params.worktree_id.as_ref())
            .await?;
        let git = Git::new(self, &workdir.dir);
        let branch = match asked {
            "HEAD" => git
                .branch()
                .await?
                .ok_or_else(|| Error::invalid("branch: HEAD is detached"))?,
            name => name.to_owned(),
        };
        let tip = git.tip_of(&branch).await?;

        let unknown_there = git
            .count(&[&tip, "--not", &format!("--remotes={remote}")])
            .await?;
        // Spelled out, so that `:main` or `+main` cannot pass for a branch.
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        let mut args = vec!["push", "--porcelain"];
        args.extend(params.force.then_some("--force"));
        args.extend(
            params
                .set_upstream
                .unwrap_or(true)
                .then_some("--set-upstream"),
        );
        args.extend(["--", &remote, &refspec]);
        let report = git.run(&args).await?;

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
    async fn count(&self, commits: &[&str]) -> Result<u64> {
        let count = self
            .run(&[&["rev-list", "--count"], commits, &["--"]].concat())
            .await?;
        count.parse().map_err(Error::internal)
    }
}
