//! `project.*`

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{ProjectId, Time};

#[derive(Clone, Debug, Serialize)]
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
pub struct CreateParams {
    pub name: String,
    pub path: Option<PathBuf>,
    pub git: Option<bool>,
    pub remote: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GetParams {
    pub project_id: String,
}

#[derive(Serialize)]
pub struct ProjectResponse {
    pub project: Project,
}

#[derive(Serialize)]
pub struct ListResponse {
    pub projects: Vec<Project>,
}
