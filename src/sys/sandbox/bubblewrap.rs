//! Turns a view into bubblewrap's command line.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};

use super::view::{Mount, View};
use super::{Unavailable, entry, locate};
use crate::sys::exact;
use crate::sys::process::{MARK_VARIABLE, Spec};

/// The network is shared. When the program ends, so does all that it started.
const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-cgroup-try \
    --cap-drop ALL --die-with-parent --dev /dev --proc /proc";

const BASIC_VARIABLES: [&str; 20] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "GIT_AUTHOR_*",
    "GIT_COMMITTER_*",
];

/// What they name is shown too.
const CERTIFICATE_VARIABLES: [&str; 6] = [
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// A sandbox that is ready to be started, by the daemon or by a keeper.
#[derive(Serialize, Deserialize)]
pub struct Confinement {
    bubblewrap: OsString,
    own_program: OsString,
    mounts: Vec<Argument>,
    inherited: Vec<(OsString, OsString)>,
}

#[derive(Serialize, Deserialize)]
enum Argument {
    Word(OsString),
    /// Becomes the number of a handle on this real path.
    Handle(OsString),
    /// Becomes the number of a file that holds this.
    Text(String),
}

impl Confinement {
    /// Of `variables`, it keeps those that the view inherits. Blocks.
    pub fn new(
        mut view: View,
        mut variables: BTreeMap<OsString, OsString>,
    ) -> Result<Self, Unavailable> {
        let bubblewrap = locate()?.into();
        let patterns = [
            &BASIC_VARIABLES[..],
            &CERTIFICATE_VARIABLES,
            &view.variables,
        ]
        .concat();
        variables.retain(|name, _| patterns.iter().any(|pattern| matches(pattern, name)));
        for name in CERTIFICATE_VARIABLES {
            let path = variables.get(OsStr::new(name));
            path.inspect(|path| view.read(Path::new(path)));
        }
        let own_program = own_file()?;
        view.protect(&own_program);
        Ok(Self {
            bubblewrap,
            own_program: own_program.into(),
            mounts: view.settle().into_iter().flat_map(arguments).collect(),
            inherited: variables.into_iter().collect(),
        })
    }

    /// The command that runs `spec` inside, with no variable of its own but the mark.
    ///
    /// A signal to the process group is for the program: bubblewrap would answer it by killing
    /// everything at once. At a terminal that is what Ctrl-C should do.
    #[expect(unsafe_code, reason = "only `pre_exec` can pass descriptors on")]
    pub fn command(&self, spec: &Spec, is_at_terminal: bool) -> io::Result<Command> {
        let (mut command, mut handles) = (Command::new(&self.bubblewrap), Vec::<OwnedFd>::new());
        let mut pass = |handle: OwnedFd| {
            let number = handle.as_raw_fd().to_string();
            handles.push(handle);
            number
        };
        command.env_clear().args(ISOLATION.split(' '));
        command.envs(spec.env.get_key_value(OsStr::new(MARK_VARIABLE)));
        // With the terminal as its own, a process could type commands into the owner's shell.
        command.args(is_at_terminal.then_some("--new-session"));
        for argument in &self.mounts {
            match argument {
                Argument::Word(word) => command.arg(word),
                Argument::Handle(path) => command.arg(pass(open(Path::new(path))?)),
                Argument::Text(text) => command.arg(pass(nameless_file(text.as_bytes())?)),
            };
        }
        let cwd = spec.cwd.as_deref().unwrap_or(Path::new("/"));
        let mut variables: BTreeMap<_, _> = self.inherited.iter().cloned().collect();
        variables.extend(spec.env.clone());
        variables.insert("PWD".into(), cwd.into());
        command.current_dir(cwd).arg("--chdir").arg(cwd);
        command
            .arg("--")
            .arg(&self.own_program)
            .arg(entry::ARGUMENT);
        command.arg(pass(nameless_file(&entry::encode(&variables))?));
        command.arg(&spec.program).args(&spec.args);
        let prepare = move || {
            for handle in &handles {
                fcntl_setfd(handle, FdFlags::empty())?;
            }
            if !is_at_terminal {
                rustix::process::setsid()?;
                // SAFETY: no handler is installed.
                unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
            }
            Ok(())
        };
        // SAFETY: the closure only makes system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(prepare) };
        Ok(command)
    }
}

fn arguments((path, mount): (PathBuf, Mount)) -> Vec<Argument> {
    let (flag, source) = match mount {
        Mount::Read(source) => ("--ro-bind-fd", Some(Argument::Handle(source.into()))),
        Mount::Write(source) => ("--bind-fd", Some(Argument::Handle(source.into()))),
        Mount::Text(text) => ("--ro-bind-data", Some(Argument::Text(text))),
        Mount::Link(target) => ("--symlink", Some(Argument::Word(target.into()))),
        Mount::Empty => ("--tmpfs", None),
    };
    let [flag, path] = [flag.into(), path.into()].map(|word| Some(Argument::Word(word)));
    [flag, source, path].into_iter().flatten().collect()
}

fn matches(pattern: &str, name: &OsStr) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.as_bytes().starts_with(start.as_bytes()),
        None => name == pattern,
    }
}

/// After an upgrade this is the new binary, so what [`entry`] is given never changes.
fn own_file() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    Ok(replaced
        .map_or(&*path, |name| OsStr::from_bytes(name).as_ref())
        .into())
}

fn open(path: &Path) -> io::Result<OwnedFd> {
    exact::place(path).map_err(|error| {
        let why = format!("the sandbox cannot have {}: {error}", path.display());
        io::Error::new(error.kind(), why)
    })
}

fn nameless_file(bytes: &[u8]) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    let mut file = File::from(rustix::fs::memfd_create(
        "phonond",
        rustix::fs::MemfdFlags::CLOEXEC,
    )?);
    #[cfg(not(target_os = "linux"))]
    let mut file: File = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}
