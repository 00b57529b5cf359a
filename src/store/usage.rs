//! What turns have cost, by day, and the providers' quotas.

use jiff::civil::Date;
use rusqlite::{Row, params};

use super::{Db, Json, SessionRecord, Tx, Word};
use crate::protocol::usage::{AgentQuota, Group, GroupBy, QuotaWindow, Total, Usage};
use crate::protocol::{Result, TenantName, Time};

/// One turn's part in the totals.
#[derive(Clone)]
pub struct Spending {
    pub day: Date,
    pub model: String,
    pub usage: Option<Usage>,
}

/// A span of whole days, of one tenant or of all.
pub struct Days {
    pub tenant: Option<TenantName>,
    pub first: Date,
    pub last: Date,
}

const SUMS: &str = "
    SELECT total(turns), sum(input_tokens), sum(output_tokens), sum(cached_input_tokens),
        sum(cost_usd), key
    FROM usage WHERE grouping = ?1 AND day BETWEEN ?3 AND ?4
        AND tenant IN (SELECT name FROM tenants WHERE ?2 IS NULL OR name = ?2)";

fn read_total(row: &Row) -> rusqlite::Result<Total> {
    let count = |at| Ok::<_, rusqlite::Error>(row.get::<_, Option<f64>>(at)?.map(|sum| sum as u64));
    let (cached_input_tokens, cost_usd) = (count(3)?, row.get(4)?);
    let tokens = count(1)?.zip(count(2)?);
    Ok(Total {
        turns: count(0)?.unwrap_or(0),
        usage: tokens.map(|(input_tokens, output_tokens)| Usage {
            input_tokens,
            output_tokens,
            cached_input_tokens,
            cost_usd,
        }),
    })
}

impl Db<'_> {
    pub fn usage_total(&self, days: &Days) -> Result<Total> {
        let (first, last) = (days.first.to_string(), days.last.to_string());
        let values = params![Word(GroupBy::Day), days.tenant, first, last];
        Ok(self.one(SUMS, values, read_total)?.unwrap_or_default())
    }

    /// The latest days, or the costliest of anything else, come first.
    pub fn usage_groups(&self, days: &Days, by: GroupBy, limit: u32) -> Result<Vec<Group>> {
        let order = match by {
            GroupBy::Day => "key DESC",
            _ => "5 DESC, 2 DESC, 1 DESC, key",
        };
        let (first, last) = (days.first.to_string(), days.last.to_string());
        self.all(
            &format!("{SUMS} GROUP BY key ORDER BY {order} LIMIT ?5"),
            params![Word(by), days.tenant, first, last, limit],
            |row| {
                let (key, total) = (row.get(5)?, read_total(row)?);
                Ok(Group { key, total })
            },
        )
    }

    /// Each agent's latest report, to one tenant or to any.
    pub fn provider_quotas(&self, tenant: Option<&TenantName>) -> Result<Vec<AgentQuota>> {
        let sql = "SELECT agent, windows, max(at) FROM provider_quotas
                   WHERE ?1 IS NULL OR tenant = ?1 GROUP BY agent";
        self.all(sql, [tenant], |row| {
            let (agent_id, windows) = (row.get(0)?, row.get::<_, Json<_>>(1)?.0);
            Ok(AgentQuota { agent_id, windows })
        })
    }
}

impl Tx<'_> {
    pub fn add_spending(&self, session: &SessionRecord, spending: &Spending) -> Result<()> {
        let (day, usage) = (spending.day.to_string(), spending.usage);
        let keys: [(_, &str); 5] = [
            (GroupBy::Day, &day),
            (GroupBy::Agent, &session.agent),
            (GroupBy::Model, &spending.model),
            (GroupBy::Project, &session.project),
            (GroupBy::Session, &session.id),
        ];
        let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, 1, ?5, ?6, ?7, ?8)
            ON CONFLICT DO UPDATE SET turns = turns + 1,
                input_tokens = coalesce(input_tokens + ?5, input_tokens, ?5),
                output_tokens = coalesce(output_tokens + ?6, output_tokens, ?6),
                cached_input_tokens = coalesce(cached_input_tokens + ?7, cached_input_tokens, ?7),
                cost_usd = coalesce(cost_usd + ?8, cost_usd, ?8)";
        for (grouping, key) in keys {
            let values = params![
                Word(grouping),
                session.tenant,
                day,
                key,
                usage.map(|usage| usage.input_tokens as f64),
                usage.map(|usage| usage.output_tokens as f64),
                usage.and_then(|usage| Some(usage.cached_input_tokens? as f64)),
                usage.and_then(|usage| usage.cost_usd)
            ];
            self.run(sql, values)?;
        }
        Ok(())
    }

    pub fn set_provider_quota(
        &self,
        session: &SessionRecord,
        windows: &[QuotaWindow],
    ) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO provider_quotas VALUES (?1, ?2, ?3, ?4)",
            params![session.tenant, session.agent, Time::now(), Json(windows)],
        )
        .map(drop)
    }
}
