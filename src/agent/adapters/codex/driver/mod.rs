//! Follows one Codex thread, and translates between it and the session.

mod approvals;
mod notifications;
mod provider;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hook;
use super::server::Thread;
use crate::agent::driver::{Driver, Effects};
use crate::agent::{AgentError, Command, Event, InputId, Prompt, TurnOutcome};
use crate::protocol::Time;
use crate::protocol::owner::BackgroundTask;
use crate::protocol::session::Compaction;
use crate::protocol::stream::Usage;
use crate::sys::rpc::{self, stdio::Incoming};
use approvals::Approvals;
use notifications::Tokens;

/// Codex says nothing while it waits out the `Retry-After` of a 5xx, so silence is reported too.
const LONG_SILENCE: Duration = Duration::from_secs(30);

type Out = Effects<CodexDriver>;

/// JSON from Codex is kept here as text: nested in this state, it could pass the parser's depth
/// limit, and the state would not open again.
#[derive(Serialize, Deserialize)]
pub struct CodexDriver {
    thread: Thread,
    hook_directory: PathBuf,
    last_request: u64,
    /// Our requests whose response matters.
    pending: BTreeMap<u64, Pending>,
    turn: Option<Turn>,
    approvals: Approvals,
    /// Tool calls with no result yet. A command can outlive its turn.
    running: BTreeMap<String, RunningCall>,
    /// The running turn of each sub-agent, by its thread.
    sub_agents: BTreeMap<String, String>,
    has_background_work: bool,
    /// As they were last reported.
    #[serde(default)]
    tasks: Vec<BackgroundTask>,
    total_tokens: Tokens,
    context_used: Option<u64>,
    context_before_compaction: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
    /// None until Codex reports that it has started. It refuses to interrupt or steer before.
    id: Option<String>,
    early_steers: Vec<(InputId, String)>,
    early_interrupt: bool,
    /// The prompt, until it is in the thread.
    prompt: Option<InputId>,
    /// Steering input that was sent, and is not in the thread yet.
    steers: Vec<InputId>,
    /// Set if the turn only compacts.
    compaction: Option<Compaction>,
    /// Open items that had deltas. Their text comes again as a whole, and must not be repeated.
    streamed: BTreeSet<String>,
    /// A message has begun and not completed.
    mid_message: bool,
    /// The tenant has been told that the current model request is held up.
    reported_wait: bool,
    /// Codex has sent nothing since the timer was set.
    is_silent: bool,
    /// The reason of a refusal that the model may not have seen yet.
    refusal: Option<String>,
    usage: Option<Usage>,
    /// Set while a window of the quota is used up.
    quota_resets_at: Option<Time>,
    /// Set once Codex has ended the turn. It is reported when the turn's commands are stopped.
    outcome: Option<TurnOutcome>,
}

#[derive(Serialize, Deserialize)]
enum Pending {
    /// The prompt starts its turn once the skills are rescanned.
    Rescan(Prompt),
    StartTurn,
    Steer(InputId),
    /// This line declines a call once the model has the reason.
    Explain(String),
    ListCommands,
    /// The same, to stop the command of this item.
    FindTask(String),
    StopCommand,
}

#[derive(Serialize, Deserialize)]
struct RunningCall {
    tool: String,
    /// None for a command, whose approval request describes it in full.
    args: Option<String>,
    /// How a command begins.
    command: Option<String>,
    in_turn: bool,
}

impl Driver for CodexDriver {
    type Side = hook::Listener;

    fn command(&mut self, command: Command, out: &mut Out) {
        match command {
            Command::Prompt(mut prompt) if self.turn.is_none() => {
                // Codex reads an image from its path, so a waiting prompt need not hold it.
                prompt
                    .images
                    .iter_mut()
                    .for_each(|it| it.base64 = String::new());
                self.turn = Some(Turn {
                    prompt: Some(prompt.id.clone()),
                    ..Turn::default()
                });
                if prompt.reload_skills {
                    // Codex's own watcher can lag by ten seconds.
                    let rescan = json!({"cwds": [self.thread.cwd], "forceReload": true});
                    self.call("skills/list", rescan, Pending::Rescan(prompt), out);
                } else {
                    self.start_turn(&prompt, out);
                }
            }
            Command::Prompt(prompt) if !prompt.images.is_empty() => {
                out.emit(Event::Declined(prompt.id))
            }
            Command::Prompt(Prompt { id, text, .. }) | Command::Steer { id, text } => {
                self.steer(id, text, out)
            }
            Command::Interrupt => self.interrupt(out),
            Command::Decide { ask, decision } => self.decide(ask, decision, out),
            Command::Answer { ask, answers } => self.answer(&ask, answers, out),
            // Compacting would interrupt a turn that Codex has just begun by itself.
            Command::Compact if self.turn.is_some() => {
                out.emit(Event::Compacted(Err("a turn is running".into())))
            }
            Command::StopTask(item) => self.list_commands(Pending::FindTask(item), out),
            Command::Compact => {
                self.turn.get_or_insert_default().compaction = Some(Compaction::default());
                let params = json!({"threadId": self.thread.id});
                self.call("thread/compact/start", params, Pending::StartTurn, out);
            }
        }
    }

