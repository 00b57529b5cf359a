//! Takes a tracked turn's last snapshot before its end is stored, and undoes a turn between turns.

use super::Actor;
use crate::protocol::changes::ChangedFile;
use crate::protocol::{Result, TurnId};
use crate::session::changes::undone;
use crate::session::journal::Change;

impl Actor {
    pub(super) async fn track_ended_turn(&mut self) {
        let is_due = self.session.record.tracks_changes
            && !self.is_terminated
            && self.journal.end_of(None).is_some()
            && !self.journal.has_snapshot_after();
        if !is_due {
            return;
        }
        let (store, log) = (&self.session.services().store, self.session.log);
        if let Ok(Some((turn, before))) = store.read(move |db| db.open_snapshot(log)).await
            && let Some(at) = self.journal.end_of(Some(&turn))
        {
            let tracked = Box::pin(self.session.snapshot_after(&before)).await;
            self.journal.complete_end(at, tracked);
        }
    }

    pub(super) async fn undo(&mut self, turn: TurnId) -> Result<Vec<ChangedFile>> {
        self.check_idle()?;
        self.commit().await?;
        let files = Box::pin(self.session.restore_files(turn)).await?;
        if !files.is_empty() {
            self.journal
                .push(Change::ContextAdded(vec![undone(&files)]));
        }
        // The files are back even if the disk has no room for this yet.
        let _ = self.commit().await;
        Ok(files)
    }
}
