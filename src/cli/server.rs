//! `server`: the `[[servers]]` entries, and the data stored under their names.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Serialize;
use toml_edit::{InlineTable, Table as Entry, value};

use super::config_file::{ConfigFile, find_server};
use super::sandbox::own_launcher;
use super::{Failure, Format, Result, setup, stored};
use crate::cli::terminal::{self, Table, say, tilde};
use crate::config::policy::Policy;
use crate::config::{Config, public_url};
use crate::protocol::word;
use crate::sys::sandbox;

#[derive(Subcommand)]
pub enum Action {
    /// Add a server. Its device key comes from a prompt, standard input or a file
    Add(Add),
    /// List the servers
    List(Format),
    /// Give a server another name. Its sessions follow
    Rename { name: String, new_name: String },
    /// Take a server out of the config. Its sessions are kept
    Remove { name: String },
    /// Hand a server's sessions and undelivered events to the host that its URL now names
    Rebind { name: String },
    /// Erase everything stored under a server's name
    Forget {
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Add {
    /// What this device calls the server
    name: String,
    /// Its wss:// address
    url: String,
    /// Copy the device key from this file
    #[arg(long, value_name = "FILE", group = "key")]
    key_file: Option<PathBuf>,
    /// Have the daemon read the device key from this variable
    #[arg(long, value_name = "NAME", group = "key")]
    key_env: Option<String>,
    /// The server asks for no key
    #[arg(long, group = "key")]
    no_key: bool,
    /// Also trust this certificate authority
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Allow ws:// beyond loopback
    #[arg(long)]
    allow_insecure: bool,
    /// Also let the server run commands, delete files and install global skills
    #[arg(long)]
    trust_local: bool,
    /// Confine its agents and commands to their project. Needs Linux and bubblewrap
    #[arg(long)]
    sandbox: bool,
}

impl Action {
    pub async fn execute(self, path: Option<&Path>) -> Result<()> {
        match self {
            Self::Add(add) => add.execute(path).await,
            Self::List(format) => list(&Config::load(path)?, format),
            Self::Rename { name, new_name } => stored::rename(path, &name, new_name.trim()),
            Self::Rebind { name } => stored::rebind(&Config::load(path)?, &name).await,
            Self::Forget { name, yes } => stored::forget(&Config::load(path)?, &name, yes).await,
            Self::Remove { name } => remove(path, &name).await,
        }
    }
}

impl Add {
    async fn execute(self, path: Option<&Path>) -> Result<()> {
        let mut file = ConfigFile::open(path)?;
        let mut entry = Entry::from_iter([("name", self.name.trim()), ("url", self.url.trim())]);
        for (key, on) in [
            ("allow_insecure", self.allow_insecure),
            ("trust_local", self.trust_local),
        ] {
            if on {
                entry[key] = value(true);
            }
        }
        if self.sandbox {
            entry["policy"] = value(InlineTable::from_iter([("sandbox", "workspace")]));
        }
        if let Some(ca_file) = &self.ca_file {
            let found = ca_file.canonicalize();
            let found = found.map_err(|error| Failure::file("read", ca_file, error))?;
            entry["ca_file"] = value(&*found.to_string_lossy());
        }
        // Refuse a bad name or URL before the owner has typed a key.
        file.clone().push("servers", entry.clone())?;
        if let Some(variable) = &self.key_env {
            entry["device_key_env"] = value(variable);
        } else if !self.no_key {
            entry["device_key"] = value(self.key()?);
        }
        file.push("servers", entry)?;
        file.save()?;
        say(format!("Added {} to {}.", self.name, tilde(&file.path)))?;
        let config = file.config()?;
        if self.sandbox
            && let Err(error) = sandbox::check(own_launcher(&config).own_scope()).await
        {
            say(format!("Its work is refused for now: {error}."))?;
        }
        setup::apply(&config).await
    }

    fn key(&self) -> Result<String> {
        let text = match &self.key_file {
            Some(file) => {
                std::fs::read_to_string(file).map_err(|error| Failure::file("read", file, error))?
            }
            None if io::stdin().is_terminal() => rpassword::prompt_password("Device key: ")?,
            None => io::read_to_string(io::stdin())?,
        };
        let key = text.trim_start_matches('\u{feff}').trim();
        if key.is_empty() {
            return Err(Failure::because(
                "no device key was given: type it, pipe it in or use --key-file; if the server asks for none, use --no-key",
            ));
        }
        if key.contains(char::is_control) {
            return Err(Failure::because("the device key must be one line of text"));
        }
        Ok(key.to_owned())
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed<'a> {
    name: &'a str,
    url: String,
    approvals: String,
    trust_local: bool,
    sandbox: bool,
}

fn list(config: &Config, format: Format) -> Result<()> {
    let servers = config.servers.iter().map(|server| Listed {
        name: &server.name,
        url: public_url(&server.url),
        approvals: word(Policy::for_server(config, server).approvals),
        trust_local: server.trust_local,
        sandbox: Policy::for_server(config, server).is_sandboxed(),
    });
    if format.json {
        let servers: Vec<_> = servers.collect();
        return Ok(terminal::json(&serde_json::json!({"servers": servers}))?);
    }
    let mut table = Table::new(["SERVER", "URL", "APPROVALS", "PRESET", "SANDBOX"]);
    for server in servers {
        let preset = if server.trust_local {
            "trust_local"
        } else {
            "strict"
        };
        let sandbox = if server.sandbox { "workspace" } else { "off" };
        table.row([server.name, &server.url, &server.approvals, preset, sandbox]);
    }
    Ok(table.print("No servers. Add one with `phonond server add NAME URL`.")?)
}

async fn remove(path: Option<&Path>, name: &str) -> Result<()> {
    let mut file = ConfigFile::open(path)?;
    file.remove_server(find_server(&file.config()?, name)?.0)?;
    file.save()?;
    say(format!(
        "Removed {name}. Its sessions are kept until `phonond server forget {name}`."
    ))?;
    setup::apply(&file.config()?).await
}
