//! Addresses of Unix sockets, which hold only about 100 bytes of path.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

/// A path to a socket that is short enough, for as long as this value lives.
pub struct Address {
    path: PathBuf,
    _link: Option<tempfile::TempDir>,
}

impl Address {
    /// A deep directory is reached through a link.
    pub fn of(directory: &Path, name: &str) -> io::Result<Self> {
        let path = directory.join(name);
        if SocketAddr::from_pathname(&path).is_ok() {
            return Ok(Self { path, _link: None });
        }
        let private = Permissions::from_mode(0o700);
        let short = tempfile::Builder::new()
            .permissions(private)
            .tempdir_in("/tmp")?;
        symlink(directory, short.path().join("link"))?;
        Ok(Self {
            path: short.path().join("link").join(name),
            _link: Some(short),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
