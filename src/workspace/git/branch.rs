//! Checking out and deleting branches.

use super::{Git, check_ref};
use crate::protocol::git::{DeleteBranchParams, DeleteBranchResponse};
use crate::protocol::{Code, Result};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    /// In the project's main directory.
    pub async fn checkout(&self, caller: &Caller, project: &str, branch: &str) -> Result<()> {
        let branch = check_ref("branch", branch)?;
        let workdir = self.workdir(caller, project, None).await?;
        let _lock = self.lock(&workdir.dir).await;
        Git::new(self, &workdir.dir).checkout(branch).await
    }

    pub async fn delete_branch(
        &self,
        caller: &Caller,
        params: DeleteBranchParams,
    ) -> Result<DeleteBranchResponse> {
        let branch = check_ref("branch", &params.branch)?;
        let workdir = self.workdir(caller, &params.project_id, None).await?;
        let _lock = self.lock(&workdir.dir).await;
        let git = Git::new(self, &workdir.dir);
        let tip = git.tip_of(branch).await?;
        let checkouts = git.checkouts_of(branch).await?;
        let was_merged = match git.commit_at("HEAD").await? {
            Some(head) => git
                .query(&["merge-base", "--is-ancestor", &tip, &head])
                .await?
                .is_some(),
            None => false,
        };
        if !params.force {
            if let Some(directory) = checkouts.first() {
                let directory = directory.display();
                return Err(
                    Code::BranchInUse.because(format!("{branch} is checked out in {directory}"))
                );
            }
            if !was_merged {
                return Err(Code::BranchNotMerged.because(format!(
                    "{branch} is not merged into the current branch; force deletes it anyway"
                )));
            }
        }
        for directory in &checkouts {
            if tokio::fs::try_exists(directory).await.unwrap_or(true) {
                Git::new(self, directory)
                    .run(&["checkout", "--quiet", "--detach"])
                    .await?;
            } else {
                git.run(&["worktree", "remove", "--", &directory.to_string_lossy()])
                    .await?;
            }
        }
        git.run(&["branch", "--delete", "--force", "--", branch])
            .await?;

        let worktrees = self.worktree_rows(&workdir.project_dir).await?.into_iter();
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
    /// Without the `--`, a file's name would discard that file's changes.
    pub(super) async fn checkout(&self, branch: &str) -> Result<()> {
        self.run(&["checkout", "--quiet", branch, "--"])
            .await
            .map(drop)
    }

    /// The commit of a local branch. Anything else is an error.
    pub(super) async fn tip_of(&self, branch: &str) -> Result<String> {
        let name = format!("refs/heads/{branch}");
        self.run(&["show-ref", "--verify", "--hash", &name]).await
    }
}
