//! Claude Code, through its stream-json protocol: one warm process for each session.

mod driver;
mod wire;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Access, AgentError, Launch, Port, Probe, Runtime, SkillDirs, Traits, probe};
use crate::config::AgentConfig;
use crate::process::{Line, Scope, Spec};
use crate::protocol::discovery::{Capabilities, DEFAULT_MODEL, Model};
use crate::protocol::hook::HookType;

const STREAM_JSON: [&str; 6] = [
    "-p",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
];

/// Plan mode does not stop writes, so a read-only turn gets only these.
const READ_ONLY_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];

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
        let program = super::program(&self.config);
        found.version = Some(probe::version(scope, program.clone()).await?);
        let (auth, models) = tokio::join!(
            probe::run(scope, program.clone().args(["auth", "status"])),
            self.models(scope, program)
        );
        found.models = models.map_err(|error| error.to_string())?;
        match serde_json::from_slice(&auth?.stdout) {
            Ok(AuthStatus { logged_in: false }) => {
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
        let mut child = scope.spawn(&program.args(STREAM_JSON).cwd("/"))?;
        child.write_line(wire::control("models", &json!({"subtype": "initialize"})));
        loop {
            let Line::Text(line) = child.next_line().await? else {
                continue;
            };
            let Some(reply) = wire::Message::parse(&line).and_then(|message| message.response)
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

    fn command(&self, launch: &Launch, native_id: &str) -> Spec {
        let mut flags = vec![
            format!(
                "--{}",
                if launch.resume.is_some() {
                    "resume"
                } else {
                    "session-id"
                }
            ),
            native_id.into(),
        ];
        if launch.model != DEFAULT_MODEL {
            flags.extend(["--model".into(), launch.model.clone()]);
        }
        if launch.access == Access::AskAll {
            flags.extend([
                "--settings".into(),
                json!({"permissions": {"ask": ["*"]}}).to_string(),
            ]);
        }
        let mut tools = launch.options.allowed_tools.clone();
        if launch.access == Access::ReadOnly {
            let permitted =
                |tool: &String| tools.as_ref().is_none_or(|allowed| allowed.contains(tool));
            tools = Some(
                READ_ONLY_TOOLS
                    .map(String::from)
                    .into_iter()
                    .filter(permitted)
                    .collect(),
            );
        }
        // `--allowedTools` would skip approval, and so widen the policy. `--tools` only narrows.
        flags.extend(tools.map(|tools| format!("--tools={}", tools.join(","))));
        let thinking = match &launch.options.thinking {
            Some(Value::Bool(false)) => Some("0".into()),
            Some(Value::Number(budget)) => Some(budget.to_string()),
            Some(Value::String(level)) if level == "off" => Some("0".into()),
            Some(Value::String(level))
                if ["low", "medium", "high", "xhigh", "max"].contains(&level.as_str()) =>
            {
                flags.push(format!("--effort={level}"));
                None
            }
            _ => None,
        };
        launch
            .program(&self.config)
            .args(STREAM_JSON)
            .args([
                "--include-partial-messages",
                "--permission-prompt-tool",
                "stdio",
                "--permission-mode",
                "manual",
            ])
            .args(["--thinking-display", "summarized"])
            .args(flags)
            .envs(thinking.map(|budget| ("MAX_THINKING_TOKENS", budget)))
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
            let program = super::program(&self.config);
            let own_dir = program
                .variable("CLAUDE_CONFIG_DIR")
                .map_or_else(|| probe::home(&program).join(".claude"), Into::into);
            let traits = Traits {
                system_prompt: true,
                reloads_skills: true,
                switch_warning: Some(
                    "the prompt cache does not carry over, so the next turn reads the whole history again",
                ),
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

    fn converse(&self, launch: Launch, port: Port) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async move {
            let native_id = launch
                .resume
                .clone()
                .unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
            let child = launch.scope.spawn(&self.command(&launch, &native_id))?;
            driver::Driver::new(child, port, native_id, &launch)
                .run()
                .await
        })
    }
}
