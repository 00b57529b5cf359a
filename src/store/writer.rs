//! Group commit: whatever waits shares one transaction and one sync, and nothing waits on a timer.
//! The jobs are taken from their lanes in turn.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

use super::connection::AfterCommit;
use super::feed::Feed;
use super::lane::Lane;
use super::{Db, Tx};
use crate::protocol::{Error, Result};

const WAITING_JOBS: usize = 1024;

/// A transaction takes no more jobs after this long, so that a short job waits for few long ones.
const LONGEST_BATCH: Duration = Duration::from_millis(10);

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
    Write(Arc<Lane>, Box<dyn Job>),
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
        lane: Arc<Lane>,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let job = Submitted {
            work: Some(work),
            outcome: None,
            reply,
        };
        let _permit = lane.writes.acquire().await;
        let order = Order::Write(Arc::clone(&lane), Box::new(job));
        let _ = self.0.send(order).await;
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

/// The jobs of each lane that has any. The lane whose turn it is comes first.
#[derive(Default)]
struct Waiting(VecDeque<(Arc<Lane>, Jobs)>);

type Jobs = VecDeque<Box<dyn Job>>;

impl Waiting {
    fn push(&mut self, lane: Arc<Lane>, job: Box<dyn Job>) {
        match self.0.iter_mut().find(|(own, _)| Arc::ptr_eq(own, &lane)) {
            Some((_, jobs)) => jobs.push_back(job),
            None => self.0.push_back((lane, [job].into())),
        }
    }
}

impl Iterator for Waiting {
    type Item = Box<dyn Job>;

    fn next(&mut self) -> Option<Self::Item> {
        let (lane, mut jobs) = self.0.pop_front()?;
        let job = jobs.pop_front();
        if !jobs.is_empty() {
            self.0.push_back((lane, jobs));
        }
        job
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
        let (mut orders, mut waiting, mut stop) = (Vec::new(), Waiting::default(), false);
        loop {
            let is_idle = waiting.0.is_empty();
            if !stop && (is_idle || !inbox.is_empty()) {
                stop = inbox.blocking_recv_many(&mut orders, WAITING_JOBS) == 0;
            } else if is_idle {
                break;
            }
            let mut checkpoint = false;
            for order in orders.drain(..) {
                match order {
                    Order::Write(lane, job) => waiting.push(lane, job),
                    Order::Checkpoint => checkpoint = true,
                    Order::Stop => stop = true,
                }
            }
            self.write(&mut waiting);
            if checkpoint
                || self
                    .wal
                    .metadata()
                    .is_ok_and(|wal| wal.len() > MAX_WAL_BYTES)
            {
                self.empty_wal();
            }
        }
        self.empty_wal();
        // `stop` returns when the inbox is dropped, which must come after this.
        drop(self);
    }

    /// If it fails, the WAL stays as it is until the next try.
    fn empty_wal(&self) {
        let _ = (self.connection).pragma_update(None, "wal_checkpoint", "TRUNCATE");
    }

    fn write(&mut self, waiting: &mut Waiting) {
        let (changes, mut jobs) = (self.connection.total_changes(), Vec::new());
        let commit = self.transact(waiting, &mut jobs);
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

    /// Moves the jobs that share the transaction's fate from `waiting` to `taken`.
    fn transact(
        &self,
        waiting: &mut Waiting,
        taken: &mut Vec<Box<dyn Job>>,
    ) -> Result<Vec<AfterCommit>> {
        let db = Db(&self.connection);
        let mut effects = Vec::new();
        db.command("BEGIN IMMEDIATE")
            .inspect_err(|_| taken.extend(&mut *waiting))?;
        let began = Instant::now();
        for job in waiting {
            let job = taken.push_mut(job);
            db.command("SAVEPOINT job")?;
            let tx = Tx::new(&self.connection, &self.feed);
            match job.run(&tx) {
                Ok(()) => effects.extend(tx.into_effects()),
                // On a full disk SQLite may undo the whole transaction.
                Err(error) if self.connection.is_autocommit() => return Err(error),
                Err(_) => db.command("ROLLBACK TO job")?,
            }
            db.command("RELEASE job")?;
            if began.elapsed() > LONGEST_BATCH {
                break;
            }
        }
        db.command("COMMIT")?;
        Ok(effects)
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use crate::store::Store;

    #[tokio::test]
    async fn a_job_does_not_wait_for_the_queue_of_another_lane() {
        let directory = tempfile::tempdir().unwrap();
        let (store, _) = Store::open(directory.path()).unwrap();
        let order = std::sync::Arc::new(Mutex::new(Vec::new()));
        let (release, released) = std::sync::mpsc::channel();
        let blocker = store.write(move |_| Ok(released.recv()));
        let write = |tenant: &'static str| {
            let order = order.clone();
            let job = store.write(move |_| {
                order.lock().push(tenant);
                Ok(())
            });
            store.lanes(&tenant.into()).requests.carry(job)
        };
        let flood = futures_util::future::join_all((0..20).map(|_| write("flood")));
        let _ = tokio::join!(biased; blocker, flood, write("other"), async { release.send(()) });
        let place = order.lock().iter().position(|&tenant| tenant == "other");
        assert!(place.is_some_and(|place| place <= 1), "{:?}", order.lock());
    }
}
