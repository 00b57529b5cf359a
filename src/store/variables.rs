//! Tenants' environment variables, which arrive here already sealed.

use std::path::{Path, PathBuf};

use rusqlite::params;

use super::projects::{path_text, read_path};
use super::{Db, Tx, Word};
use crate::protocol::env::Scope;
use crate::protocol::{Result, TenantName, Time};

/// A part that does not apply is empty.
#[derive(Clone, serde::Serialize)]
pub struct VariableKey {
    pub scope: Scope,
    pub project_dir: PathBuf,
    pub agent: String,
    pub skill: String,
    pub name: String,
}

#[derive(Clone)]
pub struct VariableRow {
    pub key: VariableKey,
    /// The project's id, or its directory if it has none.
    pub project: String,
    pub sealed: Vec<u8>,
    pub updated_at: Time,
}

/// Of one tenant. The bytes are those of the names and the sealed values.
#[derive(Default)]
pub struct VariableUse {
    pub count: i64,
    pub bytes: i64,
    /// The global variables, and those of the project that has most.
    pub bytes_for_one_agent: i64,
}

impl Db<'_> {
    pub fn variable_use(&self, tenant: &TenantName) -> Result<VariableUse> {
        let sql = "SELECT total(count), total(bytes),
                          total(bytes * is_global) + coalesce(max(bytes * (1 - is_global)), 0)
                   FROM (SELECT project_dir = '' AS is_global, count(*) AS count,
                                sum(length(name) + length(sealed)) AS bytes
                         FROM variables WHERE tenant = ?1 GROUP BY project_dir)";
        let used = self.one(sql, [tenant], |row| {
            let number = |column| row.get::<_, f64>(column).map(|it| it as i64);
            Ok(VariableUse {
                count: number(0)?,
                bytes: number(1)?,
                bytes_for_one_agent: number(2)?,
            })
        });
        Ok(used?.unwrap_or_default())
    }

    /// All of them, or with a project, its own and the global ones.
    pub fn variables(
        &self,
        tenant: &TenantName,
        project_dir: Option<&Path>,
    ) -> Result<Vec<VariableRow>> {
        self.all(
            "SELECT scope, project_dir, agent, skill, v.name,
                    coalesce(p.id, project_dir) AS project, sealed, updated_at
             FROM variables v LEFT JOIN projects p ON p.path = project_dir
             WHERE tenant = ?1 AND (?2 IS NULL OR project_dir IN ('', ?2))
             ORDER BY scope, project, agent, skill, v.name",
            params![tenant, project_dir.map(path_text)],
            |row| {
                Ok(VariableRow {
                    key: VariableKey {
                        scope: row.get::<_, Word<_>>(0)?.0,
                        project_dir: read_path(row, 1)?,
                        agent: row.get(2)?,
                        skill: row.get(3)?,
                        name: row.get(4)?,
                    },
                    project: row.get(5)?,
                    sealed: row.get(6)?,
                    updated_at: row.get(7)?,
                })
            },
        )
    }
}

impl Tx<'_> {
    pub fn set_variable(&self, tenant: &TenantName, row: &VariableRow) -> Result<()> {
        let key = &row.key;
        self.run(
            "INSERT OR REPLACE INTO variables
                 (tenant, project_dir, scope, agent, skill, name, sealed, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            params![
                tenant,
                path_text(&key.project_dir),
                Word(key.scope),
                key.agent,
                key.skill,
                key.name,
                row.sealed,
                row.updated_at
            ],
        )?;
        Ok(())
    }

    pub fn delete_variable(&self, tenant: &TenantName, key: &VariableKey) -> Result<()> {
        let project = path_text(&key.project_dir);
        self.run(
            "DELETE FROM variables
             WHERE (tenant, project_dir, scope, agent, skill, name) = (?1, ?2, ?3, ?4, ?5, ?6)",
            params![
                tenant,
                project,
                Word(key.scope),
                key.agent,
                key.skill,
                key.name
            ],
        )?;
        Ok(())
    }
}
