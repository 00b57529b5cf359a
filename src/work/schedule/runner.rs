//! The task of one run: its attempts, each a session's turn or a workflow.

use std::sync::Arc;
use std::time::Duration;

use super::job::{Job, Turn, Work};
use super::report::Outcome;
use super::{Schedules, transcript};
use crate::host::Receipt;
use crate::protocol::schedule::{Push, RunStatus, Summary};
use crate::protocol::session::{CreateParams, SendParams};
use crate::protocol::stream::TurnStatus;
use crate::protocol::workflow::{Definition, Status};
use crate::protocol::{Error, Result};
use crate::session::{Audience, Purpose, Session};
use crate::store::{LogId, RunRow};
use crate::tenant::Tenant;
use crate::work::workflow::control::{CUT_OFF, Control, Stop, dismiss, failure, see_through};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);
const STOPPED: &str = "the run was stopped";

pub struct Runner {
    schedules: Schedules,
    tenant: Arc<Tenant>,
    row: RunRow,
    control: Arc<Control>,
}

impl Runner {
    pub fn new(schedules: &Schedules, row: RunRow, control: Arc<Control>) -> Self {
        Self {
            schedules: schedules.clone(),
            tenant: schedules.host.tenants.get(&row.tenant),
            row,
            control,
        }
    }

    pub async fn run(self, receipt: Receipt) {
        receipt.replied().await;
        let outcome = self.work().await.unwrap_or_else(Outcome::failed);
        let outcome = match self.control.why_stopped() {
            // The stop came too late to change anything.
            _ if outcome.status == RunStatus::Success => outcome,
            Some(Stop::Cancelled(reason)) => Outcome::cancelled(reason.clone()),
            Some(Stop::TimedOut(limit)) => Outcome {
                status: RunStatus::Timeout,
                ..Outcome::failed(format!(
                    "the run passed its limit of {} ms",
                    limit.as_millis()
                ))
            },
            None => outcome,
        };
        self.schedules.conclude(&self.row.run.id, outcome).await;
        let tasks = self.schedules.host.tasks.clone();
        tasks.spawn(self.schedules.advance(self.row));
    }

    async fn work(&self) -> Result<Outcome> {
        let log = self.row.log;
        let job = self
            .schedules
            .host
            .store
            .read(move |db| db.job(log))
            .await?;
        let job: Job = job.ok_or_else(|| Error::internal(STOPPED))?;
        let limit = job
            .policy
            .timeout_ms
            .map(|ms| Duration::from_millis(ms.get()));
        Ok(self.control.limit(limit, self.persist(&job)).await)
    }

    /// Tries again after a failure, as often as the policy says.
    async fn persist(&self, job: &Job) -> Outcome {
        let (mut outcome, mut pause) = (Outcome::failed(CUT_OFF), Duration::ZERO);
        for _ in 0..=job.policy.max_retries {
            let ready = async {
                tokio::time::sleep(pause).await;
                self.tenant.active().await;
            };
            if self
                .control
                .unless_halted(&self.schedules.host, ready)
                .await
                .is_none()
            {
                break;
            }
            outcome = self
                .attempt(&job.work)
                .await
                .unwrap_or_else(Outcome::failed);
            if outcome.status != RunStatus::Failed {
                break;
            }
            pause = (pause * 2).clamp(FIRST_RETRY, SLOWEST_RETRY);
        }
        outcome
    }

    async fn attempt(&self, work: &Work) -> Result<Outcome> {
        self.tenant.policy().check_method("session.create")?;
        let audience = match self.row.push {
            Push::Full => Audience::Tenant,
            Push::Summary => Audience::Summary,
            Push::StatusOnly => Audience::Owner,
        };
        match work {
            Work::Session(turn) => self.in_session(turn.clone(), audience).await,
            Work::Workflow(definition) => self.as_workflow(definition.clone(), audience).await,
        }
    }

    async fn in_session(&self, turn: Turn, audience: Audience) -> Result<Outcome> {
        let create = CreateParams {
            agent_config: turn.options,
            ..CreateParams::new(turn.project, turn.agent, turn.model)
        };
        let purpose = Purpose {
            node: None,
            audience,
            managed: true,
        };
        let sessions = &self.schedules.sessions;
        let session = sessions
            .create(&self.tenant, create, purpose, &Receipt::default())
            .await?;
        let send = SendParams {
            skills: turn.skills,
            ..SendParams::new(session.id.clone(), turn.prompt)
        };
        let outcome = self.converse(&session, send).await;
        dismiss(session).await;
        outcome
    }

    async fn converse(&self, session: &Session, send: SendParams) -> Result<Outcome> {
        if self.control.is_halted(&self.schedules.host) {
            return Ok(Outcome::failed(CUT_OFF));
        }
        let sent = session.send(send, Receipt::default()).await?.turn_id;
        let stop = async {
            self.control.stopped().await;
            STOPPED.into()
        };
        let ids = Summary {
            session_id: Some(session.id.clone()),
            ..Summary::default()
        };
        let end = self
            .follow(session.log, ids, see_through(session, &sent, stop))
            .await?;
        let error = failure(&end);
        Ok(Outcome {
            status: match end.status {
                TurnStatus::Completed => RunStatus::Success,
                TurnStatus::Timeout => RunStatus::Timeout,
                TurnStatus::Interrupted | TurnStatus::Aborted | TurnStatus::Failed => {
                    RunStatus::Failed
                }
            },
            summary: Summary {
                result_text: error.is_none().then_some(end.text),
                error,
                usage: end.usage,
                ..Summary::default()
            },
        })
    }

    async fn as_workflow(&self, definition: Definition, audience: Audience) -> Result<Outcome> {
        let Schedules {
            host, workflows, ..
        } = &self.schedules;
        let started = workflows
            .start(&self.tenant, definition, audience, Receipt::default())
            .await?;
        let (log, workflow) = (started.log, started.control);
        let to_its_end = async {
            tokio::select! {
                () = workflow.ended() => {}
                () = self.control.stopped() => workflow.stop(Stop::Cancelled(Some(STOPPED.into()))),
            }
            workflow.ended().await;
            host.store.read(move |db| db.describe_workflow(log)).await
        };
        let ids = Summary {
            workflow_id: Some(started.response.workflow_id),
            ..Summary::default()
        };
        let end = self.follow(log, ids, to_its_end).await?;
        Ok(Outcome {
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
        })
    }

    /// Records that an attempt has begun, and forwards the events of `source` until `end` comes.
    async fn follow<T>(&self, source: LogId, ids: Summary, end: impl Future<Output = T>) -> T {
        let (schedules, id) = (&self.schedules, &self.row.run.id);
        schedules.attempt_began(&self.row, source, ids).await;
        let end = tokio::select! {
            end = end => end,
            never = schedules.keep_relaying(id, source), if self.row.push == Push::Full => match never {},
        };
        transcript::extend(&schedules.host, id, Some(source)).await;
        end
    }
}
