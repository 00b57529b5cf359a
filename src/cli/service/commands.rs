//! `service`

use std::path::Path;

use clap::{Args, Subcommand};
use serde_json::json;

use super::{Definition, Kind, LINGER_FIX, LINGER_WARNING, Manager};
use crate::cli::terminal::{self, say, tilde, warn};
use crate::cli::{Failure, Format, Result};
use crate::config::Config;

/// What `systemctl status` exits with for a service that is not running.
const NOT_RUNNING: u8 = 3;

#[derive(Args)]
pub struct Service {
    #[command(subcommand)]
    action: Action,
    /// The service manager [default: this system's]
    #[arg(long, global = true, ignore_case = true)]
    manager: Option<Kind>,
}

#[derive(Subcommand)]
enum Action {
    /// Start the daemon now and at each login, with this shell's PATH
    Install {
        /// Only show the unit
        #[arg(long)]
        print: bool,
    },
    /// Stop the service and remove it. The config and data stay
    Uninstall,
    /// Start the service
    Start,
    /// Stop the service until the next login
    Stop,
    /// Stop the service and start it again
    Restart,
    /// Say whether the service is installed and running
    Status(Format),
}

impl Service {
    pub fn execute(self, path: Option<&Path>) -> Result<()> {
        let manager = self.manager.unwrap_or_default().manager();
        let change = |act: fn(&'static dyn Manager) -> _, done: &str| -> Result<()> {
            manager.require_installed()?;
            let outcome: std::result::Result<(), super::ServiceError> = act(manager);
            outcome.map_err(|error| {
                Failure::because(format!(
                    "{error}\nThe log may say why: {}",
                    manager.log_command()
                ))
            })?;
            Ok(say(done)?)
        };
        match self.action {
            Action::Install { print } => {
                let config = Config::load(path)?;
                let definition = Definition::new(&config)?;
                if print {
                    say(manager.render(&definition)?.trim_end())?;
                } else {
                    manager.install(&definition)?;
                    say(format!("Wrote {}.", tilde(&manager.file())))?;
                    change(
                        Manager::restart,
                        "The service is started: see `phonond status`.",
                    )?;
                    warn_of_linger(manager)?;
                }
                for (what, fix) in super::variables_left_behind(&config) {
                    warn(format!("{what}: {fix}"))?;
                }
                Ok(())
            }
            Action::Uninstall if !manager.is_installed() => {
                Ok(say("The service is not installed.")?)
            }
            Action::Uninstall => change(
                Manager::uninstall,
                "The service is removed. Its config and data stay.",
            ),
            Action::Start => change(Manager::start, "The service is started."),
            Action::Stop => change(Manager::stop, "The service is stopped."),
            Action::Restart => change(Manager::restart, "The service is restarted."),
            Action::Status(format) => status(manager, format),
        }
    }
}

fn status(manager: &dyn Manager, format: Format) -> Result<()> {
    let state = manager
        .is_installed()
        .then(|| manager.state())
        .transpose()?;
    let running = state.as_ref().is_some_and(|state| state.running);
    let file = manager.file();
    match state.map(|state| state.state) {
        state if format.json => terminal::json(&json!({
            "installed": state.is_some(),
            "running": running,
            "state": state,
            "file": file.to_string_lossy(),
        }))?,
        None => say("The service is not installed: run `phonond service install`.")?,
        Some(state) => {
            let verdict = if running {
                "running".into()
            } else {
                format!("not running ({state})")
            };
            say(format!("The service is {verdict}."))?;
            say(format!(
                "File: {}\nLog:  {}",
                tilde(&file),
                manager.log_command()
            ))?;
            warn_of_linger(manager)?;
        }
    }
    running.then_some(()).ok_or(Failure::Status(NOT_RUNNING))
}

fn warn_of_linger(manager: &dyn Manager) -> std::io::Result<()> {
    if manager.needs_linger() {
        warn(format!("{LINGER_WARNING}: {LINGER_FIX}"))?;
    }
    Ok(())
}
