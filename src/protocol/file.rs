//! `file.*`

use std::num::NonZeroUsize;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde::{Deserialize, Serialize};

use super::{Time, WorktreeId};

/// Line breaks, which the `base64` command writes, are ignored, and padding is optional.
pub fn decode_base64(mut text: String) -> Result<Vec<u8>, base64::DecodeError> {
    text.retain(|character| !character.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT.decode(text)
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Utf8,
    Base64,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReadParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub path: String,
    #[serde(default)]
    pub encoding: Encoding,
    pub max_bytes: Option<NonZeroUsize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReadResponse {
    pub path: String,
    pub encoding: Encoding,
    pub data: String,
    pub size_bytes: u64,
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WriteParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub path: String,
    #[serde(default)]
    pub encoding: Encoding,
    pub data: String,
    pub overwrite: Option<bool>,
    pub create_dirs: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WriteResponse {
    pub path: String,
    pub size_bytes: usize,
    pub written: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Directory,
    Symlink,
    Other,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub path: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub size_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_at: Option<Time>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ListParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub path: Option<String>,
    #[serde(default)]
    pub recursive: bool,
    pub limit: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListResponse {
    pub path: String,
    pub entries: Vec<Entry>,
    pub truncated: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StatParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub path: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StatResponse {
    pub stat: Entry,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct MkdirParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub path: String,
    pub recursive: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MkdirResponse {
    pub path: String,
    pub created: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeleteParams {
    pub project_id: String,
    pub worktree_id: Option<WorktreeId>,
    pub path: String,
    #[serde(default)]
    pub recursive: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DeleteResponse {
    pub path: String,
    pub deleted: bool,
}
