//! What callers ask of a session.

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::Actor;
use super::deadlines::KeepOpen;
use super::life::{Reach, Stop};
use crate::agent::Command;
use crate::protocol::changes::ChangedFile;
use crate::protocol::session::*;
use crate::protocol::stream::Usage;
use crate::protocol::{Code, Error, Result, TurnId};
use crate::session::compress::Strategy;
use crate::session::journal::Change;
use crate::session::turns::{Ended, Ending, Moved, Turn};
use crate::store::Receipt;
use crate::store::{TurnRecord, Tx};

const INPUT_BYTES_A_COMMIT: usize = 4 << 20;

pub type Reply<T> = oneshot::Sender<Result<T>>;

pub enum Message {
    Send(Box<Send>, Reply<SendResponse>),
    /// Stops that turn, or the current one.
    Stop(Option<TurnId>, Ending, Reply<InterruptResponse>),
    Switch(Box<Switch>, Reply<SwitchModelResponse>),
    /// With no strategy, the agent's own compaction.
    Compress(Option<Strategy>, Reply<Compaction>),
    /// At most this many of the queued turns, after that one.
    Queue(Option<TurnId>, usize, Reply<Vec<TurnId>>),
    Dequeue(TurnId, Reply<bool>),
    Undo(TurnId, Reply<Vec<ChangedFile>>),
    StopTask(String, Reply<()>),
    /// Answered once the agent is up, and what it said at its start is stored.
    Launch(Reply<()>),
    /// Gives the conversation up, for the owner to open.
    Release(Reply<()>),
    Terminate(Reply<()>),
    Attach(Reply<()>),
    Recover(Reply<()>),
    StoreAnswers(Reply<()>),
}

pub struct Send {
    pub turn: TurnRecord,
    /// A `TurnRequest` as JSON.
    pub request: String,
    pub attached_bytes: u32,
    /// An error here counts only if the session is busy.
    pub when_busy: Result<WhenBusy>,
    pub receipt: Receipt,
}

pub struct Switch {
    pub model: String,
    pub when_running: WhenRunning,
    pub warnings: Vec<String>,
    pub receipt: Receipt,
}

