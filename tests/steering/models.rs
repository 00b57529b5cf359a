//! Choosing and switching a session's model.

use crate::support::prelude::*;

fn models_used(rig: &Rig) -> Vec<String> {
    rig.claude
        .prompts()
        .into_iter()
        .map(|entry| entry.model)
        .collect()
}

#[tokio::test]
async fn a_switch_holds_from_the_next_turn_also_after_a_restart_and_back_to_default() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session_with(json!({"model": "small"})).await;
    session.run([]).await;
    let reply = session
        .call("session.switchModel", json!({"model": "large"}))
        .await;
    assert_eq!(
        [&reply["previousModel"], &reply["model"]],
        ["small", "large"]
    );
    session
        .refused(
            "errModelUnavailable",
            "session.switchModel",
            json!({"model": "unknown"}),
        )
        .await;
    session.run([]).await;

    rig.restart().await;
    assert_eq!(session.status().await["model"], "large");
    session
        .call("session.switchModel", json!({"model": "default"}))
        .await;
    session.run([]).await;
    assert_eq!(models_used(&rig), ["small", "large", "default"]);
}

#[tokio::test]
async fn a_switch_during_a_turn_is_rejected_or_deferred() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let running = session
        .send([say("Working."), hold("gate"), mark("still")])
        .await;
    let queued = session.send([]).await;
    running.streaming().await;
    session
        .refused(
            "errSessionBusy",
            "session.switchModel",
            json!({"model": "large"}),
        )
        .await;
    let reply = session
        .call(
            "session.switchModel",
            json!({"model": "small", "whenRunning": "afterCurrentTurn"}),
        )
        .await;
    assert_eq!(reply["deferred"], true);

    rig.claude.open("gate");
    assert_eq!(running.end().await["status"], "completed");
    queued.end().await;
    assert_eq!(rig.claude.reached("still").await.model, "default");
    assert_eq!(models_used(&rig), ["default", "small"]);
}

#[tokio::test]
async fn a_switch_can_interrupt_the_turn() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let running = session.send([say("Working."), hold("never")]).await;
    let queued = session.send([]).await;
    running.streaming().await;
    session
        .call(
            "session.switchModel",
            json!({"model": "small", "whenRunning": "interrupt"}),
        )
        .await;
    assert_eq!(running.end().await["status"], "interrupted");
    queued.end().await;
    assert_eq!(models_used(&rig), ["default", "small"]);
}
