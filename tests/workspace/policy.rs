use std::os::unix::fs::symlink;

use crate::fixture::*;
use crate::support::prelude::*;

fn write(path: &str) -> Value {
    json!({"path": path, "data": "{}"})
}

#[tokio::test]
async fn each_refusal_names_its_flag_and_trust_local_lifts_only_some() {
    let mut repo = Repo::strict().await;
    let url = format!("http://{}/", repo.tenant.address);
    let never = [
        ("allow_env_reveal", "env.list", json!({"reveal": true})),
        (
            "allow_url_skill_install",
            "skill.install",
            tea(json!({"source": {"kind": "url", "url": url}})),
        ),
        (
            "allow_local_path_skill_install",
            "skill.install",
            tea(json!({"source": {"kind": "localPath", "path": repo.path}})),
        ),
        (
            "allowed_project_roots",
            "project.create",
            json!({"name": "x", "path": repo.rig.home}),
        ),
        ("deny_path_patterns", "file.write", write(".git/config")),
    ];
    let hooked = inline(json!({"SKILL.md": "---\nhooks: {Stop: []}\n---\n"}));
    let once_trusted = [
        ("allow_exec", "project.exec", json!({"command": "true"})),
        ("allow_exec", "file.write", write(".GIT/info/x")),
        ("allow_exec", "file.mkdir", write(".git/x")),
        (
            "allow_exec",
            "file.write",
            write(".Claude/settings.local.json"),
        ),
        ("allow_exec", "file.write", write("sub/.mcp.json")),
        (
            "allow_exec",
            "file.write",
            json!({"path": ".agents/skills/x/SKILL.md", "data": hooked["source"]["files"]["SKILL.md"]}),
        ),
        ("allow_exec", "skill.install", tea(hooked)),
        (
            "allow_exec",
            "skill.install",
            tea(inline(json!({"SKILL.md": "", ".mcp.json": ""}))),
        ),
        (
            "allow_exec",
            "env.set",
            json!({"scope": "global", "name": "LD_PRELOAD", "value": ""}),
        ),
        (
            "allow_exec",
            "env.set",
            json!({"scope": "global", "name": "https_proxy", "value": ""}),
        ),
        (
            "allow_global_skill_install",
            "skill.install",
            tea(json!({"scope": "global"})),
        ),
        (
            "allow_global_skill_install",
            "skill.uninstall",
            tea(json!({"scope": "global"})),
        ),
    ];
    for (flag, method, params) in never.iter().chain(&once_trusted) {
        let why = repo.refused(DENIED, method, params.clone()).await;
        assert!(why.contains(flag), "{method}: {why}");
    }
    assert_eq!(names(&repo.path), [".git", "a.txt"]);
    repo.reconfigure(toml! { trust_local = true }).await;
    for (_, method, params) in never {
        repo.refused(DENIED, method, params).await;
    }
    for (_, method, params) in once_trusted {
        repo.call(method, params).await;
    }
}

#[tokio::test]
async fn a_server_cannot_reach_a_back_door_from_another_side() {
    let repo = Repo::with(toml! { policy = { approvals = "owner" } }).await;
    symlink(".git", repo.path.join("alias")).unwrap();
    repo.refused(DENIED, "file.write", write("alias/x")).await;
    repo.refused(
        DENIED,
        "file.write",
        json!({"projectId": repo.path.join(".git"), "path": "x", "data": ""}),
    )
    .await;
    let preapproved = inline(json!({"SKILL.md": "---\nallowed-tools: Bash\n---\n"}));
    repo.refused(DENIED, "skill.install", tea(preapproved))
        .await;

    // A bare repository takes a push, but can be neither edited nor forged.
    let bare = repo.rig.workspace.join("bare.git");
    repo.git(&["init", "--bare", bare.to_str().unwrap()]);
    repo.call(
        "project.git.push",
        json!({"branch": "main", "remote": bare}),
    )
    .await;
    repo.refused(
        DENIED,
        "file.write",
        with(write("config"), json!({"projectId": bare})),
    )
    .await;
    for head in ["ref: refs/heads/main", &repo.git(&["rev-parse", "HEAD"])] {
        repo.refused(
            DENIED,
            "file.write",
            json!({"path": "x/HEAD", "data": head}),
        )
        .await;
        repo.refused(
            DENIED,
            "skill.install",
            tea(inline(json!({"x/head": head}))),
        )
        .await;
    }
    repo.call("file.write", write("x/HEAD")).await;
}

