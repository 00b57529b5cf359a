//! Sees one turn through. The state fixed its ids, so what exists is found and not made again.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Services;
use super::action::{Action, Agenda, Driven, NewSession, TurnReply, TurnResult};
use super::quota::Admission;
use super::strikes::{GIVEN_UP, MAX_STRIKES};
use crate::protocol::session::SendParams;
use crate::protocol::stream::TurnStatus;
use crate::protocol::{Code, Error, Result, SessionId, TurnId, fit};
use crate::session::{MAX_REPLY_BYTES, Session, TurnEnd};
use crate::store::{Db, LogId, RETRY_WHEN_FULL, Receipt};

/// What the agenda has asked of a turn since it was put there.
#[derive(Clone, Default)]
pub struct Signals {
    withdraw: CancellationToken,
    interrupt: CancellationToken,
}

impl Signals {
    pub fn update<Task: Ord>(&self, turn: &TurnId, agenda: &Agenda<Task>) {
        if agenda.contains(&Action::Interrupt(turn.clone())) {
            self.interrupt.cancel();
        }
        if self.interrupt.is_cancelled() || agenda.contains(&Action::Withdraw(turn.clone())) {
            self.withdraw.cancel();
        }
    }
}

pub struct Turn<'a, W> {
    pub services: &'a Arc<Services>,
    pub admission: &'a Admission,
    pub work: &'a Arc<W>,
    pub session_id: SessionId,
    pub id: TurnId,
    pub signals: Signals,
}

impl<W: Driven> Turn<'_, W> {
    /// `started` is given the session's log once the turn has been accepted.
    pub async fn run<F>(&self, started: impl Fn(LogId) -> F) -> TurnResult
    where
        F: Future<Output = Result<()>>,
    {
        loop {
            match self.try_run(&started).await {
                Ok(result) => return result,
                Err(error) if error.code == Code::DiskUnwritable => {
                    tokio::time::sleep(RETRY_WHEN_FULL).await;
                }
                Err(error) => return TurnResult::Refused(error.message),
            }
        }
    }

    async fn try_run<F>(&self, started: &impl Fn(LogId) -> F) -> Result<TurnResult>
    where
        F: Future<Output = Result<()>>,
    {
        let (session, turn) = (self.session_id.clone(), self.id.clone());
        let has_ended = self
            .services
            .store
            .read(move |db| match db.session(&session)? {
                Some(record) => db.turn_has_ended(record.log, &turn),
                None => Ok(None),
            });
        let has_ended = has_ended.await?;
        let session = match has_ended {
            Some(_) => Some(self.services.sessions.get(&self.session_id).await?),
            None => self.send_when_there_is_room().await?,
        };
        let Some(session) = session else {
            return Ok(TurnResult::Withdrawn);
        };
        started(session.log).await?;
        let end = self.work.relay(session.log, &self.id, self.wait(&session));
        let end = end.await?;

        let mut uncut = None;
        if end.status == TurnStatus::Completed && end.text.ends_with(fit::CUT_MARKER) {
            let (log, turn) = (session.log, self.id.clone());
            let whole = move |db: &Db| db.whole_reply(log, &turn, MAX_REPLY_BYTES);
            uncut = Some(self.services.store.read(whole).await?);
        }
        Ok(TurnResult::Ran(TurnReply {
            status: end.status,
            text: end.text,
            uncut,
            usage: end.usage,
            ended_unwatched: has_ended == Some(true),
        }))
    }

    /// Gives nothing if the turn was withdrawn.
    async fn send_when_there_is_room(&self) -> Result<Option<Session>> {
        let (tenant, signals) = (self.work.tenant(), &self.signals);
        while !signals.interrupt.is_cancelled() {
            let reservation = tokio::select! {
                biased;
                reservation = self.admission.reserve(tenant) => reservation,
                () = signals.withdraw.cancelled() => break,
            };
            if let Some(session) = self.open().await?
                && !signals.interrupt.is_cancelled()
                && self.send(&session).await?
            {
                return Ok(Some(session));
            }
            drop(reservation);
            let pause = self.admission.back_off(tenant);
            if signals.withdraw.run_until_cancelled(pause).await.is_none() {
                break;
            }
        }
        Ok(None)
    }

    /// Gives nothing if there is no room for the session yet.
    async fn open(&self) -> Result<Option<Session>> {
        match self.services.sessions.get(&self.session_id).await {
            Err(error) if error.code == Code::SessionNotFound => {}
            found => return found.map(Some),
        }
        let NewSession {
            params,
            purpose,
            may_wait,
        } = self.work.session(&self.id).await?;
        let (id, tenant) = (self.session_id.clone(), self.work.tenant());
        let created = self
            .services
            .sessions
            .create_as(id, tenant, params, purpose, |_, _, _| Ok(()));
        match created.await {
            Err(error) if may_wait && is_over_quota(&error) => Ok(None),
            created => created.map(Some),
        }
    }

    /// False if a quota refused the turn.
    async fn send(&self, session: &Session) -> Result<bool> {
        let (work, id, turn) = (Arc::clone(self.work), session.id.clone(), self.id.clone());
        let services = Arc::clone(self.services);
        let compose = move |db: &Db| {
            let compose = |strikes| match strikes < MAX_STRIKES {
                true => work.message(db, id, &turn),
                false => Err(Error::internal(GIVEN_UP)),
            };
            (services.strikes).during(work.log(), &format!("message-{turn}"), compose)
        };
        let params = SendParams {
            turn_id: Some(self.id.clone()),
            ..self.services.store.read(compose).await?
        };
        match session.send(params, Receipt::default()).await {
            Err(error) if is_over_quota(&error) => Ok(false),
            sent => sent.map(|_| true),
        }
    }

    async fn wait(&self, session: &Session) -> Result<TurnEnd> {
        tokio::select! {
            biased;
            end = session.wait(&self.id) => return end,
            () = self.signals.interrupt.cancelled() => {}
        }
        let reason = Some("its work was cancelled, or passed a time limit".into());
        match session.cancel_turn(&self.id, reason).await {
            Err(error) if error.code != Code::SessionTerminated => Err(error),
            _ => session.wait(&self.id).await,
        }
    }
}

fn is_over_quota(error: &Error) -> bool {
    matches!(
        error.code,
        Code::TenantQuotaExceeded | Code::DeviceQuotaExceeded
    )
}
