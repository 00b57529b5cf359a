//! Hermes. Each of its profiles is an agent, with its own settings and sessions.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::profile::{Limits, Profile, Quirks, with_mode, write_settings};
use super::wire::ToolCall;
use crate::agent::{Access, SkillDirs, member, probe};
use crate::protocol::AgentId;
use crate::protocol::session::Compaction;
use crate::sys::process::{Scope, Spec};

const DEFAULT_PROFILE: &str = "default";

/// Names a directory whose `config.yaml` outranks the profile's.
const OVERLAY_VARIABLE: &str = "HERMES_MANAGED_DIR";
const ADMINISTRATORS_OVERLAY: &str = "/etc/hermes";

pub struct Hermes;

impl Profile for Hermes {
    // Hermes has `/steer`, but silently drops what comes too late for the turn.
    fn quirks(&self) -> Quirks {
        Quirks {
            login_advice: "run `hermes setup` for this profile",
            compacts: true,
            forks: true,
            asks_only_about_changes: true,
            asks_under_other_ids: true,
            leaves_edits_open: true,
            loads_unknown_ids: true,
            reports_total_usage: true,
            replies_with_errors: true,
            hangs_after_failed_cancel: true,
            ..Quirks::default()
        }
    }

    fn agents(&self, program: &Spec, entry: AgentId) -> Vec<AgentId> {
        if member(&entry).is_some() {
            return vec![entry];
        }
        let listing = std::fs::read_dir(root(program).join("profiles"));
        let mut names: Vec<_> = (listing.into_iter().flatten().flatten())
            .filter(|found| found.path().is_dir())
            .filter_map(|found| found.file_name().into_string().ok())
            .filter(|name| !name.starts_with('.') && name != DEFAULT_PROFILE)
            .collect();
        names.sort();
        names.insert(0, DEFAULT_PROFILE.into());
        let ids = names.iter().map(|name| format!("{entry}:{name}").into());
        ids.collect()
    }

    fn display_name(&self, agent: &AgentId) -> Option<String> {
        Some(format!("Hermes ({})", member(agent).unwrap_or_default()))
    }

    fn skill_dirs(&self, program: &Spec, agent: &AgentId) -> Option<SkillDirs> {
        let home = match member(agent) {
            None | Some(DEFAULT_PROFILE) => root(program),
            Some(profile) => root(program).join("profiles").join(profile),
        };
        Some(SkillDirs {
            global: home.join("skills"),
            project: None,
        })
    }

    fn command(
        &self,
        program: Spec,
        agent: &AgentId,
        limits: &Limits,
        scope: &Scope,
    ) -> io::Result<Spec> {
        // Without `-p`, it would be whichever profile the owner last made active.
        let profile = member(agent).unwrap_or(DEFAULT_PROFILE);
        let command = with_mode(program.args(["-p", profile]), "acp");
        let approvals = match limits.access {
            Access::AskRisky => return Ok(command),
            // In its default mode, a second model answers most questions.
            Access::AskAll => json!({"mode": "manual"}),
            // It asks only about commands that look dangerous, so refusing those is not enough.
            Access::ReadOnly => json!({"mode": "manual", "deny": ["*"]}),
        };
        if command.variable(OVERLAY_VARIABLE).is_some()
            || Path::new(ADMINISTRATORS_OVERLAY).is_dir()
        {
            return Err(io::Error::other(
                "Hermes has managed settings, which phonond would have to replace for a read-only turn or for approvals = \"ask_all\"",
            ));
        }
        // Scripts run without asking. With this they wait for an approval that ACP cannot give.
        let no_scripts = (limits.access == Access::ReadOnly).then_some(("HERMES_EXEC_ASK", "1"));
        let command = command.envs(no_scripts);
        // JSON is YAML.
        let overlay = json!({"approvals": approvals}).to_string();
        let directory = write_settings(scope, "config.yaml", &overlay)?;
        Ok(command.envs([(OVERLAY_VARIABLE, directory)]))
    }

    fn tool_name<'a>(&self, call: &'a ToolCall) -> Option<&'a str> {
        call.title.as_ref()?.split([':', '(']).next()
    }

    fn offers_command(&self, name: &str) -> bool {
        matches!(name, "compact" | "context" | "help" | "tools" | "version")
    }

    fn compaction(&self, report: String, used: Option<u64>) -> Result<Compaction, String> {
        if !report.starts_with("Context compressed") {
            return Err(report);
        }
        Ok(Compaction {
            tokens_after: used,
            ..Compaction::default()
        })
    }
}

fn root(program: &Spec) -> PathBuf {
    let Some(home) = program.variable("HERMES_HOME").map(PathBuf::from) else {
        return probe::home(program).join(".hermes");
    };
    // The variable may name one profile.
    let profiles = home.parent().filter(|parent| parent.ends_with("profiles"));
    profiles.and_then(Path::parent).unwrap_or(&home).into()
}