impl Actor {
    pub(super) async fn serve(&mut self, message: Message) {
        match message {
            Message::Send(send, reply) => {
                let receipt = send.receipt.clone();
                let _ = reply.send(self.accept(*send).await);
                receipt.replied().await;
            }
            Message::Stop(turn, ending, reply) => {
                drop(reply.send(self.interrupt(turn, ending).await))
            }
            Message::Switch(switch, reply) => drop(reply.send(self.switch_model(*switch).await)),
            Message::Compress(strategy, reply) => self.begin_compaction(strategy, reply),
            Message::Queue(after, limit, reply) => drop(reply.send(Ok(self.queue(after, limit)))),
            Message::Dequeue(turn, reply) => drop(reply.send(self.dequeue(turn).await)),
            Message::Undo(turn, reply) => drop(reply.send(self.undo(turn).await)),
            Message::StopTask(task, reply) => drop(reply.send(self.stop_task(task).await)),
            Message::Launch(reply) => self.await_launch(reply),
            Message::Release(reply) => drop(reply.send(self.release().await)),
            Message::Terminate(reply) => {
                drop(reply.send(self.terminate("the session was terminated").await));
            }
            Message::Attach(reply) => {
                self.keep_open = (!self.is_terminated).then(KeepOpen::now);
                drop(reply.send(Ok(())));
            }
            Message::StoreAnswers(reply) => {
                while let Some((ask, answer)) =
                    tokio::task::unconstrained(self.asks.next()).now_or_never()
                {
                    self.settle_ask(&ask, answer);
                }
                drop(reply.send(self.commit().await));
            }
            Message::Recover(reply) => {
                if self.turns.is_busy() && self.session.tenant.is_active() {
                    self.journal.push(Change::Attached);
                }
                drop(reply.send(self.advance().await));
            }
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.is_terminated {
            return Err(self.session.terminated());
        }
        if self.session.services().shutdown.is_cancelled() {
            return Err(Error::shutting_down());
        }
        Ok(())
    }

    pub(super) fn busy(&self) -> Error {
        Code::SessionBusy.because(format!("the session {} is running a turn", self.session.id))
    }

    pub(super) fn check_idle(&self) -> Result<()> {
        self.check_open()?;
        match self.turns.is_busy() || self.compaction.is_some() {
            true => Err(self.busy()),
            false => Ok(()),
        }
    }

    async fn accept(&mut self, send: Send) -> Result<SendResponse> {
        let Send {
            mut turn,
            request,
            attached_bytes,
            when_busy,
            receipt,
        } = send;
        self.check_open()?;
        self.commit().await?;
        let (services, tenant) = (Arc::clone(self.session.services()), &self.session.tenant);
        let limits = tenant.limits();
        if tenant.outbox_is_full() {
            return Err(Code::TenantQuotaExceeded.because(format!(
                "the events that have not reached the server are over `outbox_max_bytes` ({})",
                limits.outbox_max_bytes
            )));
        }
        let starts = !self.turns.is_busy();
        if !starts {
            turn.lane = when_busy?;
        }
        // The next commit gives the room back if the turn is not stored.
        self.share.claim(starts, &services.config(), &limits)?;
        let disposition = match turn.lane {
            _ if starts => Disposition::Started,
            WhenBusy::Queue => Disposition::Queued,
            WhenBusy::Interrupt => Disposition::Interrupted,
            WhenBusy::Inject => Disposition::Injected,
        };
        let response = SendResponse {
            session_id: self.session.id.clone(),
            turn_id: turn.id.clone(),
            accepted: true,
            disposition,
            queue_position: (disposition == Disposition::Queued).then(|| self.turns.waiting() + 1),
        };
        let mut changes = vec![Change::Attached];
        if starts {
            changes.extend([
                Change::Announce(turn.clone()),
                Change::Current(Some(turn.id.clone())),
            ]);
        }
        let (session, stored, daemon) = (
            Arc::clone(&self.session.record),
            turn.clone(),
            services.started_at,
        );
        let write = move |tx: &Tx| {
            tx.insert_turn(session.log, &stored, Some(&request))?;
            tx.add_attached_bytes(session.log, attached_bytes)?;
            changes
                .iter()
                .try_for_each(|change| change.apply(tx, &session, daemon))?;
            receipt.save(tx, &response).map(|()| response)
        };
        let response = services.store.write(write).await?;
        if starts {
            self.journal.current_turn = Some(turn.id.clone());
        }
        let moved = self.turns.admit(Turn::new(turn, starts));
        self.record(moved, None);
        Ok(response)
    }

    async fn interrupt(
        &mut self,
        turn: Option<TurnId>,
        ending: Ending,
    ) -> Result<InterruptResponse> {
        if self.is_terminated {
            return Err(self.session.terminated());
        }
        let turn = turn.or_else(|| Some(self.turns.current()?.id.clone()));
        if let Some(turn) = &turn {
            self.stop_turn(turn, ending);
        }
        // On a full disk the agent can be told nothing. That delays the terminal event, not the stop.
        if self.commit().await.is_err() && self.turns.running().is_some_and(Turn::is_stopping) {
            self.kill_agent();
        }
        let goes_on = self.turns.waiting() > 0
            || self.turns.current().is_some_and(|turn| !turn.is_stopping());
        Ok(InterruptResponse {
            session_id: self.session.id.clone(),
            interrupted_turn_id: turn,
            status: if goes_on {
                Status::Running
            } else {
                Status::Idle
            },
        })
    }

    fn queue(&self, after: Option<TurnId>, limit: usize) -> Vec<TurnId> {
        let ids = self.turns.queued().map(|turn| &turn.id);
        let last_seen = after.and_then(|after| ids.clone().position(|id| *id == after));
        let skipped = last_seen.map_or(0, |at| at + 1);
        ids.skip(skipped).take(limit).cloned().collect()
    }

    async fn dequeue(&mut self, turn: TurnId) -> Result<bool> {
        if !self.turns.queued().any(|queued| queued.id == turn) {
            return Ok(false);
        }
        self.stop_turn(&turn, Ending::interrupted("it was taken out of the queue"));
        self.commit().await.map(|()| true)
    }

    async fn stop_task(&mut self, task: String) -> Result<()> {
        let mut tasks = self
            .life
            .live()
            .into_iter()
            .flat_map(|live| &live.facts.background_tasks);
        if !tasks.any(|it| it.task_id == task) {
            return Err(Error::not_found("such background task"));
        }
        self.life.send(Command::StopTask(task));
        self.commit().await
    }

    async fn release(&mut self) -> Result<()> {
        self.check_idle()?;
        self.journal.push(Change::Shared);
        self.retire_agent();
        self.commit().await?;
        if !self.life.is_absent() {
            let stopped = self.life.next(false).await;
            self.follow_step(stopped).await;
        }
        Ok(())
    }

    /// The model is stored at once. Each turn keeps the one that it started with.
    async fn switch_model(&mut self, switch: Switch) -> Result<SwitchModelResponse> {
        let Switch {
            model,
            when_running,
            warnings,
            receipt,
        } = switch;
        self.check_open()?;
        let is_running = self.turns.current().is_some();
        if is_running && when_running == WhenRunning::Reject {
            return Err(self.busy());
        }
        let response = SwitchModelResponse {
            session_id: self.session.id.clone(),
            previous_model: self.model.clone(),
            model,
            warnings,
            deferred: is_running && when_running == WhenRunning::AfterCurrentTurn,
        };
        let (services, log) = (self.session.services(), self.session.log);
        let daemon = services.started_at;
        let write = move |tx: &Tx| {
            tx.set_model(log, &response.model)?;
            tx.touch_session(log, daemon)?;
            receipt.save(tx, &response).map(|()| response)
        };
        let response = services.store.write(write).await?;
        self.model.clone_from(&response.model);
        if when_running == WhenRunning::Interrupt {
            self.stop_current(Ending::interrupted("the model was switched"));
        }
        Ok(response)
    }

    async fn terminate(&mut self, why: &str) -> Result<()> {
        if std::mem::replace(&mut self.is_terminated, true) {
            return self.commit().await;
        }
        // An agent that lives on without us must be told.
        if self.turns.running().is_some() {
            self.life.send(Command::Interrupt);
        }
        self.drop_asks();
        self.session
            .sessions
            .forms
            .cancel_those_of(&self.session.id);
        self.end_compaction(Err(self.session.terminated()));
        self.answer_launch(&Err(self.session.terminated()));
        (self.preparing, self.keep_open) = (None, None);
        let ended = self.turns.end_all(&Ending::interrupted(why)).ended;
        let usage = self.life.open_usage();
        let reach = Reach::Descendants;
        self.life.stop(
            Stop {
                reach,
                ..Stop::spare()
            },
            &self.session,
        );
        self.record_in_parts(ended, usage).await;
        self.journal.push(Change::Terminated);
        let stored = self.commit().await;
        self.life.next(false).await;
        stored
    }

    /// Ending a turn reads its input, so a large queue ends in several commits, and other tenants
    /// write in between. The last part is left to the caller's commit.
    async fn record_in_parts(&mut self, mut ended: Vec<Ended>, usage: Option<Usage>) {
        let (store, log) = (&self.session.services().store, self.session.log);
        let bytes = match ended.len() {
            0 | 1 => 0,
            _ => store
                .read(move |db| db.request_bytes(log))
                .await
                .unwrap_or(0),
        };
        let each = ended.len().div_ceil(1 + bytes / INPUT_BYTES_A_COMMIT);
        while !ended.is_empty() {
            let rest = ended.split_off(each.min(ended.len()));
            let part = std::mem::replace(&mut ended, rest);
            self.record(
                Moved {
                    ended: part,
                    ..Moved::default()
                },
                usage,
            );
            if !ended.is_empty() {
                let _ = self.commit().await;
            }
        }
    }
}
