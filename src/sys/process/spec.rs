//! What to start.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::sys::sandbox::Confinement;

#[derive(Debug, thiserror::Error)]
#[error("cannot start {}: {source}", program.display())]
pub struct SpawnError {
    program: PathBuf,
    source: io::Error,
}

impl SpawnError {
    pub(super) fn new(spec: &Spec, source: io::Error) -> Self {
        let program = spec.program.clone();
        Self { program, source }
    }
}

/// A program to start. It inherits the daemon's environment, less its secrets, plus `env`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Spec {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    #[serde(with = "pairs")]
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: Option<PathBuf>,
}

impl Spec {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            ..Self::default()
        }
    }

    /// This very binary, even if its file has been replaced.
    pub fn own_program() -> Self {
        match cfg!(target_os = "linux") {
            true => Self::new("/proc/self/exe"),
            false => Self::new(std::env::current_exe().unwrap_or_default()),
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn envs(
        mut self,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(
            env.into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        self
    }

    pub fn cwd(self, directory: impl Into<PathBuf>) -> Self {
        Self {
            cwd: Some(directory.into()),
            ..self
        }
    }

    /// A variable as the child will see it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.env
            .get(OsStr::new(name))
            .cloned()
            .or_else(|| std::env::var_os(name))
    }

    /// Looks for the program on the `PATH` that the child will get. Blocks.
    pub fn locate(&self) -> Option<PathBuf> {
        which::which_in(&self.program, self.variable("PATH"), "/").ok()
    }

    /// On pipes, and in a process group of its own.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(&self.env).process_group(0);
        if let Some(directory) = &self.cwd {
            command.current_dir(directory).env("PWD", directory);
        }
        piped(command)
    }

    /// As `command`, inside the sandbox if there is one.
    pub(super) fn command_in(&self, sandbox: Option<&Arc<Confinement>>) -> io::Result<Command> {
        match sandbox {
            Some(sandbox) => sandbox.command(self, false).map(piped),
            None => Ok(self.command()),
        }
    }
}

fn piped(mut command: Command) -> Command {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// A JSON object's keys must be text, and a variable's name need not be.
mod pairs {
    use super::*;

    type Variables = BTreeMap<OsString, OsString>;

    pub fn serialize<S: serde::Serializer>(env: &Variables, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(env)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Variables, D::Error> {
        Vec::deserialize(from).map(Variables::from_iter)
    }
}
