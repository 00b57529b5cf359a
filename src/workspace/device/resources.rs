//! `device.resources`

use std::path::Path;
use std::time::Duration;

use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::protocol::device::{Cpu, Disk, Gpu, Process, ResourcesResponse, Space};
use crate::protocol::{Error, Result, Time};
use crate::sys::process::{Capture, Spec};
use crate::workspace::disk::blocking;
use crate::workspace::{Caller, Workspace};

pub(super) const NVIDIA_SMI: &str = "nvidia-smi";

const GPU_QUERY: [&str; 2] = [
    "--query-gpu=name,memory.total,memory.used,utilization.gpu",
    "--format=csv,noheader,nounits",
];
const GPU_LIMITS: Capture = Capture {
    timeout: Duration::from_secs(5),
    max_bytes: 64 << 10,
};

impl Workspace {
    pub async fn resources(&self, caller: &Caller) -> Result<ResourcesResponse> {
        let (policy, started_at) = (caller.policy(), self.started_at);
        let measured = blocking(move || measure(&policy.workspace_root, started_at));
        let (measured, gpu) = tokio::join!(measured, self.gpus());
        Ok(ResourcesResponse { gpu, ..measured? })
    }

    async fn gpus(&self) -> Vec<Gpu> {
        let output = self
            .run(None, &Spec::new(NVIDIA_SMI).args(GPU_QUERY), GPU_LIMITS)
            .await;
        let output = output
            .ok()
            .filter(|output| output.succeeded())
            .unwrap_or_default();
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter_map(read_gpu)
            .collect()
    }
}

fn measure(workspace_root: &Path, started_at: Time) -> Result<ResourcesResponse> {
    let mut system = System::new().map_err(Error::internal)?;
    // The processors' use is the difference between two readings.
    system.refresh_cpu_usage();
    std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
    system.refresh_cpu_usage();
    system.refresh_memory();
    let pid = Pid::from_u32(std::process::id());
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);

    let (total, free) = (system.total_memory(), system.available_memory());
    // What cannot be read, as with no descriptor left, comes back as zero.
    if total == 0 {
        return Err(Error::internal("the system's figures cannot be read"));
    }
    Ok(ResourcesResponse {
        at: Time::now(),
        cpu: Cpu {
            loadavg: System::load_average()
                .ok()
                .map(|load| [load.one, load.five, load.fifteen]),
            cores: system.cpus().len().max(1),
            usage_percent: system.global_cpu_usage().clamp(0.0, 100.0),
        },
        memory: space(total, free),
        disk: disk(workspace_root),
        gpu: Vec::new(),
        process: Process {
            pid: pid.as_u32(),
            uptime_seconds: Time::now().since(started_at).as_secs_f64(),
            rss_bytes: system.process(pid).map(sysinfo::Process::memory),
        },
    })
}

/// The root is made with the first project. Until then, its disk is that of its nearest ancestor.
fn disk(root: &Path) -> Option<Disk> {
    let disk = root
        .ancestors()
        .find_map(|path| rustix::fs::statvfs(path).ok())?;
    let [total, free] = [disk.f_blocks, disk.f_bavail].map(|n| n.saturating_mul(disk.f_frsize));
    Some(Disk {
        path: root.to_owned(),
        space: space(total, free),
    })
}

fn space(total_bytes: u64, free_bytes: u64) -> Space {
    let used_bytes = total_bytes.saturating_sub(free_bytes);
    Space {
        total_bytes,
        free_bytes,
        used_bytes,
        usage_percent: (total_bytes > 0).then(|| used_bytes as f64 / total_bytes as f64 * 100.0),
    }
}

/// A figure that the card does not report reads `[N/A]`.
fn read_gpu(line: &str) -> Option<Gpu> {
    let mut fields = line.rsplitn(4, ',').map(str::trim);
    let mut number = || fields.next().and_then(|field| field.parse::<u64>().ok());
    let (utilization_percent, used, total) = (number(), number(), number());
    let bytes = |mebibytes: u64| mebibytes.saturating_mul(1 << 20);
    Some(Gpu {
        name: fields.next()?.into(),
        memory_total_bytes: total.map(bytes),
        memory_used_bytes: used.map(bytes),
        utilization_percent,
    })
}
