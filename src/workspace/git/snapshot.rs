//! Snapshots of a working tree: git trees in an object directory of their own, made through a copy
//! of the index. The repository itself is only read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::command::Git;
use super::diff::plain_diff;
use super::index::IndexCopy;
use crate::protocol::changes::{ChangeCounts, ChangedFile, ChangesResponse, FileStatus};
use crate::protocol::{Code, Error, Result, fit};
use crate::store::{Snapshot, TurnChanges};
use crate::workspace::disk::{blocking, failure, fitted_text};
use crate::workspace::{Caller, Workspace};

/// These two count what differs from the index, as only that must be read and stored.
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 128 << 20;
/// Of all of a session's snapshots. It is measured only before one of `SMALL_BYTES` or more.
const MAX_STORED_BYTES: u64 = 1 << 30;
const SMALL_BYTES: u64 = 1 << 20;
const PATHS_A_COMMAND: usize = 500;

/// Nothing is written into the repository, no hook runs, and new objects outlast a power cut.
const SETTINGS: &str = "--literal-pathspecs -c core.splitIndex=false -c core.fsmonitor=false \
    -c core.hooksPath=/dev/null -c core.safecrlf=false -c core.fsync=loose-object \
    -c core.fsyncMethod=batch -c index.skipHash=true";

/// One session's snapshots of one directory. All paths are relative to that directory.
pub struct Snapshots<'a>(Git<'a>);

impl Workspace {
    /// None if `dir` is not in a git repository. The snapshots are kept in `objects`.
    pub async fn snapshots(
        &self,
        caller: &Caller,
        dir: &Path,
        objects: PathBuf,
    ) -> Result<Option<Snapshots<'_>>> {
        let Some(git) = Git::find(self, caller, dir).await? else {
            return Ok(None);
        };
        let made = async {
            tokio::fs::create_dir_all(&objects).await?;
            tokio::fs::canonicalize(&objects).await
        };
        let objects = made
            .await
            .map_err(|error| failure("the snapshots' directory", &error))?;
        let mut git = git.writing(&objects);
        git.objects = Some(objects);
        Ok(Some(Snapshots(git)))
    }
}

impl Git<'_> {
    pub(super) fn object_variables(&self) -> Vec<(&'static str, PathBuf)> {
        let Some(objects) = self.objects.clone() else {
            return Vec::new();
        };
        // Quoted, because a colon would part it into two.
        let own = self.common_dir.join("objects").display().to_string();
        let own = format!("\"{}\"", own.replace('\\', r"\\").replace('"', "\\\""));
        vec![
            ("GIT_OBJECT_DIRECTORY", objects),
            ("GIT_ALTERNATE_OBJECT_DIRECTORIES", own.into()),
        ]
    }
}

fn command<'a>(words: &'a str, operands: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let words = SETTINGS.split(' ').chain(words.split(' '));
    words.chain(operands).collect()
}

fn is_within(path: &str, set: &BTreeSet<PathBuf>) -> bool {
    Path::new(path).ancestors().any(|above| set.contains(above))
}

fn paths_of(files: &[ChangedFile]) -> impl Iterator<Item = &str> {
    files.iter().map(|file| file.path.as_str())
}

impl<'a> Snapshots<'a> {
    pub async fn take(&self) -> Result<Snapshot> {
        Ok(self.stage().await?.0)
    }

