//! A restart in place: the daemon becomes the binary that is now at its path.
//!
//! The old release asks the new one whether it would start, so the `preflight` command's
//! arguments and its answer, `phonond VERSION`, must stay the same in every release.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::protocol::{Error, Result, fit};
use crate::store;
use crate::sys::program;

/// The preflight reads the whole database.
const PREFLIGHT_WITHIN: Duration = Duration::from_secs(100);
const ANSWER_PREFIX: &str = "phonond ";
const MAX_QUOTED_BYTES: usize = 2000;

pub struct Restart {
    pub program: PathBuf,
    /// Cancelled once a restart has been asked for and its preflight has passed.
    pub accepted: CancellationToken,
}

impl Restart {
    /// Call it at start-up: once the file has been replaced, the system no longer tells its path.
    pub fn of_this_program() -> Self {
        let name = std::env::args_os().next().unwrap_or_default();
        Self {
            program: program::own_path(&name).unwrap_or_else(|_| name.into()),
            accepted: CancellationToken::new(),
        }
    }

    /// Accepts the restart if the new binary passes its preflight, and gives that binary's version.
    pub async fn request(&self, data_dir: &Path) -> Result<String> {
        let version = self.try_program(data_dir).await.map_err(|why| {
            let program = self.program.display();
            Error::invalid(format!(
                "the daemon goes on as it is, because {program} would not start: {why}"
            ))
        })?;
        self.accepted.cancel();
        Ok(version)
    }

    async fn try_program(&self, data_dir: &Path) -> Result<String, String> {
        let args = ["preflight".as_ref(), data_dir.as_os_str()];
        let output =
            tokio::time::timeout(PREFLIGHT_WITHIN, program::run_with(&self.program, &args))
                .await
                .map_err(|_| format!("it gave no answer in {PREFLIGHT_WITHIN:?}"))?
                .map_err(|error| error.to_string())?;
        let quote = |bytes| {
            let text = String::from_utf8_lossy(bytes);
            fit::prefix(text.trim().trim_start_matches("error: "), MAX_QUOTED_BYTES).to_owned()
        };
        if !output.status.success() {
            return Err(format!("{} ({})", quote(&output.stderr), output.status));
        }
        let answer = quote(&output.stdout);
        let version = answer.strip_prefix(ANSWER_PREFIX);
        Ok(version.ok_or("it does not answer as phonond does")?.into())
    }
}

/// The new binary's half: gives its answer if it can take over `data_dir`. Changes nothing. Blocks.
pub fn preflight(config: &Config, data_dir: &Path) -> Result<String> {
    if config.data_dir.canonicalize().ok() != data_dir.canonicalize().ok() {
        return Err(Error::invalid(
            "`data_dir` has changed, and running work cannot follow it: stop the daemon, then start it",
        ));
    }
    store::inspect(data_dir)?;
    Ok(format!("{ANSWER_PREFIX}{}", env!("CARGO_PKG_VERSION")))
}
