//! Codex, through its app-server: one warm process and one thread for each session.

mod driver;
pub mod hook;
mod item;
mod server;

use futures_util::future::BoxFuture;

use crate::agent::driven::drive;
use crate::agent::{AgentError, Launch, Launched, Probe, Runtime, SkillDirs, Traits, probe};
use crate::config::AgentConfig;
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
                hooks: vec![HookType::Tool, HookType::Command, HookType::FileWrite],
                ..Capabilities::default()
            };
            let program = crate::agent::program(&self.config);
            let own_dir = program
                .variable("CODEX_HOME")
                .map_or_else(|| probe::home(&program).join(".codex"), Into::into);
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
}
