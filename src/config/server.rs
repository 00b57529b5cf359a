//! A `[[servers]]` entry.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::{Host, Url};

use super::{Config, ConfigError, Count, Problem, Seconds, UserPath};
use crate::config::policy::PolicyConfig;
use crate::protocol::TenantName;

/// Below this, an event's envelope could leave no room for its content.
const MIN_FRAME_BYTES: usize = 4096;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    pub name: TenantName,
    pub url: Url,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    device_key: Option<SecretString>,
    pub device_key_file: Option<UserPath>,
    pub device_key_env: Option<String>,
    pub expected_tenant_id: Option<String>,
    #[serde(default)]
    pub allow_insecure: bool,
    pub ca_file: Option<UserPath>,
    pub workspace_root: Option<UserPath>,
    #[serde(default)]
    pub trust_local: bool,
    #[serde(default)]
    pub policy: PolicyConfig,
    ping_interval_secs: Option<Seconds>,
    connect_timeout_secs: Option<Seconds>,
    max_frame_bytes: Option<usize>,
    outbox_max_bytes: Option<Count>,
    max_deliveries: Option<u8>,
    retention_days: Option<u32>,
    turn_idle_timeout_secs: Option<Seconds>,
    max_sessions: Option<Count>,
    max_running_turns: Option<Count>,
    max_queued_turns: Option<usize>,
}

/// A server's URL without the password or query that it may carry.
pub fn public_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// A tenant's limits, with the defaults filled in.
#[derive(Clone, Debug)]
pub struct TenantLimits {
    pub max_frame_bytes: usize,
    pub outbox_max_bytes: usize,
    /// 0 means no limit.
    pub max_deliveries: usize,
    pub retention: Duration,
    pub turn_idle_timeout: Duration,
    pub max_sessions: usize,
    pub max_running_turns: usize,
    pub max_queued_turns: usize,
}

impl TenantLimits {
    /// The limits of `server`, or of the owner without one.
    pub fn new(config: &Config, server: Option<&ServerConfig>) -> Self {
        let days = server
            .and_then(|s| s.retention_days)
            .unwrap_or(config.retention_days);
        let silence = server
            .and_then(|s| s.turn_idle_timeout_secs)
            .unwrap_or(config.turn_idle_timeout_secs);
        Self {
            max_frame_bytes: server.and_then(|s| s.max_frame_bytes).unwrap_or(1_000_000),
            outbox_max_bytes: server
                .and_then(|s| s.outbox_max_bytes)
                .map_or(1 << 30, Count::get),
            max_deliveries: server.and_then(|s| s.max_deliveries).unwrap_or(5).into(),
            retention: Duration::from_hours(24 * u64::from(days)),
            turn_idle_timeout: silence.duration(),
            max_sessions: server
                .and_then(|s| s.max_sessions)
                .map_or(20_000, Count::get),
            max_running_turns: server
                .and_then(|s| s.max_running_turns)
                .map_or(256, Count::get),
            max_queued_turns: server.and_then(|s| s.max_queued_turns).unwrap_or(10_000),
        }
    }

    /// What a payload may take of a frame, leaving room for ids and the JSON-RPC envelope.
    pub fn payload_bytes(&self) -> usize {
        self.max_frame_bytes - MIN_FRAME_BYTES / 2
    }

    /// What a whole stored event may take, leaving room for the JSON-RPC envelope alone.
    pub fn event_bytes(&self) -> usize {
        self.max_frame_bytes - 256
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl ServerConfig {
    pub fn ping_interval(&self) -> Duration {
        self.ping_interval_secs
            .unwrap_or(Seconds::new(20))
            .duration()
    }

    /// The deadline of the dial, and again of the hello.
    pub fn connect_timeout(&self) -> Duration {
        self.connect_timeout_secs
            .unwrap_or(Seconds::new(15))
            .duration()
    }

    /// The server that this tenant's data belongs to. Two ports are two servers.
    pub fn host(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        self.url
            .port()
            .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    /// Read at each dial, so that a key file can be rotated under a running daemon. Blocks.
    pub fn device_key(&self) -> Result<Option<SecretString>, ConfigError> {
        let key = if let Some(file) = &self.device_key_file {
            std::fs::read_to_string(&**file).map_err(|source| ConfigError::Unreadable {
                path: file.to_path_buf(),
                source,
            })?
        } else if let Some(name) = &self.device_key_env {
            std::env::var(name).map_err(|_| ConfigError::MissingVariable(name.clone()))?
        } else {
            return Ok(self.device_key.clone());
        };
        Ok(Some(key.trim_start_matches('\u{feff}').trim().into()))
    }

    /// Whether a connection made with `other` is the one that these settings ask for.
    pub fn same_link(&self, other: &Self) -> bool {
        fn link(server: &ServerConfig) -> impl PartialEq {
            let key = server.device_key.as_ref().map(ExposeSecret::expose_secret);
            let credentials = (key, &server.device_key_file, &server.device_key_env);
            let identity = (&server.url, &server.expected_tenant_id, &server.ca_file);
            (
                identity,
                credentials,
                server.ping_interval_secs,
                server.connect_timeout_secs,
            )
        }
        link(self) == link(other)
    }

    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut UserPath> {
        [
            &mut self.device_key_file,
            &mut self.ca_file,
            &mut self.workspace_root,
        ]
        .into_iter()
        .flatten()
        .chain(self.policy.paths())
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        let keys = [
            self.device_key.is_some(),
            self.device_key_file.is_some(),
            self.device_key_env.is_some(),
        ];
        let (key, why) = if self.name.trim().is_empty() {
            ("name", "must not be empty".into())
        } else if self.name.is_local() {
            ("name", "`local` is reserved for the device's owner".into())
        } else if !matches!(self.url.scheme(), "ws" | "wss") {
            ("url", "must start with wss:// or ws://".into())
        } else if self.url.scheme() == "ws" && !self.is_loopback() && !self.allow_insecure {
            (
                "url",
                "ws:// is for loopback only: use wss://, or set allow_insecure = true".into(),
            )
        } else if keys.into_iter().filter(|&given| given).count() > 1 {
            let key = if self.device_key_env.is_some() {
                "device_key_env"
            } else {
                "device_key_file"
            };
            (
                key,
                "give only one of device_key, device_key_file and device_key_env".into(),
            )
        } else if self
            .max_frame_bytes
            .is_some_and(|bytes| bytes < MIN_FRAME_BYTES)
        {
            (
                "max_frame_bytes",
                format!("must be at least {MIN_FRAME_BYTES}"),
            )
        } else {
            return self
                .policy
                .check()
                .map_err(|(key, why)| Problem::new(key, why).under("policy"));
        };
        Err(Problem::new(key, why))
    }
}