    fn line(&mut self, line: &str, out: &mut Out) -> Result<(), AgentError> {
        if let Some(incoming) = Incoming::parse(line) {
            self.receive(incoming, out);
        }
        Ok(())
    }

    fn side_message(&mut self, message: hook::Message, out: &mut Out) -> Result<(), AgentError> {
        match message {
            hook::Message::Call(call) => self.hook_call(call, out),
            hook::Message::Closed(relay) => self.approvals.close(relay, out),
            hook::Message::TimerExpired => self.check_silence(out),
        }
        Ok(())
    }

    fn open_usage(&self) -> Option<Usage> {
        self.turn.as_ref()?.usage
    }

    fn reattached(&mut self, out: &mut Out) {
        out.request(hook::Request::SetTimer(LONG_SILENCE));
    }

    async fn open_side(&self) -> Result<hook::Listener, AgentError> {
        let bound = hook::Listener::bind(self.hook_directory.clone(), self.approvals.relays());
        bound.await.map_err(|error| {
            AgentError::Other(format!("cannot listen for Codex's tool calls: {error}"))
        })
    }
}

impl CodexDriver {
    /// `early` is what Codex sent during the handshake.
    pub(super) fn new(
        thread: Thread,
        hook_directory: PathBuf,
        last_request: u64,
        early: impl IntoIterator<Item = Incoming>,
    ) -> (Self, Out) {
        let mut out = Out::default();
        out.emit(Event::Ready {
            native_id: Some(thread.id.clone()),
        });
        let mut driver = Self {
            thread,
            hook_directory,
            last_request,
            pending: BTreeMap::new(),
            turn: None,
            approvals: Approvals::default(),
            running: BTreeMap::new(),
            sub_agents: BTreeMap::new(),
            has_background_work: false,
            tasks: Vec::new(),
            total_tokens: Tokens::default(),
            context_used: None,
            context_before_compaction: None,
        };
        for incoming in early {
            driver.receive(incoming, &mut out);
        }
        (driver, out)
    }

    fn request(&mut self, method: &str, params: Value, out: &mut Out) {
        self.last_request += 1;
        out.write(rpc::request(self.last_request, method, &params));
    }

    fn call(&mut self, method: &str, params: Value, pending: Pending, out: &mut Out) {
        self.request(method, params, out);
        self.pending.insert(self.last_request, pending);
    }

    /// Adds a user's message to a thread, without starting a turn.
    fn tell(&mut self, thread: &str, text: &str, out: &mut Out) {
        let content = json!([{"type": "input_text", "text": text}]);
        let message = json!({"type": "message", "role": "user", "content": content});
        let params = json!({"threadId": thread, "items": [message]});
        self.request("thread/inject_items", params, out);
    }

    fn start_turn(&mut self, prompt: &Prompt, out: &mut Out) {
        let images = prompt.images.iter();
        let images =
            images.map(|it| json!({"type": "localImage", "path": it.path.to_string_lossy()}));
        let input: Vec<_> = images
            .chain([json!({"type": "text", "text": prompt.text})])
            .collect();
        let params = json!({
            "threadId": self.thread.id,
            "clientUserMessageId": prompt.id,
            "input": input,
            "model": self.thread.resolve(&prompt.model),
            "effort": self.thread.effort,
            "summary": if self.thread.shows_reasoning { "auto" } else { "none" },
        });
        self.call("turn/start", params, Pending::StartTurn, out);
    }

    fn steer(&mut self, id: InputId, text: String, out: &mut Out) {
        let Some(turn) = &mut self.turn else {
            return out.emit(Event::Declined(id));
        };
        if turn.id.is_none() {
            return turn.early_steers.push((id, text));
        }
        turn.steers.push(id.clone());
        let params = json!({
            "threadId": self.thread.id,
            "expectedTurnId": turn.id,
            "clientUserMessageId": id,
            "input": [{"type": "text", "text": text}],
        });
        self.call("turn/steer", params, Pending::Steer(id), out);
    }

