//! Stores where the session stands with its agent in every commit, and takes that up again.
//!
//! A checkpoint must open in later releases: a new field needs `#[serde(default)]`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::Actor;
use super::asks::{Ask, Asks};
use super::compaction::Compaction;
use super::life::{Life, Stop};
use crate::agent::{self, DriverState};
use crate::protocol::Result;
use crate::session::Session;
use crate::session::journal::Journal;
use crate::session::live::{Facts, Live};
use crate::session::output::{MAX_REPLY_BYTES, Output};
use crate::session::turns::{Ending, Turns};
use crate::store::{CheckpointRow, TurnRecord};
use crate::sys::process::{Child, KEEPER_GONE};
use crate::sys::rpc::to_json;

/// Written with a borrowed `Output`, and read with its own.
#[derive(Serialize, Deserialize)]
struct Checkpoint<O> {
    agent: Agent,
    turns: Turns,
    output: O,
    asks: Vec<Arc<Ask>>,
    is_compacting: bool,
}

#[derive(Serialize, Deserialize)]
enum Agent {
    Live(Facts, DriverState),
    Stopping(Stop),
}

impl Actor {
    /// Stores all that has happened, and only then lets the agent have what follows from it.
    pub(super) async fn commit(&mut self) -> Result<()> {
        self.publish_state();
        // A checkpoint is whole only when every event of its driver has been followed.
        while self.follow_events().await {
            self.publish_state();
        }
        self.track_ended_turn().await;
        let state = self.checkpoint().map(|checkpoint| to_json(&checkpoint));
        let mut conversation = self.life.live().map(|live| &mut live.conversation);
        let awaits_release = conversation.as_ref().is_some_and(|it| it.awaits_release());
        if self.journal.is_empty() && state == self.journal.checkpoint && !awaits_release {
            return Ok(());
        }
        let position = conversation
            .as_mut()
            .and_then(|it| it.child())
            .map(Child::position);
        let row = state.map(|state| CheckpointRow {
            state,
            position: to_json(&position),
        });
        self.journal
            .commit(&self.session.services().store, row)
            .await?;
        conversation.into_iter().for_each(|it| it.release());
        Ok(())
    }

    fn checkpoint(&self) -> Option<Checkpoint<&Output>> {
        let agent = match &self.life {
            _ if self.is_terminated => return None,
            Life::Absent | Life::Starting(_) => return None,
            Life::Idle(live, _) | Life::Working(live) => {
                Agent::Live(live.facts.clone(), live.conversation.state()?)
            }
            Life::Stopping(stop, _) => Agent::Stopping(stop.clone()),
        };
        Some(Checkpoint {
            agent,
            turns: self.turns.checkpoint(),
            output: &self.output,
            asks: self.asks.open(),
            is_compacting: self.is_compacting(),
        })
    }

    pub(super) async fn load(session: Session) -> Result<Box<Self>> {
        let (services, log) = (Arc::clone(session.services()), session.log);
        services.swept.cancelled().await;
        let read = move |db: &crate::store::Db| {
            Ok((
                db.session_state(log)?,
                db.open_turns(log)?,
                db.checkpoint(log)?,
            ))
        };
        let (state, open, row) = services.store.read(read).await?;
        let mut actor = Box::new(Self {
            turns: Turns::default(),
            life: Life::Absent,
            journal: Journal::new(session.record.clone(), services.started_at),
            output: Output::default(),
            asks: Asks::default(),
            model: state.model,
            context_use: state.context_use,
            is_terminated: state.ended,
            preparing: None,
            compaction: None,
            keep_open: None,
            awaiting_launch: Vec::new(),
            suspect: None,
            stop_by: None,
            share: (session.sessions.quotas).share(session.tenant.name.clone(), session.id.clone()),
            session,
        });
        if state.ended {
            services.launcher.end(&actor.session.id).await;
        }
        let checkpoint = row.as_ref().and_then(|row| {
            let unreadable = |error: &_| tracing::error!(%error, "a checkpoint cannot be read");
            let checkpoint = serde_json::from_str(&row.state)
                .inspect_err(unreadable)
                .ok()?;
            Some((checkpoint, serde_json::from_str(&row.position).ok()?))
        });
        let (checkpoint, position) = checkpoint.unzip();
        let child = services
            .launcher
            .claim(&actor.session.id, position.flatten())
            .await;
        if let Some(checkpoint) = checkpoint {
            actor.resume(checkpoint, child).await;
        }
        actor.journal.checkpoint = row.map(|row| row.state);
        let why = match services.store.is_restored() {
            true => {
                "the device was restored from a backup, and this turn may have run since it was made"
            }
            false => "the daemon stopped while this turn was running",
        };
        let waits = |turn: &TurnRecord| turn.quota_wait.is_some_and(|it| it.until > services.now());
        let begun = open.iter().find(|(turn, _)| {
            turn.quota_wait.is_some() || state.current_turn.as_ref() == Some(&turn.id)
        });
        let in_preparation = begun.filter(|(turn, dispatched)| {
            !dispatched && !waits(turn) && state.current_turn.as_ref() == Some(&turn.id)
        });
        let in_preparation = in_preparation.map(|(turn, _)| turn.id.clone());
        let has_spoken = begun.filter(|(turn, _)| turn.quota_wait.is_some());
        let has_spoken =
            (actor.turns.running().map(|turn| &turn.id)).or(has_spoken.map(|(turn, _)| &turn.id));
        if let Some(turn) = has_spoken.cloned() {
            let read = move |db: &crate::store::Db| db.whole_reply(log, &turn, MAX_REPLY_BYTES);
            actor.output.restore_reply(services.store.read(read).await?);
        }
        let cut = actor.turns.restore(open, state.current_turn.as_ref(), why);
        actor.journal.current_turn = state.current_turn;
        actor.record(cut, None);
        if let Some(turn) = in_preparation {
            actor.suspect(turn).await?;
        }
        Ok(actor)
    }

    async fn resume(&mut self, checkpoint: Checkpoint<Output>, child: Option<Child>) {
        (self.turns, self.output) = (checkpoint.turns, checkpoint.output);
        (checkpoint.asks.into_iter()).for_each(|ask| self.asks.wait(&self.session, ask));
        // Its caller went with the link, but the agent takes no prompt until it is done.
        self.compaction =
            (checkpoint.is_compacting).then(|| Compaction::with_agent(oneshot::channel().0));
        let lost = |why: String| Stop {
            ending: Ending::failed(why),
            ..Stop::spare()
        };
        let stop = match (checkpoint.agent, child) {
            (Agent::Stopping(stop), _) => stop,
            (Agent::Live(..), None) => lost(KEEPER_GONE.into()),
            (Agent::Live(mut facts, driver), Some(child)) => {
                match agent::reattach(facts.kind, &driver, child).await {
                    Ok(conversation) => {
                        // If it has exited meanwhile, that is no sign that it cannot be launched.
                        facts.is_used = true;
                        self.share.show_tasks(&facts.background_tasks);
                        self.life = Life::Working(Box::new(Live::new(conversation, facts)));
                        return;
                    }
                    Err(error) => lost(error.to_string()),
                }
            }
        };
        self.life.stop(stop, &self.session);
    }
}
