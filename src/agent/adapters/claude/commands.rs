//! Which of Claude Code's commands a server may run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::adapters::slash;
use crate::protocol::front_matter::{FrontMatter, SKILL_FILE};
use crate::protocol::input::AgentCommand;

/// These only report, or prompt the model. Others change settings or run shell lines unasked.
const SAFE_BUILT_INS: [&str; 8] = [
    "code-review",
    "compact",
    "context",
    "init",
    "recap",
    "simplify",
    "usage",
    "verify",
];
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_ALIASES: usize = 8;

/// A command as the CLI lists it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listed {
    pub name: String,
    description: String,
    argument_hint: Option<String>,
    /// Among them is a skill's folder, if that has another name.
    aliases: Vec<String>,
    builtin: bool,
}

impl Listed {
    pub fn all(list: &Value) -> Vec<Self> {
        let list = list.as_array().into_iter().flatten();
        let readable = list.flat_map(Self::deserialize);
        readable.take(slash::MAX_COMMANDS).collect()
    }

    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum Safety {
    Safe,
    /// It would let tools run unasked, so each call must be made to ask.
    PreapprovesTools,
    Unsafe,
}

/// Where a process finds its custom commands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Places {
    project: String,
    home: String,
    own_dir: String,
}

impl Places {
    /// They are kept as text, since a path that is not UTF-8 could not be stored.
    pub fn new(project: &Path, home: PathBuf, own_dir: PathBuf) -> Self {
        Self {
            project: project.to_string_lossy().into(),
            home: home.to_string_lossy().into(),
            own_dir: own_dir.to_string_lossy().into(),
        }
    }

    /// Blocks.
    pub fn safe_commands(&self, listed: &[Listed]) -> Vec<AgentCommand> {
        let safe = listed.iter().filter(|it| self.judge(it) != Safety::Unsafe);
        let describe = |it: &Listed| {
            let hint = it.argument_hint.as_deref().unwrap_or_default();
            slash::describe(&it.name, &it.description, hint)
        };
        // Of two commands with one name, it is not known which would run.
        let is_sole =
            |it: &&Listed| listed.iter().filter(|other| other.name == it.name).count() == 1;
        safe.filter(is_sole).filter_map(describe).collect()
    }

    /// The CLI does not say which file a command comes from, so all that it could are judged.
    /// One with no file here, such as a plugin's, cannot be. Blocks.
    pub fn judge(&self, command: &Listed) -> Safety {
        let projects = Path::new(&self.project)
            .ancestors()
            .map(|it| it.join(".claude"));
        let roots: Vec<_> = projects.chain([PathBuf::from(&self.own_dir)]).collect();
        let names = [&command.name].into_iter();
        let files = names
            .chain(command.aliases.iter().take(MAX_ALIASES))
            .filter(|name| !command.builtin && slash::describe(name, "", "").is_some())
            .map(|name| name.replace(':', "/"))
            .flat_map(|name| {
                [
                    format!("commands/{name}.md"),
                    format!("skills/{name}/{SKILL_FILE}"),
                ]
            })
            .flat_map(|file| roots.iter().map(move |root| root.join(&file)));
        let worst = files.filter_map(|file| self.judge_file(file)).max();
        worst.unwrap_or(match SAFE_BUILT_INS.contains(&command.name.as_str()) {
            true => Safety::Safe,
            false => Safety::Unsafe,
        })
    }

    /// None if there is no such file. Its shell lines need no look: a setting turns them off.
    fn judge_file(&self, path: PathBuf) -> Option<Safety> {
        let file = path.metadata().ok()?;
        let is_readable = file.is_file() && file.len() <= MAX_FILE_BYTES;
        let Some(Ok(bytes)) = is_readable.then(|| std::fs::read(path)) else {
            return Some(Safety::Unsafe);
        };
        let (text, project) = (String::from_utf8_lossy(&bytes), self.project.as_ref());
        Some(match FrontMatter::parse(&bytes) {
            _ if slash::mentions_outside(&text, project, project, self.home.as_ref()) => {
                Safety::Unsafe
            }
            Ok(front) if front.has_hooks || front.picks_model => Safety::Unsafe,
            Ok(front) if front.preapproves_tools => Safety::PreapprovesTools,
            Ok(_) => Safety::Safe,
            Err(_) => Safety::Unsafe,
        })
    }
}
