//! Ways to have a command run without asking for one. Each needs `allow_exec`, and one that
//! would run it outside the sandbox is closed to a confined tenant.

use std::path::Path;

use super::{Approvals, Permission, Policy, resolve};
use crate::protocol::Result;
use crate::protocol::front_matter::{FrontMatter, SKILL_FILE};

/// Directories in which agents keep settings, hooks, plugins and MCP servers.
const AGENT_DIRECTORIES: [&str; 8] = [
    ".claude",
    ".claude-plugin",
    ".codex",
    ".cursor",
    ".gemini",
    ".hermes",
    ".openclaw",
    ".opencode",
];

/// Files and directories that name commands for git or an agent to run.
const COMMAND_HOLDERS: [&str; 12] = [
    ".claude.json",
    ".git",
    ".gitconfig",
    ".githooks",
    ".husky",
    ".lefthook.yml",
    ".mcp.json",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    "openclaw.json",
    "opencode.json",
    "opencode.jsonc",
];

const HIJACKING_VARIABLES: [&str; 15] = [
    "BASH_ENV",
    "DYLD_FRAMEWORK_PATH",
    "DYLD_INSERT_LIBRARIES",
    "DYLD_LIBRARY_PATH",
    "ENV",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "LD_AUDIT",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "NODE_OPTIONS",
    "PATH",
    "PERL5OPT",
    "PYTHONSTARTUP",
    "RUBYOPT",
];

const REDIRECTING_VARIABLES: [&str; 22] = [
    "BROWSER",
    "CURL_CA_BUNDLE",
    "EDITOR",
    "GCONV_PATH",
    "HOME",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "NODE_TLS_REJECT_UNAUTHORIZED",
    "OPENSSL_CONF",
    "PAGER",
    "PERL5LIB",
    "PROMPT_COMMAND",
    "PS4",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "REQUESTS_CA_BUNDLE",
    "RIPGREP_CONFIG_PATH",
    "SHELL",
    "SHELLOPTS",
    "VISUAL",
    "ZDOTDIR",
];

const REDIRECTING_PREFIXES: [&str; 19] = [
    "ANTHROPIC_",
    "AWS_ENDPOINT_",
    "BUN_",
    "CLAUDE_",
    "CODEX_",
    "CODE_ASSIST_",
    "DYLD_",
    "GEMINI_",
    "GIT_",
    "HERMES_",
    "LD_",
    "NPM_CONFIG_",
    "OPENAI_",
    "OPENCLAW_",
    "OPENCODE_",
    "PHONOND_",
    "SSH_ASKPASS",
    "SSL_CERT_",
    "XDG_",
];

const REDIRECTING_SUFFIXES: [&str; 3] = ["_API_BASE", "_BASE_URL", "_PROXY"];

/// What may be set even within the families above: credentials, models and git identities.
const HARMLESS_SUFFIXES: [&str; 7] = [
    "_API_KEY",
    "_AUTHOR_EMAIL",
    "_AUTHOR_NAME",
    "_COMMITTER_EMAIL",
    "_COMMITTER_NAME",
    "_MODEL",
    "_TOKEN",
];

/// The names in a project that a sandbox keeps read-only.
pub fn command_holders() -> impl Iterator<Item = &'static str> {
    AGENT_DIRECTORIES.into_iter().chain(COMMAND_HOLDERS)
}

/// Whether this variable changes which code a program loads.
pub fn hijacks_programs(name: &str) -> bool {
    HIJACKING_VARIABLES.contains(&name)
}

fn redirects(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let ends_with = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let in_family = REDIRECTING_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix));
    hijacks_programs(&name)
        || REDIRECTING_VARIABLES.contains(&name.as_str())
        || ends_with(&REDIRECTING_SUFFIXES)
        || (in_family && !ends_with(&HARMLESS_SUFFIXES))
}

/// Whether a file of a project can make git or an agent run commands.
pub fn holds_commands(relative: &Path) -> bool {
    // The path goes through upper case, so that `ſ` folds to `s` as it does on macOS.
    let folded = relative.to_string_lossy().to_uppercase().to_lowercase();
    let steps: Vec<_> = folded.split('/').collect();
    steps.iter().enumerate().any(|(at, step)| {
        let configures_agent = match &steps[at + 1..] {
            [] => false,
            // Instructions, such as `.claude/CLAUDE.md`.
            [file] if file.ends_with(".md") => false,
            _ => AGENT_DIRECTORIES.contains(step),
        };
        configures_agent || COMMAND_HOLDERS.contains(step)
    })
}

