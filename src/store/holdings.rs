//! How much of each kind of record a tenant may keep.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Store;
use crate::protocol::{Code, Result, TenantName};

const MIB: i64 = 1 << 20;

pub struct Holding {
    what: &'static str,
    max_count: i64,
    max_bytes: i64,
    /// About the most that one more can add.
    pub item_bytes: i64,
    /// Gives the count and the bytes of the tenant `?1`.
    sql: &'static str,
}

impl Holding {
    pub const SCHEDULES: Self = Self {
        what: "schedules",
        max_count: 5_000,
        max_bytes: 64 * MIB,
        item_bytes: MIB,
        sql: "SELECT count(*), sum(octet_length(schedule)) FROM schedules WHERE tenant = ?1",
    };
    pub const RUNS: Self = Self {
        what: "unfinished scheduled runs",
        max_count: 10_000,
        max_bytes: 256 * MIB,
        item_bytes: 16 * MIB,
        sql: "SELECT count(*), sum(octet_length(job)) FROM run_jobs CROSS JOIN runs USING (log)
              WHERE tenant = ?1",
    };
    pub const WORKFLOWS: Self = Self {
        what: "unfinished workflows",
        max_count: 2_000,
        max_bytes: 64 * MIB,
        item_bytes: 16 * MIB,
        sql: "SELECT count(*), sum(octet_length(definition))
              FROM workflows CROSS JOIN workflow_definitions USING (log)
              WHERE status = 'running' AND tenant = ?1",
    };
    pub const ARTIFACTS: Self = Self {
        what: "artifacts",
        max_count: 100_000,
        max_bytes: 64 * MIB,
        item_bytes: MIB,
        sql: "SELECT count(*), sum(octet_length(artifact))
              FROM workflow_artifacts CROSS JOIN workflows USING (log) WHERE tenant = ?1",
    };
    pub const RECEIPTS: Self = Self {
        what: "results kept for a clientRequestId",
        max_count: 500_000,
        max_bytes: 1024 * MIB,
        item_bytes: MIB,
        sql: "SELECT count(*), sum(octet_length(result)) FROM requests WHERE tenant = ?1",
    };
}

/// How many more of a kind are sure to fit. Only when they are used up is the kind counted again.
type Headroom = Arc<tokio::sync::Mutex<i64>>;

#[derive(Default)]
pub(super) struct Headrooms(Mutex<HashMap<(TenantName, &'static str), Headroom>>);

impl Store {
    /// Refuses one more if the tenant is at a limit. Requests that run together may all pass.
    pub async fn check_holding(&self, tenant: &TenantName, kind: &'static Holding) -> Result<()> {
        let key = (tenant.clone(), kind.what);
        let headroom = Arc::clone(self.0.headrooms.0.lock().entry(key).or_default());
        let mut headroom = headroom.lock().await;
        if *headroom == 0 {
            let tenant = tenant.clone();
            let held = self.read(move |db| db.one(kind.sql, [tenant], |row| row.try_into()));
            let (count, bytes): (i64, Option<i64>) = held.await?.unwrap_or_default();
            let free_bytes = kind.max_bytes - bytes.unwrap_or(0);
            if count >= kind.max_count || free_bytes <= 0 {
                return Err(Code::TenantQuotaExceeded.because(format!(
                    "a tenant may have {} {}, of {} MiB in all",
                    kind.max_count,
                    kind.what,
                    kind.max_bytes / MIB
                )));
            }
            *headroom = (kind.max_count - count).min(1 + free_bytes / kind.item_bytes);
        }
        *headroom -= 1;
        Ok(())
    }
}