    fn interrupt(&mut self, out: &mut Out) {
        let mut turns = self.sub_agents.clone();
        if let Some(turn) = &mut self.turn {
            turn.early_interrupt = turn.id.is_none();
            turns.extend(turn.id.clone().map(|id| (self.thread.id.clone(), id)));
        }
        for (thread, turn) in turns {
            let params = json!({"threadId": thread, "turnId": turn});
            self.request("turn/interrupt", params, out);
        }
    }

    fn check_silence(&mut self, out: &mut Out) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.compaction.is_none()) else {
            return;
        };
        let is_busy = self.approvals.is_waiting() || self.running.values().any(|call| call.in_turn);
        if turn.is_silent && !is_busy && !std::mem::replace(&mut turn.reported_wait, true) {
            let seconds = LONG_SILENCE.as_secs();
            let notice = format!("Codex has been waiting for its model for over {seconds} s.");
            out.emit(Event::Notice(notice));
        }
        turn.is_silent = true;
        out.request(hook::Request::SetTimer(LONG_SILENCE));
    }

    fn receive(&mut self, incoming: Incoming, out: &mut Out) {
        if let Some(turn) = &mut self.turn {
            turn.is_silent = false;
        }
        match incoming {
            Incoming::Notification { method, params } => self.notification(&method, &params, out),
            Incoming::Request { id, method, params } => self.review(&id, &method, params, out),
            Incoming::Response { id, outcome } => {
                let outcome = outcome.map_err(|error| error.message);
                match self.pending.remove(&id) {
                    Some(pending) => self.response(pending, outcome, out),
                    None => tracing::debug!(refusal = outcome.err(), "Codex answered a request"),
                }
            }
            Incoming::Skipped(bytes) => out.emit(Event::skipped_line(bytes)),
        }
        self.report_background(out);
    }

    fn response(&mut self, pending: Pending, outcome: Result<Value, String>, out: &mut Out) {
        match (pending, outcome, &mut self.turn) {
            (Pending::Explain(decline), ..) => out.write(decline),
            (Pending::Rescan(prompt), _, Some(_)) => self.start_turn(&prompt, out),
            (Pending::StartTurn, Err(why), Some(turn)) => {
                turn.outcome = Some(TurnOutcome::Failed(why))
            }
            (Pending::Steer(id), Err(_), Some(turn)) if turn.steers.contains(&id) => {
                turn.steers.retain(|steer| *steer != id);
                out.emit(Event::Declined(id));
            }
            (Pending::ListCommands, Ok(listed), _) => self.stop_commands(&listed, None, out),
            (Pending::FindTask(item), Ok(listed), _) => {
                self.stop_commands(&listed, Some(item), out)
            }
            _ => {}
        }
        let stops = |pending| matches!(pending, &Pending::ListCommands | &Pending::StopCommand);
        if !self.pending.values().any(stops) {
            self.report_end(out);
        }
    }

    /// Reports the end of the turn, if Codex has ended it.
    fn report_end(&mut self, out: &mut Out) {
        let Some(outcome) = self.turn.as_mut().and_then(|turn| turn.outcome.take()) else {
            return;
        };
        let turn = self.turn.take().unwrap_or_default();
        let is_complete = outcome == TurnOutcome::Completed;
        self.running
            .retain(|_, call| !std::mem::take(&mut call.in_turn) || is_complete);
        self.pending
            .retain(|_, pending| matches!(pending, Pending::Explain(_) | Pending::FindTask(_)));
        if self.sub_agents.is_empty() {
            // Not every call that passes the hook makes a request or an item.
            self.approvals.cleared.clear();
        }
        if let Some(refusal) = turn.refusal.filter(|_| !is_complete) {
            self.tell(&self.thread.id.clone(), &refusal, out);
        }
        let unsent = turn.early_steers.into_iter().map(|(id, _)| id);
        let dropped = turn.steers.into_iter().chain(unsent);
        out.events.extend(dropped.map(Event::Declined));
        let usage = turn.usage;
        out.emit(match (turn.compaction, outcome) {
            (None, outcome) => Event::TurnEnded { outcome, usage },
            (Some(done), TurnOutcome::Completed) => Event::Compacted(Ok(done)),
            (_, TurnOutcome::Failed(why) | TurnOutcome::Refused(why, _)) => {
                Event::Compacted(Err(why))
            }
            _ => Event::Compacted(Err("it was interrupted".into())),
        });
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