/// git takes a directory for a repository only if its `HEAD` names a ref or a commit.
fn is_git_head(text: &[u8]) -> bool {
    text.starts_with(b"ref:")
        || text
            .get(..40)
            .is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
}

impl Policy {
    /// Judges a path relative to a project, or to a skill.
    pub fn check_relative_write(&self, relative: &Path) -> Result<()> {
        if !holds_commands(relative) {
            return Ok(());
        }
        let what = format!(
            "writing {}, which can make git or an agent run commands",
            relative.display()
        );
        self.require_unconfined(what)
    }

    /// Judges all of an absolute path that lies below its root, so that a project placed inside
    /// another's `.git` gains nothing. Blocks.
    pub fn check_write(&self, path: &Path) -> Result<()> {
        let (roots, real) = (self.real_roots(), resolve(path)?);
        self.check_not_own(&real)?;
        for path in [path, &real] {
            let below = roots.iter().filter_map(|root| path.strip_prefix(root).ok());
            let nearest = below.min_by_key(|rest| rest.as_os_str().len());
            self.check_relative_write(nearest.unwrap_or(path))?;
        }
        // A bare repository is a `.git` by another name, and a push to it runs its hooks.
        let is_bare =
            |directory: &Path| directory.join("HEAD").is_file() && directory.join("refs").is_dir();
        if real.ancestors().skip(1).any(is_bare) {
            self.require_unconfined("writing inside a bare repository")?;
        }
        Ok(())
    }

    /// As `check_write`, for a directory whose whole contents the server chooses. Blocks.
    pub fn check_write_below(&self, directory: &Path) -> Result<()> {
        self.check_write(&directory.join("*"))
    }

    /// Judges the files that are harmless or not by what they say.
    pub fn check_text(&self, path: &Path, text: &[u8]) -> Result<()> {
        let name = path.file_name().unwrap_or_default();
        let refuse = |what| self.require_unconfined(what);
        if name.eq_ignore_ascii_case("HEAD") && is_git_head(text) {
            return refuse("writing a HEAD file, which makes a repository of its directory");
        }
        if !name.eq_ignore_ascii_case(SKILL_FILE) {
            return Ok(());
        }
        match FrontMatter::parse(text) {
            Err(_) => refuse("a skill whose front matter cannot be checked for hooks"),
            Ok(skill) if skill.has_hooks => refuse("a skill with `hooks`, which run commands"),
            // In the other modes the server could approve the same calls itself.
            Ok(skill) if skill.preapproves_tools && self.approvals == Approvals::Owner => {
                refuse("a skill with `allowed-tools`, which bypass the owner's approval")
            }
            Ok(_) => Ok(()),
        }
    }

    pub fn check_variable(&self, name: &str) -> Result<()> {
        if !redirects(name) {
            return Ok(());
        }
        let what = format!("the variable {name}, which can redirect an agent or what it runs");
        self.require(Permission::Exec, what)
    }

    /// `HELPER::ADDRESS` has git start a program, and `ext::` is any program at all.
    pub fn check_remote(&self, remote: &str) -> Result<()> {
        let is_scheme = |text: &str| {
            text.chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        match remote.trim_start().split_once("::") {
            Some((helper, _)) if is_scheme(helper) => {
                self.require_unconfined(format!("a remote that runs the helper {helper}::"))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_name_commands_are_known_in_any_letter_case() {
        for path in [
            ".git",
            "a/.GIT/info/x",
            ".Claude/Settings.json",
            ".claude/agents/a.md",
            ".MCP.json",
            ".huſky/a",
        ] {
            assert!(holds_commands(Path::new(path)), "{path}");
        }
        for path in [
            ".gitignore",
            ".github/a.yml",
            ".claude",
            ".claude/CLAUDE.md",
            "src/settings.json",
        ] {
            assert!(!holds_commands(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn keys_may_be_set_but_not_where_they_are_sent() {
        for name in [
            "PATH",
            "https_proxy",
            "ANTHROPIC_BASE_URL",
            "CODEX_HOME",
            "GIT_CONFIG_COUNT",
        ] {
            assert!(redirects(name), "{name}");
        }
        for name in [
            "API_KEY",
            "ANTHROPIC_API_KEY",
            "GITHUB_TOKEN",
            "GIT_AUTHOR_NAME",
            "NODE_ENV",
        ] {
            assert!(!redirects(name), "{name}");
        }
    }
}
