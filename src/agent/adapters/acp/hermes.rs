//! How to start Hermes. Each of its profiles is an agent, with its own settings and sessions.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::profile::{Rules, Start, with_mode};
use crate::agent::{Access, SkillDirs, member, probe, program};
use crate::config::AgentConfig;
use crate::protocol::AgentId;
use crate::sys::process::Spec;

const DEFAULT_PROFILE: &str = "default";

/// Names a directory whose `config.yaml` outranks the profile's.
const OVERLAY_VARIABLE: &str = "HERMES_MANAGED_DIR";
const ADMINISTRATORS_OVERLAY: &str = "/etc/hermes";

pub async fn agents(config: &AgentConfig) -> Vec<AgentId> {
    let entry = config.id();
    if member(&entry).is_some() {
        return vec![entry];
    }
    let mut profiles = Vec::new();
    if let Ok(mut listing) = tokio::fs::read_dir(root(&program(config)).join("profiles")).await {
        while let Ok(Some(found)) = listing.next_entry().await {
            let is_dir = (tokio::fs::metadata(found.path()).await).is_ok_and(|it| it.is_dir());
            let name = found.file_name().into_string().ok();
            profiles.extend(
                name.filter(|name| is_dir && !name.starts_with('.') && name != DEFAULT_PROFILE),
            );
        }
    }
    profiles.sort();
    profiles.insert(0, DEFAULT_PROFILE.into());
    let ids = profiles.iter().map(|name| format!("{entry}:{name}").into());
    ids.collect()
}

pub fn start(program: Spec, agent: &AgentId, rules: &Rules) -> io::Result<Start> {
    // Without `-p`, it would be whichever profile the owner last made active.
    let profile = member(agent).unwrap_or(DEFAULT_PROFILE);
    let command = with_mode(program.args(["-p", profile]), "acp");
    let approvals = match rules.access {
        Access::AskRisky => return Ok(Start::plain(command)),
        // In its default mode, a second model answers most questions.
        Access::AskAll => json!({"mode": "manual"}),
        // It asks only about commands that look dangerous, so refusing those is not enough.
        Access::ReadOnly => json!({"mode": "manual", "deny": ["*"]}),
    };
    if command.variable(OVERLAY_VARIABLE).is_some() || Path::new(ADMINISTRATORS_OVERLAY).is_dir() {
        return Err(io::Error::other(
            "Hermes has managed settings, which phonond would have to replace for a read-only turn or for approvals = \"ask_all\"",
        ));
    }
    // Scripts run without asking. With this they wait for an approval that ACP cannot give.
    let no_scripts = (rules.access == Access::ReadOnly).then_some(("HERMES_EXEC_ASK", "1"));
    let command = command.envs(no_scripts);
    // JSON is YAML.
    let overlay = json!({"approvals": approvals}).to_string();
    Start::with_file("config.yaml", &overlay, |directory| {
        command.envs([(OVERLAY_VARIABLE, directory)])
    })
}

fn root(program: &Spec) -> PathBuf {
    let Some(home) = program.variable("HERMES_HOME").map(PathBuf::from) else {
        return probe::home(program).join(".hermes");
    };
    // The variable may name one profile.
    let profiles = home.parent().filter(|parent| parent.ends_with("profiles"));
    profiles.and_then(Path::parent).unwrap_or(&home).into()
}

pub fn skill_dirs(program: &Spec, agent: &AgentId) -> SkillDirs {
    let home = match member(agent) {
        None | Some(DEFAULT_PROFILE) => root(program),
        Some(profile) => root(program).join("profiles").join(profile),
    };
    SkillDirs {
        global: home.join("skills"),
        project: None,
    }
}
