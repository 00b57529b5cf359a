//! Starts an ACP process, and opens its one session.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::profile::Quirks;
use super::wire::{self, AUTHENTICATION_REQUIRED, AgentInfo, Configuration, detailed};
use crate::agent::AgentError;
use crate::sys::process::Child;
use crate::sys::rpc::RpcError;
use crate::sys::rpc::stdio::{Incoming, Peer};

const RESOURCE_NOT_FOUND: i64 = -32002;
/// Agents list their commands just before or after a session opens, if at all.
const COMMANDS_WAIT: Duration = Duration::from_secs(2);
const MAX_LISTED_PAGES: usize = 100;

pub struct Handshake {
    pub peer: Peer,
    quirks: Quirks,
    /// The answer to `initialize`.
    offers: Value,
}

impl Handshake {
    pub async fn begin(child: Child, quirks: Quirks) -> Result<Self, AgentError> {
        let mut peer = Peer::new(child);
        // With no capabilities of ours to lean on, the agent runs its own tools.
        let hello = json!({
            "protocolVersion": wire::VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "phonond", "version": env!("CARGO_PKG_VERSION")},
        });
        let offers = peer.call("initialize", &hello).await?.map_err(detailed)?;
        if offers["protocolVersion"] != wire::VERSION {
            return Err(AgentError::Other(format!(
                "the agent speaks ACP version {}, and phonond version {}",
                offers["protocolVersion"],
                wire::VERSION
            )));
        }
        Ok(Self {
            peer,
            quirks,
            offers,
        })
    }

    pub fn agent(&self) -> AgentInfo {
        AgentInfo::deserialize(&self.offers["agentInfo"]).unwrap_or_default()
    }

    /// `load` comes first although it replays the history: for an id that it does not know,
    /// Hermes's `resume` quietly starts a new session.
    pub fn reopen_method(&self) -> Option<&'static str> {
        if self.offers["agentCapabilities"]["loadSession"] == true {
            return Some("session/load");
        }
        self.has_capability("resume").then_some("session/resume")
    }

    pub fn takes_images(&self) -> bool {
        self.offers["agentCapabilities"]["promptCapabilities"]["image"] == true
    }

    pub fn can_fork(&self) -> bool {
        self.quirks.forks && self.has_capability("fork")
    }

    fn has_capability(&self, name: &str) -> bool {
        self.offers["agentCapabilities"]["sessionCapabilities"][name].is_object()
    }

    /// Returns the new session's id, and its settings.
    pub async fn create(&mut self, cwd: &Path) -> Result<(String, Configuration), AgentError> {
        let params = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
        named(self.open("session/new", &params).await??)
    }

    /// The same for a copy of `session`.
    pub async fn fork(
        &mut self,
        session: &str,
        cwd: &Path,
    ) -> Result<(String, Configuration), AgentError> {
        let params = json!({"sessionId": session, "cwd": cwd.to_string_lossy(), "mcpServers": []});
        named(self.open("session/fork", &params).await??)
    }

    pub async fn reopen(&mut self, session: &str, cwd: &Path) -> Result<Configuration, AgentError> {
        let method = self.reopen_method().ok_or(AgentError::ConversationLost)?;
        let params = json!({"sessionId": session, "cwd": cwd.to_string_lossy(), "mcpServers": []});
        let opened = self.open(method, &params).await?;
        // The rest is the history, which it replays.
        self.peer
            .retain_set_aside(|early| listed_commands(early).is_some());
        let is_gone = match &opened {
            Ok(opened) => self.quirks.loads_unknown_ids && opened.model().is_none(),
            Err(error) if says_gone(error, session) => true,
            Err(error) => {
                error.code != AUTHENTICATION_REQUIRED && self.is_unlisted(session, cwd).await
            }
        };
        if is_gone {
            return Err(AgentError::ConversationLost);
        }
        Ok(opened?)
    }

    /// The commands that the agent lists for the session that has just opened.
    pub async fn commands(&mut self) -> &[Value] {
        let listing = self
            .peer
            .peek(|incoming| listed_commands(incoming).is_some());
        let listing = tokio::time::timeout(COMMANDS_WAIT, listing).await;
        listing
            .ok()
            .flatten()
            .and_then(listed_commands)
            .map_or(&[], Vec::as_slice)
    }

    async fn open(
        &mut self,
        method: &str,
        params: &Value,
    ) -> Result<Result<Configuration, RpcError>, AgentError> {
        let mut reply = self.peer.call(method, params).await?;
        for login in self.login_methods() {
            if !reply
                .as_ref()
                .is_err_and(|error| error.code == AUTHENTICATION_REQUIRED)
            {
                break;
            }
            let login = json!({"methodId": login});
            match self.peer.call("authenticate", &login).await? {
                Ok(_) => reply = self.peer.call(method, params).await?,
                Err(error) => tracing::info!(error = %detailed(error), "the agent did not log in"),
            }
        }
        let read = |reply| Configuration::deserialize(reply).unwrap_or_default();
        Ok(reply.map(read).map_err(detailed))
    }

    /// The methods that use a key, or else the first. Any other may open a browser.
    fn login_methods(&self) -> Vec<String> {
        let offered = self.offers["authMethods"].as_array().into_iter().flatten();
        let usable = offered.filter(|it| self.quirks.authenticates && it["type"] != "terminal");
        let (mut methods, mut others) = (Vec::new(), Vec::new());
        for (method, id) in usable.filter_map(|it| Some((it, it["id"].as_str()?))) {
            let says = |word| id.to_lowercase().contains(word);
            let uses_key = method["type"] == "env_var" || says("key") || says("token");
            (if uses_key { &mut methods } else { &mut others }).push(id.to_owned());
        }
        if methods.is_empty() {
            methods.extend(others.into_iter().next());
        }
        methods
    }

    /// OpenCode fails to load an unknown session as it fails at anything, so only its list tells.
    async fn is_unlisted(&mut self, session: &str, cwd: &Path) -> bool {
        let mut params = json!({"cwd": cwd.to_string_lossy()});
        let pages = if self.has_capability("list") {
            MAX_LISTED_PAGES
        } else {
            0
        };
        for _ in 0..pages {
            let Ok(Ok(page)) = self.peer.call("session/list", &params).await else {
                break;
            };
            let listed = page["sessions"].as_array();
            if listed.is_none_or(|all| all.iter().any(|it| it["sessionId"] == session)) {
                break;
            }
            if page["nextCursor"].is_null() {
                return true;
            }
            params["cursor"] = page["nextCursor"].clone();
        }
        false
    }
}

