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

pub fn is_alive(pid: u32) -> bool {
    inspect(pid, |process| {
        !matches!(
            process.status(),
            ProcessStatus::Zombie | ProcessStatus::Dead
        )
    })
    .unwrap_or(false)
}

/// Kills whatever works inside a rig's private directory, orphans included.
pub fn kill_all_inside(directory: &Path) {
    let mut system = System::new().unwrap();
    let wanted = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted.without_tasks());
    for (pid, process) in system.processes() {
        if process.cwd().is_some_and(|cwd| cwd.starts_with(directory)) {
            signal(pid.as_u32(), Signal::KILL);
        }
    }
}
