use std::os::unix::fs::symlink;

use crate::fixture::*;
use crate::support::prelude::*;

#[tokio::test]
async fn a_new_project_is_an_empty_repository_that_survives_a_restart() {
    let (mut rig, tenant) = Rig::started().await;
    let remote = rig.root.join("origin.git");
    let created = tenant
        .call(
            "project.create",
            json!({"name": "my app", "remote": remote}),
        )
        .await;
    let project = &created["project"];
    let expected = json!({
        "projectId": project["projectId"], "name": "my app", "path": rig.workspace.join("my app"),
        "git": true, "branch": "main", "remote": remote, "createdAt": project["createdAt"],
    });
    assert_eq!(*project, expected);
    assert_eq!(names(&rig.workspace.join("my app")), [".git"]);

    rig.restart().await;
    let id = json!({"projectId": project["projectId"]});
    assert_eq!(tenant.call("project.get", id.clone()).await, created);
    assert_eq!(
        tenant.call("project.list", json!({})).await["projects"],
        json!([expected])
    );
    assert_eq!(
        tenant.call("project.git.log", id).await,
        json!({"commits": []})
    );
}

#[tokio::test]
async fn an_existing_directory_is_adopted_untouched_under_its_real_path() {
    let repo = Repo::strict().await;
    let url = format!("http://{}/a.git", repo.tenant.address);
    repo.git(&["remote", "add", "origin", &url.replace("//", "//me:token@")]);
    repo.git(&["switch", "-c", "next"]);
    repo.call("project.remove", json!({})).await;
    let link = repo.rig.workspace.join("link");
    symlink(&repo.path, &link).unwrap();

    let params = json!({"name": "again", "path": link, "remote": "ignored"});
    let project = &repo.tenant.call("project.create", params).await["project"];
    assert_eq!(
        [&project["path"], &project["branch"], &project["remote"]],
        [&json!(repo.path), &json!("next"), &json!(url)]
    );
    assert_eq!(repo.read("a.txt"), "one\n");
}

#[tokio::test]
async fn a_project_without_git_never_uses_the_repository_around_it() {
    let repo = Repo::strict().await;
    let params = json!({"name": "plain", "path": repo.path.join("plain"), "git": false});
    let project = &repo.tenant.call("project.create", params).await["project"];
    assert_eq!(
        (&project["git"], project.get("branch")),
        (&json!(false), None)
    );
    assert!(names(&repo.path.join("plain")).is_empty());
    for method in ["project.git.status", "project.git.diff", "project.git.log"] {
        let why = repo
            .refused(INVALID, method, json!({"projectId": project["projectId"]}))
            .await;
        assert!(why.contains("not a git repository"), "{why}");
    }
}

#[tokio::test]
async fn a_refused_project_leaves_nothing_behind() {
    let repo = Repo::strict().await;
    let workspace = &repo.rig.workspace;
    symlink(&repo.rig.home, workspace.join("out")).unwrap();
    for (code, params) in [
        (
            "errProjectExists",
            json!({"name": "demo", "path": workspace.join("b")}),
        ),
        (
            "errProjectExists",
            json!({"name": "b", "path": workspace.join("x/../demo/")}),
        ),
        (DENIED, json!({"name": "../b"})),
        (DENIED, json!({"name": "."})),
        (DENIED, json!({"name": "out/b"})),
        (DENIED, json!({"name": "b", "path": "~/b"})),
        (
            DENIED,
            json!({"name": "b", "path": repo.path.join(".git/b")}),
        ),
        (DENIED, json!({"name": "b", "remote": "ext::true"})),
        (
            INVALID,
            json!({"name": "b", "remote": "--upload-pack=true"}),
        ),
        (
            INVALID,
            json!({"name": "b", "path": repo.path.join("a.txt")}),
        ),
        (INVALID, json!({"name": " "})),
        (INVALID, json!({"name": "b".repeat(300)})),
    ] {
        repo.tenant.refused(code, "project.create", params).await;
    }
    assert_eq!(names(workspace), ["demo", "out"]);
    assert!(!repo.rig.home.join("b").exists());
}

#[tokio::test]
async fn of_simultaneous_namesakes_one_is_created() {
    let (rig, tenant) = Rig::started().await;
    let create = |n| {
        tenant.try_call(
            "project.create",
            json!({"name": "a", "path": format!("p{n}")}),
        )
    };
    let replies = futures_util::future::join_all((0..6).map(create)).await;
    let refused = replies.iter().filter_map(|reply| reply.as_ref().err());
    assert_eq!(
        refused.map(|error| &error.app_code).collect::<Vec<_>>(),
        ["errProjectExists"; 5]
    );
    assert_eq!(names(&rig.workspace).len(), 1);
}

