//! Acks, replay and the size of frames.

use crate::support::prelude::*;

fn deliveries(tenant: &Tenant) -> usize {
    tenant.read(|record| record.deliveries)
}

/// Reconnects, and gives the `resumeFrom` of the new hello once every earlier ack has been read.
async fn resume_points(tenant: &Tenant) -> Value {
    tenant.call("session.list", json!({})).await;
    tenant.reconnect().await;
    let hello = tenant.received("connect.hello").pop().unwrap();
    hello.get("resumeFrom").cloned().unwrap_or(json!([]))
}

#[tokio::test]
async fn a_turn_runs_through_an_outage_and_everything_arrives_afterwards() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    let turn = session
        .send([hold("gate"), reads(1500, 100), mark("done")])
        .await;
    tenant.go_down();
    rig.claude.open("gate");
    rig.claude.reached("done").await;
    tenant.come_up().await;
    assert_eq!(turn.end().await["seq"], 3000);
}

#[tokio::test]
async fn replay_starts_after_the_highest_ack_in_whatever_order_they_came() {
    let (_rig, tenant) = Rig::started().await;
    tenant.set_acking(false);
    let session = tenant.session().await;
    session.run([count(9)]).await;
    for seq in [2, 6, 4] {
        tenant.notify(
            "stream.ack",
            json!({"sessionId": session.id, "lastSeq": seq}),
        );
    }
    assert_eq!(
        resume_points(&tenant).await,
        json!([{"sessionId": session.id, "fromSeq": 7}])
    );
    session.run([]).await;
    assert_eq!(deliveries(&tenant), 10 + 3 + 1);
}

#[tokio::test]
async fn the_welcome_can_stand_in_for_acks() {
    let (_rig, tenant) = Rig::started().await;
    tenant.set_acking(false);
    tenant.report_acked_seqs();
    let session = tenant.session().await;
    session.run([count(9)]).await;
    tenant.reconnect().await;
    session.run([]).await;
    assert_eq!(deliveries(&tenant), 11);
}

#[tokio::test]
async fn an_ack_without_a_session_covers_each_one_as_far_as_it_was_sent() {
    let (_rig, tenant) = Rig::started().await;
    tenant.set_acking(false);
    let (short, long) = (tenant.session().await, tenant.session().await);
    short.run([count(1)]).await;
    long.run([count(9)]).await;
    tenant.notify("stream.ack", json!({"lastSeq": 5}));
    short.run([]).await;

    let points = resume_points(&tenant).await;
    for (session, seq) in [(short, 2), (long, 6)] {
        let point = json!({"sessionId": session.id, "fromSeq": seq});
        assert!(points.as_array().unwrap().contains(&point), "{points}");
    }
}

#[tokio::test]
async fn no_ack_or_welcome_covers_an_event_that_was_never_sent() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session.send([say("Sent. "), hold("gate"), count(5)]).await;
    session.send([mark("next")]).await;
    turn.streaming().await;
    tenant.notify(
        "stream.ack",
        json!({"sessionId": session.id, "lastSeq": 1_000_000}),
    );
    session.status().await;

    tenant.go_down();
    let mut boast = tenant.welcome();
    boast["ackedSeqs"] = json!([{"sessionId": session.id, "lastSeq": 1_000_000}]);
    tenant.on("connect.hello", move |_| Answer::Result(boast.clone()));
    let dials = tenant.dials();
    until("the device to notice", || tenant.dials() > dials).await;
    rig.claude.open("gate");
    rig.claude.reached("next").await;

    tenant.come_up().await;
    turn.end().await;
    assert_eq!(turn.text(), format!("Sent. {}", counted(5)));
}

#[tokio::test]
async fn acks_are_remembered_across_a_clean_restart() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([count(9)]).await;
    session.status().await;
    rig.stop().await;
    rig.start().await;
    session.run([]).await;
    assert_eq!(deliveries(&tenant), 11);
}

#[tokio::test]
async fn sending_never_waits_for_acks() {
    let (_rig, tenant) = Rig::started().await;
    tenant.set_acking(false);
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    assert_eq!(session.run([reads(2500, 10)]).await["seq"], 5000);
}