    /// Also gives git on an index that matches the snapshot, for as long as the copy is kept.
    async fn stage(&self) -> Result<(Snapshot, Git<'a>, IndexCopy)> {
        let (copy, mut git) = (self.0.copy_index().await?, self.0.clone());
        git.index = Some(copy.path());
        let status = "status --porcelain -z --no-renames --untracked-files=all --ignored=matching \
            --ignore-submodules=all -- .";
        let (mut changed, mut ignored) = (Vec::new(), BTreeSet::new());
        for entry in git.paths(&command(status, [])).await? {
            let (state, from_top) = entry.split_at_checked(3).unwrap_or_default();
            let Ok(path) = Path::new(from_top).strip_prefix(git.prefix()) else {
                continue;
            };
            if state == "!! " {
                ignored.insert(path.to_owned());
            } else if !state.ends_with("  ") && !from_top.ends_with('/') {
                // The other entries are already in the index, or are repositories of their own.
                changed.push(path.display().to_string());
            }
        }
        let (dir, objects) = (git.dir.clone(), git.objects.clone().unwrap_or_default());
        let changed = blocking(move || check_size(&dir, &objects, &changed).map(|()| changed));
        for paths in changed.await?.chunks(PATHS_A_COMMAND) {
            let update = "update-index --add --remove --replace --";
            git.run(&command(update, paths.iter().map(String::as_str)))
                .await?;
        }
        let tree = git.run(&command("write-tree --missing-ok", [])).await?;
        Ok((Snapshot { tree, ignored }, git, copy))
    }

    async fn files_between(&self, before: &str, after: &str) -> Result<Vec<ChangedFile>> {
        let diff = "diff-tree -r -z --name-status --relative --ignore-submodules=all";
        let fields = self.0.paths(&command(diff, [before, after])).await?;
        let file = |[letter, path]: &[String; 2]| ChangedFile {
            path: path.clone(),
            status: match letter.as_str() {
                "A" => FileStatus::Added,
                "D" => FileStatus::Deleted,
                _ => FileStatus::Modified,
            },
        };
        Ok(fields.as_chunks().0.iter().map(file).collect())
    }

    async fn files_of(&self, changes: &TurnChanges) -> Result<Vec<ChangedFile>> {
        let mut files = self.files_between(&changes.before, &changes.after).await?;
        files.retain(|file| changes.paths.contains(&file.path));
        Ok(files)
    }

