//! What an agent is told about skills at the start of a turn.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{PROJECT_STORE, folder, is_name};
use crate::agent::{Agent, SkillDirs};
use crate::config::policy::{self, Policy};
use crate::protocol::front_matter::{FrontMatter, SKILL_FILE};
use crate::protocol::session::{SkillRef, SkillScope};
use crate::protocol::{AgentId, Code, Error, Result, fit};
use crate::store::SkillRow;
use crate::sys::exact;
use crate::workspace::disk::{blocking, failure};
use crate::workspace::{Caller, Workdir, Workspace};

const MAX_NAMED_SKILLS: usize = 256;
/// Of a longer `SKILL.md`, the agent is told to read the rest itself.
const MAX_QUOTED_BYTES: usize = 1 << 20;
const MAX_DESCRIPTION_BYTES: usize = 1024;

#[derive(Default)]
pub struct Briefing {
    pub text: String,
    /// A number that changes when the agent's installed skills do.
    pub revision: u64,
}

pub fn name_of(skill: &SkillRef) -> &str {
    match skill {
        SkillRef::Name(name) | SkillRef::Exact { name, .. } => name,
    }
}

impl Workspace {
    /// What to tell the agent of its skills. Also links the project's skills into a worktree, which starts without them.
    pub async fn skill_briefing(
        &self,
        caller: &Caller,
        agent: &Agent,
        workdir: &Workdir,
        named: &[SkillRef],
    ) -> Result<Briefing> {
        if named.len() > MAX_NAMED_SKILLS {
            return Err(Error::invalid(format!(
                "skills names more than {MAX_NAMED_SKILLS}"
            )));
        }
        let project_dir = workdir.project_dir.clone();
        let rows = self
            .store
            .read(move |db| db.skills(Some(&project_dir)))
            .await?;
        if rows.is_empty() && named.is_empty() {
            return Ok(Briefing::default());
        }
        let id = agent.descriptor.agent_id.clone();
        let (own, others) = rows.into_iter().partition(|row| row.skill.agent == id);
        let skills = AgentSkills {
            agent: id,
            dirs: agent.traits.skill_dirs.clone(),
            workdir: workdir.clone(),
            own,
            others,
        };
        let (named, policy) = (named.to_vec(), caller.policy());
        blocking(move || skills.brief(&policy, &named)).await
    }
}

/// The skills within one agent's reach in one place. All of it blocks.
struct AgentSkills {
    agent: AgentId,
    dirs: Option<SkillDirs>,
    workdir: Workdir,
    own: Vec<SkillRow>,
    others: Vec<SkillRow>,
}

impl AgentSkills {
    fn brief(&self, policy: &Policy, named: &[SkillRef]) -> Result<Briefing> {
        let mut seen = HashSet::new();
        let mut instructions = String::new();
        for skill in named {
            let instruction = self.instruction(policy, skill)?;
            if seen.insert(name_of(skill)) {
                instructions += &instruction;
            }
        }
        let mut offers = String::new();
        // Rows are read from the last, so that a project's skill hides its global namesake.
        for row in self.own.iter().rev() {
            let (name, folder) = (&row.skill.name, &row.skill.installed_path);
            if !self.loads_by_itself(row) && folder.is_dir() && seen.insert(name) {
                let about = FrontMatter::parse(&self.manifest(policy, folder)?).unwrap_or_default();
                let about = about.description.unwrap_or_default().replace('\n', " ");
                let about = fit::prefix(&about, MAX_DESCRIPTION_BYTES);
                offers += &format!(
                    "- {name} ({}): {about}\n",
                    folder.join(SKILL_FILE).display()
                );
            }
        }

        let mut text = String::new();
        if !offers.is_empty() {
            text += "You have the skills below, in workdir of any others of the same name. ";
            text += &format!("Read a skill's file when the task calls for it.\n{offers}\n");
        }
        if !instructions.is_empty() {
            text += "Use the skills below for this request. Follow the instructions in the file ";
            text += &format!("given for each; its other files lie beside it.\n{instructions}\n");
        }
        if !text.is_empty() {
            // Gemini's file tool refuses whatever git ignores, or lies outside its directory.
            text += "If your file tool refuses a skill's file, read it with a shell command.\n\n";
        }
        Ok(Briefing {
            text,
            revision: self.revision(),
        })
    }

    fn revision(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for SkillRow { skill, .. } in &self.own {
            (&skill.installed_path, &skill.hash, skill.installed_at.0).hash(&mut hasher);
        }
        if self.own.is_empty() {
            0
        } else {
            hasher.finish()
        }
    }

