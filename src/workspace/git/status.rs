//! `project.git.status`

use std::collections::HashMap;

use super::command::Git;
use crate::protocol::git::{FileState, FileStatus, StatusParams, StatusResponse};
use crate::protocol::{Result, fit};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn status(&self, caller: &Caller, params: StatusParams) -> Result<StatusResponse> {
        let worktree = params.worktree_id.as_ref();
        let git = self.git(caller, &params.project_id, worktree).await?;
        let mut status = git.status().await?;
        status.truncated = fit::keep_fitting(&mut status.files, caller.payload_bytes);
        Ok(status)
    }
}

impl Git<'_> {
    pub async fn status(&self) -> Result<StatusResponse> {
        let args = "status --porcelain=v2 --branch -z --untracked-files=normal --ignore-submodules=none --find-renames --ahead-behind -- .";
        let output = self.run(&args.split(' ').collect::<Vec<_>>()).await?;
        Ok(parse(&output, &self.prefix().join("").to_string_lossy()))
    }
}

/// git gives paths from the top of the repository; `prefix` is the project's part of them.
fn parse(output: &str, prefix: &str) -> StatusResponse {
    let mut status = StatusResponse::default();
    let mut positions = HashMap::new();
    let mut records = output.split_terminator('\0');
    while let Some(record) = records.next() {
        let Some((kind, rest)) = record.split_once(' ') else {
            continue;
        };
        let mut columns = rest.chars().map(state);
        let (index, worktree, fields_before_path) = match kind {
            "1" => (columns.next(), columns.next(), 7),
            "2" => {
                let _old_path = records.next();
                (columns.next(), columns.next(), 8)
            }
            "u" => (Some(FileState::Modified), Some(FileState::Modified), 9),
            "?" => (Some(FileState::Untracked), Some(FileState::Untracked), 0),
            _ => {
                read_header(rest, &mut status);
                continue;
            }
        };
        let path = rest.splitn(fields_before_path + 1, ' ').last();
        let (Some(path), Some(index), Some(worktree)) = (path, index, worktree) else {
            continue;
        };
        // A file that left the index but not the disk is reported twice.
        let at = *positions.entry(path).or_insert(status.files.len());
        match status.files.get_mut(at) {
            Some(earlier) => earlier.worktree = worktree,
            None => status.files.push(FileStatus {
                path: path.strip_prefix(prefix).unwrap_or(path).into(),
                index,
                worktree,
            }),
        }
    }
    status.is_clean = status.files.is_empty();
    status
}

fn read_header(header: &str, status: &mut StatusResponse) {
    match header.split_once(' ') {
        Some(("branch.head", "(detached)")) => status.branch = "HEAD".into(),
        Some(("branch.head", name)) => status.branch = name.into(),
        Some(("branch.upstream", name)) => status.upstream = Some(name.into()),
        Some(("branch.ab", counts)) => {
            let mut counts = counts.split(" -").map(|count| count.parse().ok());
            (status.ahead, status.behind) = (counts.next().flatten(), counts.next().flatten());
        }
        _ => {}
    }
}

fn state(letter: char) -> FileState {
    match letter {
        '.' => FileState::Unmodified,
        'A' => FileState::Added,
        'D' => FileState::Deleted,
        'R' => FileState::Renamed,
        'C' => FileState::Copied,
        _ => FileState::Modified,
    }
}
