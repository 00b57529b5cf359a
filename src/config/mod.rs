//! The config file: every key, its default, and the checks that serde cannot make.

mod agent;
mod load;
pub mod policy;
mod server;
mod tenant_policy;
mod values;

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

pub use agent::{AgentConfig, AgentKind};
use load::Problem;
pub use load::{ConfigError, default_path};
pub use server::{ServerConfig, TenantLimits, is_loopback, public_url};
pub use values::{Count, Seconds, UserPath, any_case};

use crate::config::policy::PolicyConfig;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that was read, or would have been had it existed.
    #[serde(skip)]
    pub path: PathBuf,
    pub device_id: String,
    pub data_dir: UserPath,
    pub workspace_root: UserPath,
    pub detect_agents: bool,
    pub discovery_interval_secs: Seconds,
    pub turn_idle_timeout_secs: Seconds,
    pub shutdown_grace_secs: u32,
    pub unattended_secs: Seconds,
    pub retention_days: u32,
    pub max_idle_agents: usize,
    pub idle_agent_secs: Seconds,
    pub max_sessions: Count,
    pub max_running_turns: Count,
    pub max_queued_turns: usize,
    pub log: LogConfig,
    pub http: HttpConfig,
    pub notify: NotifyConfig,
    pub local: LocalConfig,
    pub servers: Vec<ServerConfig>,
    pub agents: Vec<AgentConfig>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            path: PathBuf::new(),
            device_id: rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .into_owned(),
            data_dir: load::default_data_dir().into(),
            workspace_root: PathBuf::from("~/phonon-projects").into(),
            detect_agents: true,
            discovery_interval_secs: Seconds::new(60),
            turn_idle_timeout_secs: Seconds::new(1800),
            shutdown_grace_secs: 10,
            unattended_secs: Seconds::new(600),
            retention_days: 30,
            max_idle_agents: 8,
            idle_agent_secs: Seconds::new(1800),
            max_sessions: Count::new(50_000),
            max_running_turns: Count::new(512),
            max_queued_turns: 50_000,
            log: LogConfig::default(),
            http: HttpConfig::default(),
            notify: NotifyConfig::default(),
            local: LocalConfig::default(),
            servers: Vec::new(),
            agents: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    #[serde(deserialize_with = "any_case")]
    pub level: LogLevel,
    #[serde(deserialize_with = "any_case")]
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    pub enabled: bool,
    pub listen: SocketAddr,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub token: Option<SecretString>,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            listen: (Ipv4Addr::LOCALHOST, 4319).into(),
            token: None,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NotifyConfig {
    /// A program and its arguments. Empty for none.
    pub command: Vec<String>,
    pub timeout_secs: Seconds,
}

impl Default for NotifyConfig {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            timeout_secs: Seconds::new(30),
        }
    }
}

/// Settings of the built-in tenant `local`.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct LocalConfig {
    pub policy: PolicyConfig,
}

impl Config {
    pub fn scratch_project(&self) -> PathBuf {
        self.local_root().join("scratch")
    }

    /// The root of the owner's `scratch` project, which no server's workspace holds.
    pub fn local_root(&self) -> PathBuf {
        self.data_dir.join("workspace")
    }

    /// Variables that hold the daemon's own secrets, which no child may inherit.
    pub fn secret_variables(&self) -> Vec<String> {
        self.servers
            .iter()
            .filter_map(|server| server.device_key_env.clone())
            .collect()
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut UserPath> {
        [&mut self.data_dir, &mut self.workspace_root]
            .into_iter()
            .chain(self.local.policy.paths())
            .chain(self.servers.iter_mut().flat_map(ServerConfig::paths))
            .chain(self.agents.iter_mut().filter_map(AgentConfig::command_path))
    }

    fn check(&self) -> Result<(), Problem> {
        if self.device_id.trim().is_empty() {
            return Err(Problem::new("device_id", "must not be empty"));
        }
        if !self.http.listen.ip().is_loopback() {
            return Err(Problem::new(
                "http.listen",
                "must be a loopback address, such as 127.0.0.1:4319",
            ));
        }
        let is_blank = |token: &SecretString| token.expose_secret().trim().is_empty();
        if self.http.token.as_ref().is_some_and(is_blank) {
            return Err(Problem::new(
                "http.token",
                "must not be empty; leave it out to have one generated",
            ));
        }
        self.local
            .policy
            .check()
            .map_err(|(key, why)| Problem::new(key, why).under("local.policy"))?;
        let mut names = HashSet::new();
        for (index, server) in self.servers.iter().enumerate() {
            let table = format!("servers[{index}]");
            server.check().map_err(|problem| problem.under(&table))?;
            if !names.insert(server.name.to_lowercase()) {
                return Err(Problem::new("name", "another server has this name").under(&table));
            }
        }
        let mut ids = HashSet::new();
        for (index, agent) in self.agents.iter().enumerate() {
            let table = format!("agents[{index}]");
            agent.check().map_err(|problem| problem.under(&table))?;
            if !ids.insert(agent.id()) {
                return Err(Problem::new("id", "another agent has this id").under(&table));
            }
        }
        Ok(())
    }
}
