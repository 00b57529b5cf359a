//! A scheduled run as the engine drives it. Its state outlasts a record that `schedule.delete`
//! erased, until its turn or its workflow has stopped.

use std::sync::Arc;

use super::Schedules;
use super::job::{Job, JobKind, Turn};
use super::state::{Effect, Report, RunEnding, State, Task};
use crate::protocol::schedule::{Push, RunId, RunStatus, Summary};
use crate::protocol::session::{CreateParams, SendParams};
use crate::protocol::workflow::{Definition, NodeState, NodeStatus, Status, WorkflowId};
use crate::protocol::{Error, Result, SessionId, Time, TurnId};
use crate::session::{Audience, Purpose};
use crate::store::{Db, LogId, Receipt, RunRow, Tx};
use crate::tenant::Tenant;
use crate::work::engine::{Agenda, Driven, Input, NewSession};

#[derive(Clone)]
pub struct ActiveRun {
    pub schedules: Schedules,
    pub tenant: Arc<Tenant>,
    pub log: LogId,
    pub id: RunId,
}

impl ActiveRun {
    fn record(&self, tx: &Tx, effect: Effect) -> Result<()> {
        let (schedules, mut ids) = (&self.schedules, Summary::default());
        match (effect, tx.live_run(&self.id)?) {
            (Effect::TurnBegan(session, log), Some(row)) => {
                ids.session_id = Some(session);
                schedules.attempt_began(tx, row, log, ids)
            }
            (Effect::StartWorkflow(id), Some(row)) => {
                let names = (row.tenant.clone(), id.clone());
                let (definition, audience) = (self.definition(tx)?, audience(&row));
                let workflows = &schedules.workflows;
                let (log, _) =
                    workflows.start(tx, names, definition, audience, Receipt::default())?;
                ids.workflow_id = Some(id);
                schedules.attempt_began(tx, row, log, ids)
            }
            (Effect::TurnBegan(..) | Effect::StartWorkflow(_), None) => Ok(()),
            (Effect::StopWorkflow(id), _) => {
                let reason = Some("the run was stopped".into());
                schedules.workflows.stop(tx, None, &id, reason).map(drop)
            }
            (Effect::Finish(ending), row) => {
                tx.delete_work_state(self.log)?;
                row.map_or(Ok(()), |row| schedules.finish(tx, row, ending))
            }
        }
    }

    fn turn(&self, db: &Db) -> Result<Turn> {
        match db.job::<Job>(self.log)?.map(|job| job.kind) {
            Some(JobKind::Session(turn)) => Ok(turn),
            _ => Err(deleted()),
        }
    }

    fn definition(&self, db: &Db) -> Result<Definition> {
        match db.job::<Job>(self.log)?.map(|job| job.kind) {
            Some(JobKind::Workflow(definition)) => Ok(definition),
            _ => Err(deleted()),
        }
    }

    async fn read<T: Send + 'static>(&self, query: fn(&Self, &Db) -> Result<T>) -> Result<T> {
        let this = self.clone();
        self.schedules
            .store()
            .read(move |db| query(&this, db))
            .await
    }

    async fn check_workflow(&self) -> Result<()> {
        self.tenant.active().await;
        self.tenant.policy().check_method("session.create")?;
        let definition = self.read(Self::definition).await?;
        self.schedules
            .workflows
            .check(&self.tenant, &definition)
            .await
    }

    async fn await_workflow(&self, id: WorkflowId) -> Result<Report> {
        let store = self.schedules.store();
        let find = || {
            let id = id.clone();
            store.read(move |db| db.workflow(None, &id))
        };
        let Some(log) = find().await?.map(|row| row.log) else {
            let (ending, may_retry) = (RunEnding::failed("its workflow has expired"), false);
            return Ok(Report::WorkflowEnded { ending, may_retry });
        };
        let end = async {
            let mut events = store.watch(log);
            while find().await?.is_some_and(|row| row.status.is_live()) {
                events.changed().await;
            }
            store.read(move |db| db.describe_workflow(log)).await
        };
        let end = self.schedules.relay_until(&self.id, log, end).await?;

        let daemon_started = self.schedules.engine.services.started_at;
        let may_be_cut = |node: &NodeState| {
            node.status == NodeStatus::Failed
                && node.started_at.is_some_and(|at| at < daemon_started)
        };
        let ending = RunEnding {
            status: match end.status {
                Status::Completed => RunStatus::Success,
                Status::Cancelled => RunStatus::Cancelled,
                Status::Timeout => RunStatus::Timeout,
                Status::Queued | Status::Running | Status::Failed => RunStatus::Failed,
            },
            summary: Summary {
                result_text: end.final_text,
                error: end.error,
                ..Summary::default()
            },
        };
        let may_retry = !end.nodes.iter().any(may_be_cut);
        Ok(Report::WorkflowEnded { ending, may_retry })
    }
}

