use std::path::Path;

use crate::bench::{Bench, completed, unique};
use crate::dialect;
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_skill_installed_mid_session_reaches_the_next_request: "skillManagement",
    the_files_of_a_named_skill_can_be_read_from_a_worktree_too: "skillManagement",
];

async fn a_skill_installed_mid_session_reaches_the_next_request(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    bench.tell(&chat, &fact, "Noted.").await;
    for (scope, project) in [("project", Some(&chat.project_id)), ("global", None)] {
        let name = unique("brew-tea");
        let skill = format!("---\nname: {name}\ndescription: How to brew tea\n---\nBoil water.\n");
        let params = json!({
            "agent": bench.agent.id(),
            "name": name,
            "scope": scope,
            "projectId": project,
            "source": {"kind": "inline", "files": {"SKILL.md": skill}},
        });
        chat.tenant.call("skill.install", params).await;
        let request = bench.next_request(&chat).await;
        assert!(request.mentions(&name), "the {scope} skill is missing");
        assert!(request.mentions(&fact), "the conversation was lost");
    }
}

async fn the_files_of_a_named_skill_can_be_read_from_a_worktree_too(bench: &mut Bench) {
    let chat = bench.chat().await;
    let (tenant, project) = (&chat.tenant, &chat.project_id);
    let params = json!({"projectId": project, "message": "Start", "allowEmpty": true, "baseBranch": "main", "newBranch": "side"});
    tenant.call("project.git.commit", params.clone()).await;
    let worktree = &tenant.call("project.worktree.create", params).await["worktree"];
    let params = json!({"project": project, "worktreeId": worktree["worktreeId"], "agent": bench.agent.id(), "verbosity": "tools"});
    let aside = tenant.session_with(params).await;
    let mut skills = Vec::new();
    for scope in ["project", "global"] {
        let (name, fact) = (unique("brew-tea"), unique("fact"));
        let skill =
            format!("---\nname: {name}\ndescription: How to brew tea\n---\nSee notes.md.\n");
        let source = json!({"kind": "inline", "files": {"SKILL.md": skill, "notes.md": fact}});
        let params = json!({"agent": bench.agent.id(), "name": name, "scope": scope, "projectId": project, "source": source});
        let installed = tenant.call("skill.install", params).await;
        skills.push((name, fact, text(&installed["skill"]["installedPath"])));
    }
    for session in [&*chat, &aside] {
        for (name, fact, folder) in &skills {
            let notes = Path::new(folder).join("notes.md");
            let cat = bench.agent.shell(&format!("cat '{}'", notes.display()));
            let read = match bench.agent.cli {
                // Codex has no tool for reading text, and Gemini's refuses these paths.
                Cli::Codex | Cli::Gemini => cat,
                // OpenClaw's refuses the project's folder from a worktree.
                Cli::OpenClaw if session.id == aside.id => cat,
                cli => dialect::read_file(cli, &notes),
            };
            let script = bench.script([read, Reply::say("Read.")]);
            let turn = session
                .send_text(&format!("Please: {script}"), json!({"skills": [name]}))
                .await;
            completed(&turn).await;
            assert!(
                script.last_request().mentions(folder),
                "the agent was not told of {folder}"
            );
            assert!(
                script.last_request().mentions(fact),
                "cannot read {notes:?}"
            );
        }
    }
    aside.call("session.terminate", json!({})).await;
}
