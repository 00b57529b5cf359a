//! Matches shell commands against patterns such as `cargo test *`. No I/O.
//!
//! What is not plainly understood is never allowed by a pattern, and so is asked about.

use std::fmt;

use serde::Deserialize;
use tree_sitter::{Node, Parser};

/// A longer command is asked about unread, which bounds the parser's time.
const MAX_COMMAND_BYTES: usize = 64 << 10;

/// How far `sh -c` inside `sh -c` is followed.
const MAX_SHELLS: usize = 4;

const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];

/// Programs that run the command in their arguments.
const WRAPPERS: [&str; 12] = [
    "command", "doas", "env", "eval", "exec", "nice", "nohup", "setsid", "sudo", "time", "timeout",
    "xargs",
];

/// Programs whose first argument says what they do, so that "always" can leave the rest open.
const WITH_SUBCOMMANDS: [&str; 9] = [
    "cargo", "dotnet", "git", "go", "gradle", "make", "mvn", "npm", "pnpm",
];

/// Subcommands that run whatever follows them.
const RUNNERS: [&str; 5] = ["config", "dlx", "exec", "run", "x"];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct CommandPattern {
    words: Vec<String>,
    /// It ends with `*`.
    is_open: bool,
}

impl TryFrom<String> for CommandPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let trimmed = text.trim();
        let head = trimmed.strip_suffix('*');
        let head = head.filter(|head| head.is_empty() || head.ends_with(char::is_whitespace));
        let script = Script::parse_within(head.unwrap_or(trimmed), 0);
        let words = match &script.commands[..] {
            [] if head == Some("") => Some(Vec::new()),
            [words] if script.is_plain => words.iter().cloned().collect(),
            _ => None,
        };
        let is_open = head.is_some();
        let bad =
            || format!("{text:?} must be the words of one command, with `*` only as the last");
        Ok(Self {
            words: words.ok_or_else(bad)?,
            is_open,
        })
    }
}

impl fmt::Display for CommandPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./:@+,".contains(c);
        let quoted =
            self.words
                .iter()
                .map(|word| match !word.is_empty() && word.chars().all(is_bare) {
                    true => word.clone(),
                    false => format!("'{}'", word.replace('\'', r"'\''")),
                });
        let all: Vec<_> = quoted.chain(self.is_open.then(|| "*".into())).collect();
        f.write_str(&all.join(" "))
    }
}

impl CommandPattern {
    fn matches(&self, command: &[Word]) -> bool {
        let (given, wanted) = (command.len(), self.words.len());
        (given == wanted || self.is_open && given > wanted)
            && (self.words.iter().zip(command)).all(|(wanted, word)| word.as_ref() == Some(wanted))
    }
}

/// None for a word that the shell makes at run time, as from a glob or a variable.
type Word = Option<String>;

