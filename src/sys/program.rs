//! This program's own file, and replacing the running process with what that file holds now.

use std::env;
use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::signal::unix::{SignalKind, signal};

use super::process::Spec;

/// The path of this binary. If the command `name` leads to it, then that path with its links
/// unresolved, because a package manager's link outlives upgrades.
pub fn own_path(name: impl AsRef<OsStr>) -> io::Result<PathBuf> {
    let real = env::current_exe()?.canonicalize()?;
    let named = which::which(name).ok().filter(|named| {
        named.is_absolute() && named.canonicalize().is_ok_and(|target| target == real)
    });
    Ok(named.unwrap_or(real))
}

fn with_own_arguments(program: &Path) -> std::process::Command {
    let (mut command, mut args) = (std::process::Command::new(program), env::args_os());
    command.arg0(args.next().unwrap_or_default()).args(args);
    command
}

/// Runs `program` with this process's environment and arguments, and `more` after those.
pub async fn run_with(program: &Path, more: &[&OsStr]) -> io::Result<Output> {
    let mut command = tokio::process::Command::from(with_own_arguments(program));
    command.args(more).stdin(Stdio::null()).kill_on_drop(true);
    command.output().await
}

/// Becomes `program`, with the same pid, arguments and environment. Returns only if that fails.
pub fn exec(program: &Path) -> io::Error {
    let mut command = with_own_arguments(program);
    super::process::restore_open_files(&mut command);
    command.exec()
}

/// Becomes another program, on this process's terminal. Returns only if that fails.
pub fn exec_on_terminal(spec: &Spec) -> io::Error {
    let mut command = std::process::Command::new(&spec.program);
    if let Some(directory) = &spec.cwd {
        command.current_dir(directory).env("PWD", directory);
    }
    command.args(&spec.args).envs(&spec.env).exec()
}

/// Whether SIGHUP was ignored when this program started, as nohup has it.
#[expect(unsafe_code, reason = "no safe wrapper reads a signal's action")]
pub fn ignores_hang_up() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Children from before an `exec` are unknown to the runtime, and would stay zombies. Call this
/// before any other child is started, so that it takes no exit status that someone waits for.
pub fn reap_inherited_children() -> io::Result<()> {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if waitid(WaitId::All, peek).is_err() {
        return Ok(());
    }
    let mut system = System::new().map_err(io::Error::other)?;
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let own = sysinfo::Pid::from_u32(std::process::id());
    let mut children: Vec<_> = (system.processes().values())
        .filter(|process| process.parent() == Some(own))
        .filter_map(|process| Pid::from_raw(process.pid().as_u32().try_into().ok()?))
        .collect();
    let mut exits = signal(SignalKind::child())?;
    tokio::spawn(async move {
        loop {
            children.retain(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)));
            if children.is_empty() || exits.recv().await.is_none() {
                return;
            }
        }
    });
    Ok(())
}
