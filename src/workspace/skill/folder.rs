//! A skill's directory on disk, and the link through which an agent finds it. All of it blocks.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{RenameFlags, renameat_with};

use super::package::{Node, Package};
use super::{failed, io_failure};
use crate::config::policy;
use crate::protocol::Result;
use crate::sys::exact;
use crate::workspace::disk::{delete_tree, unless_absent};

/// No skill can have this name, and agents skip hidden directories.
pub const STAGING: &str = ".phonond~staging";
/// The names within the staging directory.
const SIDE: &str = "skill";
const SPARE: &str = "spare";

/// New files beside a skill's folder, ready to change places with it. Dropping it deletes
/// whichever of the two is then on the side.
pub struct Staged {
    parent: Dir,
    staging: Dir,
    name: OsString,
}

impl Staged {
    pub fn empty(folder: &Path) -> Result<Self> {
        let stage = || {
            let parent = exact::make_directory(folder.parent().unwrap_or(folder))?;
            // A crash may have left a staging directory.
            unless_absent(parent.remove_dir_all(STAGING))?;
            parent.create_dir(STAGING)?;
            Ok(Self {
                staging: parent.open_dir(STAGING)?,
                parent,
                name: folder.file_name().unwrap_or_default().into(),
            })
        };
        stage().map_err(|error| io_failure(folder, &error))
    }

    pub fn holding(folder: &Path, package: &Package) -> Result<Self> {
        let staged = Self::empty(folder)?;
        for (path, node) in package.nodes() {
            let written = write(&staged.staging, &Path::new(SIDE).join(path), node);
            written.map_err(|error| io_failure(path, &error))?;
        }
        Ok(staged)
    }

    /// Exchanges the staged files with the folder; either may be absent. A second swap undoes the first.
    pub fn swap(&self) -> Result<()> {
        let Self {
            parent,
            staging,
            name,
        } = self;
        let is_staged = staging.symlink_metadata(SIDE).is_ok();
        match (is_staged, parent.symlink_metadata(name).is_ok()) {
            (true, true) => self.exchange(),
            (true, false) => staging.rename(SIDE, parent, name),
            (false, true) => parent.rename(name, staging, SIDE),
            (false, false) => Ok(()),
        }
        .map_err(|error| io_failure(name.as_ref(), &error))
    }

    /// In one step, except on file systems that cannot, such as NFS.
    fn exchange(&self) -> io::Result<()> {
        let Self {
            parent,
            staging,
            name,
        } = self;
        if renameat_with(staging, SIDE, parent, name, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
        parent.rename(name, staging, SPARE)?;
        let put_back = |error| staging.rename(SPARE, parent, name).and(Err(error));
        staging.rename(SIDE, parent, name).or_else(put_back)?;
        staging.rename(SPARE, staging, SIDE)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Err(error) = self.parent.remove_dir_all(STAGING) {
            tracing::warn!(skill = ?self.name, %error, "cannot delete the staging directory");
        }
    }
}

fn write(dir: &Dir, path: &Path, node: &Node) -> io::Result<()> {
    let Node::File { bytes, executable } = node else {
        return dir.create_dir_all(path);
    };
    path.parent().map(|it| dir.create_dir_all(it)).transpose()?;
    let mode = if *executable { 0o755 } else { 0o644 };
    let mut file = dir.open_with(
        path,
        OpenOptions::new().write(true).create_new(true).mode(mode),
    )?;
    file.write_all(bytes)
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
    let name = link.file_name().unwrap_or_default();
    match exact::make_directory(parent).and_then(|dir| dir.symlink_contents(target, name)) {
        // Another turn may have made the link just now.
        Err(error) if !leads_to(&link, folder) => Err(io_failure(&link, &error)),
        _ => Ok(()),
    }
}

/// Removes the link to `folder`, and leaves anything else that has its name.
pub fn unlink(top: &Path, relative: &Path, folder: &Path) -> Result<()> {
    match inside(top, relative) {
        Ok(link) if link.is_symlink() && leads_to(&link, folder) => {
            delete_tree(&link).map_err(|error| io_failure(&link, &error))
        }
        _ => Ok(()),
    }
}
