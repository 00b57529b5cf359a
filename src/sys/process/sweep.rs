//! Finds and ends a family of processes: a keeper's descendants, or those that carry a mark.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use crate::sys::backoff::Backoff;

/// Every child's environment has it, and passes it on.
pub const MARK_VARIABLE: &str = "PHONOND_OWNER";

/// How long a process has between SIGTERM and SIGKILL.
pub const STOP_GRACE: Duration = Duration::from_secs(2);

/// A process can be beyond even SIGKILL, in uninterruptible I/O. It must not hold up the daemon.
const GIVE_UP: Duration = Duration::from_secs(10);

/// Servers that the first client starts and all the owner's programs then share. They are spared,
/// with all that runs under them. Compared in lower case.
const SHARED_SERVERS: [&str; 6] = [
    "tmux",
    "tmux: server",
    "screen",
    "zellij",
    "gpg-agent",
    "dirmngr",
];

/// A pid can be reused; together with its start time it names one process.
type Identity = (Pid, u64);

enum Root {
    /// `adopts_orphans`: the kernel hands orphaned descendants to this process, and lists children.
    ThisProcess { adopts_orphans: bool },
    /// Whatever has a mark with this prefix, but for these whole marks.
    Mark { prefix: String, spared: Vec<String> },
}

pub struct Family {
    root: Root,
    /// Members stay known although their parent's death hands them to init.
    known: HashSet<Identity>,
}

/// Ends the processes whose mark starts with `prefix`, and their descendants. It reads every
/// process's environment, so it is for when no keeper knows them.
pub async fn sweep(prefix: String, spared: Vec<String>) {
    let mut family = Family {
        root: Root::Mark { prefix, spared },
        known: HashSet::new(),
    };
    let _ = tokio::task::spawn_blocking(move || family.end()).await;
}

impl Family {
    /// The descendants that this process will have.
    pub fn of_this_process() -> Self {
        #[cfg(target_os = "linux")]
        let adopts_orphans = std::fs::exists("/proc/thread-self/children").unwrap_or(false)
            && rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
        #[cfg(not(target_os = "linux"))]
        let adopts_orphans = false;
        Self {
            root: Root::ThisProcess { adopts_orphans },
            known: HashSet::new(),
        }
    }

    /// If not, only `take_census` keeps track of the members.
    pub fn adopts_orphans(&self) -> bool {
        matches!(
            self.root,
            Root::ThisProcess {
                adopts_orphans: true
            }
        )
    }

    /// As of the last census.
    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn take_census(&mut self) {
        self.for_each(|_| {});
    }

    /// Blocks until the members are gone.
    pub fn end(&mut self) {
        let began = Instant::now();
        let mut warned = HashSet::new();
        let mut pauses = Backoff::new(Duration::from_millis(2), Duration::from_millis(200));
        loop {
            self.for_each(|process| {
                if warned.insert(identity(process)) {
                    process.kill_with(Signal::Term);
                } else if began.elapsed() > STOP_GRACE {
                    process.kill_with(Signal::Kill);
                }
            });
            if self.is_empty() {
                return;
            }
            if began.elapsed() > GIVE_UP {
                return tracing::warn!(count = self.known.len(), "some processes survived SIGKILL");
            }
            std::thread::sleep(pauses.next());
        }
    }

    fn for_each(&mut self, visit: impl FnMut(&Process)) {
        let mut system = match System::new() {
            Ok(system) => system,
            Err(error) => return tracing::warn!(%error, "cannot list processes"),
        };
        let mut details = ProcessRefreshKind::nothing().without_tasks();
        if matches!(self.root, Root::Mark { .. }) {
            details = details.with_environ(UpdateKind::Always);
        }
        let listed = self.adopts_orphans().then(listed_descendants);
        let which = listed
            .as_deref()
            .map_or(ProcessesToUpdate::All, ProcessesToUpdate::Some);
        system.refresh_processes_specifics(which, true, details);
        let members = self.members(&system);
        self.known = members.iter().copied().map(identity).collect();
        members.into_iter().for_each(visit);
    }

