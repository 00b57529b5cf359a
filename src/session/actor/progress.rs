//! Moves the work on: prepares what is next, launches the agent, and gives it its input.

use tokio::time::Instant;

use super::{Actor, Need};
use crate::agent::{self, Command, InputId, Prompt};
use crate::protocol::{Error, Result, TurnId};
use crate::session::journal::Change;
use crate::session::prepare::{self, Prepared};
use crate::session::process::Live;

impl Actor {
    /// Does all that can be done without waiting for the agent or a caller.
    pub(super) async fn advance(&mut self) -> Result<()> {
        self.commit().await?;
        while let Some(turn) = self.turns.next_steer().map(|turn| turn.id.clone()) {
            self.steer(turn).await?;
        }
        let need = self.need();
        self.preparing
            .take_if(|(prepared_for, _)| Some(&*prepared_for) != need.as_ref());
        let is_settled = self.process.is_live() || self.process.is_absent();
        if let Some(need) = need.filter(|_| self.preparing.is_none() && is_settled) {
            let (turn, retell) = match &need {
                Need::Turn(turn) => (
                    Some(turn.clone()),
                    self.process.live().is_some_and(|live| !live.remembers),
                ),
                _ => (None, false),
            };
            self.preparing = Some((
                need,
                Box::pin(prepare::prepare(self.session.clone(), turn, retell)),
            ));
        }
        if self.stop_by.is_some() && self.turns.current().is_none() {
            self.process.stop(agent::Ending::KeepDescendants);
        }
        if !self.is_idle() {
            self.idle = None;
        } else if self.idle.is_none() {
            let cap = self.session.host().config().max_idle_agents;
            self.idle = Some(
                self.session
                    .sessions
                    .pool
                    .join(self.session.id.clone(), cap),
            );
        }
        Ok(())
    }

    pub(super) fn need(&self) -> Option<Need> {
        if self.turns.running().is_some() || self.stop_by.is_some() {
            return None;
        }
        if let Some(compaction) = &self.compaction {
            return compaction.needs_agent().then_some(Need::Compaction);
        }
        if let Some(turn) = self.turns.current() {
            return Some(Need::Turn(turn.id.clone()));
        }
        self.reattach_at()
            .filter(|&at| at <= Instant::now())
            .map(|_| Need::Attachment)
    }

    fn is_idle(&mut self) -> bool {
        let is_spare =
            |live: &mut Live| !live.has_background_work && !live.setup.agent.traits.outlives_daemon;
        self.process.live().is_some_and(is_spare)
            && self.turns.current().is_none()
            && self.compaction.is_none()
            && self.asks.is_empty()
    }

    pub(super) fn evict(&mut self) {
        self.idle = None;
        self.process.stop(agent::Ending::KeepDescendants);
    }

    pub(super) async fn prepared(&mut self, prepared: Result<Prepared>) {
        let Some((need, _)) = self.preparing.take() else {
            return;
        };
        let prepared = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return self.cannot_serve(error),
        };
        if self.process.is_absent() {
            // Once it is up, the work is prepared again, for what that process remembers.
            return self.launch(prepared);
        }
        match self.process.live() {
            None => {}
            Some(live) if !live.setup.serves(&prepared.setup) => {
                self.process.stop(agent::Ending::KeepDescendants)
            }
            Some(_) => match need {
                Need::Turn(turn) => self.dispatch(turn, prepared).await,
                Need::Compaction => self.compact_natively(),
                Need::Attachment => {}
            },
        }
    }

    fn launch(&mut self, prepared: Prepared) {
        let session = self.session.clone();
        let model = self
            .started
            .as_ref()
            .map_or(&self.model, |started| &started.model)
            .clone();
        self.process.start(async move {
            let scope = session.host().launcher.scope(&session.id);
            Live::launch(
                &session.record,
                prepared.setup,
                model,
                prepared.conversation,
                scope,
            )
            .await
        });
    }

    /// The agent cannot be had, so whatever wanted it fails. Nothing is tried again by itself.
    pub(super) fn cannot_serve(&mut self, error: Error) {
        if let Some(attachment) = &mut self.attachment {
            attachment.try_later();
        }
        if self.compaction.is_some() {
            self.end_compaction(Err(error));
        } else {
            tracing::debug!(session = %self.session.id, %error, "the agent cannot be used");
            let moved = self.turns.finish(error.into());
            self.record(moved, None);
        }
    }

    /// Stores a turn as dispatched. On failure it is as if nothing had been tried.
    async fn mark_dispatched(&mut self, turn: &TurnId) -> Result<()> {
        self.journal.push(Change::Dispatched(turn.clone(), true));
        let stored = self.commit().await;
        stored.inspect_err(|_| self.journal.forget_dispatch(turn))
    }

    async fn dispatch(&mut self, turn: TurnId, prepared: Prepared) {
        if self.mark_dispatched(&turn).await.is_err() {
            return;
        }
        let (Some(live), Some(started)) = (self.process.live(), &mut self.started) else {
            return;
        };
        let id = InputId::fresh();
        let revision = prepared.setup.skills_revision;
        live.used = true;
        live.conversation.send(Command::Prompt(Prompt {
            id: id.clone(),
            text: prepared.prompt,
            model: started.model.clone(),
            reload_skills: std::mem::replace(&mut live.setup.skills_revision, revision) != revision,
        }));
        started.context_upto = prepared.context_upto;
        self.turns.dispatch(id);
        self.last_heard = Instant::now();
        std::mem::take(&mut self.notices)
            .into_iter()
            .for_each(|text| self.notice(text));
    }

    async fn steer(&mut self, turn: TurnId) -> Result<()> {
        let text = prepare::steer_text(&self.session, turn.clone()).await;
        let Some(text) = text.ok().filter(|_| self.process.is_live()) else {
            self.turns.hand_over(&turn, None);
            return Ok(());
        };
        self.mark_dispatched(&turn).await?;
        let id = InputId::fresh();
        self.turns.hand_over(&turn, Some(id.clone()));
        self.process.send(Command::Steer { id, text });
        Ok(())
    }
}
