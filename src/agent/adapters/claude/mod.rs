//! Claude Code, through its stream-json protocol: one warm process for each session.

mod background;
mod command_line;
mod driver;
mod wire;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

pub use driver::ClaudeDriver;

use crate::agent::driven::drive;
use crate::agent::{AgentError, Launch, Launched, Probe, Runtime, SkillDirs, Traits, probe};
use crate::config::AgentConfig;
use crate::protocol::discovery::{Capabilities, Model};
use crate::protocol::hook::HookType;
use crate::sys::process::{Line, Scope, Spec};

const LOGIN_VARIABLES: [&str; 3] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
];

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
            let mut models: Vec<Model> = Vec::new();
            for listed in
                Vec::<ListedModel>::deserialize(&reply.response["models"]).unwrap_or_default()
            {
                // Servers name a model by its alias or by its full id.
                for id in std::iter::once(listed.value).chain(listed.resolved_model) {
                    if models.iter().all(|known| known.id != id) {
                        models.push(Model::new(id, listed.display_name.clone()));
                    }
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
                hooks: vec![
                    HookType::Tool,
                    HookType::Command,
                    HookType::FileWrite,
                    HookType::Network,
                ],
                ..Capabilities::default()
            };
            let program = crate::agent::program(&self.config);
            let own_dir = program
                .variable("CLAUDE_CONFIG_DIR")
                .map_or_else(|| probe::home(&program).join(".claude"), Into::into);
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
}
