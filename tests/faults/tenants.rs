//! One tenant's data and trouble stay its own.

use crate::support::prelude::*;

async fn two_tenants() -> (Rig, Tenant, Tenant) {
    let mut rig = Rig::new();
    let (first, second) = (
        rig.add_tenant("first").await,
        rig.add_tenant("second").await,
    );
    // The id in a welcome is the server's own claim, and gives it nothing.
    let impersonation = first.welcome();
    second.on("connect.hello", move |_| {
        Answer::Result(impersonation.clone())
    });
    rig.start().await;
    (rig, first, second)
}

/// Leaves an unacked turn, then points `work` at another host and waits until it is held.
async fn held_tenant() -> (Rig, Session) {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("private")]).await;
    rig.kill().await;
    let url = format!("ws://localhost:{}", tenant.address.port());
    rig.configure_server("work", toml! { url = url });
    rig.launch();
    rig.logged("phonond server rebind").await;
    rig.stop().await;
    assert_eq!(tenant.dials(), 1);
    (rig, session)
}

#[tokio::test]
async fn a_tenant_can_neither_see_nor_touch_the_sessions_of_another() {
    let (_rig, first, second) = two_tenants().await;
    first.set_acking(false);
    let session = first.session().await;
    let turn = session.send([say("private"), bash("make")]).await;
    let hook = first.nth("hook.fired", 0).await;

    let params = json!({
        "sessionId": session.id, "input": "hi", "context": [{"role": "user", "content": "hi"}], "mode": "native",
        "model": "small",
    });
    for verb in [
        "send",
        "status",
        "inject",
        "compress",
        "switchModel",
        "interrupt",
        "terminate",
        "events",
    ] {
        second
            .refused(
                "errSessionNotInTenant",
                &format!("session.{verb}"),
                params.clone(),
            )
            .await;
    }
    let params =
        json!({"sessionId": session.id, "hookId": hook.params["hookId"], "action": "continue"});
    second
        .refused("errSessionNotInTenant", "hook.resolve", params)
        .await;
    second.notify("stream.ack", json!({"sessionId": session.id, "lastSeq": 0}));
    assert_eq!(
        second.call("session.list", json!({})).await["sessions"],
        json!([])
    );
    assert_eq!(second.read(|record| record.deliveries), 0);

    first.reconnect().await;
    assert_eq!(
        first.received("connect.hello")[1]["resumeFrom"][0]["fromSeq"],
        0
    );
    assert_eq!(turn.ended(), None);
}

#[tokio::test]
async fn request_ids_are_private_to_a_tenant() {
    let (_rig, first, second) = two_tenants().await;
    for tenant in [first, second] {
        let turn = tenant
            .session()
            .await
            .send_with([say(&tenant.name)], json!({"clientRequestId": "r1"}))
            .await;
        assert_eq!(turn.end().await["text"], tenant.name);
    }
}

#[tokio::test]
async fn a_server_that_never_reads_slows_neither_its_own_agent_nor_another_tenant() {
    let (rig, stuck, healthy) = two_tenants().await;
    let session = stuck.session_with(json!({"verbosity": "tools"})).await;
    let turn = session
        .send([hold("gate"), reads(100, 100_000), mark("done")])
        .await;
    stuck.set_reading(false);
    rig.claude.open("gate");
    rig.claude.reached("done").await;
    assert_eq!(healthy.session().await.run([say("hi")]).await["text"], "hi");

    stuck.set_reading(true);
    assert_eq!(turn.end().await["seq"], 200);
}

#[tokio::test]
async fn a_server_with_an_unexpected_tenant_id_is_not_served() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    tenant.on("connect.hello", |_| Answer::Silence);
    rig.configure_server("work", toml! { expected_tenant_id = "acme" });
    rig.start().await;
    tenant.answer(&tenant.nth("connect.hello", 0).await, tenant.welcome());
    assert!(tenant.try_call("session.list", json!({})).await.is_err());
    rig.logged("acme").await;
}

#[tokio::test]
async fn a_tenant_whose_host_changed_is_held_until_it_is_rebound() {
    let (mut rig, session) = held_tenant().await;
    let output = rig.cli(&["server", "rebind", "work"]).await;
    assert!(output.status.success(), "{output:?}");
    rig.start().await;
    assert_eq!(session.run([say("again")]).await["seq"], 3);
}

#[tokio::test]
async fn a_forgotten_tenant_starts_from_nothing() {
    let (mut rig, session) = held_tenant().await;
    let output = rig.cli(&["server", "forget", "work", "--yes"]).await;
    assert!(output.status.success(), "{output:?}");
    rig.start().await;
    session
        .refused("errSessionNotFound", "session.events", json!({}))
        .await;
    assert_eq!(
        session.tenant.call("session.list", json!({})).await["sessions"],
        json!([])
    );
}

#[tokio::test]
async fn a_tenant_that_leaves_the_config_is_suspended_with_its_queue() {
    let (mut rig, away, staying) = two_tenants().await;
    let session = away.session().await;
    session
        .send([say("Half"), hold("never")])
        .await
        .streaming()
        .await;
    let queued = session.send([mark("queued")]).await;
    rig.cut_power().await;

    let entry = rig.config["servers"].as_array_mut().unwrap().remove(0);
    rig.launch();
    staying.connected().await;
    staying.session().await.run([mark("meanwhile")]).await;
    rig.kill().await;

    rig.config["servers"].as_array_mut().unwrap().push(entry);
    rig.start().await;
    assert_eq!(queued.end().await["status"], "completed");
    assert_eq!(rig.claude.marks(), ["meanwhile", "queued"]);
}
