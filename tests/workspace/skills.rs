use std::os::unix::fs::symlink;

use crate::fixture::*;
use crate::support::prelude::*;

const FAILED: &str = "errSkillInstallFailed";

#[tokio::test]
async fn a_project_skill_is_kept_once_linked_for_its_agent_and_unseen_by_git() {
    let mut repo = Repo::strict().await;
    let skill = repo.install(json!({})).await;
    let expected = json!({
        "name": "tea", "agent": AGENT, "scope": "project", "projectId": repo.id, "version": "1.2.0",
        "hash": skill["hash"], "sourceTrusted": true, "installedAt": skill["installedAt"],
        "installedPath": repo.path.join(".agent/skills/tea"),
    });
    assert_eq!(skill, expected);
    assert_eq!(repo.read(".claude/skills/tea/SKILL.md"), SKILL);
    assert_eq!(repo.git(&["status", "--short"]), "");
    repo.rig.restart().await;
    assert_eq!(
        repo.call("skill.list", json!({})).await["skills"],
        json!([skill])
    );

    for _ in 0..2 {
        let gone = repo.call("skill.uninstall", tea(json!({}))).await;
        assert_eq!(
            gone,
            json!({"agent": AGENT, "name": "tea", "scope": "project", "uninstalled": true})
        );
    }
    for root in [".agent/skills", ".claude/skills"] {
        assert!(names(&repo.path.join(root)).is_empty());
    }
    assert_eq!(
        repo.call("skill.list", json!({})).await["skills"],
        json!([])
    );
    assert!(!repo.read(".git/info/exclude").contains("tea"));
}

#[tokio::test]
async fn reinstalling_replaces_the_directory_and_the_record() {
    let repo = Repo::trusted().await;
    for (scope, root) in [
        ("project", repo.path.join(".agent/skills")),
        ("global", repo.rig.home.join(".claude/skills")),
    ] {
        let scope = json!({"scope": scope});
        repo.install(with(
            inline(json!({"SKILL.md": SKILL, "old/a": ""})),
            scope.clone(),
        ))
        .await;
        let skill = repo
            .install(with(inline(json!({"SKILL.md": "plain"})), scope.clone()))
            .await;
        assert_eq!(skill.get("version"), None);
        assert_eq!(
            (names(&root), names(&root.join("tea"))),
            (vec!["tea".into()], vec!["SKILL.md".into()])
        );
        assert_eq!(
            repo.call("skill.list", scope).await["skills"],
            json!([skill])
        );
    }
}

#[tokio::test]
async fn a_skill_that_the_owner_put_there_is_never_touched() {
    let repo = Repo::trusted().await;
    for (scope, name, root) in [
        ("project", "stored", repo.path.join(".agent/skills")),
        ("project", "loaded", repo.path.join(".claude/skills")),
        ("global", "global", repo.rig.home.join(".claude/skills")),
    ] {
        let file = root.join(name).join("SKILL.md");
        put(&file, "mine");
        let params = tea(json!({"scope": scope, "name": name}));
        repo.refused(FAILED, "skill.install", params.clone()).await;
        repo.call("skill.uninstall", params).await;
        assert_eq!(std::fs::read_to_string(file).unwrap(), "mine");
    }
    assert_eq!(names(&repo.path.join(".agent/skills")), ["stored"]);
}

#[tokio::test]
async fn links_that_a_repository_ships_are_followed_only_inside_it() {
    let repo = Repo::strict().await;
    let agent_dir = repo.path.join(".claude");
    symlink(&repo.rig.home, &agent_dir).unwrap();
    repo.refused(FAILED, "skill.install", tea(json!({}))).await;
    assert!(!repo.rig.home.join("skills").exists() && !repo.path.join(".agent").exists());
    for target in [".agent", "deep/er"] {
        std::fs::remove_file(&agent_dir).unwrap();
        symlink(target, &agent_dir).unwrap();
        repo.install(json!({})).await;
        assert_eq!(repo.read(".claude/skills/tea/SKILL.md"), SKILL);
        repo.call("skill.uninstall", tea(json!({}))).await;
        assert!(names(&agent_dir.join("skills")).is_empty());
    }
}

