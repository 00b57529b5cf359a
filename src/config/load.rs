//! Finds and reads the file, and says where it is wrong.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::Config;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    /// Never quotes the line, which may hold a secret.
    #[error("{}, line {line}: {key}: {why}", path.display())]
    Invalid {
        path: PathBuf,
        line: usize,
        key: String,
        why: String,
    },
    #[error("the environment variable {0}, named by device_key_env, is not set")]
    MissingVariable(String),
}

/// A fault in a well-formed file, at a key such as `servers[0].url`.
pub(super) struct Problem {
    key: String,
    why: String,
}

impl Problem {
    pub fn new(key: &str, why: impl Into<String>) -> Self {
        Self {
            key: key.to_owned(),
            why: why.into(),
        }
    }

    pub fn under(self, table: &str) -> Self {
        Self {
            key: format!("{table}.{}", self.key),
            ..self
        }
    }

    fn offset_in(&self, text: &str) -> Option<usize> {
        let document = toml_edit::Document::parse(text).ok()?;
        let steps = self
            .key
            .split(['.', '[', ']'])
            .filter(|step| !step.is_empty());
        let items = steps.scan(document.as_item(), |item, step| {
            *item = step
                .parse::<usize>()
                .map_or_else(|_| item.get(step), |index| item.get(index))?;
            Some(*item)
        });
        items
            .filter_map(toml_edit::Item::span)
            .last()
            .map(|span| span.start)
    }
}

pub fn default_path() -> PathBuf {
    let directory = etcetera::choose_base_strategy().map(|dirs| dirs.config_dir());
    directory.unwrap_or_default().join("phonond/config.toml")
}

pub(super) fn default_data_dir() -> PathBuf {
    let directory = etcetera::choose_base_strategy().map(|dirs| dirs.data_dir());
    directory.unwrap_or_default().join("phonond")
}

impl Config {
    /// Reads `file`, or else the default file, which need not exist.
    pub fn load(file: Option<&Path>) -> Result<Self, ConfigError> {
        let path = file.map_or_else(default_path, Path::to_path_buf);
        match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text, &path),
            Err(error) if file.is_none() && error.kind() == io::ErrorKind::NotFound => {
                Self::parse("", &path)
            }
            Err(source) => Err(ConfigError::Unreadable { path, source }),
        }
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let invalid = |offset: Option<usize>, Problem { key, why }| {
            let line = text
                .bytes()
                .take(offset.unwrap_or(0))
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            ConfigError::Invalid {
                path: path.to_path_buf(),
                line,
                key,
                why,
            }
        };
        let document = toml::Deserializer::parse(text).map_err(|error| {
            let offset = error.span().map(|span| span.start);
            invalid(
                offset,
                Problem::new(key_at(text, offset.unwrap_or(0)), error.message()),
            )
        })?;
        let mut config: Self = serde_path_to_error::deserialize(document).map_err(|error| {
            let key = error.path().to_string();
            let secret =
                key.ends_with(".device_key") || key == "http.token" || key.contains(".env");
            let mistyped = secret && error.inner().message().starts_with("invalid type");
            let why = if mistyped {
                "has the wrong type: text goes in quotes"
            } else {
                error.inner().message()
            };
            invalid(
                error.inner().span().map(|span| span.start),
                Problem::new(&key, why),
            )
        })?;
        config
            .check()
            .map_err(|problem| invalid(problem.offset_in(text), problem))?;

        config.path = std::path::absolute(path).map_err(|source| ConfigError::Unreadable {
            path: path.to_path_buf(),
            source,
        })?;
        let directory = config
            .path
            .parent()
            .map(Path::to_path_buf)
            .unwrap_or_default();
        let home = etcetera::home_dir().unwrap_or_default();
        config
            .paths()
            .for_each(|path| path.anchor(&home, &directory));
        Ok(config)
    }
}

/// The key on the line of a syntax error.
fn key_at(text: &str, offset: usize) -> &str {
    let start = text
        .get(..offset)
        .and_then(|before| before.rfind('\n'))
        .map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    line.split_once('=')
        .and_then(|(key, _)| key.split_whitespace().next())
        .unwrap_or("not valid TOML")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        Config::parse(text, Path::new("/c.toml"))
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn a_refusal_names_the_key_and_its_line() {
        let server = "[[servers]]\nname = 'a'\n";
        for (text, start) in [
            (
                "\n\ndevice = 1".to_owned(),
                "/c.toml, line 3: device: unknown field",
            ),
            (
                "\ndetect_agents = yes".to_owned(),
                "/c.toml, line 2: detect_agents: ",
            ),
            (
                format!("{server}url = 'ws://hub.example'"),
                "/c.toml, line 3: servers[0].url: ws://",
            ),
            (
                format!("{server}url = 'wss://a'\n{server}url = 'wss://b'"),
                "/c.toml, line 5: servers[1].name",
            ),
            (
                format!("{server}url = 'wss://a'\npolicy = {{ approvals = 'no' }}"),
                "/c.toml, line 4: servers[0].policy.approvals",
            ),
        ] {
            assert!(refusal(&text).starts_with(start), "{}", refusal(&text));
        }
    }

    #[test]
    fn a_refusal_never_quotes_a_secret() {
        for value in ["1234567", "key1234567", "'1234567"] {
            let text = format!("[[servers]]\nname = 'a'\nurl = 'wss://a'\ndevice_key = {value}\n");
            assert!(!refusal(&text).contains("1234567"), "{}", refusal(&text));
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let text = "\u{feff}data_dir = 'my data'\r\n[[agents]]\r\nkind = 'Claude-Code'\r\n";
        let config = Config::parse(text, Path::new("/etc/c.toml")).unwrap();
        assert_eq!(&*config.data_dir, Path::new("/etc/my data"));
        assert_eq!(&*config.agents[0].id(), "claude-code");
    }

    #[test]
    fn the_example_is_valid_with_every_key_switched_on() {
        let example = include_str!("../../config/phonond.example.toml");
        let config = Config::parse(&example.replace("\n#~ ", "\n"), Path::new("/c.toml")).unwrap();
        assert_eq!((config.servers.len(), config.agents.len()), (1, 1));
    }
}