    /// The paths that changed. A file that only began or ceased to be ignored has not.
    pub async fn compare(
        &self,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<(Vec<String>, ChangeCounts)> {
        let mut counts = ChangeCounts::default();
        if before.tree == after.tree {
            return Ok((Vec::new(), counts));
        }
        let mut files = self.files_between(&before.tree, &after.tree).await?;
        files.retain(|file| match file.status {
            FileStatus::Added => !is_within(&file.path, &before.ignored),
            FileStatus::Deleted => !is_within(&file.path, &after.ignored),
            FileStatus::Modified => true,
        });
        check_count(files.len())?;
        counts.files_changed = files.len() as u64;
        for some in files.chunks(PATHS_A_COMMAND) {
            let literal = literal_pathspecs(some);
            let mut operands = vec!["--no-renames", &before.tree, &after.tree, "--"];
            operands.extend(literal.iter().map(String::as_str));
            let counted = self.0.count_changes(&operands).await?;
            counts.insertions += counted.insertions;
            counts.deletions += counted.deletions;
        }
        Ok((files.into_iter().map(|file| file.path).collect(), counts))
    }

    pub async fn show(&self, caller: &Caller, changes: &TurnChanges) -> Result<ChangesResponse> {
        let mut files = self.files_of(changes).await?;
        let (policy, dir, all) = (caller.policy(), self.0.dir.clone(), files.clone());
        let shown = blocking(move || {
            let is_denied =
                |file: &ChangedFile| policy.check_contents(&dir.join(&file.path)).is_err();
            let (denied, mut shown): (Vec<_>, Vec<_>) = all.into_iter().partition(is_denied);
            // A pathspec also matches the files of a directory that has taken a file's name.
            let above = paths_of(&denied).flat_map(|path| Path::new(path).ancestors());
            let above: BTreeSet<_> = above.collect();
            shown.retain(|file| !above.contains(Path::new(&file.path)));
            Ok(shown)
        });
        let left_out = fit::keep_fitting(&mut files, caller.payload_bytes / 2);
        let budget = caller.payload_bytes.saturating_sub(fit::json_len(&files));
        let mut patch = Vec::new();
        for some in shown.await?.chunks(PATHS_A_COMMAND) {
            let Some(room) = budget.checked_sub(patch.len()) else {
                break;
            };
            let literal = literal_pathspecs(some);
            let mut operands = vec!["--no-renames", &changes.before, &changes.after, "--"];
            operands.extend(literal.iter().map(String::as_str));
            let args = plain_diff("--unified=3", &operands);
            patch.extend(self.0.output(&args, room + 1).await?);
        }
        let (patch, cut) = fitted_text(&patch, patch.len() > budget, budget);
        Ok(ChangesResponse {
            files,
            patch,
            truncated: cut || left_out,
            overlapped: changes.overlapped,
        })
    }

    /// Puts the files back as they were, unless any is no longer as it was left.
    pub async fn undo(&self, changes: &TurnChanges) -> Result<Vec<ChangedFile>> {
        let _lock = self.0.workspace.lock(&self.0.dir).await;
        let files = self.files_of(changes).await?;
        let (now, git, _index) = self.stage().await?;
        let since = self.files_between(&changes.after, &now.tree).await?;
        let since: BTreeSet<_> = paths_of(&since).map(PathBuf::from).collect();
        // A file cannot come back where a directory now holds something else.
        let others = since.iter().chain(&now.ignored);
        let holders: BTreeSet<_> = others.flat_map(|path| path.ancestors()).collect();
        for file in &files {
            let is_back = file.status == FileStatus::Deleted && is_within(&file.path, &now.ignored);
            if is_back || is_within(&file.path, &since) || holders.contains(Path::new(&file.path)) {
                return Err(Code::WorktreeHasChanges.because(format!(
                    "{} has changed since that turn, so nothing was undone",
                    file.path
                )));
            }
        }
        // The repository's own `git gc` may have pruned what a snapshot borrowed from it.
        let objects = "rev-list --objects --quiet --missing=allow-promisor";
        let advice = "the snapshot is no longer whole, so nothing was undone";
        git.refusable(
            &command(objects, [&*changes.before]),
            Code::Internal,
            advice,
        )
        .await?;
        // Added files go first: a file and a directory may have had the same name.
        let is_added = |file: &ChangedFile| file.status == FileStatus::Added;
        let (added, rest): (Vec<_>, Vec<_>) = files.iter().cloned().partition(is_added);
        for some in (added.chunks(PATHS_A_COMMAND)).chain(rest.chunks(PATHS_A_COMMAND)) {
            let operands = [&*changes.before, "--"].into_iter().chain(paths_of(some));
            let restore = "restore --quiet --no-recurse-submodules --worktree --source";
            git.run(&command(restore, operands)).await?;
        }
        Ok(files)
    }
}

fn literal_pathspecs(files: &[ChangedFile]) -> Vec<String> {
    let literal = |path| format!(":(literal){path}");
    paths_of(files).map(literal).collect()
}

fn check_count(files: usize) -> Result<()> {
    if files > MAX_FILES {
        return Err(too_much(format!(
            "more than {MAX_FILES} files are new or changed"
        )));
    }
    Ok(())
}

/// Blocks.
fn check_size(dir: &Path, objects: &Path, changed: &[String]) -> Result<()> {
    check_count(changed.len())?;
    let size = |path: PathBuf| path.symlink_metadata().map_or(0, |file| file.len());
    let bytes: u64 = changed.iter().map(|path| size(dir.join(path))).sum();
    if bytes > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(too_much(format!(
            "the new and changed files hold more than {limit} MiB"
        )));
    }
    let entries = |dir: &Path| std::fs::read_dir(dir).into_iter().flatten().flatten();
    let stored = || entries(objects).flat_map(|fan| entries(&fan.path()));
    if bytes >= SMALL_BYTES && stored().map(|it| size(it.path())).sum::<u64>() > MAX_STORED_BYTES {
        let limit = MAX_STORED_BYTES >> 20;
        return Err(too_much(format!(
            "the session's snapshots hold more than {limit} MiB"
        )));
    }
    Ok(())
}

fn too_much(why: String) -> Error {
    Code::LimitReached.because(why)
}
