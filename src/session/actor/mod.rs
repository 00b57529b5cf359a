//! A session's task. Each round it does what is due, commits, and waits for one thing to happen.
//!
//! Nothing reaches the agent or the tenant before what led to it is on disk. While a commit is
//! failing, the agent is not read and no turn starts, but requests are still answered.

mod asks;
mod changes;
mod checkpoint;
mod compaction;
mod crash_loop;
mod deadlines;
mod events;
mod life;
mod progress;
mod publish;
mod quota_wait;
mod requests;

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

pub use requests::{Message, Reply, Send, Switch};

use super::Session;
use super::journal::Journal;
use super::output::Output;
use super::prepare::Prepared;
use super::quotas::Share;
use super::turns::{Turn, Turns};
use crate::protocol::session::ContextUse;
use crate::protocol::{Result, TurnId};
use crate::store;
use life::Life;

const WAITING_MESSAGES: usize = 32;

/// A task with no agent and no work ends after this long, and is started again when needed.
const LINGER: Duration = Duration::from_millis(250);

/// Starts the session's task if it has none.
pub fn mailbox(session: &Session) -> mpsc::Sender<Message> {
    let mut mailboxes = session.sessions.mailboxes.lock();
    if let Some(mailbox) = mailboxes
        .get(&session.id)
        .filter(|mailbox| !mailbox.is_closed())
    {
        return mailbox.clone();
    }
    let (mailbox, inbox) = mpsc::channel(WAITING_MESSAGES);
    mailboxes.insert(session.id.clone(), mailbox.clone());
    let own = session.clone();
    let lane = session.services().store.lanes(&session.tenant.name).work;
    session.sessions.tasks.spawn(lane.carry(async move {
        let served = async { Actor::load(own.clone()).await?.run(inbox).await };
        if let Err(error) = served.await {
            tracing::error!(session = %own.id, %error, "the session's task failed");
        }
    }));
    mailbox
}

/// Why the session wants its agent.
#[derive(Clone, PartialEq)]
enum Need {
    Turn(TurnId),
    Compaction,
    /// Only that it is up.
    Process,
}

struct Actor {
    session: Session,
    turns: Turns,
    life: Life,
    journal: Journal,
    output: Output,
    asks: asks::Asks,
    /// For the next turn.
    model: String,
    context_use: ContextUse,
    is_terminated: bool,
    preparing: Option<(Need, BoxFuture<'static, Result<Prepared>>)>,
    compaction: Option<compaction::Compaction>,
    keep_open: Option<deadlines::KeepOpen>,
    /// Callers that wait until the agent is up.
    awaiting_launch: Vec<Reply<()>>,
    suspect: Option<crash_loop::Suspect>,
    /// Set at shutdown: when a running turn is interrupted.
    stop_by: Option<Instant>,
    share: Share,
}

impl Actor {
    async fn run(mut self: Box<Self>, mut inbox: mpsc::Receiver<Message>) -> Result<()> {
        // The first message comes before any work: it may be that none is to run.
        if let Some(message) = inbox.recv().await {
            self.serve(message).await;
        }
        loop {
            let stalled = match self.advance().await {
                Ok(()) => false,
                Err(error) if store::is_disk_trouble(&error) => true,
                Err(error) => return Err(error),
            };
            let is_done = !stalled && self.is_at_rest();
            if is_done && self.stop_by.is_some() {
                return Ok(());
            }
            let patience = if stalled {
                Some(store::RETRY_WHEN_FULL)
            } else {
                is_done.then_some(LINGER)
            };
            let woke_by_itself = self.wait(&mut inbox, stalled, patience).await;
            if is_done && woke_by_itself && self.park(&inbox) {
                return Ok(());
            }
        }
    }

    /// Handles one thing. True if that was only the passing of time.
    async fn wait(
        &mut self,
        inbox: &mut mpsc::Receiver<Message>,
        stalled: bool,
        patience: Option<Duration>,
    ) -> bool {
        let Session {
            tenant, sessions, ..
        } = self.session.clone();
        // A turn that is being stopped is read in any case, so that it can end.
        let is_stopping = self.turns.current().is_some_and(Turn::is_stopping);
        let held_up = tenant.outbox_is_full() && !is_stopping;
        let reading = !stalled && !held_up;
        let is_silence = reading && self.asks.is_empty();
        let patience = patience.map(|patience| Instant::now() + patience);
        let due = self.next_deadline().into_iter().chain(patience).min();
        let silent_at = self.silent_at().filter(|_| is_silence);
        let mut timed_out = false;
        tokio::select! {
            biased;
            Some(message) = inbox.recv() => self.serve(message).await,
            () = sessions.services.shutdown.cancelled(), if self.stop_by.is_none() => self.begin_shutdown(),
            (ask, answer) = self.asks.next(), if !stalled => self.settle_ask(&ask, answer),
            () = when(due.map(sleep_until)) => timed_out = true,
            prepared = when(self.preparing.as_mut().map(|(_, work)| work)), if !stalled => {
                self.prepared(prepared);
            }
            digest = when(self.compaction.as_mut().and_then(|job| job.digest.as_mut())) => {
                self.digested(digest);
            }
            step = self.life.next(reading) => self.follow_step(step).await,
            () = when(silent_at.map(deadlines::silence_until)) => self.time_out(),
            () = tenant.outbox_has_room(), if held_up => {}
            () = tenant.active(), if !tenant.is_active() && self.turns.is_busy() => {}
        }
        if let Some(live) = self.life.live().filter(|_| !is_silence) {
            live.last_event = Instant::now();
        }
        if timed_out {
            self.meet_deadlines();
        }
        timed_out
    }

    fn is_at_rest(&self) -> bool {
        let has_work = match self.stop_by {
            Some(_) => self.turns.current().is_some(),
            None => {
                self.turns.is_busy()
                    || self.compaction.is_some()
                    || self.keep_open.is_some()
                    || !self.awaiting_launch.is_empty()
            }
        };
        !has_work && self.life.is_absent()
    }

    /// Gives up the mailbox, unless a message is in it or on its way.
    fn park(&self, inbox: &mpsc::Receiver<Message>) -> bool {
        let mut mailboxes = self.session.sessions.mailboxes.lock();
        let is_unused = inbox.sender_strong_count() == 1 && inbox.is_empty();
        if is_unused {
            mailboxes.remove(&self.session.id);
        }
        is_unused
    }
}

/// Never returns for `None`.
async fn when<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
