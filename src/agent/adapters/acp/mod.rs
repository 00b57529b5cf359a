//! Agents that speak the Agent Client Protocol: one warm process for each session.
//!
//! The protocol leaves much open, so a `Profile` holds what is particular to one agent.

mod driver;
mod gemini;
mod handshake;
mod hermes;
mod kind;
mod opencode;
mod permissions;
mod profile;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod turn;
mod wire;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::agent::driven::drive;
use crate::agent::driver::Effects;
use crate::agent::{AgentError, Event, Launch, Launched, Probe, Runtime, Traits, probe, program};
use crate::config::AgentConfig;
use crate::protocol::AgentId;
use crate::protocol::conversation::Summary;
use crate::protocol::discovery::{Capabilities, Model};
use crate::protocol::hook::HookType;
use crate::sys::process::{Child, Scope, Spec};
pub use driver::AcpDriver;
use handshake::Handshake;
pub use kind::Kind;
use opencode::api::Api;
use opencode::history::open_directories;
use profile::Limits;
use settings::Settings;
use wire::Configuration;

/// Each starts a process, and one entry can offer many agents.
const PROBES_AT_ONCE: usize = 4;
const OPEN_DEADLINE: Duration = Duration::from_mins(1);

pub struct Acp {
    config: AgentConfig,
    kind: Kind,
    /// A probe has seen it list commands to offer, so a launch waits for them.
    lists_commands: AtomicBool,
}

impl Acp {
    pub fn new(config: AgentConfig, kind: Kind) -> Self {
        Self {
            config,
            kind,
            lists_commands: AtomicBool::new(false),
        }
    }

