//! `init`, `config`, `reload` and `restart`.

use std::path::Path;

use clap::Args;
use serde_json::json;
use toml::{Table, Value};

use super::api::patiently;
use super::config_file::ConfigFile;
use super::{Api, Failure, Format, Result};
use crate::cli::terminal::{self, say, tilde};
use crate::config::{AgentConfig, AgentKind, Config, public_url};
use crate::protocol::owner::{Reloaded, Restarting, Status};

const REDACTED: &str = "<redacted>";

#[derive(Args)]
pub struct Init {
    /// How this machine introduces itself [default: its host name]
    #[arg(long, value_name = "ID")]
    device_id: Option<String>,
}

impl Init {
    pub fn execute(self, path: Option<&Path>) -> Result<()> {
        let mut file = ConfigFile::open(path)?;
        let name = tilde(&file.path);
        if !file.path.exists() {
            // A laptop's host name changes with the network, and a server knows a device by its id.
            file.set(
                "device_id",
                &self.device_id.unwrap_or(file.config()?.device_id),
            )?;
            file.save()?;
            say(format!("Wrote {name}."))?;
        } else if self.device_id.is_some() {
            return Err(Failure::because(format!(
                "{name} exists: set `device_id` there"
            )));
        } else {
            say(format!("{name} exists, and is left as it is."))?;
        }
        let is_installed =
            |kind: &AgentKind| which::which_global(AgentConfig::of_kind(*kind).program()).is_ok();
        let found: Vec<_> = AgentKind::KNOWN
            .into_iter()
            .filter(is_installed)
            .map(AgentKind::name)
            .collect();
        match &found[..] {
            [] => say("No coding agent is on PATH yet.")?,
            found => say(format!("Agents on PATH: {}.", found.join(", ")))?,
        }
        Ok(say(
            "\nNext:
  phonond service install       run the daemon from now on
  phonond run \"What is here?\"   ask an agent, in any directory
  phonond doctor                check the agents and servers
  phonond server add NAME URL   connect to an orchestration server, if you have one",
        )?)
    }
}

pub fn show_config(path: Option<&Path>, format: Format) -> Result<()> {
    let config = Config::load(path)?;
    let mut table = ConfigFile::open(path)?.table()?;
    for (key, value) in [
        ("device_id", config.device_id.clone()),
        ("data_dir", config.data_dir.display().to_string()),
        (
            "workspace_root",
            config.workspace_root.display().to_string(),
        ),
    ] {
        table.insert(key.into(), value.into());
    }
    redact(&mut table);
    if format.json {
        return Ok(terminal::json(&table)?);
    }
    let absent = if config.path.exists() {
        ""
    } else {
        " does not exist"
    };
    say(format!("# {}{absent}", config.path.display()))?;
    say("# Keys that are not shown have their defaults.")?;
    Ok(say(table.to_string().trim_end())?)
}

fn redact(table: &mut Table) {
    for (key, value) in table {
        match (key.as_str(), value) {
            ("device_key" | "token", value) => *value = REDACTED.into(),
            ("url", Value::String(url)) => {
                *url = url.parse().map_or(REDACTED.into(), |url| public_url(&url))
            }
            ("env", Value::Table(variables)) => {
                variables
                    .iter_mut()
                    .for_each(|(_, value)| *value = REDACTED.into());
            }
            ("args", Value::Array(args)) => redact_args(args),
            // The address of a notification service is often its only secret.
            ("command", Value::Array(words)) => {
                let args = words.iter_mut().skip(1);
                args.for_each(|arg| *arg = REDACTED.into());
            }
            (_, Value::Table(inner)) => redact(inner),
            (_, Value::Array(list)) => list
                .iter_mut()
                .filter_map(Value::as_table_mut)
                .for_each(redact),
            _ => {}
        }
    }
}

/// Hides what follows a name such as `--api-key`, in the same argument or in the next.
fn redact_args(args: &mut [Value]) {
    let mut is_secret = false;
    for arg in args {
        let text = arg.as_str().unwrap_or_default().to_owned();
        let (name, value) = text.split_once('=').unzip();
        let lowered = name.unwrap_or(&text).to_lowercase();
        let names_secret = ["key", "token", "secret", "password"]
            .iter()
            .any(|word| lowered.contains(word));
        if std::mem::take(&mut is_secret) {
            *arg = REDACTED.into();
        } else if let Some(name) = name.filter(|_| names_secret) {
            *arg = format!("{name}={REDACTED}").into();
        } else {
            is_secret = names_secret && value.is_none() && text.starts_with('-');
        }
    }
}

pub async fn reload(api: &Api) -> Result<()> {
    let Reloaded { warnings, .. } = api.post(&["reload"], &json!({})).await?;
    warnings.iter().try_for_each(terminal::warn)?;
    Ok(say("The daemon has the new settings.")?)
}

/// Returns once the new daemon answers.
pub async fn restart(api: &Api) -> Result<()> {
    let old: Status = api.get(&["status"], &[]).await?;
    let Restarting { .. } = match api.post(&["restart"], &json!({})).await {
        Err(Failure::NotFound(_)) => return Err(Failure::CannotRestart),
        answer => answer?,
    };
    let answering = patiently(async || {
        let new: Status = api.get(&["status"], &[]).await?;
        (new.started_at != old.started_at)
            .then_some(new)
            .ok_or(Failure::Starting)
    });
    let Status { version, pid, .. } = answering.await?;
    Ok(say(format!(
        "Restarted: phonond {version} runs as pid {pid}."
    ))?)
}

/// After an edit: tells the daemon if there is one. The edit stands whatever it answers.
pub async fn apply(config: &Config) -> Result<()> {
    let told = async { reload(&Api::find(config)?).await };
    match told.await {
        Ok(()) | Err(Failure::NotRunning) => Ok(()),
        Err(error) => Ok(terminal::warn(format!(
            "the daemon keeps its old settings: {error}"
        ))?),
    }
}
