//! Caps on processes, sessions, turns and the outbox.

use crate::support::prelude::*;

fn live_agents(rig: &Rig) -> usize {
    let mut pids: Vec<_> = rig.claude.prompts().iter().map(|entry| entry.pid).collect();
    pids.dedup();
    pids.into_iter().filter(|&pid| is_alive(pid)).count()
}

async fn metric_reaches(rig: &Rig, series: &str, value: f64) {
    eventually(series, async || {
        rig.metric(series).await.filter(|&now| now >= value)
    })
    .await;
}

/// A device with one limit, and a tenant with one: each with the error that it gives.
async fn limited(key: &str, value: i64) -> [(Rig, Tenant, &'static str); 2] {
    let limit = toml::Table::from_iter([(key.to_owned(), value.into())]);
    let (device, device_tenant) = Rig::with(limit.clone(), toml::Table::new()).await;
    let (server, server_tenant) = Rig::with_server(limit).await;
    [
        (device, device_tenant, "errDeviceQuotaExceeded"),
        (server, server_tenant, "errTenantQuotaExceeded"),
    ]
}

#[tokio::test]
async fn idle_processes_are_capped_and_an_evicted_session_resumes() {
    let (rig, tenant) = Rig::with(toml! { max_idle_agents = 2 }, toml::Table::new()).await;
    let oldest = tenant.session().await;
    oldest.run([say("hi")]).await;
    for _ in 1..30 {
        tenant.session().await.run([say("hi")]).await;
    }
    until("evictions", || live_agents(&rig) == 2).await;
    assert!(
        is_alive(rig.claude.last_prompt().pid),
        "the most recently used stays"
    );

    assert_eq!(oldest.status().await["status"], "idle");
    assert_eq!(oldest.run([say("again")]).await["text"], "again");
    assert_eq!(
        rig.claude.last_prompt().conversation,
        rig.claude.prompts()[0].conversation
    );
}

#[tokio::test]
async fn a_process_with_background_work_is_not_evicted() {
    let (rig, tenant) = Rig::with(toml! { max_idle_agents = 1 }, toml::Table::new()).await;
    let busy = tenant.session().await;
    busy.run([Step::Background {
        gate: "gate".into(),
        steps: vec![say("Built.")],
    }])
    .await;
    for _ in 0..3 {
        tenant.session().await.run([say("hi")]).await;
    }
    until("evictions", || live_agents(&rig) <= 2).await;
    rig.claude.open("gate");
    busy.event_where(|event| event["final"] == true && event["text"] == "Built.")
        .await;
}

#[tokio::test]
async fn open_sessions_are_limited_also_after_a_restart() {
    for (mut rig, tenant, code) in limited("max_sessions", 2).await {
        let params = json!({"project": tenant.project("site").await["projectId"], "agent": AGENT, "model": "default"});
        let first = tenant.session_with(params.clone()).await;
        tenant.session_with(params.clone()).await;
        rig.restart().await;
        let error = tenant.refused(code, "session.create", params.clone()).await;
        assert!(error.message.contains("max_sessions"), "{error:?}");
        first.call("session.terminate", json!({})).await;
        tenant.session_with(params).await;
    }
}

#[tokio::test]
async fn running_turns_are_limited() {
    for (rig, tenant, code) in limited("max_running_turns", 1).await {
        let (first, second) = (tenant.session().await, tenant.session().await);
        let running = first.send([hold("gate")]).await;
        second
            .refused(
                code,
                "session.send",
                json!({"input": prompt([mark("refused")])}),
            )
            .await;
        rig.claude.open("gate");
        running.end().await;
        second.run([mark("accepted")]).await;
        assert_eq!(rig.claude.marks(), ["accepted"]);
    }
}

#[tokio::test]
async fn queues_are_limited_and_keep_what_they_accepted() {
    for (rig, tenant, code) in limited("max_queued_turns", 2).await {
        let session = tenant.session().await;
        session.send([hold("gate")]).await;
        session.send([mark("first")]).await;
        let last = session.send([mark("second")]).await;
        session
            .refused(
                code,
                "session.send",
                json!({"input": prompt([mark("refused")])}),
            )
            .await;
        rig.claude.open("gate");
        last.end().await;
        session.run([mark("later")]).await;
        assert_eq!(rig.claude.marks(), ["first", "second", "later"]);
    }
}

#[tokio::test]
async fn a_full_outbox_refuses_sends_and_pauses_agents_until_the_server_reads() {
    let mut rig = Rig::new();
    let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
    rig.configure_server(
        "work",
        toml! { outbox_max_bytes = 200_000 ping_interval_secs = 600 },
    );
    rig.start().await;
    let (flooding, idle) = (
        tenant.session_with(json!({"verbosity": "tools"})).await,
        tenant.session().await,
    );
    let turn = flooding
        .send([hold("gate"), reads(300, 10_000), mark("done")])
        .await;
    tenant.set_reading(false);
    rig.claude.open("gate");
    metric_reaches(&rig, r#"phonond_backlog_bytes{tenant="work"}"#, 200_001.0).await;
    assert_eq!(other.session().await.run([say("hi")]).await["text"], "hi");

    // The refusal waits behind the backlog, so the server reads only after the send has landed.
    let send = idle.refused(
        "errTenantQuotaExceeded",
        "session.send",
        json!({"input": "hi"}),
    );
    tokio::join!(biased; send, async {
        let refusals = r#"phonond_requests_total{tenant="work",method="session.send",outcome="error"}"#;
        metric_reaches(&rig, refusals, 1.0).await;
        assert!(rig.claude.marks().is_empty());
        tenant.set_reading(true);
    });
    assert_eq!(turn.end().await["seq"], 600);
    assert_eq!(idle.run([say("room")]).await["text"], "room");
}

#[tokio::test]
async fn an_ack_makes_room_for_the_send_that_follows_it() {
    let (_rig, tenant) = Rig::with_server(toml! { outbox_max_bytes = 10_000 }).await;
    let session = tenant.session_with(json!({"verbosity": "final"})).await;
    let over_the_quota = "x".repeat(20_000);
    for _ in 0..20 {
        let end = session.run([say(&over_the_quota)]).await;
        assert_eq!(end["status"], "completed");
    }
}

#[tokio::test]
async fn a_server_that_reads_but_never_acks_does_not_fill_the_outbox() {
    let (_rig, tenant) = Rig::with_server(toml! { outbox_max_bytes = 500_000 }).await;
    tenant.set_acking(false);
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    assert_eq!(session.run([reads(50, 100_000)]).await["seq"], 100);
}
