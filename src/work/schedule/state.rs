//! A scheduled run as plain logic: its attempts, each one turn or one workflow, and its limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::worktree::RunWorktree;
use crate::protocol::schedule::{KeptWork, Policy, RunStatus, Summary};
use crate::protocol::stream::TurnStatus;
use crate::protocol::workflow::WorkflowId;
use crate::protocol::{SessionId, Time, TurnId};
use crate::store::LogId;
use crate::work::engine::{Action, Agenda, INTERRUPTED_BY_RESTART, Input, TurnResult};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

/// How a run, or one attempt at it, ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunEnding {
    pub status: RunStatus,
    /// Without the ids, which the record has already.
    pub summary: Summary,
}

impl RunEnding {
    pub fn failed(error: impl ToString) -> Self {
        Self {
            status: RunStatus::Failed,
            summary: Summary {
                error: Some(error.to_string()),
                ..Summary::default()
            },
        }
    }

    pub fn cancelled(reason: Option<String>) -> Self {
        Self {
            status: RunStatus::Cancelled,
            summary: Summary {
                exit_reason: reason,
                ..Summary::default()
            },
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct State {
    is_workflow: bool,
    policy: Policy,
    started_at: Time,
    retries: u32,
    /// How much of the transcript the earlier attempts fill, if the run has one.
    transcript_bytes: Option<u64>,
    /// The first cancel or timeout.
    stop: Option<RunEnding>,
    /// Until it has been tidied.
    pub worktree: Option<RunWorktree>,
    phase: Phase,
}

#[derive(Serialize, Deserialize)]
pub enum Phase {
    /// The next attempt begins at this time.
    Pausing(Time),
    Turn {
        session: SessionId,
        turn: TurnId,
        has_started: bool,
    },
    CheckingWorkflow,
    Workflow(WorkflowId),
    /// An attempt has ended.
    Closing {
        session: Option<SessionId>,
        must_transcribe: bool,
        ending: RunEnding,
        may_retry: bool,
    },
    /// The last attempt has ended so.
    Tidying(RunWorktree, RunEnding),
    Finished,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// With the number of retries so far, so that each attempt's check is another task.
    CheckWorkflow(u32),
    AwaitWorkflow(WorkflowId),
    /// Writes the attempt's events to the transcript, from this offset on.
    Transcribe(u64),
    Tidy(RunWorktree),
}

#[derive(Clone, Debug)]
pub enum Report {
    /// With why the workflow may not run.
    Checked(Option<String>),
    WorkflowEnded {
        ending: RunEnding,
        may_retry: bool,
    },
    Transcribed(u64),
    Tidied(KeptWork),
}

#[derive(Debug)]
pub enum Effect {
    TurnBegan(SessionId, LogId),
    StartWorkflow(WorkflowId),
    StopWorkflow(WorkflowId),
    Finish(RunEnding),
}

impl State {
    pub fn new(is_workflow: bool, policy: Policy, has_transcript: bool, now: Time) -> Self {
        Self {
            is_workflow,
            policy,
            started_at: now,
            retries: 0,
            transcript_bytes: has_transcript.then_some(0),
            stop: None,
            worktree: None,
            phase: Phase::Pausing(Time(0)),
        }
    }

    /// For a run that cannot go on. It fails, unless the `attempt` that it had begun succeeded.
    pub fn abandoned(attempt: Option<Phase>, has_transcript: bool) -> Self {
        Self {
            transcript_bytes: has_transcript.then_some(u64::MAX),
            stop: Some(RunEnding::failed(INTERRUPTED_BY_RESTART)),
            phase: attempt.unwrap_or(Phase::Pausing(Time(0))),
            ..Self::new(false, Policy::default(), false, Time(0))
        }
    }

    pub fn apply(&mut self, input: Input<Report>, now: Time) -> Vec<Effect> {
        let mut effects = Vec::new();
        match (input, &mut self.phase) {
            (Input::Cancel(reason), _) => effects.extend(self.stop(RunEnding::cancelled(reason))),
            (Input::Tick, _) => {
                let timeout = self.timeout().filter(|(due, _)| *due <= now);
                effects.extend(timeout.and_then(|(_, ending)| self.stop(ending)));
            }
            (
                Input::TurnStarted(id, log),
                Phase::Turn {
                    session,
                    turn,
                    has_started,
                },
            ) if id == *turn && !*has_started => {
                *has_started = true;
                effects.push(Effect::TurnBegan(session.clone(), log));
            }
            (
                Input::TurnEnded(id, result),
                Phase::Turn {
                    session,
                    turn,
                    has_started,
                },
            ) if id == *turn => {
                // A turn that a restart cut may have done any part of its work.
                let may_be_cut = matches!(&result, TurnResult::Ran(reply) if reply.ended_unwatched);
                self.phase = Phase::Closing {
                    session: Some(session.clone()),
                    must_transcribe: *has_started,
                    ending: ending_of(result),
                    may_retry: !may_be_cut,
                };
            }
            (Input::Report(Report::Checked(None)), Phase::CheckingWorkflow) => {
                let id = WorkflowId::mint();
                self.phase = Phase::Workflow(id.clone());
                effects.push(Effect::StartWorkflow(id));
            }
            (Input::Report(Report::Checked(Some(error))), Phase::CheckingWorkflow) => {
                self.phase = Phase::Closing {
                    session: None,
                    must_transcribe: false,
                    ending: RunEnding::failed(error),
                    may_retry: true,
                };
            }
            (Input::Report(Report::WorkflowEnded { ending, may_retry }), Phase::Workflow(_)) => {
                self.phase = Phase::Closing {
                    session: None,
                    must_transcribe: true,
                    ending,
                    may_retry,
                };
            }
            (Input::Closed(id), Phase::Closing { session, .. }) => {
                session.take_if(|session| *session == id);
            }
            (
                Input::Report(Report::Transcribed(bytes)),
                Phase::Closing {
                    must_transcribe, ..
                },
            ) => {
                (*must_transcribe, self.transcript_bytes) = (false, Some(bytes));
            }
            (Input::Report(Report::Tidied(kept)), Phase::Tidying(_, ending)) => {
                ending.summary.kept = kept;
                effects.push(Effect::Finish(ending.clone()));
                self.phase = Phase::Finished;
            }
            _ => {}
        }
        effects.extend(self.advance(now).map(Effect::Finish));
        effects
    }

    pub fn agenda(&self) -> Agenda<Task> {
        let (first, second) = match &self.phase {
            Phase::Pausing(until) => (Some(Action::Timer(*until)), None),
            Phase::Turn { session, turn, .. } => (
                Some(Action::Turn(session.clone(), turn.clone())),
                self.stop.as_ref().map(|_| Action::Interrupt(turn.clone())),
            ),
            Phase::CheckingWorkflow => {
                (Some(Action::Task(Task::CheckWorkflow(self.retries))), None)
            }
            Phase::Workflow(id) => (Some(Action::Task(Task::AwaitWorkflow(id.clone()))), None),
            Phase::Closing {
                session,
                must_transcribe,
                ..
            } => {
                let offset = self.transcript_bytes.filter(|_| *must_transcribe);
                let transcribe = offset.map(Task::Transcribe).map(Action::Task);
                (session.clone().map(Action::Close), transcribe)
            }
            Phase::Tidying(worktree, _) => {
                return [Action::Task(Task::Tidy(worktree.clone()))].into();
            }
            Phase::Finished => return Agenda::new(),
        };
        let timer = self.timeout().map(|(due, _)| Action::Timer(due));
        [first, second, timer].into_iter().flatten().collect()
    }

    /// When the run passes its limit, and how it ends then.
    fn timeout(&self) -> Option<(Time, RunEnding)> {
        let limit = self
            .policy
            .timeout_ms
            .filter(|_| self.stop.is_none())?
            .get();
        let ending = RunEnding {
            status: RunStatus::Timeout,
            ..RunEnding::failed(format!("the run passed its limit of {limit} ms"))
        };
        Some((self.started_at.plus(Duration::from_millis(limit)), ending))
    }

    fn stop(&mut self, ending: RunEnding) -> Option<Effect> {
        self.stop.get_or_insert(ending);
        match &self.phase {
            Phase::Workflow(id) => Some(Effect::StopWorkflow(id.clone())),
            _ => None,
        }
    }

    /// Takes the step that waits for nothing, if there is one. Gives the ending if it was the last.
    fn advance(&mut self, now: Time) -> Option<RunEnding> {
        let ending = match (&self.phase, &self.stop) {
            (Phase::Pausing(_) | Phase::CheckingWorkflow, Some(stop)) => stop,
            (Phase::Pausing(until), None) if *until <= now => {
                self.phase = match self.is_workflow {
                    true => Phase::CheckingWorkflow,
                    false => Phase::Turn {
                        session: SessionId::mint(),
                        turn: TurnId::mint(),
                        has_started: false,
                    },
                };
                return None;
            }
            (
                Phase::Closing {
                    session: None,
                    must_transcribe,
                    ending,
                    may_retry,
                },
                stop,
            ) if !must_transcribe || self.transcript_bytes.is_none() => {
                let may_retry = *may_retry && self.retries < self.policy.max_retries;
                match (ending.status, stop) {
                    // The stop came too late to change anything.
                    (RunStatus::Success, _) => ending,
                    (_, Some(stop)) => stop,
                    (RunStatus::Failed, None) if may_retry => {
                        let pause = FIRST_RETRY * (1 << self.retries.min(16));
                        self.phase = Phase::Pausing(now.plus(pause.min(SLOWEST_RETRY)));
                        self.retries += 1;
                        return None;
                    }
                    _ => ending,
                }
            }
            _ => return None,
        };
        let ending = ending.clone();
        if let Some(worktree) = self.worktree.take() {
            self.phase = Phase::Tidying(worktree, ending);
            return None;
        }
        self.phase = Phase::Finished;
        Some(ending)
    }
}

fn ending_of(result: TurnResult) -> RunEnding {
    let (status, usage) = match &result {
        TurnResult::Ran(reply) => (reply.status, reply.usage),
        TurnResult::Refused(_) | TurnResult::Withdrawn => (TurnStatus::Failed, None),
    };
    let reply = result.completed();
    RunEnding {
        status: match status {
            TurnStatus::Completed => RunStatus::Success,
            TurnStatus::Timeout => RunStatus::Timeout,
            TurnStatus::Interrupted | TurnStatus::Aborted | TurnStatus::Failed => RunStatus::Failed,
        },
        summary: Summary {
            error: reply.as_ref().err().cloned(),
            result_text: reply.ok().map(|reply| reply.text),
            usage,
            ..Summary::default()
        },
    }
}

#[cfg(test)]
mod tests;
