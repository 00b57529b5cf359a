//! The YAML block at the top of a `SKILL.md`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::AgentId;

pub const SKILL_FILE: &str = "SKILL.md";

const MAX_BYTES: usize = 64 << 10;

#[derive(Debug, Default, PartialEq)]
pub struct FrontMatter {
    pub description: Option<String>,
    pub version: Option<String>,
    /// The agents that the skill suits. Empty means any.
    pub compatible_agents: Vec<String>,
    /// The skill names commands for the agent to run by itself.
    pub has_hooks: bool,
    /// The skill names tools that the agent may use without asking.
    pub preapproves_tools: bool,
    /// The skill runs on a model of its own choice.
    pub picks_model: bool,
}

#[derive(Default, Deserialize)]
struct Fields {
    description: Option<String>,
    version: Option<String>,
    metadata: Option<Metadata>,
    #[serde(rename = "compatibleAgents")]
    #[serde(alias = "compatible-agents", alias = "compatible_agents")]
    compatible_agents: Option<Names>,
    hooks: Option<IgnoredAny>,
    model: Option<String>,
    #[serde(rename = "allowed-tools")]
    allowed_tools: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Metadata {
    version: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    List(Vec<String>),
    CommaSeparated(String),
}

impl FrontMatter {
    /// A file without front matter has an empty one.
    pub fn parse(file: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(file);
        let Some(yaml) = block(&text) else {
            return Ok(Self::default());
        };
        if yaml.len() > MAX_BYTES {
            return Err(format!(
                "the front matter of {SKILL_FILE} is longer than {MAX_BYTES} bytes"
            ));
        }
        let (fields, unreadable) = match read(yaml) {
            Some(fields) => (fields, String::new()),
            None => salvage(yaml),
        };
        let mentions = |key: &str| {
            let mut lines = unreadable.lines();
            lines.any(|line| {
                line.trim_start_matches([' ', '"', '\'', '{'])
                    .starts_with(key)
            })
        };
        if mentions("compatible") {
            return Err(format!(
                "`compatibleAgents` in {SKILL_FILE} is not a list of agent ids"
            ));
        }
        Ok(Self {
            description: fields.description,
            version: fields.version.or_else(|| fields.metadata?.version),
            compatible_agents: match fields.compatible_agents {
                Some(Names::List(names)) => names,
                Some(Names::CommaSeparated(names)) => {
                    names.split(',').map(|name| name.trim().into()).collect()
                }
                None => Vec::new(),
            },
            has_hooks: fields.hooks.is_some() || mentions("hooks"),
            preapproves_tools: fields.allowed_tools.is_some() || mentions("allowed-tools"),
            picks_model: fields.model.is_some_and(|it| it != "inherit") || mentions("model"),
        })
    }

    pub fn suits(&self, agent: &AgentId) -> bool {
        self.compatible_agents.is_empty() || agent.is_among(&self.compatible_agents)
    }
}

fn block(text: &str) -> Option<&str> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let (_, rest) = text.split_once('\n').filter(|(first, _)| is_fence(first))?;
    let lines = rest.split_inclusive('\n');
    let length = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
    (length < rest.len()).then(|| &rest[..length])
}

fn read(yaml: &str) -> Option<Fields> {
    serde_saphyr::from_str(yaml).ok()
}

