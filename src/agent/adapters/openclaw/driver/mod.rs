//! Holds one session of the Gateway's, and carries out our session's commands in it.

mod runs;

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value, json};

use super::gateway::{Gateway, GatewayError};
use super::run::Run;
use super::wire::{self, News};
use crate::agent::{
    Access, AgentError, AskId, Command, Decision, Event, InputId, Launch, Port, Prompt,
    TurnOutcome, member,
};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::session::Compaction;

/// Starts the keys of our sessions and the ids of our runs.
const MARK: &str = "phonond-";

/// A message that the Gateway has, but has not begun to work on.
struct Sent {
    input: InputId,
    run: String,
    /// The Gateway has queued it behind another run.
    deferred: bool,
}

pub struct Driver {
    gateway: Gateway,
    port: Port,
    launch: Launch,
    key: String,
    /// `None` until we have set it.
    model: Option<String>,
    window: Option<u64>,
    open: Option<Run>,
    /// A prompt that waits for a turn of the Gateway's own to end.
    held: Option<Prompt>,
    /// Input that waits for a tool call, so that an interrupt can still hand it back.
    steers: Vec<(InputId, String)>,
    sent: Vec<Sent>,
    /// What waits on a person. A question has the keys of its answers.
    asks: HashMap<AskId, Vec<String>>,
    /// News of other runs, until the open one has ended.
    later: VecDeque<News>,
    /// Events trail the end of a run, and must not start a turn.
    ended: VecDeque<String>,
    heartbeat: Option<String>,
    cron_is_running: bool,
}

impl Driver {
    pub async fn attach(
        mut gateway: Gateway,
        launch: Launch,
        port: Port,
    ) -> Result<Self, AgentError> {
        let key = match &launch.resume {
            Some(key) => key.clone(),
            None => create(&mut gateway, &launch).await?,
        };
        let mut driver = Self {
            gateway,
            port,
            launch,
            key,
            model: None,
            window: None,
            open: None,
            held: None,
            steers: Vec::new(),
            sent: Vec::new(),
            asks: HashMap::new(),
            later: VecDeque::new(),
            ended: VecDeque::new(),
            heartbeat: None,
            cron_is_running: false,
        };
        driver.subscribe().await?;
        let native_id = Some(driver.key.clone());
        driver.port.emit(Event::Ready { native_id }).await;
        Ok(driver)
    }

    pub async fn reattach(&mut self, gateway: Gateway) -> Result<(), AgentError> {
        self.gateway = gateway;
        self.subscribe().await
    }

    async fn subscribe(&mut self) -> Result<(), AgentError> {
        let (key, gateway) = (self.key.clone(), &mut self.gateway);
        if gateway
            .call("sessions.describe", json!({"key": key}))
            .await?["session"]
            .is_null()
        {
            return Err(AgentError::ConversationLost);
        }
        (gateway.call("sessions.messages.subscribe", json!({"key": key}))).await?;
        // This brings the tool calls of runs that we did not start.
        gateway.call("sessions.subscribe", json!({})).await?;
        // A run goes on when its client is gone, but its turn has been reported as failed.
        let latest = json!({"sessionKey": key, "limit": 1});
        let history = gateway.call("chat.history", latest).await?;
        let running = history["inFlightRun"]["runId"].as_str();
        if let Some(orphan) = running.filter(|run| run.starts_with(MARK)) {
            self.abort(orphan).await?;
            self.forget(orphan.into());
        }
        let mode = permission_mode(&mut self.gateway, &self.launch).await?;
        let patch = json!({"key": key, "permissionMode": mode});
        self.gateway.call("sessions.patch", patch).await?;
        let level = match &self.launch.options.thinking {
            Some(Value::Bool(false)) => "off",
            Some(Value::String(level)) => level,
            _ => return Ok(()),
        };
        let patch = json!({"key": key, "thinkingLevel": level});
        if self.try_call("sessions.patch", patch).await?.is_err() {
            self.port.emit(Event::ignored_option("thinking")).await;
        }
        Ok(())
    }

    /// Returns `Ok` when the session has hung up.
    pub async fn run(&mut self, first: Option<Command>) -> Result<(), GatewayError> {
        if let Some(command) = first {
            self.obey(command).await?;
        }
        loop {
            tokio::select! {
                biased;
                command = self.port.command() => match command {
                    Some(command) => self.obey(command).await?,
                    None => {
                        // No process of ours ends with the session, so its work must be stopped.
                        let _ = self.interrupt().await;
                        return Ok(());
                    }
                },
                frame = self.gateway.next() => {
                    if let Some(news) = wire::news(&frame?, &self.key) {
                        self.follow(news).await?;
                    }
                }
            }
            self.catch_up().await?;
        }
    }

