//! Setting the sandbox up, trying it, and what happens where it cannot be had.

use std::os::unix::fs::symlink;

use crate::fixture::*;
use crate::support::prelude::*;
use crate::{SECRET, confined, rig_with};

#[tokio::test]
async fn without_a_sandbox_work_is_refused_with_the_cure() {
    let (mut rig, tenant) = rig_with(toml::Table::new()).await;
    let bin = rig.root.join("bin");
    for name in ["sh", "git", "touch"] {
        symlink(which::which_global(name).unwrap(), bin.join(name)).unwrap();
    }
    rig.env.insert("PATH".into(), bin.clone().into());
    rig.start().await;
    let project = rig.workspace.join("app");
    put(&project.join("a"), "");
    let closed = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    for (bwrap, cure) in [(None, "apt install bubblewrap"), (Some(closed), "AppArmor")] {
        bwrap.inspect(|body| put_script(&bin.join("bwrap"), body));
        let cure = if cfg!(target_os = "linux") {
            cure
        } else {
            "needs Linux"
        };
        for (method, params) in [
            (
                "project.exec",
                json!({"projectId": project, "command": "touch", "args": ["ran"]}),
            ),
            ("project.git.status", json!({"projectId": project})),
            (
                "session.create",
                json!({"project": project, "agent": "shell", "model": "default"}),
            ),
        ] {
            let why = tenant.refused(DENIED, method, params).await.message;
            assert!(why.contains(cure), "{why}");
        }
        let doctor = rig.cli(&["doctor"]).await.stdout;
        assert!(
            doctor.contains("FAIL  sandbox") && doctor.contains(cure),
            "{doctor}"
        );
    }
    assert_eq!(names(&project), ["a"]);
}

#[tokio::test]
async fn an_agent_that_runs_elsewhere_is_refused() {
    let (mut rig, tenant) = rig_with(toml::Table::new()).await;
    rig.configure_agent(
        "openclaw",
        toml! { kind = "openclaw" command = "/missing/openclaw" },
    );
    rig.start().await;
    let agents = tenant.call("discovery.list", json!({})).await["agents"].take();
    let agent = agents
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["adapter"] == "openclaw");
    let agent = agent.unwrap();
    assert!(
        text(&agent["unavailableReason"]).contains("sandbox"),
        "{agent}"
    );
}

#[tokio::test]
async fn server_add_writes_the_policy() {
    let rig = Rig::new();
    let add = [
        "server",
        "add",
        "--sandbox",
        "--no-key",
        "work",
        "wss://hub.invalid",
    ];
    assert!(rig.cli(&add).await.status.success());
    let listed = rig.cli(&["server", "list", "--json"]).await.stdout;
    let listed: Value = serde_json::from_str(&listed).unwrap();
    assert_eq!(listed["servers"][0]["sandbox"], true);
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn the_owner_tries_a_command_as_the_tenant_would_run_it() {
    let repo = confined().await;
    put(&repo.rig.home.join("diary"), SECRET);
    for name in ["work", "local"] {
        let line = "cat a.txt ~/diary -; exit 7";
        let mut command = repo.rig.command(&["sandbox", name, "--", "sh", "-c", line]);
        command.current_dir(&repo.path);
        let output = Output::of(command, "typed").await;
        assert_eq!(
            (output.status.code(), &*output.stdout),
            (Some(7), "one\ntyped"),
            "{output:?}"
        );
    }
    let mut at_home = repo.rig.command(&["sandbox", "local", "--", "true"]);
    at_home.current_dir(&repo.rig.home);
    let refusal = Output::of(at_home, "").await.stderr;
    assert!(refusal.contains("project's directory"), "{refusal}");
    let doctor = repo.rig.cli(&["doctor"]).await.stdout;
    assert!(doctor.contains("sandbox: confines work"), "{doctor}");
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn an_agent_stays_warm_until_a_guard_of_its_sandbox_is_lost() {
    let repo = crate::confined_with(toml! { sandbox_writable = ["~/.fake-claude"] }).await;
    let session = repo.session(json!({})).await;
    let mut keepers = Vec::new();
    for replaces_config in [false, false, true] {
        if replaces_config {
            repo.git(&["config", "owners.change", "1"]);
        }
        assert_eq!(session.run([say("Yes.")]).await["text"], "Yes.");
        until("one keeper", || repo.rig.keepers().len() == 1).await;
        keepers.push(repo.rig.keepers());
    }
    assert!(
        keepers[0] == keepers[1] && keepers[1] != keepers[2],
        "{keepers:?}"
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn an_unattended_job_asks_nobody_and_is_confined() {
    let repo = confined().await;
    let prompt = format!("RUN {}; touch ran", repo.escape());
    let words = "schedules add nightly --at 03:00 --unattended --agent shell".split(' ');
    let mut add = repo
        .rig
        .command(&words.chain([&*prompt]).collect::<Vec<_>>());
    add.current_dir(&repo.path);
    let added = Output::of(add, "").await;
    assert!(added.status.success(), "{added:?}");
    let fired = repo.rig.cli(&["schedules", "nightly", "--trigger"]).await;
    assert!(fired.status.success(), "{fired:?}");
    until("the job to run", || repo.path.join("ran").exists()).await;
    repo.assert_no_escape();
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn no_conversation_passes_between_a_sandbox_and_a_terminal() {
    let repo = crate::confined_with(toml! { allow_adopt = true }).await;
    let listed = json!({"agent": AGENT, "project": repo.id});
    let why = repo.refused(DENIED, "conversation.list", listed).await;
    assert!(why.contains("`sandbox`"), "{why}");
    let session = repo.session(json!({})).await;
    let path = format!("/api/sessions/{}/handoff", session.id);
    let request = repo.rig.http("POST", &path).await.json(&json!({}));
    let why = request.send().await.unwrap().text().await.unwrap();
    assert!(why.contains("`sandbox`"), "{why}");
}
