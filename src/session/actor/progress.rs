//! Moves the work on: prepares what is next, launches the agent, and gives it its input.

use tokio::time::Instant;

use super::{Actor, Life, Need};
use crate::agent::{Command, InputId, Prompt};
use crate::protocol::{Error, Result, TurnId};
use crate::session::journal::Change;
use crate::session::live::Live;
use crate::session::prepare::{self, Prepared};

impl Actor {
    /// Does all that can be done without waiting for the agent or a caller.
    pub(super) async fn advance(&mut self) -> Result<()> {
        self.commit().await?;
        while let Some(turn) = self.turns.next_steer().map(|turn| turn.id.clone()) {
            self.steer(turn).await;
            self.commit().await?;
        }
        if self.stop_by.is_some() && self.turns.current().is_none() {
            self.retire_agent();
            self.commit().await?;
        }
        let need = self.need();
        self.preparing
            .take_if(|(prepared_for, _)| Some(&*prepared_for) != need.as_ref());
        let is_settled =
            self.life.is_absent() || self.life.live().is_some_and(|live| !live.has_exited());
        if let Some(need) = need.filter(|_| self.preparing.is_none() && is_settled) {
            let turn = self
                .turns
                .current()
                .filter(|_| matches!(need, Need::Turn(_)));
            let start = turn.and_then(|turn| turn.start.as_ref());
            let model = start.map_or(&self.model, |start| &start.model).clone();
            let retell =
                turn.is_some() && self.life.live().is_some_and(|live| !live.facts.remembers);
            let work = prepare::prepare(
                self.session.clone(),
                turn.map(|turn| turn.id.clone()),
                model,
                retell,
            );
            self.preparing = Some((need, Box::pin(work)));
        }
        let is_idle = self.is_idle();
        let session = &self.session;
        self.life.set_idle(is_idle.then_some(|| {
            let config = session.services().config();
            let stay = config.idle_agent_secs.duration();
            session
                .sessions
                .pool
                .join(session.id.clone(), config.max_idle_agents, stay)
        }));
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
        self.life
            .live()
            .is_some_and(|live| !live.facts.has_background_work)
            && self.attachment.is_none()
            && self.turns.current().is_none()
            && self.compaction.is_none()
            && self.asks.is_empty()
    }

    pub(super) fn prepared(&mut self, prepared: Result<Prepared>) {
        let Some((need, _)) = self.preparing.take() else {
            return;
        };
        let prepared = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return self.cannot_serve(error),
        };
        if self.life.is_absent() {
            // Once it is up, the work is prepared again, for what that process remembers.
            return self.launch(prepared);
        }
        let Some(live) = self.life.live() else { return };
        if live.has_exited() {
            return;
        }
        if !live.serves(&prepared.setup) {
            if live.facts.has_background_work {
                self.notice("The agent's login or settings have changed, so it was started again. That ended its background tasks.".into());
            }
            return self.retire_agent();
        }
        live.facts.login_changed_at = prepared.setup.login_changed_at;
        match need {
            Need::Turn(turn) => self.dispatch(turn, prepared),
            Need::Compaction => self.compact_natively(),
            Need::Attachment => {}
        }
    }

    fn launch(
        &mut self,
        Prepared {
            setup,
            conversation,
            ..
        }: Prepared,
    ) {
        let session = self.session.clone();
        self.life = Life::Starting(Box::pin(async move {
            let scope = session.services().launcher.scope(&session.id);
            Live::launch(&session.record, setup, conversation, scope).await
        }));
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

    /// The prompt goes out after the commit that stores the turn as dispatched.
    fn dispatch(&mut self, turn: TurnId, prepared: Prepared) {
        let start = self
            .turns
            .current_mut()
            .and_then(|turn| turn.start.as_mut());
        let (Some(live), Some(start)) = (self.life.live(), start) else {
            return;
        };
        let (id, revision) = (InputId::fresh(), prepared.setup.skills_revision);
        live.conversation.send(Command::Prompt(Prompt {
            id: id.clone(),
            text: prepared.prompt,
            model: prepared.setup.model,
            reload_skills: std::mem::replace(&mut live.facts.skills_revision, revision) != revision,
            images: Vec::new(),
            command: None,
        }));
        (live.facts.is_used, live.last_event) = (true, Instant::now());
        start.context_upto = prepared.context_upto;
        self.turns.dispatch(id);
        self.journal.push(Change::Dispatched(turn, true));
        let (output, sink) = self.output_of_current_turn();
        output.flush_notices(sink);
    }

    async fn steer(&mut self, turn: TurnId) {
        let text = prepare::steer_text(&self.session, turn.clone()).await;
        let is_running = self.life.live().is_some_and(|live| !live.has_exited());
        let Some(text) = text.ok().filter(|_| is_running) else {
            return self.turns.hand_over(&turn, None);
        };
        let id = InputId::fresh();
        self.turns.hand_over(&turn, Some(id.clone()));
        self.journal.push(Change::Dispatched(turn, true));
        self.life.send(Command::Steer { id, text });
    }
}
