//! An ACP process with one session: the handshake, opening the session, and its settings.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{self, AgentInfo, ConfigOption, Models, Opened};
use crate::agent::AgentError;
use crate::protocol::discovery::{DEFAULT_MODEL, Model};
use crate::sys::process::{Exit, Scope, Spec};
use crate::sys::rpc::RpcError;
use crate::sys::rpc::stdio::Peer;

const EXIT_PATIENCE: Duration = Duration::from_secs(3);

pub struct Client {
    pub peer: Peer,
    pub agent: AgentInfo,
    /// The method that opens an earlier session, if there is one.
    reopen_with: Option<&'static str>,
    session: String,
    options: Vec<ConfigOption>,
    models: Models,
    /// The model that the agent chose when the conversation began.
    default_model: String,
}

impl Client {
    pub async fn start(scope: &Scope, command: &Spec) -> Result<Self, AgentError> {
        let mut peer = Peer::new(scope.spawn(command)?);
        // With no capabilities of ours to lean on, the agent runs its own tools.
        let hello = json!({
            "protocolVersion": wire::VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "phonond", "version": env!("CARGO_PKG_VERSION")},
        });
        let reply = peer.call("initialize", &hello).await?.map_err(detailed)?;
        if reply["protocolVersion"] != wire::VERSION {
            return Err(AgentError::Other(format!(
                "the agent speaks ACP version {}, and phonond version {}",
                reply["protocolVersion"],
                wire::VERSION
            )));
        }
        let offers = &reply["agentCapabilities"];
        // `load` comes first although it replays the history: for an id that it does not know,
        // Hermes's `resume` quietly starts a new session.
        let reopen_with = if offers["loadSession"] == true {
            Some("session/load")
        } else {
            (offers["sessionCapabilities"]["resume"].is_object()).then_some("session/resume")
        };
        Ok(Self {
            peer,
            agent: AgentInfo::deserialize(&reply["agentInfo"]).unwrap_or_default(),
            reopen_with,
            session: String::new(),
            options: Vec::new(),
            models: Models::default(),
            default_model: String::new(),
        })
    }

    pub async fn create(&mut self, cwd: &Path) -> Result<(), AgentError> {
        let params = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
        let reply = self.peer.call("session/new", &params).await?;
        let session = self.adopt(&reply.map_err(detailed)?);
        self.session =
            session.ok_or_else(|| AgentError::Other("the agent opened no session".into()))?;
        self.default_model = self.current_model().into();
        Ok(())
    }

    pub async fn reopen(&mut self, native_id: &str, cwd: &Path) -> Result<(), AgentError> {
        let method = self.reopen_with.ok_or(AgentError::ConversationLost)?;
        let (session, default_model) = native_id.split_once('\t').unwrap_or((native_id, ""));
        let params = json!({"sessionId": session, "cwd": cwd.to_string_lossy(), "mcpServers": []});
        // No code means "not found". If the cause is another, the fresh start will show it.
        let reply = self.peer.call(method, &params).await?.map_err(|error| {
            tracing::info!(error = %detailed(error), "the agent did not reopen a session");
            AgentError::ConversationLost
        })?;
        self.peer.discard_set_aside();
        self.adopt(&reply);
        (self.session, self.default_model) = (session.into(), default_model.into());
        Ok(())
    }

    fn adopt(&mut self, reply: &Value) -> Option<String> {
        let opened = Opened::deserialize(reply).unwrap_or_default();
        self.options = opened.config_options.unwrap_or_default();
        self.models = opened.models.unwrap_or_default();
        opened.session_id
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    /// Also holds the default model, which a session that has been switched no longer tells.
    pub fn native_id(&self) -> Option<String> {
        self.reopen_with
            .map(|_| format!("{}\t{}", self.session, self.default_model))
    }

    fn option(&self, category: &str) -> Option<&ConfigOption> {
        let mut options = self.options.iter();
        options.find(|option| option.category.as_deref().unwrap_or(&option.id) == category)
    }

    pub fn models(&self) -> Vec<Model> {
        let choices: Vec<_> = match self.option("model") {
            Some(option) => option.choices().collect(),
            None => self.models.available_models.iter().collect(),
        };
        let mut models: Vec<_> = choices
            .into_iter()
            .map(|choice| Model::new(&choice.value, choice.name.clone()))
            .collect();
        let current = self.current_model();
        if !current.is_empty() && models.iter().all(|model| model.id != current) {
            models.insert(0, Model::new(current, None));
        }
        models
    }

    pub fn current_model(&self) -> &str {
        let chosen = self
            .option("model")
            .and_then(|it| it.current_value.as_str());
        chosen.unwrap_or(&self.models.current_model_id)
    }

    /// True if the model had to change.
    pub async fn use_model(&mut self, model: &str) -> Result<Result<bool, RpcError>, Exit> {
        let model = match model {
            DEFAULT_MODEL => self.default_model.clone(),
            named => named.into(),
        };
        if model.is_empty() || model == self.current_model() {
            return Ok(Ok(false));
        }
        if let Some(option) = self.option("model") {
            let id = option.id.clone();
            return Ok(self.set_option(&id, &model).await?.map(|()| true));
        }
        let params = json!({"sessionId": self.session, "modelId": model});
        let reply = self.peer.call("session/set_model", &params).await?;
        Ok(reply.map_err(detailed).map(|_| {
            self.models.current_model_id = model;
            true
        }))
    }

    /// False if the current model has no such level.
    pub async fn use_thinking(&mut self, level: &str) -> Result<bool, Exit> {
        let option = self.option("thought_level");
        match option.filter(|option| option.choices().any(|choice| choice.value == level)) {
            Some(option) if option.current_value == level => Ok(true),
            Some(option) => Ok(self.set_option(&option.id.clone(), level).await?.is_ok()),
            None => Ok(false),
        }
    }

    async fn set_option(&mut self, id: &str, value: &str) -> Result<Result<(), RpcError>, Exit> {
        let params = json!({"sessionId": self.session, "configId": id, "value": value});
        let reply = self.peer.call("session/set_config_option", &params).await?;
        Ok(reply.map_err(detailed).map(|reply| {
            // One option can change the others, so the reply has them all.
            if let Ok(options) = Vec::deserialize(&reply["configOptions"]) {
                self.options = options;
            }
            for option in self.options.iter_mut().filter(|option| option.id == id) {
                option.current_value = value.into();
            }
        }))
    }

    /// Returns the id of the request, whose response ends the turn.
    pub fn prompt(&mut self, text: &str) -> u64 {
        let prompt = [json!({"type": "text", "text": text})];
        let params = json!({"sessionId": self.session, "prompt": prompt});
        self.peer.request("session/prompt", &params)
    }

    /// Why the agent has dropped a second connection. As a rule it has exited, which says more.
    pub async fn cause_of_silence(&mut self) -> AgentError {
        let exit = async {
            loop {
                if let Err(exit) = self.peer.next().await {
                    return exit.into();
                }
            }
        };
        let cause = tokio::time::timeout(EXIT_PATIENCE, exit).await;
        cause.unwrap_or_else(|_| AgentError::Other("the agent closed its stream of events".into()))
    }

    pub fn cancel(&self) {
        let params = json!({"sessionId": self.session});
        self.peer.notify("session/cancel", &params);
    }
}

/// The ACP libraries say "Internal error", and put the cause in `data`.
pub fn detailed(mut error: RpcError) -> RpcError {
    let details = [&error.data, &error.data["details"], &error.data["message"]];
    if let Some(details) = details.into_iter().find_map(Value::as_str) {
        error.message = format!("{}: {}", error.message, details.trim_end_matches('.'));
    }
    error
}
