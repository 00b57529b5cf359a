//! `project.git.diff` and `project.git.log`

use std::num::NonZeroUsize;

use super::{Git, check_text, optional_ref, pathspecs};
use crate::protocol::git::{Commit, Counts, DiffParams, DiffResponse, LogParams, LogResponse};
use crate::protocol::params::{self, MAX_ID_BYTES};
use crate::protocol::{Result, fit};
use crate::workspace::disk::fitted_text;
use crate::workspace::{Caller, Workspace};

const DEFAULT_PATCH_BYTES: usize = 1 << 20;
/// Beyond it git's arithmetic overflows, and no patch that fits a frame could tell.
const MAX_CONTEXT_LINES: u32 = 1 << 24;

/// The owner's settings must not change the format, nor start other programs.
const PLAIN_DIFF: [&str; 6] = [
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

const LOG_FORMAT: &str = "--format=%H%x00%h%x00%an%x00%ae%x00%aI%x00%s%x00%b";

impl Workspace {
    pub async fn diff(&self, caller: &Caller, params: DiffParams) -> Result<DiffResponse> {
        let from = optional_ref("ref1", params.ref1.as_deref())?;
        let to = optional_ref("ref2", params.ref2.as_deref())?;
        let workdir = self
            .workdir(caller, &params.project_id, params.worktree_id.as_ref())
            .await?;
        let paths = pathspecs("paths", &workdir.dir, &params.paths, "")?;
        let git = Git::new(self, &workdir.dir);
        // This also fails outside a repository, where `git diff` would compare any two paths on disk.
        let head = match git.commit_at("HEAD").await? {
            Some(head) => head,
            None => git.run(&["hash-object", "-t", "tree", "/dev/null"]).await?,
        };
        let mut operands = vec![from.unwrap_or(&head)];
        operands.extend(to);
        operands.push("--");
        operands.extend(paths.iter().map(String::as_str));

        let numstat = git
            .run(&[&PLAIN_DIFF[..], &["--numstat"], &operands].concat())
            .await?;
        let mut response = DiffResponse {
            patch: None,
            counts: count_changes(&numstat),
            truncated: false,
        };
        if !params.stat_only {
            let budget = caller.payload_bytes;
            let asked = params
                .max_bytes
                .map_or(DEFAULT_PATCH_BYTES, NonZeroUsize::get);
            let kept = asked.min(budget);
            let lines = params.context_lines.unwrap_or(3).min(MAX_CONTEXT_LINES);
            let context = format!("--unified={lines}");
            let args = [&PLAIN_DIFF[..], &[&context], &operands].concat();
            let mut patch = git.output(&args, kept + 1).await?.stdout;
            let cut = patch.len() > kept;
            patch.truncate(kept);
            let (patch, truncated) = fitted_text(&patch, cut, budget);
            (response.patch, response.truncated) = (Some(patch), truncated);
        }
        Ok(response)
    }

    pub async fn log(&self, caller: &Caller, params: LogParams) -> Result<LogResponse> {
        let branch = optional_ref("branch", params.branch.as_deref())?;
        let mut flags = vec![format!(
            "--max-count={}",
            params::limit(params.limit, 50, 500)?
        )];
        for (field, date) in [("since", &params.since), ("until", &params.until)] {
            if let Some(date) = date.as_deref().filter(|date| !date.is_empty()) {
                check_text(field, date, MAX_ID_BYTES)?;
                flags.push(format!("--{field}={date}"));
            }
        }
        let workdir = self
            .workdir(caller, &params.project_id, params.worktree_id.as_ref())
            .await?;
        // Even `.` as a path would hide the commits that change nothing.
        let mut paths = pathspecs("paths", &workdir.dir, &params.paths, "")?;
        paths.truncate(params.paths.len());
        let git = Git::new(self, &workdir.dir);
        if git.commit_at("HEAD").await?.is_none()
            && (branch.is_none() || git.run(&["rev-list", "-1", "--all"]).await?.is_empty())
        {
            return Ok(LogResponse::default());
        }

        let mut args = vec!["log", "-z", "--no-color", "--encoding=UTF-8", LOG_FORMAT];
        args.extend(flags.iter().map(String::as_str));
        args.extend([branch.unwrap_or("HEAD"), "--"]);
        args.extend(paths.iter().map(String::as_str));
        let output = git.run(&args).await?;
        let fields: Vec<_> = output.split('\0').collect();
        let commits = fields.as_chunks().0.iter().map(read_commit).collect();
        Ok(fit_log(commits, caller.payload_bytes))
    }
}

/// Sums `--numstat` lines. A binary file has `-` for its numbers.
pub(super) fn count_changes(numstat: &str) -> Counts {
    let mut counts = Counts::default();
    for line in numstat.lines().filter(|line| !line.is_empty()) {
        let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
        counts.files_changed += 1;
        counts.insertions += numbers.next().unwrap_or(0);
        counts.deletions += numbers.next().unwrap_or(0);
    }
    counts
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