    /// Also returns the directory that tells how to reach the HTTP API, if the agent has one.
    async fn spawn(
        &self,
        scope: &Scope,
        program: Spec,
        agent: &AgentId,
        limits: Limits,
    ) -> Result<(Handshake, Option<PathBuf>), AgentError> {
        let (profile, agent, owned_scope) = (self.kind.profile(), agent.clone(), scope.clone());
        let prepare = move || -> io::Result<_> {
            let command = profile.command(program, &agent, &limits, &owned_scope)?;
            let api = profile
                .quirks()
                .has_http_api
                .then(|| owned_scope.directory());
            Ok((command, api.transpose()?))
        };
        let (command, api) = (tokio::task::spawn_blocking(prepare).await)
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|error| AgentError::Other(format!("cannot set the agent up: {error}")))?;
        let child = scope.spawn(&command)?;
        Ok((Handshake::begin(child, profile.quirks()).await?, api))
    }

    async fn describe(&self, scope: &Scope, id: AgentId) -> Probe {
        let (profile, quirks) = (self.kind.profile(), self.kind.profile().quirks());
        let mut hooks = vec![HookType::Command, HookType::FileWrite];
        if !quirks.asks_only_about_changes {
            hooks.extend([HookType::Network, HookType::Tool]);
        }
        let capabilities = Capabilities {
            native_compression: quirks.compacts,
            inject_mid_turn: quirks.steers,
            interrupt: true,
            streaming: true,
            hooks,
            ..Capabilities::default()
        };
        let traits = Traits {
            passes_refusal_reason: quirks.has_http_api,
            login_file: profile.login_file(&program(&self.config)),
            skill_dirs: profile.skill_dirs(&program(&self.config), &id),
            ..Traits::default()
        };
        let mut found = Probe::new(id.clone(), &id, capabilities, traits);
        let examined = in_time(self.examine(scope, &mut found)).await;
        found.unavailable = examined.err().map(|error| error.to_string());
        found.display_name = profile.display_name(&id).unwrap_or(found.display_name);
        found
    }

    /// Only opening a session shows whether the agent is logged in, and which models it has.
    async fn examine(&self, scope: &Scope, found: &mut Probe) -> Result<(), AgentError> {
        let program = probe::find(program(&self.config)).await;
        let program = program.map_err(AgentError::Other)?;
        let cwd = neutral_directory(&program);
        let program = program.cwd(&cwd);
        let (mut handshake, api) = self
            .spawn(scope, program, &found.id, Limits::default())
            .await?;
        let agent = handshake.agent();
        found.version = agent.version;
        found.display_name = agent.title.unwrap_or_else(|| found.id.to_string());
        let advice = self.kind.profile().quirks().login_advice;
        let opened = handshake.create(&cwd).await;
        let (session, opened) =
            opened.map_err(|error| AgentError::Other(format!("{error}; {advice}")))?;
        found.models = models(&opened);
        let can = &mut found.capabilities;
        can.native_session = handshake.reopen_method().is_some();
        can.model_switch = !found.models.is_empty();
        (can.images, can.native_fork) = (handshake.takes_images(), handshake.can_fork());
        if let Some(directory) = api {
            let api = Api::open(&directory).await?;
            (can.commands, can.cost, can.adoption) = (true, true, api.mark_as_ours(&session).await);
            api.delete_session(&session).await;
        } else {
            let is_offered = |name: &str| self.kind.profile().offers_command(name);
            can.commands = !wire::commands(handshake.commands().await, is_offered).is_empty();
            self.lists_commands
                .fetch_or(can.commands, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Starts OpenCode only for its HTTP API, which lasts as long as the handshake is held.
    async fn serve_api(&self, scope: &Scope, cwd: &Path) -> Result<(Handshake, Api), AgentError> {
        let (program, id) = (program(&self.config).cwd(cwd), self.config.id());
        let (handshake, api) = self.spawn(scope, program, &id, Limits::default()).await?;
        let api = api.ok_or_else(|| AgentError::Other("the agent has no HTTP API".into()))?;
        Ok((handshake, Api::open(&api).await?))
    }

    async fn copy(&self, launch: &Launch) -> Result<String, AgentError> {
        let native_id = launch.resume.as_ref().ok_or(AgentError::ConversationLost)?;
        let (program, (session, model)) = (launch.program(&self.config), split_id(native_id));
        let started = self.spawn(&launch.scope, program, &launch.agent, Limits::default());
        let (mut handshake, api) = started.await?;
        let (copy, _) = handshake.fork(session, &launch.cwd).await?;
        if let Some(directory) = api {
            Api::open(&directory).await?.mark_as_ours(&copy).await;
        }
        handshake.peer.into_parts().0.stop().await;
        Ok(format!("{copy}\t{model}"))
    }

    async fn start(
        &self,
        launch: &Launch,
    ) -> Result<(AcpDriver, Effects<AcpDriver>, Child), AgentError> {
        let mut out = Effects::default();
        let limits = Limits {
            access: launch.access,
            tools: launch.options.allowed_tools.clone(),
            attachments: Some(launch.attachments.to_string_lossy().into()),
        };
        if limits.tools.is_some() && !self.kind.profile().quirks().narrows_tools {
            out.emit(Event::ignored_option("allowedTools"));
        }
        let program = launch.program(&self.config);
        let (mut handshake, api) = self
            .spawn(&launch.scope, program, &launch.agent, limits)
            .await?;
        let mut settings = Settings::default();
        settings.thinking = (launch.options.thinking.as_ref())
            .and_then(Value::as_str)
            .map(String::from);
        let resumed = launch.resume.as_deref().map(split_id);
        let (session, opened) = match resumed {
            Some((session, _)) => (
                session.into(),
                handshake.reopen(session, &launch.cwd).await?,
            ),
            None => handshake.create(&launch.cwd).await?,
        };
        let stored_model = resumed.map(|(_, model)| model).filter(|it| !it.is_empty());
        settings.default_model = stored_model.or(opened.model()).unwrap_or_default().into();
        settings.adopt(&opened);
        let native_id =
            (handshake.reopen_method()).map(|_| format!("{session}\t{}", settings.default_model));
        let mut driver = AcpDriver::new(self.kind, session.clone(), settings);
        if let Some(directory) = &api {
            let api = Api::open(directory).await?;
            if resumed.is_none() {
                api.mark_as_ours(&session).await;
            }
            driver.total_usage = Some(api.total_usage(&session).await?);
            out.emit(Event::Commands(
                api.safe_commands().await.unwrap_or_default(),
            ));
        } else if self.lists_commands.load(Ordering::Relaxed) {
            handshake.commands().await;
        }
        let (child, last_request, early) = handshake.peer.into_parts();
        driver.api_directory = api;
        driver.last_request = last_request;
        driver.permissions.prefix = uuid::Uuid::new_v4().to_string();
        for incoming in early {
            driver.receive(incoming, &mut out)?;
        }
        out.emit(Event::Ready { native_id });
        Ok((driver, out, child))
    }
}

impl Runtime for Acp {
    fn probe<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        let (profile, program, id) = (self.kind.profile(), program(&self.config), self.config.id());
        Box::pin(async move {
            let ids = tokio::task::spawn_blocking(move || profile.agents(&program, id)).await;
            let probes = stream::iter(ids.unwrap_or_default()).map(|id| self.describe(scope, id));
            probes.buffered(PROBES_AT_ONCE).collect().await
        })
    }

    fn launch(&self, launch: Launch) -> BoxFuture<'_, Launched> {
        Box::pin(async move {
            let (driver, out, child) = in_time(self.start(&launch)).await?;
            drive(driver, out, child).await
        })
    }

    fn conversations<'a>(
        &'a self,
        cwd: &'a Path,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Vec<Summary>, AgentError>> {
        Box::pin(in_time(async move {
            let (_process, api) = self.serve_api(scope, cwd).await?;
            api.conversations(cwd).await
        }))
    }

    fn is_in_use<'a>(&'a self, id: &'a str, scope: &'a Scope) -> BoxFuture<'a, bool> {
        let is_in_use = in_time(async move {
            if !self.kind.profile().quirks().has_http_api {
                return Ok(false);
            }
            let open = open_directories().await?;
            if open.is_empty() {
                return Ok(false);
            }
            let cwd = neutral_directory(&program(&self.config));
            let (_process, api) = self.serve_api(scope, &cwd).await?;
            Ok(open.contains(&api.directory_of(split_id(id).0).await?))
        });
        Box::pin(async { is_in_use.await.unwrap_or(true) })
    }

    fn fork(&self, launch: Launch) -> BoxFuture<'_, Result<String, AgentError>> {
        Box::pin(in_time(async move { self.copy(&launch).await }))
    }

    fn resume_args(&self, id: &str) -> Option<Vec<String>> {
        self.kind.profile().resume_args(split_id(id).0)
    }
}

