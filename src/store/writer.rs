//! Group commit: whatever waits shares one transaction and one sync, and nothing waits on a timer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

use super::connection::AfterCommit;
use super::feed::Feed;
use super::{Db, Tx};
use crate::protocol::{Error, Result};

const WAITING_JOBS: usize = 256;

/// Readers that always overlap keep SQLite from starting the WAL over. Past this, we wait for them.
const MAX_WAL_BYTES: u64 = 16 << 20;

trait Job: Send {
    fn run(&mut self, tx: &Tx) -> Result<()>;
    fn finish(self: Box<Self>, commit: Result<()>);
}

struct Submitted<F, T> {
    work: Option<F>,
    outcome: Option<Result<T>>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: FnOnce(&Tx) -> Result<T> + Send, T: Send> Job for Submitted<F, T> {
    fn run(&mut self, tx: &Tx) -> Result<()> {
        self.outcome = self.work.take().map(|work| work(tx));
        match &self.outcome {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn finish(self: Box<Self>, commit: Result<()>) {
        if let Some(outcome) = commit.err().map(Err).or(self.outcome) {
            let _ = self.reply.send(outcome);
        }
    }
}

enum Order {
    Write(Box<dyn Job>),
    /// Fold the WAL into the database now, after much was deleted.
    Checkpoint,
    Stop,
}

pub struct Writer(mpsc::Sender<Order>);

impl Writer {
    pub fn start(connection: Connection, file: &Path, feed: Arc<Feed>) -> Result<Self> {
        let (orders, inbox) = mpsc::channel(WAITING_JOBS);
        let thread = Thread {
            connection,
            wal: file.with_extension("db-wal"),
            feed,
            failing: false,
        };
        std::thread::Builder::new()
            .name("store".into())
            .spawn(move || thread.serve(inbox))
            .map_err(Error::internal)?;
        Ok(Self(orders))
    }

    pub async fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let job = Submitted {
            work: Some(work),
            outcome: None,
            reply,
        };
        let _ = self.0.send(Order::Write(Box::new(job))).await;
        outcome.await.map_err(|_| Error::shutting_down())?
    }

    pub async fn checkpoint(&self) {
        let _ = self.0.send(Order::Checkpoint).await;
    }

    pub async fn stop(&self) {
        let _ = self.0.send(Order::Stop).await;
        self.0.closed().await;
    }
}

struct Thread {
    connection: Connection,
    wal: PathBuf,
    feed: Arc<Feed>,
    failing: bool,
}

impl Thread {
    fn serve(mut self, mut inbox: mpsc::Receiver<Order>) {
        let (mut orders, mut stop) = (Vec::new(), false);
        while !stop && inbox.blocking_recv_many(&mut orders, WAITING_JOBS) > 0 {
            let (mut jobs, mut checkpoint) = (Vec::new(), false);
            for order in orders.drain(..) {
                match order {
                    Order::Write(job) => jobs.push(job),
                    Order::Checkpoint => checkpoint = true,
                    Order::Stop => stop = true,
                }
            }
            self.write(jobs);
            if checkpoint
                || self
                    .wal
                    .metadata()
                    .is_ok_and(|wal| wal.len() > MAX_WAL_BYTES)
            {
                // If it fails, the WAL stays as it is until the next try.
                let _ = self
                    .connection
                    .pragma_update(None, "wal_checkpoint", "TRUNCATE");
            }
        }
        // `stop` returns when the inbox is dropped, which must come after this.
        drop(self);
    }

    fn write(&mut self, mut jobs: Vec<Box<dyn Job>>) {
        let changes = self.connection.total_changes();
        let commit = self.transact(&mut jobs);
        match &commit {
            Err(error) => {
                let _ = Db(&self.connection).command("ROLLBACK");
                if !std::mem::replace(&mut self.failing, true) {
                    tracing::error!(%error, "cannot write to the database; accepted work waits");
                }
            }
            Ok(_) if self.failing && self.connection.total_changes() > changes => {
                self.failing = false;
                tracing::info!("the database can be written again");
            }
            Ok(_) => {}
        }
        let commit = commit.map(|effects| effects.into_iter().for_each(|effect| effect()));
        jobs.into_iter().for_each(|job| job.finish(commit.clone()));
    }

    fn transact(&self, jobs: &mut [Box<dyn Job>]) -> Result<Vec<AfterCommit>> {
        let db = Db(&self.connection);
        let mut effects = Vec::new();
        db.command("BEGIN IMMEDIATE")?;
        for job in jobs {
            db.command("SAVEPOINT job")?;
            let tx = Tx::new(&self.connection, &self.feed);
            match job.run(&tx) {
                Ok(()) => effects.extend(tx.into_effects()),
                // On a full disk SQLite may undo the whole transaction.
                Err(error) if self.connection.is_autocommit() => return Err(error),
                Err(_) => db.command("ROLLBACK TO job")?,
            }
            db.command("RELEASE job")?;
        }
        db.command("COMMIT")?;
        Ok(effects)
    }
}
