//! `project.git.*`, through the `git` program and its machine-readable output.

mod branch;
mod commit;
mod history;
mod merge;
mod push;
mod status;

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::policy::{self, Policy};
use crate::protocol::{Code, Error, Result, fit};
use crate::sys::process::{Capture, Captured, Spec};
use crate::workspace::Workspace;
use crate::workspace::disk::blocking;

/// Hooks, large checkouts and pushes all count towards it.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: usize = 64 << 20;
const MAX_EXPLANATION_BYTES: usize = 4000;
const MAX_REF_CHARS: usize = 255;
const MAX_REMOTE_BYTES: usize = 4096;
/// Linux takes no argument over 128 KiB.
const MAX_MESSAGE_BYTES: usize = 120 << 10;

/// Nobody is there to answer, so whatever would ask fails at once.
const UNATTENDED: [(&str, &str); 7] = [
    ("GCM_INTERACTIVE", "never"),
    ("GIT_ASKPASS", ""),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    // A look at the status must not make an agent's own git command fail on a lock.
    ("GIT_OPTIONAL_LOCKS", "0"),
];

const SETTINGS: [&str; 3] = [
    "core.quotePath=false",
    "log.showSignature=false",
    // Plain files that a server wrote must not pass for a repository, with a config of its own.
    "safe.bareRepository=explicit",
];

/// git, in the top directory of a project or worktree.
pub struct Git<'a> {
    workspace: &'a Workspace,
    dir: &'a Path,
}

impl<'a> Git<'a> {
    pub fn new(workspace: &'a Workspace, dir: &'a Path) -> Self {
        Self { workspace, dir }
    }

    /// Gives the output, whatever the exit status.
    async fn attempt(&self, args: &[&str], max_bytes: usize) -> Result<Captured> {
        // A project without a repository must not fall back on one that surrounds it.
        let ceiling = self.dir.parent().unwrap_or(self.dir);
        let command = Spec::new("git")
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .args(args)
            .envs(UNATTENDED)
            .envs([("GIT_CEILING_DIRECTORIES", ceiling)])
            .cwd(self.dir);
        let limits = Capture {
            timeout: TIMEOUT,
            max_bytes: max_bytes.max(MAX_EXPLANATION_BYTES),
        };
        self.workspace.run(&command, limits).await
    }

    /// Gives the start of what a command that must succeed printed.
    async fn output(&self, args: &[&str], max_bytes: usize) -> Result<Captured> {
        let output = self.attempt(args, max_bytes).await?;
        if !output.succeeded() {
            return Err(failure(args, &output));
        }
        Ok(output)
    }

    /// Gives what a command that must succeed printed, without the last line break.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(text(&self.output(args, MAX_OUTPUT_BYTES).await?))
    }

    /// For a command that says "no" with exit status 1.
    async fn query(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, MAX_OUTPUT_BYTES).await?;
        match output.status.and_then(|status| status.code()) {
            Some(0) => Ok(Some(text(&output))),
            Some(1) => Ok(None),
            _ => Err(failure(args, &output)),
        }
    }

    pub async fn init(&self, remote: Option<&str>) -> Result<()> {
        self.run(&["init", "--quiet"]).await?;
        if let Some(remote) = remote {
            self.run(&["remote", "add", "--", "origin", remote]).await?;
        }
        Ok(())
    }

    /// None if the head is detached.
    pub async fn branch(&self) -> Result<Option<String>> {
        let name = self.query(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(name.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned()))
    }

    /// That of `origin`, else of the first remote, without the credentials that it may hold.
    pub async fn remote_url(&self) -> Result<Option<String>> {
        let listed = ["config", "--local", "--get-regexp", r"^remote\..*\.url$"];
        let listed = self.query(&listed).await?.unwrap_or_default();
        let remotes = listed.lines().filter_map(|line| line.split_once(' '));
        let chosen = remotes.min_by_key(|(key, _)| *key != "remote.origin.url");
        Ok(chosen.map(|(_, url)| without_credentials(url)))
    }

    /// None if there is no such commit, as for `HEAD` in a new repository.
    pub async fn commit_at(&self, name: &str) -> Result<Option<String>> {
        self.query(&["rev-parse", "--quiet", "--verify", name])
            .await
    }

    async fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "--verify", "HEAD"]).await
    }

    async fn has_staged_changes(&self) -> Result<bool> {
        let same = ["diff", "--cached", "--quiet", "--no-ext-diff"];
        Ok(self.query(&same).await?.is_none())
    }

    /// The directories, the main one included, in which a branch is checked out.
    pub async fn checkouts_of(&self, branch: &str) -> Result<Vec<PathBuf>> {
        let listed = self.run(&["worktree", "list", "--porcelain"]).await?;
        let wanted = format!("branch refs/heads/{branch}");
        let entries = listed.split("\n\n");
        Ok(entries
            .filter(|entry| entry.lines().any(|line| line == wanted))
            .filter_map(|entry| entry.lines().next()?.strip_prefix("worktree "))
            .map(PathBuf::from)
            .collect())
    }

    /// Makes the repository and its worktrees ignore these paths, or stop ignoring them, in the
    /// list that is never committed.
    pub async fn set_ignored(&self, paths: &[&Path], ignored: bool) -> Result<()> {
        let file = self
            .run(&["rev-parse", "--git-path", "info/exclude"])
            .await?;
        let file = self.dir.join(file);
        let patterns: Vec<_> = paths
            .iter()
            .map(|path| format!("/{}", path.display()))
            .collect();
        let edit = move || {
            let old = match std::fs::read_to_string(&file) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
                old => old?,
            };
            let kept = old
                .lines()
                .filter(|line| !patterns.iter().any(|ours| ours == line));
            let added = patterns.iter().filter(|_| ignored).map(String::as_str);
            let lines: String = kept.chain(added).flat_map(|line| [line, "\n"]).collect();
            file.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::write(&file, lines)
        };
        blocking(move || edit().map_err(Error::internal)).await
    }
}

