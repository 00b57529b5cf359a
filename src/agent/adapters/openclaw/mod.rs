//! OpenClaw, through the WebSocket of the Gateway that its owner runs.
//!
//! Each of the Gateway's agents is one of ours, and each session has a connection of its own.
//! phonond never starts a Gateway: that would also start the owner's channels and cron jobs.

mod driver;
mod gateway;
mod input;
mod run;
mod settings;
mod tracker;
mod wire;

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use crate::agent::{
    AgentError, Event, Launch, Port, Probe, Runtime, SkillDirs, Traits, member, probe,
};
use crate::config::AgentConfig;
use crate::protocol::AgentId;
use crate::protocol::discovery::{Capabilities, Model};
use crate::protocol::hook::HookType;
use crate::sys::backoff::Backoff;
use crate::sys::process::Scope;
use driver::Driver;
use gateway::{Gateway, GatewayError, ListedModel};

const REDIAL: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30));

pub struct OpenClaw {
    config: AgentConfig,
}

impl OpenClaw {
    pub fn new(config: AgentConfig) -> Self {
        Self { config }
    }

    /// The settings are read each time, because the owner may change the port or the token.
    async fn connect(&self) -> Result<Gateway, GatewayError> {
        let endpoint = settings::endpoint(&crate::agent::program(&self.config)).await;
        Gateway::connect(&endpoint.map_err(GatewayError::Unusable)?).await
    }

    fn describe(&self, id: AgentId, name: &str) -> Probe {
        let capabilities = Capabilities {
            native_session: true,
            native_compression: true,
            proactive_output: true,
            model_switch: true,
            interrupt: true,
            inject_mid_turn: true,
            streaming: true,
            images: true,
            hooks: vec![HookType::Command],
            ..Capabilities::default()
        };
        let traits = Traits {
            reloads_skills: true,
            outlives_daemon: true,
            skill_dirs: Some(SkillDirs {
                global: settings::state_dir(&crate::agent::program(&self.config)).join("skills"),
                // It skips a project skill that is a link, as ours are.
                project: None,
            }),
            ..Traits::default()
        };
        Probe::new(id, name, capabilities, traits)
    }

    async fn probe_agents(&self) -> Result<Vec<Probe>, GatewayError> {
        let program = probe::find(crate::agent::program(&self.config)).await;
        program.map_err(GatewayError::Unusable)?;
        let mut gateway = self.connect().await?;
        let entry = self.config.id();
        let mut probes = Vec::new();
        for agent in gateway.agents().await? {
            let id = match member(&entry) {
                Some(only) if only.eq_ignore_ascii_case(&agent.id) => entry.clone(),
                Some(_) => continue,
                None => format!("{entry}:{}", agent.id).into(),
            };
            let name = agent.name.as_ref().unwrap_or(&agent.id);
            let mut found = self.describe(id, &format!("OpenClaw ({name})"));
            found.version.clone_from(&gateway.version);
            found.models = models(&mut gateway, &agent.id).await?;
            if found.models.is_empty() {
                found.unavailable = Some("it has no model to use: run `openclaw onboard`".into());
            }
            probes.push(found);
        }
        if probes.is_empty() {
            let why = "the Gateway has no such agent: see `openclaw agents list`";
            return Err(GatewayError::Unusable(why.into()));
        }
        Ok(probes)
    }

    /// A Gateway restarts for an update or a new setting. Its cron jobs go on afterwards, so
    /// the connection is made again without waiting for a prompt.
    async fn stay_connected(&self, launch: Launch, port: Port) -> Result<(), AgentError> {
        if launch.options.allowed_tools.is_some() {
            port.emit(Event::ignored_option("allowedTools")).await;
        }
        let mut driver = Driver::attach(self.connect().await?, launch, port).await?;
        let mut command = None;
        while let Err(lost) = driver.serve(command.take()).await {
            tracing::info!(error = %lost, "lost OpenClaw's Gateway");
            driver.fail(&lost).await;
            let mut backoff = REDIAL;
            loop {
                match tokio::time::timeout(backoff.next(), driver.next_command()).await {
                    Ok(None) => return Ok(()),
                    next => command = next.ok().flatten(),
                }
                match self.connect().await {
                    Ok(gateway) => break driver.reattach(gateway).await?,
                    Err(error) => driver.refuse(command.take(), &error).await,
                }
            }
        }
        Ok(())
    }
}

async fn models(gateway: &mut Gateway, agent: &str) -> Result<Vec<Model>, GatewayError> {
    let listed = gateway
        .call("models.list", json!({"agentId": agent}))
        .await?;
    let listed = Vec::<ListedModel>::deserialize(&listed["models"]).unwrap_or_default();
    let usable = listed.into_iter().filter(|it| it.available != Some(false));
    let describe = |it: ListedModel| Model {
        context_window: it.context_window,
        ..Model::new(format!("{}/{}", it.provider, it.id), it.name)
    };
    Ok(usable.map(describe).collect())
}

impl Runtime for OpenClaw {
    fn probe<'a>(&'a self, _: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        Box::pin(async move {
            self.probe_agents().await.unwrap_or_else(|error| {
                vec![Probe {
                    unavailable: Some(error.to_string()),
                    ..self.describe(self.config.id(), "OpenClaw")
                }]
            })
        })
    }

    fn launch(&self, launch: Launch) -> BoxFuture<'_, crate::agent::Launched> {
        let own = Self::new(self.config.clone());
        let conversation =
            crate::agent::port::spawn(async move |port| own.stay_connected(launch, port).await);
        Box::pin(async { Ok(conversation) })
    }
}
