//! Which of the shell's variables the service gets.
//!
//! Any process of the user can ask the manager for a service's environment, so only names that are
//! known to hold no secret are carried. Whatever else may change an agent or git is named instead.
//! Each list holds glob patterns.

use std::env;
use std::ffi::OsString;

use globset::{Glob, GlobSet};

use crate::config::Config;

/// These describe one terminal, or one run of an agent or of git.
const IGNORED: &str = "
    CLAUDE_CODE_{ENTRYPOINT,SESSION_ID,SSE_PORT} CODEX_{SANDBOX*,THREAD_ID} GEMINI_CLI GEMINI_CLI_IDE_*
    OPENCLAW_SHELL OPENCODE_PID {AWS,GH,GIT}_PAGER GIT_{EDITOR,PS1_*}";

const CARRIED: &str = "
    HOME USER LOGNAME SHELL LANG LC_{ALL,CTYPE} TZ TZDIR XDG_{CACHE,CONFIG,DATA,STATE}_HOME
    {ALL,HTTP,HTTPS,NO}_PROXY {all,http,https,no}_proxy
    NODE_EXTRA_CA_CERTS SSL_CERT_{DIR,FILE} {AWS,CURL,REQUESTS}_CA_BUNDLE
    SSH_AUTH_SOCK GNUPGHOME EMAIL GH_{CONFIG_DIR,HOST} GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}
    GIT_CONFIG_{GLOBAL,SYSTEM,NOSYSTEM} GIT_SSH GIT_SSL_{CAINFO,CAPATH}
    {ANTHROPIC,CLAUDE,CODEX,GEMINI,HERMES,OPENCLAW,OPENCODE}_*{HOME,_DIR,_PATH,MODEL,PROFILE,_PORT}
    CLAUDE_CODE_USE_* CLAUDE_CODE_MAX_OUTPUT_TOKENS MAX_THINKING_TOKENS OPENCODE_CONFIG
    AWS_{PROFILE,DEFAULT_PROFILE,REGION,DEFAULT_REGION,CONFIG_FILE,SHARED_CREDENTIALS_FILE}
    ANTHROPIC_VERTEX_PROJECT_ID CLOUD_ML_REGION VERTEX_REGION_* CLOUDSDK_CONFIG
    GOOGLE_{APPLICATION_CREDENTIALS,CLOUD_PROJECT,CLOUD_LOCATION,GENAI_USE_*}";

const NAMED: &str = "
    {ANTHROPIC,CLAUDE,CODEX,GEMINI,HERMES,OPENAI,OPENCLAW,OPENCODE,OPENROUTER,OLLAMA,MCP}_*
    {AWS,AZURE,GOOGLE,CLOUDSDK,GH,DISABLE}_* GITHUB_TOKEN SSH_ASKPASS NODE_OPTIONS
    BASH_*_TIMEOUT_MS API_TIMEOUT_MS MAX_MCP_OUTPUT_TOKENS *_API_KEY *_BASE_URL";

/// An ssh-agent's socket in such a directory has a new name at each login.
const PER_LOGIN: &str = "/{tmp,var/folders,private/tmp,private/var/folders}/* */.ssh/agent/*";

enum Treatment {
    Carried,
    /// With what the owner can do about it.
    Named(&'static str),
}

fn patterns(list: &str) -> GlobSet {
    GlobSet::new(list.split_whitespace().flat_map(Glob::new)).unwrap_or_default()
}

/// The variables of this shell that matter, sorted by name.
fn relevant() -> Vec<(String, OsString, Treatment)> {
    let [ignored, carried, named, per_login] = [IGNORED, CARRIED, NAMED, PER_LOGIN].map(patterns);
    let treatment = |name: &str, value: &str| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        Some(match name {
            _ if !is_plain || ignored.is_match(name) => return None,
            // launchd gives each job the socket of its own ssh-agent.
            "SSH_AUTH_SOCK" if value.contains("/com.apple.launchd.") => return None,
            "SSH_AUTH_SOCK" if per_login.is_match(value) => Treatment::Named(
                "it ends with this login; if git needs it, name a lasting socket as `IdentityAgent` in ~/.ssh/config",
            ),
            _ if name.to_lowercase().ends_with("_proxy")
                && carried.is_match(name)
                && value.contains('@') =>
            {
                Treatment::Named("it holds a password, so set it in the service manager")
            }
            _ if carried.is_match(name) => Treatment::Carried,
            _ if name.starts_with("GIT_") => {
                Treatment::Named("if git needs it, put that setting in git's config")
            }
            _ if named.is_match(name) => {
                Treatment::Named("if an agent needs it, put it in that agent's `env`")
            }
            _ => return None,
        })
    };
    let mut variables: Vec<_> = env::vars_os()
        .filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            let treatment = treatment(&name, &value.to_string_lossy())?;
            Some((name, value, treatment))
        })
        .collect();
    variables.sort_by(|a, b| a.0.cmp(&b.0));
    variables
}

pub fn carried() -> impl Iterator<Item = (String, OsString)> {
    relevant()
        .into_iter()
        .filter_map(|(name, value, treatment)| {
            matches!(treatment, Treatment::Carried).then_some((name, value))
        })
}

/// The variables that the service will miss: each as a complaint and its fix.
pub fn variables_left_behind(config: &Config) -> Vec<(String, String)> {
    let keys = config.servers.iter().filter_map(|server| {
        let fix = format!(
            "give the server {} a `device_key_file` instead",
            server.name
        );
        Some((server.device_key_env.clone()?, fix))
    });
    let is_configured = |name: &str| {
        config
            .agents
            .iter()
            .any(|agent| agent.env.contains_key(name))
    };
    let named = relevant()
        .into_iter()
        .filter_map(|(name, _, treatment)| match treatment {
            Treatment::Named(fix) if !is_configured(&name) => Some((name, fix.into())),
            _ => None,
        });
    let missing = keys.chain(named);
    missing
        .map(|(name, fix)| (format!("{name} is not passed to the service"), fix))
        .collect()
}