#[tokio::test]
async fn every_method_knows_an_unknown_project_and_a_foreign_worktree() {
    let repo = Repo::trusted().await;
    let (worktree, _) = repo.worktree("work").await;
    let other = repo.tenant.project("other").await;
    let params = tea(json!({
        "path": "a", "data": "", "message": "m", "branch": "b", "baseBranch": "b",
        "sourceBranch": "b", "command": "true", "value": "v", "worktreeId": worktree["worktreeId"],
    }));
    let take_a_worktree = "project.worktree.remove project.git.commit project.git.diff \
        project.git.log project.git.push project.git.status project.exec \
        file.read file.write file.list file.stat file.mkdir";
    let others = "project.get project.remove project.worktree.create project.worktree.list \
        project.git.merge project.git.deleteBranch env.set env.list env.delete \
        skill.install skill.uninstall skill.list skill.dirs";
    for method in take_a_worktree.split(' ').chain(others.split(' ')) {
        let unknown = with(params.clone(), json!({"projectId": "nothing"}));
        repo.refused("errProjectNotFound", method, unknown).await;
    }
    for method in take_a_worktree.split(' ') {
        let foreign = with(params.clone(), json!({"projectId": other["projectId"]}));
        repo.refused("errWorktreeNotFound", method, foreign).await;
    }
}

#[tokio::test]
async fn a_session_runs_in_its_project_its_worktree_or_a_directory_under_the_roots() {
    let repo = Repo::strict().await;
    let (worktree, worktree_dir) = repo.worktree("work").await;
    let loose = repo.rig.workspace.join("loose");
    std::fs::create_dir(&loose).unwrap();
    for (params, directory) in [
        (json!({}), &repo.path),
        (worktree, &worktree_dir),
        (json!({"project": loose}), &loose),
    ] {
        repo.session(params).await.run([say("hi")]).await;
        let launch = repo.rig.claude.launch_of(&repo.rig.claude.last_prompt());
        assert_eq!(launch.text, directory.to_str().unwrap());
    }
    for (code, project) in [
        (DENIED, repo.rig.home.clone()),
        (DENIED, repo.rig.workspace.clone()),
        ("errProjectNotFound", loose.join("missing")),
    ] {
        let params = json!({"project": project, "agent": AGENT, "model": "default"});
        repo.tenant.refused(code, "session.create", params).await;
    }
}

#[tokio::test]
async fn removal_keeps_the_files_and_drops_the_records() {
    let repo = Repo::strict().await;
    let (_, worktree) = repo.worktree("work").await;
    repo.install(json!({})).await;
    repo.call(
        "env.set",
        json!({"scope": "project", "name": "A", "value": "1"}),
    )
    .await;
    let why = repo
        .refused(DENIED, "project.remove", json!({"deleteFiles": true}))
        .await;
    assert!(why.contains("allow_delete_files"), "{why}");

    let removed = repo.call("project.remove", json!({})).await;
    assert_eq!(
        removed,
        json!({"projectId": repo.id, "removed": true, "filesDeleted": false})
    );
    assert!(repo.path.join("a.txt").exists() && worktree.exists());
    repo.refused("errProjectNotFound", "project.get", json!({}))
        .await;

    let repo = Repo::on(repo.rig, repo.tenant).await;
    assert_eq!(
        repo.call("project.worktree.list", json!({})).await["worktrees"],
        json!([])
    );
    assert_eq!(
        repo.call("skill.list", json!({})).await["skills"],
        json!([])
    );
    assert_eq!(
        repo.tenant.call("env.list", json!({})).await["variables"],
        json!([])
    );
    // The skill's folder is still the device's to replace.
    repo.install(json!({})).await;
}

