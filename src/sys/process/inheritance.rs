//! What a child gets from the daemon: its environment, and its limit on open files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that macOS grants.
const OPEN_FILES: u64 = 10_240;

static ORIGINAL_OPEN_FILES: OnceLock<Rlimit> = OnceLock::new();

/// Would make a child think that it runs inside an agent, or that it is the supervised service.
const NOT_INHERITED: [&str; 14] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCLAW_SHELL",
    "OPENCODE",
    "OPENCODE_PID",
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
];

/// Differ from one start of the daemon to the next, and mean nothing to an agent.
const INCIDENTAL: [&str; 9] = [
    "_",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "MANAGERPID",
    "MEMORY_PRESSURE_WATCH",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "SYSTEMD_EXEC_PID",
];

/// launchd's soft limit is 256, which is less than the turns that may run at once.
pub fn raise_open_files() {
    let original = getrlimit(Resource::Nofile);
    let current = Some(
        original
            .maximum
            .map_or(OPEN_FILES, |most| most.min(OPEN_FILES)),
    );
    let is_low = original.current.is_some() && original.current < current;
    if is_low
        && setrlimit(
            Resource::Nofile,
            Rlimit {
                current,
                ..original
            },
        )
        .is_ok()
    {
        let _ = ORIGINAL_OPEN_FILES.set(original);
    }
}

/// Gives the command the limit that the daemon began with: some programs fail with a high one.
#[expect(unsafe_code, reason = "only `pre_exec` can set a child's limit")]
pub fn restore_open_files(command: &mut Command) {
    if let Some(&original) = ORIGINAL_OPEN_FILES.get() {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, original)?)) };
    }
}

/// The daemon's variables, less `secrets`. A service may lack `USER`, by which agents find their login.
pub(super) fn variables(secrets: &[String]) -> BTreeMap<OsString, OsString> {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
    let withheld = NOT_INHERITED
        .into_iter()
        .chain(secrets.iter().map(String::as_str));
    withheld.for_each(|name| drop(variables.remove(&OsString::from(name))));
    if !variables.contains_key(&OsString::from("USER")) {
        variables.extend(uzers::get_current_username().map(|name| ("USER".into(), name)));
    }
    variables
}

pub(super) fn is_incidental(name: &OsString) -> bool {
    INCIDENTAL.iter().any(|known| name == known)
}
