//! Sending to a session that is already at work, and interrupting it.

use futures_util::future::join_all;

use crate::support::prelude::*;

#[tokio::test]
async fn sends_queue_in_the_order_they_came() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.send([hold("gate")]).await;
    let names = ["a", "b", "c", "d", "e"];
    let turns = join_all(names.map(|name| session.send([mark(name)]))).await;
    for (turn, position) in turns.iter().zip(1..) {
        assert_eq!(turn.reply["disposition"], "queued");
        assert_eq!(turn.reply["queuePosition"], position);
    }
    assert_eq!(session.status().await["queuedCount"], 5);

    rig.claude.open("gate");
    turns[4].end().await;
    assert_eq!(rig.claude.marks(), names);
}

#[tokio::test]
async fn every_busy_mode_starts_at_once_on_an_idle_session() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    for mode in ["queue", "interrupt", "inject"] {
        let turn = session
            .send_with([say(mode)], json!({"whenBusy": mode}))
            .await;
        assert_eq!(turn.reply["disposition"], "started");
        assert_eq!(turn.end().await["text"], mode);
    }
}

#[tokio::test]
async fn an_interrupting_send_goes_ahead_of_the_queue() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let running = session.send([mark("running"), hold("never")]).await;
    let queued = session.send([mark("queued")]).await;
    rig.claude.reached("running").await;
    let urgent = session
        .send_with([mark("urgent")], json!({"whenBusy": "interrupt"}))
        .await;

    assert_eq!(urgent.reply["disposition"], "interrupted");
    assert_eq!(running.end().await["status"], "interrupted");
    assert_eq!(urgent.end().await["status"], "completed");
    assert_eq!(queued.end().await["status"], "completed");
    assert_eq!(rig.claude.marks(), ["running", "urgent", "queued"]);
}

#[tokio::test]
async fn an_interrupt_keeps_the_text_so_far_the_process_and_the_queue() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let running = session
        .send([say("Half"), hold("never"), say(" more")])
        .await;
    let queued = session.send([say("next")]).await;
    running.streaming().await;

    let reply = session
        .call("session.interrupt", json!({"reason": "changed my mind"}))
        .await;
    assert_eq!(reply["interruptedTurnId"], running.id);
    let end = running.end().await;
    assert_eq!(
        [&end["type"], &end["status"], &end["text"]],
        ["result", "interrupted", "Half"]
    );
    assert_eq!(queued.end().await["text"], "next");
    let [first, second] = rig.claude.prompts().try_into().unwrap();
    assert_eq!(first.pid, second.pid);
}

#[tokio::test]
async fn an_interrupt_on_the_heels_of_its_send_ends_that_turn_only() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    for _ in 0..10 {
        let turn = session.send([hold("never")]).await;
        session.call("session.interrupt", json!({})).await;
        assert_eq!(turn.end().await["status"], "interrupted");
        assert_eq!(session.run([say("fine")]).await["text"], "fine");
    }
}

#[tokio::test]
async fn interrupting_an_idle_session_does_nothing() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let reply = session.call("session.interrupt", json!({})).await;
    assert_eq!(reply, json!({"sessionId": session.id, "status": "idle"}));
    assert_eq!(session.run([say("hi")]).await["status"], "completed");
}
