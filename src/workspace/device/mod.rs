//! `device.*`: what this machine is, how busy it is, and what is on its disk.

mod browse;
mod resources;

pub use browse::{list, roots};

use crate::protocol::device::{InfoResponse, Os};
use crate::protocol::{Result, Time};
use crate::sys::process::Spec;
use crate::workspace::disk::blocking;

/// Each capability, with the programs of which any one shows it.
const TOOLS: [(&str, &[&str]); 7] = [
    ("git", &["git"]),
    ("node", &["node"]),
    ("nvidia-gpu", &[resources::NVIDIA_SMI]),
    ("powershell", &["pwsh", "powershell"]),
    ("python", &["python3", "python"]),
    ("swift", &["swift"]),
    ("xcode", &["xcodebuild"]),
];

pub async fn info() -> Result<InfoResponse> {
    // Servers expect the names that Node gives.
    let (platform, mut capabilities) = match std::env::consts::OS {
        "macos" => ("darwin", vec!["macos", "ios-development"]),
        "linux" => ("linux", vec!["linux"]),
        other => (other, Vec::new()),
    };
    let arch = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "x86" => "ia32",
        "aarch64" => "arm64",
        other => other,
    };
    blocking(move || {
        let is_found = |program: &&str| Spec::new(program).locate().is_some();
        let found = TOOLS
            .iter()
            .filter(|(_, programs)| programs.iter().any(is_found));
        capabilities.extend(found.map(|(capability, _)| capability));
        capabilities.sort_unstable();
        let system = rustix::system::uname();
        Ok(InfoResponse {
            at: Time::now(),
            hostname: system.nodename().to_string_lossy().into(),
            os: Os {
                platform,
                kernel: system.sysname().to_string_lossy().into(),
                release: system.release().to_string_lossy().into(),
                arch,
            },
            capabilities,
        })
    })
    .await
}
