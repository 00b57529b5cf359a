//! What makes an agent's own command safe to run for a server.
//!
//! In a command's text and arguments, agents replace `@path` with that file, and an exclamation
//! mark and a quoted shell line with that line's output. Neither raises an approval.

use std::path::Path;

use crate::agent::Invocation;
use crate::protocol::fit;
use crate::protocol::input::AgentCommand;

pub const MAX_COMMANDS: usize = 500;
const MAX_NAME_BYTES: usize = 128;
const MAX_DESCRIPTION_BYTES: usize = 300;
const MAX_MENTION_BYTES: usize = 1024;

/// None for a name that could not be sent as it is.
pub fn describe(name: &str, description: &str, hint: &str) -> Option<AgentCommand> {
    let is_plain = |it: char| it.is_alphanumeric() || "-_:./ ".contains(it);
    let is_sendable = name.starts_with(char::is_alphanumeric)
        && name.len() <= MAX_NAME_BYTES
        && name.chars().all(is_plain)
        && !name.contains("..");
    let cut = |text| fit::prefix(text, MAX_DESCRIPTION_BYTES).to_owned();
    is_sendable.then(|| AgentCommand {
        name: name.into(),
        description: cut(description),
        argument_hint: (!hint.is_empty()).then(|| cut(hint)),
    })
}

/// The prompt that runs a command.
pub fn line(Invocation { name, arguments }: &Invocation) -> String {
    let mut line = format!("/{name} ");
    let mut rest = arguments.trim().chars().peekable();
    while let Some(next) = rest.next() {
        // A template can put any two arguments side by side, and takes their quotes off.
        let ends_word = |it: &char| it.is_whitespace() || "`'\"".contains(*it);
        match next {
            '@' if !line.ends_with(|it: char| it.is_ascii_alphanumeric()) => line.push('\u{ff20}'),
            '!' if line.ends_with('`') => line.push_str("\u{200b}!\u{200b}"),
            '!' if rest.peek().is_none_or(ends_word) => line.push_str("!\u{200b}"),
            other => line.push(other),
        }
    }
    line.truncate(line.trim_end().len());
    line
}

/// Whether a command's text would inline something from outside the project, or leaves the path to
/// its arguments. A relative path starts at `base`. Blocks.
pub fn mentions_outside(template: &str, base: &Path, project: &Path, home: &Path) -> bool {
    let project = project.canonicalize().unwrap_or_else(|_| project.into());
    let is_outside = |path: &str| {
        let path = match path.strip_prefix('~') {
            Some(rest) => home.join(rest.trim_start_matches('/')),
            None => base.join(path),
        };
        path.canonicalize()
            .is_ok_and(|real| !real.starts_with(&project))
    };
    let is_word = |it: char| it.is_ascii_alphanumeric();
    template.match_indices('@').any(|(at, _)| {
        let after = fit::prefix(&template[at + 1..], MAX_MENTION_BYTES);
        let mention = match after.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => after.split(char::is_whitespace).next(),
        };
        let mention = mention.unwrap_or_default();
        // Agents differ on where a path ends, so each possible end is tried.
        let ends = mention.match_indices(|it| !is_word(it));
        let mut shorter = ends.map(|(end, _)| &mention[..end]);
        !template[..at].ends_with(|it| is_word(it) || it == '`')
            && (mention.contains('$')
                || mention.contains("..")
                || !mention.is_empty() && is_outside(mention)
                || shorter.any(|path| path.ends_with(is_word) && is_outside(path)))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_mention_that_leaves_the_project_counts() {
        let home = tempfile::tempdir().unwrap();
        let (home, project) = (home.path(), home.path().join("project"));
        std::fs::create_dir(&project).unwrap();
        for file in [home.join("key"), home.join("a key"), project.join("notes")] {
            std::fs::write(file, "").unwrap();
        }
        std::os::unix::fs::symlink(home.join("key"), project.join("link")).unwrap();
        let absolute = format!("See @{}/key#L1.", home.display());
        for outside in [
            &absolute,
            "@~/key",
            "@\"~/a key\"",
            "(@link)",
            "@../key",
            "@$1",
        ] {
            assert!(
                mentions_outside(outside, &project, &project, home),
                "{outside}"
            );
        }
        for inside in [
            "@notes",
            "me@link",
            "`@~/key`",
            "from '@/parts/Button'",
            "a @ b",
        ] {
            assert!(
                !mentions_outside(inside, &project, &project, home),
                "{inside}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn arguments_hold_no_mention_and_no_shell_line(arguments in "[a@!`'\" \n/é]{0,12}") {
            let line = line(&Invocation { name: "x".into(), arguments });
            let joined = line.replace([' ', '\n', '\'', '"'], "");
            prop_assert!(!joined.contains("!`") && !line.contains("`!"), "{line}");
            prop_assert_eq!(line.matches('@').count(), line.matches("a@").count());
        }
    }
}
