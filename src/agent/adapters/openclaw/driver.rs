//! Holds one session of the Gateway's, and carries out our session's commands in it.

use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep_until};

use super::gateway::{Gateway, GatewayError};
use super::tracker::{Sent, Tracker};
use super::{input, wire};
use crate::agent::{
    Access, AgentError, Command, Decision, Event, InputId, Launch, Port, Prompt, TurnOutcome,
    member,
};
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::session::Compaction;

/// Starts the keys of our sessions and the ids of our runs.
const ID_PREFIX: &str = "phonond-";
/// How long the end of a turn waits for the transcript's events.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(2);

pub struct Driver {
    gateway: Gateway,
    port: Port,
    launch: Launch,
    key: String,
    /// `None` until we have set it.
    model: Option<String>,
    window: Option<u64>,
    /// A prompt that waits for a turn of the Gateway's own to end.
    held: Option<Prompt>,
    tracker: Tracker,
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
            held: None,
            tracker: Tracker::default(),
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
        let key = self.key.clone();
        let session = json!({"key": key});
        let described = self.gateway.call("sessions.describe", session.clone());
        if described.await?["session"].is_null() {
            return Err(AgentError::ConversationLost);
        }
        self.abort_orphans().await?;
        self.gateway
            .call("sessions.messages.subscribe", session)
            .await?;
        // This brings the tool calls of runs that we did not start.
        self.gateway.call("sessions.subscribe", json!({})).await?;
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

    /// Runs and queued input go on when their client is gone, but their turns have been reported
    /// as failed. A cron job's run is left alone.
    async fn abort_orphans(&mut self) -> Result<(), GatewayError> {
        // Queued input goes first: it would start when the run ends, and it can hide the run's id.
        for (run, is_queued) in wire::unread_inputs(&self.history(20).await?) {
            if is_queued && run.starts_with(ID_PREFIX) {
                self.abort(run).await?;
                self.tracker.ignore(run.into());
            }
        }
        let history = self.history(200).await?;
        let Some(running) = history["inFlightRun"]["runId"].as_str() else {
            return Ok(());
        };
        // Input that had to wait runs under an id of the Gateway's, but its own id still aborts it.
        let messages = history["messages"].as_array().into_iter().flatten();
        let candidates = messages.filter_map(wire::input_run).chain([running]).rev();
        for run in candidates.filter(|run| run.starts_with(ID_PREFIX)) {
            if self.abort(run).await? {
                self.tracker.ignore(running.into());
            }
        }
        Ok(())
    }

    async fn history(&mut self, limit: usize) -> Result<Value, GatewayError> {
        let params = json!({"sessionKey": self.key, "limit": limit});
        self.gateway.call("chat.history", params).await
    }

    /// Returns `Ok` when the session has hung up.
    pub async fn serve(&mut self, first: Option<Command>) -> Result<(), GatewayError> {
        if let Some(command) = first {
            self.command(command).await?;
        }
        let mut deadline = None;
        loop {
            self.catch_up().await?;
            let is_ending = self.tracker.awaits_transcript();
            deadline = is_ending.then(|| deadline.unwrap_or(Instant::now() + TRANSCRIPT_LAG));
            tokio::select! {
                biased;
                command = self.port.command(), if !is_ending => match command {
                    Some(command) => self.command(command).await?,
                    None => {
                        // No process of ours ends with the session, so its work must be stopped.
                        let _ = self.interrupt().await;
                        return Ok(());
                    }
                },
                frame = self.gateway.next() => {
                    if let Some(update) = wire::parse(&frame?, &self.key) {
                        self.tracker.follow(update);
                    }
                    if self.tracker.is_overfull() {
                        return Err(GatewayError::Lost("it has too many open calls and requests".into()));
                    }
                }
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if is_ending => {
                    deadline = None;
                    self.tracker.report_end();
                }
            }
        }
    }

    /// Does what had to wait for the end of a run or for a tool call, and passes the events on.
    async fn catch_up(&mut self) -> Result<(), GatewayError> {
        self.tracker.catch_up();
        if let Some(prompt) = self.held.take_if(|_| self.tracker.open.is_none())
            && let Err(why) = self.submit(&prompt.id, &prompt.text, Some(&prompt)).await?
        {
            self.tracker.end_turn(TurnOutcome::Failed(why));
        }
        while let Some((input, text)) = self.tracker.next_steer() {
            if self.submit(&input, &text, None).await?.is_err() {
                self.tracker.emit(Event::Declined(input));
            }
        }
        while let Some(mut event) = self.tracker.events.pop_front() {
            if let Event::Ask(ask, request) = &event
                && input::reads_attachment(request, &self.launch.attachments)
            {
                let (ask, decision) = (ask.clone(), Decision::Allow);
                self.command(Command::Decide { ask, decision }).await?;
                continue;
            }
            if let Event::ContextUse { window, .. } = &mut event {
                if self.window.is_none() {
                    let described = self.try_call("sessions.describe", json!({"key": self.key}));
                    let described = described.await?.unwrap_or_default();
                    self.window = described["session"]["contextTokens"].as_u64();
                }
                *window = self.window;
            }
            self.port.emit(event).await;
        }
        Ok(())
    }

