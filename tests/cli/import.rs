//! `import`, from the files that agent-phonon 0.9 writes.

use std::fs;
use std::path::Path;

use crate::shell::has_line;
use crate::support::prelude::*;

fn old_install(rig: &Rig, config: &Value, projects: &[(&str, &Path)]) {
    let directory = rig.home.join(".agent-phonon");
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("config.json"), format!("\u{feff}{config:#}")).unwrap();
    let database = rusqlite::Connection::open(directory.join("phonon.db")).unwrap();
    let schema = "PRAGMA journal_mode = WAL;
        CREATE TABLE projects (project_id TEXT PRIMARY KEY, name TEXT, path TEXT, git INTEGER, remote TEXT, created_at TEXT);
        CREATE TABLE sessions (session_id TEXT);
        INSERT INTO sessions VALUES ('s-1'), ('s-2');";
    database.execute_batch(schema).unwrap();
    for (name, path) in projects {
        let insert = "INSERT INTO projects VALUES ('proj-' || ?1, ?1, ?2, 0, NULL, '2026-01-02T03:04:05.678Z')";
        database
            .execute(insert, [*name, path.to_str().unwrap()])
            .unwrap();
    }
}

#[tokio::test]
async fn the_server_finds_the_same_device_key_and_projects() {
    let mut rig = Rig::new();
    rig.config.remove("device_id");
    let tenant = Tenant::listen("old").await;
    let (shop, gone) = (rig.workspace.join("shop"), rig.workspace.join("gone"));
    fs::create_dir(&shop).unwrap();
    let old = json!({
        "deviceId": "dev-old",
        "servers": [{"url": tenant.url().replace("ws:", "http:"), "deviceKey": "old-key", "trustLocal": true}],
    });
    old_install(&rig, &old, &[("shop", &shop), ("gone", &gone)]);

    let report = rig.cli(&["import"]).await.ok();
    has_line(&report, &["project gone", "directory is gone"]);
    has_line(&report, &["2 sessions"]);
    let imported = rig.file();
    has_line(
        &rig.cli(&["import"]).await.ok(),
        &["project shop", "already here"],
    );
    assert_eq!(rig.file(), imported);

    rig.launch();
    let hello = tenant.nth("connect.hello", 0).await.params;
    assert_eq!(
        [&hello["deviceId"], &hello["auth"]["deviceKey"]],
        ["dev-old", "old-key"]
    );
    let project = tenant
        .call("project.get", json!({"projectId": "proj-shop"}))
        .await;
    assert_eq!(project["project"]["createdAt"], "2026-01-02T03:04:05.678Z");
    let session = tenant.session_with(json!({"project": "proj-shop"})).await;
    assert_eq!(session.run([say("hi")]).await["text"], "hi");
}

#[tokio::test]
async fn adapters_become_agents_and_the_rest_is_named_without_its_secrets() {
    let rig = Rig::with_file("# mine\n");
    let old = json!({
        "logLevel": "warn",
        "obs": {"port": 4319, "token": "hunter2"},
        "servers": [{"url": "wss://hub/a"}, {"url": "wss://hub/b"}, {"url": "ws://far", "deviceKey": "hunter2"}, {}],
        "adapters": [
            {"type": "claude-code", "claudeBinPath": "/opt/claude", "claudeAuthToken": "hunter2",
             "claudeDefaultModel": "default", "claudeModels": [{"id": "opus", "available": true}]},
            {"type": "codex", "codexBaseUrl": "https://gw/v1", "codexApiKey": "hunter2"},
            {"type": "hermes", "hermesProvider": "hunter2"},
            {"type": "cursor"},
        ],
    });
    old_install(&rig, &old, &[]);
    let report = rig.cli(&["import"]).await.ok();
    assert!(!report.contains("hunter2"), "{report}");
    let (_, left_out) = report.split_once("Left out:").unwrap();
    for what in [
        "obs",
        "ws://far",
        "servers[3]",
        "adapters[2].hermesProvider",
        "cursor",
    ] {
        has_line(left_out, &[what]);
    }

    assert!(rig.file().contains("# mine\n"));
    let config = json!(rig.file().parse::<toml::Table>().unwrap());
    assert_eq!(config["log"]["level"], "warn");
    let servers =
        json!([{"name": "hub", "url": "wss://hub/a"}, {"name": "hub-2", "url": "wss://hub/b"}]);
    assert_eq!(config["servers"], servers);
    let claude = json!({
        "kind": "claude-code", "command": "/opt/claude", "models": ["opus"],
        "env": {"ANTHROPIC_AUTH_TOKEN": "hunter2"},
    });
    assert_eq!(config["agents"][0], claude);
    assert_eq!(
        config["agents"][1]["env"],
        json!({"OPENAI_API_KEY": "hunter2"})
    );
    has_line(
        &config["agents"][1]["args"].to_string(),
        &["base_url", "https://gw/v1"],
    );
}

#[tokio::test]
async fn a_dry_run_or_a_bad_file_changes_nothing() {
    let rig = Rig::with_file("data_dir = 'data'");
    let before = rig.file();
    rig.cli(&["import"])
        .await
        .failed(1, ".agent-phonon/config.json");
    old_install(
        &rig,
        &json!({"servers": [{"url": "wss://hub"}]}),
        &[("home", &rig.workspace)],
    );
    has_line(
        &rig.cli(&["import", "--dry-run"]).await.ok(),
        &["project home", "allowed_project_roots"],
    );

    for (text, complaint) in [
        ("{\n,", "line 2"),
        (
            r#"{"deviceId": "a", "servers": [{"url": 7}]}"#,
            "servers[0].url",
        ),
    ] {
        fs::write(rig.root.join("bad.json"), text).unwrap();
        rig.cli(&["import", "bad.json"]).await.failed(1, complaint);
    }
    assert_eq!(rig.file(), before);
    assert!(!rig.data_dir.exists());
}
