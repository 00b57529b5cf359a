//! Finding a directory's repository, running git in it, and the questions that all methods ask.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::protocol::{Code, Error, Result, fit};
use crate::sys::process::{Capture, Captured, Spec};
use crate::workspace::Workspace;
use crate::workspace::disk::exists;

/// Hooks, large checkouts and pushes all count towards it.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: usize = 64 << 20;
const MAX_EXPLANATION_BYTES: usize = 4000;

/// Prompts fail at once, since nobody is there to answer.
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

/// git, in the directory of a project or worktree.
#[derive(Clone)]
pub struct Git<'a> {
    pub(super) workspace: &'a Workspace,
    pub dir: PathBuf,
    /// The top of the working tree: `dir`, or above it for a package of a monorepo.
    pub top: PathBuf,
    /// Where this working tree's index and unfinished operations are kept.
    pub(super) git_dir: PathBuf,
    /// What all worktrees of the repository share.
    pub(super) common_dir: PathBuf,
    /// An index to use in place of the real one.
    pub(super) index: Option<PathBuf>,
    /// A directory for new objects, so that the repository's own are only read.
    pub(super) objects: Option<PathBuf>,
}

impl<'a> Git<'a> {
    fn at(workspace: &'a Workspace, dir: &Path) -> Self {
        Self {
            workspace,
            dir: dir.into(),
            top: dir.into(),
            git_dir: dir.join(".git"),
            common_dir: dir.join(".git"),
            index: None,
            objects: None,
        }
    }

    /// A repository that surrounds `dir` counts only if it tracks files in there.
    pub async fn open(workspace: &'a Workspace, dir: &Path) -> Result<Self> {
        let mut git = Self::at(workspace, dir);
        let absent = format!(
            "{} is not a git repository, nor tracked by one",
            dir.display()
        );
        // Plain files that a server wrote must not pass for a repository, with a config of its own.
        let find = "-c safe.bareRepository=explicit rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
        let find: Vec<_> = find.split(' ').collect();
        let found = git.refusable(&find, Code::InvalidParams, &absent).await?;
        let mut lines = found.lines();
        [git.top, git.git_dir, git.common_dir] =
            std::array::from_fn(|_| lines.next().unwrap_or_default().into());
        if git.top != dir && git.output(&["ls-files"], 1).await?.is_empty() {
            return Err(Error::invalid(absent));
        }
        Ok(git)
    }

    /// None unless `dir` is the top of a working tree.
    pub async fn open_top(workspace: &'a Workspace, dir: &Path) -> Option<Self> {
        let git = Self::open(workspace, dir).await;
        git.ok().filter(|git| git.top == dir)
    }

    /// Leaves alone a directory that has a repository, or that one tracks.
    pub async fn init(workspace: &'a Workspace, dir: &Path, remote: Option<&str>) -> Result<()> {
        let git = Self::at(workspace, dir);
        if exists(&git.git_dir).await || Self::open(workspace, dir).await.is_ok() {
            return Ok(());
        }
        git.run(&["init", "--quiet"]).await?;
        if let Some(remote) = remote {
            git.run(&["remote", "add", "--", "origin", remote]).await?;
        }
        Ok(())
    }