    /// Makes the link if it is missing. Some agents prefer a global skill to a project's, so one
    /// with a global namesake does not count as loaded.
    fn loads_by_itself(&self, row: &SkillRow) -> bool {
        // An agent without project skills, as Hermes is, also reads its list of global ones only once.
        let Some(dirs) = self.dirs.as_ref().filter(|dirs| dirs.project.is_some()) else {
            return false;
        };
        let Some(link) = &row.link else {
            return row.skill.scope == SkillScope::Global;
        };
        let folder = &row.skill.installed_path;
        let linked = folder.is_dir() && folder::link(&self.workdir.dir, link, folder).is_ok();
        linked && !dirs.global.join(&row.skill.name).exists()
    }

    fn instruction(&self, policy: &Policy, skill: &SkillRef) -> Result<String> {
        let name = name_of(skill);
        let (version, scope, force) = match skill {
            SkillRef::Name(_) => (None, None, false),
            SkillRef::Exact {
                version,
                scope,
                force,
                ..
            } => (version.as_ref(), *scope, *force),
        };
        let mut fault = "is not installed".to_owned();
        for folder in self
            .candidates(name, scope)
            .filter(|folder| folder.is_dir())
        {
            let text = self.manifest(policy, &folder)?;
            let about = FrontMatter::parse(&text).unwrap_or_default();
            if !about.suits(&self.agent) {
                fault = format!("is only for {}, not", about.compatible_agents.join(", "));
            } else if version.is_some() && version != about.version.as_ref() {
                let installed = about.version.as_deref().unwrap_or("none");
                fault = format!("has another version ({installed})");
            } else {
                let mut instruction = format!("- {name}: {}\n", folder.join(SKILL_FILE).display());
                if force {
                    instruction += &quote(name, &text);
                }
                return Ok(instruction);
            }
        }
        let name = fit::prefix(name, 200);
        Err(Code::SkillNotFound.because(format!("the skill {name} {fault} for {}", self.agent)))
    }

    /// The folders that may hold the skill, in order of precedence. Skills that the owner put in place by hand count too.
    fn candidates(&self, name: &str, scope: Option<SkillScope>) -> impl Iterator<Item = PathBuf> {
        let mut folders = Vec::new();
        let installed = |rows: &[SkillRow], scope| {
            let mut skills = rows.iter().map(|row| &row.skill);
            let found = skills.find(|skill| skill.name == name && skill.scope == scope);
            found.map(|skill| skill.installed_path.clone())
        };
        let Workdir {
            dir, project_dir, ..
        } = &self.workdir;
        if is_name(name) && scope != Some(SkillScope::Global) {
            folders.extend(installed(&self.own, SkillScope::Project));
            let loaded = self.dirs.as_ref().and_then(|dirs| dirs.project);
            let stored = installed(&self.others, SkillScope::Project).is_none();
            for root in loaded.into_iter().chain(stored.then_some(PROJECT_STORE)) {
                folders.extend([dir, project_dir].map(|top| top.join(root).join(name)));
            }
        }
        if is_name(name) && scope != Some(SkillScope::Project) {
            folders.extend(self.dirs.as_ref().map(|dirs| dirs.global.join(name)));
        }
        folders.into_iter()
    }

    /// The start of a skill's `SKILL.md`; nothing if it has none, or if it is a link to a denied
    /// file, or out of the sandbox.
    fn manifest(&self, policy: &Policy, folder: &Path) -> Result<Vec<u8>> {
        let (file, mut text) = (folder.join(SKILL_FILE), Vec::new());
        if !file.is_file() || policy.check_contents(&file).is_err() {
            return Ok(text);
        }
        let (
            real,
            Workdir {
                dir, project_dir, ..
            },
        ) = (policy::resolve(&file)?, &self.workdir);
        let is_inside = |path: &Path| path.starts_with(dir) || path.starts_with(project_dir);
        if !policy.is_sandboxed() || is_inside(&real) || !is_inside(folder) {
            let limit = MAX_QUOTED_BYTES as u64 + 1;
            let read = exact::file(&real).and_then(|file| file.take(limit).read_to_end(&mut text));
            read.map_err(|error| failure(file.display(), &error))?;
        }
        Ok(text)
    }
}

fn quote(name: &str, manifest: &[u8]) -> String {
    let text = String::from_utf8_lossy(manifest);
    let rest = if manifest.len() > MAX_QUOTED_BYTES {
        "\n[Read the rest in the file.]"
    } else {
        ""
    };
    let text = text.trim_start_matches('\u{feff}').trim_end();
    format!("<skill name=\"{name}\">\n{text}{rest}\n</skill>\n")
}
