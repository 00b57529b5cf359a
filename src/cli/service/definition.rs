//! What the service runs, and in which environment. A service gets none of the shell's.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use super::error::{Result, ServiceError};
use super::variables;
use crate::config::Config;
use crate::sys::program;

const SYSTEM_DIRECTORIES: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// What stopping may take beyond the turns' grace: ending the agents, and the last commit.
const STOP_MARGIN_SECS: u64 = 20;

pub struct Definition {
    pub(super) program: String,
    pub(super) args: Vec<String>,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) stop_seconds: u64,
}

impl Definition {
    /// The service that runs this binary on `config`, as it would run in this shell.
    pub fn new(config: &Config) -> Result<Self> {
        let mut args = Vec::new();
        if config.path.exists() {
            args = vec!["--config".into(), text("the config's path", &config.path)?];
        }
        let mut environment = BTreeMap::from([("PATH".into(), search_path(config)?)]);
        for (name, value) in variables::carried() {
            let value = text(&name, value)?;
            environment.insert(name, value);
        }
        let program = program::own_path("phonond").map_err(ServiceError::at("phonond"))?;
        Ok(Self {
            program: text("the program's path", program)?,
            args,
            environment,
            stop_seconds: u64::from(config.shutdown_grace_secs) + STOP_MARGIN_SECS,
        })
    }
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