    /// Does what had to wait for the end of a run, or for a tool call.
    async fn catch_up(&mut self) -> Result<(), GatewayError> {
        while self.open.is_none() && !self.later.is_empty() {
            for news in std::mem::take(&mut self.later) {
                self.follow(news).await?;
            }
        }
        match &self.open {
            None => {
                if let Some(prompt) = self.held.take() {
                    self.prompt(prompt).await?;
                }
            }
            Some(run) if !run.open_tools.is_empty() => {
                while !self.steers.is_empty() {
                    let (input, text) = self.steers.remove(0);
                    if self.submit(&input, &text, "steer").await?.is_err() {
                        self.port.emit(Event::Declined(input)).await;
                    }
                }
            }
            Some(_) => {}
        }
        Ok(())
    }

    async fn obey(&mut self, command: Command) -> Result<(), GatewayError> {
        match command {
            Command::Prompt(prompt) if self.open.is_some() => self.held = Some(prompt),
            Command::Prompt(prompt) => self.prompt(prompt).await?,
            Command::Steer { id, .. } if self.open.is_none() && self.sent.is_empty() => {
                self.port.emit(Event::Declined(id)).await;
            }
            Command::Steer { id, text } => self.steers.push((id, text)),
            Command::Interrupt => self.interrupt().await?,
            Command::Decide { ask, decision } => {
                let decision = match decision {
                    Decision::Allow => "allow-once",
                    Decision::Modify(_) | Decision::Refuse { .. } => "deny",
                };
                if self.asks.remove(&ask).is_some() {
                    let verdict = json!({"id": ask, "decision": decision});
                    self.gateway.send("exec.approval.resolve", verdict).await?;
                }
            }
            Command::Answer { ask, answers } => {
                let reply = match (self.asks.remove(&ask), answers) {
                    (None, _) => return Ok(()),
                    (_, None) => json!({"id": ask, "cancel": true}),
                    (Some(keys), Some(answers)) => {
                        let answers = keys.into_iter().zip(answers.into_iter().map(Value::from));
                        json!({"id": ask, "answers": {"answers": answers.collect::<Map<_, _>>()}})
                    }
                };
                self.gateway.send("question.resolve", reply).await?;
            }
            Command::Compact => {
                let result = self.compact().await;
                let result = result.unwrap_or_else(|error| Err(error.to_string()));
                self.port.emit(Event::Compacted(result)).await;
            }
        }
        Ok(())
    }