#[tokio::test]
async fn an_event_that_was_read_often_enough_is_no_longer_replayed() {
    let (rig, tenant) = Rig::with_server(toml! { max_deliveries = 2 ping_interval_secs = 1 }).await;
    tenant.set_acking(false);
    let session = tenant.session().await;
    session.run([]).await;
    for delivered in 1..=2 {
        until("the event", || deliveries(&tenant) == delivered).await;
        let pings = tenant.read(|record| record.pings);
        until("a ping after it", || {
            tenant.read(|record| record.pings) > pings + 1
        })
        .await;
        session.status().await;
        tenant.reconnect().await;
    }
    session.run([]).await;
    assert_eq!(deliveries(&tenant), 3);
    rig.logged("max_deliveries").await;
}

#[tokio::test]
async fn a_delivery_that_the_server_never_read_does_not_count() {
    let (rig, tenant) = Rig::with_server(toml! { max_deliveries = 1 ping_interval_secs = 1 }).await;
    let session = tenant.session().await;
    let turn = session.send([hold("gate"), say("precious")]).await;
    tenant.set_reading(false);
    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "precious");
    assert!(tenant.dials() > 1);
}

#[tokio::test]
async fn a_long_backlog_holds_up_neither_replies_nor_other_sessions() {
    let (mut rig, tenant) = Rig::started().await;
    let mut turns = Vec::new();
    for (name, calls) in [("long", 1500), ("short", 1)] {
        let session = tenant.session_with(json!({"verbosity": "tools"})).await;
        turns.push(session.send([hold(name), reads(calls, 10)]).await);
        session.send([mark(name)]).await;
    }
    tenant.go_down();
    for name in ["long", "short"] {
        rig.claude.open(name);
        rig.claude.reached(name).await;
    }
    // A fresh daemon dials at once, however long the outage was.
    rig.kill().await;
    tenant.on("connect.hello", |_| Answer::Silence);
    rig.launch();
    tenant.come_up().await;
    tenant.send_frame(r#"{"jsonrpc":"2.0","id":"early","method":"no.such.method"}"#);
    tenant.answer(&tenant.nth("connect.hello", 1).await, tenant.welcome());
    for turn in &turns {
        assert_eq!(turn.end().await["status"], "completed");
    }
    tenant.read(|record| {
        assert!(record.deliveries_before["early"] < 1500);
        assert!(record.deliveries_before[&turns[1].id] < 1500);
    });
}

#[tokio::test]
async fn a_server_can_fetch_events_again_in_pages() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([think("not sent"), count(6)]).await;
    let sent = session.events();

    let first = session.call("session.events", json!({"limit": 4})).await;
    assert_eq!(first["events"], json!(sent[..4]));
    let rest = session
        .call("session.events", json!({"afterSeq": first["nextSeq"]}))
        .await;
    assert_eq!(rest, json!({"events": sent[4..]}));
}

#[tokio::test]
async fn everything_is_fitted_to_the_frame_limit_and_no_streamed_text_is_lost() {
    const LIMIT: usize = 100_000;
    let (_rig, tenant) = Rig::with_server(toml! { max_frame_bytes = LIMIT }).await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    let session = tenant.session_with(json!({"verbosity": "trace"})).await;
    // JSON makes six bytes of a control character, and a cut must not split the emoji.
    let long = "🌍\u{1}\"".repeat(LIMIT / 4);
    let turn = session
        .send([
            think(&long),
            say(&long),
            tool("Write", json!({"content": long})),
            reads(1, 3 * LIMIT),
        ])
        .await;
    let end = turn.end().await;

    assert_eq!(end["status"], "completed");
    assert!(turn.text() == long);
    assert!(text(&end["text"]).starts_with(&long[..600]));
    assert!(
        tenant.received("hook.fired")[0]
            .to_string()
            .contains("truncated")
    );
    let (mut fetched, mut params) = (Vec::new(), json!({}));
    while fetched.last() != Some(&end) {
        let page = session.call("session.events", params).await;
        fetched.extend(page["events"].as_array().unwrap().clone());
        params = json!({"afterSeq": page["nextSeq"]});
    }
    assert!(fetched == turn.events());
    assert!(tenant.read(|record| record.largest_frame) <= LIMIT);
}
