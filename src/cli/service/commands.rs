//! `service`

use std::path::Path;

use clap::{Args, Subcommand};
use serde_json::json;

use super::definition::Definition;
use super::error::ServiceError;
use super::launchd::Launchd;
use super::manager::Manager;
use super::systemd::Systemd;
use super::variables::variables_left_behind;
use crate::cli::terminal::{self, say, tilde, warn};
use crate::cli::{Api, Failure, Format, Result, setup};
use crate::config::Config;
use crate::protocol::owner::Status;

/// What `systemctl status` exits with for a service that is not running.
const NOT_RUNNING: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Kind {
    Systemd,
    Launchd,
}

impl Default for Kind {
    fn default() -> Self {
        if cfg!(target_os = "macos") {
            Self::Launchd
        } else {
            Self::Systemd
        }
    }
}

impl Kind {
    pub fn manager(self) -> &'static dyn Manager {
        match self {
            Self::Systemd => &Systemd,
            Self::Launchd => &Launchd,
        }
    }
}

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
    /// Take up a new binary. Running turns go on
    Restart,
    /// Say whether the service is installed and running
    Status(Format),
}

impl Service {
    pub async fn execute(self, path: Option<&Path>) -> Result<()> {
        let manager = self.manager.unwrap_or_default().manager();
        let change = |act: fn(&'static dyn Manager) -> _, done: &str| -> Result<()> {
            manager.require_installed()?;
            let outcome: std::result::Result<(), ServiceError> = act(manager);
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
                    let can_stay = manager.install(&definition)?;
                    say(format!("Wrote {}.", tilde(&manager.file())))?;
                    if !(can_stay && restart_in_place(manager, &config).await?) {
                        change(
                            Manager::restart,
                            "The service is started: see `phonond status`.",
                        )?;
                    }
                    warn_of_caveat(manager)?;
                }
                for (what, fix) in variables_left_behind(&config) {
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
            Action::Restart => {
                manager.require_installed()?;
                if restart_in_place(manager, &Config::load(path)?).await? {
                    return Ok(());
                }
                change(Manager::restart, "The service is restarted.")
            }
            Action::Status(format) => status(manager, format),
        }
    }
}

/// False if only the manager can restart the service: its daemon is not running, does not answer,
/// or is too old. An error if the new binary would not start, which the manager would not mend.
async fn restart_in_place(manager: &dyn Manager, config: &Config) -> Result<bool> {
    let state = manager.state()?;
    let (true, Ok(api)) = (state.running, Api::find(config)) else {
        return Ok(false);
    };
    let is_the_service = |daemon: Status| state.pid.is_none_or(|pid| pid == daemon.pid);
    if !api.get(&["status"], &[]).await.is_ok_and(is_the_service) {
        return Ok(false);
    }
    match setup::restart(&api).await {
        Err(Failure::CannotRestart) => Ok(false),
        restarted => restarted.map(|()| true),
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
            warn_of_caveat(manager)?;
        }
    }
    running.then_some(()).ok_or(Failure::Status(NOT_RUNNING))
}

fn warn_of_caveat(manager: &dyn Manager) -> std::io::Result<()> {
    let caveat = manager.caveat();
    caveat.map_or(Ok(()), |(what, fix)| warn(format!("{what}: {fix}")))
}
