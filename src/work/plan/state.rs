//! A plan run's life as plain logic. Each change is stored in one transaction with its effects.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::order;
use super::prompts::{self, Occasion};
use crate::protocol::plan::{
    Event, Gate, GateId, Gated, Plan, PlanRunConfig, PlanRunStatus, Step, StepStatus,
};
use crate::protocol::{Error, Result, TurnId};
use crate::work::engine::{INTERRUPTED_BY_RESTART, TurnReply, TurnResult};

const DEFAULT_REPLANS: u32 = 3;
const MAX_REPLANS: u32 = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub goal: String,
    pub config: PlanRunConfig,
    pub phase: Phase,
    pub plan: Option<Plan>,
    pub replans: u32,
    /// The steps of `plan` that have ended. At a gate, they have all completed.
    done: BTreeSet<u32>,
    /// Completed steps, under any plan.
    completed: u32,
    agent_knows_goal: bool,
}

/// A turn's id is stored before the turn is sent, so that sending it again cannot run it twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Planning {
        turn: TurnId,
        occasion: Occasion,
        /// What was wrong with the planner's first reply.
        problem: Option<String>,
    },
    Waiting(Gate),
    Executing {
        turn: TurnId,
        step: Step,
    },
    Completed {
        summary: String,
    },
    Failed {
        error: String,
    },
    Cancelled,
}

#[derive(Debug)]
pub enum Effect {
    Emit(Event),
    /// The running step has ended, with its result or its error.
    EndStep(StepStatus, Option<String>),
}

impl State {
    pub fn begin(
        goal: String,
        config: PlanRunConfig,
        ready: Option<Plan>,
    ) -> Result<(Self, Vec<Effect>)> {
        if goal.trim().is_empty() {
            return Err(Error::invalid("goal: must not be empty"));
        }
        if config.max_replans > Some(MAX_REPLANS) {
            return Err(Error::invalid(format!(
                "config.maxReplans: must be at most {MAX_REPLANS}"
            )));
        }
        let mut run = Self {
            goal,
            config,
            phase: planning(Occasion::Start, None),
            plan: None,
            replans: 0,
            done: BTreeSet::new(),
            completed: 0,
            agent_knows_goal: false,
        };
        let mut effects = Vec::new();
        if let Some(mut plan) = ready {
            order::check(&mut plan, &run.done)
                .map_err(|error| Error::invalid(format!("workflow.{error}")))?;
            effects = run.adopt(plan);
        }
        Ok((run, effects))
    }

