//! What a session has to store. It is committed as one, and kept for another try if that fails.

use std::sync::Arc;

use crate::host::Host;
use crate::protocol::session::{ContextItem, ContextUse};
use crate::protocol::stream::{Body, Event, Origin};
use crate::protocol::{Result, Time, TurnId};
use crate::store::{Entry, Errand, SessionRecord, TurnRecord, Tx};
use crate::sys::rpc;

#[derive(Clone)]
pub enum Change {
    Entries(Vec<Entry>),
    /// Copies the turn's input into the transcript.
    Announce(TurnRecord),
    Unsolicited(TurnRecord),
    Current(Option<TurnId>),
    Dispatched(TurnId, bool),
    Ended(TurnId, Entry),
    NativeId(Option<String>),
    ContextAdded(Vec<ContextItem>),
    /// The pending context up to this id has reached the agent.
    ContextDelivered(i64),
    ContextUse(ContextUse),
    Errand(Errand),
    Attached,
    Terminated,
}

pub struct Journal {
    session: Arc<SessionRecord>,
    changes: Vec<Change>,
}

impl Journal {
    pub fn new(session: Arc<SessionRecord>) -> Self {
        Self {
            session,
            changes: Vec::new(),
        }
    }

    /// Takes back a dispatch that could not be committed, and so did not happen.
    pub fn forget_dispatch(&mut self, turn: &TurnId) {
        self.changes
            .retain(|change| !matches!(change, Change::Dispatched(id, true) if id == turn));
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

    pub fn end(&mut self, turn: &TurnRecord, body: &Body) {
        self.push(Change::Ended(
            turn.id.clone(),
            entry(&self.session, Some(turn), body),
        ));
    }

    pub async fn commit(&mut self, host: &Host) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let changes = Arc::new(std::mem::take(&mut self.changes));
        let (batch, session, run) = (
            Arc::clone(&changes),
            Arc::clone(&self.session),
            host.started_at,
        );
        let write = move |tx: &Tx| {
            batch
                .iter()
                .try_for_each(|change| change.apply(tx, &session, run))
        };
        let outcome = host.store.write(write).await;
        outcome.inspect_err(|_| self.changes = Arc::unwrap_or_clone(changes))
    }
}

impl Change {
    pub fn apply(&self, tx: &Tx, session: &SessionRecord, run: Time) -> Result<()> {
        let log = session.log;
        match self {
            Self::Entries(entries) => tx.append(log, entries).map(drop),
            Self::Announce(turn) => {
                let text = tx.turn_request(log, &turn.id)?.unwrap_or_default().input;
                tx.offer_title(log, &text)?;
                tx.append(log, [entry(session, Some(turn), &Body::Input { text })])
                    .map(drop)
            }
            Self::Unsolicited(turn) => tx.insert_turn(log, turn, None),
            Self::Current(turn) => tx.set_current_turn(log, turn.as_ref()),
            Self::Dispatched(turn, dispatched) => tx.set_dispatched(log, turn, *dispatched),
            Self::Ended(turn, entry) => tx.end_turn(log, turn, tx.append(log, [entry])?),
            Self::NativeId(id) => tx.set_native_id(log, id.as_deref()),
            Self::ContextAdded(items) => tx.add_context(log, items),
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
            Self::Errand(errand) => tx.add_errand(log, errand),
            Self::Attached => tx.touch_session(log, run),
            Self::Terminated => tx.end_session(log),
        }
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
