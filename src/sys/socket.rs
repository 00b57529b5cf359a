//! What sockets need beyond the standard library.

use std::fs::Permissions;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

/// A path to a Unix socket that fits the 100 bytes of an address, for as long as this value lives.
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

/// While this lives, data that arrives on the socket wakes no thread unless there is much of it.
pub struct Muted<'a>(BorrowedFd<'a>);

impl<'a> Muted<'a> {
    pub fn new(socket: BorrowedFd<'a>) -> Self {
        set_low_water_mark(socket, 16 << 10);
        Self(socket)
    }
}

impl Drop for Muted<'_> {
    fn drop(&mut self) {
        set_low_water_mark(self.0, 1);
    }
}

#[expect(unsafe_code, reason = "no safe wrapper has `SO_RCVLOWAT`")]
fn set_low_water_mark(socket: BorrowedFd, bytes: libc::c_int) {
    // Only Linux is known to report the data that waits when the mark is lowered.
    if cfg!(target_os = "linux") {
        let (value, size) = (
            (&raw const bytes).cast(),
            size_of_val(&bytes) as libc::socklen_t,
        );
        // SAFETY: the descriptor is open, and `value` points to an int of `size` bytes.
        unsafe {
            libc::setsockopt(
                socket.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_RCVLOWAT,
                value,
                size,
            )
        };
    }
}