    pub fn status(&self) -> PlanRunStatus {
        match &self.phase {
            Phase::Planning { .. } => PlanRunStatus::Planning,
            Phase::Waiting(gate) if gate.before == Gated::Plan => {
                PlanRunStatus::AwaitingPlanApproval
            }
            Phase::Waiting(_) => PlanRunStatus::AwaitingStepApproval,
            Phase::Executing { .. } => PlanRunStatus::Executing,
            Phase::Completed { .. } => PlanRunStatus::Completed,
            Phase::Failed { .. } => PlanRunStatus::Failed,
            Phase::Cancelled => PlanRunStatus::Cancelled,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.turn().is_none() && self.gate().is_none()
    }

    pub fn gate(&self) -> Option<&Gate> {
        match &self.phase {
            Phase::Waiting(gate) => Some(gate),
            _ => None,
        }
    }

    pub fn turn(&self) -> Option<&TurnId> {
        match &self.phase {
            Phase::Planning { turn, .. } | Phase::Executing { turn, .. } => Some(turn),
            _ => None,
        }
    }

    /// What the present turn says.
    pub fn prompt(&self) -> Option<String> {
        Some(match &self.phase {
            Phase::Planning {
                occasion, problem, ..
            } => prompts::planning(&self.goal, occasion, problem.as_deref()),
            Phase::Executing { step, .. } => {
                prompts::step(step, (!self.agent_knows_goal).then_some(&self.goal))
            }
            _ => return None,
        })
    }

    /// The steps of the plan that have not been started, in the order in which they would run.
    pub fn to_come(&self) -> impl Iterator<Item = &Step> {
        let running = usize::from(self.status() == PlanRunStatus::Executing);
        let steps = self.plan.iter();
        steps
            .flat_map(|plan| order::remaining(plan, &self.done))
            .skip(running)
    }

    /// Does nothing unless the run is at this turn: it may have been cancelled meanwhile.
    pub fn end_turn(&mut self, turn: &TurnId, result: TurnResult) -> Vec<Effect> {
        if self.turn() != Some(turn) {
            return Vec::new();
        }
        let may_be_cut = matches!(&result, TurnResult::Ran(reply) if reply.ended_unwatched);
        let reply = result.completed();
        self.agent_knows_goal |= reply.is_ok();
        match self.phase.clone() {
            // Planning changes nothing, so unlike a step it is safe to ask for again.
            Phase::Planning {
                occasion, problem, ..
            } if may_be_cut && reply.is_err() => {
                self.phase = planning(occasion, problem);
                Vec::new()
            }
            Phase::Planning {
                occasion, problem, ..
            } => self.end_planning(occasion, problem, reply),
            Phase::Executing { step, .. } => self.end_step(step, reply),
            _ => Vec::new(),
        }
    }

    /// Releases the open gate, which the caller has checked.
    pub fn approve(&mut self, edited: Option<Plan>) -> Result<Vec<Effect>> {
        if let Some(edited) = edited {
            self.replace_remaining(edited)?;
        }
        let step_is_approved = self.status() == PlanRunStatus::AwaitingStepApproval;
        Ok(vec![self.next_step(step_is_approved)])
    }

    pub fn cancel(&mut self) -> Vec<Effect> {
        if self.has_ended() {
            return Vec::new();
        }
        let ended = self.leave_step(StepStatus::Cancelled, None);
        self.phase = Phase::Cancelled;
        Vec::from_iter(ended)
    }

    /// Fails a run that must not go on.
    pub fn abandon(&mut self) -> Vec<Effect> {
        let error = INTERRUPTED_BY_RESTART.to_owned();
        let ended = self.leave_step(StepStatus::Failed, Some(error.clone()));
        ended.into_iter().chain([self.fail(error)]).collect()
    }

    fn leave_step(&mut self, status: StepStatus, error: Option<String>) -> Option<Effect> {
        let Phase::Executing { step, .. } = &self.phase else {
            return None;
        };
        self.done.insert(step.index);
        Some(Effect::EndStep(status, error))
    }

    fn end_planning(
        &mut self,
        occasion: Occasion,
        problem: Option<String>,
        reply: Result<TurnReply, String>,
    ) -> Vec<Effect> {
        match reply.map(|reply| prompts::read_plan(reply.whole())) {
            Ok(Ok(plan)) => self.adopt(plan),
            Ok(Err(fault)) if problem.is_none() => {
                self.phase = planning(occasion, Some(fault.message));
                Vec::new()
            }
            Ok(Err(fault)) => vec![self.fail(format!("the agent gave no valid plan: {fault}"))],
            Err(error) => vec![self.fail(format!("planning failed: {error}"))],
        }
    }

    fn end_step(&mut self, step: Step, reply: Result<TurnReply, String>) -> Vec<Effect> {
        self.done.insert(step.index);
        let error = match reply {
            Ok(reply) => match prompts::given_up(reply.whole()) {
                Some(reason) => format!("the agent gave up: {reason}"),
                None => {
                    self.completed += 1;
                    let result = reply.text;
                    let ended = Effect::EndStep(StepStatus::Completed, Some(result.clone()));
                    let index = step.index;
                    let event = Effect::Emit(Event::StepComplete { index, result });
                    return vec![ended, event, self.next_step(false)];
                }
            },
            Err(error) => error,
        };
        let mut effects = vec![Effect::EndStep(StepStatus::Failed, Some(error.clone()))];
        let allowed = self.config.max_replans.unwrap_or(DEFAULT_REPLANS);
        if self.config.replan_on_failure && self.replans < allowed {
            self.replans += 1;
            let step = step.description;
            self.phase = planning(Occasion::Failure { step, error }, None);
        } else {
            // Its place among the steps taken, as a person counts. Each new plan followed a failed one.
            let number = self.completed + self.replans + 1;
            effects.push(self.fail(format!("step {number} failed: {error}")));
        }
        effects
    }

    fn adopt(&mut self, plan: Plan) -> Vec<Effect> {
        self.done.clear();
        let ready = Effect::Emit(Event::PlanReady {
            plan: self.set_plan(plan).clone(),
        });
        let next = if self.config.require_plan_approval {
            self.wait(Gated::Plan)
        } else {
            self.next_step(false)
        };
        vec![ready, next]
    }

    fn set_plan(&mut self, mut plan: Plan) -> &Plan {
        if plan.goal.is_empty() {
            plan.goal.clone_from(&self.goal);
        }
        self.plan.insert(plan)
    }

    /// An edit may repeat the completed steps or leave them out. A step of it that has the index
    /// of a completed one but another description is new work.
    fn replace_remaining(&mut self, mut edited: Plan) -> Result<()> {
        let is_displaced = |old: &Step| {
            let takes_index =
                |new: &Step| new.index == old.index && new.description != old.description;
            edited.steps.iter().any(takes_index)
        };
        let old_steps = self.plan.iter().flat_map(|plan| &plan.steps);
        let mut steps: Vec<Step> = old_steps
            .filter(|old| self.done.contains(&old.index) && !is_displaced(old))
            .cloned()
            .collect();
        let done: BTreeSet<u32> = steps.iter().map(|step| step.index).collect();
        order::check(&mut edited, &done)?;
        steps.extend(
            edited
                .steps
                .drain(..)
                .filter(|new| !done.contains(&new.index)),
        );
        self.set_plan(Plan { steps, ..edited });
        self.done = done;
        Ok(())
    }

    fn next_step(&mut self, is_approved: bool) -> Effect {
        let plan = self.plan.as_ref();
        let Some(step) = plan.and_then(|plan| order::remaining(plan, &self.done).next().cloned())
        else {
            let summary = match self.completed {
                1 => "Completed 1 step.".into(),
                count => format!("Completed {count} steps."),
            };
            self.phase = Phase::Completed {
                summary: summary.clone(),
            };
            return Effect::Emit(Event::Complete { summary });
        };
        let index = step.index;
        if self.config.require_step_approval && step.requires_approval && !is_approved {
            return self.wait(Gated::Step { index });
        }
        let description = step.description.clone();
        let turn = TurnId::mint();
        self.phase = Phase::Executing { turn, step };
        Effect::Emit(Event::StepStart { index, description })
    }

    fn wait(&mut self, before: Gated) -> Effect {
        let gate_id = GateId::mint();
        self.phase = Phase::Waiting(Gate {
            gate_id: gate_id.clone(),
            before,
        });
        Effect::Emit(match before {
            Gated::Plan => Event::PlanApprovalRequested { gate_id },
            Gated::Step { index } => Event::StepApprovalRequested { index, gate_id },
        })
    }

    fn fail(&mut self, message: String) -> Effect {
        self.phase = Phase::Failed {
            error: message.clone(),
        };
        Effect::Emit(Event::Error { message })
    }
}

fn planning(occasion: Occasion, problem: Option<String>) -> Phase {
    Phase::Planning {
        turn: TurnId::mint(),
        occasion,
        problem,
    }
}

#[cfg(test)]
mod tests;
