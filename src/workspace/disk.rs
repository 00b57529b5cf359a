//! What all work on files shares: running off the runtime, and turning bytes and errors into replies.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io;
use std::path::Path;

use cap_std::fs::Metadata;

use crate::protocol::file::Kind;
use crate::protocol::{Code, Error, Result, Time, fit};
use crate::sys::exact;

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Sorts out whose fault an I/O error is.
pub fn failure(path: impl Display, error: &io::Error) -> Error {
    use io::ErrorKind::*;
    let is_loop = error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error());
    let code = match error.kind() {
        NotFound | AlreadyExists | NotADirectory | IsADirectory | InvalidInput
        | InvalidFilename => Code::InvalidParams,
        _ if is_loop => Code::InvalidParams,
        // No system call said so: it is how the directory handle refuses an escape.
        PermissionDenied if error.raw_os_error().is_none() => Code::PolicyDenied,
        StorageFull | QuotaExceeded => Code::DeviceQuotaExceeded,
        _ => Code::Internal,
    };
    code.because(format!("{path}: {error}"))
}

/// Bytes as text that fits `budget`, and whether it had to be cut. If the bytes were `cut` short
/// already, a character that lost its end there is dropped.
pub fn fitted_text(bytes: &[u8], cut: bool, budget: usize) -> (String, bool) {
    let tail = bytes.utf8_chunks().last().filter(|_| cut);
    let whole = bytes.len() - tail.map_or(0, |chunk| chunk.invalid().len());
    let text = String::from_utf8_lossy(&bytes[..whole]);
    let fitting = fit::prefix(&text, budget);
    (fitting.to_owned(), cut || fitting.len() < text.len())
}

/// Deletes a directory and what it holds, or a symlink, if it is there. No link may lead to it. Blocks.
pub fn delete_tree(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    match exact::directory(parent).and_then(|parent| parent.remove_dir_all(name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Undoes the filling of a directory that was empty if it `was_there`. Blocks.
pub fn empty_tree(path: &Path, was_there: bool) -> io::Result<()> {
    if !was_there {
        return delete_tree(path);
    }
    let directory = exact::make_directory(path)?;
    directory.entries()?.try_for_each(|entry| match entry? {
        entry if entry.file_type()?.is_dir() => directory.remove_dir_all(entry.file_name()),
        entry => entry.remove_file(),
    })
}

/// What is not there is None. Any other failure, such as running out of descriptors, stays one.
pub fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match outcome {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// What cannot be looked into is taken to hold something.
pub async fn is_occupied(directory: &Path) -> bool {
    match tokio::fs::read_dir(directory).await {
        Ok(mut names) => !matches!(names.next_entry().await, Ok(None)),
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    }
}

/// A short name that stands for `name`, and is safe as one step of a path.
pub fn folder_name(name: impl AsRef<OsStr>) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, name.as_ref().as_encoded_bytes());
    hex::encode(&digest.as_ref()[..8])
}

pub fn kind_of(metadata: &Metadata) -> Kind {
    match metadata.file_type() {
        kind if kind.is_file() => Kind::File,
        kind if kind.is_dir() => Kind::Directory,
        kind if kind.is_symlink() => Kind::Symlink,
        _ => Kind::Other,
    }
}

pub fn modified_at(metadata: &Metadata) -> Option<Time> {
    let instant = jiff::Timestamp::try_from(metadata.modified().ok()?.into_std());
    instant.ok().map(Time::from)
}

/// What cannot be looked at is taken to be there.
pub async fn exists(path: &Path) -> bool {
    tokio::fs::try_exists(path).await.unwrap_or(true)
}