/// A native id also holds the default model, which a session no longer tells after a switch.
fn split_id(native_id: &str) -> (&str, &str) {
    native_id.split_once('\t').unwrap_or((native_id, ""))
}

/// An agent runs what its directory's settings say, so this is one that the owner controls.
fn neutral_directory(program: &Spec) -> PathBuf {
    let home = Some(probe::home(program)).filter(|home| home.is_dir());
    home.unwrap_or_else(|| "/".into())
}

/// Gemini opens no session until each MCP server has answered, and waits ten minutes for one.
async fn in_time<T>(open: impl Future<Output = Result<T, AgentError>>) -> Result<T, AgentError> {
    let opened = tokio::time::timeout(OPEN_DEADLINE, open).await;
    opened.map_err(|_| {
        AgentError::Other(format!(
            "the agent did not open an ACP session within {} s; it may be waiting for a login, \
             or for an MCP server in its settings that does not answer",
            OPEN_DEADLINE.as_secs()
        ))
    })?
}

fn models(opened: &Configuration) -> Vec<Model> {
    let choices: Vec<_> = match opened.option("model") {
        Some(option) => option.choices().collect(),
        None => opened
            .models
            .iter()
            .flat_map(|it| &it.available_models)
            .collect(),
    };
    let mut models: Vec<_> = (choices.into_iter())
        .map(|choice| Model::new(&choice.value, choice.name.clone()))
        .collect();
    if let Some(current) = opened.model()
        && models.iter().all(|model| model.id != current)
    {
        models.insert(0, Model::new(current, None));
    }
    models
}
