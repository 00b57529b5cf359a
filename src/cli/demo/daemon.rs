//! The demo's daemon, as a process that can be killed.

use std::io;
use std::path::Path;

use tokio::process::{Child, ChildStdin};

use crate::sys::process::Spec;

pub struct Daemon {
    program: Spec,
    process: Child,
    /// Apart from `process`, whose `wait` would close it.
    input: Option<ChildStdin>,
}

impl Daemon {
    pub fn start(
        owners_file: Option<&Path>,
        agent: &str,
        settings_file: &Path,
    ) -> io::Result<Self> {
        let config = owners_file
            .into_iter()
            .flat_map(|file| [Path::new("--config"), file]);
        let program = Spec::own_program()
            .args(config)
            .args(["demo", "--agent", agent, "--serve"]);
        Self::launch(program.args([settings_file]))
    }

    fn launch(program: Spec) -> io::Result<Self> {
        let mut command = program.command();
        command.stderr(std::process::Stdio::inherit());
        let mut process = tokio::process::Command::from(command).spawn()?;
        let input = process.stdin.take();
        Ok(Self {
            program,
            process,
            input,
        })
    }

    pub async fn kill(&mut self) -> io::Result<()> {
        self.process.kill().await
    }

    pub fn start_again(&mut self) -> io::Result<()> {
        *self = Self::launch(self.program.clone())?;
        Ok(())
    }

    pub async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    pub async fn stop(mut self) {
        self.input = None;
        self.exited().await;
    }
}