#[tokio::test]
async fn agents_share_a_project_skill_until_the_last_one_drops_it() {
    let mut repo = Repo::strict().await;
    let program = Claude::program().to_str().unwrap();
    repo.rig
        .configure_agent("second", toml! { kind = "claude-code" command = program });
    repo.rig.restart().await;
    repo.install(json!({})).await;
    let newer = inline(json!({"SKILL.md": SKILL.replace("1.2.0", "2.0")}));
    repo.install(with(newer, json!({"agent": "second"}))).await;
    assert_eq!(
        each(
            &repo.call("skill.list", json!({})).await["skills"],
            "version"
        ),
        ["2.0"; 2]
    );
    for (agent, stays) in [(AGENT, true), (AGENT, true), ("second", false)] {
        repo.call("skill.uninstall", tea(json!({"agent": agent})))
            .await;
        assert_eq!(
            repo.path.join(".claude/skills/tea/SKILL.md").exists(),
            stays
        );
    }
}

#[tokio::test]
async fn a_bad_target_gets_its_own_error() {
    let mut repo = Repo::trusted().await;
    repo.rig.configure_agent("echo", toml! { kind = "echo" });
    repo.rig.restart().await;
    for method in ["skill.install", "skill.uninstall"] {
        for scope in ["project", "global"] {
            let names = [".", "..", "a/b", "../a", "a b", "é"]
                .map(|name| ("errSkillScopeInvalid", json!({"name": name})));
            let agents = [
                ("errCapabilityUnsupported", json!({"agent": "echo"})),
                ("errAgentUnavailable", json!({"agent": "nobody"})),
            ];
            for (code, params) in names.into_iter().chain(agents) {
                repo.refused(code, method, tea(with(params, json!({"scope": scope}))))
                    .await;
            }
        }
        repo.refused(
            INVALID,
            method,
            tea(json!({"projectId": null, "name": ".."})),
        )
        .await;
    }
    let only_for =
        |agents| inline(json!({"SKILL.md": format!("---\ncompatibleAgents: {agents}\n---\n")}));
    repo.refused(FAILED, "skill.install", tea(only_for("[codex]")))
        .await;
    let skill = repo.install(only_for("[codex, claude-code]")).await;
    assert_eq!(skill["compatibleAgents"], json!(["codex", AGENT]));
}

#[tokio::test]
async fn list_reads_the_records_and_dirs_the_disk() {
    let repo = Repo::trusted().await;
    let both = json!({"agent": AGENT});
    assert_eq!(
        repo.call("skill.dirs", both.clone()).await["directories"],
        json!([])
    );
    let other = repo.tenant.project("other").await;
    repo.install(json!({"name": "z", "scope": "global"})).await;
    repo.install(json!({"name": "b"})).await;
    repo.install(json!({"name": "o", "projectId": other["projectId"]}))
        .await;
    repo.write(".agent/skills/a/SKILL.md", "by hand");
    repo.write(".agent/skills/notes.txt", "");
    for (method, list, filter, names) in [
        ("skill.list", "skills", json!({}), "zb"),
        ("skill.list", "skills", json!({"scope": "project"}), "b"),
        (
            "skill.list",
            "skills",
            json!({"scope": "global", "projectId": null}),
            "z",
        ),
        ("skill.list", "skills", json!({"agent": "codex"}), ""),
        ("skill.dirs", "directories", both.clone(), "zab"),
        ("skill.dirs", "directories", json!({}), "ab"),
        (
            "skill.dirs",
            "directories",
            json!({"agent": AGENT, "projectId": null}),
            "z",
        ),
        (
            "skill.dirs",
            "directories",
            json!({"agent": AGENT, "scope": "project"}),
            "ab",
        ),
        ("skill.dirs", "directories", json!({"projectId": null}), ""),
    ] {
        assert_eq!(
            each(&repo.call(method, filter.clone()).await[list], "name").concat(),
            names,
            "{method} {filter}"
        );
    }
    assert_eq!(
        each(
            &repo.tenant.call("skill.list", json!({})).await["skills"],
            "name"
        )
        .len(),
        3
    );
    let root = repo.rig.home.join(".claude/skills");
    assert_eq!(
        repo.call("skill.dirs", both).await["directories"][0],
        json!({"name": "z", "scope": "global", "agent": AGENT, "rootPath": root, "path": root.join("z"), "exists": true})
    );
}
