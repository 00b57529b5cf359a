//! A daemon with one real agent, and sessions on it.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;

use crate::real::{Cli, RealAgent, Reply, Request, Script, Version};
use crate::support::prelude::*;

pub struct Bench {
    pub rig: Rig,
    /// Has the default policy, and answers `continue` to each hook.
    pub tenant: Tenant,
    /// Has `approvals = "ask_all"` and `abort_ends_turn = false`.
    pub strict: Tenant,
    pub agent: RealAgent,
    /// The agent as `discovery.get` describes it.
    pub descriptor: Value,
    /// The capabilities that are true, and the hook types.
    pub advertised: Vec<String>,
    sessions: Vec<Session>,
}

impl Bench {
    pub async fn start(cli: Cli, version: Version) -> Self {
        let agent = RealAgent::start_version(cli, version).await;
        let mut rig = Rig::new();
        agent.join(&mut rig);
        let tenant = rig.add_tenant("work").await;
        let strict = rig.add_tenant("strict").await;
        rig.configure_server(
            "work",
            toml! { policy = { allow_global_skill_install = true, allow_adopt = true } },
        );
        rig.configure_server(
            "strict",
            toml! { policy = { approvals = "ask_all", abort_ends_turn = false } },
        );
        rig.start().await;

        let found = tenant.call("discovery.get", json!({"agentId": agent.id()}));
        let descriptor = found.await["agent"].take();
        assert_eq!(descriptor["available"], true, "{descriptor}");
        let capabilities = descriptor["capabilities"].as_object().unwrap();
        let flags = capabilities.iter().filter(|(_, value)| **value == true);
        let hooks = capabilities["hooks"].as_array().unwrap().iter().map(text);
        let mut bench = Self {
            advertised: flags.map(|(name, _)| name.clone()).chain(hooks).collect(),
            rig,
            tenant,
            strict,
            agent,
            descriptor,
            sessions: Vec::new(),
        };
        bench.clear().await;
        bench
    }

    pub fn advertises(&self, capability: &str) -> bool {
        self.advertised.iter().any(|name| name == capability)
    }

    pub async fn chat(&mut self) -> Chat {
        self.chat_with(json!({})).await
    }

    /// With more `session.create` params. A `project` is one that `Tenant::project` gave.
    pub async fn chat_with(&mut self, params: Value) -> Chat {
        self.open(self.tenant.clone(), params).await
    }

    pub async fn strict_chat(&mut self) -> Chat {
        self.open(self.strict.clone(), json!({})).await
    }

    async fn open(&mut self, tenant: Tenant, mut params: Value) -> Chat {
        let project = match params["project"].take() {
            Value::Null => tenant.project(&unique("project")).await,
            project => project,
        };
        params["project"] = project["projectId"].clone();
        params["agent"] = json!(self.agent.id());
        params["verbosity"] = json!("trace");
        let session = tenant.session_with(params).await;
        self.sessions.push(session.clone());
        Chat {
            session,
            project_id: text(&project["projectId"]),
            directory: text(&project["path"]).into(),
        }
    }

    pub async fn fork(&mut self, chat: &Chat) -> Chat {
        let forked = chat.call("session.fork", json!({})).await;
        let session = chat.tenant.session_by_id(&text(&forked["sessionId"]));
        self.sessions.push(session.clone());
        Chat {
            session,
            project_id: chat.project_id.clone(),
            directory: chat.directory.clone(),
        }
    }

    /// Calls the local API as the owner.
    pub async fn owner(&self, method: &str, path: &str, body: Value) -> Value {
        let response = self
            .rig
            .http(method, path)
            .await
            .json(&body)
            .send()
            .await
            .unwrap();
        let (status, body) = (response.status(), response.json().await.unwrap());
        assert!(status.is_success(), "{path}: {body}");
        body
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) -> Script {
        self.agent.model.script(replies)
    }

    /// Runs a plain turn, and gives the request that it made to the model.
    pub async fn tell(&self, chat: &Chat, input: &str, answer: &str) -> Request {
        let script = self.script([Reply::say(answer)]);
        let turn = chat
            .send_text(&format!("{input} {script}"), json!({}))
            .await;
        assert_eq!(completed(&turn).await["text"], answer);
        script.last_request()
    }

    /// What the model is given on the session's next turn.
    pub async fn next_request(&self, chat: &Chat) -> Request {
        self.tell(chat, "Go on.", "Going on.").await
    }

    pub fn print_events(&self) {
        for event in self.sessions.iter().flat_map(Session::events) {
            if event["type"] != "token" {
                println!("  {:.400}", event.to_string());
            }
        }
    }

    /// Undoes what a scenario set up, so that idle agents do not pile up.
    pub async fn clear(&mut self) {
        for session in self.sessions.drain(..) {
            session.call("session.terminate", json!({})).await;
        }
        for tenant in [&self.tenant, &self.strict] {
            decide(tenant, json!({"action": "continue"}));
        }
    }
}

/// A session in a project of its own.
pub struct Chat {
    session: Session,
    pub project_id: String,
    pub directory: PathBuf,
}

impl Deref for Chat {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Chat {
    pub async fn play(&self, script: &Script) -> Turn {
        self.send_text(&format!("Please: {script}"), json!({}))
            .await
    }

    pub fn has(&self, name: &str) -> bool {
        self.directory.join(name).exists()
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.directory.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Makes a folder, and gives a command to remove it. Every agent asks before such a command.
    pub fn folder_to_remove(&self, name: &str) -> String {
        fs::create_dir(self.directory.join(name)).unwrap();
        format!("rm -r {name}")
    }

    /// Whether a process holds this file through `flock`. That shows from outside a sandbox too.
    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.directory.join(name)).is_ok_and(|file| file.try_lock().is_err())
    }

    /// The `hook.fired` params so far.
    pub fn hooks(&self) -> Vec<Value> {
        let mut hooks = self.tenant.received("hook.fired");
        hooks.retain(|hook| hook["sessionId"] == self.id);
        hooks
    }
}

/// Answers each hook from now on with this verdict.
pub fn decide(tenant: &Tenant, verdict: Value) {
    tenant.on("hook.fired", move |_| Answer::Result(verdict.clone()));
}

pub async fn completed(turn: &Turn) -> Value {
    let end = turn.end().await;
    assert_eq!(end["status"], "completed", "{end}");
    end
}

pub fn events_of(turn: &Turn, kind: &str) -> Vec<Value> {
    let mut events = turn.events();
    events.retain(|event| event["type"] == kind);
    events
}

/// A word that no other scenario uses.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{}", fastrand::u32(..))
}
