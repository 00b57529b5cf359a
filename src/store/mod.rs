//! All SQL. One thread writes, committing whatever is waiting as one synced transaction; a few
//! connections read.

mod audit;
mod backup;
mod chats;
mod checkpoints;
mod columns;
mod connection;
mod conversations;
mod directives;
mod directory;
mod feed;
mod follow;
mod holdings;
mod lane;
mod logs;
mod notifications;
mod outbox;
mod plans;
mod predecessor;
mod project_list;
mod projects;
mod readers;
mod receipt;
mod requests;
mod retention;
mod rules;
mod schedules;
mod schema;
mod session_list;
mod sessions;
mod skills;
mod snapshots;
mod tenants;
mod transcript;
mod turns;
mod usage;
mod variables;
mod work;
mod workflows;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

pub use checkpoints::CheckpointRow;
pub(crate) use columns::text_column;
pub use columns::{Json, Word};
pub use connection::{Db, Tx};
pub use conversations::ConversationRecord;
pub use directives::{PendingTask, Task};
pub use directory::{Inspection, OpenError, amend, backup, check_room, inspect, is_locked};
pub use feed::{LogWatch, Outbox};
pub use follow::{Follower, TurnEntry};
pub use holdings::Holding;
pub use logs::{Entry, LogId, LogKind, Stored};
pub use outbox::{Delivery, LogHead, Sent};
pub use plans::PlanRunRow;
pub use predecessor::{OldProject, Predecessor};
pub use projects::{Occupant, Placed, ProjectRow, WorktreeRow};
pub use receipt::Receipt;
pub use requests::{RequestKey, RequestState};
pub use schedules::RunRow;
pub use session_list::{SessionFilter, SessionOrder};
pub use sessions::{Audience, Purpose, SessionRecord};
pub use skills::SkillRow;
pub use snapshots::{Snapshot, TurnChanges};
pub use tenants::{Binding, Decider};
pub use transcript::Side;
pub use turns::{AttachedFile, QuotaWait, TurnRecord, TurnRequest};
pub use usage::{Days, Spending};
pub use variables::{VariableKey, VariableRow, VariableUse};
pub use workflows::WorkflowRow;

use crate::protocol::{Code, Error, Result, TenantName};
use feed::Feed;
use readers::Readers;
use writer::Writer;

pub const RETRY_WHEN_FULL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    writer: Writer,
    readers: Arc<Readers>,
    lanes: lane::Lanes,
    headrooms: holdings::Headrooms,
    feed: Arc<Feed>,
    /// The last event that an earlier run of the daemon stored.
    inherited_upto: i64,
    is_restored: bool,
    _lock: std::fs::File,
}

impl Store {
    /// Takes the data directory for this process, and gives its secret key. Blocks.
    pub fn open(data_dir: &Path) -> Result<(Self, [u8; 32]), OpenError> {
        let lock = directory::lock(data_dir)?;
        let file = directory::database(data_dir);
        let (mut connection, key) = directory::open(data_dir)?;
        let unusable = |error| OpenError::unusable(&file, error);
        let is_restored = backup::restore(&mut connection, data_dir).map_err(unusable)?;
        let inherited_upto = Db(&connection).newest_pos().map_err(unusable)?;
        let feed = Arc::<Feed>::default();
        let writer = Writer::start(connection, &file, Arc::clone(&feed)).map_err(unusable)?;
        let shared = Shared {
            writer,
            readers: Readers::new(file),
            lanes: Default::default(),
            headrooms: Default::default(),
            feed,
            inherited_upto,
            is_restored,
            _lock: lock,
        };
        Ok((Self(Arc::new(shared)), key))
    }

    /// Whether this is the first start on a backup.
    pub fn is_restored(&self) -> bool {
        self.0.is_restored
    }

    /// Runs `job` atomically, and returns once it is on disk.
    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.writer.submit(self.0.lanes.current(), job).await
    }

    /// For what must not be lost: while the disk is full, waits for room.
    pub async fn write_until_done<T: Send + 'static>(
        &self,
        job: impl Fn(&Tx) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let job = Arc::new(job);
        loop {
            let attempt = Arc::clone(&job);
            match self.write(move |tx| attempt(tx)).await {
                Err(error) if is_disk_trouble(&error) => tokio::time::sleep(RETRY_WHEN_FULL).await,
                outcome => return outcome,
            }
        }
    }

    /// Runs `query` on one snapshot of the database.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let query = move |db: &Db| drop(reply.send(query(db)));
        self.on_snapshot(Box::new(query)).await?;
        outcome.await.map_err(|_| Error::shutting_down())?
    }

    /// The permit is kept until the caller runs again, so reads cannot outpace the runtime.
    async fn on_snapshot(&self, query: Box<dyn FnOnce(&Db) + Send>) -> Result<()> {
        let lane = self.0.lanes.current();
        let _permit = lane.reads.acquire().await;
        self.0.readers.on_snapshot(query).await
    }

    /// Call it before reading, so that no entry can slip between the two.
    pub fn watch(&self, log: LogId) -> LogWatch {
        self.0.feed.watch(log)
    }

    pub fn outbox(&self, tenant: &TenantName) -> Arc<Outbox> {
        self.0.feed.outbox(tenant)
    }

    /// Finishes the writes that are waiting, and folds the WAL into the database file.
    pub async fn close(&self) {
        self.0.readers.close_idle();
        self.0.writer.stop().await;
    }
}

/// Whether a write may work later just as it is.
pub fn is_disk_trouble(error: &Error) -> bool {
    error.code == Code::DiskUnwritable
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseBusy, DiskFull, SystemIoFailure};
        match error.sqlite_error_code() {
            Some(DiskFull | SystemIoFailure | DatabaseBusy) => Code::DiskUnwritable
                .because(format!("the device's disk is full or failing: {error}")),
            _ => Self::internal(format!("database error: {error}")),
        }
    }
}
