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
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::agent::driven::drive;
use crate::agent::driver::Effects;
use crate::agent::{
    Access, AgentError, Event, Launch, Launched, Probe, Runtime, Traits, probe, program,
};
use crate::config::AgentConfig;
use crate::protocol::AgentId;
use crate::protocol::discovery::{Capabilities, Model};
use crate::protocol::hook::HookType;
use crate::sys::process::{Child, Scope, Spec};
pub use driver::AcpDriver;
use handshake::Handshake;
pub use kind::Kind;
use opencode::api::Api;
use profile::Limits;
use settings::Settings;
use wire::Configuration;

/// Each starts a process, and one entry can offer many agents.
const PROBES_AT_ONCE: usize = 4;
const OPEN_DEADLINE: Duration = Duration::from_mins(1);

pub struct Acp {
    config: AgentConfig,
    kind: Kind,
}

impl Acp {
    pub fn new(config: AgentConfig, kind: Kind) -> Self {
        Self { config, kind }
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
        // An agent runs what its directory's settings say, so this must be one that the owner controls.
        let cwd = Some(probe::home(&program)).filter(|home| home.is_dir());
        let cwd = cwd.unwrap_or_else(|| "/".into());
        let limits = Limits {
            access: Access::AskRisky,
            tools: None,
        };
        let (mut handshake, api) = self
            .spawn(scope, program.cwd(&cwd), &found.id, limits)
            .await?;
        let agent = handshake.agent();
        found.version = agent.version;
        found.display_name = agent.title.unwrap_or_else(|| found.id.to_string());
        let advice = self.kind.profile().quirks().login_advice;
        let opened = handshake.create(&cwd).await;
        let (session, opened) =
            opened.map_err(|error| AgentError::Other(format!("{error}; {advice}")))?;
        found.models = models(&opened);
        found.capabilities.native_session = handshake.reopen_method().is_some();
        found.capabilities.model_switch = !found.models.is_empty();
        if let Some(directory) = api {
            Api::open(&directory).await?.delete_session(&session).await;
        }
        Ok(())
    }

    async fn start(
        &self,
        launch: &Launch,
    ) -> Result<(AcpDriver, Effects<AcpDriver>, Child), AgentError> {
        let mut out = Effects::default();
        let limits = Limits {
            access: launch.access,
            tools: launch.options.allowed_tools.clone(),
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
        // A native id also holds the default model, which a session no longer tells after a switch.
        let (session, opened) = match &launch.resume {
            Some(native_id) => {
                let (session, model) = native_id.split_once('\t').unwrap_or((native_id, ""));
                settings.default_model = model.into();
                (
                    session.into(),
                    handshake.reopen(session, &launch.cwd).await?,
                )
            }
            None => {
                let (session, opened) = handshake.create(&launch.cwd).await?;
                settings.default_model = opened.model().unwrap_or_default().into();
                (session, opened)
            }
        };
        settings.adopt(&opened);
        let native_id =
            (handshake.reopen_method()).map(|_| format!("{session}\t{}", settings.default_model));
        out.emit(Event::Ready { native_id });
        let mut driver = AcpDriver::new(self.kind, session.clone(), settings);
        if let Some(directory) = &api {
            driver.total_usage = Some(Api::open(directory).await?.total_usage(&session).await?);
        }
        let (child, last_request, early) = handshake.peer.into_parts();
        driver.api_directory = api;
        driver.last_request = last_request;
        driver.permissions.prefix = uuid::Uuid::new_v4().to_string();
        for incoming in early {
            driver.receive(incoming, &mut out)?;
        }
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
