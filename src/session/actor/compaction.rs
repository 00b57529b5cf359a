//! A compression in progress. It is no turn, but sends wait behind it.

use futures_util::future::BoxFuture;

use super::{Actor, Reply};
use crate::agent::Command;
use crate::protocol::session::Compaction as Figures;
use crate::protocol::{Error, Result};
use crate::session::compress::{self, Digest, Strategy};
use crate::session::journal::Change;

pub(super) struct Compaction {
    reply: Reply<Figures>,
    /// The work of a custom compression.
    pub digest: Option<BoxFuture<'static, Result<Digest>>>,
    is_with_agent: bool,
}

impl Compaction {
    pub fn with_agent(reply: Reply<Figures>) -> Self {
        Self {
            reply,
            digest: None,
            is_with_agent: true,
        }
    }

    pub fn needs_agent(&self) -> bool {
        self.digest.is_none() && !self.is_with_agent
    }
}

impl Actor {
    pub(super) fn begin_compaction(&mut self, strategy: Option<Strategy>, reply: Reply<Figures>) {
        if let Err(refusal) = self.check_idle() {
            return drop(reply.send(Err(refusal)));
        }
        let digest = strategy.map(|strategy| {
            Box::pin(compress::digest(
                self.session.clone(),
                strategy,
                self.model.clone(),
            )) as BoxFuture<_>
        });
        self.journal.push(Change::Attached);
        self.compaction = Some(Compaction {
            reply,
            digest,
            is_with_agent: false,
        });
    }

    /// Whether the agent is compacting at our request.
    pub(super) fn is_compacting(&self) -> bool {
        self.compaction
            .as_ref()
            .is_some_and(|job| job.is_with_agent)
    }

    pub(super) fn compact_natively(&mut self) {
        match (self.life.live(), &mut self.compaction) {
            (Some(live), Some(compaction)) if live.facts.remembers => {
                (live.facts.is_used, compaction.is_with_agent) = (true, true);
                live.conversation.send(Command::Compact);
                live.last_event = tokio::time::Instant::now();
            }
            // The conversation is empty.
            _ => self.end_compaction(Ok(Figures::default())),
        }
    }

    /// Also for a compaction that the agent chose to make.
    pub(super) fn compacted(&mut self, outcome: Result<Figures, String>) {
        if let Ok(figures) = &outcome {
            self.count_compaction(figures);
        }
        if self.is_compacting() {
            let failed = |why| Error::internal(format!("the agent could not compress: {why}"));
            self.end_compaction(outcome.map_err(failed));
        }
    }

    pub(super) fn digested(&mut self, digest: Result<Digest>) {
        let outcome = digest.and_then(
            |Digest {
                 history,
                 upto,
                 compaction,
             }| {
                if self.turns.running().is_some() {
                    return Err(self.busy());
                }
                self.journal.push(Change::Digest(history.0, upto));
                self.retire_agent();
                self.count_compaction(&compaction);
                Ok(compaction)
            },
        );
        self.end_compaction(outcome);
    }

    fn count_compaction(&mut self, figures: &Figures) {
        self.context_use.compactions += 1;
        self.journal
            .push(Change::ContextUse(self.context_use.clone()));
        self.note_context_use(figures.tokens_after, None);
    }

    pub(super) fn end_compaction(&mut self, outcome: Result<Figures>) {
        if let Some(compaction) = self.compaction.take() {
            self.journal
                .after_commit(async { drop(compaction.reply.send(outcome)) });
        }
    }
}