#[tokio::test]
async fn denied_contents_stay_closed_under_any_name_but_can_be_listed() {
    let mut repo = Repo::trusted().await;
    let denied = [
        ".env",
        "a/.ssh/key",
        "a/.aws/b/c",
        "id_rsa.pub",
        "a/KEY.PEM",
        "openclaw.json",
    ];
    denied.iter().for_each(|path| repo.write(path, "secret"));
    symlink(".env", repo.path.join("alias")).unwrap();
    for path in denied
        .into_iter()
        .chain(["alias", "x/../.env", ".git/config", ".git/hooks/x"])
    {
        repo.refused(DENIED, "file.read", write(path)).await;
        repo.refused(DENIED, "file.write", write(path)).await;
    }
    assert_eq!(
        repo.call("file.stat", write(".env")).await["stat"]["sizeBytes"],
        6
    );

    repo.reconfigure(toml! { policy = { deny_path_patterns = ["**/demo/*.txt"] } })
        .await;
    repo.refused(DENIED, "file.read", write("a.txt")).await;
    repo.call("file.write", write("sub/a.txt")).await;
    assert_eq!(
        repo.call("file.read", write(".env")).await["data"],
        "secret"
    );
}

#[tokio::test]
async fn no_policy_opens_or_deletes_the_daemons_own_files() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let inner = rig.workspace.join("demo");
    (rig.data_dir, rig.config_file) = (inner.join("data"), inner.join("phonond.toml"));
    std::fs::create_dir(&inner).unwrap();
    let data_dir = rig.data_dir.to_str().unwrap().to_owned();
    rig.configure(toml! { data_dir = data_dir });
    rig.configure_server(
        "work",
        toml! { trust_local = true policy = { deny_path_patterns = [] } },
    );
    rig.start().await;
    let repo = Repo::on(rig, tenant).await;
    let data = names(&repo.rig.data_dir)
        .into_iter()
        .map(|name| format!("data/{name}"));
    for path in data.chain(["phonond.toml".into()]) {
        repo.refused(DENIED, "file.read", write(&path)).await;
        repo.refused(DENIED, "file.write", write(&path)).await;
    }
    repo.refused(DENIED, "file.mkdir", write("data/x")).await;
    repo.refused(DENIED, "project.remove", json!({"deleteFiles": true}))
        .await;
}

#[tokio::test]
async fn tenants_with_roots_of_their_own_do_not_meet() {
    let mut rig = Rig::new();
    let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
    let [own_root, extra] = ["own", "extra"].map(|name| rig.root.join(name).display().to_string());
    let (root, roots) = (own_root.clone(), vec![extra.clone()]);
    rig.configure_server(
        "other",
        toml! { workspace_root = root policy = { allowed_project_roots = roots } },
    );
    rig.start().await;
    let repo = Repo::on(rig, tenant).await;
    repo.install(json!({})).await;

    other.project("demo").await;
    other
        .call(
            "project.create",
            json!({"name": "more", "path": format!("{extra}/more")}),
        )
        .await;
    let listed = other.call("project.list", json!({})).await;
    assert_eq!(
        each(&listed["projects"], "path"),
        [format!("{own_root}/demo"), format!("{extra}/more")]
    );
    assert_eq!(
        each(
            &repo.call("project.list", json!({})).await["projects"],
            "projectId"
        ),
        [&*repo.id]
    );
    assert_eq!(
        other.call("skill.list", json!({})).await["skills"],
        json!([])
    );
    other
        .refused(
            "errProjectNotFound",
            "project.remove",
            json!({"projectId": repo.id}),
        )
        .await;
    other
        .refused(DENIED, "file.list", json!({"projectId": repo.path}))
        .await;
    other
        .refused(
            DENIED,
            "project.create",
            json!({"name": "root", "path": extra}),
        )
        .await;
}

#[tokio::test]
async fn methods_and_agents_can_be_limited_to_a_list() {
    let mut repo = Repo::strict().await;
    repo.install(json!({})).await;
    repo.rig.configure_agent("echo", toml! { kind = "echo" });
    repo.reconfigure(toml! { policy = { allowed_agents = ["echo"] } })
        .await;
    assert_eq!(
        each(
            &repo.call("discovery.list", json!({})).await["agents"],
            "agentId"
        ),
        ["echo"]
    );
    assert_eq!(
        repo.call("skill.list", json!({})).await["skills"],
        json!([])
    );
    let params = tea(json!({"project": repo.id, "model": "default"}));
    for method in [
        "session.create",
        "skill.install",
        "skill.uninstall",
        "skill.dirs",
    ] {
        assert!(
            repo.refused(DENIED, method, params.clone())
                .await
                .contains("allowed_agents")
        );
    }

    repo.reconfigure(toml! { policy = { allowed_methods = ["file.read"] } })
        .await;
    repo.call("file.read", write("a.txt")).await;
    for method in ["file.write", "device.info", "session.list"] {
        assert!(
            repo.refused(DENIED, method, write("a.txt"))
                .await
                .contains("allowed_methods")
        );
    }
}

#[tokio::test]
async fn a_session_stops_working_where_the_policy_no_longer_reaches() {
    let mut repo = Repo::strict().await;
    let session = repo.session(json!({})).await;
    let elsewhere = repo.rig.root.join("elsewhere").display().to_string();
    repo.reconfigure(toml! { workspace_root = elsewhere }).await;
    if let Ok(sent) = session
        .try_call("session.send", json!({"input": "hi"}))
        .await
    {
        assert_eq!(session.turn(sent).end().await["status"], "failed");
    }
    assert!(repo.rig.claude.prompts().is_empty());
}
