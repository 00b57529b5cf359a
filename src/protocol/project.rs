//! `project.*`

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{ProjectId, SessionId, Time, WorktreeId};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub project_id: ProjectId,
    pub name: String,
    pub path: PathBuf,
    pub git: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    pub created_at: Time,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CreateParams {
    pub name: String,
    pub path: Option<PathBuf>,
    pub git: Option<bool>,
    pub remote: Option<String>,
    #[serde(default)]
    pub clone: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct GetParams {
    pub project_id: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ProjectResponse {
    pub project: Project,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListResponse {
    pub projects: Vec<Project>,
    /// Our extension: the list was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WhenActive {
    #[default]
    Reject,
    Cascade,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RemoveParams {
    pub project_id: String,
    #[serde(default)]
    pub delete_files: bool,
    #[serde(default)]
    pub when_active_sessions: WhenActive,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RemoveResponse {
    pub project_id: ProjectId,
    pub removed: bool,
    pub files_deleted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terminated_sessions: Vec<SessionId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    pub worktree_id: WorktreeId,
    pub project_id: String,
    pub path: PathBuf,
    pub branch: String,
    pub is_primary: bool,
    pub created_at: Time,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WorktreeCreateParams {
    pub project_id: String,
    pub base_branch: String,
    pub new_branch: Option<String>,
    pub path: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorktreeResponse {
    pub worktree: Worktree,
}

/// A project as the owner sees it: registered, or only worked in.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Directory {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<ProjectId>,
    pub name: String,
    pub path: PathBuf,
    pub open_sessions: u32,
    pub worktrees: Vec<ListedWorktree>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListedWorktree {
    pub worktree_id: WorktreeId,
    pub path: PathBuf,
    pub branch: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Directories {
    pub projects: Vec<Directory>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorktreeListResponse {
    pub worktrees: Vec<Worktree>,
    /// Our extension: the list was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WorktreeRemoveParams {
    pub project_id: String,
    pub worktree_id: WorktreeId,
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WorktreeRemoveResponse {
    pub worktree_id: WorktreeId,
    pub removed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub affected_sessions: Vec<SessionId>,
    /// Our extension: the branch that was made for commits that no ref held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rescued_branch: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ExecParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub timeout_ms: Option<u32>,
    pub max_output_bytes: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ExecResponse {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    pub duration_ms: u128,
    pub truncated: bool,
}
