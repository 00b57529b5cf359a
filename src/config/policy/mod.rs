//! What a tenant may do. The owner's policy outranks every server.

mod back_doors;
pub mod commands;
mod paths;
mod sandbox;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

pub use back_doors::{command_holders, hijacks_programs, holds_commands};
use commands::CommandPattern;
use paths::DenyList;
pub use paths::{confine, from_home, resolve};
pub(super) use sandbox::SandboxMode;

use super::values::{Seconds, UserPath, any_case};
use crate::protocol::usage::WhenLimited;
use crate::protocol::{AgentId, Code, Error, Result};

/// Who decides whether a tool call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

/// Something that one `allow_*` flag switches on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    DeleteFiles,
    Exec,
    GlobalSkillInstall,
    UrlSkillInstall,
    LocalPathSkillInstall,
    EnvReveal,
    DeviceFsBrowse,
    Adopt,
    Clone,
}

impl Permission {
    fn flag(self) -> &'static str {
        match self {
            Self::DeleteFiles => "allow_delete_files",
            Self::Exec => "allow_exec",
            Self::GlobalSkillInstall => "allow_global_skill_install",
            Self::UrlSkillInstall => "allow_url_skill_install",
            Self::LocalPathSkillInstall => "allow_local_path_skill_install",
            Self::EnvReveal => "allow_env_reveal",
            Self::DeviceFsBrowse => "allow_device_fs_browse",
            Self::Adopt => "allow_adopt",
            Self::Clone => "allow_clone",
        }
    }
}

/// A `policy` table as written: what is absent comes from the preset.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PolicyConfig {
    #[serde(deserialize_with = "some_approvals")]
    pub(super) approvals: Option<Approvals>,
    approval_timeout_secs: Option<Seconds>,
    abort_ends_turn: Option<bool>,
    require_verdict: Option<bool>,
    #[serde(deserialize_with = "any_case")]
    pub(super) sandbox: SandboxMode,
    sandbox_readable: Vec<UserPath>,
    sandbox_writable: Vec<UserPath>,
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
    allow_adopt: Option<bool>,
    allow_clone: Option<bool>,
    allow_commands: Vec<CommandPattern>,
    deny_commands: Vec<CommandPattern>,
    #[serde(deserialize_with = "any_case")]
    when_limited: WhenLimited,
    max_daily_cost_usd: Option<f64>,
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
    /// Checks what serde cannot. A failure gives the key at fault and why.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        for pattern in self.deny_path_patterns.iter().flatten() {
            paths::glob(pattern).map_err(|error| ("deny_path_patterns", error.to_string()))?;
        }
        if (self.max_daily_cost_usd).is_some_and(|cost| !cost.is_finite() || cost < 0.0) {
            return Err(("max_daily_cost_usd", "must be 0 or more".into()));
        }
        Ok(())
    }

    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut UserPath> {
        [
            &mut self.allowed_project_roots,
            &mut self.sandbox_readable,
            &mut self.sandbox_writable,
        ]
        .into_iter()
        .flatten()
    }

    /// `trusted` is the `trust_local` preset. With a sandbox, no default reaches past it.
    fn permissions(&self, trusted: bool) -> Vec<Permission> {
        use Permission::*;
        let is_open = self.sandbox == SandboxMode::Off;
        let flags = [
            (DeleteFiles, self.allow_delete_files.unwrap_or(trusted)),
            (Exec, self.allow_exec.unwrap_or(trusted)),
            (
                GlobalSkillInstall,
                self.allow_global_skill_install
                    .unwrap_or(trusted && is_open),
            ),
            (UrlSkillInstall, self.allow_url_skill_install),
            (LocalPathSkillInstall, self.allow_local_path_skill_install),
            (EnvReveal, self.allow_env_reveal),
            (
                DeviceFsBrowse,
                self.allow_device_fs_browse.unwrap_or(is_open),
            ),
            (Adopt, self.allow_adopt.unwrap_or(trusted)),
            (Clone, self.allow_clone.unwrap_or(trusted)),
        ];
        flags
            .into_iter()
            .filter_map(|(permission, on)| on.then_some(permission))
            .collect()
    }
}

