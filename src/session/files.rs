//! Each open session's directory in the data directory, for its attachments and snapshots.

use std::path::PathBuf;

use super::{Services, Session, Sessions};
use crate::protocol::Result;
use crate::store::LogId;

impl Services {
    fn session_directories(&self) -> PathBuf {
        self.config().data_dir.join("sessions")
    }

    fn directory_of(&self, session: LogId) -> PathBuf {
        self.session_directories().join(session.0.to_string())
    }

    /// What cannot be deleted now is left to the next `delete_stale_files`.
    pub(super) async fn delete_files_of(&self, session: LogId) {
        let _ = tokio::fs::remove_dir_all(self.directory_of(session)).await;
    }
}

impl Session {
    pub(super) fn attachments_dir(&self) -> PathBuf {
        self.services().directory_of(self.log).join("attachments")
    }

    pub(super) fn snapshots_dir(&self) -> PathBuf {
        self.services().directory_of(self.log).join("snapshots")
    }
}

impl Sessions {
    /// Deletes the directories of sessions that have ended, which a crash may have left.
    pub async fn delete_stale_files(&self) -> Result<()> {
        let services = &self.services;
        let Ok(mut entries) = tokio::fs::read_dir(services.session_directories()).await else {
            return Ok(());
        };
        while let Ok(Some(entry)) = entries.next_entry().await {
            let Ok(session) = entry.file_name().to_string_lossy().parse().map(LogId) else {
                continue;
            };
            if !services
                .store
                .read(move |db| db.is_open_session(session))
                .await?
            {
                services.delete_files_of(session).await;
            }
        }
        Ok(())
    }
}
