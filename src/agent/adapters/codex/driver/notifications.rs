//! Turns what Codex reports into the session's events.

use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::approvals::request_ask;
use super::provider::cause;
use super::{CodexDriver, LONG_SILENCE, Out, Pending, RunningCall, text};
use crate::agent::adapters::codex::hook::Request;
use crate::agent::adapters::codex::item::{Item, SHELL, Tool};
use crate::agent::adapters::{title, usage};
use crate::agent::{Event, TurnOutcome};
use crate::protocol::session::Compaction;
use crate::protocol::stream::Source;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    total_tokens: u64,
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenUsage {
    total: Tokens,
    last: Tokens,
    model_context_window: Option<u64>,
}

impl CodexDriver {
    /// Sub-agents are threads of their own on the same pipe. Only their tool calls are shown.
    pub(super) fn notification(&mut self, method: &str, params: &Value, out: &mut Out) {
        if method == "account/rateLimits/updated" {
            return self.quota_changed(&params["rateLimits"], out);
        }
        let Some(thread) = params["threadId"].as_str() else {
            return;
        };
        let (is_own, turn) = (thread == self.thread.id, &params["turn"]);
        match method {
            "item/started" | "item/completed" => {
                let is_complete = method == "item/completed";
                match Item::deserialize(&params["item"]) {
                    Ok(Item::Tool(tool)) => self.tool(tool, is_complete, out),
                    Ok(Item::ContextCompaction) if is_own => self.compaction(is_complete, out),
                    Ok(item) if is_own && is_complete => self.message(item, out),
                    _ => {}
                }
            }
            "serverRequest/resolved" => {
                self.approvals.close(request_ask(&params["requestId"]), out)
            }
            "error" if params["willRetry"] == true => self.retry(is_own, &params["error"], out),
            "turn/started" if is_own => self.turn_started(text(&turn["id"]), out),
            "turn/started" => drop(self.sub_agents.insert(thread.into(), text(&turn["id"]))),
            "turn/completed" if is_own => self.turn_completed(turn, out),
            "turn/completed" => drop(self.sub_agents.remove(thread)),
            _ if !is_own => out.emit(Event::Progress),
            "item/agentMessage/delta" => self.delta(true, params, out),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.delta(false, params, out)
            }
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                out.emit(Event::Thinking("\n\n".into()))
            }
            "thread/tokenUsage/updated" => self.count_tokens(params, out),
            _ => out.emit(Event::Progress),
        }
    }

    fn turn_started(&mut self, id: String, out: &mut Out) {
        self.report_end(out);
        if self.turn.is_none() {
            out.emit(Event::Unsolicited(Source::Background));
        }
        let turn = self.turn.get_or_insert_default();
        turn.id = Some(id);
        out.request(Request::SetTimer(LONG_SILENCE));
        if turn.early_interrupt {
            return self.interrupt(out);
        }
        for (id, text) in mem::take(&mut turn.early_steers) {
            self.steer(id, text, out);
        }
    }

    fn turn_completed(&mut self, ended: &Value, out: &mut Out) {
        let Some(turn) = &mut self.turn else { return };
        if turn.id.as_deref().is_some_and(|id| ended["id"] != id) {
            return;
        }
        turn.outcome = Some(match ended["status"].as_str() {
            Some("completed") => TurnOutcome::Completed,
            Some("interrupted") => TurnOutcome::Interrupted,
            _ => turn.failure(&ended["error"]),
        });
        if turn.outcome == Some(TurnOutcome::Completed) {
            return self.report_end(out);
        }
        // An interrupt leaves the turn's commands running.
        self.list_commands(Pending::ListCommands, out);
    }

    fn delta(&mut self, is_reply: bool, params: &Value, out: &mut Out) {
        let Some(turn) = &mut self.turn else { return };
        if turn.streamed.insert(text(&params["itemId"])) && is_reply {
            out.emit(Event::MessageStart);
        }
        turn.mid_message |= is_reply;
        turn.refusal = None;
        let event = if is_reply {
            Event::Text
        } else {
            Event::Thinking
        };
        out.emit(event(text(&params["delta"])));
    }

    fn message(&mut self, item: Item, out: &mut Out) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.compaction.is_none()) else {
            return;
        };
        match item {
            Item::UserMessage {
                client_id: Some(input),
            } => {
                if turn.prompt.take_if(|prompt| *prompt == input).is_some() {
                    out.emit(Event::Taken(input));
                } else if turn.steers.extract_if(.., |steer| *steer == input).count() > 0 {
                    out.emit(Event::Joined(input));
                }
            }
            Item::AgentMessage {
                id,
                text,
                questions,
            } => {
                turn.mid_message = false;
                if !turn.streamed.remove(&id) {
                    out.events.extend([Event::MessageStart, Event::Text(text)]);
                }
                if let Some(questions) = questions {
                    let questions = questions.into_iter().map(Into::into).collect();
                    self.approvals.ask_async(id.into(), questions, out);
                }
            }
            Item::Reasoning { id, summary } => {
                let was_streamed = turn.streamed.remove(&id);
                if !was_streamed && !summary.is_empty() {
                    out.emit(Event::Thinking(summary.join("\n\n")));
                }
            }
            _ => {}
        }
    }

    fn tool(&mut self, tool: Tool, is_complete: bool, out: &mut Out) {
        let call = self.running.remove(&tool.id).unwrap_or_else(|| {
            let (name, args) = tool.name_and_args();
            let call = RunningCall {
                tool: name.clone(),
                args: (name != SHELL).then(|| args.to_string()),
                command: (name == SHELL)
                    .then(|| title(args["command"].as_str().unwrap_or_default())),
                in_turn: self.turn.is_some(),
            };
            if call.in_turn {
                let id = tool.id.clone();
                out.emit(Event::ToolCall { id, name, args });
            }
            call
        });
        if !is_complete {
            self.running.insert(tool.id, call);
            return;
        }
        self.approvals.cleared.remove(&tool.id);
        if call.in_turn {
            out.emit(tool.into_result());
        }
    }

    fn compaction(&mut self, is_complete: bool, out: &mut Out) {
        if !is_complete {
            self.context_before_compaction = self.context_used;
            return;
        }
        let done = Compaction {
            tokens_before: self.context_before_compaction,
            tokens_after: self.context_used,
            summary: None,
        };
        match self.turn.as_mut().and_then(|turn| turn.compaction.as_mut()) {
            Some(requested) => *requested = done,
            None => out.emit(Event::Compacted(Ok(done))),
        }
    }

    fn count_tokens(&mut self, params: &Value, out: &mut Out) {
        let Ok(tokens) = TokenUsage::deserialize(&params["tokenUsage"]) else {
            return;
        };
        let last = tokens.last;
        // The same figures come again on a resume and around a compaction.
        if let Some(turn) = &mut self.turn
            && turn.id.as_deref() == params["turnId"].as_str()
            && tokens.total != self.total_tokens
        {
            let call = usage::known(
                last.input_tokens,
                last.output_tokens,
                last.cached_input_tokens,
                0.0,
            );
            let sum = turn.usage.unwrap_or_default() + call;
            turn.usage = Some(sum).filter(|sum| *sum != Default::default());
            turn.reported_wait = false;
        }
        self.total_tokens = tokens.total;
        self.context_used = Some(last.total_tokens).filter(|&used| used > 0);
        out.emit(Event::ContextUse {
            used: Some(last.total_tokens),
            window: tokens.model_context_window,
        });
    }

    /// A provider that is out of reach is retried for ever. That is no progress, so the session's
    /// idle timeout ends it.
    fn retry(&mut self, is_own: bool, error: &Value, out: &mut Out) {
        let Some(turn) = &mut self.turn else { return };
        if is_own {
            turn.streamed.clear();
            if mem::take(&mut turn.mid_message) {
                out.emit(Event::Retract);
            }
        }
        if !mem::replace(&mut turn.reported_wait, true) {
            let notice = format!("Codex is retrying its model request: {}", cause(error));
            out.emit(Event::Notice(notice));
        }
    }
}