/// The paths that are closed to every tenant, whatever its policy says.
#[derive(Clone, Debug)]
pub(super) struct DevicePaths {
    /// The workspace roots of every tenant, none of which may become a project.
    pub roots: Vec<PathBuf>,
    /// The daemon's config file, key files and data directory.
    pub own: Vec<PathBuf>,
    pub data_dir: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub approvals: Approvals,
    pub approval_timeout: Duration,
    pub abort_ends_turn: bool,
    /// Whether an answer to a hook needs an `action`. None leaves that to what the server has shown.
    pub require_verdict: Option<bool>,
    pub workspace_root: PathBuf,
    /// Where projects may live, the workspace root included. Symlinks are not resolved.
    pub project_roots: Vec<PathBuf>,
    /// The owner's roots, each of which may itself be a project.
    pub(super) whole_roots: Vec<PathBuf>,
    /// Where a worktree goes when there is no room beside its project. Only the owner has one.
    pub spare_root: Option<PathBuf>,
    pub allow_external_documents: bool,
    pub max_upload_bytes: Option<u64>,
    pub allow_commands: Vec<CommandPattern>,
    pub deny_commands: Vec<CommandPattern>,
    pub when_limited: WhenLimited,
    pub max_daily_cost_usd: Option<f64>,
    pub sandbox_readable: Vec<PathBuf>,
    pub sandbox_writable: Vec<PathBuf>,
    sandbox: SandboxMode,
    permissions: Vec<Permission>,
    allowed_methods: Vec<String>,
    allowed_agents: Vec<String>,
    device: DevicePaths,
    deny_list: DenyList,
}

impl Policy {
    /// `approvals` and `trusted` are the preset, which `written` outranks.
    pub(super) fn new(
        written: &PolicyConfig,
        workspace_root: &Path,
        device: DevicePaths,
        approvals: Approvals,
        trusted: bool,
    ) -> Self {
        let plain = |paths: &[UserPath]| paths.iter().map(|path| path.to_path_buf()).collect();
        Self {
            approvals: written.approvals.unwrap_or(approvals),
            approval_timeout: written
                .approval_timeout_secs
                .unwrap_or(Seconds::new(1800))
                .duration(),
            abort_ends_turn: written.abort_ends_turn.unwrap_or(true),
            require_verdict: written.require_verdict,
            workspace_root: workspace_root.to_path_buf(),
            project_roots: [
                plain(&written.allowed_project_roots),
                vec![workspace_root.into()],
            ]
            .concat(),
            whole_roots: Vec::new(),
            spare_root: None,
            allowed_methods: written.allowed_methods.clone(),
            allowed_agents: written.allowed_agents.clone(),
            allow_external_documents: written.allow_external_documents,
            max_upload_bytes: written.max_upload_bytes,
            allow_commands: written.allow_commands.clone(),
            deny_commands: written.deny_commands.clone(),
            when_limited: written.when_limited,
            max_daily_cost_usd: written.max_daily_cost_usd,
            sandbox_readable: plain(&written.sandbox_readable),
            sandbox_writable: plain(&written.sandbox_writable),
            sandbox: written.sandbox,
            permissions: written.permissions(trusted),
            device,
            deny_list: DenyList::new(written.deny_path_patterns.clone()),
        }
    }

    pub fn allows(&self, permission: Permission) -> bool {
        self.permissions.contains(&permission)
    }

    pub fn require(&self, permission: Permission, what: impl std::fmt::Display) -> Result<()> {
        if self.allows(permission) {
            return Ok(());
        }
        Err(denied(what, permission.flag()))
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

    pub fn check_agent(&self, agent: &AgentId) -> Result<()> {
        if self.allowed_agents.is_empty() || agent.is_among(&self.allowed_agents) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    /// The policy of a server with these settings, on a device that lives in `directory`.
    pub(super) fn policy(directory: &Path, settings: &str) -> Policy {
        let text = format!(
            "data_dir = 'data'\nworkspace_root = 'projects'\n[[servers]]\nname = 'a'\nurl = 'wss://a'\ndevice_key_file = 'key'\n{settings}"
        );
        let config = Config::parse(&text, &directory.join("config.toml")).unwrap();
        Policy::for_server(&config, &config.servers[0])
    }

    #[test]
    fn a_written_flag_outranks_the_preset() {
        use Permission::*;
        let granted = |settings| policy(Path::new("/device"), settings).permissions;
        assert_eq!(granted(""), [DeviceFsBrowse]);
        assert_eq!(
            granted("trust_local = true"),
            [
                DeleteFiles,
                Exec,
                GlobalSkillInstall,
                DeviceFsBrowse,
                Adopt,
                Clone
            ]
        );
        assert_eq!(
            granted("trust_local = true\npolicy = { allow_exec = false, allow_env_reveal = true }"),
            [
                DeleteFiles,
                GlobalSkillInstall,
                EnvReveal,
                DeviceFsBrowse,
                Adopt,
                Clone
            ]
        );
    }
}
