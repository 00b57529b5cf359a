//! The link's view of the logs: what there is to send, and how far the server has got.

use std::fmt::Write;
use std::sync::Arc;

use rusqlite::{Row, params};
use serde_json::{Map, Value};

use super::{Db, Json, LogId, LogKind, Store, Tx, Word};
use crate::protocol::owner::Backlog;
use crate::protocol::{Result, Seq, TenantName, fit};

macro_rules! select_heads {
    ($condition:literal) => {
        concat!(
            "SELECT id, tenant, kind, name, published, next_seq, bytes, reached_bytes,
                    sent, reached, settled, reads, seq_floor FROM logs WHERE ",
            $condition
        )
    };
}

/// The stored cursors of a log. Each is the first seq that it does not cover.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delivery {
    /// Written to some connection.
    pub sent: Seq,
    /// Acked, or provably read. The rest counts against the tenant's quota.
    pub reached: Seq,
    /// Never sent again.
    pub settled: Seq,
    /// How far each earlier connection was provably read, highest first.
    pub reads: Vec<Seq>,
}

pub struct LogHead {
    pub id: LogId,
    pub kind: LogKind,
    pub name: Arc<str>,
    pub next_seq: Seq,
    pub delivery: Delivery,
    pub(super) tenant: TenantName,
    pub(super) published: bool,
    pub(super) bytes: i64,
    pub(super) seq_floor: Seq,
    reached_bytes: i64,
}

impl LogHead {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            tenant: row.get(1)?,
            kind: row.get::<_, Word<_>>(2)?.0,
            name: row.get(3)?,
            published: row.get(4)?,
            next_seq: row.get(5)?,
            bytes: row.get(6)?,
            reached_bytes: row.get(7)?,
            seq_floor: row.get(12)?,
            delivery: Delivery {
                sent: row.get(8)?,
                reached: row.get(9)?,
                settled: row.get(10)?,
                reads: row.get::<_, Json<_>>(11)?.0,
            },
        })
    }
}

/// A stored event that has a seq.
pub struct Sent {
    pub seq: Seq,
    pub kind: String,
    pub body: String,
}

impl Sent {
    const SEQ_BYTES: usize = r#""seq":9223372036854775807,,"#.len();

    pub(super) fn size(&self) -> usize {
        self.body.len() + Self::SEQ_BYTES
    }

    /// Writes the body with `seq` as its first member, without parsing it.
    pub fn write_numbered(&self, json: &mut String) {
        let members = self.body.get(1..).unwrap_or_default();
        let _ = write!(json, r#"{{"seq":{},{members}"#, self.seq);
    }

    /// Cuts an event that was stored under a higher frame limit than today's.
    pub fn refit(&mut self, budget: usize) {
        if self.size() <= budget {
            return;
        }
        let mut members: Map<String, Value> = serde_json::from_str(&self.body).unwrap_or_default();
        let mut share = budget / 2;
        while share > 0 && fit::json_len(&members) + Self::SEQ_BYTES > budget {
            for member in members.values_mut() {
                fit::shrink(member, share);
            }
            share /= 2;
        }
        self.body = Value::Object(members).to_string();
    }
}

impl Db<'_> {
    /// The events from `from` on, up to the one with which they pass `budget` bytes.
    pub fn sent(&self, log: LogId, from: Seq, limit: u32, budget: usize) -> Result<Vec<Sent>> {
        self.page(
            "SELECT seq, kind, body FROM events WHERE log = ?1 AND seq >= ?2 ORDER BY seq LIMIT ?3",
            params![log, from, limit],
            |row| {
                Ok(Sent {
                    seq: row.get(0)?,
                    kind: row.get(1)?,
                    body: row.get(2)?,
                })
            },
            (budget, Sent::size),
        )
    }

    /// The events and bytes that have not reached the server.
    pub(super) fn unreached(&self, head: &LogHead) -> Result<(i64, i64)> {
        let events = self.count_sent(head, head.delivery.reached..head.next_seq)?;
        Ok((events, head.bytes - head.reached_bytes))
    }

    /// Only a log that was restored from a backup has a gap in its seqs.
    fn count_sent(&self, head: &LogHead, seqs: std::ops::Range<Seq>) -> Result<i64> {
        if seqs.start >= head.seq_floor {
            return Ok(seqs.end - seqs.start);
        }
        let sql = "SELECT count(*) FROM events WHERE log = ?1 AND seq >= ?2 AND seq < ?3";
        self.number(sql, params![head.id, seqs.start, seqs.end])
    }

    pub(super) fn head(&self, log: LogId) -> Result<Option<LogHead>> {
        self.one(select_heads!("id = ?1"), [log], LogHead::read)
    }
}

impl Store {
    /// The logs with events still to settle. It runs as a write, so that the outbox starts from
    /// exactly this state.
    pub async fn load_outbox(&self, tenant: &TenantName) -> Result<Vec<LogHead>> {
        let (tenant, outbox) = (tenant.clone(), self.outbox(tenant));
        self.write(move |tx| {
            let sql = select_heads!("tenant = ?1 AND published AND settled < next_seq");
            let heads = tx.all(sql, [tenant], LogHead::read)?;
            let mut backlog = Backlog::default();
            for head in &heads {
                let (events, bytes) = tx.unreached(head)?;
                backlog.events += events;
                backlog.bytes += bytes;
            }
            tx.on_commit(move || {
                drop(outbox.take_grown());
                outbox.backlog.send_replace(backlog);
            });
            Ok(heads)
        })
        .await
    }

    /// Keeps the events that an earlier run of the daemon stored, and so may have sent.
    pub async fn keep_inherited(&self, events: Vec<(LogId, Seq)>) -> Result<Vec<(LogId, Seq)>> {
        let upto = self.0.inherited_upto;
        self.read(move |db| {
            let mut inherited = Vec::new();
            for (log, seq) in events {
                let sql = "SELECT count(*) FROM events WHERE log = ?1 AND seq = ?2 AND pos <= ?3";
                if db.number(sql, params![log, seq, upto])? > 0 {
                    inherited.push((log, seq));
                }
            }
            Ok(inherited)
        })
        .await
    }
}

impl Tx<'_> {
    pub fn save_delivery(&self, log: LogId, delivery: &Delivery) -> Result<()> {
        let Some(before) = self.head(log)? else {
            return Ok(());
        };
        let reached = delivery.reached.max(before.delivery.reached);
        let sql = "SELECT end_bytes FROM events WHERE log = ?1 AND seq < ?2
                   ORDER BY seq DESC LIMIT 1";
        let reached_bytes = self
            .number(sql, params![log, reached])?
            .max(before.reached_bytes);
        self.run(
            "UPDATE logs SET sent = ?2, reached = ?3, reached_bytes = ?4, settled = ?5, reads = ?6
             WHERE id = ?1",
            params![
                log,
                delivery.sent,
                reached,
                reached_bytes,
                delivery.settled,
                Json(&delivery.reads)
            ],
        )?;
        let outbox = self.feed.outbox(&before.tenant);
        let events = self.count_sent(&before, before.delivery.reached..reached)?;
        self.on_commit(move || outbox.adjust(-events, before.reached_bytes - reached_bytes));
        Ok(())
    }
}
