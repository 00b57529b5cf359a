//! The audit trail.

use std::collections::HashMap;

use rusqlite::{Row, params};

use super::{Db, Tx, Word};
use crate::protocol::audit::{Entry, Outcome, Record};
use crate::protocol::{Result, TenantName};

impl Db<'_> {
    /// The newest entries with an id below `before`. The rings bound what a filter may have to skip.
    pub fn audit_entries(
        &self,
        tenant: Option<&TenantName>,
        only_denied: bool,
        before: i64,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        self.all(
            "SELECT id, at, tenant, method, subject, code, detail FROM audit
             WHERE id < ?1 AND (?2 IS NULL OR tenant = ?2) AND denied >= ?3
             ORDER BY id DESC LIMIT ?4",
            params![before, tenant, only_denied, limit],
            read_entry,
        )
    }
}

impl Tx<'_> {
    /// Adds the records, and leaves `keep` entries in each ring that they went to.
    pub fn add_audit_records(&self, records: &[Record], keep: u32) -> Result<()> {
        let mut last_places = HashMap::new();
        for record in records {
            let ring = (&record.tenant, record.outcome == Outcome::Denied);
            let place = match last_places.get(&ring) {
                Some(last) => last + 1,
                None => {
                    self.add_tenant(ring.0)?;
                    let last = "SELECT max(place) FROM audit WHERE tenant = ?1 AND denied = ?2";
                    self.number(last, ring)? + 1
                }
            };
            last_places.insert(ring, place);
            self.run(
                "INSERT INTO audit (tenant, denied, place, at, method, subject, code, detail)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                params![
                    ring.0,
                    ring.1,
                    place,
                    record.at,
                    record.method,
                    record.subject,
                    record.code.map(Word),
                    record.detail,
                ],
            )?;
        }
        for ((tenant, denied), last) in last_places {
            self.run(
                "DELETE FROM audit WHERE tenant = ?1 AND denied = ?2 AND place <= ?3",
                params![tenant, denied, last - i64::from(keep)],
            )?;
        }
        Ok(())
    }
}

fn read_entry(row: &Row) -> rusqlite::Result<Entry> {
    let code = row.get::<_, Option<Word<_>>>(5)?.map(|Word(code)| code);
    let record = Record {
        at: row.get(1)?,
        tenant: row.get(2)?,
        method: row.get(3)?,
        subject: row.get(4)?,
        outcome: Outcome::of(code),
        code,
        detail: row.get(6)?,
    };
    Ok(Entry {
        id: row.get(0)?,
        record,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Code, Time};

    #[test]
    fn a_full_ring_drops_its_own_oldest_entries_and_no_others() {
        let record = |tenant: &str, number: usize, code| Record {
            at: Time(0),
            tenant: tenant.into(),
            method: format!("{tenant}{number}"),
            subject: None,
            outcome: Outcome::of(code),
            code,
            detail: None,
        };
        let directory = tempfile::tempdir().unwrap();
        let entries = crate::store::amend(directory.path(), |tx| {
            let rare = [
                record("a", 0, Some(Code::PolicyDenied)),
                record("b", 0, None),
            ];
            tx.add_audit_records(&rare, 2)?;
            for batch in [1..5, 5..6] {
                let flood: Vec<_> = batch.map(|number| record("a", number, None)).collect();
                tx.add_audit_records(&flood, 2)?;
            }
            tx.audit_entries(None, false, i64::MAX, 100)
        });
        let kept: Vec<_> = entries
            .unwrap()
            .into_iter()
            .map(|entry| entry.record.method)
            .collect();
        assert_eq!(kept, ["a5", "a4", "b0", "a0"]);
    }
}