fn named(mut opened: Configuration) -> Result<(String, Configuration), AgentError> {
    let session = opened.session_id.take().filter(|id| !id.is_empty());
    let session = session.ok_or_else(|| AgentError::Other("the agent opened no session".into()))?;
    Ok((session, opened))
}

fn listed_commands(incoming: &Incoming) -> Option<&Vec<Value>> {
    match incoming {
        Incoming::Notification { params, .. } => params["update"]["availableCommands"].as_array(),
        _ => None,
    }
}

/// Few agents use the code for a missing session, so their words count too.
fn says_gone(error: &RpcError, session: &str) -> bool {
    let words = error.message.split_whitespace();
    let words = words.map(|word| word.trim_matches(|it: char| it.is_ascii_punctuation()));
    let words: Vec<_> = words
        .filter(|word| ![session, "id", "ID", "with", "was"].contains(word))
        .collect();
    let text = words.join(" ").to_lowercase();
    let text = text
        .replace("conversation", "session")
        .replace("thread", "session");
    let phrases = [
        "session not found",
        "session does not exist",
        "no such session",
        "no session found",
        "no previous sessions",
        "unknown session",
        "invalid session identifier",
    ];
    let says_so = phrases.iter().any(|phrase| text.contains(phrase));
    error.code == RESOURCE_NOT_FOUND || (says_so && !text.contains("authenticat"))
}
