//! Follows one Codex thread, and translates between it and the session.

mod notifications;

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::approvals::{Action, Approvals};
use super::hook::{self, Heard};
use super::server::{Server, Thread};
use crate::agent::{
    AgentError, Command, Event, InputId, Launch, Port, Prompt, ToolRequest, TurnOutcome,
};
use crate::protocol::session::Compaction;
use crate::protocol::stream::Usage;
use crate::sys::rpc::stdio::Incoming;
use notifications::TokenUsage;

#[derive(Default)]
struct Turn {
    /// None until Codex reports that it has started. It refuses to interrupt or steer before.
    id: Option<String>,
    /// The prompt, until it is in the thread.
    prompt: Option<InputId>,
    /// Steering input that is not in the thread yet.
    steers: Vec<InputId>,
    /// Set if the turn only compacts.
    compaction: Option<Compaction>,
    /// Items that had deltas. Their text comes again as a whole, and must not be repeated.
    streamed: HashSet<String>,
    /// A message has begun and not completed.
    mid_message: bool,
    /// Tool calls that began in this turn.
    calls: HashSet<String>,
    reported_retry: bool,
    usage: Option<Usage>,
}

pub struct Driver {
    server: Server,
    thread: Thread,
    hook: hook::Listener,
    port: Port,
    approvals: Approvals,
    launch: Launch,
    turn: Option<Turn>,
    /// Tool calls with no result yet. A command can outlive its turn.
    running: HashMap<String, ToolRequest>,
    /// The running turn of each sub-agent, by its thread.
    sub_agents: HashMap<String, Value>,
    has_background_work: bool,
    tokens: TokenUsage,
    tokens_before_compaction: Option<u64>,
}

impl Driver {
    pub fn new(
        server: Server,
        thread: Thread,
        hook: hook::Listener,
        port: Port,
        launch: Launch,
    ) -> Self {
        Self {
            server,
            thread,
            hook,
            port,
            approvals: Approvals::new(&launch),
            launch,
            turn: None,
            running: HashMap::new(),
            sub_agents: HashMap::new(),
            has_background_work: false,
            tokens: TokenUsage::default(),
            tokens_before_compaction: None,
        }
    }

    pub async fn run(mut self) -> Result<(), AgentError> {
        self.port
            .emit(Event::Ready {
                native_id: Some(self.thread.id.clone()),
            })
            .await;
        loop {
            let is_starting = self.turn.as_ref().is_some_and(|turn| turn.id.is_none());
            tokio::select! {
                // The text that led up to a tool call comes before the call.
                biased;
                command = self.port.command(), if !is_starting => match command {
                    Some(command) => self.obey(command).await?,
                    None => return Ok(()),
                },
                incoming = self.server.peer.next() => self.follow(incoming?).await?,
                Some(heard) = self.hook.next() => match heard {
                    Heard::Call(call, decide) => {
                        let actions = self.approvals.hook_call(call, decide);
                        self.act(actions).await;
                    }
                    Heard::HungUp(id) => {
                        let withdrawn = self.approvals.withdraw(id.into());
                        self.act(withdrawn.map(Action::Emit)).await;
                    }
                },
            }
        }
    }

    /// A call about our thread. The inner error is Codex's refusal.
    async fn call(
        &mut self,
        method: &str,
        mut params: Value,
    ) -> Result<Result<Value, String>, AgentError> {
        params["threadId"] = json!(self.thread.id);
        Ok(self
            .server
            .peer
            .call(method, &params)
            .await?
            .map_err(|error| error.message))
    }

    async fn act(&mut self, actions: impl IntoIterator<Item = Action>) {
        for action in actions {
            match action {
                Action::Emit(event) => self.port.emit(event).await,
                Action::Reply(id, result) => self.server.peer.reply(&id, &result),
                Action::Tell(text) => {
                    let message = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
                    self.server.peer.request(
                        "thread/inject_items",
                        &json!({"threadId": self.thread.id, "items": [message]}),
                    );
                }
            }
        }
    }

