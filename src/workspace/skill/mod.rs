//! Installs skills where agents really load them.
//!
//! A global skill goes into its agent's own directory. A project's skill is kept once, in
//! `.agent/skills`, and linked into the directory of each agent that it was installed for.

mod briefing;
mod catalog;
mod folder;
mod install;
mod package;
mod source;

use std::fmt::Display;
use std::io;
use std::path::Path;

pub use briefing::name_of;

use crate::agent::SkillDirs;
use crate::protocol::{AgentId, Code, Error, Result};
use crate::workspace::{Caller, Workspace};

pub(super) const PROJECT_STORE: &str = ".agent/skills";
const MAX_NAME_BYTES: usize = 255;

fn is_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && name.chars().all(allowed)
}

impl Workspace {
    /// Where the agent loads skills from. It need not be usable just now, as when it is logged out.
    async fn dirs_of(&self, caller: &Caller, id: &AgentId) -> Result<SkillDirs> {
        caller.policy().check_agent(id)?;
        let dirs = self.agents.get(id).await?.traits.skill_dirs.clone();
        dirs.ok_or_else(|| Code::CapabilityUnsupported.because(format!("{id} loads no skills")))
    }
}

fn failed(why: impl Display) -> Error {
    Code::SkillInstallFailed.because(why)
}

fn io_failure(path: &Path, error: &io::Error) -> Error {
    failed(format!("{}: {error}", path.display()))
}
