//! Looks at, and ends, the processes that a rig started.

use std::path::Path;

use rustix::process::Signal;
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

pub fn signal(pid: u32, signal: Signal) {
    let pid = pid
        .try_into()
        .ok()
        .and_then(rustix::process::Pid::from_raw)
        .expect("a valid pid");
    // It may have exited by itself meanwhile.
    let _ = rustix::process::kill_process(pid, signal);
}

/// Reads something from a process, if it exists.
pub fn inspect<T>(pid: u32, read: impl FnOnce(&Process) -> T) -> Option<T> {
    let (mut system, pid) = (System::new().unwrap(), Pid::from_u32(pid));
    let wanted = ProcessRefreshKind::nothing()
        .with_memory()
        .with_cpu()
        .with_disk_usage();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        wanted.without_tasks(),
    );
    system.process(pid).map(read)
}

/// A number from Linux's `/proc/PID/status`.
pub fn status_field(pid: u32, name: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

pub fn is_alive(pid: u32) -> bool {
    inspect(pid, |process| {
        !matches!(
            process.status(),
            ProcessStatus::Zombie | ProcessStatus::Dead
        )
    })
    .unwrap_or(false)
}

/// Whatever works inside a rig's private directory, orphans included.
pub fn all_inside(directory: &Path) -> Vec<u32> {
    let mut system = System::new().unwrap();
    let wanted = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted.without_tasks());
    let inside = system
        .processes()
        .values()
        .filter(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(directory)));
    let mut pids: Vec<_> = inside.map(|process| process.pid().as_u32()).collect();
    pids.sort();
    pids
}

pub fn kill_all_inside(directory: &Path) {
    for pid in all_inside(directory) {
        signal(pid, Signal::KILL);
    }
}