fn deleted() -> Error {
    Error::internal("the run was deleted with its schedule")
}

fn audience(row: &RunRow) -> Audience {
    match row.push {
        Push::Full => Audience::Tenant,
        Push::Summary => Audience::Summary,
        Push::StatusOnly => Audience::Owner,
    }
}

impl Driven for ActiveRun {
    type Task = Task;
    type Report = Report;

    fn log(&self) -> LogId {
        self.log
    }

    fn tenant(&self) -> &Arc<Tenant> {
        &self.tenant
    }

    fn apply(&self, tx: &Tx, input: Input<Report>, now: Time) -> Result<Agenda<Task>> {
        let Some(mut state) = tx.work_state::<State>(self.log)? else {
            return Ok(Agenda::new());
        };
        let effects = state.apply(input, now);
        tx.save_work_state(self.log, &state)?;
        for effect in effects {
            self.record(tx, effect)?;
        }
        Ok(state.agenda())
    }

    async fn session(&self, _: &TurnId) -> Result<NewSession> {
        self.tenant.policy().check_method("session.create")?;
        let all = |run: &Self, db: &Db| {
            let worktree = db.job::<Job>(run.log)?.and_then(|job| job.worktree);
            Ok((run.turn(db)?, worktree, db.live_run(&run.id)?))
        };
        let (turn, worktree, row) = self.read(all).await?;
        let (workspace, caller) = (
            &self.schedules.engine.services.workspace,
            self.tenant.caller(),
        );
        let worktree_id = match worktree {
            Some(worktree) => Some(worktree.prepare(workspace, &caller).await?),
            None => None,
        };
        Ok(NewSession {
            params: CreateParams {
                agent_config: turn.options,
                worktree_id,
                ..CreateParams::new(turn.project, turn.agent, turn.model)
            },
            purpose: Purpose {
                node: None,
                audience: audience(&row.ok_or_else(deleted)?),
                managed: true,
            },
            may_wait: true,
        })
    }

    fn message(&self, db: &Db, session: SessionId, _: &TurnId) -> Result<SendParams> {
        let turn = self.turn(db)?;
        Ok(SendParams {
            skills: turn.skills,
            ..SendParams::new(session, turn.prompt)
        })
    }

    fn relay<T: Send>(
        &self,
        transcript: LogId,
        _: &TurnId,
        end: impl Future<Output = Result<T>> + Send,
    ) -> impl Future<Output = Result<T>> + Send {
        self.schedules.relay_until(&self.id, transcript, end)
    }

    async fn perform(&self, task: Task) -> Result<Report> {
        Ok(match task {
            Task::CheckWorkflow(_) => {
                Report::Checked(self.check_workflow().await.err().map(|error| error.message))
            }
            Task::AwaitWorkflow(id) => self.await_workflow(id).await?,
            Task::Tidy(worktree) => {
                let workspace = &self.schedules.engine.services.workspace;
                Report::Tidied(worktree.tidy(workspace, &self.tenant.caller()).await)
            }
            Task::Transcribe(offset) => {
                let row = self.read(|run, db| db.live_run(&run.id)).await?;
                let transcripts = &self.schedules.transcripts;
                Report::Transcribed(match row.and_then(|row| row.source) {
                    Some(source) => transcripts.write(&self.id, source, offset).await,
                    None => offset,
                })
            }
        })
    }
}
