//! The owner's plan runs: an agent makes a plan, and then carries it out step by step.
//!
//! A plan run that waits at a gate has nothing on its agenda, and so costs nothing.

mod order;
mod prompts;
mod report;
mod run;
mod state;

use std::sync::Arc;

use serde::de::IgnoredAny;

pub use run::Notify;

use super::engine::{Driven, Engine, Input};
use crate::protocol::plan::{GateId, Plan, PlanRunConfig, PlanRunId, PlanRunStatus};
use crate::protocol::session::CreateParams;
use crate::protocol::{Error, Result, SessionId, TenantName};
use crate::session::Purpose;
use crate::store::{Follower, PlanRunRow, Receipt, Store, Tx};
use run::PlanRun;
use state::{Effect, State};

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("there is no run {0}")]
    Unknown(PlanRunId),
    #[error("the run has no open gate")]
    NoGate,
    #[error("that gate is not the open one, which is {0}")]
    OtherGate(GateId),
    #[error(transparent)]
    Other(#[from] Error),
}

#[derive(Clone)]
pub struct Plans {
    engine: Arc<Engine<PlanRun>>,
    notify: Notify,
}

impl Plans {
    pub(super) fn new(engine: Arc<Engine<PlanRun>>, notify: Notify) -> Self {
        Self { engine, notify }
    }

    pub(super) fn recover(&self, tx: &Tx, is_restored: bool) -> Result<()> {
        for mut row in tx.open_plan_runs::<State>()? {
            let run = self.run(&row);
            if is_restored && !row.state.has_ended() {
                let effects = row.state.abandon();
                run.record(tx, &row.state, effects)?;
            }
            self.engine.start(tx, run, Receipt::default());
        }
        Ok(())
    }

    /// A `ready` plan skips planning.
    pub async fn start(
        &self,
        goal: String,
        config: PlanRunConfig,
        ready: Option<Plan>,
        session: CreateParams,
    ) -> Result<PlanRunId> {
        let (state, effects) = State::begin(goal, config, ready)?;
        let (services, id) = (&self.engine.services, PlanRunId::mint());
        let (this, run_id) = (self.clone(), id.clone());
        let add_run = move |tx: &Tx, transcript, session: &_| {
            tx.offer_title(transcript, &state.goal)?;
            let row = tx.add_plan_run(run_id, session, state)?;
            let run = this.run(&row);
            run.record(tx, &row.state, effects)?;
            this.engine.start(tx, run, Receipt::default());
            Ok(())
        };
        let (owner, purpose) = ((services.tenant)(&TenantName::local()), Purpose::default());
        let session_id = SessionId::mint();
        let sessions = &services.sessions;
        let created = sessions.create_as(session_id, &owner, session, purpose, add_run);
        created.await.map(|_| id)
    }

    /// Releases the open gate. An `edited` plan replaces the steps that have not run.
    pub async fn approve(
        &self,
        id: PlanRunId,
        named: Option<GateId>,
        edited: Option<Plan>,
    ) -> Result<PlanRunStatus, PlanError> {
        let this = self.clone();
        let approve = move |tx: &Tx| {
            let Some(mut row) = tx.plan_run::<State>(&id)? else {
                return Ok(Err(PlanError::Unknown(id)));
            };
            let effects = match release_gate(&mut row.state, named, edited) {
                Ok(effects) => effects,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let run = Arc::new(this.run(&row));
            run.record(tx, &row.state, effects)?;
            this.engine.step(tx, &run, Input::Tick)?;
            Ok(Ok(row.state.status()))
        };
        self.store().write(approve).await?
    }

    /// Returns once the run's session has ended.
    pub async fn cancel(&self, id: PlanRunId) -> Result<PlanRunStatus, PlanError> {
        let run = Arc::new(self.run(&self.find(id).await?));
        let (engine, log) = (Arc::clone(&self.engine), run.log());
        let cancel = move |tx: &Tx| {
            engine.step(tx, &run, Input::Cancel(None))?;
            Ok(run.state(tx)?.status())
        };
        let status = self.store().write(cancel).await?;
        self.engine.idle(log).await?;
        Ok(status)
    }

    /// The run's events: an entry's kind is the event's name, and its body the data.
    pub async fn events(&self, id: PlanRunId, after: i64) -> Result<Follower, PlanError> {
        Ok(self.store().follow(self.find(id).await?.log, after))
    }

    async fn find(&self, id: PlanRunId) -> Result<PlanRunRow<IgnoredAny>, PlanError> {
        let wanted = id.clone();
        let row = self.store().read(move |db| db.plan_run(&wanted)).await?;
        row.ok_or(PlanError::Unknown(id))
    }

    fn run<S>(&self, row: &PlanRunRow<S>) -> PlanRun {
        PlanRun::new(&self.engine.services, &self.notify, row)
    }

    fn store(&self) -> &Store {
        &self.engine.services.store
    }
}

fn release_gate(
    state: &mut State,
    named: Option<GateId>,
    edited: Option<Plan>,
) -> Result<Vec<Effect>, PlanError> {
    let open = &state.gate().ok_or(PlanError::NoGate)?.gate_id;
    if named.is_some_and(|named| named != *open) {
        return Err(PlanError::OtherGate(open.clone()));
    }
    Ok(state.approve(edited)?)
}
