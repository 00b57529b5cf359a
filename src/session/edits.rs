//! Shows what an edit that waits for approval would do, as a unified diff.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

use crate::agent::{FileChange, FileEdit};
use crate::protocol::fit;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_DIFF_BYTES: usize = 1 << 20;
/// Past it the diff is still right, but longer than it need be.
const PATIENCE: Duration = Duration::from_millis(500);

/// None if the agent did not say how the files change. Blocks.
pub fn diff(edits: &[FileEdit], cwd: &Path) -> Option<String> {
    let mut shown = String::new();
    // A later edit of the same file applies to what the earlier ones made of it.
    let mut edited: BTreeMap<&str, String> = BTreeMap::new();
    for FileEdit { path, change } in edits {
        if shown.len() > MAX_DIFF_BYTES {
            break;
        }
        let file = cwd.join(path);
        let name = file
            .strip_prefix(cwd)
            .unwrap_or(&file)
            .display()
            .to_string();
        let name = name.replace(char::is_control, "\u{fffd}");
        let existed = edited.contains_key(path.as_str()) || file.exists();
        let text = edited.remove(path.as_str()).or_else(|| read(&file));
        let from = if existed { &name } else { "/dev/null" };
        let to = if matches!(change, FileChange::Delete) {
            "/dev/null"
        } else {
            &name
        };
        shown += &format!("--- {from}\n+++ {to}\n");
        match (change, text) {
            (FileChange::Patch(hunks), _) => {
                shown += &format!("{}\n", hunks.trim_end_matches('\n'))
            }
            (
                FileChange::Replace {
                    old,
                    new,
                    everywhere,
                },
                text,
            ) => match text.filter(|text| !old.is_empty() && fits(text, old, new)) {
                Some(text) => {
                    let count = if *everywhere { usize::MAX } else { 1 };
                    let result = text.replacen(old, new, count);
                    shown += &hunks(&text, &result);
                    edited.insert(path, result);
                }
                None => shown += &hunks(old, new),
            },
            (FileChange::Write(_) | FileChange::Delete, text) => {
                if existed && text.is_none() {
                    shown += "\\ The file's present contents cannot be shown\n";
                }
                let new = if let FileChange::Write(new) = change {
                    new
                } else {
                    ""
                };
                shown += &hunks(&text.unwrap_or_default(), new);
                edited.insert(path, new.into());
            }
        }
    }
    fit::cut(&mut shown, MAX_DIFF_BYTES);
    Some(shown).filter(|shown| !shown.is_empty())
}

/// Whether `old` is there, and the text stays small with `new` in each of its places.
fn fits(text: &str, old: &str, new: &str) -> bool {
    let places = text.matches(old).count();
    places > 0 && places.saturating_mul(new.len()) as u64 <= MAX_FILE_BYTES
}

/// A pipe or a device might never end.
fn read(file: &Path) -> Option<String> {
    let about = file.metadata().ok()?;
    (about.is_file() && about.len() <= MAX_FILE_BYTES)
        .then(|| std::fs::read_to_string(file).ok())?
}

fn hunks(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    diff.unified_diff().to_string()
}
