//! Keeps stored work from killing the daemon at every start.
//!
//! While a step of some work runs, a file names it. The step is retried after a crash, and then
//! finds the file, with a byte for each daemon that died in it. No sync is needed, since a power
//! cut is not the step's doing.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use crate::store::LogId;

/// A kill from outside may hit a step by chance, but hardly twice.
pub const MAX_STRIKES: u64 = 2;

pub const GIVEN_UP: &str = "the daemon died twice at this step, which was given up";

pub struct Strikes(PathBuf);

impl Strikes {
    /// Blocks.
    pub fn open(directory: PathBuf) -> Self {
        let _ = fs::create_dir(&directory);
        Self(directory)
    }

    /// Runs a step, and tells it how often a daemon has died in it. Blocks.
    pub fn during<T>(&self, log: LogId, step: &str, run: impl FnOnce(u64) -> T) -> T {
        let path = self.0.join(format!("{}-{step}", log.0));
        // With no room or no descriptor for the file, the step runs unwatched.
        let file = File::options().create(true).append(true).open(&path);
        let strikes = file.and_then(|mut file| {
            let strikes = file.metadata()?.len();
            let _ = file.write(b"x");
            Ok(strikes)
        });
        let strikes = strikes.unwrap_or(0);
        let outcome = run(strikes);
        // A step that is past all help keeps its record, and so is never tried again.
        if strikes < 2 * MAX_STRIKES {
            let _ = fs::remove_file(path);
        }
        outcome
    }
}
