//! Moves the work on: starts turns, launches the agent, stops what must stop, and keeps time.

use std::time::Duration;

use tokio::time::Instant;

use super::{Actor, Need, Started};
use crate::agent::{self, Command, InputId, Prompt};
use crate::host::Activity;
use crate::protocol::owner::RunningTurn;
use crate::protocol::stream::{TurnStatus, Usage};
use crate::protocol::{Error, Result, Time, TurnId};
use crate::session::board::Load;
use crate::session::journal::Change;
use crate::session::output::terminal_event;
use crate::session::prepare::{self, Prepared};
use crate::session::process::Live;
use crate::session::turns::{Ended, Ending, Moved};

/// How long an agent may take to obey an interrupt before it is killed.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
const INTERRUPT_GRACE_AT_SHUTDOWN: Duration = Duration::from_secs(1);
const MAX_REATTACH_PAUSE: Duration = Duration::from_secs(60);

/// The wish to keep a conversation open at all times, and when to try next.
pub(super) struct Attachment {
    at: Instant,
    pause: Duration,
}

impl Attachment {
    pub fn now() -> Self {
        Self {
            at: Instant::now(),
            pause: Duration::from_secs(1),
        }
    }

    pub fn try_later(&mut self) {
        if self.at.elapsed() > 2 * MAX_REATTACH_PAUSE {
            *self = Self::now();
        }
        self.at = Instant::now() + self.pause;
        self.pause = MAX_REATTACH_PAUSE.min(self.pause * 2);
    }
}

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

    fn need(&self) -> Option<Need> {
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

    fn reattach_at(&self) -> Option<Instant> {
        Some(
            self.attachment
                .as_ref()
                .filter(|_| self.process.is_absent())?
                .at,
        )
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

    /// Brings the journal and the board in line with the turns, and tells the agent of a stop.
    pub(super) fn publish_state(&mut self) {
        let session = &self.session;
        self.turns
            .start_next(self.stop_by.is_none() && session.tenant.is_active());
        if let Some(turn) = self.turns.current_mut().filter(|turn| !turn.announced) {
            turn.announced = true;
            self.journal.push(Change::Announce((**turn).clone()));
        }
        let current = self.turns.current().map(|turn| &turn.id);
        if self.stored_current.as_ref() != current {
            self.stored_current = current.cloned();
            self.journal.push(Change::Current(current.cloned()));
        }
        if self.started.as_ref().map(|started| &started.id) != current {
            self.started = current.map(|id| Started {
                id: id.clone(),
                model: self.model.clone(),
                at: Instant::now(),
                context_upto: None,
                kill_at: None,
            });
            self.seat.show(current.map(|id| RunningTurn {
                tenant: session.tenant.name.clone(),
                session_id: session.id.clone(),
                turn_id: id.clone(),
                agent: session.record.agent.clone(),
                model: self.model.clone(),
                project: session.record.project.clone(),
                started_at: Time::now(),
            }));
        }
        self.seat.set_load(Load {
            running: current.is_some().into(),
            queued: self.turns.waiting(),
        });

        let is_stopping = self.turns.current().is_some_and(|turn| turn.is_stopping());
        if let Some(started) = self
            .started
            .as_mut()
            .filter(|started| is_stopping && started.kill_at.is_none())
        {
            let grace = if self.stop_by.is_some() {
                INTERRUPT_GRACE_AT_SHUTDOWN
            } else {
                INTERRUPT_GRACE
            };
            started.kill_at = Some(Instant::now() + grace);
            self.process.send(Command::Interrupt);
            self.drop_asks();
        }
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

    pub(super) fn stop_current(&mut self, ending: Ending) {
        if let Some(turn) = self.turns.current().map(|turn| turn.id.clone()) {
            self.stop_turn(&turn, ending);
        }
    }

    pub(super) fn stop_turn(&mut self, turn: &TurnId, ending: Ending) {
        let moved = self.turns.stop(turn, ending);
        self.record(moved, None);
    }

    /// Puts what happened to the turns in the journal. `usage` is that of the current turn.
    pub(super) fn record(&mut self, moved: Moved, usage: Option<Usage>) {
        for ended in moved.ended {
            let owns_output = self
                .started
                .as_ref()
                .is_some_and(|started| started.id == ended.turn.id);
            match owns_output {
                true => {
                    let reply = self.output.take_reply();
                    self.record_end(ended, reply, usage);
                }
                false => self.record_end(ended, String::new(), None),
            }
        }
        for turn in moved.requeued {
            self.journal.push(Change::Dispatched(turn, false));
        }
    }

    fn record_end(&mut self, Ended { turn, ending }: Ended, reply: String, usage: Option<Usage>) {
        let session = &self.session;
        let started = self
            .started
            .as_ref()
            .filter(|started| started.id == turn.id);
        session.host().report(&Activity::TurnEnded {
            tenant: session.tenant.name.clone(),
            session: session.id.clone(),
            agent: session.record.agent.clone(),
            status: ending.status,
            took: started
                .map(|started| started.at.elapsed())
                .unwrap_or_default(),
            usage,
        });
        if !turn.announced {
            self.journal.push(Change::Announce((*turn).clone()));
        }
        let budget = session.tenant.limits().payload_bytes();
        self.journal
            .end(&turn, &terminal_event(ending, reply, usage, budget));
    }

    /// What the agent has not been given stays accepted, and runs after the next start.
    pub(super) fn begin_shutdown(&mut self) {
        let grace = self.session.host().config().shutdown_grace_secs;
        self.stop_by = Some(Instant::now() + Duration::from_secs(grace.into()));
        self.turns.hold_back();
        self.end_compaction(Err(Error::shutting_down()));
        self.process.abandon_launch();
    }

    fn kill_at(&self) -> Option<Instant> {
        self.started
            .as_ref()
            .filter(|_| self.process.is_live())?
            .kill_at
    }

    fn silent_at(&self) -> Option<Instant> {
        let is_awaited = self.turns.running().is_some()
            || self
                .compaction
                .as_ref()
                .is_some_and(|job| job.is_with_agent);
        (is_awaited && self.process.is_live())
            .then(|| self.last_heard + self.session.tenant.limits().turn_idle_timeout)
    }

    fn interrupt_at(&self) -> Option<Instant> {
        self.stop_by
            .filter(|_| self.turns.running().is_some_and(|turn| !turn.is_stopping()))
    }

    fn evict_at(&self) -> Option<Instant> {
        Some(self.idle.as_ref()?.since + self.session.host().config().idle_agent_secs.duration())
    }

    pub(super) fn next_deadline(&self, is_silence: bool) -> Option<Instant> {
        let silent_at = self.silent_at().filter(|_| is_silence);
        let reattach_at = self
            .reattach_at()
            .filter(|_| self.need().is_none())
            .filter(|&at| at > Instant::now());
        [
            self.kill_at(),
            silent_at,
            self.interrupt_at(),
            self.evict_at(),
            reattach_at,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) fn meet_deadlines(&mut self) {
        let is_past = |deadline: Option<Instant>| deadline.is_some_and(|at| at <= Instant::now());
        if is_past(self.kill_at()) {
            self.lose_agent(
                Ending::interrupted("the agent ignored an interrupt"),
                agent::Ending::Sweep,
            );
        } else if is_past(self.silent_at()) {
            let seconds = self.session.tenant.limits().turn_idle_timeout.as_secs();
            let why = format!("the agent was silent for {seconds} s (`turn_idle_timeout_secs`)");
            self.lose_agent(
                Ending::new(TurnStatus::Timeout, Some(why)),
                agent::Ending::Sweep,
            );
        } else if is_past(self.interrupt_at()) {
            self.stop_current(Ending::interrupted("the daemon is shutting down"));
        } else if is_past(self.evict_at()) {
            self.evict();
        }
    }
}
