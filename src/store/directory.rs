//! The data directory: its lock, its key, and access from outside the daemon. All of it blocks.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ring::rand::{SecureRandom, SystemRandom};
use rusqlite::Connection;

use super::{Binding, Db, Tx, schema};
use crate::protocol::{Error, Result};

const KEY_FILE: &str = "secret.key";
const LOCK_FILE: &str = "lock";
const LOCK_TRIES: usize = 100;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another phonond is already running on the data directory {}", .0.display())]
    Locked(PathBuf),
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error(
        "cannot use the database {}: {why}. It was left as it is. If it is damaged, restore a \
         backup, or move the whole data directory away to start afresh",
        file.display()
    )]
    Unusable { file: PathBuf, why: String },
    #[error("cannot use the database: {why}. The cause is that {full}")]
    Full { why: String, full: DiskFull },
    #[error(
        "the database {} is from a newer version of phonond (schema {found}; this one knows \
         {known}): upgrade phonond",
        file.display()
    )]
    Newer {
        file: PathBuf,
        found: i64,
        known: usize,
    },
}

impl OpenError {
    pub(super) fn unusable(file: &Path, why: impl ToString) -> Self {
        let (why, room) = (why.to_string(), file.parent().map_or(Ok(()), check_room));
        match room {
            Ok(()) => Self::Unusable {
                file: file.into(),
                why,
            },
            Err(full) => Self::Full { why, full },
        }
    }

    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        |source| Self::Io {
            path: path.into(),
            source,
        }
    }
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        Self::internal(error)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the disk under {} is full: free some space, and delete nothing in that directory", .0.display())]
pub struct DiskFull(PathBuf);

/// Tries a small write, which also meets a quota that the disk's own figures would not show.
pub fn check_room(data_dir: &Path) -> Result<(), DiskFull> {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let written =
        tempfile::tempfile_in(data_dir).and_then(|mut file| file.write_all(&[0; 64 << 10]));
    match written.map_err(|error| error.kind()) {
        Err(StorageFull | QuotaExceeded | FileTooLarge) => Err(DiskFull(data_dir.into())),
        _ => Ok(()),
    }
}

pub(super) fn database(data_dir: &Path) -> PathBuf {
    data_dir.join("phonond.db")
}

fn make_private(data_dir: &Path) -> Result<(), OpenError> {
    fs::create_dir_all(data_dir)
        .and_then(|()| fs::set_permissions(data_dir, Permissions::from_mode(0o700)))
        .map_err(OpenError::at(data_dir))
}

/// Held until the file is closed, which the system does however the process ends.
pub(super) fn lock(data_dir: &Path) -> Result<File, OpenError> {
    make_private(data_dir)?;
    let path = data_dir.join(LOCK_FILE);
    let file = File::create(&path).map_err(OpenError::at(&path))?;
    for _ in 0..LOCK_TRIES {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            // The holder may be no daemon, but a command in `is_locked`, or a child that the last
            // daemon was just starting.
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(error)) => return Err(OpenError::at(&path)(error)),
        }
    }
    Err(OpenError::Locked(data_dir.into()))
}

/// Whether a daemon runs on this directory.
pub fn is_locked(data_dir: &Path) -> bool {
    File::open(data_dir.join(LOCK_FILE))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// The key is made after the database, so a key with no database means that the database was lost.
fn has_database(data_dir: &Path) -> Result<bool, OpenError> {
    let file = database(data_dir);
    let present = file.metadata().is_ok_and(|file| file.len() > 0);
    if !present && data_dir.join(KEY_FILE).exists() {
        let why = "it is missing or empty, although this directory has been used";
        return Err(OpenError::unusable(&file, why));
    }
    Ok(present)
}

pub(super) fn open(data_dir: &Path) -> Result<(Connection, [u8; 32]), OpenError> {
    has_database(data_dir)?;
    let connection = schema::writer(&database(data_dir))?;
    let path = data_dir.join(KEY_FILE);
    let key = match fs::read(&path) {
        Ok(bytes) => bytes
            .try_into()
            .map_err(|_| io::Error::other("it is not 32 bytes long")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => new_key(data_dir, &path),
        Err(error) => Err(error),
    };
    Ok((connection, key.map_err(OpenError::at(&path))?))
}

fn new_key(data_dir: &Path, path: &Path) -> io::Result<[u8; 32]> {
    let mut key = [0; 32];
    SystemRandom::new()
        .fill(&mut key)
        .map_err(|_| io::Error::other("the system gave no random bytes"))?;
    let mut draft = tempfile::NamedTempFile::new_in(data_dir)?;
    draft.write_all(&key)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    File::open(data_dir)?.sync_all()?;
    Ok(key)
}

pub struct Inspection {
    pub file: PathBuf,
    pub tenants: Vec<Binding>,
}

/// Checks the whole database and changes nothing. None if there is none yet.
pub fn inspect(data_dir: &Path) -> Result<Option<Inspection>> {
    if !has_database(data_dir)? {
        return Ok(None);
    }
    let file = database(data_dir);
    let unusable = |error| OpenError::unusable(&file, error);
    let connection = schema::reader(&file).map_err(unusable)?;
    schema::version(&connection, &file)?;
    schema::check(&connection).map_err(unusable)?;
    let tenants = Db(&connection).bindings().map_err(unusable)?;
    Ok(Some(Inspection { file, tenants }))
}

/// One transaction from outside the daemon, which may be running.
pub fn amend<T>(data_dir: &Path, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
    make_private(data_dir)?;
    let (connection, _) = open(data_dir)?;
    let feed = std::sync::Arc::default();
    let tx = Tx::new(&connection, &feed);
    tx.command("BEGIN IMMEDIATE")?;
    let outcome = change(&tx)?;
    tx.command("COMMIT")?;
    Ok(outcome)
}

/// Makes `to` a data directory with a consistent copy of the database, and its key.
pub fn backup(data_dir: &Path, to: &Path) -> Result<()> {
    let source = schema::reader(&database(data_dir))?;
    make_private(to)?;
    super::backup::copy(&source, data_dir, &database(to))?;
    let key = data_dir.join(KEY_FILE);
    fs::copy(&key, to.join(KEY_FILE)).map_err(OpenError::at(&key))?;
    Ok(())
}
