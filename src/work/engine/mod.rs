//! The driver of all stored work.
//!
//! A piece of work is a stored state and plain logic. An [`Input`] moves the state, in one
//! transaction with the events that report the move, and the state's [`Agenda`] says what it waits
//! for next. The engine keeps one task going for each [`Action`] of the latest agenda, and commits
//! what comes of each as the next input. It remembers nothing else, so a new daemon that reads the
//! same state goes on with the same actions.

mod action;
mod quota;
mod strikes;
mod turn;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub use action::{
    Action, Agenda, Driven, INTERRUPTED_BY_RESTART, Input, NewSession, TurnReply, TurnResult,
};
pub use strikes::Strikes;

use crate::protocol::{Code, Error, Result, SessionId, TenantName, Time};
use crate::session::Sessions;
use crate::store::{LogId, RETRY_WHEN_FULL, Receipt, Store, Tx};
use crate::tenant::Tenant;
use crate::workspace::Workspace;
use quota::Admission;
use strikes::{GIVEN_UP, MAX_STRIKES};
use turn::{Signals, Turn};

/// Timers stand still while the machine sleeps, so the wall clock is read again this often.
const LONGEST_NAP: Duration = Duration::from_secs(20);

pub type FindTenant = Box<dyn Fn(&TenantName) -> Arc<Tenant> + Send + Sync>;

/// What work is handed by the rest of the daemon.
pub struct Services {
    pub store: Store,
    pub sessions: Sessions,
    pub workspace: Workspace,
    pub strikes: Strikes,
    pub tenant: FindTenant,
    pub clock: fn() -> Time,
    pub started_at: Time,
    /// Stops the engine. The next daemon reads how the turns that were running ended.
    pub shutdown: CancellationToken,
    pub tasks: TaskTracker,
}

impl Services {
    pub fn now(&self) -> Time {
        (self.clock)()
    }

    pub async fn sleep_until(&self, due: Time) {
        while let Some(nap) = nap(due, self.now()) {
            tokio::time::sleep(nap).await;
        }
    }
}

/// How long to wait before looking at the clock again, or nothing once `due` has come.
pub fn nap(due: Time, now: Time) -> Option<Duration> {
    (now < due).then(|| due.since(now).min(LONGEST_NAP))
}

/// Drives the work of one kind.
pub struct Engine<W: Driven> {
    pub services: Arc<Services>,
    admission: Arc<Admission>,
    runtime: Handle,
    /// The latest agenda of all work that has one.
    agendas: Mutex<HashMap<LogId, watch::Sender<Agenda<W::Task>>>>,
}

impl<W: Driven> Engine<W> {
    pub fn new(services: Arc<Services>) -> Arc<Self> {
        Arc::new(Self {
            admission: Arc::new(Admission::new(services.sessions.clone())),
            services,
            runtime: Handle::current(),
            agendas: Mutex::default(),
        })
    }

    /// The engine for another kind. Its turns stand in the same queue for a quota.
    pub fn sibling<Other: Driven>(&self) -> Arc<Engine<Other>> {
        Arc::new(Engine {
            services: Arc::clone(&self.services),
            admission: Arc::clone(&self.admission),
            runtime: self.runtime.clone(),
            agendas: Mutex::default(),
        })
    }

    /// Sets new or recovered work going, once `tx` has committed and its request is answered.
    pub fn start(self: &Arc<Self>, tx: &Tx, work: W, receipt: Receipt) {
        let this = Arc::clone(self);
        let lane = self.services.store.lanes(&work.tenant().name).work;
        let task = async move {
            receipt.replied().await;
            this.commit(&Arc::new(work), Input::Tick).await
        };
        self.after_commit(tx, lane.carry(task));
    }

    /// Moves the work by one input.
    pub fn step(self: &Arc<Self>, tx: &Tx, work: &Arc<W>, input: Input<W::Report>) -> Result<()> {
        let agenda = work.apply(tx, input, self.services.now())?;
        self.follow(tx, work, agenda);
        Ok(())
    }

    /// Makes `agenda` the work's, if `tx` commits. The writer runs these in the order of the
    /// commits, so an older agenda never replaces a newer one.
    pub fn follow(self: &Arc<Self>, tx: &Tx, work: &Arc<W>, agenda: Agenda<W::Task>) {
        let (this, work) = (Arc::clone(self), Arc::clone(work));
        tx.on_commit(move || {
            let mut agendas = this.agendas.lock();
            if agenda.is_empty() {
                agendas.remove(&work.log());
            } else if let Some(latest) = agendas.get(&work.log()) {
                latest.send_replace(agenda);
            } else {
                let (latest, changes) = watch::channel(agenda);
                agendas.insert(work.log(), latest);
                this.spawn(Arc::clone(&this).drive(work, changes));
            }
        });
    }

