//! What the service runs, and in which environment. A service gets none of the shell's.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use super::{Result, ServiceError};
use crate::config::Config;

/// Variables that hold no secret, and that the daemon or an agent needs to find its files.
const CARRIED: [&str; 23] = [
    "HOME",
    "USER",
    "SHELL",
    "LANG",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "HERMES_HOME",
    "OPENCLAW_CONFIG_PATH",
    "OPENCLAW_GATEWAY_PORT",
    "OPENCLAW_HOME",
    "OPENCLAW_PROFILE",
    "OPENCLAW_STATE_DIR",
    "OPENCODE_CONFIG",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "NO_PROXY",
    "no_proxy",
];

/// Carried unless they hold a password.
const PROXIES: [&str; 6] = [
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
];

/// Never carried: any process of the user can ask the manager for a service's environment.
const AGENT_LOGINS: [&str; 10] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
    "OPENCLAW_GATEWAY_PASSWORD",
    "OPENCLAW_GATEWAY_TOKEN",
    "OPENROUTER_API_KEY",
];

const SYSTEM_DIRECTORIES: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// What stopping may take beyond the turns' grace: ending the agents, and the last commit.
const STOP_MARGIN_SECS: u64 = 20;

pub struct Definition {
    pub(super) program: String,
    pub(super) args: Vec<String>,
    pub(super) environment: BTreeMap<&'static str, String>,
    pub(super) stop_seconds: u64,
}

impl Definition {
    /// The service that runs this binary on `config`, as it would run in this shell.
    pub fn new(config: &Config) -> Result<Self> {
        let mut args = Vec::new();
        if config.path.exists() {
            args = vec!["--config".into(), text("the config's path", &config.path)?];
        }
        let mut environment = BTreeMap::from([("PATH", search_path(config)?)]);
        let proxies = PROXIES.into_iter().filter(|name| !has_password(name));
        for name in CARRIED.into_iter().chain(proxies) {
            if let Some(value) = env::var_os(name) {
                environment.insert(name, text(name, value)?);
            }
        }
        Ok(Self {
            program: text("the program's path", program()?)?,
            args,
            environment,
            stop_seconds: u64::from(config.shutdown_grace_secs) + STOP_MARGIN_SECS,
        })
    }
}

/// The variables of this shell that the service will miss: each as a complaint and its fix.
pub fn variables_left_behind(config: &Config) -> Vec<(String, String)> {
    let keys = config.servers.iter().filter_map(|server| {
        let fix = format!(
            "give the server {} a `device_key_file` instead",
            server.name
        );
        Some((server.device_key_env.as_deref()?, fix))
    });
    let is_configured = |name: &str| {
        config
            .agents
            .iter()
            .any(|agent| agent.env.contains_key(name))
    };
    let logins = AGENT_LOGINS
        .into_iter()
        .filter(|name| env::var_os(name).is_some() && !is_configured(name))
        .map(|name| {
            (
                name,
                "if an agent needs it, put it in that agent's `env`".into(),
            )
        });
    let proxies = PROXIES
        .into_iter()
        .filter(|name| has_password(name))
        .map(|name| {
            (
                name,
                "it holds a password, so set it in the service manager".into(),
            )
        });
    let missing = keys.chain(logins).chain(proxies);
    missing
        .map(|(name, fix)| (format!("{name} is not passed to the service"), fix))
        .collect()
}

fn has_password(proxy: &str) -> bool {
    env::var(proxy).is_ok_and(|url| url.contains('@'))
}

/// This binary, by its name on `PATH` if it has one: a package manager's link outlives upgrades.
fn program() -> Result<PathBuf> {
    let real = env::current_exe()
        .and_then(|path| path.canonicalize())
        .map_err(|source| ServiceError::File {
            path: "phonond".into(),
            source,
        })?;
    let named = which::which_global("phonond").ok().filter(|named| {
        named.is_absolute() && named.canonicalize().is_ok_and(|target| target == real)
    });
    Ok(named.unwrap_or(real))
}

/// The shell's `PATH`, since agents run the user's tools, and then what must not go missing.
fn search_path(config: &Config) -> Result<String> {
    let shell = env::var_os("PATH").unwrap_or_default();
    // A version manager may reach `node`, and the agents beside it, by a link that dies with the shell.
    let node = which::which_global("node").ok();
    let node = node.and_then(|node| node.canonicalize().ok());
    // An agent that npm installed finds its `node` beside it.
    let agents = config.agents.iter().map(|agent| agent.program().into());
    let programs = node.into_iter().chain(agents);
    let mut seen = HashSet::new();
    let directories: Vec<_> = env::split_paths(&shell)
        .chain(programs.filter_map(|program: PathBuf| program.parent().map(PathBuf::from)))
        .chain(SYSTEM_DIRECTORIES.map(PathBuf::from))
        .filter(|directory| directory.is_absolute() && seen.insert(directory.clone()))
        .map(|directory| text("PATH", directory))
        .collect::<Result<_>>()?;
    Ok(directories.join(":"))
}

fn text(what: &str, value: impl Into<OsString>) -> Result<String> {
    let text = value.into().into_string().ok();
    text.filter(|text| !text.contains(char::is_control))
        .ok_or_else(|| ServiceError::Unwritable {
            what: what.to_owned(),
            why: "it holds a control character, or is not UTF-8",
        })
}
