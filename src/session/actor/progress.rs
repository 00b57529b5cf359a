//! Moves the work on: prepares what is next, launches the agent, and gives it its input.

use tokio::time::Instant;

use super::{Actor, Life, Need, Reply};
use crate::agent::{Command, InputId, Prompt};
use crate::protocol::{Error, Result, TurnId};
use crate::session::changes::untracked_notice;
use crate::session::journal::Change;
use crate::session::live::Live;
use crate::session::prepare::{self, Prepared, Process};

impl Actor {
    /// Does all that can be done without waiting for the agent or a caller.
    pub(super) async fn advance(&mut self) -> Result<()> {
        self.commit().await?;
        while let Some(turn) = self.turns.next_steer().map(|turn| turn.id.clone()) {
            self.steer(turn).await;
            self.commit().await?;
        }
        if self.life.live().is_some() && !self.awaiting_launch.is_empty() {
            self.answer_launch(&Ok(()));
            self.publish_state();
        }
        let is_shared = self.life.live().is_some_and(|live| live.facts.is_shared);
        if self.stop_by.is_some() && self.turns.current().is_none() || is_shared && self.is_idle() {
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
            let process = match self.life.live() {
                Some(live) if live.facts.remembers => Process::Remembers,
                Some(_) => Process::Fresh,
                None => Process::Absent,
            };
            let work = prepare::prepare(self.session.clone(), turn.cloned(), model, process);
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
                .join(&session.record, config.max_idle_agents, stay)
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
            return (!self.waits_for_quota()).then(|| Need::Turn(turn.id.clone()));
        }
        if !self.awaiting_launch.is_empty() {
            return Some(Need::Process);
        }
        self.reattach_at()
            .filter(|&at| at <= Instant::now())
            .map(|_| Need::Process)
    }

    /// A launch counts as a running turn, since it costs as much.
    pub(super) fn await_launch(&mut self, reply: Reply<()>) {
        let is_first =
            self.life.is_absent() && !self.turns.is_busy() && self.awaiting_launch.is_empty();
        let (config, limits) = (
            self.session.services().config(),
            self.session.tenant.limits(),
        );
        let admitted = self.check_open().and_then(|()| match is_first {
            true => self.share.claim(true, &config, &limits),
            false => Ok(()),
        });
        // A turn that waits for a quota holds no process.
        match admitted {
            Ok(()) if !self.waits_for_quota() => self.awaiting_launch.push(reply),
            outcome => drop(reply.send(outcome)),
        }
    }

    pub(super) fn answer_launch(&mut self, outcome: &Result<()>) {
        for reply in self.awaiting_launch.drain(..) {
            let _ = reply.send(outcome.clone());
        }
    }

    fn is_idle(&mut self) -> bool {
        self.life
            .live()
            .is_some_and(|live| !live.facts.has_background_work)
            && self.keep_open.is_none()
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
            Need::Process => {}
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
            Live::launch(&session, setup, conversation).await
        }));
    }

    /// The agent cannot be had, so whatever wanted it fails. Nothing is tried again by itself.
    pub(super) fn cannot_serve(&mut self, error: Error) {
        if let Some(keep_open) = &mut self.keep_open {
            keep_open.try_later();
        }
        self.answer_launch(&Err(error.clone()));
        if self.compaction.is_some() {
            self.end_compaction(Err(error));
        } else {
            tracing::debug!(session = %self.session.id, %error, "the agent cannot be used");
            let moved = self.turns.finish(error.into());
            self.record(moved, None);
        }
    }

    /// The prompt goes out after the commit that stores the turn as dispatched.
    fn dispatch(&mut self, turn: TurnId, Prepared { setup, input, .. }: Prepared) {
        let start = self
            .turns
            .current_mut()
            .and_then(|turn| turn.start.as_mut());
        let (Some(live), Some(start)) = (self.life.live(), start) else {
            return;
        };
        let (id, revision) = (InputId::fresh(), setup.skills_revision);
        live.conversation.send(Command::Prompt(Prompt {
            id: id.clone(),
            text: input.text,
            model: setup.model,
            reload_skills: std::mem::replace(&mut live.facts.skills_revision, revision) != revision,
            images: input.images,
            command: input.command,
        }));
        (live.facts.is_used, live.last_event) = (true, Instant::now());
        (start.context_upto, start.may_lose_past) = (input.context_upto, input.may_lose_past);
        start.is_unattended = input.is_unattended;
        self.turns.dispatch(id);
        match input.snapshot {
            Some(Ok(before)) => self
                .journal
                .push(Change::SnapshotBefore(turn.clone(), before)),
            Some(Err(why)) => self.notice(untracked_notice(&why)),
            None => {}
        }
        self.journal.push(Change::Dispatched(turn, true));
        let (output, sink) = self.output_of_current_turn();
        output.flush_notices(sink);
    }

    async fn steer(&mut self, turn: TurnId) {
        let text = prepare::steer_text(&self.session, turn.clone()).await;
        let is_running = self.life.live().is_some_and(|live| !live.has_exited());
        let Some(text) = text.ok().flatten().filter(|_| is_running) else {
            return self.turns.hand_over(&turn, None);
        };
        let id = InputId::fresh();
        self.turns.hand_over(&turn, Some(id.clone()));
        self.journal.push(Change::Dispatched(turn, true));
        self.life.send(Command::Steer { id, text });
    }
}