#[tokio::test]
async fn open_sessions_block_a_removal_unless_it_cascades() {
    let mut repo = Repo::trusted().await;
    let (worktree, _) = repo.worktree("work").await;
    let paused = repo.session(json!({"project": repo.path})).await;
    repo.rig.restart().await;
    repo.refused("errProjectHasActiveSessions", "project.remove", json!({}))
        .await;
    let running = repo.session(worktree).await;
    let turn = running.send([say("hi"), hold("never")]).await;
    turn.streaming().await;

    let params = json!({"whenActiveSessions": "cascade", "deleteFiles": true});
    let removed = repo.call("project.remove", params).await;
    assert_eq!(
        removed["terminatedSessions"],
        json!([paused.id, running.id])
    );
    assert_eq!(removed["filesDeleted"], true);
    assert_eq!(turn.end().await["status"], "interrupted");
    assert_eq!(paused.status().await["status"], "terminated");
    assert!(names(&repo.rig.workspace).is_empty());
}

#[tokio::test]
async fn another_tenants_session_blocks_a_removal_and_is_not_named() {
    let (repo, other) = Repo::shared().await;
    let (worktree, _) = repo.worktree("work").await;
    let own = repo.session(worktree.clone()).await;
    let foreign = other
        .session_with(with(json!({"project": repo.id}), worktree.clone()))
        .await;
    let params = with(
        worktree,
        json!({"whenActiveSessions": "cascade", "force": true}),
    );
    for (code, method) in [
        ("errProjectHasActiveSessions", "project.remove"),
        ("errWorktreeInUse", "project.worktree.remove"),
    ] {
        let why = repo.refused(code, method, params.clone()).await;
        assert!(!why.contains(&foreign.id), "{why}");
    }
    for session in [own, foreign] {
        assert_eq!(session.status().await["status"], "idle");
    }
}

#[tokio::test]
async fn deleting_files_spares_other_projects_and_what_links_lead_to() {
    let repo = Repo::trusted().await;
    symlink(&repo.rig.home, repo.path.join("home")).unwrap();
    let inner = repo.tenant.project("demo/inner").await;
    let delete = json!({"deleteFiles": true});
    repo.refused(INVALID, "project.remove", delete.clone())
        .await;
    std::fs::remove_dir_all(repo.path.join("inner")).unwrap();
    repo.call("project.remove", json!({"projectId": inner["projectId"]}))
        .await;
    repo.call("project.remove", delete).await;
    assert!(!repo.path.exists() && repo.rig.home.join(".gitconfig").exists());
}

#[tokio::test]
async fn a_repeated_request_id_gives_the_first_result_and_acts_once() {
    let mut repo = Repo::trusted().await;
    let count = json!({"command": "sh", "args": ["-c", "echo x >> ran"]});
    let calls = [
        ("project.create", json!({"name": "second"})),
        (
            "project.worktree.create",
            json!({"baseBranch": "main", "newBranch": "work"}),
        ),
        (
            "file.write",
            json!({"path": "b", "data": "", "overwrite": false}),
        ),
        ("file.mkdir", json!({"path": "d", "recursive": false})),
        ("project.exec", count),
        ("project.git.commit", json!({"message": "b"})),
        (
            "project.git.deleteBranch",
            json!({"branch": "work", "force": true}),
        ),
        (
            "env.set",
            json!({"scope": "global", "name": "A", "value": "1"}),
        ),
        ("skill.install", tea(json!({}))),
        ("project.remove", json!({})),
    ];
    let once = |params: &Value| with(params.clone(), json!({"clientRequestId": "once"}));
    // A failure is not remembered.
    repo.refused(INVALID, "project.git.commit", once(&calls[5].1))
        .await;
    let mut results = Vec::new();
    for (method, params) in &calls {
        results.push(repo.call(method, once(params)).await);
    }
    repo.rig.restart().await;
    for ((method, params), first) in calls.iter().zip(results) {
        assert_eq!(repo.call(method, once(params)).await, first, "{method}");
    }
    assert_eq!(repo.read("ran"), "x\n");
}

#[tokio::test]
async fn a_list_that_outgrows_the_frame_says_that_it_was_cut() {
    let repo = Repo::with(toml! { max_frame_bytes = 4096 }).await;
    for n in 0..8 {
        let name = format!("n{n:0200}");
        repo.call("project.create", json!({"name": name, "git": false}))
            .await;
        repo.call(
            "env.set",
            json!({"scope": "project", "name": name, "value": ""}),
        )
        .await;
        repo.worktree(&name).await;
        repo.install(json!({"name": name})).await;
    }
    for method in [
        "project.list",
        "project.worktree.list",
        "env.list",
        "skill.list",
        "skill.dirs",
    ] {
        assert_eq!(
            repo.call(method, json!({})).await["truncated"],
            true,
            "{method}"
        );
    }
}
