//! What a read or a write is handed. The other files of this module add their queries to these.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::feed::Feed;
use crate::protocol::Result;

pub struct Db<'a>(pub(super) &'a Connection);

impl Db<'_> {
    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        Ok(statement.query_row(params, read).optional()?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let rows = statement.query_map(params, read)?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Like `all`, but stops after the row at which the rows' `size`s pass `budget`.
    pub(super) fn page<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
        (budget, size): (usize, impl Fn(&T) -> usize),
    ) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let (mut page, mut used) = (Vec::new(), 0);
        for row in statement.query_map(params, read)? {
            let row = row?;
            used += size(&row);
            page.push(row);
            if used > budget {
                break;
            }
        }
        Ok(page)
    }

    /// The one number that `sql` gives; 0 for null or for no row.
    pub(super) fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        let number = self.one(sql, params, |row| row.get::<_, Option<i64>>(0))?;
        Ok(number.flatten().unwrap_or(0))
    }

    pub(super) fn command(&self, sql: &str) -> Result<()> {
        self.0.prepare_cached(sql)?.execute([])?;
        Ok(())
    }
}

pub(super) type AfterCommit = Box<dyn FnOnce()>;

pub struct Tx<'a> {
    db: Db<'a>,
    pub(super) feed: &'a Arc<Feed>,
    after_commit: RefCell<Vec<AfterCommit>>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(connection: &'a Connection, feed: &'a Arc<Feed>) -> Self {
        Self {
            db: Db(connection),
            feed,
            after_commit: RefCell::default(),
        }
    }

    /// Gives the number of rows changed.
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.0.prepare_cached(sql)?.execute(params)?)
    }

    /// Runs `effect` on the writer's thread, in commit order, if this write is committed.
    pub fn on_commit(&self, effect: impl FnOnce() + 'static) {
        self.after_commit.borrow_mut().push(Box::new(effect));
    }

    pub(super) fn into_effects(self) -> Vec<AfterCommit> {
        self.after_commit.into_inner()
    }
}

impl<'a> Deref for Tx<'a> {
    type Target = Db<'a>;

    fn deref(&self) -> &Db<'a> {
        &self.db
    }
}
