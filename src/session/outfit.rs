//! What a turn takes with it besides its input: the tenant's variables, and skills.

use std::collections::BTreeMap;

use crate::agent::Agent;
use crate::host::Host;
use crate::protocol::Result;
use crate::protocol::session::SkillRef;
use crate::tenant::Tenant;
use crate::workspace::{Workdir, skill_name};

pub struct Outfit {
    pub env: BTreeMap<String, String>,
    /// Leads the prompt. Empty if there is nothing to say.
    pub preamble: String,
    /// Differs when the installed skills do.
    pub skills_revision: u64,
}

/// Refuses a skill that is not there.
pub async fn gather(
    host: &Host,
    tenant: &Tenant,
    agent: &Agent,
    place: &Workdir,
    skills: &[SkillRef],
) -> Result<Outfit> {
    let briefing = host
        .workspace
        .skill_briefing(&tenant.caller(), agent, place, skills)
        .await?;
    let names: Vec<_> = skills.iter().map(skill_name).collect();
    Ok(Outfit {
        env: host
            .workspace
            .variables_for_turn(&tenant.caller(), &agent.descriptor.agent_id, place, &names)
            .await?,
        preamble: briefing.text,
        skills_revision: briefing.revision,
    })
}
