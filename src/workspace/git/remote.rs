//! Which remote a request means, whether the tenant may reach it, and where git runs to do so.
//!
//! A remote needs the owner's credentials, which are not in the sandbox. So for a confined tenant
//! git runs outside, but never on the tenant's repository: it works on a copy of the objects and
//! refs, which has no config and no hook of the tenant's making.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::arguments::check_remote;
use super::command::Git;
use crate::config::policy::{self, Permission, Policy};
use crate::protocol::{Error, Result};
use crate::sys::process::{Captured, Scope};
use crate::workspace::disk::{blocking, delete_tree, failure};
use crate::workspace::sandbox;

const TRANSFER_TIMEOUT: Duration = Duration::from_mins(10);
/// Any other scheme names a program.
const SCHEMES: [&str; 4] = ["git", "http", "https", "ssh"];
const FILES_FOR_REFS: [&str; 2] = ["-c", "init.defaultRefFormat=files"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Fetch,
    Push,
}

pub struct Remote {
    /// None for one that was given as a URL or a path.
    pub(super) name: Option<String>,
    pub(super) url: String,
    pub(super) route: Route,
}

#[derive(PartialEq)]
pub(super) enum Route {
    /// There is no sandbox.
    Direct,
    /// A repository at this real path, which the tenant could write. It needs no credentials.
    Inside(PathBuf),
    Outside,
}

impl Remote {
    /// A remote that a server chose. A relative path starts at `base`. Blocks.
    pub fn named_by_server(policy: &Policy, base: &Path, url: &str) -> Result<Self> {
        policy.require(Permission::Clone, "reaching a remote that the server named")?;
        Self::checked(policy, base, url)
    }

    fn checked(policy: &Policy, base: &Path, url: &str) -> Result<Self> {
        check_remote(policy, url)?;
        let Some(path) = local_path(base, url) else {
            let scheme = url.split_once("://").map(|(scheme, _)| scheme);
            if let Some(scheme) = scheme.filter(|scheme| !SCHEMES.contains(scheme)) {
                policy.check_remote(&format!("{scheme}::"))?;
            }
            return Ok(Self::at(policy, url, None));
        };
        let real = policy.check_project_path(&path)?;
        Ok(Self::at(policy, &real.display().to_string(), Some(real)))
    }

    /// A remote that the owner chose. Blocks.
    fn trusted(policy: &Policy, base: &Path, url: &str) -> Result<Self> {
        let Some(path) = local_path(base, url) else {
            return Ok(Self::at(policy, url, None));
        };
        let real = policy::resolve(&path)?;
        let is_exposed = policy.is_within_reach(&real);
        // A link that lies within the tenant's reach may be of its making.
        let is_suspect = |step: &Path| {
            let directory = step.parent().and_then(|above| policy::resolve(above).ok());
            step.is_symlink() && directory.is_some_and(|real| policy.is_within_reach(&real))
        };
        if policy.is_sandboxed() && !is_exposed && path.ancestors().any(is_suspect) {
            policy.check_project_path(&real)?;
        }
        let url = real.display().to_string();
        Ok(Self::at(policy, &url, is_exposed.then_some(real)))
    }

    fn at(policy: &Policy, url: &str, exposed: Option<PathBuf>) -> Self {
        let route = match policy.is_sandboxed() {
            true => exposed.map_or(Route::Outside, Route::Inside),
            false => Route::Direct,
        };
        let (name, url) = (None, url.into());
        Self { name, url, route }
    }

    /// Where its branches are kept once they are fetched.
    pub(super) fn refs(&self) -> String {
        match &self.name {
            Some(name) => format!("refs/remotes/{name}"),
            None => "refs/phonond/fetched".into(),
        }
    }
}

/// As git tells a path from a URL, and from `host:path`.
fn local_path(base: &Path, url: &str) -> Option<PathBuf> {
    if let Some(rest) = url.strip_prefix("file://") {
        let parsed = url::Url::parse(url).ok();
        let path = parsed.and_then(|parsed| parsed.to_file_path().ok());
        return Some(path.unwrap_or_else(|| base.join(rest)));
    }
    let is_path = (url.split_once(':')).is_none_or(|(start, _)| start.contains('/'));
    is_path.then(|| base.join(policy::from_home(Path::new(url))))
}

/// A private directory that is removed on drop, or else at the next start.
pub(super) struct Scratch {
    pub path: PathBuf,
    _scope: Scope,
}

