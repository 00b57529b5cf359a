//! The owner's "always" answers.

use rusqlite::{Row, params};

use super::{Db, Json, LogId, SessionRecord, Tx, text_column};
use crate::protocol::Result;
use crate::protocol::rule::{Rule, RuleId};

text_column!(RuleId);

const RULES: &str = "SELECT id, tenant, project_dir, session, allows, created_at FROM rules";

fn read_rule(row: &Row) -> rusqlite::Result<Rule> {
    Ok(Rule {
        rule_id: row.get(0)?,
        tenant: row.get(1)?,
        project_dir: row.get::<_, String>(2)?.into(),
        session_id: row.get(3)?,
        grant: row.get::<_, Json<_>>(4)?.0,
        created_at: row.get(5)?,
    })
}

impl Db<'_> {
    /// Oldest first.
    pub fn rules(&self) -> Result<Vec<Rule>> {
        self.all(&format!("{RULES} ORDER BY rowid"), [], read_rule)
    }

    pub fn rules_for(&self, session: &SessionRecord) -> Result<Vec<Rule>> {
        self.all(
            &format!(
                "{RULES} WHERE tenant = ?1 AND project_dir = ?2 AND coalesce(session, '') IN ('', ?3)"
            ),
            params![session.tenant, session.project_dir.to_string_lossy(), session.id],
            read_rule,
        )
    }
}

impl Tx<'_> {
    /// A rule that is there already keeps its id.
    pub fn add_rule(&self, rule: &Rule) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO rules VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![
                rule.rule_id,
                rule.tenant,
                rule.project_dir.to_string_lossy(),
                rule.session_id,
                Json(&rule.grant),
                rule.created_at
            ],
        )
        .map(drop)
    }

    /// Says whether there was such a rule.
    pub fn delete_rule(&self, id: &RuleId) -> Result<bool> {
        Ok(self.run("DELETE FROM rules WHERE id = ?1", [id])? > 0)
    }

    pub(super) fn drop_session_rules(&self, session: LogId) -> Result<()> {
        let sql = "DELETE FROM rules WHERE session = (SELECT id FROM sessions WHERE key = ?1)";
        self.run(sql, [session]).map(drop)
    }
}
