//! A repository's worktrees as git sees them, whoever made them and whatever became of them since.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::command::{Git, unknown_ref};
use crate::config::policy;
use crate::protocol::{Code, Error, Result};
use crate::sys::exact;
use crate::workspace::disk::{blocking, delete_tree, empty_tree, exists, failure, unless_absent};

impl Git<'_> {
    /// Each worktree, the main one included, with its lines of `git worktree list`.
    async fn worktrees(&self) -> Result<Vec<(PathBuf, Vec<String>)>> {
        let listed = self.run(&["worktree", "list", "--porcelain"]).await?;
        let entry = |entry: &str| {
            let mut lines = entry.lines();
            let path = lines.next()?.strip_prefix("worktree ")?;
            Some((path.into(), lines.map(String::from).collect()))
        };
        Ok(listed.split("\n\n").filter_map(entry).collect())
    }

    pub async fn checkouts_of(&self, branch: &str) -> Result<Vec<PathBuf>> {
        let wanted = format!("branch refs/heads/{branch}");
        let all = self.worktrees().await?;
        let found = all.into_iter().filter(|(_, lines)| lines.contains(&wanted));
        Ok(found.map(|(path, _)| path).collect())
    }

    pub(super) async fn check_not_checked_out(&self, branch: &str, advice: &str) -> Result<()> {
        match self.checkouts_of(branch).await?.first() {
            Some(path) => Err(Code::BranchInUse.because(format!(
                "{branch} is checked out in {}: {advice}",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// The branch of this name on a remote, if exactly one remote has it.
    pub(super) async fn remote_branch(&self, name: &str) -> Result<Option<String>> {
        let pattern = format!("refs/remotes/*/{}", globset::escape(name));
        let found = self
            .run(&["for-each-ref", "--format=%(refname)", &pattern])
            .await?;
        Ok(Some(found).filter(|found| found.lines().count() == 1))
    }

    /// Leaves neither a directory nor a branch behind if it fails.
    pub async fn add_worktree(&self, path: &Path, base: &str, new: Option<&str>) -> Result<()> {
        let (tip, text) = (self.tip_of(base).await?, path.to_string_lossy());
        let (mut created, mut tracks) = (new, false);
        let start = if tip.is_some() && new.is_none() {
            self.check_not_checked_out(base, "give a newBranch").await?;
            base.to_owned()
        } else if let Some(commit) = tip.or(self.commit_at(base).await?) {
            commit
        } else if let Some(remote) = self.remote_branch(base).await? {
            if new.is_none() {
                (created, tracks) = (Some(base), true);
            }
            remote
        } else if self.commit_at("HEAD").await?.is_none() {
            return Err(Error::invalid(
                "the repository has no commit to make a worktree from: commit first",
            ));
        } else {
            return Err(unknown_ref("baseBranch", base));
        };
        let mut args = vec!["worktree", "add", "--quiet"];
        if let Some(name) = created {
            if self.tip_of(name).await?.is_some() {
                return Err(Error::invalid(format!(
                    "the branch {name} exists: choose another newBranch, or give it as baseBranch alone"
                )));
            }
            args.extend(["--no-track", "-b", name]);
        }
        args.extend(["--", &text, &start]);
        let advice = "git or a hook refused the worktree";
        // A sandbox can make only an existing directory writable.
        let (was_there, place) = (exists(path).await, path.to_owned());
        blocking(move || {
            exact::make_directory(&place).map_err(|error| failure(place.display(), &error))
        })
        .await?;
        let added = async {
            let git = self.widened(|sandbox| sandbox.with_new_worktree(path.into()));
            git.await?
                .refusable(&args, Code::InvalidParams, advice)
                .await?;
            match tracks {
                true => self.track(base, &start).await,
                false => Ok(()),
            }
        }
        .await;
        if added.is_err() {
            // An agent may have made a branch of that name meanwhile.
            let mut ours = None;
            if let Some(name) = created {
                let is_ours = self.tip_of(name).await? == self.commit_at(&start).await?;
                ours = is_ours.then_some(name);
            }
            self.undo_worktree(path, was_there, ours).await?;
        }
        added
    }

    /// For one that was made just now, with the branch `created`.
    pub async fn undo_worktree(
        &self,
        path: &Path,
        was_there: bool,
        created: Option<&str>,
    ) -> Result<()> {
        self.unregister(path).await?;
        let place = path.to_owned();
        blocking(move || empty_tree(&place, was_there).map_err(Error::internal)).await?;
        match created {
            Some(name) => self
                .query(&["update-ref", "-d", &format!("refs/heads/{name}")])
                .await
                .map(drop),
            None => Ok(()),
        }
    }

    /// The directory in which git keeps the head and index of the linked worktree at `path`.
    async fn registration(&self, path: &Path) -> Result<Option<PathBuf>> {
        let (all, wanted) = (self.common_dir.join("worktrees"), path.join(".git"));
        let find = move || {
            for entry in unless_absent(all.read_dir())?.into_iter().flatten() {
                let (entry, mut link) = (entry?.path(), String::new());
                if let Some(file) = unless_absent(exact::file(&entry.join("gitdir")))? {
                    file.take(8192).read_to_string(&mut link)?;
                }
                let real = policy::resolve(&entry.join(link.trim_end_matches('\n')));
                if real.is_ok_and(|real| real == wanted) {
                    return Ok(Some(entry));
                }
            }
            Ok(None)
        };
        blocking(move || find().map_err(|error| failure("git's list of worktrees", &error))).await
    }

    /// None if what is at `path` is no longer a worktree of this repository.
    pub async fn open_worktree(&self, path: &Path) -> Result<Option<Self>> {
        let there = Self::find_top(self.workspace, &self.caller, path).await?;
        Ok(there.filter(|there| there.common_dir == self.common_dir))
    }

    pub async fn check_unlocked(&self, path: &Path) -> Result<()> {
        match self.registration(path).await? {
            Some(entry) if exists(&entry.join("locked")).await => {
                Err(Code::WorktreeInUse.because(format!(
                    "{} is locked: its owner can free it with git worktree unlock",
                    path.display()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Makes git forget one worktree. `git worktree remove` refuses submodules and a directory that
    /// was made again, and `git worktree prune` would forget the owner's as well.
    pub async fn unregister(&self, path: &Path) -> Result<()> {
        self.rescue(path).await?;
        match self.registration(path).await? {
            Some(entry) => blocking(move || delete_tree(&entry).map_err(Error::internal)).await,
            None => Ok(()),
        }
    }

    /// Makes a branch for the head of the worktree at `path` if no ref holds it, and gives its name.
    pub async fn rescue(&self, path: &Path) -> Result<Option<String>> {
        let all = self.worktrees().await?;
        let detached = all
            .iter()
            .find(|(at, lines)| at == path && lines.iter().any(|line| line == "detached"));
        let Some(head) = detached.and_then(|(_, lines)| lines.first()?.strip_prefix("HEAD "))
        else {
            return Ok(None);
        };
        let unheld = [
            "rev-list",
            "-1",
            head,
            "--not",
            "--branches",
            "--tags",
            "--remotes",
            "--",
        ];
        if self.run(&unheld).await?.is_empty() {
            return Ok(None);
        }
        let name = format!("phonond-rescued-{head:.12}");
        self.run(&["branch", "--no-track", &name, head]).await?;
        Ok(Some(name))
    }

    /// The submodules, at any depth, with commits that no remote is known to have. A worktree has
    /// clones of its own, which go with it.
    pub async fn unpushed_submodules(&self) -> Result<Vec<PathBuf>> {
        let (mut ahead, mut found) = (vec![self.clone()], Vec::new());
        let unpushed = ["rev-list", "-1", "--all", "--not", "--remotes", "--tags"];
        while let Some(git) = ahead.pop() {
            let entries = git.paths(&["ls-files", "-z", "--stage"]).await?;
            let links = entries.iter().filter(|entry| entry.starts_with("160000 "));
            for (_, path) in links.filter_map(|entry| entry.split_once('\t')) {
                let path = git.dir.join(path);
                if let Some(inner) = Self::find_top(self.workspace, &self.caller, &path).await? {
                    if !inner.run(&unpushed).await?.is_empty() {
                        found.push(inner.dir.clone());
                    }
                    ahead.push(inner);
                }
            }
        }
        Ok(found)
    }

    /// Keeps the commits of `unpushed_submodules` under `refs/phonond/rescued/{key}`.
    pub async fn rescue_submodules(&self, key: &str) -> Result<()> {
        for (number, path) in self.unpushed_submodules().await?.iter().enumerate() {
            let to = format!("refs/phonond/rescued/{key}/{number}");
            let (head, rest) = (format!("+HEAD:{to}/HEAD"), format!("+refs/*:{to}/*"));
            let fetch = ["fetch", "--no-tags", "--no-recurse-submodules"];
            self.run(&[fetch, [&path.to_string_lossy(), &head, &rest]].concat())
                .await?;
        }
        Ok(())
    }
}
