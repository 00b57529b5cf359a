//! Installed skills, and the directories that the device made for them.

use std::path::{Path, PathBuf};

use rusqlite::params;

use super::projects::{path_text, read_path};
use super::{Db, Json, Tx};
use crate::protocol::Result;
use crate::protocol::session::SkillScope;
use crate::protocol::skill::Skill;

#[derive(Clone)]
pub struct SkillRow {
    pub skill: Skill,
    /// Empty for a global skill.
    pub project_dir: PathBuf,
    /// Where the agent finds it, relative to the project or a worktree.
    pub link: Option<PathBuf>,
}

impl Db<'_> {
    fn skills_where(&self, test: &str, value: Option<&Path>) -> Result<Vec<SkillRow>> {
        let sql = format!(
            "SELECT s.name, agent, nullif(coalesce(p.id, project_dir), '') AS project, version, hash,
                    compatible_agents, trusted, folder, installed_at, project_dir, link
             FROM skills s LEFT JOIN projects p ON p.path = project_dir
             WHERE {test} ORDER BY project, s.name, agent"
        );
        self.all(&sql, [value.map(path_text)], |row| {
            let project_id: Option<String> = row.get(2)?;
            Ok(SkillRow {
                skill: Skill {
                    name: row.get(0)?,
                    agent: row.get(1)?,
                    scope: match project_id {
                        Some(_) => SkillScope::Project,
                        None => SkillScope::Global,
                    },
                    project_id,
                    version: row.get(3)?,
                    hash: row.get(4)?,
                    compatible_agents: row.get::<_, Json<_>>(5)?.0,
                    source_trusted: row.get(6)?,
                    installed_path: read_path(row, 7)?,
                    installed_at: row.get(8)?,
                },
                project_dir: read_path(row, 9)?,
                link: row.get::<_, Option<String>>(10)?.map(PathBuf::from),
            })
        })
    }

    /// All of them, or with a project, its own and the global ones. Global ones come first.
    pub fn skills(&self, project_dir: Option<&Path>) -> Result<Vec<SkillRow>> {
        self.skills_where("?1 IS NULL OR project_dir IN ('', ?1)", project_dir)
    }

    pub fn skills_in_folder(&self, folder: &Path) -> Result<Vec<SkillRow>> {
        self.skills_where("folder = ?1", Some(folder))
    }

    pub fn owns_skill_folder(&self, folder: &Path) -> Result<bool> {
        let sql = "SELECT count(*) FROM skill_folders WHERE path = ?1";
        Ok(self.number(sql, [path_text(folder)])? > 0)
    }
}

impl Tx<'_> {
    pub fn claim_skill_folder(&self, folder: &Path) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO skill_folders (path) VALUES (?1)";
        self.run(sql, [path_text(folder)]).map(drop)
    }

    /// Gives up this directory, and any below it.
    pub fn release_skill_folders(&self, directory: &Path) -> Result<()> {
        let sql = "DELETE FROM skill_folders WHERE instr(path || '/', ?1 || '/') = 1";
        self.run(sql, [path_text(directory)]).map(drop)
    }

    pub fn save_skill(&self, row: &SkillRow) -> Result<()> {
        let skill = &row.skill;
        self.run(
            "INSERT OR REPLACE INTO skills (agent, project_dir, name, folder, link, version, hash,
                 compatible_agents, trusted, installed_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            params![
                skill.agent,
                path_text(&row.project_dir),
                skill.name,
                path_text(&skill.installed_path),
                row.link.as_deref().map(path_text),
                skill.version,
                skill.hash,
                Json(&skill.compatible_agents),
                skill.source_trusted,
                skill.installed_at
            ],
        )?;
        // Agents that share the folder now have the new files too.
        self.run(
            "UPDATE skills SET (version, hash, compatible_agents, trusted, installed_at) =
                 (SELECT version, hash, compatible_agents, trusted, installed_at
                  FROM skills WHERE folder = ?1 AND agent = ?2)
             WHERE folder = ?1",
            params![path_text(&skill.installed_path), skill.agent],
        )?;
        Ok(())
    }

    pub fn delete_skill(&self, row: &SkillRow) -> Result<()> {
        self.run(
            "DELETE FROM skills WHERE (project_dir, agent, name) = (?1, ?2, ?3)",
            params![path_text(&row.project_dir), row.skill.agent, row.skill.name],
        )?;
        Ok(())
    }
}
