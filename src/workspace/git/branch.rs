//! Checking out and deleting branches.

use super::arguments::check_ref;
use super::command::{Git, unknown_ref};
use crate::protocol::git::{DeleteBranchParams, DeleteBranchResponse};
use crate::protocol::{Code, Error, Result};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    /// Checks out a branch, or any other commit, in the project's main directory.
    pub async fn checkout(&self, caller: &Caller, project: &str, branch: &str) -> Result<()> {
        let branch = check_ref("branch", branch)?;
        let git = self.git(caller, project, None).await?;
        let _lock = self.lock(&git.top).await;
        if branch == "HEAD" || git.branch().await?.as_deref() == Some(branch) {
            return Ok(());
        }
        git.check_idle().await?;
        git.switch(branch, true).await
    }

    pub async fn delete_branch(
        &self,
        caller: &Caller,
        params: DeleteBranchParams,
    ) -> Result<DeleteBranchResponse> {
        let branch = check_ref("branch", &params.branch)?;
        let git = self.git(caller, &params.project_id, None).await?;
        let _lock = self.lock(&git.top).await;
        let tip = git.tip_of(branch).await?;
        let tip = tip.ok_or_else(|| unknown_ref("branch", branch))?;
        let ancestry = ["merge-base", "--is-ancestor", &tip, "HEAD"];
        let was_merged = git.query(&ancestry).await?.is_some();
        if !params.force {
            git.check_not_checked_out(branch, "switch away from it, or set force")
                .await?;
            if !was_merged {
                return Err(Code::BranchNotMerged.because(format!(
                    "{branch} is not merged into the current branch; force deletes it anyway"
                )));
            }
        }
        let checkouts = git.checkouts_of(branch).await?;
        for directory in &checkouts {
            match git.open_worktree(directory).await? {
                // Unlike a checkout, this leaves the index and an unfinished merge as they are.
                Some(there) => drop(
                    there
                        .run(&["update-ref", "--no-deref", "HEAD", &tip])
                        .await?,
                ),
                None => git.unregister(directory).await?,
            }
        }
        let delete = ["branch", "--delete", "--force", "--", branch];
        let advice = "finish the rebase or bisection that uses the branch first";
        git.refusable(&delete, Code::BranchInUse, advice).await?;
        // In a sandbox git could not remove the branch's settings.
        if git
            .setting(&format!("branch.{branch}.merge"))
            .await?
            .is_some()
        {
            git.configure(&[&["--remove-section", &format!("branch.{branch}")]])
                .await?;
        }

        let worktrees = self.worktree_rows(&git.dir).await?.into_iter();
        let affected = worktrees.filter(|row| checkouts.contains(&row.path));
        Ok(DeleteBranchResponse {
            branch: branch.into(),
            deleted: true,
            was_merged,
            affected_worktrees: affected.map(|row| row.id).collect(),
        })
    }
}

impl Git<'_> {
    /// Refuses while a merge or its like is unfinished.
    pub async fn check_idle(&self) -> Result<()> {
        let what = match self.unfinished().await? {
            Some(command) => format!("a git {command} is unfinished"),
            None if self.conflicts().await?.is_empty() => return Ok(()),
            None => "files have conflicts".into(),
        };
        Err(Code::WorktreeHasChanges.because(format!(
            "{what} in {}: resolve and commit, or abort it there",
            self.dir.display()
        )))
    }

    pub(super) async fn switch(&self, name: &str, may_detach: bool) -> Result<()> {
        if self.branch().await?.as_deref() == Some(name) {
            return Ok(());
        }
        let mut args = vec!["switch", "--quiet", "--no-overwrite-ignore"];
        let mut tracked = None;
        if self.tip_of(name).await?.is_some() {
            self.check_not_checked_out(name, "work there, or remove that worktree")
                .await?;
        } else if self.commit_at(name).await?.is_some() {
            if !may_detach {
                return Err(Error::invalid(format!(
                    "{name} is not a local branch, so no branch would hold the result"
                )));
            }
            args.push("--detach");
        } else {
            let found = self.remote_branch(name).await?;
            tracked = Some(found.ok_or_else(|| unknown_ref("branch", name))?);
            args.extend(["--no-track", "--create"]);
        }
        self.rescue(&self.top).await?;
        args.push(name);
        args.extend(tracked.as_deref());
        let advice = "git or a hook refused to check out the branch";
        self.refusable(&args, Code::WorktreeHasChanges, advice)
            .await?;
        match &tracked {
            Some(from) => self.track(name, from).await,
            None => Ok(()),
        }
    }
}
