use crate::fixture::*;
use crate::support::prelude::*;

/// What the agent was told in a turn that names these skills.
async fn told(repo: &Repo, session: &Session, skills: Value) -> String {
    let end = session
        .send_text("Make tea", json!({"skills": skills}))
        .await
        .end()
        .await;
    assert_eq!(end["status"], "completed", "{end}");
    repo.rig.claude.last_prompt().text
}

#[tokio::test]
async fn a_running_agent_reloads_its_skills_when_they_change() {
    let repo = Repo::strict().await;
    let (session, claude) = (repo.session(json!({})).await, &repo.rig.claude);
    let reloads = || {
        claude
            .entries(Kind::Control)
            .iter()
            .filter(|entry| entry.text == "reload_skills")
            .count()
    };
    told(&repo, &session, json!([])).await;
    let (process, before) = (claude.last_prompt().pid, reloads());
    for (method, count) in [
        ("skill.install", 1),
        ("skill.list", 1),
        ("skill.uninstall", 2),
    ] {
        repo.call(method, tea(json!({}))).await;
        assert_eq!(told(&repo, &session, json!([])).await, "Make tea");
        assert_eq!(
            (reloads() - before, claude.last_prompt().pid),
            (count, process)
        );
    }
}

#[tokio::test]
async fn the_turn_outranks_the_project_which_outranks_the_global_skill() {
    let repo = Repo::trusted().await;
    let older = inline(json!({"SKILL.md": SKILL.replace("1.2.0", "1.0")}));
    let global =
        text(&repo.install(with(older, json!({"scope": "global"}))).await["installedPath"]);
    let session = repo.session(json!({})).await;
    assert!(
        told(&repo, &session, json!(["tea"]))
            .await
            .contains(&global)
    );
    let project = text(&repo.install(json!({})).await["installedPath"]);
    for (skills, chosen, passed_over) in [
        (json!(["tea"]), &project, &global),
        (json!([]), &project, &global),
        (
            json!([{"name": "tea", "scope": "global"}]),
            &global,
            &project,
        ),
        (
            json!([{"name": "tea", "version": "1.0"}]),
            &global,
            &project,
        ),
    ] {
        let prompt = told(&repo, &session, skills).await;
        assert!(
            prompt.contains(&format!("{chosen}/SKILL.md")) && !prompt.contains(passed_over),
            "{prompt}"
        );
        assert!(prompt.ends_with("Make tea") && !prompt.contains("Boil water"));
    }
    let forced = told(&repo, &session, json!([{"name": "tea", "force": true}])).await;
    assert!(forced.contains("Boil water."), "{forced}");
}

#[tokio::test]
async fn a_skill_that_is_not_there_refuses_the_send() {
    let repo = Repo::strict().await;
    repo.install(json!({})).await;
    repo.write(".claude/skills/by-hand/SKILL.md", "mine");
    repo.write(
        ".claude/skills/foreign/SKILL.md",
        "---\ncompatibleAgents: [codex]\n---\n",
    );
    let session = repo.session(json!({})).await;
    for skill in [
        json!("missing"),
        json!("../skills/tea"),
        json!("foreign"),
        json!({"name": "tea", "version": "9"}),
        json!({"name": "tea", "scope": "global"}),
    ] {
        session
            .refused(
                "errSkillNotFound",
                "session.send",
                json!({"input": "x", "skills": [skill]}),
            )
            .await;
    }
    assert!(repo.rig.claude.prompts().is_empty());
    assert!(
        told(&repo, &session, json!(["by-hand"]))
            .await
            .contains("by-hand/SKILL.md")
    );
}

#[tokio::test]
async fn a_worktree_gets_the_projects_skills_and_stays_clean() {
    let repo = Repo::strict().await;
    let (worktree, path) = repo.worktree("work").await;
    let session = repo.session(worktree.clone()).await;
    let link = path.join(".claude/skills/tea");
    for (method, is_there) in [
        ("skill.install", true),
        ("skill.uninstall", false),
        ("skill.install", true),
    ] {
        repo.call(method, tea(json!({}))).await;
        told(&repo, &session, json!([])).await;
        assert_eq!(
            [link.is_symlink(), link.join("SKILL.md").exists()],
            [is_there; 2]
        );
    }
    let ended = session
        .call("session.terminate", json!({"cleanWorktree": true}))
        .await;
    assert_eq!(ended["cleanedWorktreeId"], worktree["worktreeId"]);
    assert_eq!(repo.read(".claude/skills/tea/SKILL.md"), SKILL);
}
