//! A launchd agent: in the desktop's session if there is one, which has the keychain, and otherwise
//! in the user's background session, which a login over SSH has too.

use std::path::PathBuf;
use std::time::Duration;

use super::definition::Definition;
use super::error::{Result, ServiceError};
use super::manager::{Manager, State, fill, run};

const TEMPLATE: &str = include_str!("../../../config/phonond.plist");
const LABEL: &str = "phonond";

/// `bootout` returns before the job has gone, and `bootstrap` fails until it has.
const UNLOAD_POLL: Duration = Duration::from_millis(100);
const UNLOAD_POLLS: usize = 1200;

/// The plist's values for `LimitLoadToSessionType`. Naming both could start two daemons.
const DESKTOP: &str = "Aqua";
const BACKGROUND: &str = "Background";

/// launchd cannot be told to give up on one exit status, as systemd is for a bad config. Under it
/// such a daemon must exit with success.
pub fn relaunches_every_failure() -> bool {
    std::env::var_os("PHONOND_MANAGER").is_some_and(|manager| manager == "launchd")
}

pub struct Launchd;

impl Launchd {
    fn is_in_background(&self) -> bool {
        let plist = std::fs::read_to_string(self.file());
        plist.is_ok_and(|plist| plist.contains(&format!("<string>{BACKGROUND}</string>")))
    }

    /// The domain that the installed file can be loaded into.
    fn domain(&self) -> String {
        domain(if self.is_in_background() {
            "user"
        } else {
            "gui"
        })
    }
}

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
        let session = match run("launchctl", &["print", &domain("gui")]) {
            Err(ServiceError::Refused { .. }) => BACKGROUND,
            _ => DESKTOP,
        };
        let values = [
            ("session", session.into()),
            ("command", command.join("\n")),
            ("environment", environment.join("\n")),
            ("stop_seconds", definition.stop_seconds.to_string()),
            ("log", escape(&log.to_string_lossy())),
        ];
        Ok(fill(TEMPLATE, &values))
    }

    fn enable(&self) -> Result<()> {
        run(
            "launchctl",
            &["enable", &format!("{}/{LABEL}", self.domain())],
        )
        .map(drop)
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
            Some(job) => run("launchctl", &["kickstart", &job.target]),
            None => {
                let file = self.file();
                run(
                    "launchctl",
                    &["bootstrap", &self.domain(), &file.to_string_lossy()],
                )
            }
        };
        started.map(drop)
    }

    fn stop(&self) -> Result<()> {
        let Some(Job { target, .. }) = loaded_job()? else {
            return Ok(());
        };
        run("launchctl", &["bootout", &target])?;
        for _ in 0..UNLOAD_POLLS {
            if loaded_job()?.is_none() {
                return Ok(());
            }
            std::thread::sleep(UNLOAD_POLL);
        }
        Err(ServiceError::Refused {
            command: format!("launchctl bootout {target}"),
            complaint: "the service is still loaded".into(),
        })
    }

    fn state(&self) -> Result<State> {
        let job = loaded_job()?.map(|job| job.description).unwrap_or_default();
        let field = |name| job.lines().find_map(|line| line.trim().strip_prefix(name));
        let state = field("state = ").unwrap_or("not loaded");
        Ok(State {
            running: state == "running",
            pid: field("pid = ").and_then(|pid| pid.parse().ok()),
            state: state.to_owned(),
        })
    }

    fn log_command(&self) -> &'static str {
        "tail ~/Library/Logs/phonond.log"
    }

    fn caveat(&self) -> Option<(String, String)> {
        let what = "it was installed with no desktop login, so agents may not reach logins in the keychain";
        let fix = "give them keys in their `env`, or log in at the desktop and install it again";
        self.is_in_background().then(|| (what.into(), fix.into()))
    }
}

struct Job {
    target: String,
    description: String,
}

/// Looks in both domains, since the file may have been written anew for the other one.
fn loaded_job() -> Result<Option<Job>> {
    for kind in ["gui", "user"] {
        let target = format!("{}/{LABEL}", domain(kind));
        match run("launchctl", &["print", &target]) {
            Err(ServiceError::Refused { .. }) => {}
            printed => {
                return printed.map(|description| {
                    Some(Job {
                        target,
                        description,
                    })
                });
            }
        }
    }
    Ok(None)
}

fn library() -> PathBuf {
    etcetera::home_dir().unwrap_or_default().join("Library")
}

fn domain(kind: &str) -> String {
    format!("{kind}/{}", rustix::process::getuid().as_raw())
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
