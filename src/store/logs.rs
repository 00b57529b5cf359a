//! Event logs: the transcript and the outbox are the same rows.

use std::sync::Arc;

use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Db, Tx, Word};
use crate::protocol::session::EventsResponse;
use crate::protocol::{Error, Result, Seq, TenantName, Time};

/// A page of entries ends early past this, so that its size does not depend on theirs.
pub(super) const PAGE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LogId(pub i64);

impl ToSql for LogId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.into())
    }
}

impl FromSql for LogId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    Session,
    Workflow,
    Run,
    Plan,
}

/// A JSON object with at least one member, on its way into a log.
#[derive(Clone, Debug)]
pub struct Entry {
    kind: &'static str,
    body: String,
    sent: bool,
}

impl Entry {
    /// Gets the log's next seq, and goes to the server if the log is published.
    pub fn sent(kind: &'static str, body: String) -> Self {
        Self {
            kind,
            body,
            sent: true,
        }
    }

    /// Never leaves the device.
    pub fn local(kind: &'static str, body: String) -> Self {
        Self {
            kind,
            body,
            sent: false,
        }
    }
}

pub struct Stored {
    /// Grows within a log, but not one by one.
    pub pos: i64,
    pub kind: String,
    pub body: String,
}

impl Stored {
    pub(super) fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            pos: row.get(0)?,
            kind: row.get(1)?,
            body: row.get(2)?,
        })
    }
}

impl Db<'_> {
    /// The entries that follow `after`, oldest first. Only an empty page means that none remain.
    pub fn entries(&self, log: LogId, after: i64, limit: u32) -> Result<Vec<Stored>> {
        self.page(
            "SELECT pos, kind, body FROM events WHERE log = ?1 AND pos > ?2 ORDER BY pos LIMIT ?3",
            params![log, after, limit],
            Stored::read,
            (PAGE_BYTES, |entry: &Stored| entry.body.len()),
        )
    }

    /// The entries ahead of `before`, newest first.
    pub fn entries_before(&self, log: LogId, before: i64, limit: u32) -> Result<Vec<Stored>> {
        self.page(
            "SELECT pos, kind, body FROM events WHERE log = ?1 AND pos < ?2
             ORDER BY pos DESC LIMIT ?3",
            params![log, before, limit],
            Stored::read,
            (PAGE_BYTES, |entry: &Stored| entry.body.len()),
        )
    }

    /// 0 for an empty log.
    pub fn last_pos(&self, log: LogId) -> Result<i64> {
        self.number("SELECT max(pos) FROM events WHERE log = ?1", [log])
    }

    pub fn next_seq(&self, log: LogId) -> Result<Seq> {
        self.number("SELECT next_seq FROM logs WHERE id = ?1", [log])
    }

    /// As many of the events after `after_seq` as fit in `budget` bytes, and at least one.
    pub fn sent_events(
        &self,
        log: LogId,
        after_seq: Option<Seq>,
        limit: u32,
        budget: usize,
    ) -> Result<EventsResponse> {
        let from = after_seq.map_or(0, |seq| seq.saturating_add(1));
        let mut sent = self.sent(log, from, limit, budget)?;
        if sent.len() > 1 && sent.iter().map(super::Sent::size).sum::<usize>() > budget {
            sent.pop();
        }
        let end = self.next_seq(log)?;
        let next_seq = sent.last().map(|last| last.seq).filter(|seq| seq + 1 < end);
        let events = sent.into_iter().map(|mut event| {
            event.refit(budget);
            let mut json = String::new();
            event.write_numbered(&mut json);
            RawValue::from_string(json)
        });
        Ok(EventsResponse {
            events: events.collect::<Result<_, _>>()?,
            next_seq,
        })
    }

    pub(super) fn newest_pos(&self) -> Result<i64> {
        self.number("SELECT max(pos) FROM events", [])
    }
}

impl Tx<'_> {
    pub fn create_log(
        &self,
        tenant: &TenantName,
        kind: LogKind,
        name: &str,
        published: bool,
    ) -> Result<LogId> {
        self.run(
            "INSERT INTO logs (tenant, kind, name, published) VALUES (?1, ?2, ?3, ?4)",
            params![tenant, Word(kind), name, published && !tenant.is_local()],
        )?;
        Ok(LogId(self.0.last_insert_rowid()))
    }

    /// Numbers the sent entries, and gives the position of the last entry.
    pub fn append(
        &self,
        log: LogId,
        entries: impl IntoIterator<Item = impl std::borrow::Borrow<Entry>>,
    ) -> Result<i64> {
        let mut head = self
            .head(log)?
            .ok_or_else(|| Error::internal("the event log is gone"))?;
        head.next_seq = head.next_seq.max(head.seq_floor);
        let (first_seq, first_bytes) = (head.next_seq, head.bytes);
        let mut insert = self.0.prepare_cached(
            "INSERT INTO events (log, seq, end_bytes, kind, body) VALUES (?1, ?2, ?3, ?4, ?5)",
        )?;
        for entry in entries {
            let Entry { kind, body, sent } = entry.borrow();
            let seq = sent.then_some(head.next_seq);
            if *sent {
                head.next_seq += 1;
                head.bytes += body.len() as i64;
            }
            insert.execute(params![log, seq, sent.then_some(head.bytes), kind, body])?;
        }
        let last_pos = self.0.last_insert_rowid();
        if head.next_seq > first_seq {
            self.run(
                "UPDATE logs SET next_seq = ?2, bytes = ?3 WHERE id = ?1",
                params![log, head.next_seq, head.bytes],
            )?;
            if head.published {
                let outbox = self.feed.outbox(&head.tenant);
                self.on_commit(move || {
                    outbox.adjust(head.next_seq - first_seq, head.bytes - first_bytes);
                    outbox.grew(head);
                });
            }
        }
        self.wake_watchers(log);
        Ok(last_pos)
    }

    /// Starts the log's retention period.
    pub fn close_log(&self, log: LogId) -> Result<()> {
        self.run(
            "UPDATE logs SET closed_at = ?2 WHERE id = ?1",
            params![log, Time::now()],
        )?;
        self.wake_watchers(log);
        Ok(())
    }

    pub fn reopen_log(&self, log: LogId) -> Result<()> {
        self.run("UPDATE logs SET closed_at = NULL WHERE id = ?1", [log])?;
        Ok(())
    }

    /// Also deletes every row that refers to the log.
    pub fn delete_log(&self, log: LogId) -> Result<()> {
        if let Some(head) = self.head(log)?.filter(|head| head.published) {
            let outbox = self.feed.outbox(&head.tenant);
            let unreached = self.unreached(&head)?;
            self.on_commit(move || outbox.adjust(-unreached.0, -unreached.1));
        }
        self.run("DELETE FROM logs WHERE id = ?1", [log])?;
        self.wake_watchers(log);
        Ok(())
    }

    fn wake_watchers(&self, log: LogId) {
        let feed = Arc::clone(self.feed);
        self.on_commit(move || feed.wake(log));
    }
}
