//! Reads the ways in which agents describe an edit.

use crate::agent::{FileChange, FileEdit};

pub const BEGIN: &str = "*** Begin Patch";

/// The edits of a patch in the format of OpenAI's `apply_patch` tool.
pub fn edits(patch: &str) -> Vec<FileEdit> {
    let mut edits: Vec<FileEdit> = Vec::new();
    for line in patch.lines() {
        let header = line
            .trim()
            .strip_prefix("*** ")
            .and_then(|it| it.split_once(": "));
        let last = edits.last_mut().map(|edit| &mut edit.change);
        let (path, change) = match (header, last) {
            (Some(("Add File", path)), _) => (path, FileChange::Write(String::new())),
            (Some(("Update File", path)), _) => (path, FileChange::Patch(String::new())),
            (Some(("Delete File", path)), _) => (path, FileChange::Delete),
            (Some(("Move to", path)), Some(old)) => {
                (path, std::mem::replace(old, FileChange::Delete))
            }
            _ if line.starts_with("*** ") => continue,
            (_, Some(FileChange::Write(text))) => {
                text.extend([line.strip_prefix('+').unwrap_or(line), "\n"]);
                continue;
            }
            (_, Some(FileChange::Patch(hunks))) => {
                hunks.extend([line, "\n"]);
                continue;
            }
            _ => continue,
        };
        let path = path.trim().into();
        edits.push(FileEdit { path, change });
    }
    edits
}

/// One file's unified diff, with or without its header. A move deletes the file at the old path.
pub fn unified(path: &str, moved_to: Option<&str>, diff: &str) -> Vec<FileEdit> {
    let lines = diff.split_inclusive('\n');
    let hunks = lines.skip_while(|line| !line.starts_with("@@")).collect();
    let old = moved_to.map(|_| (path, FileChange::Delete));
    let new = (moved_to.unwrap_or(path), FileChange::Patch(hunks));
    let edit = |(path, change): (&str, _)| FileEdit {
        path: path.into(),
        change,
    };
    old.into_iter().chain([new]).map(edit).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_names_each_file_that_it_touches() {
        let patch = "*** Begin Patch\r\n*** Add File: a\r\n+one\r\n*** Update File: b\n*** Move to: ../c\n\
                     @@ fn main\n-x\n+y\n*** End of File\n  *** Delete File: d \n*** End Patch";
        let expected = json!([
            {"path": "a", "change": {"Write": "one\n"}},
            {"path": "b", "change": "Delete"},
            {"path": "../c", "change": {"Patch": "@@ fn main\n-x\n+y\n"}},
            {"path": "d", "change": "Delete"},
        ]);
        assert_eq!(json!(edits(patch)), expected);
    }
}
