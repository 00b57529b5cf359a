//! The log, `/metrics` and the audit trail.

use std::time::Duration;

use futures_util::future::join_all;
use toml::Table;

use crate::shell::has_line;
use crate::support::prelude::*;

async fn audit(rig: &Rig, more: &[&str]) -> Vec<Value> {
    let args = [&["audit", "--json", "-n", "100000"], more].concat();
    serde_json::from_value(rig.cli(&args).await.json()["entries"].take()).unwrap()
}

#[tokio::test]
async fn a_json_log_is_json_on_every_line() {
    let top = toml! { log = { format = "JSON", level = "debug" } };
    let (mut rig, tenant) = Rig::with(top, Table::new()).await;
    tenant.session().await.run([say("hi")]).await;
    rig.stop().await;
    let log = rig.log();
    for line in log.lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        assert!(
            ["timestamp", "level", "message"]
                .iter()
                .all(|key| line[key].is_string()),
            "{line}"
        );
    }
    has_line(&log, &["\"work\""]);
}

#[tokio::test]
async fn a_server_cannot_forge_a_line_of_the_text_log() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let refusal = json!({"code": -32000, "message": "no\nERROR forged\u{1b}[2J"});
    tenant.on("connect.hello", move |_| Answer::Error(refusal.clone()));
    rig.launch();
    rig.logged("no\\nERROR forged").await;
    assert!(!rig.log().contains('\u{1b}'));
}

#[tokio::test]
async fn metrics_count_requests_and_turns_and_need_the_token() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    let session = tenant.session().await;
    session.run([say("hi")]).await;
    session
        .send([say("a"), hold("never")])
        .await
        .streaming()
        .await;
    tenant
        .refused(
            "errSessionNotFound",
            "session.status",
            json!({"sessionId": "x"}),
        )
        .await;

    let response = rig.http("GET", "/metrics").await.send().await.unwrap();
    let url = response.url().clone();
    let metrics = response.text().await.unwrap();
    for line in [
        r#"phonond_link_up{tenant="work"} 1"#,
        r#"phonond_running_turns{tenant="work"} 1"#,
        r#"phonond_running_turns{tenant="local"} 0"#,
        r#"phonond_requests_total{tenant="work",method="session.send",outcome="ok"} 2"#,
        r#"phonond_requests_total{tenant="work",method="session.status",outcome="error"} 1"#,
        r#"phonond_turns_total{tenant="work",agent="claude-code",status="completed"} 1"#,
    ] {
        has_line(&metrics, &[line]);
    }
    assert!(!metrics.contains(&session.id));
    let manual = include_str!("../../docs/operations.md");
    for name in metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# HELP phonond_")?.split(' ').next())
    {
        assert!(
            manual.contains(&format!("`{name}")),
            "{name} is not in the manual"
        );
    }
    let anonymous = crate::support::rig::http_client().get(url).send().await;
    assert_eq!(anonymous.unwrap().status(), 401);
}

#[tokio::test]
async fn the_audit_names_what_was_asked_and_refused_but_no_content() {
    let (mut rig, tenant) = Rig::serving(Table::new()).await;
    let session = tenant.session().await;
    let outside = json!({"name": "x", "path": rig.home.join("x")});
    tenant
        .refused("errPolicyDenied", "project.create", outside)
        .await;
    session.run([say("hunter2")]).await;
    rig.stop().await;
    rig.start().await;
    rig.answering().await;

    let shown = rig.cli(&["audit"]).await.ok();
    has_line(&shown, &["work", "session.send", "ok", &session.id]);
    has_line(
        &shown,
        &["work", "project.create", "denied", "allowed_project_roots"],
    );
    assert!(!shown.contains("hunter2"));
    assert_eq!(audit(&rig, &["--denied"]).await.len(), 1);
    assert_eq!(audit(&rig, &["--tenant", "local"]).await, [] as [Value; 0]);
}

#[tokio::test]
async fn no_refusal_is_lost_in_a_burst() {
    const EACH: usize = 1500;
    let policy = toml! { policy = { allowed_methods = ["project.list"] } };
    let (rig, tenant) = Rig::serving(policy).await;
    for _ in 0..EACH / 100 {
        let methods = ["project.list", "session.list"].repeat(100);
        join_all(
            methods
                .into_iter()
                .map(|method| tenant.try_call(method, json!({}))),
        )
        .await;
    }
    assert_eq!(audit(&rig, &["--denied"]).await.len(), EACH);
    assert_eq!(audit(&rig, &[]).await.len(), 2 * EACH);
}

#[tokio::test]
async fn entries_reach_the_disk_unasked_and_then_nothing_is_written() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    tenant.call("project.list", json!({})).await;
    let database = rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap();
    let number = |sql| {
        database
            .query_row(sql, [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    until("the entry", || number("SELECT count(*) FROM audit") == 1).await;

    let version = number("PRAGMA data_version");
    audit(&rig, &[]).await;
    // Longer than entries are gathered for.
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(number("PRAGMA data_version"), version);
}
