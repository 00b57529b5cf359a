//! How work that goes on by itself is started and stopped: a workflow, or a scheduled run.

use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZeroU64;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::host::Host;
use crate::protocol::stream::TurnStatus;
use crate::protocol::{Result, TurnId};
use crate::session::{Session, TurnEnd};
use crate::store::Tx;

/// The error of work that the daemon's end, orderly or not, did not let finish.
pub const CUT_OFF: &str = "the daemon stopped before it finished";

#[derive(Clone)]
pub enum Stop {
    Cancelled(Option<String>),
    TimedOut(Duration),
}

/// Work is asked to stop, never dropped, so that it can end its turns and say how it ended.
#[derive(Default)]
pub struct Control {
    why: OnceLock<Stop>,
    stopped: CancellationToken,
    ended: CancellationToken,
}

impl Control {
    /// The first reason given stands.
    pub fn stop(&self, why: Stop) {
        let _ = self.why.set(why);
        self.stopped.cancel();
    }

    pub fn why_stopped(&self) -> Option<&Stop> {
        self.why.get()
    }

    pub async fn stopped(&self) {
        self.stopped.cancelled().await;
    }

    /// Returns once the ending is stored.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Whether nothing new may start, because of a stop or because the daemon is stopping.
    pub fn is_halted(&self, host: &Host) -> bool {
        self.stopped.is_cancelled() || host.shutdown.is_cancelled()
    }

    /// Drops `wait`, and gives nothing, once the work is halted.
    pub async fn unless_halted<T>(&self, host: &Host, wait: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.stopped() => None,
            () = host.shutdown.cancelled() => None,
            outcome = wait => Some(outcome),
        }
    }

    /// Runs `work` to its end, and asks it to stop when `limit` has passed.
    pub async fn limit<T>(&self, limit: Option<Duration>, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        tokio::select! {
            outcome = &mut work => return outcome,
            limit = elapsed(limit) => self.stop(Stop::TimedOut(limit)),
        }
        work.await
    }
}

/// Never returns without a limit.
pub async fn elapsed(limit: Option<Duration>) -> Duration {
    let Some(limit) = limit else {
        return std::future::pending().await;
    };
    tokio::time::sleep(limit).await;
    limit
}

pub fn seconds(limit: Option<NonZeroU64>) -> Option<Duration> {
    limit.map(|seconds| Duration::from_secs(seconds.get()))
}

/// Waits for the end of a turn, which it cancels if `stop` gives a reason first.
pub async fn see_through(
    session: &Session,
    turn: &TurnId,
    stop: impl Future<Output = String>,
) -> Result<TurnEnd> {
    tokio::select! {
        biased;
        end = session.wait(turn) => return end,
        reason = stop => session.cancel_turn(turn, Some(reason)).await?,
    };
    session.wait(turn).await
}

/// Terminates a session that has done its work. If that fails, the next start does it.
pub async fn dismiss(session: Session) {
    if let Err(error) = session.terminate(false).await {
        tracing::warn!(session = %session.id, %error, "cannot terminate a session");
    }
}

/// Why a turn does not count as a success.
pub fn failure(end: &TurnEnd) -> Option<String> {
    match end.status {
        TurnStatus::Completed => None,
        TurnStatus::Interrupted => Some("the turn was interrupted".into()),
        TurnStatus::Aborted => Some("the turn was aborted by the verdict on a tool call".into()),
        TurnStatus::Failed | TurnStatus::Timeout => Some(end.text.clone()),
    }
}

/// The work that has a task in this daemon.
pub struct Live<Id> {
    controls: Arc<Mutex<HashMap<Id, Arc<Control>>>>,
    runtime: Handle,
}

impl<Id: Clone + Eq + Hash + Send + 'static> Live<Id> {
    pub fn new() -> Self {
        Self {
            controls: Arc::default(),
            runtime: Handle::current(),
        }
    }

    pub fn get(&self, id: &Id) -> Option<Arc<Control>> {
        self.controls.lock().get(id).cloned()
    }

    /// Spawns `work` under `id` if `tx` commits. So whatever is stored as running has a task, even
    /// if the caller is gone by then.
    pub fn spawn(
        &self,
        tx: &Tx,
        host: &Host,
        (id, control): (Id, Arc<Control>),
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let controls = Arc::clone(&self.controls);
        let entry = (Arc::clone(&controls), id.clone(), Arc::clone(&control));
        tx.on_commit(move || drop(entry.0.lock().insert(entry.1, entry.2)));
        self.after_commit(tx, host, async move {
            let _ended = control.ended.drop_guard_ref();
            work.await;
            // A resume may have taken the id already.
            let mut controls = controls.lock();
            if controls
                .get(&id)
                .is_some_and(|newest| Arc::ptr_eq(newest, &control))
            {
                controls.remove(&id);
            }
        });
    }

    /// Spawns a task that shutdown waits for, if `tx` commits.
    pub fn after_commit(
        &self,
        tx: &Tx,
        host: &Host,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let (tasks, runtime) = (host.tasks.clone(), self.runtime.clone());
        tx.on_commit(move || drop(tasks.spawn_on(task, &runtime)));
    }
}
