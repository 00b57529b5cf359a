//! The connections that read. They are opened as they are needed, and kept.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::{Db, schema};
use crate::protocol::Result;

const MAX_READERS: usize = 4;

pub struct Readers {
    file: PathBuf,
    permits: Arc<Semaphore>,
    pool: Mutex<Pool>,
    returned: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    busy: usize,
}

impl Readers {
    pub fn new(file: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            file,
            permits: Arc::new(Semaphore::new(MAX_READERS)),
            pool: Mutex::default(),
            returned: Condvar::new(),
        })
    }

    /// The query is boxed so that the runtime's task code is compiled once, not for each caller.
    pub async fn on_snapshot(self: &Arc<Self>, query: Box<dyn FnOnce(&Db) + Send>) -> Result<()> {
        let this = Arc::clone(self);
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let connection = this.take()?;
            let db = Db(&connection);
            let read = db.command("BEGIN").and_then(|()| {
                query(&db);
                db.command("COMMIT")
            });
            this.give_back(read.is_ok().then_some(connection));
            read
        })
        .await?
    }

    pub fn close_idle(&self) {
        self.pool.lock().idle.clear();
    }

    /// With no descriptor left for a new connection, waits for one of those that are open.
    fn take(&self) -> Result<Connection> {
        let mut pool = self.pool.lock();
        let connection = loop {
            match pool
                .idle
                .pop()
                .map_or_else(|| schema::reader(&self.file), Ok)
            {
                Err(_) if pool.busy > 0 => self.returned.wait(&mut pool),
                connection => break connection?,
            }
        };
        pool.busy += 1;
        Ok(connection)
    }

    fn give_back(&self, connection: Option<Connection>) {
        let mut pool = self.pool.lock();
        pool.busy -= 1;
        pool.idle.extend(connection);
        self.returned.notify_all();
    }
}
