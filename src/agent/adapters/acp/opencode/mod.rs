//! OpenCode, which serves an HTTP API beside ACP.

pub mod api;
pub mod asks;
pub mod history;
pub mod rules;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use super::profile::{Limits, Profile, Quirks, with_mode, write_settings};
use super::wire::ToolCall;
use crate::agent::{SkillDirs, probe};
use crate::protocol::AgentId;
use crate::protocol::session::Compaction;
use crate::sys::process::{Scope, Spec};
use crate::sys::rpc;

pub struct OpenCode;

impl Profile for OpenCode {
    fn quirks(&self) -> Quirks {
        Quirks {
            login_advice: "run `opencode auth login`",
            narrows_tools: true,
            compacts: true,
            forks: true,
            steers: true,
            has_http_api: true,
            misreports_compaction: true,
            ..Quirks::default()
        }
    }

    fn display_name(&self, _: &AgentId) -> Option<String> {
        Some("OpenCode".into())
    }

    fn login_file(&self, program: &Spec) -> Option<PathBuf> {
        let data = program.variable("XDG_DATA_HOME").map(PathBuf::from);
        let data = data.unwrap_or_else(|| probe::home(program).join(".local/share"));
        Some(data.join("opencode/auth.json"))
    }

    fn skill_dirs(&self, program: &Spec, _: &AgentId) -> Option<SkillDirs> {
        let configs = program.variable("XDG_CONFIG_HOME").map(PathBuf::from);
        let configs = configs.unwrap_or_else(|| probe::home(program).join(".config"));
        Some(SkillDirs {
            global: configs.join("opencode/skills"),
            project: Some(".opencode/skills"),
        })
    }

    fn command(
        &self,
        program: Spec,
        _: &AgentId,
        limits: &Limits,
        scope: &Scope,
    ) -> io::Result<Spec> {
        let server = api::Server {
            // OpenCode does not say which port it took, so it is given one that was free just now.
            address: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?,
            // Without a password, any user of this machine could run commands through the API.
            password: uuid::Uuid::new_v4().simple().to_string(),
            limits: limits.clone(),
        };
        write_settings(scope, api::SERVER_FILE, &rpc::to_json(&server))?;
        let command = with_mode(program, "acp").args([
            format!("--hostname={}", server.address.ip()),
            format!("--port={}", server.address.port()),
        ]);
        Ok(command.envs([
            ("OPENCODE_SERVER_USERNAME", api::USER),
            ("OPENCODE_SERVER_PASSWORD", &server.password),
            ("OPENCODE_PERMISSION", &rpc::to_json(&rules::ours(limits))),
            ("OPENCODE_ENABLE_QUESTION_TOOL", "true"),
        ]))
    }

    fn tool_name<'a>(&self, call: &'a ToolCall) -> Option<&'a str> {
        call.title.as_deref()
    }

    // The HTTP API lists them with their text, which tells more.
    fn offers_command(&self, _: &str) -> bool {
        false
    }

    fn resume_args(&self, session: &str) -> Option<Vec<String>> {
        Some(vec!["--session".into(), session.into()])
    }

    fn compaction(&self, summary: String, _: Option<u64>) -> Result<Compaction, String> {
        if summary.is_empty() {
            return Err("the agent made no summary".into());
        }
        Ok(Compaction {
            summary: Some(summary),
            ..Compaction::default()
        })
    }
}
