//! Turns the Gateway's runs, which may overlap and may not be ours, into one turn at a time.

use std::time::Duration;

use serde_json::{Value, json};

use super::Driver;
use crate::agent::adapters::openclaw::gateway::{Frame, GatewayError};
use crate::agent::adapters::openclaw::run::Run;
use crate::agent::adapters::openclaw::wire::{self, News, Step};
use crate::agent::{Event, TurnOutcome};
use crate::protocol::stream::Source;

const REMEMBERED_RUNS: usize = 64;

/// Each piece of text holds all before it, so losing the oldest news loses no words.
const MAX_LATER: usize = 1024;

/// A model call's usage can come after the end of its run.
const USAGE_PATIENCE: Duration = Duration::from_secs(2);

/// How the agent says that it has nothing to say.
const SILENT_REPLIES: [&str; 3] = ["", "NO_REPLY", "HEARTBEAT_OK"];

impl Driver {
    pub(super) async fn follow(&mut self, news: News) -> Result<(), GatewayError> {
        let is_open = self.open.as_ref().is_some_and(|run| run.id == news.run);
        match &news.step {
            Step::Settled(ask) => {
                if self.asks.remove(ask).is_some() {
                    self.port.emit(Event::Withdrawn(ask.clone())).await;
                }
                return Ok(());
            }
            _ if self.ended.contains(&news.run) => return Ok(()),
            _ if is_open => {}
            Step::Receipt => {
                for sent in self.sent.iter_mut().filter(|sent| sent.run == news.run) {
                    sent.deferred = true;
                }
                return Ok(());
            }
            Step::Progress => {
                self.port.emit(Event::Progress).await;
                return Ok(());
            }
            _ if self.open.is_some() => {
                if self.later.len() == MAX_LATER {
                    self.later.pop_front();
                }
                self.later.push_back(news);
                return Ok(());
            }
            _ => self.consider(&news).await,
        }
        self.advance(news.step).await
    }

    /// With no turn open: opens one for a run of ours, or for another that has something to show.
    async fn consider(&mut self, news: &News) {
        let is_follow_up = matches!(
            news.step,
            Step::Began {
                follow_up: true,
                ..
            }
        );
        let mut sent = self.sent.iter();
        if let Some(at) = sent.position(|it| it.run == news.run || it.deferred && is_follow_up) {
            let input = self.sent.remove(at).input;
            self.open = Some(Run::new(news.run.clone()));
            if !matches!(news.step, Step::Ended { .. }) {
                self.port.emit(Event::Taken(input)).await;
            }
            return;
        }
        let has_words = |text: &String| !SILENT_REPLIES.contains(&text.trim());
        let source = if self.heartbeat.as_ref() == Some(&news.run) {
            Source::Heartbeat
        } else if self.cron_is_running || matches!(news.step, Step::Delivered(_)) {
            Source::Cron
        } else {
            Source::Background
        };
        let shows = match &news.step {
            Step::Cron { running } => return self.cron_is_running = *running,
            Step::Began { heartbeat, .. } => {
                return self.heartbeat = heartbeat.then(|| news.run.clone());
            }
            Step::Ended {
                outcome: TurnOutcome::Failed(_),
                ..
            } => true,
            Step::Text(text) | Step::Delivered(text) | Step::Ended { text, .. } => has_words(text),
            Step::Shown(Event::ToolCall { .. } | Event::Ask(..))
            | Step::Questions { .. }
            | Step::Remark(_) => true,
            _ => false,
        };
        if shows {
            self.open = Some(Run::new(news.run.clone()));
            self.port.emit(Event::Unsolicited(source)).await;
        }
    }

    /// Applies a step of the open run, if there is one.
    async fn advance(&mut self, step: Step) -> Result<(), GatewayError> {
        let Some(run) = &mut self.open else {
            return Ok(());
        };
        let (mut events, mut ending) = (Vec::new(), None);
        match step {
            Step::Text(whole) => events = run.text(whole),
            Step::Shown(event) => {
                if let Event::Ask(ask, _) = &event {
                    self.asks.insert(ask.clone(), Vec::new());
                }
                events = run.show(event);
            }
            Step::Questions {
                ask,
                keys,
                questions,
            } => {
                self.asks.insert(ask.clone(), keys);
                events.push(Event::Questions(ask, questions));
            }
            Step::Steered(message) => {
                let joined = self.sent.extract_if(.., |sent| sent.run == message);
                events.extend(joined.map(|sent| Event::Joined(sent.input)));
            }
            Step::Remark(remark) => run.remark = Some(remark),
            Step::Produced(tokens) => run.produced = tokens,
            Step::Used(usage) => run.count(usage),
            Step::Ended { outcome, text } => (events, ending) = (run.text(text), Some(outcome)),
            Step::Delivered(text) => {
                (events, ending) = (run.text(text), Some(TurnOutcome::Completed))
            }
            Step::Receipt => ending = Some(TurnOutcome::Completed),
            _ => events.push(Event::Progress),
        }
        for event in events {
            self.port.emit(event).await;
        }
        match ending {
            Some(outcome) => self.finish(outcome).await,
            None => Ok(()),
        }
    }

    async fn finish(&mut self, outcome: TurnOutcome) -> Result<(), GatewayError> {
        if outcome == TurnOutcome::Completed {
            let _ = tokio::time::timeout(USAGE_PATIENCE, self.await_transcript()).await;
        }
        let used = self.open.as_ref().and_then(|run| run.context_used);
        self.end_turn(outcome).await;
        if used.is_some() {
            if self.window.is_none() {
                let params = json!({"key": self.key});
                let described = self.try_call("sessions.describe", params).await?;
                self.window = described.unwrap_or_default()["session"]["contextTokens"].as_u64();
            }
            let window = self.window;
            self.port.emit(Event::ContextUse { used, window }).await;
        }
        Ok(())
    }

    /// The transcript's events lag behind the run's. They come in their own order, so once the
    /// last model call is counted, every input that joined the run has been confirmed too.
    async fn await_transcript(&mut self) -> Result<(), GatewayError> {
        while let Some(run) = self.open.as_mut().filter(|run| !run.is_counted()) {
            let lagging = |frame: &Frame| {
                wire::news(frame, &self.key).filter(|news| {
                    news.run == run.id && matches!(news.step, Step::Used(_) | Step::Steered(_))
                })
            };
            let frame = self.gateway.find(|it| lagging(it).is_some()).await?;
            if let Some(news) = lagging(&frame) {
                Box::pin(self.advance(news.step)).await?;
            }
        }
        Ok(())
    }

    /// Also for a prompt whose run never began.
    pub(super) async fn end_turn(&mut self, outcome: TurnOutcome) {
        let run = self.open.take().unwrap_or_default();
        let unfinished = run.open_tools.into_iter().map(|id| Event::ToolResult {
            id,
            ok: false,
            output: Value::Null,
        });
        let usage = run.usage;
        let events: Vec<_> = (self.asks.drain().map(|(ask, _)| Event::Withdrawn(ask)))
            .chain(self.steers.drain(..).map(|(id, _)| Event::Declined(id)))
            .chain(unfinished)
            .chain([Event::TurnEnded { outcome, usage }])
            .collect();
        self.forget(run.id);
        for event in events {
            self.port.emit(event).await;
        }
    }

    pub(super) fn forget(&mut self, run: String) {
        if !run.is_empty() {
            self.ended.push_front(run);
            self.ended.truncate(REMEMBERED_RUNS);
        }
    }
}
