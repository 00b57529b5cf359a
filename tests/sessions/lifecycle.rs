//! Creating, listing and ending sessions, and the process behind each.

use crate::support::prelude::*;

#[tokio::test]
async fn a_project_can_be_created_listed_and_fetched() {
    let (rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    assert_eq!(project["path"], json!(rig.workspace.join("site")));
    assert!(rig.workspace.join("site/.git").is_dir());
    assert_eq!(
        tenant.call("project.list", json!({})).await["projects"],
        json!([project])
    );
    let fetched = tenant
        .call("project.get", json!({"projectId": project["projectId"]}))
        .await;
    assert_eq!(fetched["project"], project);
    tenant
        .refused(
            "errProjectExists",
            "project.create",
            json!({"name": "site"}),
        )
        .await;
}

#[tokio::test]
async fn the_agent_works_in_the_project_whether_named_by_id_or_path() {
    let (rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    for key in ["projectId", "path"] {
        let session = tenant.session_with(json!({"project": project[key]})).await;
        session.run([say("hi")]).await;
        assert_eq!(
            rig.claude.launch_of(&rig.claude.last_prompt()).text,
            project["path"]
        );
    }
}

#[tokio::test]
async fn a_session_needs_a_real_project_agent_and_model() {
    let (rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    let cases = [
        ("project", json!("unknown"), "errProjectNotFound"),
        ("project", json!(rig.home), "errPolicyDenied"),
        ("agent", json!("unknown"), "errAgentUnavailable"),
        ("model", json!("unknown"), "errModelUnavailable"),
    ];
    for (field, value, code) in cases {
        let mut params =
            json!({"project": project["projectId"], "agent": AGENT, "model": "default"});
        params[field] = value;
        tenant.refused(code, "session.create", params).await;
    }
    assert_eq!(
        tenant.call("session.list", json!({})).await["sessions"],
        json!([])
    );
}

#[tokio::test]
async fn later_turns_reuse_the_warm_process() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("one")]).await;
    session.run([say("two")]).await;
    let [first, second] = rig.claude.prompts().try_into().unwrap();
    assert_eq!(first.pid, second.pid);
}

#[tokio::test]
async fn the_agent_keeps_its_permission_checks_and_gets_the_prompt_on_stdin() {
    let (rig, tenant) = Rig::with_server(toml! { policy = { approvals = "allow" } }).await;
    let session = tenant.session().await;
    session
        .send_text("a private thought", json!({}))
        .await
        .end()
        .await;
    let heard = rig.claude.last_prompt();
    let args = rig.claude.launch_of(&heard).args().join(" ");
    assert!(heard.text.contains("a private thought"));
    assert!(args.contains("--permission-prompt-tool"), "{args}");
    for unwanted in ["private thought", "bypassPermissions", "skip-permissions"] {
        assert!(!args.contains(unwanted), "{args}");
    }
}

#[tokio::test]
async fn status_follows_a_turn_and_reports_context_use() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant
        .session_with(json!({"clientTag": "mine", "verbosity": "tools"}))
        .await;
    let fresh = session.status().await;
    assert_eq!(
        [&fresh["status"], &fresh["clientTag"], &fresh["verbosity"]],
        ["idle", "mine", "tools"]
    );

    let turn = session.send([say("hi"), hold("gate")]).await;
    let running = session.status().await;
    assert_eq!(
        [&running["status"], &running["currentTurnId"]],
        ["running", &turn.id]
    );

    rig.claude.open("gate");
    turn.end().await;
    let idle = session.status().await;
    assert_eq!(
        [&idle["status"], &idle["currentTurnId"]],
        [&json!("idle"), &Value::Null]
    );
    let context = eventually("context use", async || {
        session.status().await.get("context").cloned()
    })
    .await;
    assert_eq!(
        [&context["usedTokens"], &context["contextWindow"]],
        [150, 1000]
    );
}

#[tokio::test]
async fn the_list_is_oldest_first_in_pages_and_can_be_filtered() {
    let (_rig, tenant) = Rig::started().await;
    let projects = [tenant.project("even").await, tenant.project("odd").await];
    let mut ids = Vec::new();
    for n in 0..5 {
        ids.push(
            tenant
                .session_with(json!({"project": projects[n % 2]["projectId"]}))
                .await
                .id,
        );
    }
    tenant
        .call("session.terminate", json!({"sessionId": ids[2]}))
        .await;
    let list = async |mut params: Value| {
        let mut listed = Vec::new();
        params["limit"] = 2.into();
        loop {
            let page = tenant.call("session.list", params.clone()).await;
            let sessions = page["sessions"].as_array().unwrap();
            assert!(sessions.len() <= 2);
            listed.extend(
                sessions
                    .iter()
                    .map(|s| ids.iter().position(|id| s["sessionId"] == *id).unwrap()),
            );
            match page.get("nextCursor") {
                Some(cursor) => params["cursor"] = cursor.clone(),
                None => return listed,
            }
        }
    };
    assert_eq!(list(json!({})).await, [0, 1, 2, 3, 4]);
    assert_eq!(
        list(json!({"project": projects[1]["projectId"]})).await,
        [1, 3]
    );
    assert_eq!(list(json!({"status": "terminated"})).await, [2]);
    assert_eq!(list(json!({"status": "idle"})).await, [0, 1, 3, 4]);
    assert!(list(json!({"agent": "other"})).await.is_empty());
}

#[tokio::test]
async fn terminate_ends_every_turn_and_process_and_is_final() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let running = session
        .send([
            Step::Shell {
                holds_stdout: false,
            },
            mark("busy"),
            hold("never"),
        ])
        .await;
    let queued = session.send([say("never")]).await;
    rig.claude.reached("busy").await;

    assert_eq!(
        session.call("session.terminate", json!({})).await["status"],
        "terminated"
    );
    assert_eq!(running.end().await["status"], "interrupted");
    assert_eq!(queued.end().await["status"], "interrupted");
    let shell = rig.claude.shell().await;
    until("the agent and its shell to exit", || {
        !shell.iter().copied().any(is_alive)
    })
    .await;

    rig.restart().await;
    assert_eq!(session.status().await["status"], "terminated");
    session
        .refused(
            "errSessionTerminated",
            "session.send",
            json!({"input": "more"}),
        )
        .await;
    assert_eq!(rig.claude.prompts().len(), 1);
}
