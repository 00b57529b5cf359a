//! What an agent needs to go on with a session: its conversation, and the context that waits for it.

use rusqlite::params;

use super::sessions::gone;
use super::{Db, Json, LogId, Tx, Word};
use crate::protocol::input::AgentCommand;
use crate::protocol::session::ContextItem;
use crate::protocol::{Code, Result, TenantName};

/// It all goes into one prompt, and this is several times what a model holds.
const MAX_CONTEXT_BYTES: usize = 16 << 20;
const MAX_CONTEXT_ITEMS: usize = 10_000;

#[derive(Default)]
pub struct ConversationRecord {
    pub instructions: String,
    pub native_id: Option<String>,
    /// Stands in for the transcript up to the position `digest_upto`.
    pub digest: String,
    pub digest_upto: i64,
    /// The owner may also write it, from the agent's own interface.
    pub is_shared: bool,
}

impl Db<'_> {
    pub fn conversation(&self, session: LogId) -> Result<ConversationRecord> {
        let sql = "SELECT instructions, native_id, digest, digest_upto, is_shared
                   FROM conversations WHERE session = ?1";
        let record = self.one(sql, [session], |row| {
            Ok(ConversationRecord {
                instructions: row.get(0)?,
                native_id: row.get(1)?,
                digest: row.get(2)?,
                digest_upto: row.get(3)?,
                is_shared: row.get(4)?,
            })
        });
        record?.ok_or_else(gone)
    }

    /// As the agent last listed them.
    pub fn commands(&self, session: LogId) -> Result<Option<Vec<AgentCommand>>> {
        let sql = "SELECT commands FROM conversations WHERE session = ?1 AND commands IS NOT NULL";
        self.one(sql, [session], Json::first)
    }

    /// False for a conversation that began in a session, or that another tenant has written.
    pub fn may_adopt(&self, tenant: &TenantName, native_id: &str) -> Result<bool> {
        let sql = "SELECT tenant != ?1 OR NOT adopted FROM written_conversations
                   WHERE native_id = ?2";
        Ok(self.number(sql, params![tenant, native_id])? == 0)
    }

    /// Oldest first, each with its id.
    pub fn pending_context(&self, session: LogId) -> Result<Vec<(i64, ContextItem)>> {
        let sql = "SELECT id, role, content FROM pending_context WHERE session = ?1 ORDER BY id";
        self.all(sql, [session], |row| {
            let role = row.get::<_, Word<_>>(1)?.0;
            let content = row.get(2)?;
            Ok((row.get(0)?, ContextItem { role, content }))
        })
    }
}

/// The agent's own id for a conversation. An adapter may add a note of its own after a tab.
pub(super) fn own_id(native_id: &str) -> &str {
    native_id.split_once('\t').map_or(native_id, |(id, _)| id)
}

fn check_context(items: usize, bytes: usize) -> Result<()> {
    if items > MAX_CONTEXT_ITEMS || bytes > MAX_CONTEXT_BYTES {
        return Err(Code::LimitReached.because(format!(
            "the context that waits for a session's next turn is limited to {} MiB and \
             {MAX_CONTEXT_ITEMS} items",
            MAX_CONTEXT_BYTES >> 20
        )));
    }
    Ok(())
}

impl Tx<'_> {
    pub(super) fn insert_conversation(&self, session: LogId, instructions: &str) -> Result<()> {
        check_context(0, instructions.len())?;
        let sql = "INSERT INTO conversations (session, instructions) VALUES (?1, ?2)";
        self.run(sql, params![session, instructions]).map(drop)
    }

    /// A conversation with a new id is no longer one that the owner knows of.
    pub fn set_native_id(&self, session: LogId, native_id: Option<&str>) -> Result<()> {
        let sql = "UPDATE conversations SET native_id = ?2,
                     is_shared = is_shared AND instr(?2, native_id || char(9)) IS 1
                   WHERE session = ?1 AND native_id IS NOT ?2";
        match (self.run(sql, params![session, native_id])?, native_id) {
            (1.., Some(native_id)) => self.note_written(session, native_id, false),
            _ => Ok(()),
        }
    }

    pub fn adopt_conversation(&self, session: LogId, native_id: &str) -> Result<()> {
        self.note_written(session, native_id, true)?;
        self.set_native_id(session, Some(native_id))?;
        self.share_conversation(session)
    }

    fn note_written(&self, session: LogId, native_id: &str, adopted: bool) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO written_conversations
                   SELECT ?2, tenant, ?3 FROM sessions WHERE key = ?1";
        self.run(sql, params![session, own_id(native_id), adopted])
            .map(drop)
    }

    pub fn share_conversation(&self, session: LogId) -> Result<()> {
        let sql = "UPDATE conversations SET is_shared = 1 WHERE session = ?1";
        self.run(sql, [session]).map(drop)
    }

    pub fn set_commands(&self, session: LogId, commands: &[AgentCommand]) -> Result<()> {
        let sql =
            "UPDATE conversations SET commands = ?2 WHERE session = ?1 AND commands IS NOT ?2";
        self.run(sql, params![session, Json(commands)]).map(drop)
    }

    /// The next turn starts a fresh conversation from this digest.
    pub fn set_digest(&self, session: LogId, digest: &str, upto: i64) -> Result<()> {
        let sql = "UPDATE conversations SET digest = ?2, digest_upto = ?3 WHERE session = ?1";
        self.run(sql, params![session, digest, upto])?;
        self.set_native_id(session, None)
    }

    /// Past the limit it adds nothing, and gives `Code::LimitReached`.
    pub fn add_context(&self, session: LogId, items: &[ContextItem]) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let sql = "SELECT context_items, context_bytes FROM sessions WHERE key = ?1";
        let waiting = self.one(sql, [session], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (count, bytes): (i64, i64) = waiting.ok_or_else(gone)?;
        let added: usize = items.iter().map(|item| item.content.len()).sum();
        check_context(count as usize + items.len(), bytes as usize + added)?;
        let sql = "INSERT INTO pending_context (session, role, content) VALUES (?1, ?2, ?3)";
        for item in items {
            self.run(sql, params![session, Word(item.role), item.content])?;
        }
        Ok(())
    }

    pub fn drop_context(&self, session: LogId, upto: i64) -> Result<()> {
        let sql = "DELETE FROM pending_context WHERE session = ?1 AND id <= ?2";
        self.run(sql, params![session, upto]).map(drop)
    }
}
