//! The owner's plan-then-execute runs.
//!
//! A run is a row and a log, and every change to it is one transaction. A task drives it only
//! while it has a turn to take, so a run that waits at a gate costs nothing.

mod driver;
mod order;
mod prompts;
mod report;
mod state;

use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::app::notification::{self, Notifications};
use crate::host::{Host, Receipt};
use crate::protocol::notification::{Draft, Level};
use crate::protocol::plan::{Event, GateId, Gated, Plan, RunConfig, RunId, RunStatus};
use crate::protocol::session::CreateParams;
use crate::protocol::{Error, Result};
use crate::session::{Purpose, Sessions};
use crate::store::{Entry, Follower, LogId, PlanRun, Tx};
use state::{Effect, Phase, Run};

type StoredRun = PlanRun<Run>;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("there is no run {0}")]
    Unknown(RunId),
    #[error("the run has no open gate")]
    NoGate,
    #[error("that gate is not the open one, which is {0}")]
    OtherGate(GateId),
    #[error(transparent)]
    Other(#[from] Error),
}

#[derive(Clone)]
pub struct Plans {
    host: Arc<Host>,
    sessions: Sessions,
    notifications: Notifications,
}

impl Plans {
    pub fn new(host: Arc<Host>, sessions: Sessions, notifications: Notifications) -> Self {
        Self {
            host,
            sessions,
            notifications,
        }
    }

    /// Takes up the runs that an earlier daemon left. It must return before any run is changed.
    pub async fn resume(&self) -> Result<()> {
        for run in self.host.store.read(|db| db.open_plan_runs()).await? {
            self.drive(run);
        }
        Ok(())
    }

    /// A `ready` plan skips planning.
    pub async fn start(
        &self,
        goal: String,
        config: RunConfig,
        ready: Option<Plan>,
        session: CreateParams,
    ) -> Result<RunId> {
        let (state, effects) = Run::begin(goal, config, ready)?;
        let (owner, receipt) = (self.host.tenants.local(), Receipt::default());
        let session = self
            .sessions
            .create(&owner, session, Purpose::default(), &receipt)
            .await?;
        let (this, descriptor) = (self.clone(), session.describe().await?);
        let stored = self.host.store.write(move |tx| {
            tx.offer_title(session.log, &state.goal)?;
            let run = tx.add_plan_run(descriptor, state)?;
            this.record(tx, &run, effects)?;
            Ok(run)
        });
        let run = stored.await?;
        let id = run.id.clone();
        self.drive(run);
        Ok(id)
    }

    /// Releases the open gate. An `edited` plan replaces the steps that have not run.
    pub async fn approve(
        &self,
        id: RunId,
        named: Option<GateId>,
        edited: Option<Plan>,
    ) -> Result<RunStatus, RunError> {
        self.steer(id, move |run| {
            let open = &run.gate().ok_or(RunError::NoGate)?.gate_id;
            if named.is_some_and(|named| named != *open) {
                return Err(RunError::OtherGate(open.clone()));
            }
            Ok(run.approve(edited)?)
        })
        .await
    }

    pub async fn cancel(&self, id: RunId) -> Result<RunStatus, RunError> {
        self.steer(id, |run| Ok(run.cancel())).await
    }

    /// The run's events: an entry's kind is the event's name, and its body the data.
    pub async fn events(&self, id: RunId, after: i64) -> Result<Follower, RunError> {
        let wanted = id.clone();
        let run = self
            .host
            .store
            .read(move |db| db.plan_run::<IgnoredAny>(&wanted))
            .await?;
        Ok(self
            .host
            .store
            .follow(run.ok_or(RunError::Unknown(id))?.log, after))
    }

    /// Applies the owner's change. It is either the end of the run, or made while no task drives it.
    async fn steer(
        &self,
        id: RunId,
        change: impl FnOnce(&mut Run) -> Result<Vec<Effect>, RunError> + Send + 'static,
    ) -> Result<RunStatus, RunError> {
        let this = self.clone();
        let (run, has_moved) = self
            .host
            .store
            .write(move |tx| this.change(tx, &id, change))
            .await??;
        let status = run.state.status();
        match has_moved {
            true if run.state.has_ended() => self.settle(&run).await?,
            true => self.drive(run),
            false => {}
        }
        Ok(status)
    }

    /// Gives the run as it now is, and whether it has moved. A refusal writes nothing.
    fn change(
        &self,
        tx: &Tx,
        id: &RunId,
        change: impl FnOnce(&mut Run) -> Result<Vec<Effect>, RunError>,
    ) -> Result<Result<(StoredRun, bool), RunError>> {
        let Some(mut run) = tx.plan_run::<Run>(id)? else {
            return Ok(Err(RunError::Unknown(id.clone())));
        };
        let before = run.state.phase.clone();
        let effects = match change(&mut run.state) {
            Ok(effects) => effects,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let has_moved = run.state.phase != before;
        if has_moved {
            tx.save_plan_run(run.log, &run.state)?;
            self.record(tx, &run, effects)?;
        }
        Ok(Ok((run, has_moved)))
    }

    /// Stores what follows from the run's move to its present phase.
    fn record(&self, tx: &Tx, run: &StoredRun, effects: Vec<Effect>) -> Result<()> {
        for effect in effects {
            match effect {
                Effect::EndStep(status, outcome) => {
                    tx.end_plan_step(run.log, status, outcome.as_deref())?
                }
                Effect::Emit(event) => {
                    if let Event::StepStart { index, description } = &event {
                        tx.start_plan_step(run.log, *index, description)?;
                    }
                    emit(tx, run.log, &event)?;
                }
            }
        }
        if let Some(notice) = notice(run) {
            self.notifications.add(tx, notice)?;
        }
        if run.state.has_ended() {
            tx.close_log(run.log)?;
        }
        Ok(())
    }
}

fn emit(tx: &Tx, log: LogId, event: &Event) -> Result<()> {
    tx.append(
        log,
        [Entry::local(event.name(), serde_json::to_string(event)?)],
    )
    .map(drop)
}

fn notice(run: &StoredRun) -> Option<Draft> {
    let (level, title) = match &run.state.phase {
        Phase::Planning { .. } | Phase::Executing { .. } => return None,
        Phase::Waiting(gate) if gate.before == Gated::Plan => {
            (Level::Warning, "Plan needs approval")
        }
        Phase::Waiting(_) => (Level::Warning, "Step needs approval"),
        Phase::Completed { .. } => (Level::Success, "Run completed"),
        Phase::Failed { .. } => (Level::Error, "Run failed"),
        Phase::Cancelled => (Level::Info, "Run cancelled"),
    };
    Some(notification::about(
        &format!("runs/{}", run.id),
        level,
        title,
        &run.state.goal,
    ))
}
