//! A plan run as the engine drives it.

use std::convert::Infallible;
use std::sync::Arc;

use super::state::{Effect, Phase, State};
use crate::protocol::chat::Tool;
use crate::protocol::notification::Level;
use crate::protocol::plan::{Event, Gated, PlanRunId, PlanRunStatus};
use crate::protocol::session::{Role, SendParams};
use crate::protocol::stream::Body;
use crate::protocol::{Error, Result, SessionId, TenantName, Time, TurnId};
use crate::store::{Db, Entry, LogId, PlanRunRow, Store, Tx};
use crate::tenant::Tenant;
use crate::work::engine::{Action, Agenda, Driven, Input, NewSession, Services};

/// Stores a notification for the owner, from a page of the console, a level, a title and a body.
pub type Notify = Arc<dyn Fn(&Tx, &str, Level, &'static str, &str) -> Result<()> + Send + Sync>;

pub struct PlanRun {
    store: Store,
    notify: Notify,
    owner: Arc<Tenant>,
    log: LogId,
    id: PlanRunId,
    session: SessionId,
}

impl PlanRun {
    pub fn new<S>(services: &Services, notify: &Notify, row: &PlanRunRow<S>) -> Self {
        Self {
            store: services.store.clone(),
            notify: Arc::clone(notify),
            owner: (services.tenant)(&TenantName::local()),
            log: row.log,
            id: row.id.clone(),
            session: row.session.clone(),
        }
    }

    pub fn state(&self, db: &Db) -> Result<State> {
        state_of(db, &self.id)
    }

    /// Stores a state that has moved to another phase, and what follows from the move.
    pub fn record(&self, tx: &Tx, state: &State, effects: Vec<Effect>) -> Result<()> {
        tx.save_plan_run(self.log, state)?;
        for effect in effects {
            match effect {
                Effect::EndStep(status, text) => {
                    tx.end_plan_step(self.log, status, text.as_deref())?
                }
                Effect::Emit(event) => {
                    if let Event::StepStart { index, description } = &event {
                        tx.start_plan_step(self.log, *index, description)?;
                    }
                    emit(tx, self.log, &event)?;
                }
            }
        }
        // The next turn has not been sent, so nothing in the transcript so far is its own.
        if let Some(session) = tx.session(&self.session)? {
            tx.set_relayed_upto(self.log, tx.last_pos(session.log)?)?;
        }
        if let Some((level, title)) = notice(&state.phase) {
            (self.notify)(tx, &format!("runs/{}", self.id), level, title, &state.goal)?;
        }
        if state.has_ended() {
            tx.close_log(self.log)?;
        }
        Ok(())
    }

    /// Copies what the run's stream shows of a turn into its log. The stored position stays short
    /// of the turn's end until the run has moved on, so a new daemon finds that end ahead of it.
    async fn copy_events(&self, transcript: LogId, turn: &TurnId) -> Result<()> {
        let (log, id) = (self.log, self.id.clone());
        let start = move |db: &Db| Ok((db.relayed_upto(log)?, state_of(db, &id)?.status()));
        let (relayed_upto, status) = self.store.read(start).await?;
        let is_planning = status == PlanRunStatus::Planning;
        let mut turn = self
            .store
            .follow(transcript, relayed_upto)
            .only(turn.clone());
        while let Some(entries) = turn.next().await? {
            let events: Vec<_> = entries
                .into_iter()
                .filter_map(|entry| Some((entry.pos, shown(entry.body, is_planning)?)))
                .collect();
            let Some(&(pos, _)) = events.last() else {
                continue;
            };
            let copy = move |tx: &Tx| match tx.set_relayed_upto(log, pos)? {
                true => events
                    .iter()
                    .try_for_each(|(_, event)| emit(tx, log, event)),
                false => Ok(()),
            };
            self.store.write_until_done(copy).await?;
        }
        Ok(())
    }
}

impl Driven for PlanRun {
    type Task = Infallible;
    type Report = Infallible;

    fn log(&self) -> LogId {
        self.log
    }

    fn tenant(&self) -> &Arc<Tenant> {
        &self.owner
    }

    fn apply(&self, tx: &Tx, input: Input<Infallible>, _: Time) -> Result<Agenda<Infallible>> {
        let mut state = self.state(tx)?;
        let before = state.phase.clone();
        let effects = match input {
            Input::TurnEnded(turn, result) => state.end_turn(&turn, result),
            Input::Cancel(_) => state.cancel(),
            Input::Closed(_) => return tx.settle_plan_run(self.log).map(|()| Agenda::new()),
            Input::Tick | Input::TurnStarted(..) => Vec::new(),
        };
        if state.phase != before {
            self.record(tx, &state, effects)?;
        }
        // Closing the session also interrupts its turn.
        let session = self.session.clone();
        Ok(Agenda::from_iter(match state.turn() {
            Some(turn) => Some(Action::Turn(session, turn.clone())),
            None => state.has_ended().then_some(Action::Close(session)),
        }))
    }

    /// The session is made with the run, so it is missing only if it has expired.
    async fn session(&self, _: &TurnId) -> Result<NewSession> {
        Err(Error::internal("the run's session is gone"))
    }

    fn message(&self, db: &Db, session: SessionId, _: &TurnId) -> Result<SendParams> {
        let state = self.state(db)?;
        let prompt = state.prompt();
        let prompt = prompt.ok_or_else(|| Error::internal("the run has ended"))?;
        Ok(SendParams {
            read_only: state.status() == PlanRunStatus::Planning,
            ..SendParams::new(session, prompt)
        })
    }

    async fn relay<T: Send>(
        &self,
        transcript: LogId,
        turn: &TurnId,
        end: impl Future<Output = Result<T>> + Send,
    ) -> Result<T> {
        self.copy_events(transcript, turn).await?;
        end.await
    }

    async fn perform(&self, task: Infallible) -> Result<Infallible> {
        Ok(task)
    }
}

fn state_of(db: &Db, id: &PlanRunId) -> Result<State> {
    let row = db.plan_run(id)?;
    Ok(row.ok_or_else(|| Error::internal("the run is gone"))?.state)
}

fn emit(tx: &Tx, log: LogId, event: &Event) -> Result<()> {
    let entry = Entry::local(event.name(), serde_json::to_string(event)?);
    tx.append(log, [entry]).map(drop)
}

fn shown(body: Body, is_planning: bool) -> Option<Event> {
    match body {
        Body::Message {
            role: Role::Assistant,
            text,
            ..
        } if is_planning => Some(Event::PlanToken { text }),
        approval @ Body::Approval { .. } => Tool::from_entry(approval).map(Event::Tool),
        _ => None,
    }
}

fn notice(phase: &Phase) -> Option<(Level, &'static str)> {
    Some(match phase {
        Phase::Planning { .. } | Phase::Executing { .. } => return None,
        Phase::Waiting(gate) if gate.before == Gated::Plan => {
            (Level::Warning, "Plan needs approval")
        }
        Phase::Waiting(_) => (Level::Warning, "Step needs approval"),
        Phase::Completed { .. } => (Level::Success, "Run completed"),
        Phase::Failed { .. } => (Level::Error, "Run failed"),
        Phase::Cancelled => (Level::Info, "Run cancelled"),
    })
}
