//! phonond as a service of the user: a systemd unit or a launchd agent.

mod commands;
mod definition;
mod launchd;
mod systemd;

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub use commands::Service;
pub use definition::{Definition, variables_left_behind};

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(
        "cannot run {program}: {source}; `phonond service install --print` shows what another service manager needs"
    )]
    NoManager {
        program: &'static str,
        source: io::Error,
    },
    #[error("`{command}` failed: {complaint}")]
    Refused { command: String, complaint: String },
    #[error("the service is not installed: run `phonond service install`")]
    NotInstalled,
    #[error("{what} cannot be written in a service file: {why}")]
    Unwritable { what: String, why: &'static str },
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
}

type Result<T> = std::result::Result<T, ServiceError>;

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
            Self::Systemd => &systemd::Systemd,
            Self::Launchd => &launchd::Launchd,
        }
    }
}

pub struct State {
    pub running: bool,
    /// In the manager's own words.
    pub state: String,
}

/// Every method blocks.
pub trait Manager {
    fn file(&self) -> PathBuf;
    fn render(&self, definition: &Definition) -> Result<String>;
    /// Has the manager read the file and start the service at each login.
    fn enable(&self) -> Result<()>;
    /// Undoes `enable`, and stops the service.
    fn disable(&self) -> Result<()>;
    /// Tells the manager that the file is gone.
    fn forget(&self) -> Result<()>;
    fn start(&self) -> Result<()>;
    fn stop(&self) -> Result<()>;
    fn state(&self) -> Result<State>;
    /// The command that shows the daemon's log.
    fn log_command(&self) -> &'static str;
    /// Whether the service ends when the user logs out, though it need not.
    fn needs_linger(&self) -> bool;

    fn is_installed(&self) -> bool {
        self.file().exists()
    }

    fn require_installed(&self) -> Result<()> {
        self.is_installed()
            .then_some(())
            .ok_or(ServiceError::NotInstalled)
    }

    fn restart(&self) -> Result<()> {
        self.stop()?;
        self.start()
    }

    fn install(&self, definition: &Definition) -> Result<()> {
        let (path, text) = (self.file(), self.render(definition)?);
        // A manager that cannot be reached gets no file.
        self.state()?;
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, text))
            .map_err(|source| ServiceError::File { path, source })?;
        self.enable()
    }

    fn uninstall(&self) -> Result<()> {
        self.disable()?;
        let path = self.file();
        std::fs::remove_file(&path).map_err(|source| ServiceError::File { path, source })?;
        self.forget()
    }
}

pub const LINGER_WARNING: &str = "linger is off, so phonond stops when you log out";
pub const LINGER_FIX: &str = "run `loginctl enable-linger`";

/// Runs a command of the manager's, and gives what it printed.
fn run(program: &'static str, args: &[&str]) -> Result<String> {
    let output = Command::new(program)
        .args(args)
        .stdin(Stdio::null())
        .output()
        .map_err(|source| ServiceError::NoManager { program, source })?;
    if !output.status.success() {
        return Err(ServiceError::Refused {
            command: format!("{program} {}", args.join(" ")),
            complaint: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Fills each `{{name}}` in one pass, so that a value may itself look like one.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let value = |name| values.iter().find(|(known, _)| *known == name);
    template
        .split("{{")
        .flat_map(|piece| match piece.split_once("}}") {
            Some((name, rest)) => [value(name).map_or("", |(_, value)| value), rest],
            None => ["", piece],
        })
        .collect()
}
