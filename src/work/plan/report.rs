//! Plan runs as the owner is shown them.

use super::state::{Phase, State};
use super::{Plans, unknown};
use crate::protocol::Result;
use crate::protocol::plan::{PlanRunId, PlanRunReport, PlanRunsPage, StepReport, StepStatus};
use crate::store::{Db, PlanRunRow};

impl Plans {
    pub async fn get(&self, id: PlanRunId) -> Result<PlanRunReport> {
        let wanted = id.clone();
        let found = self.store().read(move |db| {
            let Some(mut run) = db.plan_run::<State>(&wanted)? else {
                return Ok(None);
            };
            let mut steps = db.plan_steps(run.log)?;
            steps.extend(run.state.to_come().map(|step| StepReport {
                index: step.index,
                description: step.description.clone(),
                status: StepStatus::Pending,
                result: None,
                error: None,
            }));
            Ok(Some(PlanRunReport {
                plan: run.state.plan.take(),
                steps: Some(steps),
                ..outline(db, run)?
            }))
        });
        found.await?.ok_or_else(|| unknown(&id))
    }

    pub async fn at_gates(&self) -> Result<Vec<PlanRunReport>> {
        let read = |db: &Db| {
            let open = db.open_plan_runs::<State>()?.into_iter();
            let gated = open.filter(|run| run.state.gate().is_some());
            gated.map(|run| outline(db, run)).collect()
        };
        self.store().read(read).await
    }

    /// Newest first.
    pub async fn list(&self, cursor: Option<i64>, limit: u32) -> Result<PlanRunsPage> {
        let before = cursor.unwrap_or(i64::MAX);
        let read = move |db: &Db| {
            let mut runs = db.plan_runs(before, limit + 1)?;
            let has_more = runs.len() > limit as usize;
            runs.truncate(limit as usize);
            let last = runs.last().filter(|_| has_more);
            let next_cursor = last.map(|last| last.log.0.to_string());
            let runs = runs.into_iter().map(|run| outline(db, run));
            Ok(PlanRunsPage {
                runs: runs.collect::<Result<_>>()?,
                next_cursor,
            })
        };
        self.store().read(read).await
    }
}

fn outline(db: &Db, run: PlanRunRow<State>) -> Result<PlanRunReport> {
    let status = run.state.status();
    let (gate, summary, error) = match run.state.phase {
        Phase::Waiting(gate) => (Some(gate), None, None),
        Phase::Completed { summary } => (None, Some(summary), None),
        Phase::Failed { error } => (None, None, Some(error)),
        _ => (None, None, None),
    };
    Ok(PlanRunReport {
        run_id: run.id,
        goal: run.state.goal,
        status,
        config: run.state.config,
        session_id: run.session,
        agent: run.agent,
        model: run.model,
        project_dir: db.project_dir(&run.project)?,
        project: run.project,
        replans: run.state.replans,
        created_at: run.created_at,
        updated_at: run.updated_at,
        plan: None,
        steps: None,
        gate,
        summary,
        error,
    })
}
