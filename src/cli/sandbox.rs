//! `sandbox`: runs a command as a tenant would, to show what a build lacks there.

use std::ffi::OsString;
use std::sync::Arc;

use clap::Args;

use super::config_file::find_server;
use super::{Failure, Result};
use crate::config::Config;
use crate::config::policy::Policy;
use crate::protocol::{Error, TenantName};
use crate::sys::process::{Launcher, Spec};
use crate::sys::sandbox;
use crate::workspace;

#[derive(Args)]
pub struct Sandbox {
    /// A server, or `local`
    name: String,
    /// The program and its arguments. It runs with the current directory as its project
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// For processes that belong to no daemon.
pub(super) fn own_launcher(config: &Config) -> Launcher {
    let instance = uuid::Uuid::new_v4().simple().to_string();
    let launcher = Launcher::new(&instance, Default::default());
    launcher.configure(config.secret_variables(), Default::default());
    launcher
}

impl Sandbox {
    /// Becomes the command, so it returns only with a failure.
    pub async fn execute(self, config: &Config) -> Result<()> {
        let (name, policy) = match TenantName::from(self.name.trim()) {
            // That is also how the owner's unattended jobs run.
            name if name.is_local() => (name, Policy::for_unattended(config)),
            name => {
                let (_, server) = find_server(config, &name)?;
                (server.name.clone(), Policy::for_server(config, server))
            }
        };
        if !policy.is_sandboxed() {
            return Err(Failure::because(format!(
                "{name} is not confined: set `sandbox = \"workspace\"` in its policy"
            )));
        }
        let launcher = own_launcher(config);
        let checked = sandbox::check(launcher.own_scope()).await;
        checked.map_err(Error::from)?;
        let dir = std::env::current_dir()?;
        let sandbox = workspace::Sandbox::around(name, Arc::new(policy), dir.clone());
        let elsewhere =
            |error| Failure::because(format!("{error}; run this in a project's directory"));
        let scope = sandbox
            .map_err(elsewhere)?
            .enter(launcher.own_scope())
            .await?;
        let mut words = self.command.into_iter();
        let command = Spec::new(words.next().unwrap_or_default()).args(words);
        Err(scope.exec(&command.cwd(dir)).into())
    }
}
