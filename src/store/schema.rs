//! Opens connections, and brings the schema up to date.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::{Db, OpenError};
use crate::protocol::{Error, Result};

/// A released file is never edited: add another.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("../../migrations/0001_core.sql")),
    M::up(include_str!("../../migrations/0002_workspace.sql")),
    M::up(include_str!("../../migrations/0003_errands.sql")),
    M::up(include_str!("../../migrations/0004_owner.sql")),
    M::up(include_str!("../../migrations/0005_audit.sql")),
    M::up(include_str!("../../migrations/0006_orchestration.sql")),
    M::up(include_str!("../../migrations/0007_survival.sql")),
    M::up(include_str!("../../migrations/0008_work_states.sql")),
    M::up(include_str!("../../migrations/0009_everyday.sql")),
];

/// Checking reads the whole file, so at start-up only a small one is checked.
const CHECK_UP_TO_BYTES: u64 = 4 << 20;

/// `auto_vacuum` takes effect only in a new file. `fullfsync` is for macOS, whose plain sync stops
/// at the drive's cache. The caches are small because the system's page cache does that job.
const WRITER_SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA journal_size_limit = 4194304;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -768;";

/// Without stable plans, SQLite compiles a cached statement again for each new bound or limit.
/// The WAL and its index stay on disk, because on a full disk they could not be made again.
fn configure(connection: &Connection, statements: usize) -> Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_prepared_statement_cache_capacity(statements);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(())
}

pub fn reader(file: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(file, flags)?;
    connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -128;")?;
    configure(&connection, 32)?;
    Ok(connection)
}

pub fn writer(file: &Path) -> Result<Connection, OpenError> {
    let unusable = |error: Error| OpenError::unusable(file, error);
    let mut connection = Connection::open(file).map_err(|error| unusable(error.into()))?;
    let version = version(&connection, file)?;
    if file
        .metadata()
        .is_ok_and(|file| file.len() <= CHECK_UP_TO_BYTES)
    {
        check(&connection).map_err(unusable)?;
    }
    prepare(&mut connection, file, version).map_err(unusable)?;
    Ok(connection)
}

/// The number of migrations that the file has had, if this build knows them all.
pub fn version(connection: &Connection, file: &Path) -> Result<usize, OpenError> {
    let found = Db(connection)
        .number("PRAGMA user_version", [])
        .map_err(|error| OpenError::unusable(file, error))?;
    usize::try_from(found)
        .ok()
        .filter(|&version| version <= MIGRATIONS.len())
        .ok_or_else(|| OpenError::Newer {
            file: file.into(),
            found,
            known: MIGRATIONS.len(),
        })
}

pub fn check(connection: &Connection) -> Result<()> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        return Ok(());
    }
    Err(Error::internal(format!("it is corrupt: {verdict}")))
}

fn prepare(connection: &mut Connection, file: &Path, version: usize) -> Result<()> {
    if version == 0 {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    connection.execute_batch(WRITER_SETTINGS)?;
    configure(connection, 64)?;
    if version == MIGRATIONS.len() {
        return Ok(());
    }
    if version > 0 {
        let copy = super::backup::before_migration(connection, file, version)?;
        tracing::info!(backup = %copy.display(), "migrating the database");
    }
    Migrations::from_slice(MIGRATIONS)
        .to_latest(connection)
        .map_err(Error::internal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_older_schema_is_backed_up_and_migrated_with_its_data() {
        for version in 1..MIGRATIONS.len() {
            let directory = tempfile::tempdir().unwrap();
            let file = directory.path().join("phonond.db");
            let mut old = Connection::open(&file).unwrap();
            let migrations = Migrations::from_slice(MIGRATIONS);
            migrations.to_version(&mut old, version).unwrap();
            old.execute("INSERT INTO tenants (name) VALUES ('work')", [])
                .unwrap();
            drop(old);
            let older_backup = directory
                .path()
                .join(format!("phonond.db.v{}.bak", version - 1));
            std::fs::write(&older_backup, "").unwrap();

            let new = writer(&file).unwrap();
            let backup_file = directory.path().join(format!("phonond.db.v{version}.bak"));
            let backup = reader(&backup_file).unwrap();
            assert!(!older_backup.exists());
            for (connection, expected) in [(new, MIGRATIONS.len()), (backup, version)] {
                assert_eq!(super::version(&connection, &file).unwrap(), expected);
                assert_eq!(
                    Db(&connection).number("SELECT count(*) FROM tenants", []),
                    Ok(2)
                );
            }
        }
    }
}
