//! Deletes what has expired and gives the space back, in small writes that hold nobody up.

use std::time::Duration;

use rusqlite::params;

use super::{LogId, Store, Tx};
use crate::protocol::schedule::ScheduleId;
use crate::protocol::{Result, TenantName, Time};

const REQUEST_LIFETIME: Duration = Duration::from_hours(48);
const ROWS_A_WRITE: usize = 500;
const LOGS_A_ROUND: i64 = 100;

impl Store {
    /// Deletes the logs closed by `cutoff`, unless they hold events that never reached the server.
    pub async fn expire_logs(&self, tenant: &TenantName, cutoff: Time) -> Result<()> {
        loop {
            let tenant = tenant.clone();
            let sql = "SELECT id FROM logs WHERE tenant = ?1 AND closed_at <= ?2
                       AND (NOT published OR reached = next_seq) LIMIT ?3";
            let expired: Vec<LogId> = self
                .read(move |db| {
                    db.all(sql, params![tenant, cutoff, LOGS_A_ROUND], |row| row.get(0))
                })
                .await?;
            if expired.is_empty() {
                return Ok(());
            }
            self.erase_logs(expired, cutoff).await?;
        }
    }

    /// Deletes the bulk of a schedule's history, ahead of the write that deletes the schedule.
    pub async fn erase_delivered_runs(&self, tenant: &TenantName, id: &ScheduleId) -> Result<()> {
        let (tenant, id) = (tenant.clone(), id.clone());
        let logs = self.read(move |db| match db.schedule(Some(&tenant), &id)? {
            Some(_) => db.delivered_run_logs(&id),
            None => Ok(Vec::new()),
        });
        self.erase_logs(logs.await?, Time::now()).await
    }

    async fn erase_logs(&self, mut logs: Vec<LogId>, cutoff: Time) -> Result<()> {
        while !logs.is_empty() {
            logs = self.write(move |tx| tx.erase_some(logs, cutoff)).await?;
        }
        Ok(())
    }

    pub async fn expire_requests(&self) -> Result<()> {
        let cutoff = Time::now().minus(REQUEST_LIFETIME);
        let sql = "DELETE FROM requests WHERE rowid IN
                   (SELECT rowid FROM requests WHERE at < ?1 LIMIT ?2)";
        let delete = move |tx: &Tx| tx.run(sql, params![cutoff, ROWS_A_WRITE as i64]);
        while self.write(delete).await? == ROWS_A_WRITE {}
        Ok(())
    }

    /// Shrinks the file by the pages that hold nothing.
    pub async fn release_space(&self) -> Result<()> {
        let release = |tx: &Tx| {
            Ok(tx
                .all("PRAGMA incremental_vacuum(1000)", [], |_| Ok(()))?
                .len())
        };
        let mut released = false;
        while self.write(release).await? > 0 {
            released = true;
        }
        if released {
            self.0.writer.checkpoint().await;
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// Gives the logs that remain. Events go newest first, so what is left has no gap.
    fn erase_some(&self, mut logs: Vec<LogId>, cutoff: Time) -> Result<Vec<LogId>> {
        let mut allowance = ROWS_A_WRITE;
        while let Some(&log) = logs.last() {
            let closed = "SELECT closed_at <= ?2 FROM logs WHERE id = ?1";
            if self.number(closed, params![log, cutoff])? != 0 {
                allowance -= self.run(
                    "DELETE FROM events WHERE pos IN
                     (SELECT pos FROM events WHERE log = ?1 ORDER BY pos DESC LIMIT ?2)",
                    params![log, allowance as i64],
                )?;
                if allowance == 0 {
                    break;
                }
                self.delete_log(log)?;
                allowance -= 1;
            }
            logs.pop();
        }
        Ok(logs)
    }
}
