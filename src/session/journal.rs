//! What a session has to store. It is committed as one, and kept for another try if that fails.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::changes::{Tracked, untracked_notice};
use crate::protocol::input::AgentCommand;
use crate::protocol::session::{ContextItem, ContextUse, Role};
use crate::protocol::stream::{Body, Event, Origin};
use crate::protocol::usage::QuotaWindow;
use crate::protocol::{Code, Result, Time, TurnId, fit};
use crate::store::{
    CheckpointRow, Decider, Entry, PendingTask, QuotaWait, SessionRecord, Snapshot, Spending,
    Store, TurnRecord, Tx,
};
use crate::sys::rpc;

/// The transcript keeps this much of the input of a turn that never began.
const UNSENT_INPUT_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub enum Change {
    Entries(Vec<Entry>),
    /// Copies the turn's input into the transcript.
    Announce(TurnRecord),
    /// The same for a turn that ends in the queue. A whole queue may end in one commit.
    AnnounceUnsent(TurnRecord),
    Unsolicited(TurnRecord),
    Current(Option<TurnId>),
    Dispatched(TurnId, bool),
    QuotaWait(TurnId, QuotaWait),
    /// How many daemons count as having died while they prepared the turn.
    Deaths(TurnId, u32),
    Ended(TurnRecord, Box<Body>),
    Spending(Spending),
    Quota(Vec<QuotaWindow>),
    Commands(Vec<AgentCommand>),
    SnapshotBefore(TurnId, Snapshot),
    /// The tree, and the paths that changed. None if there is no snapshot.
    SnapshotAfter(Option<(String, Vec<String>)>),
    NativeId(Option<String>),
    Shared,
    ContextAdded(Vec<ContextItem>),
    /// The pending context up to this id has reached the agent.
    ContextDelivered(i64),
    ContextUse(ContextUse),
    /// The history that stands for the transcript up to this position.
    Digest(String, i64),
    Decider(Decider),
    PendingTask(PendingTask),
    Attached,
    Terminated,
}

pub struct Journal {
    session: Arc<SessionRecord>,
    /// When this daemon started, which names it.
    daemon: Time,
    changes: Vec<Change>,
    follow_ups: Vec<BoxFuture<'static, ()>>,
    /// What the store holds, or will, so that only a change is written.
    pub current_turn: Option<TurnId>,
    pub checkpoint: Option<String>,
}

