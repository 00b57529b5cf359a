//! Starts the app-server, and makes the calls that come before any turn.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{hook, item};
use crate::agent::{Access, AgentError, Launch};
use crate::protocol::discovery::{DEFAULT_MODEL, Model};
use crate::sys::process::{Scope, Spec};
use crate::sys::rpc::stdio::Peer;

/// Nearly all of Codex's errors share one code, so only their words tell them apart.
const THREAD_IS_GONE: [&str; 2] = ["no rollout found", "invalid session id"];

const THREAD_IS_HELD: &str = "already has an active writer";
/// Codex's terminal keeps a thread for a minute after it has been closed.
const HELD_THREAD_WAIT: Duration = Duration::from_secs(75);
const HELD_THREAD_POLL: Duration = Duration::from_secs(1);
/// Codex stores it as the `originator` of our threads.
pub const CLIENT_NAME: &str = "phonond";

pub struct Server {
    pub peer: Peer,
}

/// A thread, and the settings that hold for the life of its process.
#[derive(Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    pub cwd: String,
    #[serde(default)]
    pub attachments: String,
    pub access: Access,
    pub allowed_tools: Option<Vec<String>>,
    pub effort: Option<String>,
    pub shows_reasoning: bool,
    /// A thread keeps its last model, so going back to `default` has to name one.
    pub default_model: Option<String>,
}

impl Thread {
    pub fn forbids(&self, tool: &str) -> bool {
        let allowed = self.allowed_tools.as_ref();
        allowed.is_some_and(|allowed| !allowed.iter().any(|name| name == tool))
    }

