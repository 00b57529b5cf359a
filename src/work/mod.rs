//! Work of many turns. One [`engine`] drives its three kinds: the owner's plans, workflows and
//! scheduled runs.

mod engine;
pub mod plan;
mod schedule;
mod workflow;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;

pub use engine::{Services, Strikes};
pub use schedule::branch_about;

use crate::protocol::Result;
use crate::store::Tx;
use plan::{Notify, Plans};
use schedule::Schedules;
use workflow::Workflows;

#[derive(Clone)]
pub struct Work {
    pub plans: Plans,
    pub workflows: Workflows,
    pub schedules: Schedules,
    services: Arc<Services>,
}

impl Work {
    /// `transcripts` is the directory for those of scheduled runs.
    pub fn new(services: Services, notify: Notify, transcripts: PathBuf) -> Self {
        let services = Arc::new(services);
        let engine = engine::Engine::new(Arc::clone(&services));
        let workflows = Workflows::new(engine.sibling());
        Self {
            plans: Plans::new(engine.sibling(), Arc::clone(&notify)),
            schedules: Schedules::new(engine, workflows.clone(), notify, transcripts),
            workflows,
            services,
        }
    }

    /// Takes up what an earlier daemon left, and starts the cron clock. Sessions recover first.
    ///
    /// Work with no state cannot go on, and only reports how it ended: that of release 0.1, which
    /// stored none, and that of a restored backup, which may have gone further than its state says.
    pub async fn recover(&self) -> Result<()> {
        let Services {
            store, sessions, ..
        } = &*self.services;
        let is_restored = store.is_restored();
        let orphans = store.read(move |db| match is_restored || !db.has_work_states()? {
            true => db.open_managed_sessions(),
            false => Ok(Vec::new()),
        });
        let orphans = orphans.await?;
        join_all(orphans.iter().map(|id| engine::close(sessions, id))).await;

        let this = self.clone();
        let take_up = move |tx: &Tx| {
            if is_restored {
                tx.delete_work_states()?;
            }
            this.plans.recover(tx, is_restored)?;
            this.workflows.recover(tx)?;
            this.schedules.recover(tx, is_restored)
        };
        let taken_up = store.write_until_done(take_up).await;
        self.schedules.start_clock().await.and(taken_up)
    }
}
