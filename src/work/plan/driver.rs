//! Takes a run's turns, one after another, until it waits at a gate or has ended.

use super::state::{Outcome, Work};
use super::{Plans, StoredRun, emit};
use crate::host::Receipt;
use crate::protocol::chat::Tool;
use crate::protocol::plan::Event;
use crate::protocol::session::{Role, SendParams};
use crate::protocol::stream::{Body, TurnStatus};
use crate::protocol::{Code, Error, Result};
use crate::session::Session;
use crate::store::{LogId, RETRY_WHEN_FULL, is_disk_trouble};

impl Plans {
    /// A shutdown leaves the run as it is stored, and the next daemon reads how its turn ended.
    pub(super) fn drive(&self, run: StoredRun) {
        let (this, id) = (self.clone(), run.id.clone());
        self.host.tasks.spawn(async move {
            let driving = this.host.shutdown.run_until_cancelled(this.take_turns(run));
            if let Some(Err(error)) = driving.await {
                tracing::error!(run = %id, %error, "a run is stuck until the daemon restarts");
            }
        });
    }

    async fn take_turns(&self, mut run: StoredRun) -> Result<()> {
        while let Some(work) = run.state.work() {
            let (outcome, end_pos) = match self.take_turn(&run, &work).await {
                Ok((outcome, end_pos)) => (outcome, Some(end_pos)),
                Err(_) if self.host.shutdown.is_cancelled() => return Ok(()),
                Err(error) if is_disk_trouble(&error) => {
                    tokio::time::sleep(RETRY_WHEN_FULL).await;
                    continue;
                }
                Err(error) => (Outcome::Failed(error.message), None),
            };
            let (this, id, log) = (self.clone(), run.id.clone(), run.log);
            let stored = self.host.store.write_until_done(move |tx| {
                if let Some(pos) = end_pos {
                    tx.set_relayed_upto(log, pos)?;
                }
                this.change(tx, &id, |run| Ok(run.end_turn(&work.turn, outcome.clone())))
            });
            (run, _) = stored.await?.map_err(Error::internal)?;
        }
        if run.state.has_ended() {
            self.settle(&run).await?;
        }
        Ok(())
    }

    /// Sends the turn unless an earlier daemon has. Gives how it ended, and where in the transcript.
    async fn take_turn(&self, run: &StoredRun, work: &Work) -> Result<(Outcome, i64)> {
        let session = self.sessions.get(&run.session).await?;
        let (transcript, turn) = (session.log, work.turn.clone());
        let was_sent = self
            .host
            .store
            .read(move |db| db.has_turn(transcript, &turn))
            .await?;
        if !was_sent {
            let params = SendParams {
                turn_id: Some(work.turn.clone()),
                read_only: work.is_planning,
                ..SendParams::new(session.id.clone(), work.prompt.clone())
            };
            session.send(params, Receipt::default()).await?;
        }
        let end_pos = self.relay(run.log, &session, work).await?;
        let end = session.wait(&work.turn).await?;
        let failure = if was_sent {
            Outcome::Cut
        } else {
            Outcome::Failed
        };
        let outcome = match end.status {
            TurnStatus::Completed => Outcome::Replied(end.text),
            TurnStatus::Interrupted => failure("the turn was interrupted".into()),
            TurnStatus::Aborted => failure("a tool call was refused".into()),
            TurnStatus::Failed | TurnStatus::Timeout => failure(end.text),
        };
        Ok((outcome, end_pos))
    }

    /// Copies what the run's stream shows of a turn into its log, and gives the position of the
    /// turn's end. The stored position stays short of that until the run has moved on.
    async fn relay(&self, log: LogId, session: &Session, work: &Work) -> Result<i64> {
        let store = &self.host.store;
        let mut read_upto = store.read(move |db| db.relayed_upto(log)).await?;
        let mut turn = store.follow(session.log, read_upto).only(work.turn.clone());
        while let Some(entries) = turn.next().await? {
            read_upto = entries.last().map_or(read_upto, |last| last.pos);
            let events: Vec<_> = entries
                .into_iter()
                .filter_map(|entry| Some((entry.pos, shown(entry.body, work)?)))
                .collect();
            let Some(&(pos, _)) = events.last() else {
                continue;
            };
            let copied = store.write_until_done(move |tx| {
                if tx.set_relayed_upto(log, pos)? {
                    events
                        .iter()
                        .try_for_each(|(_, event)| emit(tx, log, event))?;
                }
                Ok(())
            });
            copied.await?;
        }
        Ok(read_upto)
    }

    /// Ends the session of a run that has ended. That interrupts its turn, and refuses any other.
    pub(super) async fn settle(&self, run: &StoredRun) -> Result<()> {
        match self.sessions.get(&run.session).await {
            Ok(session) => drop(session.terminate(false).await?),
            Err(error) if error.code == Code::SessionNotFound => {}
            Err(error) => return Err(error),
        }
        let log = run.log;
        self.host
            .store
            .write(move |tx| tx.settle_plan_run(log))
            .await
    }
}

fn shown(body: Body, work: &Work) -> Option<Event> {
    match body {
        Body::Message {
            role: Role::Assistant,
            text,
            ..
        } if work.is_planning => Some(Event::PlanToken { text }),
        approval @ Body::Approval { .. } => Tool::from_entry(approval).map(Event::Tool),
        _ => None,
    }
}
