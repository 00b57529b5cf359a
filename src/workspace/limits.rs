//! How much a server can make the device keep, or pass to a program. `docs/security.md` lists them.

use std::path::Path;

use super::disk::blocking;
use super::{Caller, Workspace};
use crate::protocol::{Code, Error, Result};
use crate::store::{Placed, VariableUse};

/// Of each kind within a server's roots, whoever made them.
const MAX_PLACED: i64 = 10_000;
/// Each turn reads its project's skills, and each git command can read its worktrees.
const MAX_IN_PROJECT: i64 = 1_000;

const MAX_VARIABLES: i64 = 5_000;
const MAX_VARIABLE_BYTES: i64 = 8 << 20;

/// Linux takes no argument or variable over 128 KiB, and macOS only 1 MiB of them in all.
pub const MAX_WORD_BYTES: usize = 120 << 10;
const MAX_WORDS_BYTES: usize = 512 << 10;
const MAX_WORDS: usize = 10_000;

impl Workspace {
    /// Refuses one more, in `project` if that is given. Requests that run together may all pass.
    pub(super) async fn check_room(
        &self,
        caller: &Caller,
        kind: Placed,
        project: Option<&Path>,
    ) -> Result<()> {
        if caller.tenant.is_local() {
            return Ok(());
        }
        let (policy, project) = (caller.policy(), project.map(Path::to_owned));
        let roots = blocking(move || Ok(policy.real_roots())).await?;
        let counts = self.store.read(move |db| {
            let near = project.map_or(Ok(0), |dir| db.count_in_project(kind, &dir))?;
            Ok((near, db.count_within(kind, &roots)?))
        });
        let what = kind.table();
        match counts.await? {
            (MAX_IN_PROJECT.., _) => Err(reached(format!(
                "one place may have {MAX_IN_PROJECT} {what}"
            ))),
            (_, MAX_PLACED..) => Err(reached(format!(
                "a server's roots may hold {MAX_PLACED} {what}"
            ))),
            _ => Ok(()),
        }
    }
}

/// A change that adds nothing passes, so that a tenant above a limit can come down.
pub fn check_variables(before: &VariableUse, after: &VariableUse) -> Result<()> {
    let passes = |part: fn(&VariableUse) -> i64, limit: i64| part(after) > limit.max(part(before));
    if passes(|used| used.bytes_for_one_agent, MAX_WORDS_BYTES as i64) {
        let limit = MAX_WORDS_BYTES >> 10;
        return Err(reached(format!(
            "the global variables and those of one project may take {limit} KiB together"
        )));
    }
    if passes(|used| used.count, MAX_VARIABLES) || passes(|used| used.bytes, MAX_VARIABLE_BYTES) {
        let limit = MAX_VARIABLE_BYTES >> 20;
        return Err(reached(format!(
            "a tenant may have {MAX_VARIABLES} variables, of {limit} MiB in all"
        )));
    }
    Ok(())
}

/// For texts that become a program's arguments or variables.
pub fn check_words<'a>(field: &str, words: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut bytes = 0;
    for (at, word) in words.into_iter().enumerate() {
        bytes += word.len();
        if at >= MAX_WORDS || bytes > MAX_WORDS_BYTES || word.len() > MAX_WORD_BYTES {
            let [one, all] = [MAX_WORD_BYTES, MAX_WORDS_BYTES].map(|bytes| bytes >> 10);
            return Err(Error::invalid(format!(
                "{field} may hold {MAX_WORDS} texts, of {one} KiB each and {all} KiB in all"
            )));
        }
    }
    Ok(())
}

fn reached(limit: String) -> Error {
    Code::LimitReached.because(format!("{limit}: remove some first"))
}
