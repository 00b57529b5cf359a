//! Servers that fall silent, flap, refuse us, or send too much.

use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio_tungstenite::tungstenite::Message;

use crate::support::prelude::*;

#[tokio::test]
async fn a_half_open_link_is_redialled_even_while_a_write_is_blocked() {
    let (rig, tenant) = Rig::with_server(toml! { ping_interval_secs = 1 }).await;
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    let turn = session.send([hold("gate"), reads(100, 100_000)]).await;
    tenant.set_reading(false);
    rig.claude.open("gate");
    assert_eq!(turn.end().await["seq"], 200);
    assert!(tenant.dials() > 1);
}

#[tokio::test]
async fn a_server_that_closes_the_link_is_answered_and_redialled() {
    let (_rig, tenant) = Rig::started().await;
    tenant.call("session.list", json!({})).await;
    tenant.send_frame(Message::Close(None));
    until("the device's close", || {
        tenant.read(|record| record.closes) == 1
    })
    .await;
    tenant.nth("connect.hello", 1).await;
}

#[tokio::test]
async fn a_server_that_is_silent_while_a_person_decides_is_not_redialled() {
    let (rig, tenant) = Rig::with_server(toml! { ping_interval_secs = 1 }).await;
    let turn = tenant.session().await.send([bash("make")]).await;
    let hook = tenant.nth("hook.fired", 0).await;
    tenant.set_reading(false);
    let dials = tenant.dials();
    // Longer than the three intervals of silence that otherwise end a link.
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(tenant.dials(), dials);

    tenant.answer(&hook, json!({"action": "continue"}));
    tenant.set_reading(true);
    turn.end().await;
    assert_eq!(rig.claude.commands_run(), ["make"]);
}

#[tokio::test]
async fn a_link_that_died_while_the_daemon_was_suspended_is_replaced() {
    let (rig, tenant) = Rig::with_server(toml! { ping_interval_secs = 1 }).await;
    let turn = tenant
        .session()
        .await
        .send([hold("gate"), say("awake")])
        .await;
    rig.signal(Signal::STOP);
    tenant.set_reading(false);
    rig.claude.open("gate");
    rig.signal(Signal::CONT);
    assert_eq!(turn.end().await["text"], "awake");
}

#[tokio::test]
async fn a_silent_handshake_or_hello_is_given_up_and_delays_no_other_server() {
    let mut rig = Rig::new();
    let mute = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("ws://{}", mute.local_addr().unwrap());
    rig.configure_server(
        "mute",
        toml! { url = url device_key = "k" connect_timeout_secs = 2 },
    );
    let (aloof, healthy) = (
        rig.add_tenant("aloof").await,
        rig.add_tenant("healthy").await,
    );
    rig.configure_server("aloof", toml! { connect_timeout_secs = 2 });
    aloof.on("connect.hello", |_| Answer::Silence);
    rig.start().await;

    let _first = mute.accept().await.unwrap();
    assert_eq!(healthy.session().await.run([say("hi")]).await["text"], "hi");
    in_time("a second dial", mute.accept()).await.unwrap();
    aloof.nth("connect.hello", 1).await;
}

#[tokio::test]
async fn redials_of_a_flapping_server_slow_down_although_each_one_succeeds() {
    let (_rig, tenant) = Rig::started().await;
    let began = Instant::now();
    for _ in 0..5 {
        tenant.call("session.list", json!({})).await;
        tenant.reconnect().await;
    }
    // Five doublings from 0.1 s make 3.1 s before jitter; without doubling it would be 0.5 s.
    assert!(began.elapsed() > Duration::from_millis(1200));
}

#[tokio::test]
async fn a_rejected_key_is_logged_and_not_retried_in_a_hurry() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let refusal = json!({"code": -32000, "message": "no such device", "data": {"appCode": "errUnauthorized"}});
    tenant.on("connect.hello", move |_| Answer::Error(refusal.clone()));
    rig.launch();
    rig.logged("no such device").await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn a_deeply_nested_request_is_refused_and_the_link_stays_up() {
    let (_rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    let nest = "[".repeat(100_000) + &"]".repeat(100_000);
    let params = json!({"project": project["projectId"], "agent": AGENT, "model": "default", "agentConfig": {"deep": "NEST"}});
    let request =
        json!({"jsonrpc": "2.0", "id": "deep", "method": "session.create", "params": params});
    tenant.send_frame(request.to_string().replace("\"NEST\"", &nest));

    let reply = until_some("a refusal", || {
        tenant.read(|record| record.stray_replies.first().cloned())
    })
    .await;
    assert!(reply["error"]["code"].is_i64(), "{reply}");
    assert_eq!(
        tenant.call("session.list", json!({})).await["sessions"],
        json!([])
    );
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn a_message_over_64_mib_is_refused_without_being_read_and_nothing_is_lost() {
    let (rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([hold("gate"), say("still here")])
        .await;
    tenant.send_frame(" ".repeat((64 << 20) + 1));
    tenant.nth("connect.hello", 1).await;
    assert!(rig.peak_memory_bytes().is_none_or(|peak| peak < 64 << 20));
    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "still here");
}

#[tokio::test]
async fn a_request_of_several_megabytes_is_served() {
    let (rig, tenant) = Rig::started().await;
    let input = "0123456789".repeat(300_000);
    let turn = tenant.session().await.send_text(&input, json!({})).await;
    assert_eq!(turn.end().await["status"], "completed");
    assert!(rig.claude.last_prompt().text.contains(&input));
}
