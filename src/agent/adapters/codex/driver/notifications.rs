//! Turns what Codex reports into the session's events.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Driver;
use crate::agent::adapters::codex::approvals::{self, Action};
use crate::agent::adapters::codex::item::{Item, Tool};
use crate::agent::{AgentError, Event, TurnOutcome};
use crate::protocol::session::Compaction;
use crate::protocol::stream::{Source, Usage};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    total_tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TokenUsage {
    total: Tokens,
    last: Tokens,
    model_context_window: Option<u64>,
}

impl Driver {
    pub(super) async fn report_background_work(&mut self) {
        let has_work = !self.running.is_empty() || !self.sub_agents.is_empty();
        if std::mem::replace(&mut self.has_background_work, has_work) != has_work {
            self.port.emit(Event::Background(has_work)).await;
        }
    }

    /// Sub-agents are threads of their own on the same pipe. Only their tool calls are shown.
    pub(super) async fn notification(
        &mut self,
        method: &str,
        mut params: Value,
    ) -> Result<(), AgentError> {
        let Value::String(thread) = params["threadId"].take() else {
            return Ok(());
        };
        let is_own = thread == self.thread.id;
        match method {
            "item/started" | "item/completed" => {
                match serde_json::from_value(params["item"].take()) {
                    Ok(Item::Tool(tool)) => self.tool(tool, method == "item/completed").await,
                    Ok(Item::ContextCompaction) if is_own => {
                        self.compaction(method == "item/completed").await
                    }
                    Ok(item) if is_own && method == "item/completed" => self.message(item).await,
                    _ => {}
                }
            }
            "serverRequest/resolved" => {
                let withdrawn = self
                    .approvals
                    .withdraw(approvals::request_ask(&params["requestId"]));
                self.act(withdrawn.map(Action::Emit)).await;
            }
            "turn/started" if !is_own => {
                drop(self.sub_agents.insert(thread, params["turn"]["id"].take()))
            }
            "turn/completed" if !is_own => drop(self.sub_agents.remove(&thread)),
            _ if !is_own => self.port.emit(Event::Progress).await,
            "turn/started" => {
                if self.turn.is_none() {
                    self.port.emit(Event::Unsolicited(Source::Background)).await;
                }
                self.turn.get_or_insert_default().id = Some(text(&params["turn"]["id"]));
            }
            "turn/completed" => self.end(&params["turn"]).await?,
            "item/agentMessage/delta"
            | "item/reasoning/summaryTextDelta"
            | "item/reasoning/textDelta" => {
                self.delta(method == "item/agentMessage/delta", &params)
                    .await;
            }
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                self.port.emit(Event::Thinking("\n\n".into())).await
            }
            "thread/tokenUsage/updated" => self.count_tokens(&params).await,
            "error" if params["willRetry"] == true => self.retry(&params["error"]).await,
            _ => self.port.emit(Event::Progress).await,
        }
        Ok(())
    }

    async fn delta(&mut self, is_reply: bool, params: &Value) {
        let Some(turn) = &mut self.turn else { return };
        let (is_new, piece) = (
            turn.streamed.insert(text(&params["itemId"])),
            text(&params["delta"]),
        );
        if is_reply && is_new {
            self.port.emit(Event::MessageStart).await;
        }
        turn.mid_message |= is_reply;
        self.port
            .emit(if is_reply {
                Event::Text(piece)
            } else {
                Event::Thinking(piece)
            })
            .await;
    }

    async fn message(&mut self, item: Item) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.compaction.is_none()) else {
            return;
        };
        match item {
            Item::UserMessage {
                client_id: Some(input),
            } => {
                if turn.prompt.take_if(|prompt| *prompt == input).is_some() {
                    self.port.emit(Event::Taken(input)).await;
                } else if turn.steers.extract_if(.., |steer| *steer == input).count() > 0 {
                    self.port.emit(Event::Joined(input)).await;
                }
            }
            Item::AgentMessage {
                id,
                text,
                questions,
            } => {
                turn.mid_message = false;
                if !turn.streamed.contains(&id) {
                    self.port.emit(Event::MessageStart).await;
                    self.port.emit(Event::Text(text)).await;
                }
                if let Some(questions) = questions {
                    let asked = self.approvals.async_questions(
                        id.into(),
                        questions.into_iter().map(Into::into).collect(),
                    );
                    self.port.emit(asked).await;
                }
            }
            Item::Reasoning { id, summary }
                if !turn.streamed.contains(&id) && !summary.is_empty() =>
            {
                self.port.emit(Event::Thinking(summary.join("\n\n"))).await;
            }
            _ => {}
        }
    }

    async fn tool(&mut self, tool: Tool, is_complete: bool) {
        if !self.running.contains_key(&tool.id) {
            let request = tool.request();
            if let Some(turn) = &mut self.turn {
                turn.calls.insert(tool.id.clone());
                self.port
                    .emit(Event::ToolCall {
                        id: tool.id.clone(),
                        name: request.tool.clone(),
                        args: request.args.clone(),
                    })
                    .await;
            }
            self.running.insert(tool.id.clone(), request);
        }
        if is_complete {
            self.running.remove(&tool.id);
            if self
                .turn
                .as_ref()
                .is_some_and(|turn| turn.calls.contains(&tool.id))
            {
                self.port.emit(tool.into_result()).await;
            }
        }
    }

    async fn compaction(&mut self, is_complete: bool) {
        let used = Some(self.tokens.last.total_tokens).filter(|&used| used > 0);
        if !is_complete {
            self.tokens_before_compaction = used;
            return;
        }
        let done = Compaction {
            tokens_before: self.tokens_before_compaction,
            tokens_after: used,
            summary: None,
        };
        match self.turn.as_mut().and_then(|turn| turn.compaction.as_mut()) {
            Some(requested) => *requested = done,
            None => self.port.emit(Event::Compacted(Ok(done))).await,
        }
    }

    async fn count_tokens(&mut self, params: &Value) {
        let Ok(tokens) = TokenUsage::deserialize(&params["tokenUsage"]) else {
            return;
        };
        // The same figures come again on a resume and around a compaction.
        if let Some(turn) = &mut self.turn
            && turn.id.as_deref() == params["turnId"].as_str()
            && tokens.total != self.tokens.total
        {
            let usage = turn.usage.get_or_insert(Usage {
                input_tokens: 0,
                output_tokens: 0,
            });
            usage.input_tokens = usage.input_tokens.saturating_add(tokens.last.input_tokens);
            usage.output_tokens = usage
                .output_tokens
                .saturating_add(tokens.last.output_tokens);
        }
        self.port
            .emit(Event::ContextUse {
                used: Some(tokens.last.total_tokens),
                window: tokens.model_context_window,
            })
            .await;
        self.tokens = tokens;
    }

    /// A provider that is out of reach is retried for ever. That is no progress, so the session's
    /// idle timeout ends it.
    async fn retry(&mut self, error: &Value) {
        let Some(turn) = &mut self.turn else { return };
        if std::mem::take(&mut turn.mid_message) {
            self.port.emit(Event::Retract).await;
        }
        if !std::mem::replace(&mut turn.reported_retry, true) {
            self.port
                .emit(Event::Notice(format!(
                    "Codex is retrying its model request: {}",
                    cause(error)
                )))
                .await;
        }
    }

    async fn end(&mut self, ended: &Value) -> Result<(), AgentError> {
        let Some(turn) = self
            .turn
            .take_if(|turn| turn.id.as_deref().is_none_or(|id| ended["id"] == id))
        else {
            return Ok(());
        };
        let outcome = match ended["status"].as_str() {
            Some("completed") => TurnOutcome::Completed,
            Some("interrupted") => TurnOutcome::Interrupted,
            _ => TurnOutcome::Failed(cause(&ended["error"])),
        };
        if outcome != TurnOutcome::Completed {
            self.stop_commands(&turn.calls).await?;
        }
        if self.sub_agents.is_empty() {
            self.approvals.forget_cleared();
        }
        for dropped in turn.steers {
            self.port.emit(Event::Declined(dropped)).await;
        }
        let event = match (turn.compaction, outcome) {
            (None, outcome) => Event::TurnEnded {
                outcome,
                usage: turn.usage,
            },
            (Some(done), TurnOutcome::Completed) => Event::Compacted(Ok(done)),
            (Some(_), TurnOutcome::Interrupted) => {
                Event::Compacted(Err("it was interrupted".into()))
            }
            (Some(_), TurnOutcome::Failed(why)) => Event::Compacted(Err(why)),
        };
        self.port.emit(event).await;
        Ok(())
    }

    /// An interrupt leaves commands running. Those of earlier turns, such as a server, may stay.
    async fn stop_commands(&mut self, calls: &HashSet<String>) -> Result<(), AgentError> {
        let listed = self
            .call("thread/backgroundTerminals/list", json!({}))
            .await?
            .unwrap_or_default();
        for terminal in listed["data"].as_array().into_iter().flatten() {
            if calls.contains(&text(&terminal["itemId"])) {
                let _ = self
                    .call(
                        "thread/backgroundTerminals/terminate",
                        json!({"processId": terminal["processId"]}),
                    )
                    .await?;
            }
        }
        self.running.retain(|id, _| !calls.contains(id));
        Ok(())
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// An error's message may be the provider's whole JSON body, or only "Reconnecting...".
fn cause(error: &Value) -> String {
    let message = error["additionalDetails"]
        .as_str()
        .or(error["message"].as_str())
        .unwrap_or("Codex gave no reason");
    let body: Value = serde_json::from_str(message).unwrap_or_default();
    body["error"]["message"].as_str().unwrap_or(message).into()
}
