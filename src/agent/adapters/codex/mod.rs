//! Codex, through its app-server: one warm process and one thread for each session.

mod driver;
mod history;
pub mod hook;
mod item;
mod server;

use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;

use super::blocking;
use crate::agent::driven::drive;
use crate::agent::{AgentError, Launch, Launched, Probe, Runtime, SkillDirs, Traits, probe};
use crate::config::AgentConfig;
use crate::protocol::conversation::Summary;
use crate::protocol::discovery::Capabilities;
use crate::protocol::hook::HookType;
use crate::sys::process::Scope;
pub use driver::CodexDriver;
use server::Server;

pub struct Codex {
    config: AgentConfig,
}

impl Codex {
    pub fn new(config: AgentConfig) -> Self {
        Self { config }
    }

    fn own_dir(&self) -> PathBuf {
        let program = crate::agent::program(&self.config);
        let chosen = program.variable("CODEX_HOME");
        chosen.map_or_else(|| probe::home(&program).join(".codex"), Into::into)
    }

    async fn fill_probe(&self, scope: &Scope, found: &mut Probe) -> Result<(), String> {
        let program = crate::agent::program(&self.config);
        found.version = Some(probe::version(scope, program.clone()).await?);
        let asked = async {
            let mut server = Server::start(scope, program.cwd("/")).await?;
            found.models = server.models().await?;
            server.is_logged_in().await
        };
        match asked.await {
            Ok(true) => Ok(()),
            Ok(false) => Err("not logged in: run `codex login`".into()),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl Runtime for Codex {
    fn probe<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        Box::pin(async move {
            let capabilities = Capabilities {
                native_session: true,
                native_compression: true,
                model_switch: true,
                interrupt: true,
                inject_mid_turn: true,
                streaming: true,
                images: true,
                quota: true,
                adoption: true,
                native_fork: true,
                hooks: vec![HookType::Tool, HookType::Command, HookType::FileWrite],
                ..Capabilities::default()
            };
            let own_dir = self.own_dir();
            let traits = Traits {
                system_prompt: true,
                reloads_skills: true,
                passes_refusal_reason: true,
                switch_warning: Some(
                    "between some models, Codex compacts the conversation at the start of the next turn",
                ),
                login_file: Some(own_dir.join("auth.json")),
                skill_dirs: Some(SkillDirs {
                    global: own_dir.join("skills"),
                    project: Some(".agents/skills"),
                }),
                ..Traits::default()
            };
            let mut found = Probe::new(self.config.id(), "Codex", capabilities, traits);
            found.unavailable = self.fill_probe(scope, &mut found).await.err();
            vec![found]
        })
    }

    fn launch(&self, launch: Launch) -> BoxFuture<'_, Launched> {
        Box::pin(async move {
            let scope = launch.scope.clone();
            let made = tokio::task::spawn_blocking(move || scope.directory()).await;
            let directory = made.map_err(Into::into).flatten().map_err(|error| {
                AgentError::Other(format!("cannot make a directory for Codex's hook: {error}"))
            })?;
            let program = hook::install(launch.program(&self.config), &directory);
            let mut server = Server::start(&launch.scope, program).await?;
            let thread = server.open_thread(&launch).await?;
            let (child, last_request, early) = server.peer.into_parts();
            let (driver, effects) = CodexDriver::new(thread, directory, last_request, early);
            drive(driver, effects, child).await
        })
    }

    fn conversations<'a>(
        &'a self,
        cwd: &'a Path,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Vec<Summary>, AgentError>> {
        Box::pin(async move {
            let program = crate::agent::program(&self.config).cwd("/");
            history::list(
                &mut Server::start(scope, program).await?,
                self.own_dir(),
                cwd,
            )
            .await
        })
    }

    fn is_in_use<'a>(&'a self, id: &'a str, _: &'a Scope) -> BoxFuture<'a, bool> {
        let (own_dir, id) = (self.own_dir(), id.to_owned());
        let is_locked = blocking(move || history::is_locked(&own_dir, &id));
        Box::pin(async { is_locked.await.unwrap_or(true) })
    }

    fn fork(&self, launch: Launch) -> BoxFuture<'_, Result<String, AgentError>> {
        Box::pin(async move {
            let id = launch.resume.as_ref().ok_or(AgentError::ConversationLost)?;
            let mut server = Server::start(&launch.scope, launch.program(&self.config)).await?;
            let copy = server.fork(id, &launch.cwd).await;
            // It holds the copy's lock until it is gone.
            server.peer.into_parts().0.stop().await;
            copy
        })
    }

    fn resume_args(&self, id: &str) -> Option<Vec<String>> {
        Some(vec!["resume".into(), id.into()])
    }
}
