//! Finding a directory's repository, running git in it, and the questions that all methods ask.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::policy;
use crate::protocol::{Code, Error, Result, fit};
use crate::sys::process::{Capture, Captured, Spec};
use crate::workspace::disk::{blocking, exists};
use crate::workspace::{Caller, Sandbox, Workspace};

/// Hooks and large checkouts count towards it.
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
    pub(super) caller: Caller,
    pub(super) sandbox: Option<Sandbox>,
    pub(super) timeout: Duration,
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
    pub(super) fn at(
        workspace: &'a Workspace,
        caller: &Caller,
        dir: &Path,
        sandbox: Option<Sandbox>,
    ) -> Self {
        Self {
            workspace,
            caller: caller.clone(),
            sandbox,
            timeout: TIMEOUT,
            dir: dir.into(),
            top: dir.into(),
            git_dir: dir.join(".git"),
            common_dir: dir.join(".git"),
            index: None,
            objects: None,
        }
    }

    /// A repository that surrounds `dir` counts only if it tracks files in there.
    pub async fn open(workspace: &'a Workspace, caller: &Caller, dir: &Path) -> Result<Self> {
        let absent = format!(
            "{} is not a git repository, nor tracked by one",
            dir.display()
        );
        let sandbox = match workspace.sandbox(caller, dir).await? {
            Some(sandbox) if sandbox.common_dir().is_none() => return Err(Error::invalid(absent)),
            Some(sandbox) => {
                let (sandbox, scope) = (sandbox.with_whole_tree(), workspace.launcher.own_scope());
                Some(sandbox.await?.with_git_settings(&scope).await?)
            }
            None => None,
        };
        let mut git = Self::at(workspace, caller, dir, sandbox);
        // Plain files that a server wrote must not pass for a repository, with a config of its own.
        let find = "-c safe.bareRepository=explicit rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
        let find: Vec<_> = find.split(' ').collect();
        let found = git.refusable(&find, Code::InvalidParams, &absent).await?;
        let mut lines = found.lines();
        [git.top, git.git_dir, git.common_dir] =
            std::array::from_fn(|_| lines.next().unwrap_or_default().into());
        // The daemon itself works in these two, and the tenant's files can have led git anywhere.
        let is_astray = git
            .sandbox
            .as_ref()
            .and_then(Sandbox::common_dir)
            .is_some_and(|known| {
                !git.git_dir.starts_with(known) || !git.common_dir.starts_with(known)
            });
        // A `commondir` file anywhere but in a worktree's entry swaps the config for another.
        let is_entry = git.git_dir.parent() == Some(&git.common_dir.join("worktrees"));
        let is_astray = is_astray || git.git_dir != git.common_dir && !is_entry;
        let tracked = ["-c", "core.fsmonitor=false", "ls-files"];
        if is_astray || git.top != dir && git.output(&tracked, 1).await?.is_empty() {
            return Err(Error::invalid(absent));
        }
        Ok(git)
    }

    /// None if there is no repository, which is not the same as a failure to look.
    pub async fn find(
        workspace: &'a Workspace,
        caller: &Caller,
        dir: &Path,
    ) -> Result<Option<Self>> {
        let start = dir.to_owned();
        let may_be_in_one = move || {
            let has_git = |top: &Path| std::fs::exists(top.join(".git")).unwrap_or(true);
            Ok(start.is_dir() && policy::resolve(&start)?.ancestors().any(has_git))
        };
        if !blocking(may_be_in_one).await? {
            return Ok(None);
        }
        match Self::open(workspace, caller, dir).await {
            Err(error) if error.code == Code::InvalidParams => Ok(None),
            found => found.map(Some),
        }
    }

    /// None unless `dir` is the top of a working tree.
    pub async fn find_top(
        workspace: &'a Workspace,
        caller: &Caller,
        dir: &Path,
    ) -> Result<Option<Self>> {
        let found = Self::find(workspace, caller, dir).await?;
        Ok(found.filter(|git| git.top == dir))
    }

    /// Leaves alone a directory that has a repository, or that one tracks. Says whether it made one.
    pub async fn init(workspace: &'a Workspace, caller: &Caller, dir: &Path) -> Result<bool> {
        // With no repository there is nothing of the tenant's to run, and its config must be ours.
        let git = Self::at(workspace, caller, dir, None);
        if exists(&git.git_dir).await || Self::find(workspace, caller, dir).await?.is_some() {
            return Ok(false);
        }
        git.run(&["init", "--quiet"]).await.map(|_| true)
    }

    pub async fn add_origin(&self, url: &str) -> Result<()> {
        let branches = "+refs/heads/*:refs/remotes/origin/*";
        self.configure(&[
            &["--", "remote.origin.url", url],
            &["--", "remote.origin.fetch", branches],
        ])
        .await
    }

    /// For a directory that holds nothing of the tenant's making.
    pub(super) fn unconfined_at(&self, dir: &Path) -> Self {
        Self::at(self.workspace, &self.caller, dir, None)
    }

    /// The same, with its sandbox changed if it has one.
    pub(super) async fn widened<Wider: Future<Output = Result<Sandbox>>>(
        &self,
        widen: impl FnOnce(Sandbox) -> Wider,
    ) -> Result<Self> {
        let mut git = self.clone();
        if let Some(sandbox) = git.sandbox.take() {
            git.sandbox = Some(widen(sandbox).await?);
        }
        Ok(git)
    }

    pub(super) async fn reading(&self, real: &Path) -> Result<Self> {
        self.widened(|sandbox| sandbox.reading(real.into())).await
    }

    /// For a directory of the daemon's own.
    pub(super) fn writing(&self, real: &Path) -> Self {
        let mut git = self.clone();
        git.sandbox = git.sandbox.map(|sandbox| sandbox.writing(real));
        git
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
            timeout: self.timeout,
            max_bytes: max_bytes
                .unwrap_or(MAX_OUTPUT_BYTES)
                .max(MAX_EXPLANATION_BYTES),
        };
        self.workspace
            .run(self.sandbox.clone(), &command, limits)
            .await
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
        if output.truncated {
            let limit = MAX_OUTPUT_BYTES >> 20;
            return Err(Error::internal(format!(
                "git printed more than {limit} MiB"
            )));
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

/// A git that was killed, or ran out of something, has refused nothing, whatever `code` says.
pub(super) fn explain(code: Code, advice: &str, output: &Captured) -> Error {
    let streams = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
    let mut why = streams.concat().trim().to_owned();
    fit::cut(&mut why, MAX_EXPLANATION_BYTES);
    match output.status {
        None => Error::internal(format!("git did not finish in time: {why}")),
        Some(status) if status.code().is_none() => {
            Error::internal(format!("git ended by {status}"))
        }
        Some(_)
            if why.contains("No space left on device") || why.contains("Disk quota exceeded") =>
        {
            Code::DeviceQuotaExceeded.because(why)
        }
        // The loader gives only the number of that error.
        Some(_) if why.contains("Too many open files") || why.ends_with("Error 24") => {
            Error::internal(why)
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