    async fn obey(&mut self, command: Command) -> Result<(), AgentError> {
        match command {
            Command::Prompt(prompt) if self.turn.is_none() => self.start(prompt).await?,
            Command::Prompt(Prompt { id, text, .. }) | Command::Steer { id, text } => {
                self.steer(id, &text).await?
            }
            Command::Interrupt => {
                let own = self
                    .turn
                    .as_ref()
                    .map(|turn| (&self.thread.id, json!(turn.id)));
                for (thread, turn) in self
                    .sub_agents
                    .iter()
                    .map(|(thread, turn)| (thread, turn.clone()))
                    .chain(own)
                {
                    self.server.peer.request(
                        "turn/interrupt",
                        &json!({"threadId": thread, "turnId": turn}),
                    );
                }
            }
            Command::Decide { ask, decision } => {
                let actions = self.approvals.decide(&ask, decision);
                self.act(actions).await;
            }
            Command::Answer { ask, answers } => {
                let action = self.approvals.answer(&ask, answers);
                self.act(action).await;
            }
            // Compacting would interrupt a turn that Codex has just begun by itself.
            Command::Compact if self.turn.is_some() => {
                self.port
                    .emit(Event::Compacted(Err("a turn is running".into())))
                    .await
            }
            Command::Compact => match self.call("thread/compact/start", json!({})).await? {
                Ok(_) => {
                    self.turn = Some(Turn {
                        compaction: Some(Compaction::default()),
                        ..Turn::default()
                    })
                }
                Err(why) => self.port.emit(Event::Compacted(Err(why))).await,
            },
        }
        Ok(())
    }

    async fn start(&mut self, prompt: Prompt) -> Result<(), AgentError> {
        if prompt.reload_skills {
            // Codex's own watcher can lag by ten seconds.
            let rescan = json!({"cwds": [self.launch.cwd.to_string_lossy()], "forceReload": true});
            let _ = self.server.peer.call("skills/list", &rescan).await?;
        }
        let mut params = input(&prompt.id, &prompt.text);
        let (effort, summary) = reasoning(self.launch.options.thinking.as_ref());
        params["model"] = json!(self.thread.resolve(&prompt.model));
        params["effort"] = json!(effort);
        params["summary"] = json!(summary);
        match self.call("turn/start", params).await? {
            Ok(_) => {
                self.turn = Some(Turn {
                    prompt: Some(prompt.id),
                    ..Turn::default()
                })
            }
            Err(why) => {
                self.port
                    .emit(Event::TurnEnded {
                        outcome: TurnOutcome::Failed(why),
                        usage: None,
                    })
                    .await
            }
        }
        Ok(())
    }

    async fn steer(&mut self, id: InputId, text: &str) -> Result<(), AgentError> {
        let mut params = input(&id, text);
        params["expectedTurnId"] = json!(self.turn.as_ref().and_then(|turn| turn.id.as_ref()));
        let accepted = self.turn.is_some() && self.call("turn/steer", params).await?.is_ok();
        match &mut self.turn {
            Some(turn) if accepted => turn.steers.push(id),
            _ => self.port.emit(Event::Declined(id)).await,
        }
        Ok(())
    }

    async fn follow(&mut self, incoming: Incoming) -> Result<(), AgentError> {
        match incoming {
            Incoming::Notification { method, params } => {
                self.notification(&method, params).await?;
                self.report_background_work().await;
            }
            Incoming::Request { id, method, params } => {
                match self
                    .approvals
                    .request(id.clone(), &method, params, &self.running)
                {
                    Some(action) => self.act([action]).await,
                    None => self.server.peer.refuse(&id, &method),
                }
            }
            Incoming::Response {
                outcome: Err(error),
                ..
            } => tracing::debug!(%error, "Codex refused a request"),
            Incoming::Response { .. } => {}
            Incoming::Skipped(bytes) => self.port.emit(Event::skipped_line(bytes)).await,
        }
        Ok(())
    }
}

fn input(id: &InputId, text: &str) -> Value {
    json!({"clientUserMessageId": id, "input": [{"type": "text", "text": text}]})
}

/// The effort and the kind of summary. Codex shows no reasoning unless a summary is asked for.
fn reasoning(thinking: Option<&Value>) -> (Option<&str>, &str) {
    match thinking {
        // The lowest effort that every model takes.
        Some(off) if *off == false || *off == "off" => (Some("low"), "none"),
        level => (level.and_then(Value::as_str), "auto"),
    }
}
