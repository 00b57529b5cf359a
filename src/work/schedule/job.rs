//! What a run is to do: its schedule's target, with the trigger's input filled in.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::template;
use super::worktree::RunWorktree;
use crate::protocol::schedule::{Policy, RunKind, Schedule, Target};
use crate::protocol::session::{AgentOptions, SkillRef};
use crate::protocol::workflow::{Definition, Location, Plan};
use crate::protocol::{AgentId, Error, Result, params};

#[derive(Serialize, Deserialize)]
pub struct Job {
    #[serde(rename = "work")]
    pub kind: JobKind,
    pub policy: Policy,
    /// A workflow makes and tidies its own.
    pub worktree: Option<RunWorktree>,
}

impl Job {
    pub fn new(schedule: &Schedule, input: &Map<String, Value>) -> Result<Self> {
        let mut kind = JobKind::of(&schedule.target)?;
        match &mut kind {
            JobKind::Session(turn) => template::fill([&mut turn.prompt], input),
            JobKind::Workflow(Definition {
                plan, input: task, ..
            }) => template::fill(plan.prompts_mut().chain(task), input),
        }?;
        let policy = schedule.policy.unwrap_or_default();
        let has_worktree = schedule.target.worktree && matches!(kind, JobKind::Session(_));
        let worktree = has_worktree.then(|| RunWorktree::new(schedule));
        Ok(Self {
            kind,
            policy,
            worktree,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum JobKind {
    Session(Turn),
    Workflow(Definition),
}

/// One turn, in a session of its own.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub project: String,
    pub agent: AgentId,
    pub model: String,
    pub options: AgentOptions,
    pub prompt: String,
    pub skills: Vec<SkillRef>,
}

impl JobKind {
    pub fn of(target: &Target) -> Result<Self> {
        let target = target.clone();
        let needs = |field| Error::invalid(format!("target.{field} is needed for this runKind"));
        Ok(match target.run_kind {
            RunKind::Session => Self::Session(Turn {
                project: target.project,
                agent: target.agent.ok_or_else(|| needs("agent"))?,
                model: target.model.unwrap_or_else(|| "default".into()),
                options: params::decode(target.agent_config.unwrap_or_default().into())?,
                prompt: target.prompt.ok_or_else(|| needs("prompt"))?,
                skills: target
                    .skills
                    .into_iter()
                    .flatten()
                    .map(SkillRef::Name)
                    .collect(),
            }),
            RunKind::Workflow => Self::Workflow(Definition {
                location: Location {
                    project: Some(target.project),
                    worktree_key: target.worktree.then(|| "run".into()),
                    ..Location::default()
                },
                plan: Plan::decode(&target.plan.ok_or_else(|| needs("plan"))?)?,
                input: target.prompt,
                policy: Default::default(),
                shared: Default::default(),
            }),
        })
    }
}
