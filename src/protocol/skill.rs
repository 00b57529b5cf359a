//! `skill.*`

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::session::SkillScope;
use super::{AgentId, Error, Time};

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub name: String,
    pub agent: AgentId,
    pub scope: SkillScope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub hash: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub compatible_agents: Vec<String>,
    pub source_trusted: bool,
    pub installed_path: PathBuf,
    pub installed_at: Time,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    tag = "kind",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Source {
    Inline {
        #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
        files: InlineFiles,
    },
    Archive {
        format: ArchiveFormat,
        content_base64: String,
        sha256: Option<String>,
        size_bytes: Option<NonZeroUsize>,
    },
    LocalPath {
        path: PathBuf,
    },
    Url {
        url: String,
        sha256: Option<String>,
    },
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum ArchiveFormat {
    #[serde(rename = "tar.gz")]
    TarGz,
}

/// Each path with its text, in the order in which they were read, since the hash depends on it.
pub struct InlineFiles(pub Vec<(String, String)>);

impl InlineFiles {
    /// Reads them from the very text of the params: a `serde_json::Value` has sorted them.
    pub fn as_sent(params: &RawValue) -> super::Result<Self> {
        #[derive(Deserialize)]
        struct Params {
            source: Inline,
        }
        #[derive(Deserialize)]
        struct Inline {
            files: InlineFiles,
        }
        let params: Params = serde_json::from_str(params.get()).map_err(Error::invalid)?;
        Ok(params.source.files)
    }
}

impl<'de> Deserialize<'de> for InlineFiles {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for InlineFiles {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`files` to map each path to its text")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((path, text)) = members.next_entry::<String, Option<String>>()? {
            self.0.extend(text.map(|text| (path, text)));
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub agent: AgentId,
    pub name: String,
    pub scope: SkillScope,
    pub project_id: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InstallParams {
    pub agent: AgentId,
    pub name: String,
    pub scope: SkillScope,
    pub project_id: Option<String>,
    pub source: Source,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct InstallResponse {
    pub skill: Skill,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UninstallResponse {
    pub agent: AgentId,
    pub name: String,
    pub scope: SkillScope,
    pub uninstalled: bool,
}

/// Of `skill.list` and `skill.dirs`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct FilterParams {
    pub agent: Option<AgentId>,
    pub scope: Option<SkillScope>,
    pub project_id: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListResponse {
    pub skills: Vec<Skill>,
    /// Our extension: the list was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Directory {
    pub name: String,
    pub scope: SkillScope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    pub root_path: PathBuf,
    pub path: PathBuf,
    pub exists: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DirsResponse {
    pub directories: Vec<Directory>,
    /// Our extension: the list was cut to fit a frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}
