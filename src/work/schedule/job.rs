//! What a run is to do: its schedule's target, with the trigger's input filled in.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::template;
use crate::protocol::schedule::{Policy, RunKind, Schedule, Target};
use crate::protocol::session::{AgentOptions, SkillRef};
use crate::protocol::workflow::{Definition, Plan, Site};
use crate::protocol::{AgentId, Error, Result, params};

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub work: Work,
    pub policy: Policy,
}

impl Job {
    pub fn new(schedule: &Schedule, input: &Map<String, Value>) -> Result<Self> {
        let mut work = Work::of(&schedule.target)?;
        match &mut work {
            Work::Session(turn) => template::fill([&mut turn.prompt], input),
            Work::Workflow(Definition {
                plan, input: task, ..
            }) => template::fill(plan.prompts_mut().chain(task), input),
        }?;
        let policy = schedule.policy.unwrap_or_default();
        Ok(Self { work, policy })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    Session(Turn),
    Workflow(Definition),
}

/// One turn, in a session of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub project: String,
    pub agent: AgentId,
    pub model: String,
    pub options: AgentOptions,
    pub prompt: String,
    pub skills: Vec<SkillRef>,
}

impl Work {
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
                site: Site {
                    project: Some(target.project),
                    ..Site::default()
                },
                plan: Plan::decode(&target.plan.ok_or_else(|| needs("plan"))?)?,
                input: target.prompt,
                policy: Default::default(),
                shared: Default::default(),
            }),
        })
    }
}
