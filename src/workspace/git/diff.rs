//! `project.git.diff`

use std::num::NonZeroUsize;

use super::arguments::{borrowed, optional_ref, pathspecs};
use super::command::Git;
use super::index::without_repositories;
use crate::protocol::git::{Counts, DiffParams, DiffResponse};
use crate::protocol::{Code, Result, fit};
use crate::workspace::disk::fitted_text;
use crate::workspace::{Caller, Workspace};

const DEFAULT_PATCH_BYTES: usize = 1 << 20;
/// Beyond it git's arithmetic overflows, and no patch that fits a frame could tell.
const MAX_CONTEXT_LINES: u32 = 1 << 24;

/// The owner's settings must not change the result, nor start other programs.
pub(super) fn plain_diff<'a>(format: &'a str, operands: &[&'a str]) -> Vec<&'a str> {
    let args = "-c core.quotePath=false -c diff.suppressBlankEmpty=false -c diff.autoRefreshIndex=true \
        diff --no-color --no-ext-diff --no-textconv --src-prefix=a/ --dst-prefix=b/ --relative \
        --find-renames --diff-algorithm=myers --inter-hunk-context=0 -O/dev/null \
        --submodule=short --ignore-submodules=none";
    args.split(' ')
        .chain([format])
        .chain(operands.iter().copied())
        .collect()
}

impl Workspace {
    pub async fn diff(&self, caller: &Caller, params: DiffParams) -> Result<DiffResponse> {
        let from = optional_ref("ref1", params.ref1.as_deref())?;
        let to = optional_ref("ref2", params.ref2.as_deref())?;
        let worktree = params.worktree_id.as_ref();
        let mut git = self.git(caller, &params.project_id, worktree).await?;
        let paths = pathspecs("paths", &git.dir, &params.paths, "")?;
        let (paths, base) = (borrowed(&paths), git.base().await?);
        let mut operands = vec![from.unwrap_or(&base)];
        operands.extend(to);
        operands.push("--");
        // A range such as `a..b` is two revisions. Only one alone is compared with the working tree.
        let resolve = [&["rev-parse"], &operands[..]].concat();
        let advice = "ref1 and ref2 must name commits";
        let revisions = git.refusable(&resolve, Code::InvalidParams, advice).await?;
        operands.extend(&paths);
        let mut untracked_files = match revisions.lines().filter(|line| *line != "--").count() {
            1 => git.untracked(&paths).await?,
            _ => Vec::new(),
        };

        let _scratch_index = if params.include_untracked && !untracked_files.is_empty() {
            let skipped = without_repositories(&git.untracked(&[]).await?);
            let copy = git.copy_index().await?;
            git.index = Some(copy.path());
            let add = ["add", "--intent-to-add", "--sparse", "--", "."];
            git.run(&[&add, &borrowed(&skipped)[..]].concat()).await?;
            Some(copy)
        } else {
            None
        };
        let mut response = DiffResponse {
            patch: None,
            counts: git.count_changes(&operands).await?,
            truncated: fit::keep_fitting(&mut untracked_files, caller.payload_bytes / 2),
            untracked_files,
        };
        if !params.stat_only {
            let names = fit::json_len(&response.untracked_files);
            let budget = caller.payload_bytes.saturating_sub(names);
            let asked = params
                .max_bytes
                .map_or(DEFAULT_PATCH_BYTES, NonZeroUsize::get);
            let kept = asked.min(budget);
            let lines = params.context_lines.unwrap_or(3).min(MAX_CONTEXT_LINES);
            let context = format!("--unified={lines}");
            let mut patch = git
                .output(&plain_diff(&context, &operands), kept + 1)
                .await?;
            let cut = patch.len() > kept;
            patch.truncate(kept);
            let (patch, truncated) = fitted_text(&patch, cut, budget);
            response.patch = Some(patch);
            response.truncated |= truncated;
        }
        Ok(response)
    }
}

impl Git<'_> {
    pub(super) async fn count_changes(&self, operands: &[&str]) -> Result<Counts> {
        let (args, mut counts) = (plain_diff("--numstat", operands), Counts::default());
        let numstat = self.refusable(&args, Code::InvalidParams, "git cannot compare these");
        for line in numstat.await?.lines() {
            // A binary file has `-` for its numbers.
            let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
            counts.files_changed += 1;
            counts.insertions += numbers.next().unwrap_or(0);
            counts.deletions += numbers.next().unwrap_or(0);
        }
        Ok(counts)
    }
}