    /// Gives the output, whatever the exit status.
    pub(super) async fn attempt(
        &self,
        args: &[&str],
        max_bytes: Option<usize>,
    ) -> Result<Captured> {
        let command = Spec::new("git")
            .args(args)
            .envs(UNATTENDED)
            .envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)))
            .envs(self.object_variables())
            .cwd(&self.dir);
        let limits = Capture {
            timeout: TIMEOUT,
            max_bytes: max_bytes
                .unwrap_or(MAX_OUTPUT_BYTES)
                .max(MAX_EXPLANATION_BYTES),
        };
        self.workspace.run(&command, limits).await
    }

    /// Gives the start of what a command that must succeed printed.
    pub(super) async fn output(&self, args: &[&str], max_bytes: usize) -> Result<Vec<u8>> {
        let output = self.attempt(args, Some(max_bytes)).await?;
        if !output.succeeded() {
            return Err(explain(Code::Internal, "git failed", &output));
        }
        Ok(output.stdout)
    }

    /// Gives what a command that must succeed printed, without the last line break.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        self.refusable(args, Code::Internal, "git failed").await
    }

    /// For a command that git or a hook may well refuse: the error has `code`, `advice` and git's words.
    pub(super) async fn refusable(
        &self,
        args: &[&str],
        code: Code,
        advice: &str,
    ) -> Result<String> {
        let output = self.attempt(args, None).await?;
        if !output.succeeded() {
            return Err(explain(code, advice, &output));
        }
        Ok(text(&output))
    }

    /// For a command that says "no" by failing.
    pub(super) async fn query(&self, args: &[&str]) -> Result<Option<String>> {
        match self.refusable(args, Code::InvalidParams, "").await {
            Err(error) if error.code == Code::InvalidParams => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// For a command that prints paths, each ended by NUL.
    pub(super) async fn paths(&self, args: &[&str]) -> Result<Vec<String>> {
        let listed = self.run(args).await?;
        Ok(listed.split_terminator('\0').map(String::from).collect())
    }

    /// The path from `top` to `dir`.
    pub(super) fn prefix(&self) -> &Path {
        self.dir.strip_prefix(&self.top).unwrap_or(Path::new(""))
    }

    /// None if the head is detached.
    pub async fn branch(&self) -> Result<Option<String>> {
        let name = self.query(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(name.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned()))
    }

    /// The URL of `origin`, else of the first remote, without the credentials that it may hold.
    pub async fn remote_url(&self) -> Result<Option<String>> {
        let listed = ["config", "--local", "--get-regexp", r"^remote\..*\.url$"];
        let listed = self.query(&listed).await?.unwrap_or_default();
        let remotes = listed.lines().filter_map(|line| line.split_once(' '));
        let chosen = remotes.min_by_key(|(key, _)| *key != "remote.origin.url");
        Ok(chosen.map(|(_, url)| without_credentials(url)))
    }

    /// None if there is no such commit, as for `HEAD` in a new repository.
    pub(super) async fn commit_at(&self, name: &str) -> Result<Option<String>> {
        let commit = format!("{name}^{{commit}}");
        self.query(&["rev-parse", "--quiet", "--verify", &commit])
            .await
    }

    /// None if there is no such local branch.
    pub async fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        self.query(&["show-ref", "--verify", "--hash", &name]).await
    }

    pub(super) async fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "--verify", "HEAD"]).await
    }

    /// What a diff starts from: the head, or the empty tree before the first commit.
    pub(super) async fn base(&self) -> Result<String> {
        match self.commit_at("HEAD").await? {
            Some(head) => Ok(head),
            None => self.run(&["hash-object", "-t", "tree", "/dev/null"]).await,
        }
    }
}

pub(super) fn text(output: &Captured) -> String {
    let bytes = output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout);
    String::from_utf8_lossy(bytes).into_owned()
}

/// A git that was killed has refused nothing, so its error is internal whatever `code` says.
pub(super) fn explain(code: Code, advice: &str, output: &Captured) -> Error {
    let streams = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
    let mut why = streams.concat().trim().to_owned();
    fit::cut(&mut why, MAX_EXPLANATION_BYTES);
    match output.status {
        None => Error::internal(format!("git did not finish within {TIMEOUT:?}: {why}")),
        Some(status) if status.code().is_none() => {
            Error::internal(format!("git ended by {status}"))
        }
        Some(_) => code.because(format!("{advice}: {why}")),
    }
}

pub(super) fn unknown_ref(field: &str, name: &str) -> Error {
    Error::invalid(format!(
        "{field}: the repository has no {name}; check the name, or fetch it first"
    ))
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
