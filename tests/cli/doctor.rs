//! `doctor`

use std::fs;

use toml::Table;

use crate::shell::{has_line, set_mode};
use crate::support::prelude::*;

/// Asserts that `doctor` fails with such a line, and follows it with such a fix.
#[track_caller]
fn diagnosed(output: &Output, line: &[&str], fix: &str) {
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    let found = output.stdout.replace("\n      fix:", " fix:");
    has_line(&found, &[line, &["FAIL", fix]].concat());
}

#[tokio::test]
async fn with_no_daemon_it_probes_the_agents_tries_the_key_and_stores_nothing() {
    let mut rig = Rig::new();
    rig.add_tenant("work").await;
    let shown = rig.cli(&["doctor"]).await.ok();
    has_line(&shown, &["ok", "agent claude-code", "ready"]);
    has_line(&shown, &["ok", "server work", "accepts the key"]);
    has_line(&shown, &["warn", "daemon", "not running"]);
    assert!(!rig.data_dir.exists());
}

#[tokio::test]
async fn beside_a_daemon_it_leaves_the_link_and_the_turn_alone() {
    let (mut rig, tenant) = Rig::serving(Table::new()).await;
    let turn = tenant
        .session()
        .await
        .send([say("a "), hold("gate"), say("b")])
        .await;
    turn.streaming().await;
    assert_eq!(rig.cli(&["doctor", "--json"]).await.json()["ok"], true);
    assert_eq!(tenant.dials(), 1);

    // With no API to ask, it may dial, but it still sends no hello.
    rig.configure(toml! { [http] enabled = false });
    rig.write_config();
    rig.signal(Signal::HUP);
    rig.logged("reloaded").await;
    has_line(
        &rig.cli(&["doctor"]).await.ok(),
        &["server work", "not tried"],
    );
    assert_eq!(tenant.received("connect.hello").len(), 1);
    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "a b");
}

#[tokio::test]
async fn each_failing_server_gets_its_own_fix() {
    let mut rig = Rig::new();
    let refusal = json!({"code": -32000, "message": "no", "data": {"appCode": "errUnauthorized"}});
    let strict = rig.add_tenant("strict").await;
    strict.on("connect.hello", move |_| Answer::Error(refusal.clone()));
    let plain = Tenant::listen("plain").await;
    // Bound, and so nobody else's, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed = closed
        .local_addr()
        .map(|address| (closed, address))
        .unwrap();
    for (name, url) in [
        ("gone", format!("ws://{}", closed.1)),
        ("plain", format!("wss://{}", plain.address)),
        (
            "proxied",
            format!("wss://localhost:{}", plain.address.port()),
        ),
        ("keyless", plain.url()),
    ] {
        rig.configure_server(name, toml! { url = url device_key_file = "missing.key" });
    }
    rig.env.insert(
        "HTTPS_PROXY".into(),
        format!("http://me:hunter2@{}", closed.1).into(),
    );
    rig.env.insert("NO_PROXY".into(), "127.0.0.1".into());

    let output = rig.cli(&["doctor"]).await;
    diagnosed(
        &output,
        &["server strict", "rejected the device key"],
        "operator",
    );
    diagnosed(&output, &["server gone", "cannot connect"], "DNS");
    diagnosed(&output, &["server plain", "TLS"], "ca_file");
    diagnosed(&output, &["server proxied", "proxy"], "HTTPS_PROXY");
    diagnosed(
        &output,
        &["server keyless", "missing.key"],
        "device_key_file",
    );
    assert!(!output.stdout.contains("hunter2"));
}

#[tokio::test]
async fn faults_of_the_machine_get_their_fixes() {
    let mut rig = Rig::alone().await;
    rig.stop().await;
    fs::write(
        rig.data_dir.join("phonond.db"),
        "not a database, though long enough".repeat(9),
    )
    .unwrap();
    rig.claude.set_up(|setup| setup.logged_out = true);
    rig.configure_agent("codex", toml! { kind = "codex" command = "/missing/codex" });
    rig.write_config();
    set_mode(&rig.config_file, 0o644);
    let _squatter = tokio::net::TcpListener::bind(rig.http_address)
        .await
        .unwrap();

    let output = rig.cli(&["doctor"]).await;
    diagnosed(&output, &["permissions", "phonond.toml"], "chmod");
    diagnosed(&output, &["database", "phonond.db"], "phonond backup");
    diagnosed(&output, &["daemon", "could not listen"], "listen");
    diagnosed(&output, &["agent codex", "not found"], "install");
    diagnosed(&output, &["agent claude-code", "logged in"], "log in");

    fs::write(&rig.config_file, "\nretention = 1").unwrap();
    diagnosed(&rig.cli(&["doctor"]).await, &["config", "line 2"], "mend");
}
