//! What the service managers have in common.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::definition::Definition;
use super::error::{Result, ServiceError};

pub struct State {
    pub running: bool,
    pub pid: Option<u32>,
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
    /// A limit of this installation that the owner should know, and its fix.
    fn caveat(&self) -> Option<(String, String)>;

    /// Whether a daemon that was started by the file `old` can go on under the file `new`.
    fn can_stay(&self, old: &str, new: &str) -> bool {
        old == new
    }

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

    /// Says whether a daemon that runs already [`can_stay`](Self::can_stay).
    fn install(&self, definition: &Definition) -> Result<bool> {
        let (path, text) = (self.file(), self.render(definition)?);
        let can_stay = std::fs::read_to_string(&path).is_ok_and(|old| self.can_stay(&old, &text));
        // A manager that cannot be reached gets no file.
        self.state()?;
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, text))
            .map_err(ServiceError::at(path))?;
        self.enable().map(|()| can_stay)
    }

    fn uninstall(&self) -> Result<()> {
        self.disable()?;
        let path = self.file();
        std::fs::remove_file(&path).map_err(ServiceError::at(path))?;
        self.forget()
    }
}

/// Runs a command of the manager's, and gives what it printed.
#[expect(
    clippy::disallowed_methods,
    reason = "the manager may ask for a password on this terminal"
)]
pub fn run(program: &'static str, args: &[&str]) -> Result<String> {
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
pub fn fill(template: &str, values: &[(&str, String)]) -> String {
    let value = |name| values.iter().find(|(known, _)| *known == name);
    template
        .split("{{")
        .flat_map(|piece| match piece.split_once("}}") {
            Some((name, rest)) => [value(name).map_or("", |(_, value)| value), rest],
            None => ["", piece],
        })
        .collect()
}