/// The simple commands of a shell line, however deeply they stand in it.
pub struct Script {
    commands: Vec<Vec<Word>>,
    /// Lists and pipes of simple commands, with no substitution, assignment or redirection to a file.
    is_plain: bool,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        Self::parse_within(text, MAX_SHELLS)
    }

    fn parse_within(text: &str, shells: usize) -> Self {
        let mut script = Self {
            commands: Vec::new(),
            is_plain: false,
        };
        let mut parser = Parser::new();
        let is_ready = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .is_ok();
        let tree = (is_ready && text.len() <= MAX_COMMAND_BYTES).then(|| parser.parse(text, None));
        let Some(tree) = tree.flatten() else {
            return script;
        };
        // The grammar and real shells disagree on where these part or join words.
        let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
        script.is_plain =
            !tree.root_node().has_error() && !text.contains(is_odd) && !text.contains("\\\n");
        let (mut waiting, mut cursor) = (vec![tree.root_node()], tree.walk());
        while let Some(node) = waiting.pop() {
            script.is_plain &= is_plain(node, text);
            if node.kind() == "command" {
                script.add(words(node, text), shells);
            }
            let first = waiting.len();
            waiting.extend(node.named_children(&mut cursor));
            waiting[first..].reverse();
        }
        script
    }

    /// Agents wrap their commands in `bash -lc '…'`, and it is what is inside that runs.
    fn add(&mut self, words: Vec<Word>, shells: usize) {
        if let [Some(shell), Some(flag), Some(line)] = &words[..]
            && shells > 0
            && SHELLS.contains(
                &shell
                    .strip_prefix("/usr")
                    .unwrap_or(shell)
                    .trim_start_matches("/bin/"),
            )
            && ["-c", "-lc"].contains(&flag.as_str())
        {
            let inner = Self::parse_within(line, shells - 1);
            self.is_plain &= inner.is_plain;
            return self.commands.extend(inner.commands);
        }
        self.commands.push(words);
    }

    /// A pattern that any part matches, also behind a directory or a wrapper such as `sudo`.
    pub fn denied_by<'a>(&self, patterns: &'a [CommandPattern]) -> Option<&'a CommandPattern> {
        let is_denied = |pattern: &CommandPattern, words: &[Word]| {
            let starts = match WRAPPERS.contains(&program(words)) {
                true => words.len(),
                false => 1,
            };
            (0..starts).any(|start| {
                let compared = words[start..].iter().take(pattern.words.len() + 1);
                let mut by_name: Vec<_> = compared.cloned().collect();
                by_name[0] = Some(program(&by_name).into());
                pattern.matches(&words[start..]) || pattern.matches(&by_name)
            })
        };
        patterns.iter().find(|pattern| {
            let mut commands = self.commands.iter().filter(|words| !words.is_empty());
            commands.any(|words| is_denied(pattern, words))
        })
    }

    /// For each part, the place of a pattern that allows it. None unless all are allowed.
    pub fn allowed_by(&self, patterns: &[CommandPattern]) -> Option<Vec<usize>> {
        let place = |words: &Vec<Word>| patterns.iter().position(|it| it.matches(words));
        let places = self.commands.iter().map(place);
        (self.is_plain && !self.commands.is_empty()).then(|| places.collect())?
    }

    /// Patterns that allow this line and little else. Empty if no pattern can.
    pub fn patterns(&self) -> Vec<CommandPattern> {
        let pattern = |words: &Vec<Word>| match &words[..] {
            [Some(name), Some(verb), ..]
                if WITH_SUBCOMMANDS.contains(&name.as_str())
                    && !RUNNERS.contains(&verb.as_str())
                    && verb.starts_with(|first: char| first.is_ascii_alphabetic())
                    && !verb.contains('=') =>
            {
                Some(CommandPattern {
                    words: vec![name.clone(), verb.clone()],
                    is_open: true,
                })
            }
            _ => Some(CommandPattern {
                words: words.iter().cloned().collect::<Option<_>>()?,
                is_open: false,
            }),
        };
        let all: Option<Vec<_>> = self.commands.iter().map(pattern).collect();
        let mut all = all.filter(|_| self.is_plain).unwrap_or_default();
        all.dedup();
        all
    }
}

fn program(words: &[Word]) -> &str {
    let path = words.first().and_then(Option::as_deref).unwrap_or_default();
    path.rsplit('/').next().unwrap_or_default()
}

fn is_plain(node: Node, text: &str) -> bool {
    let source = &text[node.byte_range()];
    match node.kind() {
        "program" | "list" | "pipeline" | "command" | "command_name" | "comment" | "number"
        | "raw_string" | "string" | "concatenation" | "file_descriptor" => true,
        "redirected_statement" => node.child_by_field_name("body").is_some(),
        // The grammar leaves some substitutions as text.
        "word" | "string_content" => !source.contains(['`', '$']),
        "file_redirect" => {
            let source: String = source.split_whitespace().collect();
            let target = source.trim_start_matches(['1', '2', '&']);
            node.named_child_count() <= 2 && [">&1", ">&2", ">/dev/null"].contains(&target)
        }
        _ => false,
    }
}

fn words(command: Node, text: &str) -> Vec<Word> {
    let mut cursor = command.walk();
    let name = command.child_by_field_name("name");
    let all = name
        .into_iter()
        .chain(command.children_by_field_name("argument", &mut cursor));
    all.map(|word| unquote(&text[word.byte_range()])).collect()
}