impl<'a> Git<'a> {
    pub(super) async fn remote(&self, asked: &str, direction: Direction) -> Result<Remote> {
        let policy = self.caller.policy();
        check_remote(&policy, asked)?;
        let mut configured = None;
        if direction == Direction::Push {
            configured = self.setting(&format!("remote.{asked}.pushurl")).await?;
        }
        if configured.is_none() {
            configured = self.setting(&format!("remote.{asked}.url")).await?;
        }
        if configured.is_none() && !asked.contains(['/', ':']) && asked != "." {
            return Err(Error::invalid(format!(
                "there is no such remote as {asked}: add it, or give a URL"
            )));
        }
        let name = configured.is_some().then(|| asked.to_owned());
        let url = configured.unwrap_or_else(|| asked.into());
        let (top, git_dir) = (self.top.clone(), self.common_dir.clone());
        blocking(move || {
            let is_owners = name.is_some() && !sandbox::is_tenants(&policy, &git_dir);
            let remote = match direction {
                Direction::Push if !policy.is_sandboxed() => Remote::at(&policy, &url, None),
                _ if is_owners => Remote::trusted(&policy, &top, &url)?,
                Direction::Push if local_path(&top, &url).is_some() => {
                    Remote::checked(&policy, &top, &url)?
                }
                _ => Remote::named_by_server(&policy, &top, &url)?,
            };
            Ok(Remote { name, ..remote })
        })
        .await
    }

    /// Runs `git push` or `git fetch`, whatever the exit status.
    pub(super) async fn transfer(
        &self,
        remote: &Remote,
        direction: Direction,
        command: &[&str],
        refspec: Option<&str>,
    ) -> Result<Captured> {
        let run = async |git: &Self, start: &[&str], place: &str| {
            let args = [start, command, &["--", place], refspec.as_slice()].concat();
            git.patient().attempt(&args, None).await
        };
        match (&remote.route, direction) {
            (Route::Direct, _) => run(self, &[], remote.name.as_ref().unwrap_or(&remote.url)).await,
            (Route::Inside(path), Direction::Fetch) => {
                run(&self.reading(path).await?, &[], &remote.url).await
            }
            (Route::Inside(path), Direction::Push) => {
                let git = self.widened(|sandbox| sandbox.with_remote(path.clone()));
                run(&git.await?, &[], &remote.url).await
            }
            (Route::Outside, _) => {
                let scratch = self.scratch().await?;
                let copy = self.copy_into(&scratch.path).await?;
                let bare = "--git-dir=. -c core.hooksPath=/dev/null -c maintenance.auto=false";
                let output = run(&copy, &bare.split(' ').collect::<Vec<_>>(), &remote.url).await?;
                if direction == Direction::Push || !output.succeeded() {
                    return Ok(output);
                }
                let (refs, place) = (remote.refs(), copy.dir.display().to_string());
                let refspec = format!("+{refs}/*:{refs}/*");
                let args = [command, &["--", &place, &refspec]].concat();
                let git = self.reading(&copy.dir).await?;
                git.patient().attempt(&args, None).await
            }
        }
    }

    pub(super) fn patient(&self) -> Self {
        Self {
            timeout: TRANSFER_TIMEOUT,
            ..self.clone()
        }
    }

    pub(super) async fn scratch(&self) -> Result<Scratch> {
        let scope = self.workspace.launcher.scope("transfer");
        blocking(move || {
            let made = scope.directory();
            Ok(Scratch {
                path: made.map_err(|error| failure("a scratch directory", &error))?,
                _scope: scope,
            })
        })
        .await
    }

    /// Unconfined git, on a bare copy that holds nothing of the tenant's but objects and refs.
    async fn copy_into(&self, scratch: &Path) -> Result<Self> {
        let (made, kept) = (scratch.join("made"), scratch.join("kept"));
        let failed = |error| failure("the copy of the repository", &error);
        tokio::fs::create_dir(&made).await.map_err(failed)?;
        let format = self.run(&["rev-parse", "--show-object-format"]).await?;
        let paths = [&self.common_dir, &made].map(|path| path.display().to_string());
        let clone = "clone --quiet --mirror --no-hardlinks --dissociate --template= --".split(' ');
        let clone = FILES_FOR_REFS.into_iter().chain(clone);
        let clone: Vec<_> = clone.chain(paths.iter().map(String::as_str)).collect();
        self.writing(&made).patient().run(&clone).await?;

        let outside = self.unconfined_at(&kept);
        blocking(move || keep_data(&made, &kept).map_err(failed)).await?;
        let format = format!("--object-format={format}");
        let init = ["init", "--quiet", "--bare", "--template=", &format];
        outside.run(&[&FILES_FOR_REFS[..], &init].concat()).await?;
        Ok(outside)
    }
}

/// Moves the objects and refs, and refuses any that is not a plain file. Blocks.
fn keep_data(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for name in ["objects", "packed-refs", "shallow"] {
        match fs::rename(from.join(name), to.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            moved => moved?,
        }
    }
    let mut ahead = vec![to.to_owned()];
    while let Some(directory) = ahead.pop() {
        for entry in directory.read_dir()? {
            let entry = entry?;
            match entry.file_type()? {
                kind if kind.is_dir() => ahead.push(entry.path()),
                kind if kind.is_file() => {}
                _ => return Err(io::Error::other("it holds a link or a special file")),
            }
        }
    }
    // It can name other repositories whose objects are to count too.
    delete_tree(&to.join("objects/info"))
}
