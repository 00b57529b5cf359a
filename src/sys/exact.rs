//! Opens a path exactly as it is written, through no symlink. All of it blocks.
//!
//! A path is resolved before policy judges it. A tenant's process can put a link in its way
//! afterwards, and what is then done to the path must fail rather than follow that link.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{CWD, FileType, Mode, OFlags, fstat, mkdirat, openat};
use rustix::io::Errno;

/// Needs no right to read, where the system has such a mode.
#[cfg(target_os = "linux")]
const PLACE: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PLACE: OFlags = OFlags::RDONLY;

const EXACT: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

pub fn directory(path: &Path) -> io::Result<Dir> {
    walk(path, false).map(Dir::from)
}

/// Makes the steps that are missing.
pub fn make_directory(path: &Path) -> io::Result<Dir> {
    walk(path, true).map(Dir::from)
}

/// For reading. A named pipe does not make it wait.
pub fn file(path: &Path) -> io::Result<File> {
    open(path, OFlags::RDONLY | OFlags::NONBLOCK).map(File::from)
}

/// A handle that only names a file or directory.
pub(super) fn place(path: &Path) -> io::Result<OwnedFd> {
    let handle = open(path, PLACE)?;
    match FileType::from_raw_mode(fstat(&handle)?.st_mode) {
        FileType::Symlink => Err(Errno::LOOP.into()),
        _ => Ok(handle),
    }
}

fn open(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return walk(path, false);
    };
    Ok(openat(
        walk(parent, false)?,
        name,
        flags | EXACT,
        Mode::empty(),
    )?)
}

fn walk(path: &Path, makes: bool) -> io::Result<OwnedFd> {
    let flags = PLACE | EXACT | OFlags::DIRECTORY;
    let mut at = openat(CWD, "/", flags, Mode::empty())?;
    for step in path.strip_prefix("/").map_err(|_| Errno::INVAL)? {
        at = match openat(&at, step, flags, Mode::empty()) {
            Err(Errno::NOENT) if makes => match mkdirat(&at, step, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => openat(&at, step, flags, Mode::empty())?,
                Err(error) => return Err(error.into()),
            },
            opened => opened?,
        };
    }
    Ok(at)
}
