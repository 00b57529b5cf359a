//! A skill's directory on disk, and the link through which an agent finds it. All of it blocks.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::package::{Node, Package};
use super::{failed, io_failure};
use crate::config::policy;
use crate::protocol::Result;
use crate::workspace::disk::delete_tree;

/// No skill can have this name, and agents skip hidden directories.
pub const STAGING: &str = ".phonond~staging";

/// New files beside a skill's folder, ready to change places with it. Dropping it deletes
/// whichever of the two is then on the side.
pub struct Staged {
    staging: PathBuf,
    folder: PathBuf,
}

impl Staged {
    pub fn empty(folder: &Path) -> Result<Self> {
        let staged = Self {
            staging: folder.with_file_name(STAGING),
            folder: folder.to_owned(),
        };
        // A crash may have left a staging directory.
        delete_tree(&staged.staging)
            .and_then(|()| fs::create_dir_all(&staged.staging))
            .map_err(|error| io_failure(folder, &error))?;
        Ok(staged)
    }

    pub fn holding(folder: &Path, package: &Package) -> Result<Self> {
        let staged = Self::empty(folder)?;
        let side = staged.side();
        for (path, node) in package.nodes() {
            write(&side.join(path), node).map_err(|error| io_failure(path, &error))?;
        }
        Ok(staged)
    }

    fn side(&self) -> PathBuf {
        self.staging.join("skill")
    }

    /// Exchanges the staged files with the folder; either may be absent. A second swap undoes the first.
    pub fn swap(&self) -> Result<()> {
        let (side, folder) = (self.side(), &self.folder);
        match (is_there(&side), is_there(folder)) {
            (true, true) => exchange(&side, folder),
            (true, false) => fs::rename(&side, folder),
            (false, true) => fs::rename(folder, &side),
            (false, false) => Ok(()),
        }
        .map_err(|error| io_failure(folder, &error))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Err(error) = delete_tree(&self.staging) {
            tracing::warn!(path = %self.staging.display(), %error, "cannot delete");
        }
    }
}

fn write(path: &Path, node: &Node) -> io::Result<()> {
    let Node::File { bytes, executable } = node else {
        return fs::create_dir_all(path);
    };
    path.parent().map(fs::create_dir_all).transpose()?;
    let mode = if *executable { 0o755 } else { 0o644 };
    let mut file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?;
    file.write_all(bytes)
}

/// Swaps two directories in one step, except on file systems that cannot, such as NFS.
fn exchange(side: &Path, folder: &Path) -> io::Result<()> {
    if renameat_with(CWD, side, CWD, folder, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    let spare = side.with_file_name("spare");
    fs::rename(folder, &spare)?;
    fs::rename(side, folder).or_else(|error| fs::rename(&spare, folder).and(Err(error)))?;
    fs::rename(spare, side)
}

pub fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// `top` joined with `relative`, with every symlink resolved but one at the very end. A repository
/// can ship links, so the result must still lie below `top`.
pub fn inside(top: &Path, relative: &Path) -> Result<PathBuf> {
    let parent = policy::resolve(&top.join(relative.parent().unwrap_or(relative)))?;
    if !parent.starts_with(top) {
        return Err(failed(format!(
            "{} leads outside the project",
            relative.display()
        )));
    }
    Ok(parent.join(relative.file_name().unwrap_or_default()))
}

fn leads_to(path: &Path, folder: &Path) -> bool {
    policy::resolve(path).is_ok_and(|real| real == folder)
}

/// Where a link is still to be made, if anywhere. Refuses a place that something else has taken.
pub fn missing_link(top: &Path, relative: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    let link = inside(top, relative)?;
    if leads_to(&link, folder) {
        return Ok(None);
    }
    check_free(&link)?;
    Ok(Some(link))
}

pub fn check_free(path: &Path) -> Result<()> {
    if !is_there(path) {
        return Ok(());
    }
    Err(failed(format!(
        "{} was not installed by this device, and is left alone",
        path.display()
    )))
}

/// Within one project the link is relative, so that the project can be moved.
pub fn link(top: &Path, relative: &Path, folder: &Path) -> Result<()> {
    let Some(link) = missing_link(top, relative, folder)? else {
        return Ok(());
    };
    let parent = link.parent().unwrap_or(top);
    let target = match (parent.strip_prefix(top), folder.strip_prefix(top)) {
        (Ok(from), Ok(to)) => from.iter().map(|_| Path::new("..")).chain([to]).collect(),
        _ => folder.to_owned(),
    };
    match fs::create_dir_all(parent).and_then(|()| symlink(target, &link)) {
        // Another turn may have made the link just now.
        Err(error) if !leads_to(&link, folder) => Err(io_failure(&link, &error)),
        _ => Ok(()),
    }
}

/// Removes the link to `folder`, and leaves anything else that has its name.
pub fn unlink(top: &Path, relative: &Path, folder: &Path) -> Result<()> {
    match inside(top, relative) {
        Ok(link) if link.is_symlink() && leads_to(&link, folder) => {
            fs::remove_file(&link).map_err(|error| io_failure(&link, &error))
        }
        _ => Ok(()),
    }
}