    async fn command(&mut self, command: Command) -> Result<(), GatewayError> {
        let tracker = &mut self.tracker;
        match command {
            Command::Prompt(prompt) => self.held = Some(prompt),
            Command::Steer { id, .. } if tracker.open.is_none() && tracker.sent.is_empty() => {
                tracker.emit(Event::Declined(id))
            }
            Command::Steer { id, text } => tracker.steers.push_back((id, text)),
            Command::Interrupt => self.interrupt().await?,
            Command::Decide { ask, decision } => {
                let decision = match decision {
                    Decision::Allow => "allow-once",
                    Decision::Modify(_) | Decision::Refuse { .. } => "deny",
                };
                if tracker.asks.remove(&ask).is_some() {
                    let verdict = json!({"id": ask, "decision": decision});
                    self.gateway.send("exec.approval.resolve", verdict).await?;
                }
            }
            Command::Answer { ask, answers } => {
                let reply = match (tracker.asks.remove(&ask), answers) {
                    (None, _) => return Ok(()),
                    (_, None) => json!({"id": ask, "cancel": true}),
                    (Some(keys), Some(answers)) => {
                        let answers = keys.into_iter().zip(answers.into_iter().map(Value::from));
                        json!({"id": ask, "answers": {"answers": answers.collect::<Map<_, _>>()}})
                    }
                };
                self.gateway.send("question.resolve", reply).await?;
            }
            Command::StopTask(_) => {}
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

    /// Input with no `prompt` steers. The inner error is a refusal, after which the model has not
    /// seen the input.
    async fn submit(
        &mut self,
        input: &InputId,
        text: &str,
        prompt: Option<&Prompt>,
    ) -> Result<Result<(), String>, GatewayError> {
        // Not the input's own id: the Gateway would ignore an input that is sent a second time.
        let run = format!("{ID_PREFIX}{}", uuid::Uuid::new_v4().simple());
        let mut params = match input::params(text, prompt, &self.launch.attachments) {
            Ok(params) => params,
            Err(why) => return Ok(Err(why)),
        };
        (params["sessionKey"], params["idempotencyKey"]) = (json!(self.key), json!(run));
        // Recorded first, so that a lost connection ends its turn.
        self.tracker.sent.push(Sent {
            input: input.clone(),
            run,
            is_queued: false,
        });
        let mut outcome = Ok(());
        let model = prompt.map(|prompt| prompt.model.as_str());
        if let Some(model) = model.filter(|model| self.model.as_deref() != Some(model)) {
            let named = Some(model).filter(|model| *model != DEFAULT_MODEL);
            let patch = json!({"key": self.key, "model": named});
            let patched = self.try_call("sessions.patch", patch).await?;
            outcome = patched.map(|_| (self.model, self.window) = (Some(model.into()), None));
        }
        if outcome.is_ok() {
            outcome = self.try_call("chat.send", params).await?.map(drop);
        }
        self.tracker.sent.pop_if(|_| outcome.is_err());
        Ok(outcome)
    }

    /// The open run then ends by its own event.
    async fn interrupt(&mut self) -> Result<(), GatewayError> {
        let open = self.tracker.open.as_ref().map(|run| run.id.clone());
        let sent = self.tracker.sent.iter().map(|sent| sent.run.clone());
        for run in sent.rev().chain(open.clone()).collect::<Vec<_>>() {
            self.abort(&run).await?;
        }
        if self.tracker.sent.is_empty() {
            return Ok(());
        }
        // An abort can come too late, so only the Gateway's record says what the model never saw.
        let history = self.history(20).await?;
        for (at, sent) in std::mem::take(&mut self.tracker.sent)
            .into_iter()
            .enumerate()
        {
            let is_unseen = wire::unread_inputs(&history).any(|it| it == (&sent.run, false));
            // With no open run, the first input is that of the interrupted turn itself.
            if open.is_some() || at > 0 {
                let fate = if is_unseen {
                    Event::Declined
                } else {
                    Event::Joined
                };
                self.tracker.emit(fate(sent.input));
            }
            self.tracker.ignore(sent.run);
        }
        if open.is_none() {
            self.tracker.end_turn(TurnOutcome::Interrupted);
        }
        Ok(())
    }

    /// Says whether there was anything to stop.
    async fn abort(&mut self, run: &str) -> Result<bool, GatewayError> {
        let params = json!({"sessionKey": self.key, "runId": run});
        let reply = self.try_call("chat.abort", params).await?;
        let warn = |refusal: &String| tracing::warn!(refusal, "OpenClaw did not stop a run");
        Ok(reply
            .inspect_err(warn)
            .is_ok_and(|reply| reply["aborted"] == true))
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
        self.tracker.fail(why.to_string());
        for event in self.tracker.events.drain(..) {
            self.port.emit(event).await;
        }
    }

    /// While there is no connection: the next command that needs one. Cancel-safe.
    pub async fn next_command(&mut self) -> Option<Command> {
        match self.held.take() {
            Some(prompt) => Some(Command::Prompt(prompt)),
            None => self.port.command().await,
        }
    }

    /// Answers a command for which no connection could be made.
    pub async fn refuse(&mut self, command: Option<Command>, why: &GatewayError) {
        let why = why.to_string();
        let event = match command {
            Some(Command::Prompt(_)) => Event::TurnEnded {
                outcome: TurnOutcome::Failed(why),
                usage: None,
            },
            Some(Command::Steer { id, .. }) => Event::Declined(id),
            Some(Command::Compact) => Event::Compacted(Err(why)),
            _ => return,
        };
        self.port.emit(event).await;
    }
}

async fn create(gateway: &mut Gateway, launch: &Launch) -> Result<String, GatewayError> {
    let agent = member(&launch.agent).unwrap_or("main");
    let key = format!("agent:{agent}:{ID_PREFIX}{}", uuid::Uuid::new_v4().simple());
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
    let is_read_only = gateway.agents().await?.iter().any(|agent| {
        member(&launch.agent).is_some_and(|name| name.eq_ignore_ascii_case(&agent.id))
            && agent.default_permission_mode.as_deref() == Some(READ_ONLY)
    });
    Ok(if is_read_only || launch.access == Access::ReadOnly {
        READ_ONLY
    } else {
        "guarded"
    })
}
