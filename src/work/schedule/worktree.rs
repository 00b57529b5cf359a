//! A run's own worktree. It is known by its branch, so each attempt and each daemon finds it again.

use serde::{Deserialize, Serialize};

use crate::protocol::git::DeleteBranchParams;
use crate::protocol::schedule::{KeptWork, Schedule};
use crate::protocol::{Code, Result, Time, WorktreeId};
use crate::sys::zones;
use crate::workspace::{Caller, Workspace};

const NAME_CHARS: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunWorktree {
    pub project: String,
    pub branch: String,
}

/// A new branch that is named after a text, such as `phonond/fix-the-tests-2027-01-31-0a1b2c`.
pub fn branch_about(text: &str) -> String {
    let start: String = text.chars().take(NAME_CHARS).collect();
    let words = start.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    let name: String = words.map(|word| word.to_lowercase() + "-").collect();
    let day = zones::local().to_datetime(Time::now().timestamp()).date();
    format!("phonond/{name}{day}-{:06x}", fastrand::u32(..1 << 24))
}

impl RunWorktree {
    pub fn new(schedule: &Schedule) -> Self {
        Self {
            project: schedule.target.project.clone(),
            branch: branch_about(&schedule.name),
        }
    }

    pub async fn prepare(&self, workspace: &Workspace, caller: &Caller) -> Result<WorktreeId> {
        let made = workspace.ensure_worktree(caller, &self.project, None, &self.branch);
        Ok(made.await?.worktree_id)
    }

    /// Removes the worktree if all in it is committed, and then the branch if it adds no commit.
    pub async fn tidy(self, workspace: &Workspace, caller: &Caller) -> KeptWork {
        let Self { project, branch } = self;
        if let Ok(Some(found)) = workspace
            .worktree_on_branch(caller, &project, &branch)
            .await
            && workspace
                .clean_worktree(caller, &found.worktree_id)
                .await
                .is_err()
        {
            return KeptWork {
                branch: Some(branch),
                worktree_path: Some(found.path),
            };
        }
        let params = DeleteBranchParams {
            project_id: project,
            branch: branch.clone(),
            force: false,
        };
        let deleted = workspace.delete_branch(caller, params).await;
        let has_commits = deleted.is_err_and(|error| error.code == Code::BranchNotMerged);
        KeptWork {
            branch: has_commits.then_some(branch),
            worktree_path: None,
        }
    }
}
