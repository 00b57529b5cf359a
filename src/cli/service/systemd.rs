//! A unit of the user's systemd.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::definition::Definition;
use super::error::{Result, ServiceError};
use super::manager::{Manager, State, fill, run};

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

    /// systemd does it as one job, which finishes even if an agent of this very service asked for it.
    fn restart(&self) -> Result<()> {
        systemctl(&["restart", UNIT])
    }

    fn state(&self) -> Result<State> {
        let show = |property| run("systemctl", &["--user", "show", "--value", property, UNIT]);
        let state = show("--property=SubState")?;
        Ok(State {
            running: state == "running",
            pid: show("--property=MainPID")?.parse().ok(),
            state,
        })
    }

    fn log_command(&self) -> &'static str {
        "journalctl --user -u phonond"
    }

    fn caveat(&self) -> Option<(String, String)> {
        let user = rustix::process::getuid().as_raw().to_string();
        let show = ["show-user", &user, "--value", "--property=Linger"];
        // logind does not know a user who neither lingers nor has a session.
        let lingers = run("loginctl", &show).is_ok_and(|linger| linger == "yes");
        let what = "linger is off, so phonond stops when you log out";
        (!lingers).then(|| (what.into(), "run `loginctl enable-linger`".into()))
    }

    /// systemd applies the unit's other settings to a running service.
    fn can_stay(&self, old: &str, new: &str) -> bool {
        let is_launch = |line: &&str| {
            ["ExecStart=", "Environment=", "Limit"]
                .iter()
                .any(|key| line.starts_with(key))
        };
        old.lines()
            .filter(is_launch)
            .eq(new.lines().filter(is_launch))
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
