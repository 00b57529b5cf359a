//! The git data that a sandbox shows. All of it blocks.
//!
//! git is not asked where that is: it would believe a `.git` file that the tenant has written.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::guard;
use crate::config::policy::{self, Policy};
use crate::protocol::Result;
use crate::sys::exact;
use crate::sys::sandbox::View;
use crate::workspace::disk::{failure, unless_absent};

/// Each costs three mounts.
const MAX_SUBMODULES: usize = 100;

#[derive(Clone)]
pub struct Repository {
    pub top: PathBuf,
    pub common_dir: PathBuf,
    /// Of a linked worktree, its entry in `common_dir`.
    entry: Option<PathBuf>,
}

impl Repository {
    /// The nearest one at or above `dir`, as far up as the tenant's projects may be.
    pub fn holding(dir: &Path, policy: &Policy) -> Option<Self> {
        let (roots, shared) = (policy.real_roots(), policy::resolve(&policy.workspace_root));
        let is_within = |top: &&Path| {
            roots.iter().any(|root| top.starts_with(root))
                && shared.as_ref().is_ok_and(|shared| shared != top)
                && policy.check_confinable(top).is_ok()
        };
        dir.ancestors().take_while(is_within).find_map(Self::at)
    }

    fn at(top: &Path) -> Option<Self> {
        let link = top.join(".git");
        if link.symlink_metadata().ok()?.is_dir() {
            return Some(Self {
                top: top.into(),
                common_dir: link,
                entry: None,
            });
        }
        // Only someone who could write in the repository can have made it point back here.
        let entry = policy::resolve(&top.join(line(&link)?.strip_prefix("gitdir: ")?)).ok()?;
        let back = policy::resolve(&entry.join(line(&entry.join("gitdir"))?)).ok()?;
        let all = entry.parent().filter(|all| all.ends_with("worktrees"))?;
        let common_dir = all.parent()?.to_owned();
        (back == link && is_git_dir(&common_dir)).then(|| Self {
            top: top.into(),
            common_dir,
            entry: Some(entry),
        })
    }

    pub fn show(&self, view: &mut View) -> Result<()> {
        if !view.is_writable(&self.top) {
            view.read_exactly(&self.top);
        }
        show_git_dir(view, &self.common_dir)?;
        if let Some(entry) = &self.entry {
            view.read_exactly(&self.top.join(".git"));
            view.write_exactly(entry);
            for name in ["commondir", "config.worktree", "gitdir"] {
                guard(view, &entry.join(name));
            }
        }
        Ok(())
    }

    /// Lets an entry be added, while those of the other worktrees stay read-only.
    pub fn open_worktrees(&self, view: &mut View) {
        let all = self.common_dir.join("worktrees");
        if let Ok(entries) = exact::directory(&all).and_then(|all| all.entries()) {
            view.write_exactly(&all);
            let paths = entries.flatten().map(|entry| all.join(entry.file_name()));
            let others = paths.filter(|path| Some(path) != self.entry.as_ref());
            others.for_each(|path| view.read_exactly(&path));
        }
    }
}

/// Writable, but for what names commands, there and in its submodules.
pub fn show_git_dir(view: &mut View, git_dir: &Path) -> Result<()> {
    let dir = exact::directory(git_dir).map_err(|error| failure(git_dir.display(), &error))?;
    // Only a worktree's entry has this file by right. Here it would swap the config for another.
    if dir.remove_file("commondir").is_ok() {
        tracing::warn!(path = %git_dir.display(), "removed a planted `commondir` file");
    }
    let _ = dir.create_dir("hooks");
    view.write_exactly(git_dir);
    let mut ahead = vec![git_dir.to_owned()];
    for _ in 0..=MAX_SUBMODULES {
        let Some(mut at) = ahead.pop() else { break };
        if at == git_dir || is_git_dir(&at) {
            for name in ["config", "config.worktree", "hooks", "worktrees"] {
                guard(view, &at.join(name));
            }
            at.push("modules");
        }
        let entries = unless_absent(exact::directory(&at).and_then(|at| at.entries()));
        let entries = entries.map_err(|error| failure(at.display(), &error))?;
        let entries = entries.into_iter().flatten().flatten();
        ahead.extend(
            entries
                .take(MAX_SUBMODULES)
                .map(|entry| at.join(entry.file_name())),
        );
    }
    Ok(())
}

pub fn is_git_dir(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}

fn line(path: &Path) -> Option<String> {
    let mut text = String::new();
    let mut start = exact::file(path).ok()?.take(8192);
    start.read_to_string(&mut text).ok()?;
    Some(text.trim_end_matches(['\r', '\n']).into())
}