    pub fn resolve<'a>(&'a self, model: &'a str) -> Option<&'a str> {
        if model == DEFAULT_MODEL {
            self.default_model.as_deref()
        } else {
            Some(model)
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedModel {
    id: String,
    display_name: Option<String>,
    #[serde(default)]
    is_default: bool,
}

impl Server {
    pub async fn start(scope: &Scope, program: Spec) -> Result<Self, AgentError> {
        let mut server = Self {
            peer: Peer::new(scope.spawn(&program.args(["app-server"]))?),
        };
        let client = json!({"name": CLIENT_NAME, "version": env!("CARGO_PKG_VERSION")});
        server
            .call(
                "initialize",
                json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}),
            )
            .await?;
        server.peer.notify("initialized", &());
        Ok(server)
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, AgentError> {
        Ok(self.peer.call(method, &params).await??)
    }

    /// A provider of the owner's own needs no account. Its key is checked only by a turn.
    pub async fn is_logged_in(&mut self) -> Result<bool, AgentError> {
        let status = self.call("account/read", json!({})).await?;
        Ok(!status["account"].is_null() || status["requiresOpenaiAuth"] == false)
    }

    /// The catalogue, and the configured model, which may be one of another provider.
    pub async fn models(&mut self) -> Result<Vec<Model>, AgentError> {
        let listed = self.catalogue().await?.into_iter();
        let mut models: Vec<_> = listed
            .map(|model| Model::new(model.id, model.display_name))
            .collect();
        if let Some(configured) = self.configured_model(None).await?
            && models.iter().all(|model| model.id != configured)
        {
            models.insert(0, Model::new(configured, None));
        }
        Ok(models)
    }

    async fn catalogue(&mut self) -> Result<Vec<ListedModel>, AgentError> {
        let list = self.call("model/list", json!({})).await?;
        Ok(Deserialize::deserialize(&list["data"]).unwrap_or_default())
    }

    async fn configured_model(&mut self, cwd: Option<&str>) -> Result<Option<String>, AgentError> {
        let read = self.call("config/read", json!({"cwd": cwd})).await?;
        Ok(read["config"]["model"].as_str().map(String::from))
    }

    pub async fn open_thread(&mut self, launch: &Launch) -> Result<Thread, AgentError> {
        let cwd = launch.cwd.to_string_lossy().into_owned();
        let mut default_model = self.configured_model(Some(&cwd)).await?;
        if default_model.is_none() {
            let mut models = self.catalogue().await?.into_iter();
            default_model = models.find(|model| model.is_default).map(|model| model.id);
        }
        let thinking = launch.options.thinking.as_ref();
        let is_off = thinking.is_some_and(|level| *level == false || *level == "off");
        // No effort below `low` suits every model.
        let effort = is_off.then_some("low").or(thinking.and_then(Value::as_str));
        let mut thread = Thread {
            id: String::new(),
            cwd,
            attachments: launch.attachments.to_string_lossy().into(),
            access: launch.access,
            allowed_tools: launch.options.allowed_tools.clone(),
            effort: effort.map(String::from),
            shows_reasoning: !is_off,
            default_model,
        };
        let read_only = launch.access == Access::ReadOnly;
        let mut params = json!({
            "cwd": thread.cwd,
            "model": thread.resolve(&launch.model),
            // An approved command may leave the sandbox, so a read-only thread gets no approvals.
            "approvalPolicy": if read_only { "never" } else { "untrusted" },
            // The owner's settings may name a model as the reviewer, which would bypass our policy.
            "approvalsReviewer": "user",
            // Opening it writable would mark the project as trusted in the owner's config.toml.
            "sandbox": "read-only",
            "config": self.overrides(&thread).await?,
        });
        let opened = if let Some(id) = &launch.resume {
            self.reopen("thread/resume", id, params).await?
        } else {
            params["developerInstructions"] =
                json!(Some(&launch.instructions).filter(|text| !text.is_empty()));
            self.call("thread/start", params).await?
        };
        thread.id = thread_id(&opened)?;
        if !read_only {
            // Codex's sandbox would not confine an approved command: one that fails in it is run
            // a second time outside it, without a second request. With no sandbox it runs once.
            let policy = json!({"type": "externalSandbox", "networkAccess": "enabled"});
            let settings = json!({"threadId": thread.id, "sandboxPolicy": policy});
            self.call("thread/settings/update", settings).await?;
        }
        Ok(thread)
    }

    /// Gives the id of a copy.
    pub async fn fork(&mut self, id: &str, cwd: &Path) -> Result<String, AgentError> {
        let params = json!({"cwd": cwd.to_string_lossy(), "sandbox": "read-only"});
        thread_id(&self.reopen("thread/fork", id, params).await?)
    }

    async fn reopen(
        &mut self,
        method: &str,
        id: &str,
        mut params: Value,
    ) -> Result<Value, AgentError> {
        (params["threadId"], params["excludeTurns"]) = (json!(id), json!(true));
        let began = Instant::now();
        loop {
            let error = match self.peer.call(method, &params).await? {
                Ok(opened) => return Ok(opened),
                Err(error) => error,
            };
            if THREAD_IS_GONE
                .iter()
                .any(|words| error.message.contains(words))
            {
                return Err(AgentError::ConversationLost);
            }
            if !error.message.contains(THREAD_IS_HELD) || began.elapsed() > HELD_THREAD_WAIT {
                return Err(error.into());
            }
            tokio::time::sleep(HELD_THREAD_POLL).await;
        }
    }

    /// Settings for this thread only. A resume does not restore them.
    async fn overrides(&mut self, thread: &Thread) -> Result<Value, AgentError> {
        let mut config = json!({
            // Steering then waits for the reply to finish, instead of cutting it off.
            "features.instant_interrupt": false,
            "features.default_mode_request_user_input": true,
            // Input to a command's terminal raises no approval, so one approved shell would run anything.
            "features.unified_exec_tty": false,
        });
        // The provider runs a search, so no hook could refuse it.
        if thread.forbids(item::WEB_SEARCH) {
            config["web_search"] = json!("disabled");
        }
        // Codex silently skips a hook that has not been trusted by its hash.
        let listed = self
            .call("hooks/list", json!({"cwds": [thread.cwd]}))
            .await?;
        let mut hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
        let ours = hooks.find(|listed| {
            listed["command"] == hook::COMMAND && listed["source"] == "sessionFlags"
        });
        match ours.and_then(|ours| Some((ours["key"].as_str()?, &ours["currentHash"]))) {
            Some((key, hash)) => config["hooks.state"] = json!({key: {"trusted_hash": hash}}),
            None => tracing::warn!(
                "Codex has hooks turned off: only its own approval requests are seen, and none can be modified"
            ),
        }
        Ok(config)
    }
}

fn thread_id(opened: &Value) -> Result<String, AgentError> {
    let id = opened["thread"]["id"].as_str().map(String::from);
    id.ok_or_else(|| AgentError::Other("Codex named no thread".into()))
}
