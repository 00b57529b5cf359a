//! What each agent needs inside a sandbox. All of it blocks.
//!
//! An agent keeps settings and conversations in one directory. Inside, a store of the tenant's own
//! takes its place, and the owner's settings and login are laid over that, read-only.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::{Agent, probe};
use crate::config::AgentKind;
use crate::sys::sandbox::View;

/// For the agents that speak to many providers.
const PROVIDER_KEYS: [&str; 5] = [
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
];

/// A provider honours such a token once, so its use inside would end the owner's login outside.
const REFRESH_TOKENS: [&str; 3] = ["refresh", "refreshToken", "refresh_token"];

#[derive(Default)]
struct Needs {
    variables: &'static [&'static str],
    /// The entries of its directory that are shown as they are, with spaces between.
    settings: &'static str,
    /// The JSON files there that are shown as `for_tenant` leaves them.
    logins: &'static [&'static str],
}

impl Agent {
    /// False for one that is no process of ours.
    pub fn can_be_confined(&self) -> bool {
        self.kind() != AgentKind::Openclaw
    }

    pub fn home(&self) -> PathBuf {
        probe::home(&super::program(self.config()))
    }

    /// Adds the agent's install and state to a view. `store` is an existing directory that only
    /// this agent of this tenant uses.
    pub fn furnish(
        &self,
        view: &mut View,
        home: &Path,
        project: &Path,
        store: &Path,
    ) -> io::Result<()> {
        let program = super::program(self.config());
        view.read_path(&program, home);
        view.read_install(&program, home);
        let parent = |path: &PathBuf| path.parent().map(Path::to_owned);
        let skills = self.traits.skill_dirs.as_ref();
        let Some(mut own) = skills.and_then(|dirs| parent(&dirs.global)) else {
            return Ok(());
        };
        view.read(&home.join(".agents/skills"));
        let needs = match self.kind() {
            AgentKind::ClaudeCode => {
                if let Some(text) = for_tenant(&home.join(".claude.json")) {
                    view.put(home.join(".claude.json"), text);
                }
                Needs {
                    variables: &["ANTHROPIC_*", "CLAUDE_*"],
                    settings: "CLAUDE.md agents commands hooks output-styles plugins rules settings.json skills",
                    logins: &[".claude.json", ".credentials.json"],
                }
            }
            AgentKind::Codex => Needs {
                variables: &[
                    "CODEX_API_KEY",
                    "CODEX_CA_CERTIFICATE",
                    "CODEX_HOME",
                    "OPENAI_*",
                ],
                settings: ".env AGENTS.md config.toml hooks.json packages prompts rules skills",
                logins: &["auth.json"],
            },
            // Google's refresh tokens can be used again.
            AgentKind::Gemini => Needs {
                variables: &["GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_GE*"],
                settings: ".env GEMINI.md commands extensions google_accounts.json oauth_creds.json \
                    policies settings.json skills",
                logins: &[],
            },
            AgentKind::Hermes => {
                view.inherit(&PROVIDER_KEYS);
                Needs {
                    variables: &["HERMES_*"],
                    settings: ".env SOUL.md bin config.yaml hermes-agent hooks node plugins skills",
                    logins: &["auth.json"],
                }
            }
            // Its settings have a directory of their own, apart from its login and conversations.
            AgentKind::Opencode => {
                view.inherit(&PROVIDER_KEYS);
                view.protect(&own);
                // It ends at once unless it can put a `.gitignore` there.
                for directory in project.ancestors() {
                    view.shadow(&directory.join(".opencode"))?;
                }
                let cache = program.variable("XDG_CACHE_HOME");
                let cache = cache.map_or_else(|| home.join(".cache"), PathBuf::from);
                fs::create_dir_all(store.join("cache"))?;
                view.replace(&cache.join("opencode"), store.join("cache"));
                own = self
                    .traits
                    .login_file
                    .as_ref()
                    .and_then(parent)
                    .unwrap_or(own);
                Needs {
                    variables: &[
                        "OPENCODE_*",
                        "XDG_CACHE_HOME",
                        "XDG_CONFIG_HOME",
                        "XDG_DATA_HOME",
                    ],
                    settings: "",
                    logins: &["auth.json"],
                }
            }
            _ => Needs::default(),
        };
        view.inherit(needs.variables);
        needs.lay_over(view, &own, &store.join("state"))
    }
}

impl Needs {
    fn lay_over(&self, view: &mut View, own: &Path, store: &Path) -> io::Result<()> {
        fs::create_dir_all(store)?;
        let place = view.replace(own, store.into());
        for name in self.settings.split_whitespace() {
            clear_mount_point(&store.join(name), own.join(name).exists())?;
            view.lend(&own.join(name), place.join(name));
        }
        for name in self.logins {
            let text = for_tenant(&own.join(name));
            clear_mount_point(&store.join(name), text.is_some())?;
            if let Some(text) = text {
                view.put(place.join(name), text);
            }
        }
        Ok(())
    }
}

/// A mount leaves an empty file in the store, which the agent would later take for its settings.
/// A link there is the tenant's, and would lead the mount elsewhere.
fn clear_mount_point(path: &Path, is_needed: bool) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(file) if file.is_symlink() || !is_needed && file.is_file() && file.len() == 0 => {
            fs::remove_file(path)
        }
        _ => Ok(()),
    }
}

/// A login file without its refresh tokens, and without what it says of the owner's projects.
fn for_tenant(file: &Path) -> Option<String> {
    fn withhold(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(withhold),
            Value::Object(members) => members.iter_mut().for_each(|(name, member)| {
                match member.is_string() && REFRESH_TOKENS.contains(&name.as_str()) {
                    true => *member = "withheld".into(),
                    false => withhold(member),
                }
            }),
            _ => {}
        }
    }
    let mut login: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    if file.file_name() == Some(OsStr::new(".claude.json")) {
        let members = login.as_object_mut()?;
        members.retain(|name, _| !["githubRepoPaths", "projects"].contains(&name.as_str()));
    }
    withhold(&mut login);
    Some(login.to_string())
}