    /// Tells a refusal, which leaves the connection fit for use, from its loss.
    async fn try_call(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<Result<Value, String>, GatewayError> {
        match self.gateway.call(method, params).await {
            Err(refusal @ GatewayError::Refused(..)) => Ok(Err(refusal.to_string())),
            outcome => outcome.map(Ok),
        }
    }

    async fn prompt(&mut self, prompt: Prompt) -> Result<(), GatewayError> {
        let mut outcome = self.use_model(&prompt.model).await;
        if let Ok(Ok(())) = outcome {
            // If it crosses a run of the Gateway's own, it must not be steered into that.
            outcome = self.submit(&prompt.id, &prompt.text, "followup").await;
        }
        match &outcome {
            Ok(Ok(())) => {}
            Ok(Err(refusal)) => self.end_turn(TurnOutcome::Failed(refusal.clone())).await,
            Err(lost) => self.end_turn(TurnOutcome::Failed(lost.to_string())).await,
        }
        outcome.map(drop)
    }

    async fn use_model(&mut self, model: &str) -> Result<Result<(), String>, GatewayError> {
        if self.model.as_deref() == Some(model) {
            return Ok(Ok(()));
        }
        let named = Some(model).filter(|model| *model != DEFAULT_MODEL);
        let patch = json!({"key": self.key, "model": named});
        let patched = self.try_call("sessions.patch", patch).await?;
        Ok(patched.map(|_| (self.model, self.window) = (Some(model.into()), None)))
    }

    async fn submit(
        &mut self,
        input: &InputId,
        text: &str,
        when_busy: &str,
    ) -> Result<Result<(), String>, GatewayError> {
        // Not the input's own id: the Gateway would ignore an input that is sent a second time.
        let run = format!("{MARK}{}", uuid::Uuid::new_v4().simple());
        let params = json!({
            "sessionKey": self.key,
            "idempotencyKey": run,
            "message": text,
            "queueMode": when_busy,
            "suppressCommandInterpretation": true,
        });
        Ok(self.try_call("chat.send", params).await?.map(|_| {
            self.sent.push(Sent {
                input: input.clone(),
                run,
                deferred: false,
            });
        }))
    }

    /// The open run then ends by its own event.
    async fn interrupt(&mut self) -> Result<(), GatewayError> {
        let mut unstarted = Vec::new();
        for sent in std::mem::take(&mut self.sent) {
            self.abort(&sent.run).await?;
            self.forget(sent.run);
            unstarted.push(sent.input);
        }
        match self.open.as_ref().map(|run| run.id.clone()) {
            Some(run) => {
                for input in unstarted {
                    self.port.emit(Event::Declined(input)).await;
                }
                self.abort(&run).await?;
            }
            None if unstarted.is_empty() => {}
            None => self.end_turn(TurnOutcome::Interrupted).await,
        }
        Ok(())
    }

    async fn abort(&mut self, run: &str) -> Result<(), GatewayError> {
        let params = json!({"sessionKey": self.key, "runId": run});
        if let Err(refusal) = self.try_call("chat.abort", params).await? {
            tracing::warn!(refusal, "a run of OpenClaw's could not be stopped");
        }
        Ok(())
    }

    async fn compact(&mut self) -> Result<Result<Compaction, String>, GatewayError> {
        let params = json!({"key": self.key});
        let reply = self.gateway.call("sessions.compact", params).await?;
        // A failure comes inside a successful response.
        if reply["compacted"] != true {
            let why = reply["reason"].as_str();
            return Ok(Err(why.unwrap_or("there is nothing to compact").into()));
        }
        let result = &reply["result"];
        Ok(Ok(Compaction {
            tokens_before: result["tokensBefore"].as_u64(),
            tokens_after: result["tokensAfter"].as_u64(),
            summary: result["summary"].as_str().map(String::from),
        }))
    }

    /// Ends what was going on when the connection was lost.
    pub async fn fail(&mut self, why: &GatewayError) {
        let unstarted = !std::mem::take(&mut self.sent).is_empty();
        self.later.clear();
        if self.open.is_some() || unstarted {
            self.end_turn(TurnOutcome::Failed(why.to_string())).await;
        }
    }

    /// While there is no connection: the next command that needs one. Cancel-safe.
    pub async fn next_work(&mut self) -> Option<Command> {
        match self.held.take() {
            Some(prompt) => Some(Command::Prompt(prompt)),
            None => self.port.command().await,
        }
    }

    /// Answers a command for which no connection could be made.
    pub async fn turn_down(&mut self, command: Option<Command>, why: &GatewayError) {
        let why = why.to_string();
        match command {
            Some(Command::Prompt(_)) => self.end_turn(TurnOutcome::Failed(why)).await,
            Some(Command::Steer { id, .. }) => self.port.emit(Event::Declined(id)).await,
            Some(Command::Compact) => self.port.emit(Event::Compacted(Err(why))).await,
            _ => {}
        }
    }
}

async fn create(gateway: &mut Gateway, launch: &Launch) -> Result<String, GatewayError> {
    let agent = member(&launch.agent).unwrap_or("main");
    let key = format!("agent:{agent}:{MARK}{}", uuid::Uuid::new_v4().simple());
    let mode = permission_mode(gateway, launch).await?;
    let params = json!({"key": key, "cwd": launch.cwd.to_string_lossy(), "permissionMode": mode});
    let created = gateway.call("sessions.create", params).await?;
    // The Gateway may have changed its letter case.
    Ok(created["key"].as_str().map_or(key, String::from))
}

/// The Gateway's default never asks. An agent that its owner made read-only stays so.
async fn permission_mode(
    gateway: &mut Gateway,
    launch: &Launch,
) -> Result<&'static str, GatewayError> {
    const READ_ONLY: &str = "read-only";
    let is_read_only = super::agents(gateway).await?.iter().any(|agent| {
        member(&launch.agent).is_some_and(|name| name.eq_ignore_ascii_case(&agent.id))
            && agent.default_permission_mode.as_deref() == Some(READ_ONLY)
    });
    Ok(if is_read_only || launch.access == Access::ReadOnly {
        READ_ONLY
    } else {
        "guarded"
    })
}
