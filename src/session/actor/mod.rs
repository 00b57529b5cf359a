//! A session's task. Each round it does what is due, commits, and waits for one thing to happen.
//!
//! Nothing reaches the agent or the tenant before what led to it is on disk. While a commit is
//! failing, the agent is not read and no turn starts, but requests are still answered.

mod agent;
mod asks;
mod bookkeeping;
mod compaction;
mod deadlines;
mod progress;
mod requests;

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::time::Instant;

pub use requests::{Message, Reply, Send, Switch};

use super::Session;
use super::board::Seat;
use super::journal::Journal;
use super::output::Output;
use super::pool::Idle;
use super::prepare::Prepared;
use super::process::Process;
use super::turns::{Ending, Turn, Turns};
use crate::agent::Event;
use crate::protocol::session::ContextUse;
use crate::protocol::{Result, TurnId};
use crate::store;

const WAITING_MESSAGES: usize = 32;
const RETRY_COMMIT: Duration = Duration::from_millis(250);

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
    session.sessions.tasks.spawn(async move {
        let served = async { Actor::load(own.clone()).await?.run(inbox).await };
        if let Err(error) = served.await {
            tracing::error!(session = %own.id, %error, "the session's task failed");
        }
    });
    mailbox
}

/// Why the session wants its agent.
#[derive(Clone, PartialEq)]
enum Need {
    Turn(TurnId),
    Compaction,
    Attachment,
}

/// The current turn, as the board and the store know it.
struct Started {
    id: TurnId,
    model: String,
    at: Instant,
    /// The last pending context that its prompt carries.
    context_upto: Option<i64>,
    /// Set once the agent has been told to stop.
    kill_at: Option<Instant>,
}

struct Actor {
    session: Session,
    turns: Turns,
    started: Option<Started>,
    stored_current: Option<TurnId>,
    journal: Journal,
    /// To start once the journal is committed.
    follow_ups: Vec<BoxFuture<'static, ()>>,
    output: Output,
    /// Notices that came between turns wait for the next.
    notices: Vec<String>,
    model: String,
    context_use: ContextUse,
    terminated: bool,
    process: Process,
    /// How the running turn ends when the process, which is being stopped, is gone.
    last_words: Option<Ending>,
    /// A lost conversation is being started afresh, which is tried once.
    rebuilding: bool,
    preparing: Option<(Need, BoxFuture<'static, Result<Prepared>>)>,
    asks: asks::Asks,
    compaction: Option<compaction::Compaction>,
    attachment: Option<deadlines::Attachment>,
    last_heard: Instant,
    stop_by: Option<Instant>,
    seat: Seat,
    idle: Option<Idle>,
}

impl Actor {
    async fn load(session: Session) -> Result<Box<Self>> {
        let (host, log) = (session.host(), session.log);
        host.swept.cancelled().await;
        let (state, open) = host
            .store
            .read(move |db| Ok((db.session_state(log)?, db.open_turns(log)?)))
            .await?;
        let why = match host.store.is_restored() {
            true => {
                "the device was restored from a backup, and this turn may have run since it was made"
            }
            false => "the daemon stopped while this turn was running",
        };
        let (turns, cut) = Turns::restore(open, state.current_turn.as_ref(), why);
        let mut actor = Box::new(Self {
            turns,
            started: None,
            stored_current: state.current_turn.clone(),
            journal: Journal::new(session.record.clone()),
            follow_ups: Vec::new(),
            output: Output::default(),
            notices: Vec::new(),
            model: state.model,
            context_use: state.context_use,
            terminated: state.ended,
            process: Process::Absent,
            last_words: None,
            rebuilding: false,
            preparing: None,
            asks: asks::Asks::default(),
            compaction: None,
            attachment: None,
            last_heard: Instant::now(),
            stop_by: None,
            seat: session
                .sessions
                .board
                .seat(session.tenant.name.clone(), session.id.clone()),
            idle: None,
            session,
        });
        actor.record(cut, None);
        Ok(actor)
    }

    async fn run(mut self: Box<Self>, mut inbox: mpsc::Receiver<Message>) -> Result<()> {
        let mut events = Vec::new();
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
                Some(RETRY_COMMIT)
            } else {
                is_done.then_some(LINGER)
            };
            let woke_by_itself = self.wait(&mut inbox, &mut events, stalled, patience).await;
            if is_done && woke_by_itself && self.park(&inbox) {
                return Ok(());
            }
        }
    }

    /// Handles one thing. True if that was only the passing of time.
    async fn wait(
        &mut self,
        inbox: &mut mpsc::Receiver<Message>,
        events: &mut Vec<Event>,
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
        let due = self.next_deadline(is_silence).into_iter();
        let due = due
            .chain(patience.map(|patience| Instant::now() + patience))
            .min();
        let evicted = self.idle.as_ref().map(|idle| idle.evicted.clone());
        let mut timed_out = false;
        tokio::select! {
            biased;
            Some(message) = inbox.recv() => self.serve(message).await,
            () = sessions.host.shutdown.cancelled(), if self.stop_by.is_none() => self.begin_shutdown(),
            (ask, outcome) = self.asks.next(), if !stalled => self.settle_ask(ask, outcome),
            () = when(due.map(tokio::time::sleep_until)) => timed_out = true,
            prepared = when(self.preparing.as_mut().map(|(_, work)| work)), if !stalled => {
                self.prepared(prepared).await;
            }
            digest = when(self.compaction.as_mut().and_then(|job| job.digest.as_mut())) => {
                self.digested(digest).await;
            }
            news = self.process.news(reading, events) => self.hear(news, events).await,
            () = when(evicted.as_ref().map(|token| token.cancelled())) => self.evict(),
            () = tenant.outbox_has_room(), if held_up => {}
            () = tenant.active(), if !tenant.is_active() && self.turns.is_busy() => {}
        }
        if !is_silence {
            self.last_heard = Instant::now();
        }
        if timed_out {
            self.meet_deadlines();
        }
        timed_out
    }

    fn is_at_rest(&self) -> bool {
        let has_work = match self.stop_by {
            Some(_) => self.turns.current().is_some(),
            None => self.turns.is_busy() || self.compaction.is_some() || self.attachment.is_some(),
        };
        !has_work && self.process.is_absent()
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

    async fn commit(&mut self) -> Result<()> {
        self.publish_state();
        self.journal.commit(self.session.host()).await?;
        self.follow_ups
            .drain(..)
            .for_each(|work| drop(tokio::spawn(work)));
        Ok(())
    }
}

/// Never returns for `None`.
async fn when<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
