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
use crate::protocol::plan::{GateId, Plan, PlanRunConfig, PlanRunId, PlanRunStatus, Started};
use crate::protocol::session::CreateParams;
use crate::protocol::{Code, Error, Result, SessionId, TenantName};
use crate::session::Purpose;
use crate::store::{Follower, PlanRunRow, Receipt, Store, Tx};
use run::PlanRun;
use state::{Effect, State};

fn unknown(id: &PlanRunId) -> Error {
    Error::not_found(format!("run {id}"))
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
        receipt: Receipt,
    ) -> Result<Started> {
        let (state, effects) = State::begin(goal, config, ready)?;
        let (services, id) = (&self.engine.services, PlanRunId::mint());
        let (this, started) = (self.clone(), Started { run_id: id.clone() });
        let add_run = move |tx: &Tx, transcript, session: &_| {
            tx.offer_title(transcript, &state.goal)?;
            receipt.save(tx, &started)?;
            let row = tx.add_plan_run(started.run_id, session, state)?;
            let run = this.run(&row);
            run.record(tx, &row.state, effects)?;
            this.engine.start(tx, run, Receipt::default());
            Ok(())
        };
        let (owner, purpose) = ((services.tenant)(&TenantName::local()), Purpose::default());
        let session_id = SessionId::mint();
        let sessions = &services.sessions;
        let created = sessions.create_as(session_id, &owner, session, purpose, add_run);
        created.await.map(|_| Started { run_id: id })
    }

    /// Releases the open gate. An `edited` plan replaces the steps that have not run.
    pub async fn approve(
        &self,
        id: PlanRunId,
        named: Option<GateId>,
        edited: Option<Plan>,
    ) -> Result<PlanRunStatus> {
        let this = self.clone();
        let approve = move |tx: &Tx| {
            let mut row = tx.plan_run::<State>(&id)?.ok_or_else(|| unknown(&id))?;
            let effects = release_gate(&mut row.state, named, edited)?;
            let run = Arc::new(this.run(&row));
            run.record(tx, &row.state, effects)?;
            this.engine.step(tx, &run, Input::Tick)?;
            Ok(row.state.status())
        };
        self.store().write(approve).await
    }

    /// Returns once the run's session has ended.
    pub async fn cancel(&self, id: PlanRunId) -> Result<PlanRunStatus> {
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
    pub async fn events(&self, id: PlanRunId, after: i64) -> Result<Follower> {
        Ok(self.store().follow(self.find(id).await?.log, after))
    }

    async fn find(&self, id: PlanRunId) -> Result<PlanRunRow<IgnoredAny>> {
        let wanted = id.clone();
        let row = self.store().read(move |db| db.plan_run(&wanted)).await?;
        row.ok_or_else(|| unknown(&id))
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
) -> Result<Vec<Effect>> {
    let open = &state
        .gate()
        .ok_or_else(|| Code::Conflict.because("the run has no open gate"))?
        .gate_id;
    if named.is_some_and(|named| named != *open) {
        return Err(
            Code::Conflict.because(format!("that gate is not the open one, which is {open}"))
        );
    }
    state.approve(edited)
}
