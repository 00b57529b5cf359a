//! A launchd agent in the user's login session.

use std::path::PathBuf;
use std::time::Duration;

use super::{Definition, Manager, Result, ServiceError, State, fill, run};

const TEMPLATE: &str = include_str!("../../../config/phonond.plist");
const LABEL: &str = "phonond";

/// `bootout` returns before the job has gone, and `bootstrap` fails until it has.
const UNLOAD_POLL: Duration = Duration::from_millis(100);
const UNLOAD_POLLS: usize = 1200;

pub struct Launchd;

impl Manager for Launchd {
    fn file(&self) -> PathBuf {
        library().join(format!("LaunchAgents/{LABEL}.plist"))
    }

    fn render(&self, definition: &Definition) -> Result<String> {
        let command: Vec<_> = std::iter::once(&definition.program)
            .chain(&definition.args)
            .map(|word| format!("    <string>{}</string>", escape(word)))
            .collect();
        let environment: Vec<_> = definition
            .environment
            .iter()
            .map(|(name, value)| (name, escape(value)))
            .map(|(name, value)| format!("    <key>{name}</key>\n    <string>{value}</string>"))
            .collect();
        let log = library().join("Logs/phonond.log");
        let values = [
            ("command", command.join("\n")),
            ("environment", environment.join("\n")),
            ("stop_seconds", definition.stop_seconds.to_string()),
            ("log", escape(&log.to_string_lossy())),
        ];
        Ok(fill(TEMPLATE, &values))
    }

    fn enable(&self) -> Result<()> {
        run("launchctl", &["enable", &target()]).map(drop)
    }

    fn disable(&self) -> Result<()> {
        self.stop()
    }

    /// launchd keeps nothing of a job that is not loaded.
    fn forget(&self) -> Result<()> {
        Ok(())
    }

    fn start(&self) -> Result<()> {
        let started = match loaded_job()? {
            Some(_) => run("launchctl", &["kickstart", &target()]),
            None => {
                let file = self.file();
                run(
                    "launchctl",
                    &["bootstrap", &domain(), &file.to_string_lossy()],
                )
            }
        };
        started.map(drop)
    }

    fn stop(&self) -> Result<()> {
        if loaded_job()?.is_none() {
            return Ok(());
        }
        run("launchctl", &["bootout", &target()])?;
        for _ in 0..UNLOAD_POLLS {
            if loaded_job()?.is_none() {
                return Ok(());
            }
            std::thread::sleep(UNLOAD_POLL);
        }
        Err(ServiceError::Refused {
            command: format!("launchctl bootout {}", target()),
            complaint: "the service is still loaded".into(),
        })
    }

    fn state(&self) -> Result<State> {
        let job = loaded_job()?.unwrap_or_default();
        let state = job
            .lines()
            .find_map(|line| line.trim().strip_prefix("state = "))
            .unwrap_or("not loaded");
        Ok(State {
            running: state == "running",
            state: state.to_owned(),
        })
    }

    fn log_command(&self) -> &'static str {
        "tail ~/Library/Logs/phonond.log"
    }

    fn needs_linger(&self) -> bool {
        false
    }
}

/// launchd's description of the job, if it has one.
fn loaded_job() -> Result<Option<String>> {
    match run("launchctl", &["print", &target()]) {
        Err(ServiceError::Refused { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn library() -> PathBuf {
    etcetera::home_dir().unwrap_or_default().join("Library")
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn target() -> String {
    format!("{}/{LABEL}", domain())
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
