//! Remembers whose a repository's config is. The owner's credentials go only to remotes that the
//! owner chose, and a tenant can write the config of a repository that it makes. All of it blocks.
//!
//! The record is an empty file for each path, so that `phonond sandbox` can keep it too.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::config::policy::Policy;
use crate::protocol::Result;
use crate::sys::exact;
use crate::workspace::disk::{failure, folder_name};

/// Whether a tenant may have chosen the remotes in this git directory.
pub fn is_tenants(policy: &Policy, git_dir: &Path) -> bool {
    // The config at the top of a writable directory is guarded. One that lies deeper is not.
    let mut places = git_dir.ancestors().skip(2).chain([git_dir]);
    places.any(|path| fs::exists(record(policy, path)).unwrap_or(true))
}

pub fn mark_as_tenants(policy: &Policy, path: &Path) -> Result<()> {
    let record = record(policy, path);
    if record.exists() {
        return Ok(());
    }
    let made = record.parent().map_or(Ok(()), fs::create_dir_all);
    let made = made.and_then(|()| File::create(&record)?.sync_all());
    made.map_err(|error| failure("the record of a repository", &error))
}

/// What to mark when a sandbox makes `dir` writable.
pub(super) fn opened_with(dir: &Path) -> Vec<PathBuf> {
    let git_dir = dir.join(".git");
    match exact::file(&git_dir.join("config")) {
        Ok(_) => vec![dir.into()],
        Err(_) => vec![git_dir, dir.into()],
    }
}

fn record(policy: &Policy, path: &Path) -> PathBuf {
    let records = policy.data_dir().join("sandboxes/written");
    records.join(folder_name(path))
}