fn unquote(source: &str) -> Word {
    let (mut word, mut quote, mut letters) = (String::new(), None, source.chars());
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            (None, '\\') => word.push(letters.next()?),
            (Some('"'), '\\') => match letters.next()? {
                escaped @ ('$' | '`' | '"' | '\\') => word.push(escaped),
                other => word.extend(['\\', other]),
            },
            (None | Some('"'), '$' | '`') | (None, '*' | '?' | '[' | '{' | '~' | '(') => {
                return None;
            }
            _ => word.push(letter),
        }
    }
    Some(word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn patterns(texts: &[&str]) -> Vec<CommandPattern> {
        let parse = |text: &&str| CommandPattern::try_from(text.to_string()).unwrap();
        texts.iter().map(parse).collect()
    }

    #[test]
    fn a_line_is_allowed_only_if_every_part_is_and_nothing_else_happens() {
        let allowed = patterns(&["npm test *", " ls  * ", "pwd", "git commit -m 'a b'"]);
        let is_allowed = |line| Script::parse(line).allowed_by(&allowed).is_some();
        for line in [
            "npm test",
            "npm  'test' -- -u && ls -l | ls",
            "ls *.rs; pwd # why",
            "ls 2>&1",
            "ls\npwd",
            "ls 2> /dev/null",
            "/bin/bash -lc 'ls && pwd'",
            "git commit -m \"a b\"",
            "ls 'a;$(b)'",
        ] {
            assert!(is_allowed(line), "{line}");
        }
        for line in [
            "",
            "npm",
            "npm tests",
            "pwd -P",
            "ls; rm x",
            "ls & rm x",
            "ls $(rm x)",
            "ls `rm x`",
            "ls \"$(rm x)\"",
            "ls $HOME",
            "ls > x",
            "ls >&x",
            "ls < x",
            "ls <(rm x)",
            "A=1 ls",
            "A=1; ls",
            "export A=1; ls",
            "ls 'open",
            "(ls)",
            "ls <<E\n$(rm x)\nE",
            "./ls",
            "l? x",
            "ls\rrm x",
            "pwd 2>&1 -P",
            "> x",
            "./bash -c ls",
            "sh -c 'ls > x'",
            "sh -c ls x",
            "ls() { rm x; }; ls",
        ] {
            assert!(!is_allowed(line), "{line}");
        }
    }

    #[test]
    fn a_denied_command_is_found_wherever_it_stands() {
        let denied = patterns(&["git push *"]);
        let is_denied = |line| Script::parse(line).denied_by(&denied).is_some();
        for line in [
            "git push",
            "ls && git  'push' origin",
            "echo $(git push)",
            "A=1 git push > x",
            "g\\it push",
            "if true; then git push; fi",
            "sudo -u me git push",
            "/usr/bin/git push",
            "sh -c 'git push'",
        ] {
            assert!(is_denied(line), "{line}");
        }
        assert!(!is_denied("echo git push") && !is_denied("git pull"));
    }

    #[test]
    fn always_leaves_only_a_subcommands_arguments_open() {
        let offered = |line| {
            Vec::from_iter(
                Script::parse(line)
                    .patterns()
                    .iter()
                    .map(ToString::to_string),
            )
        };
        assert_eq!(
            offered("cargo test -q && rm -r 'a b' '*'"),
            ["cargo test *", "rm -r 'a b' '*'"]
        );
        assert_eq!(offered("npm run build"), ["npm run build"]);
        assert!(offered("rm *").is_empty() && offered("ls > x").is_empty());
    }

    #[test]
    fn a_pattern_is_the_words_of_one_command() {
        for text in ["", "git * push", "ls*", "ls; pwd", "ls > x", "ls $A"] {
            assert!(CommandPattern::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_patterns_offered_for_a_line_allow_it_once_stored(line in "[ab '\"\\\\;&|$(){}*=<>#\né]{0,12}") {
            let script = Script::parse(&line);
            let stored: Result<Vec<_>, _> =
                script.patterns().iter().map(|it| CommandPattern::try_from(it.to_string())).collect();
            if let Ok(stored) = stored {
                prop_assert_eq!(script.allowed_by(&stored).is_some(), !stored.is_empty());
            }
        }
    }
}