fn text(output: &Captured) -> String {
    let bytes = output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout);
    String::from_utf8_lossy(bytes).into_owned()
}

fn failure(args: &[&str], output: &Captured) -> Error {
    let command = args.first().unwrap_or(&"");
    let Some(status) = output.status else {
        let limit = TIMEOUT.as_secs();
        return Error::internal(format!("git {command} did not finish within {limit} s"));
    };
    let streams = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
    let mut why = streams.concat().trim().to_owned();
    fit::cut(&mut why, MAX_EXPLANATION_BYTES);
    Error::internal(format!("git {command} failed ({status}): {why}"))
}

fn without_credentials(remote: &str) -> String {
    match url::Url::parse(remote) {
        Ok(mut url) if url.scheme().starts_with("http") && url.authority().contains('@') => {
            let _ = (url.set_username(""), url.set_password(None));
            url.into()
        }
        _ => remote.to_owned(),
    }
}

/// Refuses what git could take for a flag.
pub fn check_ref<'a>(field: &str, name: &'a str) -> Result<&'a str> {
    let fault = if name.is_empty() {
        "must not be empty".to_owned()
    } else if name.chars().count() > MAX_REF_CHARS {
        format!("is longer than {MAX_REF_CHARS} characters")
    } else if name.starts_with('-') || name.contains("--") {
        "must not start with `-` or hold `--`".to_owned()
    } else if name.contains(|c: char| c.is_whitespace() || c.is_control()) {
        "must not hold white space or control characters".to_owned()
    } else {
        return Ok(name);
    };
    Err(Error::invalid(format!("{field} {fault}")))
}

fn optional_ref<'a>(field: &str, name: Option<&'a str>) -> Result<Option<&'a str>> {
    let name = name.filter(|name| !name.is_empty());
    name.map(|name| check_ref(field, name)).transpose()
}

pub fn check_remote(policy: &Policy, remote: &str) -> Result<()> {
    if remote.starts_with('-') || remote.contains(char::is_control) {
        return Err(Error::invalid(
            "remote must not start with `-` or hold control characters",
        ));
    }
    check_text("remote", remote, MAX_REMOTE_BYTES)?;
    policy.check_remote(remote)
}

/// For free text that becomes one argument.
fn check_text(field: &str, text: &str, max_bytes: usize) -> Result<()> {
    if text.trim().is_empty() || text.contains('\0') || text.len() > max_bytes {
        return Err(Error::invalid(format!(
            "{field} must be text of at most {max_bytes} bytes, not blank and without NUL"
        )));
    }
    Ok(())
}

/// Paths for git, none of which leaves `dir`. With none given, they cover all of it.
fn pathspecs(field: &str, dir: &Path, paths: &[String], magic: &str) -> Result<Vec<String>> {
    if paths.is_empty() {
        return Ok(vec![".".into()]);
    }
    let pathspec = |path: &String| {
        if path.is_empty() || path.contains('\0') {
            return Err(Error::invalid(format!(
                "{field} holds an empty path, or a NUL"
            )));
        }
        let relative = Path::new(path).strip_prefix(dir).unwrap_or(Path::new(path));
        match policy::confine(relative) {
            Some(_) => Ok(format!("{magic}{path}")),
            None => Err(Code::PolicyDenied.because(format!(
                "{} is outside the project",
                fit::prefix(path, MAX_EXPLANATION_BYTES)
            ))),
        }
    };
    paths.iter().map(pathspec).collect()
}