/// Agents load skills whose front matter is not quite YAML, most often for a colon in the
/// description. Gives what can be read of it, and the text of the entries that are not YAML.
fn salvage(yaml: &str) -> (Fields, String) {
    let lines: Vec<_> = yaml.split_inclusive('\n').collect();
    let entries = lines.chunk_by(|_, next| next.starts_with([' ', '\t', '-', '#', '\r', '\n']));
    let (mut readable, mut invalid) = (BTreeMap::new(), String::new());
    for entry in entries.map(<[&str]>::concat) {
        let key = entry.split(':').next().unwrap_or_default().to_owned();
        let spaced = entry.replace('\t', "  ");
        let by_line = spaced.lines().map(|line| match is_yaml(line.trim_start()) {
            true => format!("{line}\n"),
            false => quoted(line),
        });
        let mut readings = vec![entry.clone(), spaced.clone()];
        // A list of agents that is misread as text would suit no agent, and say nothing of why.
        if !key.starts_with("compatible") {
            readings.extend([by_line.collect(), quoted(&spaced)]);
        }
        let found = readings
            .iter()
            .position(|text| text.contains(':') && read(text).is_some());
        if found.is_none_or(|at| at > 1) {
            invalid += &entry;
        }
        // Of two entries with one key, the last counts.
        let replaced = found.and_then(|at| readable.insert(key, readings.swap_remove(at)));
        invalid.extend(replaced.filter(|entry| !entry.starts_with("compatible")));
    }
    match read(&readable.into_values().collect::<String>()) {
        Some(fields) => (fields, invalid),
        None => (Fields::default(), yaml.to_owned()),
    }
}

fn is_yaml(text: &str) -> bool {
    serde_saphyr::from_str::<IgnoredAny>(text).is_ok()
}

/// The entry with all that follows its key as one string.
fn quoted(entry: &str) -> String {
    let (key, value) = entry.split_once(':').unwrap_or((entry, ""));
    let words: Vec<_> = value.split_whitespace().collect();
    format!("{key}: {}\n", serde_json::Value::from(words.join(" ")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> FrontMatter {
        FrontMatter::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean =
            "---\ndescription: Tea\nversion: 1.10\ncompatibleAgents:\n- codex\n---\nBoil.\n";
        let expected = FrontMatter {
            description: Some("Tea".into()),
            version: Some("1.10".into()),
            compatible_agents: vec!["codex".into()],
            ..FrontMatter::default()
        };
        for text in [
            clean.to_owned(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            format!("\n{}", clean.replace("---", "--- ")),
            clean.replace("\n- codex", " codex"),
            clean.replace("version:", "metadata:\n  version:"),
        ] {
            assert_eq!(parse(&text), expected, "{text:?}");
        }
    }

    #[test]
    fn prose_that_is_not_yaml_hides_no_other_entry() {
        let found = parse("---\ndescription: Use: often\nversion: 2\nhooks:\n  Stop: a: b\n---\n");
        assert_eq!(found.version.as_deref(), Some("2"));
        assert!(found.has_hooks);
        assert!(FrontMatter::parse(b"---\ncompatibleAgents: [codex\n---\n").is_err());
    }

    #[test]
    fn entries_are_read_as_people_type_them() {
        for prose in [
            "Use when: asked",
            "[draft] tea",
            "[tea]",
            "`tea` brews",
            "\"Tea\" or not",
            "@me: *now*",
        ] {
            let found = parse(&format!("---\ndescription: {prose}\n---\n"));
            assert_eq!(found.description.as_deref(), Some(prose));
        }
        let found = parse(
            "---\ndescription: Use:\tfor\n  this: too\nmetadata:\n\tby: me: you\n\tversion: 2\ncompatibleAgents:\n\t- codex\n---\n",
        );
        assert_eq!(found.description.as_deref(), Some("Use: for this: too"));
        assert_eq!(found.version.as_deref(), Some("2"));
        assert_eq!(found.compatible_agents, ["codex"]);
        let twice = parse("---\nversion: 1\nhooks: {a: b}\nversion: 2\nhooks:\n---\n");
        assert_eq!(
            (twice.version.as_deref(), twice.has_hooks),
            (Some("2"), true)
        );
    }

    #[test]
    fn only_a_closed_block_at_the_top_counts() {
        for text in [
            "",
            "# T\n---\nversion: 1\n---\n",
            "---\nversion: 1\n",
            "---\n---\n",
        ] {
            assert_eq!(parse(text), FrontMatter::default(), "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_version_survives_any_description(prose in "[a-z:#&*!|>%@`,{}\\[\\]'\" -]{0,40}") {
            let found = parse(&format!("---\ndescription: {prose}\nversion: 3.0\n---\n"));
            prop_assert_eq!(found.version.as_deref(), Some("3.0"));
        }
    }
}
