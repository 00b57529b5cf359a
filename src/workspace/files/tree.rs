//! The files below one directory. All of it blocks.
//!
//! A path is first resolved, so that the policy can judge where it really leads. Every access then
//! goes through a directory handle, which refuses to leave even if a link has changed since.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use crate::config::policy::{self, Policy};
use crate::protocol::file::{Entry, Kind};
use crate::protocol::{Code, Error, Result};
use crate::sys::exact;
use crate::workspace::disk::{failure, kind_of, modified_at};

pub struct Tree {
    /// The directory's path, with its symlinks resolved.
    root: PathBuf,
    dir: Dir,
}

impl Tree {
    pub fn open(root: PathBuf) -> Result<Self> {
        let dir = exact::directory(&root);
        let dir = dir.map_err(|error| failure(root.display(), &error))?;
        Ok(Self { root, dir })
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// Where a path leads, as one relative to the root that passes through no symlink.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        let real = policy::resolve(&self.root.join(path))?;
        match real.strip_prefix(&self.root) {
            Ok(inside) if path.is_absolute() || policy::confine(path).is_some() => {
                Ok(Path::new(".").join(inside))
            }
            _ => {
                Err(Code::PolicyDenied
                    .because(format!("{} leads outside the project", path.display())))
            }
        }
    }

    /// As `resolve`, but a symlink at the very end is not followed.
    pub fn resolve_parent(&self, path: &str) -> Result<PathBuf> {
        let path = Path::new(path);
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => Ok(self.resolve(parent)?.join(name)),
            _ => self.resolve(path),
        }
    }

    pub fn working_directory(&self, path: &Path) -> Result<PathBuf> {
        let real = self.resolve(path)?;
        if !self.dir.is_dir(&real) {
            return Err(Error::invalid(format!(
                "cwd {} is not a directory",
                path.display()
            )));
        }
        Ok(self.root.join(real).components().collect())
    }

    /// The start of a file, and its whole size.
    pub fn read(&self, path: &Path, max_bytes: usize) -> io::Result<(Vec<u8>, u64)> {
        check_regular(&self.dir.metadata(path)?)?;
        // Should the file have become a pipe meanwhile, opening it must not wait for a writer.
        let no_wait = OFlags::NONBLOCK.bits().cast_signed();
        let file = self
            .dir
            .open_with(path, OpenOptions::new().read(true).custom_flags(no_wait))?;
        let size = file.metadata()?.len();
        let mut bytes = Vec::new();
        file.take(size.min(max_bytes as u64))
            .read_to_end(&mut bytes)?;
        Ok((bytes, size))
    }

    /// A reader sees the old contents or the new, never a part. The file keeps its mode.
    pub fn write(&self, path: &Path, bytes: &[u8], overwrite: bool) -> io::Result<()> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let dir = self.dir.open_dir(parent)?;
        let old = dir.symlink_metadata(name).ok();
        old.as_ref().map(check_regular).transpose()?;

        let draft = format!(".phonond-{}", uuid::Uuid::new_v4().simple());
        let publish = || {
            let mut file =
                dir.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
            old.map(|old| file.set_permissions(old.permissions()))
                .transpose()?;
            file.write_all(bytes)?;
            file.sync_all()?;
            if overwrite {
                dir.rename(&draft, &dir, name)
            } else {
                // A hard link, unlike a rename, fails if the name is taken.
                dir.hard_link(&draft, &dir, name)
            }
        };
        let outcome = publish();
        let _ = dir.remove_file(&draft);
        outcome?;
        dir.open(".")?.sync_all()
    }

    pub fn make_directory(&self, path: &Path, recursive: bool) -> io::Result<()> {
        match (self.dir.is_dir(path), recursive) {
            (true, true) => Ok(()),
            (true, false) => Err(io::ErrorKind::AlreadyExists.into()),
            (false, true) => self.dir.create_dir_all(path),
            (false, false) => self.dir.create_dir(path),
        }
    }

    /// A link is deleted, not followed. Nothing goes unless policy lets all of it go.
    pub fn delete(&self, policy: &Policy, path: &Path, recursive: bool) -> Result<()> {
        let failed = |error| failure(path.strip_prefix(".").unwrap_or(path).display(), &error);
        if !self.dir.symlink_metadata(path).map_err(failed)?.is_dir() {
            return self.dir.remove_file(path).map_err(failed);
        }
        policy.check_deletable(&policy::resolve(&self.root.join(path))?)?;
        if !recursive {
            return self
                .dir
                .remove_dir(path)
                .map_err(|error| match error.kind() {
                    io::ErrorKind::DirectoryNotEmpty => {
                        Error::invalid("the directory is not empty: set recursive")
                    }
                    _ => failed(error),
                });
        }
        let mut ahead = vec![path.strip_prefix(".").unwrap_or(path).to_owned()];
        while let Some(directory) = ahead.pop() {
            for entry in self.dir.read_dir(&directory).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                let below = directory.join(entry.file_name());
                policy.check_entry(&self.root.join(&below), &below)?;
                if entry.file_type().map_err(failed)?.is_dir() {
                    ahead.push(below);
                } else if below.ends_with("HEAD") {
                    policy.check_write(&self.root.join(below))?;
                }
            }
        }
        self.dir.remove_dir_all(path).map_err(failed)
    }

    pub fn entry(&self, path: &Path) -> io::Result<Entry> {
        let metadata = self.dir.symlink_metadata(path)?;
        Ok(Entry {
            path: path.strip_prefix(".").unwrap_or(path).display().to_string(),
            kind: kind_of(&metadata),
            size_bytes: metadata.len(),
            modified_at: modified_at(&metadata),
        })
    }

    /// Entries by name, each directory before its contents, and whether any were left out.
    pub fn list(
        &self,
        path: &Path,
        recursive: bool,
        limit: usize,
    ) -> io::Result<(Vec<Entry>, bool)> {
        let (mut entries, mut left_out) = (Vec::new(), false);
        let mut ahead = self.children_last_first(path)?;
        while entries.len() < limit
            && let Some(path) = ahead.pop()
        {
            let entry = match self.entry(&path) {
                Ok(entry) => entry,
                Err(error) => {
                    left_out |= error.kind() != io::ErrorKind::NotFound;
                    continue;
                }
            };
            if recursive && entry.kind == Kind::Directory {
                match self.children_last_first(&path) {
                    Ok(children) => ahead.extend(children),
                    Err(_) => left_out = true,
                }
            }
            entries.push(entry);
        }
        Ok((entries, left_out || !ahead.is_empty()))
    }

    fn children_last_first(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        let names = self.dir.read_dir(path)?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable();
        Ok(names
            .into_iter()
            .rev()
            .map(|name| path.join(name))
            .collect())
    }
}

fn check_regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        "not a regular file",
    ))
}
