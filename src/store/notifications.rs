//! The owner's notifications.

use rusqlite::{Row, params};

use super::{Db, Json, Tx};
use crate::protocol::notification::{Draft, Notification};
use crate::protocol::{Result, Time};

const MAX_STORED: i64 = 10_000;
const COLUMNS: &str = "id, created_at, read_at, content";

fn notification(row: &Row) -> rusqlite::Result<Notification> {
    let read_at: Option<Time> = row.get(2)?;
    Ok(Notification {
        id: row.get(0)?,
        created_at: row.get(1)?,
        read: read_at.is_some(),
        read_at,
        content: row.get::<_, Json<Draft>>(3)?.0,
    })
}

impl Db<'_> {
    /// Newest first.
    pub fn notifications_before(
        &self,
        id: i64,
        unread_only: bool,
        limit: u32,
    ) -> Result<Vec<Notification>> {
        let filter = if unread_only {
            "AND read_at IS NULL"
        } else {
            ""
        };
        let sql = format!(
            "SELECT {COLUMNS} FROM notifications WHERE id < ?1 {filter} ORDER BY id DESC LIMIT ?2"
        );
        self.all(&sql, params![id, limit], notification)
    }

    /// Oldest first.
    pub fn notifications_after(&self, id: i64, limit: u32) -> Result<Vec<Notification>> {
        let sql = format!("SELECT {COLUMNS} FROM notifications WHERE id > ?1 ORDER BY id LIMIT ?2");
        self.all(&sql, params![id, limit], notification)
    }

    pub fn newest_notification(&self) -> Result<i64> {
        self.number("SELECT max(id) FROM notifications", [])
    }

    pub fn unread_notifications(&self) -> Result<i64> {
        self.number(
            "SELECT count(*) FROM notifications WHERE read_at IS NULL",
            [],
        )
    }
}

impl Tx<'_> {
    /// Past the limit, the oldest go.
    pub fn add_notification(&self, content: Draft) -> Result<Notification> {
        let created_at = Time::now();
        self.run(
            "INSERT INTO notifications (created_at, content) VALUES (?1, ?2)",
            params![created_at, Json(&content)],
        )?;
        let id = self.0.last_insert_rowid();
        self.run(
            "DELETE FROM notifications WHERE id <= ?1",
            [id - MAX_STORED],
        )?;
        Ok(Notification {
            id,
            content,
            read: false,
            created_at,
            read_at: None,
        })
    }

    pub fn read_notification(&self, id: i64) -> Result<Option<Notification>> {
        let sql = format!(
            "UPDATE notifications SET read_at = coalesce(read_at, ?2) WHERE id = ?1 RETURNING {COLUMNS}"
        );
        self.one(&sql, params![id, Time::now()], notification)
    }

    /// Gives how many were unread.
    pub fn read_all_notifications(&self) -> Result<usize> {
        self.run(
            "UPDATE notifications SET read_at = ?1 WHERE read_at IS NULL",
            [Time::now()],
        )
    }

    pub fn delete_notification(&self, id: i64) -> Result<bool> {
        Ok(self.run("DELETE FROM notifications WHERE id = ?1", [id])? > 0)
    }
}
