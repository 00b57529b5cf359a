//! The versions of each agent that phonond works with.
//!
//! An older one may hang a turn or run a call unasked, so it is not offered. `.ci/install`
//! installs each oldest version, and the contract suite runs it.

use super::{Probe, probe};
use crate::config::{AgentConfig, AgentKind};
use crate::sys::process::Scope;

struct Supported {
    oldest: &'static str,
    /// The first version that is known not to work.
    too_new: Option<&'static str>,
    /// The command that installs a version in this range.
    install: &'static str,
}

impl Supported {
    fn of(kind: AgentKind) -> Option<Self> {
        let (oldest, too_new, install) = match kind {
            AgentKind::ClaudeCode => ("2.1.301", None, "claude update"),
            // An older Codex lets the model type into an approved shell, unasked.
            AgentKind::Codex => ("0.154.0", None, "npm install -g @openai/codex"),
            // In OpenCode 2, `opencode acp` takes no port for the HTTP API that approvals need.
            AgentKind::Opencode => ("1.18.19", Some("2"), "npm install -g opencode-ai@1"),
            AgentKind::Gemini => ("0.72.0", None, "npm install -g @google/gemini-cli"),
            AgentKind::Hermes => ("0.18.0", None, "hermes update"),
            AgentKind::Openclaw => ("2026.8.2", None, "openclaw update"),
            AgentKind::Acp | AgentKind::Command | AgentKind::Echo => return None,
        };
        Some(Self {
            oldest,
            too_new,
            install,
        })
    }

    /// A build from source has no number, or only zeros, and is let through.
    fn refusal(&self, version: &str) -> Option<String> {
        let Self {
            oldest,
            too_new,
            install,
        } = self;
        let found = numbers(version);
        if found.iter().all(|&number| number == 0) {
            return None;
        }
        let problem = match too_new {
            _ if found < numbers(oldest) => format!("too old: phonond needs {oldest} or later"),
            Some(limit) if found >= numbers(limit) => {
                format!("too new: phonond needs {oldest} or later, but below {limit}")
            }
            _ => return None,
        };
        Some(format!("version {version} is {problem}; run `{install}`"))
    }
}

/// `[1, 2, 3]` for `v1.2.3-beta.4`.
fn numbers(version: &str) -> Vec<u64> {
    let is_suffix = |c: char| c != '.' && !c.is_ascii_digit();
    let release = version.trim_start_matches('v').split(is_suffix).next();
    let parts = release.unwrap_or_default().split('.');
    parts.map_while(|part| part.parse().ok()).collect()
}

/// Makes the agents of an unsupported version unavailable. That reason replaces any other, which
/// is likely to be a result of it.
pub(super) async fn check(config: &AgentConfig, scope: &Scope, probes: &mut [Probe]) {
    let Some(supported) = Supported::of(config.kind) else {
        return;
    };
    for found in probes {
        // An unsupported version may fail before the handshake in which it would have named itself.
        if found.version.is_none() {
            found.version = probe::version(scope, super::program(config)).await.ok();
        }
        if let Some(why) = found
            .version
            .as_deref()
            .and_then(|it| supported.refusal(it))
        {
            (found.unavailable, found.login_variables) = (Some(why), &[]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        let supported = Supported {
            oldest: "1.18.19",
            too_new: Some("2"),
            install: "",
        };
        for version in ["1.18.19", "v1.100.0", "1.19.0-beta.1", "0.0.0-dev", "local"] {
            assert_eq!(supported.refusal(version), None, "{version}");
        }
        for (version, problem) in [("1.18.2", "old"), ("1.9", "old"), ("2.0.0-rc.1", "new")] {
            let why = supported.refusal(version).unwrap();
            assert!(why.contains(&format!("too {problem}")), "{why}");
        }
    }

    #[test]
    fn the_oldest_versions_are_those_that_ci_installs() {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/install");
        let script = std::fs::read_to_string(script).unwrap();
        for kind in AgentKind::KNOWN {
            let start = format!("{}) agent ", kind.name());
            let line = script.lines().find(|line| line.contains(&start)).unwrap();
            let installed = line.split_whitespace().nth_back(2);
            assert_eq!(installed, Supported::of(kind).map(|it| it.oldest));
        }
    }
}
