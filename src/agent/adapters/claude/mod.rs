//! Claude Code, through its stream-json protocol: one warm process for each session.

mod background;
mod command_line;
mod commands;
mod driver;
mod history;
mod usage;
mod wire;

use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

pub use driver::ClaudeDriver;

use super::blocking;
use crate::agent::driven::drive;
use crate::agent::{
    AgentError, InputId, Launch, Launched, Probe, Runtime, SkillDirs, Traits, probe,
};
use crate::config::AgentConfig;
use crate::protocol::conversation::Summary;
use crate::protocol::discovery::{Capabilities, Model};
use crate::protocol::hook::HookType;
use crate::sys::process::{Line, Scope, Spec};

const LOGIN_VARIABLES: [&str; 3] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
];

/// The CLI stores a copy only with its first input.
const FORK_NOTE: &str = "[This conversation was forked here. The original goes on separately.]";

pub struct Claude {
    config: AgentConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthStatus {
    logged_in: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedModel {
    value: String,
    resolved_model: Option<String>,
    display_name: Option<String>,
}

impl Claude {
    pub fn new(config: AgentConfig) -> Self {
        Self { config }
    }

    async fn examine(&self, scope: &Scope, found: &mut Probe) -> Result<(), String> {
        let program = crate::agent::program(&self.config);
        found.version = Some(probe::version(scope, program.clone()).await?);
        let (auth, models) = tokio::join!(
            probe::run(scope, program.clone().args(["auth", "status"])),
            self.models(scope, program)
        );
        found.models = models.map_err(|error| error.to_string())?;
        match serde_json::from_slice(&auth?.stdout) {
            Ok(AuthStatus { logged_in: false }) => {
                found.login_variables = &LOGIN_VARIABLES;
                Err("not logged in: run `claude auth login`, or set ANTHROPIC_API_KEY".into())
            }
            _ => Ok(()),
        }
    }

    /// The handshake lists the models and makes no model request.
    async fn models(&self, scope: &Scope, program: Spec) -> Result<Vec<Model>, AgentError> {
        if self.config.models.is_some() {
            return Ok(Vec::new());
        }
        let mut child = scope.spawn(&program.args(command_line::STREAM_JSON).cwd("/"))?;
        child.write_line(wire::control("models", &json!({"subtype": "initialize"})));
        loop {
            let Line::Text(line) = child.next_line().await? else {
                continue;
            };
            let Ok(wire::Message {
                response: Some(reply),
                ..
            }) = serde_json::from_str(&line)
            else {
                continue;
            };
            let listed = Vec::<ListedModel>::deserialize(&reply.response["models"]);
            let (mut models, mut pinned) = (Vec::new(), Vec::new());
            for listed in listed.unwrap_or_default() {
                models.push(Model::new(listed.value, listed.display_name));
                pinned.extend(listed.resolved_model);
            }
            // Servers name a model by its alias or by its full id.
            for id in pinned {
                if models.iter().all(|known| known.id != id) {
                    models.push(Model::new(&id, Some(id.clone())));
                }
            }
            return Ok(models);
        }
    }
}

impl Runtime for Claude {
    fn probe<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        Box::pin(async move {
            let capabilities = Capabilities {
                native_session: true,
                native_compression: true,
                proactive_output: true,
                model_switch: true,
                interrupt: true,
                inject_mid_turn: true,
                streaming: true,
                images: true,
                commands: true,
                cost: true,
                quota: true,
                adoption: true,
                native_fork: true,
                hooks: vec![
                    HookType::Tool,
                    HookType::Command,
                    HookType::FileWrite,
                    HookType::Network,
                ],
                ..Capabilities::default()
            };
            let own_dir = own_dir(&crate::agent::program(&self.config));
            let traits = Traits {
                system_prompt: true,
                reloads_skills: true,
                passes_refusal_reason: true,
                switch_warning: Some(
                    "the prompt cache does not carry over, so the next turn reads the whole history again",
                ),
                login_file: Some(own_dir.join(".credentials.json")),
                skill_dirs: Some(SkillDirs {
                    global: own_dir.join("skills"),
                    project: Some(".claude/skills"),
                }),
                ..Traits::default()
            };
            let mut found = Probe::new(self.config.id(), "Claude Code", capabilities, traits);
            found.unavailable = self.examine(scope, &mut found).await.err();
            vec![found]
        })
    }

    fn launch(&self, launch: Launch) -> BoxFuture<'_, Launched> {
        Box::pin(async move {
            let fresh_id = || uuid::Uuid::new_v4().to_string();
            let native_id = launch.resume.clone().unwrap_or_else(fresh_id);
            let program = launch.program(&self.config);
            let program = command_line::for_session(program, &launch, &native_id);
            let child = launch.scope.spawn(&program)?;
            let (driver, effects) = ClaudeDriver::start(&launch, &program, native_id);
            drive(driver, effects, child).await
        })
    }

    fn conversations<'a>(
        &'a self,
        cwd: &'a Path,
        _: &'a Scope,
    ) -> BoxFuture<'a, Result<Vec<Summary>, AgentError>> {
        let (own_dir, cwd) = (
            own_dir(&crate::agent::program(&self.config)),
            cwd.to_owned(),
        );
        Box::pin(blocking(move || history::list(&own_dir, &cwd)))
    }

    fn is_in_use<'a>(&'a self, id: &'a str, _: &'a Scope) -> BoxFuture<'a, bool> {
        let own_dir = own_dir(&crate::agent::program(&self.config));
        let open = blocking(move || history::open_conversations(&own_dir));
        Box::pin(async move { open.await.map_or(true, |open| open.contains(id)) })
    }

    fn fork(&self, launch: Launch) -> BoxFuture<'_, Result<String, AgentError>> {
        Box::pin(async move {
            let (copy, note) = (uuid::Uuid::new_v4().to_string(), InputId::fresh());
            let program = command_line::for_session(launch.program(&self.config), &launch, &copy);
            let mut child = launch.scope.spawn(&program)?;
            child.write_line(wire::control(
                "fork",
                &wire::initialize(&launch.instructions),
            ));
            child.write_line(wire::context(&note, FORK_NOTE));
            loop {
                let Line::Text(line) = child.next_line().await? else {
                    continue;
                };
                let message: wire::Message<'_> = serde_json::from_str(&line).unwrap_or_default();
                if message.kind == wire::Kind::Result && message.is_error == Some(true) {
                    return Err(message.startup_error());
                }
                if message.kind == wire::Kind::Result && message.answers(&note) {
                    child.stop().await;
                    return Ok(copy);
                }
            }
        })
    }

    fn resume_args(&self, id: &str) -> Option<Vec<String>> {
        Some(vec!["--resume".into(), id.into()])
    }
}

fn own_dir(program: &Spec) -> PathBuf {
    let chosen = program.variable("CLAUDE_CONFIG_DIR");
    chosen.map_or_else(|| probe::home(program).join(".claude"), Into::into)
}
