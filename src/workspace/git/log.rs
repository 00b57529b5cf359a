//! `project.git.log`

use super::arguments::{borrowed, check_text, optional_ref, pathspecs};
use crate::protocol::git::{Commit, LogParams, LogResponse};
use crate::protocol::params::{self, MAX_ID_BYTES};
use crate::protocol::{Code, Result, fit};
use crate::workspace::{Caller, Workspace};

const PLAIN_LOG: &str = "-c log.follow=false log -z --no-color --no-show-signature --encoding=UTF-8 \
    --format=%H%x00%h%x00%an%x00%ae%x00%aI%x00%s%x00%b";

impl Workspace {
    pub async fn log(&self, caller: &Caller, params: LogParams) -> Result<LogResponse> {
        let branch = optional_ref("branch", params.branch.as_deref())?;
        let limit = params::limit(params.limit, 50, 500)?;
        let mut args = vec![format!("--max-count={limit}")];
        for (field, date) in [("since", &params.since), ("until", &params.until)] {
            if let Some(date) = date.as_deref().filter(|date| !date.is_empty()) {
                check_text(field, date, MAX_ID_BYTES)?;
                args.push(format!("--{field}={date}"));
            }
        }
        let worktree = params.worktree_id.as_ref();
        let git = self.git(caller, &params.project_id, worktree).await?;
        args.extend([branch.unwrap_or("HEAD").into(), "--".into()]);
        // Even `.` as a path would hide the commits that change nothing.
        if !params.paths.is_empty() || git.dir != git.top {
            args.extend(pathspecs("paths", &git.dir, &params.paths, "")?);
        }
        if git.commit_at("HEAD").await?.is_none()
            && (branch.is_none() || git.run(&["rev-list", "-1", "--all"]).await?.is_empty())
        {
            return Ok(LogResponse::default());
        }

        let args: Vec<_> = PLAIN_LOG.split(' ').chain(borrowed(&args)).collect();
        let advice = "branch must name a commit";
        let output = git.refusable(&args, Code::InvalidParams, advice).await?;
        let fields: Vec<_> = output.split('\0').collect();
        let commits = fields.as_chunks().0.iter().map(read_commit).collect();
        Ok(fit_log(commits, caller.payload_bytes))
    }
}

fn read_commit(&[sha, short_sha, author, email, date, subject, body]: &[&str; 7]) -> Commit {
    Commit {
        sha: sha.into(),
        short_sha: short_sha.into(),
        author: author.into(),
        email: email.into(),
        // Since version 2.45, git writes `Z` for this offset.
        timestamp: date.replace('Z', "+00:00"),
        subject: subject.into(),
        body: body.trim_end().into(),
    }
}

/// Long messages give way before whole commits do.
fn fit_log(mut commits: Vec<Commit>, budget: usize) -> LogResponse {
    let truncated = fit::json_len(&commits) > budget;
    if truncated {
        let share = budget / commits.len().max(1) / 3;
        for commit in &mut commits {
            fit::cut(&mut commit.subject, share.max(200));
            fit::cut(&mut commit.body, share.max(200));
        }
        fit::keep_fitting(&mut commits, budget);
    }
    LogResponse { commits, truncated }
}
