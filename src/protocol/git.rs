//! `project.git.*`

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::WorktreeId;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CommitParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub message: String,
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub allow_empty: bool,
    pub author: Option<Author>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Author {
    pub name: String,
    pub email: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CommitResponse {
    pub commit_sha: String,
    pub files_changed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insertions: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletions: Option<u64>,
    /// Our extension: the rebase that this commit continued has stopped at these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflict_files: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    #[default]
    Merge,
    Squash,
    Rebase,
    FfOnly,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct MergeParams {
    pub project_id: String,
    pub source_branch: String,
    pub target_branch: Option<String>,
    #[serde(default)]
    pub strategy: Strategy,
    pub message: Option<String>,
    pub abort_on_conflict: Option<bool>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct MergeResponse {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_sha: Option<String>,
    pub merge_commit_created: bool,
    pub has_conflict: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflict_files: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub aborted: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DiffParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub ref1: Option<String>,
    pub ref2: Option<String>,
    #[serde(default)]
    pub paths: Vec<String>,
    pub context_lines: Option<u32>,
    #[serde(default)]
    pub stat_only: bool,
    #[serde(default)]
    pub include_untracked: bool,
    pub max_bytes: Option<NonZeroUsize>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub files_changed: u64,
    pub insertions: u64,
    pub deletions: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DiffResponse {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untracked_files: Vec<String>,
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct LogParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub branch: Option<String>,
    pub limit: Option<u32>,
    pub since: Option<String>,
    pub until: Option<String>,
    #[serde(default)]
    pub paths: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    pub sha: String,
    pub short_sha: String,
    pub author: String,
    pub email: String,
    pub timestamp: String,
    pub subject: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body: String,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LogResponse {
    pub commits: Vec<Commit>,
    /// Our extension: the reply was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PushParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub branch: String,
    pub remote: Option<String>,
    #[serde(default)]
    pub force: bool,
    pub set_upstream: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PushResponse {
    pub pushed: bool,
    pub remote: String,
    pub branch: String,
    pub commits_pushed: u64,
    pub remote_head: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FetchParams {
    pub project_id: String,
    pub remote: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FetchResponse {
    pub fetched: bool,
    pub remote: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PullParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub remote: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PullResponse {
    pub head: String,
    pub commits_pulled: u64,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StatusParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    Unmodified,
    Modified,
    Added,
    Deleted,
    Renamed,
    Copied,
    Untracked,
}

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileStatus {
    pub path: String,
    pub index: FileState,
    pub worktree: FileState,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StatusResponse {
    pub branch: String,
    pub is_clean: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ahead: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
    pub files: Vec<FileStatus>,
    /// Our extension: `files` was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeleteBranchParams {
    pub project_id: String,
    pub branch: String,
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeleteBranchResponse {
    pub branch: String,
    pub deleted: bool,
    pub was_merged: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub affected_worktrees: Vec<WorktreeId>,
}
