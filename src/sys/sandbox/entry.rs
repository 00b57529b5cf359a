//! `phonond confined NUMBER PROGRAM ARGS...`, the first program inside a sandbox. It closes what
//! bubblewrap leaves open, and becomes the program, with the variables in the open file `NUMBER`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// The first argument that selects this mode.
pub const ARGUMENT: &str = "confined";

/// As a shell reports a program that it cannot find.
const NOT_STARTED: u8 = 127;

pub(super) fn encode(variables: &BTreeMap<OsString, OsString>) -> Vec<u8> {
    let words = variables.iter().flat_map(|(name, value)| [name, value]);
    let ended = words.flat_map(|word| [word.as_bytes(), b"\0"]);
    ended.collect::<Vec<_>>().concat()
}

pub fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(2);
    let number = args.next().and_then(|word| word.to_str()?.parse().ok());
    let program = args.next().unwrap_or_default();
    let mut command = Command::new(&program);
    let error = match prepare(command.args(args), number) {
        Ok(()) => command.exec(),
        Err(error) => error,
    };
    let name = program.display();
    let _ = writeln!(io::stderr(), "cannot start {name} in the sandbox: {error}");
    NOT_STARTED.into()
}

#[expect(
    unsafe_code,
    reason = "it takes over a descriptor, and resets a signal"
)]
fn prepare(command: &mut Command, number: Option<RawFd>) -> io::Result<()> {
    let number = number.filter(|number| *number > 2);
    let number = number.ok_or(io::ErrorKind::InvalidInput)?;
    let mut encoded = Vec::new();
    // SAFETY: the descriptor was inherited for this, and nothing else in this process owns one.
    unsafe { File::from_raw_fd(number) }.read_to_end(&mut encoded)?;
    let words: Vec<_> = (encoded.split(|&byte| byte == 0).map(OsStr::from_bytes)).collect();
    let pairs = words.as_chunks().0.iter();
    command
        .env_clear()
        .envs(pairs.map(|&[name, value]| (name, value)));
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_DFL) };
    #[cfg(target_os = "linux")]
    leave_the_owners_session()?;
    Ok(())
}

/// Inherited descriptors, the kernel's keyring and abstract sockets, such as X11's, are no files,
/// so no mount hides them. A kernel before 6.12 cannot close the sockets.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe wrapper has these calls")]
fn leave_the_owners_session() -> io::Result<()> {
    const LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET: u64 = 1;
    let open = std::fs::read_dir("/proc/self/fd")?.flatten();
    for number in open.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()) {
        if number > 2 {
            // SAFETY: it only sets a flag.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    // The rights over files and the network that are handled, and the scopes.
    let ruleset = [0, 0, LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET];
    let (size, no_name) = (size_of_val(&ruleset), std::ptr::null::<libc::c_char>());
    // SAFETY: `ruleset` has the layout of `landlock_ruleset_attr`, and outlives the call.
    unsafe {
        libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, no_name);
        let rules = libc::syscall(libc::SYS_landlock_create_ruleset, ruleset.as_ptr(), size, 0);
        if rules >= 0 && libc::syscall(libc::SYS_landlock_restrict_self, rules, 0) != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