    /// Descendants count, because a command may clear its environment.
    fn members<'a>(&self, system: &'a System) -> Vec<&'a Process> {
        let own = Pid::from_u32(std::process::id());
        let alive = (system.processes().values())
            .filter(|process| process.pid() != own && process.status() != ProcessStatus::Zombie);
        let mut children = HashMap::<_, Vec<_>>::new();
        for process in alive.clone() {
            children.entry(process.parent()).or_default().push(process);
        }
        // Takes the trees out of `children`, so that no process is found twice.
        let mut taken = HashSet::new();
        let mut trees = |is_root: &dyn Fn(&Process) -> bool| {
            let mut found: Vec<_> = alive.clone().filter(|process| is_root(process)).collect();
            let mut visited = 0;
            while let Some(parent) = found.get(visited) {
                found.extend(children.remove(&Some(parent.pid())).unwrap_or_default());
                visited += 1;
            }
            found.retain(|process| taken.insert(process.pid()));
            found
        };
        // A daemon that runs in the owner's tmux is under a shared server, with all its children.
        let mut above_us = HashSet::new();
        let mut next = system.process(own);
        while let Some(process) = next.filter(|process| above_us.insert(process.pid())) {
            next = process.parent().and_then(|parent| system.process(parent));
        }
        let is_ours = |process: &Process| match &self.root {
            Root::ThisProcess { .. } => !above_us.contains(&process.pid()),
            Root::Mark { prefix, .. } => mark(process).is_some_and(|mark| mark.starts_with(prefix)),
        };
        trees(&|process| is_shared_server(process) && is_ours(process) || self.is_spared(process));
        trees(&|process| {
            self.known.contains(&identity(process))
                || match self.root {
                    Root::ThisProcess { .. } => process.parent() == Some(own),
                    Root::Mark { .. } => is_ours(process),
                }
        })
    }

    fn is_spared(&self, process: &Process) -> bool {
        match (&self.root, mark(process)) {
            (Root::Mark { spared, .. }, Some(mark)) => spared.iter().any(|known| known == mark),
            _ => false,
        }
    }
}

fn identity(process: &Process) -> Identity {
    (process.pid(), process.start_time())
}

fn mark(process: &Process) -> Option<&str> {
    let mut entries = process.environ().iter();
    entries.find_map(|entry| {
        entry
            .to_str()?
            .strip_prefix(MARK_VARIABLE)?
            .strip_prefix('=')
    })
}

fn is_shared_server(process: &Process) -> bool {
    SHARED_SERVERS
        .iter()
        .any(|name| process.name().eq_ignore_ascii_case(name))
}

/// From the kernel's lists of children, so that no other process is looked at.
fn listed_descendants() -> Vec<Pid> {
    let mut found = vec![Pid::from_u32(std::process::id())];
    let mut visited = 0;
    while let Some(pid) = found.get(visited) {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task"));
        for thread in threads.into_iter().flatten().flatten() {
            let children =
                std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            found.extend(
                children
                    .split_whitespace()
                    .filter_map(|pid| pid.parse::<Pid>().ok()),
            );
        }
        visited += 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use super::*;
    use crate::sys::process::Spec;

    /// The way of macOS, where an orphan goes to init and its environment cannot be read.
    #[test]
    fn a_census_keeps_track_of_a_descendant_whose_parent_has_gone() {
        let spec = Spec::new("sh").args(["-c", "env -i sleep 60 & echo $!; read line"]);
        let mut shell = spec.command().stderr(Stdio::null()).spawn().unwrap();
        let mut output = BufReader::new(shell.stdout.take().unwrap()).lines();
        let orphan: Pid = output.next().unwrap().unwrap().parse().unwrap();
        let mut family = Family {
            root: Root::ThisProcess {
                adopts_orphans: false,
            },
            known: HashSet::new(),
        };
        family.take_census();
        shell.wait().unwrap();
        family.take_census();
        assert!(family.known.iter().any(|(pid, _)| *pid == orphan));
        family.end();
        assert!(output.next().is_none(), "the orphan holds the pipe no more");
    }
}
