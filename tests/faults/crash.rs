//! The machine goes down, or the daemon is asked to stop.

use crate::support::prelude::*;

#[tokio::test]
async fn the_cut_turn_fails_once_and_the_queue_runs_on_in_the_same_conversation() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let cut = session
        .send([mark("cut"), say("Half"), hold("never")])
        .await;
    let queued = [
        session.send([mark("first")]).await,
        session.send([mark("second")]).await,
    ];
    cut.streaming().await;
    rig.reboot().await;

    let end = cut.end().await;
    assert_eq!([&end["type"], &end["status"]], ["error", "failed"]);
    for turn in queued {
        assert_eq!(turn.end().await["status"], "completed");
    }
    assert_eq!(rig.claude.marks(), ["cut", "first", "second"]);
    let [before, after, _] = rig.claude.prompts().try_into().unwrap();
    assert_ne!(before.pid, after.pid);
    assert_eq!(before.conversation, after.conversation);
}

#[tokio::test]
async fn a_session_is_paused_after_a_restart_until_it_is_used() {
    let (mut rig, tenant) = Rig::started().await;
    let (used, unused) = (tenant.session().await, tenant.session().await);
    used.run([say("before")]).await;
    rig.restart().await;

    let paused = tenant
        .call("session.list", json!({"status": "paused"}))
        .await;
    assert_eq!(paused["sessions"][0]["sessionId"], used.id);
    for session in [used, unused] {
        let turn = session.send([say("after")]).await;
        turn.end().await;
        assert_eq!(
            turn.types(),
            ["message", "result"],
            "no context was lost, so there is no notice"
        );
        assert_eq!(session.status().await["status"], "idle");
    }
}

#[tokio::test]
async fn events_that_the_server_never_read_outlive_the_daemon() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session.send([hold("gate"), count(100)]).await;
    session.send([mark("next")]).await;
    tenant.go_down();
    rig.claude.open("gate");
    rig.claude.reached("next").await;

    rig.kill().await;
    rig.launch();
    tenant.come_up().await;
    assert_eq!(turn.end().await["status"], "completed");
    assert_eq!(turn.text(), counted(100));
}

#[tokio::test]
async fn request_ids_and_turn_ids_hold_after_a_restart() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let params = json!({"clientRequestId": "r1", "turnId": "t1"});
    let first = session.send_with([mark("once")], params.clone()).await;
    first.end().await;
    rig.restart().await;

    assert_eq!(
        session.send_with([mark("once")], params).await.reply,
        first.reply
    );
    for reused in [
        json!({"input": "other", "clientRequestId": "r1"}),
        json!({"input": "other", "turnId": "t1"}),
    ] {
        session
            .refused("errDuplicateRequest", "session.send", reused)
            .await;
    }
    session.run([mark("after")]).await;
    assert_eq!(rig.claude.marks(), ["once", "after"]);
}

#[tokio::test]
async fn recovery_stops_what_the_old_daemon_left_before_it_runs_anything() {
    let (mut rig, tenant) = Rig::started().await;
    let (bystander, other_tenant) = Rig::started().await;
    let session = tenant.session().await;
    session
        .send([
            Step::IgnoreSigterm,
            Step::Shell {
                holds_stdout: false,
            },
            Step::Freeze,
        ])
        .await;
    session.send([mark("next")]).await;
    other_tenant
        .session()
        .await
        .run([Step::Shell {
            holds_stdout: false,
        }])
        .await;
    let orphans = rig.claude.shell().await;

    rig.kill().await;
    for keeper in rig.keepers() {
        crate::support::process::signal(keeper, Signal::KILL);
    }
    rig.start().await;
    rig.claude.reached("next").await;
    assert!(!orphans.into_iter().any(is_alive));
    assert!(
        bystander.claude.shell().await.into_iter().all(is_alive),
        "another daemon's processes were killed"
    );
}

#[tokio::test]
async fn a_lost_conversation_is_rebuilt_from_the_transcript_and_the_tenant_is_told() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session
        .send_text("My cat is called Mabel.", json!({}))
        .await
        .end()
        .await;
    rig.cut_power().await;
    rig.claude.lose_conversations();
    rig.start().await;

    assert_eq!(
        session.run([mark("once"), say("Mabel")]).await["text"],
        "Mabel"
    );
    session
        .event_where(|event| event["type"] == "message" && event["role"] == "system")
        .await;
    let [before, after] = rig.claude.prompts().try_into().unwrap();
    assert_ne!(before.conversation, after.conversation);
    assert!(
        rig.claude
            .heard_by(&after)
            .contains("My cat is called Mabel.")
    );
    assert_eq!(rig.claude.marks(), ["once"]);
}

#[tokio::test]
async fn sigterm_lets_a_short_turn_finish_interrupts_a_long_one_and_keeps_the_queue() {
    let (mut rig, tenant) = Rig::with(toml! { shutdown_grace_secs = 4 }, toml::Table::new()).await;
    let (quick, slow) = (tenant.session().await, tenant.session().await);
    let finishing = quick
        .send([say("Nearly"), hold("gate"), Step::Sleep { ms: 300 }])
        .await;
    let endless = slow
        .send([
            Step::Shell {
                holds_stdout: false,
            },
            hold("never"),
        ])
        .await;
    let queued = slow.send([mark("queued")]).await;
    finishing.streaming().await;
    let processes = rig.claude.shell().await;

    rig.signal(Signal::TERM);
    rig.claude.open("gate");
    assert_eq!(rig.exited().await.code(), Some(0));
    assert_eq!(finishing.end().await["status"], "completed");
    assert_eq!(endless.end().await["status"], "interrupted");
    until("the agent and its shell to exit", || {
        !processes.into_iter().any(is_alive)
    })
    .await;
    assert!(rig.claude.marks().is_empty());

    rig.launch();
    assert_eq!(queued.end().await["status"], "completed");
}

#[tokio::test]
async fn an_idle_daemon_stops_cleanly_with_its_warm_agents() {
    let (mut rig, tenant) = Rig::started().await;
    tenant.session().await.run([say("hi")]).await;
    assert_eq!(rig.stop().await.code(), Some(0));
    let agent = rig.claude.last_prompt().pid;
    until("the agent to exit", || !is_alive(agent)).await;
}
