//! How to start OpenCode, and the HTTP API that it serves beside ACP.

mod api;
mod asks;
mod permissions;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

pub use api::Api;
pub use asks::{Asks, Happening};

use super::profile::{Rules, Start, with_mode};
use crate::agent::{SkillDirs, probe};
use crate::sys::process::Spec;
use crate::sys::rpc;

pub fn start(program: Spec, rules: &Rules) -> io::Result<Start> {
    // OpenCode does not say which port it took, so it is given one that was free just now.
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    // Without a password, any user of this machine could run commands through the API.
    let password = uuid::Uuid::new_v4().simple().to_string();
    let permissions = rpc::to_json(&permissions::ours(rules));
    let command = with_mode(program, "acp")
        .args([
            format!("--hostname={}", address.ip()),
            format!("--port={}", address.port()),
        ])
        .envs([
            ("OPENCODE_SERVER_USERNAME", api::USER),
            ("OPENCODE_SERVER_PASSWORD", &password),
            ("OPENCODE_PERMISSION", &permissions),
            ("OPENCODE_ENABLE_QUESTION_TOOL", "true"),
        ]);
    let mut start = Start::plain(command);
    start.opencode = Some(Api::new(address, password).map_err(io::Error::other)?);
    Ok(start)
}

pub fn skill_dirs(program: &Spec) -> SkillDirs {
    let configs = program.variable("XDG_CONFIG_HOME").map(PathBuf::from);
    let configs = configs.unwrap_or_else(|| probe::home(program).join(".config"));
    SkillDirs {
        global: configs.join("opencode/skills"),
        project: Some(".opencode/skills"),
    }
}