    /// Returns once the work has nothing on its agenda.
    pub async fn idle(&self, log: LogId) -> Result<()> {
        let changes = self.agendas.lock().get(&log).map(watch::Sender::subscribe);
        let Some(mut changes) = changes else {
            return Ok(());
        };
        let emptied = async { while changes.changed().await.is_ok() {} };
        let emptied = self.services.shutdown.run_until_cancelled(emptied).await;
        emptied.ok_or_else(Error::shutting_down)
    }

    pub fn after_commit(
        self: &Arc<Self>,
        tx: &Tx,
        task: impl Future<Output = Result<()>> + Send + 'static,
    ) {
        let this = Arc::clone(self);
        tx.on_commit(move || this.spawn(task));
    }

    /// Runs a task until the daemon stops.
    pub fn spawn(&self, task: impl Future<Output = Result<()>> + Send + 'static) {
        let task = until_shutdown(self.services.shutdown.clone(), Box::pin(task));
        self.services.tasks.spawn_on(task, &self.runtime);
    }

    async fn commit(self: &Arc<Self>, work: &Arc<W>, input: Input<W::Report>) -> Result<()> {
        let (this, work) = (Arc::clone(self), Arc::clone(work));
        let step = move |tx: &Tx| {
            let step = |strikes| match strikes / MAX_STRIKES {
                0 => this.step(tx, &work, input.clone()),
                1 => this
                    .step(tx, &work, Input::Cancel(Some(GIVEN_UP.into())))
                    .and_then(|()| this.step(tx, &work, input.harmless())),
                _ => Err(Error::internal(
                    "the daemon died even while it cancelled this work",
                )),
            };
            this.services
                .strikes
                .during(work.log(), &input.name(), step)
        };
        self.services.store.write_until_done(step).await
    }

    async fn drive(
        self: Arc<Self>,
        work: Arc<W>,
        mut changes: watch::Receiver<Agenda<W::Task>>,
    ) -> Result<()> {
        let mut running = BTreeMap::new();
        loop {
            let agenda = changes.borrow_and_update().clone();
            running.retain(|action, _| agenda.contains(action));
            for action in &agenda {
                let (signals, task) = running
                    .entry(action.clone())
                    .or_insert_with(|| (Signals::default(), None));
                if let Action::Turn(_, turn) = action {
                    signals.update(turn, &agenda);
                }
                task.get_or_insert_with(|| {
                    let (this, work) = (Arc::clone(&self), Arc::clone(&work));
                    let lane = self.services.store.lanes(&work.tenant().name).work;
                    let task = this.perform(work, action.clone(), signals.clone());
                    let task = Box::pin(lane.carry(task));
                    let task = until_shutdown(self.services.shutdown.clone(), task);
                    AbortOnDropHandle::new(tokio::spawn(task))
                });
            }
            if changes.changed().await.is_err() {
                return Ok(());
            }
        }
    }

    async fn perform(
        self: Arc<Self>,
        work: Arc<W>,
        action: Action<W::Task>,
        signals: Signals,
    ) -> Result<()> {
        let input = match action {
            Action::Turn(session, id) => {
                let turn = Turn {
                    services: &self.services,
                    admission: &self.admission,
                    work: &work,
                    session_id: session,
                    id: id.clone(),
                    signals,
                };
                let started = |log| self.commit(&work, Input::TurnStarted(id.clone(), log));
                let result = turn.run(started).await;
                // A refusal may be the shutdown's doing, and the next daemon can send the turn.
                if self.services.shutdown.is_cancelled() {
                    return Ok(());
                }
                Input::TurnEnded(id, result)
            }
            Action::Withdraw(_) | Action::Interrupt(_) => return Ok(()),
            Action::Close(session) => {
                close(&self.services.sessions, &session).await;
                Input::Closed(session)
            }
            // The logic reads the clock again, which may have been set back meanwhile.
            Action::Timer(due) => loop {
                self.services.sleep_until(due).await;
                self.commit(&work, Input::Tick).await?;
                tokio::time::sleep(LONGEST_NAP).await;
            },
            Action::Task(task) => Input::Report(work.perform(task).await?),
        };
        self.commit(&work, input).await
    }
}

async fn until_shutdown(
    shutdown: CancellationToken,
    task: futures_util::future::BoxFuture<'static, Result<()>>,
) {
    if let Some(Err(error)) = shutdown.run_until_cancelled(task).await {
        tracing::error!(%error, "stored work is stuck until the daemon restarts");
    }
}

/// Terminates a session, if it was ever opened. A failure does not keep its work from ending.
pub async fn close(sessions: &Sessions, id: &SessionId) {
    while let Err(error) = async { sessions.get(id).await?.terminate(false).await }.await {
        match error.code {
            Code::DiskUnwritable => tokio::time::sleep(RETRY_WHEN_FULL).await,
            Code::SessionNotFound => return,
            _ => return tracing::warn!(session = %id, %error, "cannot terminate a session"),
        }
    }
}