impl Journal {
    pub fn new(session: Arc<SessionRecord>, daemon: Time) -> Self {
        Self {
            session,
            daemon,
            changes: Vec::new(),
            follow_ups: Vec::new(),
            current_turn: None,
            checkpoint: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.follow_ups.is_empty()
    }

    pub fn set_current_turn(&mut self, turn: Option<&TurnId>) {
        if self.current_turn.as_ref() != turn {
            self.current_turn = turn.cloned();
            self.push(Change::Current(turn.cloned()));
        }
    }

    pub fn after_commit(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.follow_ups.push(Box::pin(work));
    }

    pub fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    pub fn record(&mut self, turn: Option<&TurnRecord>, body: &Body) {
        let entry = entry(&self.session, turn, body);
        match self.changes.last_mut() {
            Some(Change::Entries(entries)) => entries.push(entry),
            _ => self.push(Change::Entries(vec![entry])),
        }
    }

    /// The place of the terminal event of a turn that has ended since the last commit.
    pub fn end_of(&self, turn: Option<&TurnId>) -> Option<usize> {
        self.changes.iter().position(|change| {
            matches!(change, Change::Ended(ended, _) if turn.is_none_or(|id| ended.id == *id))
        })
    }

    /// Adds what a turn changed to its terminal event, or says ahead of it why that is not known.
    pub fn complete_end(&mut self, at: usize, tracked: Result<Tracked>) {
        let Some(Change::Ended(turn, body)) = self.changes.get_mut(at) else {
            return;
        };
        let ahead = match tracked {
            Ok(Tracked {
                tree,
                paths,
                counts,
            }) => {
                if let Body::Result { changes, .. } | Body::Error { changes, .. } = &mut **body {
                    *changes = Some(counts);
                }
                vec![Change::SnapshotAfter(Some((tree, paths)))]
            }
            Err(why) => {
                let notice = entry(&self.session, Some(turn), &notice(untracked_notice(&why)));
                vec![Change::SnapshotAfter(None), Change::Entries(vec![notice])]
            }
        };
        self.changes.splice(at..at, ahead);
    }

    pub fn has_snapshot_after(&self) -> bool {
        (self.changes.iter()).any(|change| matches!(change, Change::SnapshotAfter(_)))
    }

    /// Stores the changes together with the checkpoint that they lead to.
    pub async fn commit(&mut self, store: &Store, checkpoint: Option<CheckpointRow>) -> Result<()> {
        let changes = Arc::new(std::mem::take(&mut self.changes));
        let (batch, session, daemon) =
            (Arc::clone(&changes), Arc::clone(&self.session), self.daemon);
        let write = move |tx: &Tx| {
            (batch.iter()).try_for_each(|change| change.apply(tx, &session, daemon))?;
            tx.set_checkpoint(session.log, checkpoint.as_ref())?;
            Ok(checkpoint.map(|row| row.state))
        };
        let stored = store.write(write).await;
        self.checkpoint = stored.inspect_err(|_| self.changes = Arc::unwrap_or_clone(changes))?;
        (self.follow_ups.drain(..)).for_each(|work| drop(tokio::spawn(work)));
        Ok(())
    }
}

impl Change {
    pub fn apply(&self, tx: &Tx, session: &SessionRecord, daemon: Time) -> Result<()> {
        let log = session.log;
        match self {
            Self::Entries(entries) => tx.append(log, entries).map(drop),
            Self::Announce(turn) | Self::AnnounceUnsent(turn) => {
                let request = tx.turn_request(log, &turn.id)?.unwrap_or_default();
                let attachments: Vec<_> = (request.attachments.iter())
                    .map(|file| file.name.clone())
                    .collect();
                let mut text = request.into_text();
                if matches!(self, Self::AnnounceUnsent(_)) {
                    fit::cut(&mut text, UNSENT_INPUT_BYTES);
                }
                let name = attachments.first().filter(|_| text.trim().is_empty());
                tx.offer_title(log, name.unwrap_or(&text))?;
                let input = Body::Input { text, attachments };
                tx.append(log, [entry(session, Some(turn), &input)])
                    .map(drop)
            }
            Self::Unsolicited(turn) => tx.insert_turn(log, turn, None),
            Self::Current(turn) => tx.set_current_turn(log, turn.as_ref()),
            Self::Dispatched(turn, dispatched) => {
                tx.mark_overlap(session)?;
                tx.set_dispatched(log, turn, *dispatched)
            }
            Self::QuotaWait(turn, wait) => tx.set_quota_wait(log, turn, wait),
            Self::Deaths(turn, count) => tx.set_deaths(log, turn, *count),
            Self::Ended(turn, body) => {
                let pos = tx.append(log, [entry(session, Some(turn), body)])?;
                tx.end_turn(log, &turn.id, pos)
            }
            Self::Spending(spending) => tx.add_spending(session, spending),
            Self::Quota(windows) => tx.set_provider_quota(session, windows),
            Self::Commands(commands) => tx.set_commands(log, commands),
            Self::SnapshotBefore(turn, before) => tx.add_snapshot(session, turn, before),
            Self::SnapshotAfter(Some((tree, paths))) => tx.close_snapshot(log, tree, paths),
            Self::SnapshotAfter(None) => tx.drop_open_snapshot(log),
            Self::NativeId(id) => tx.set_native_id(log, id.as_deref()),
            Self::Shared => tx.share_conversation(log),
            Self::ContextAdded(items) => match tx.add_context(log, items) {
                Err(full) if full.code == Code::LimitReached => {
                    let notice = notice(format!("Context for the agent was dropped: {full}."));
                    tx.append(log, [entry(session, None, &notice)]).map(drop)
                }
                added => added,
            },
            Self::ContextDelivered(upto) => {
                let pending = tx.pending_context(log)?.into_iter();
                let delivered = pending.filter(|(id, _)| id <= upto).map(|(_, item)| {
                    let (speaker, text) = (item.role, item.content);
                    entry(session, None, &Body::Context { speaker, text })
                });
                tx.append(log, delivered)?;
                tx.drop_context(log, *upto)
            }
            Self::ContextUse(context) => tx.set_context_use(log, context),
            Self::Digest(history, upto) => tx.set_digest(log, history, *upto),
            Self::Decider(decider) => tx.set_decider(&session.tenant, *decider),
            Self::PendingTask(pending) => tx.add_pending_task(log, pending),
            Self::Attached => tx.touch_session(log, daemon),
            Self::Terminated => tx.end_session(log),
        }
    }
}

pub fn notice(text: String) -> Body {
    Body::Message {
        role: Role::System,
        text,
        delta: false,
    }
}

/// Serialises an event, once. Outside a turn nothing is sent.
fn entry(session: &SessionRecord, turn: Option<&TurnRecord>, body: &Body) -> Entry {
    let node = session.purpose.node.as_ref();
    let source = turn.and_then(|turn| turn.source);
    let json = rpc::to_json(&Event {
        session_id: &session.id,
        turn_id: turn.map(|turn| &turn.id),
        origin: source.map(|_| Origin::Unsolicited),
        source,
        at: Time::now(),
        workflow_id: node.map(|node| &*node.workflow_id),
        node_id: node.map(|node| &*node.node_id),
        role: node
            .filter(|_| !matches!(body, Body::Message { .. }))
            .and_then(|node| node.role.as_deref()),
        body,
        is_final: body.ending().is_some(),
    });
    match turn.zip(body.sent_from()) {
        Some((turn, lowest)) if turn.verbosity >= lowest => Entry::sent(body.kind(), json),
        _ => Entry::local(body.kind(), json),
    }
}
