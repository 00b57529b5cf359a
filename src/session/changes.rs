//! What a session's turns did to the files of its project, and undoing it.

use std::time::Duration;

use super::Session;
use super::actor::Message;
use crate::protocol::changes::{ChangeCounts, ChangedFile, ChangesResponse, UndoResponse};
use crate::protocol::session::{ContextItem, Role};
use crate::protocol::{Code, Error, Result, TurnId, fit};
use crate::store::{Snapshot, TurnChanges};
use crate::sys::rpc::to_json;
use crate::workspace::Snapshots;

const DEADLINE: Duration = Duration::from_secs(10);
const NAMES_TOLD_BYTES: usize = 8000;

/// A turn's snapshot at its end, and how that differs from the one at its start.
pub struct Tracked {
    pub tree: String,
    pub paths: Vec<String>,
    pub counts: ChangeCounts,
}

pub fn untracked_notice(why: &Error) -> String {
    format!("This turn's changes are not tracked: {why}.")
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::internal(format!("a snapshot took longer than {DEADLINE:?}"));
    tokio::time::timeout(DEADLINE, work).await.map_err(late)?
}

impl Session {
    /// None outside a git repository.
    async fn snapshots(&self) -> Result<Option<Snapshots<'_>>> {
        let dir = self.workdir().await?.dir;
        self.services()
            .workspace
            .snapshots(&self.tenant.caller(), &dir, self.snapshots_dir())
            .await
    }

    async fn required_snapshots(&self) -> Result<Snapshots<'_>> {
        let none = || Error::invalid("changes are tracked only in a git repository");
        self.snapshots().await?.ok_or_else(none)
    }

    pub(super) async fn snapshot_before(&self) -> Result<Option<Snapshot>> {
        in_time(async {
            match self.snapshots().await? {
                Some(snapshots) => snapshots.take().await.map(Some),
                None => Ok(None),
            }
        })
        .await
    }

    pub(super) async fn snapshot_after(&self, before: &Snapshot) -> Result<Tracked> {
        in_time(async {
            let snapshots = self.required_snapshots().await?;
            let after = snapshots.take().await?;
            let (paths, counts) = snapshots.compare(before, &after).await?;
            Ok(Tracked {
                tree: after.tree,
                paths,
                counts,
            })
        })
        .await
    }

    /// None only for a whole session that has no tracked turn yet.
    async fn stored_changes(&self, turn: Option<TurnId>) -> Result<Option<TurnChanges>> {
        if !self.record.tracks_changes {
            return Err(Error::invalid(
                "the session was created without trackChanges",
            ));
        }
        let session = self.clone();
        let read = self.services().store.read(move |db| {
            if !db.is_open_session(session.log)? {
                return Err(session.terminated());
            }
            let changes = db.changes(session.log, turn.as_ref())?;
            let Some(turn) = turn.filter(|_| changes.is_none()) else {
                return Ok(changes);
            };
            Err(match db.turn_ending(session.log, &turn)? {
                Some(_) => {
                    Error::invalid(format!("the changes of the turn {turn} were not tracked"))
                }
                None => Code::SessionBusy.because(format!("the turn {turn} has not ended")),
            })
        });
        read.await
    }

    pub async fn changes(&self, turn: Option<TurnId>) -> Result<ChangesResponse> {
        let Some(changes) = self.stored_changes(turn).await? else {
            return Ok(ChangesResponse::default());
        };
        let snapshots = self.required_snapshots().await?;
        snapshots.show(&self.tenant.caller(), &changes).await
    }

    pub async fn undo(&self, turn: TurnId) -> Result<UndoResponse> {
        let mut files = self.ask(|reply| Message::Undo(turn, reply)).await?;
        fit::keep_fitting(&mut files, self.tenant.limits().payload_bytes());
        Ok(UndoResponse { files })
    }

    /// The session's task calls this, so that no turn starts meanwhile.
    pub(super) async fn restore_files(&self, turn: TurnId) -> Result<Vec<ChangedFile>> {
        match self.stored_changes(Some(turn)).await? {
            Some(changes) => self.required_snapshots().await?.undo(&changes).await,
            None => Ok(Vec::new()),
        }
    }
}

/// What the agent is told of an undo.
pub fn undone(files: &[ChangedFile]) -> ContextItem {
    let mut paths: Vec<_> = files.iter().map(|file| &file.path).collect();
    let rest = match fit::keep_fitting(&mut paths, NAMES_TOLD_BYTES) {
        true => ", and more",
        false => "",
    };
    ContextItem {
        role: Role::User,
        content: format!(
            "I undid the changes of one of your turns. These files are as they were before it: {}{rest}",
            to_json(&paths)
        ),
    }
}
