//! New settings under a running daemon.

use toml::Table;

use crate::shell::has_line;
use crate::support::prelude::*;

#[tokio::test]
async fn servers_policies_and_agents_change_around_a_running_turn() {
    let (mut rig, tenant) = Rig::serving(Table::new()).await;
    let turn = tenant
        .session()
        .await
        .send([say("a "), hold("gate"), say("b")])
        .await;
    turn.streaming().await;

    let added = rig.add_tenant("added").await;
    rig.configure_server(
        "work",
        toml! { policy = { allowed_methods = ["discovery.list"] } },
    );
    rig.configure_agent("echo", toml! { kind = "echo" });
    rig.configure_agent(AGENT, toml! { env = { CHANGED = "1" } });
    rig.cli(&["reload"]).await.ok();

    tenant
        .refused("errPolicyDenied", "session.list", json!({}))
        .await;
    added.connected().await;
    let echo = added.session_with(json!({"agent": "echo"})).await;
    assert_eq!(
        echo.send_text("hi", json!({})).await.end().await["text"],
        "hi"
    );
    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "a b");
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn sighup_redials_with_a_new_key_and_the_turn_goes_on() {
    let (mut rig, tenant) = Rig::serving(Table::new()).await;
    let turn = tenant
        .session()
        .await
        .send([say("a "), hold("gate"), say("b")])
        .await;
    turn.streaming().await;
    rig.configure_server("work", toml! { device_key = "rotated" });
    rig.write_config();
    rig.signal(Signal::HUP);

    assert_eq!(
        tenant.nth("connect.hello", 1).await.params["auth"]["deviceKey"],
        "rotated"
    );
    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "a b");
}

#[tokio::test]
async fn a_bad_file_is_refused_and_the_old_settings_stay() {
    let (mut rig, tenant) = Rig::serving(Table::new()).await;
    rig.configure_server(
        "work",
        toml! { policy = { allowed_methods = ["x"], alow_exec = true } },
    );
    rig.cli(&["reload"]).await.failed(78, "alow_exec");
    rig.signal(Signal::HUP);
    rig.logged("alow_exec").await;
    assert_eq!(tenant.session().await.run([say("hi")]).await["text"], "hi");
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn the_log_level_changes_at_once() {
    let mut rig = Rig::alone().await;
    rig.configure(toml! { log = { level = "debug" } });
    rig.cli(&["reload"]).await.ok();
    rig.configure_agent("echo", toml! { kind = "echo" });
    rig.cli(&["reload"]).await.ok();
    has_line(&rig.cli(&["agents"]).await.ok(), &["echo", "ready"]);
    has_line(&rig.log(), &["DEBUG", "probed", "agent=echo"]);
}
