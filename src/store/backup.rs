//! Copies of the database. A copy knows that it is one, because the original went on without it.

use std::path::{Path, PathBuf};

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, params};

use super::Db;
use crate::protocol::{Error, Result, Time};

/// More events than a log can gain in a millisecond.
const SEQS_A_MILLISECOND: i64 = 200;
/// Allows for a clock that is a little behind the one that made the copy.
const LEAST_AGE_MILLIS: i64 = 10_000;

/// Writes a consistent copy over whatever `file` holds. `data_dir` is that of the original.
pub(super) fn copy(original: &Connection, data_dir: &Path, file: &Path) -> Result<()> {
    let mut copy = Connection::open(file)?;
    // One step, because a copy made in several starts again whenever the daemon writes.
    if Backup::new(original, &mut copy)?.step(-1)? != StepResult::Done {
        return Err(Error::internal(format!("{} is in use", file.display())));
    }
    // The mark is no part of the schema, so a database of any version can carry it.
    copy.execute(
        "CREATE TABLE IF NOT EXISTS backup AS SELECT ?1 AS made_at, ?2 AS data_dir",
        params![Time::now(), data_dir.to_string_lossy()],
    )?;
    Ok(())
}

/// Keeps a copy of a database at `version` beside it, in place of those of earlier versions.
pub(super) fn before_migration(
    original: &Connection,
    file: &Path,
    version: usize,
) -> Result<PathBuf> {
    let name = |version| file.with_extension(format!("db.v{version}.bak"));
    let remove = |version| drop(std::fs::remove_file(name(version)));
    copy(original, file.parent().unwrap_or(file), &name(version))
        .inspect_err(|_| remove(version))?;
    (0..version).for_each(remove);
    Ok(name(version))
}

/// Makes a copy fit to be the original, and says whether it was a copy.
///
/// The original may have run all the work that the copy holds as unfinished, and sent events under
/// later seqs. So that work is marked as cut off, and the seqs are skipped.
pub(super) fn restore(connection: &mut Connection, data_dir: &Path) -> Result<bool> {
    if !connection.table_exists(None, "backup")? {
        return Ok(false);
    }
    let tx = connection.transaction()?;
    let (made_at, old_dir): (Time, String) = tx.query_row("SELECT * FROM backup", [], |row| {
        Ok((row.get(0)?, row.get(1)?))
    })?;
    let age = (Time::now().0 - made_at.0).max(LEAST_AGE_MILLIS);
    tx.execute(
        "UPDATE logs SET seq_floor = max(next_seq, seq_floor) + ?1
         WHERE kind IN ('session', 'workflow')",
        [age.saturating_mul(SEQS_A_MILLISECOND)],
    )?;
    // The scratch project is in the data directory, which may have moved.
    tx.execute(
        "UPDATE sessions SET project = ?2 || substr(project, length(?1) + 1),
                             project_dir = ?2 || substr(project, length(?1) + 1)
         WHERE ?1 != ?2 AND instr(project, ?1 || '/') = 1",
        params![old_dir, data_dir.to_string_lossy()],
    )?;
    let db = Db(&tx);
    db.command("UPDATE turns SET dispatched = 1 WHERE end_pos IS NULL")?;
    db.command("DELETE FROM errands")?;
    db.command("DELETE FROM checkpoints")?;
    db.command("DROP TABLE backup")?;
    tx.commit()?;
    tracing::warn!(%made_at, "this is a restored backup: the work that it left unfinished fails");
    Ok(true)
}
