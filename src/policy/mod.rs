//! What a tenant may do. The owner's policy outranks every server.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::config::{Config, Seconds, ServerConfig, UserPath, any_case};
use crate::protocol::{AgentId, Code, Error, Result};

/// Who decides whether a tool call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approvals {
    /// The server, for calls that the agent would ask a person about.
    Ask,
    /// The server, for every call that the adapter can intercept.
    AskAll,
    /// Nobody: every call runs.
    Allow,
    /// The device's owner, through the local API.
    Owner,
}

/// A `policy` table as written: what is absent comes from the preset.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyConfig {
    #[serde(deserialize_with = "some_approvals")]
    approvals: Option<Approvals>,
    approval_timeout_secs: Option<Seconds>,
    abort_ends_turn: Option<bool>,
    pub allowed_project_roots: Vec<UserPath>,
    allowed_methods: Vec<String>,
    allowed_agents: Vec<String>,
    allow_delete_files: Option<bool>,
    allow_exec: Option<bool>,
    allow_global_skill_install: Option<bool>,
    allow_url_skill_install: bool,
    allow_local_path_skill_install: bool,
    allow_env_reveal: bool,
    allow_device_fs_browse: Option<bool>,
    allow_external_documents: bool,
    max_upload_bytes: Option<u64>,
    deny_path_patterns: Option<Vec<String>>,
}

fn some_approvals<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Approvals>, D::Error> {
    any_case(deserializer).map(Some)
}

impl PolicyConfig {
    /// A failure gives the key at fault and why.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        for pattern in self.deny_path_patterns.iter().flatten() {
            globset::Glob::new(pattern)
                .map_err(|error| ("deny_path_patterns", error.to_string()))?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub approvals: Approvals,
    pub approval_timeout: Duration,
    pub abort_ends_turn: bool,
    pub workspace_root: PathBuf,
    /// Where projects may live, the workspace root included. Symlinks are not resolved.
    pub project_roots: Vec<PathBuf>,
    allowed_methods: Vec<String>,
    allowed_agents: Vec<String>,
}

impl Policy {
    pub fn for_server(config: &Config, server: &ServerConfig) -> Self {
        let root = server
            .workspace_root
            .as_ref()
            .unwrap_or(&config.workspace_root);
        Self::new(&server.policy, root, Approvals::Ask)
    }

    /// The policy of the tenant `local`.
    pub fn for_owner(config: &Config) -> Self {
        let mut policy = Self::new(
            &config.local.policy,
            &config.workspace_root,
            Approvals::Owner,
        );
        policy.project_roots.push(config.local_root());
        policy
    }

    fn new(written: &PolicyConfig, workspace_root: &Path, approvals: Approvals) -> Self {
        let more_roots = written
            .allowed_project_roots
            .iter()
            .map(|root| root.to_path_buf());
        Self {
            approvals: written.approvals.unwrap_or(approvals),
            approval_timeout: written
                .approval_timeout_secs
                .unwrap_or(Seconds::new(1800))
                .duration(),
            abort_ends_turn: written.abort_ends_turn.unwrap_or(true),
            workspace_root: workspace_root.to_path_buf(),
            project_roots: more_roots.chain([workspace_root.to_path_buf()]).collect(),
            allowed_methods: written.allowed_methods.clone(),
            allowed_agents: written.allowed_agents.clone(),
        }
    }

    pub fn check_method(&self, method: &str) -> Result<()> {
        let listed = self
            .allowed_methods
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(method));
        if listed || self.allowed_methods.is_empty() {
            return Ok(());
        }
        Err(denied(format!("the method {method}"), "allowed_methods"))
    }

    /// A listed `hermes` also covers `hermes:work`.
    pub fn check_agent(&self, agent: &AgentId) -> Result<()> {
        let family = agent.split(':').next().unwrap_or_default();
        let covers = |allowed: &String| {
            allowed.eq_ignore_ascii_case(agent) || allowed.eq_ignore_ascii_case(family)
        };
        if self.allowed_agents.is_empty() || self.allowed_agents.iter().any(covers) {
            return Ok(());
        }
        Err(denied(format!("the agent {agent}"), "allowed_agents"))
    }
}

/// A refusal that names the flag that would allow it.
pub fn denied(what: impl std::fmt::Display, flag: &str) -> Error {
    Code::PolicyDenied.because(format!(
        "the device's policy does not allow {what} (see `{flag}`)"
    ))
}
