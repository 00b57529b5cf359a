//! A unit of the user's systemd.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::{Definition, Manager, Result, ServiceError, State, fill, run};

const TEMPLATE: &str = include_str!("../../../config/phonond.service");
const UNIT: &str = "phonond.service";

pub struct Systemd;

impl Manager for Systemd {
    fn file(&self) -> PathBuf {
        let directory = etcetera::choose_base_strategy().map(|dirs| dirs.config_dir());
        directory
            .unwrap_or_default()
            .join("systemd/user")
            .join(UNIT)
    }

    fn render(&self, definition: &Definition) -> Result<String> {
        if definition.program.contains(['"', '\'', '\\']) {
            return Err(ServiceError::Unwritable {
                what: definition.program.clone(),
                why: "systemd runs no program with a quote or backslash in its path",
            });
        }
        // systemd expands `$` in arguments, but not in the program's path or in `Environment=`.
        let args = definition.args.iter();
        let mut command = vec![quote(&definition.program)];
        command.extend(args.map(|arg| quote(&arg.replace('$', "$$"))));
        let environment: Vec<_> = definition
            .environment
            .iter()
            .map(|(name, value)| format!("Environment={}", quote(&format!("{name}={value}"))))
            .collect();
        let values = [
            ("command", command.join(" ")),
            ("environment", environment.join("\n")),
            ("stop_seconds", definition.stop_seconds.to_string()),
        ];
        Ok(fill(TEMPLATE, &values))
    }

    fn enable(&self) -> Result<()> {
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", UNIT])
    }

    fn disable(&self) -> Result<()> {
        systemctl(&["disable", "--now", UNIT])
    }

    fn forget(&self) -> Result<()> {
        systemctl(&["daemon-reload"])
    }

    fn start(&self) -> Result<()> {
        systemctl(&["start", UNIT])
    }

    fn stop(&self) -> Result<()> {
        systemctl(&["stop", UNIT])
    }

    /// One job, which finishes even if an agent of this very service asked for it.
    fn restart(&self) -> Result<()> {
        systemctl(&["restart", UNIT])
    }

    fn state(&self) -> Result<State> {
        let show = ["--user", "show", "--value", "--property=SubState", UNIT];
        let state = run("systemctl", &show)?;
        Ok(State {
            running: state == "running",
            state,
        })
    }

    fn log_command(&self) -> &'static str {
        "journalctl --user -u phonond"
    }

    fn needs_linger(&self) -> bool {
        let user = rustix::process::getuid().as_raw().to_string();
        let show = ["show-user", &user, "--value", "--property=Linger"];
        // logind does not know a user who neither lingers nor has a session.
        !run("loginctl", &show).is_ok_and(|linger| linger == "yes")
    }
}

fn systemctl(args: &[&str]) -> Result<()> {
    run("systemctl", &[&["--user"], args].concat()).map(drop)
}

/// One word, by the rules of systemd.syntax(7), with no specifier in it.
fn quote(word: &str) -> String {
    let escaped = word.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('%', "%%"))
}
