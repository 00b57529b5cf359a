//! Finds and ends marked processes.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use super::{MARK_VARIABLE, STOP_GRACE};

/// A process can be beyond even SIGKILL, in uninterruptible I/O. It must not hold up the daemon.
const GIVE_UP: Duration = Duration::from_secs(10);

/// A pid can be reused; together with its start time it names one process.
type Identity = (Pid, u64);

/// Ends each process whose mark starts with `prefix`, and its descendants, and waits for them.
pub(super) async fn sweep(prefix: String) {
    let needle = format!("{MARK_VARIABLE}={prefix}");
    let _ = tokio::task::spawn_blocking(move || sweep_blocking(needle.as_bytes())).await;
}

fn sweep_blocking(needle: &[u8]) {
    let began = Instant::now();
    let mut signalled = HashSet::new();
    let mut pause = Duration::from_millis(5);
    loop {
        let mut system = match System::new() {
            Ok(system) => system,
            Err(error) => return tracing::warn!(%error, "cannot list processes"),
        };
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let ours = marked(&system, needle, &signalled);
        if ours.is_empty() {
            return;
        }
        if began.elapsed() > GIVE_UP {
            return tracing::warn!(count = ours.len(), "some processes survived SIGKILL");
        }
        for process in ours {
            if signalled.insert((process.pid(), process.start_time())) {
                process.kill_with(Signal::Term);
            } else if began.elapsed() > STOP_GRACE {
                process.kill_with(Signal::Kill);
            }
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// Descendants count too, because a command may clear its environment. Once seen they stay known,
/// although their parent's death hands them to init.
fn marked<'a>(
    system: &'a System,
    needle: &[u8],
    known: &HashSet<Identity>,
) -> Vec<&'a sysinfo::Process> {
    let daemon = Pid::from_u32(std::process::id());
    let mut children = HashMap::<_, Vec<_>>::new();
    let mut found = Vec::new();
    for process in system.processes().values() {
        if process.pid() == daemon || process.status() == ProcessStatus::Zombie {
            continue;
        }
        let carries_mark = process
            .environ()
            .iter()
            .any(|entry| entry.as_encoded_bytes().starts_with(needle));
        if carries_mark || known.contains(&(process.pid(), process.start_time())) {
            found.push(process);
        } else {
            children.entry(process.parent()).or_default().push(process);
        }
    }
    let mut visited = 0;
    while let Some(parent) = found.get(visited) {
        found.extend(children.remove(&Some(parent.pid())).unwrap_or_default());
        visited += 1;
    }
    found
}
