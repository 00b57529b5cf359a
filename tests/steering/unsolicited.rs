//! Turns that an agent starts by itself.

use crate::support::prelude::*;

/// Leaves a background task, lets it finish, and gives the turn that reports on it.
async fn background_turn(rig: &Rig, tenant: &Tenant, steps: &[Step]) -> Turn {
    let session = tenant.session().await;
    let end = session
        .run([
            Step::Background {
                gate: "task".into(),
                steps: steps.into(),
            },
            say("Started."),
        ])
        .await;
    assert_eq!(end["text"], "Started.");
    rig.claude.open("task");
    session.turn(
        session
            .event_where(|event| event["origin"] == "unsolicited")
            .await,
    )
}

#[tokio::test]
async fn a_background_task_reports_in_a_turn_of_its_own() {
    let (rig, tenant) = Rig::started().await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    let turn = background_turn(&rig, &tenant, &[say("Built."), bash("deploy")]).await;
    let end = turn.end().await;
    assert_eq!([&end["status"], &end["text"]], ["completed", "Built."]);
    for event in turn.events() {
        assert_eq!(
            [&event["origin"], &event["source"]],
            ["unsolicited", "background"]
        );
    }
    assert_eq!(tenant.received("hook.fired")[0]["turnId"], turn.id);
}

#[tokio::test]
async fn a_send_waits_for_an_unsolicited_turn_and_gets_none_of_its_text() {
    let (rig, tenant) = Rig::started().await;
    let unsolicited =
        background_turn(&rig, &tenant, &[say("Built "), hold("gate"), say("well.")]).await;
    let sent = unsolicited.session.send([say("Mine.")]).await;
    rig.claude.open("gate");
    assert_eq!(unsolicited.end().await["text"], "Built well.");
    assert_eq!(sent.end().await["text"], "Mine.");
}

#[tokio::test]
async fn a_task_that_ends_during_a_turn_is_not_mistaken_for_the_next_send() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    rig.claude.open("task");
    let task = Step::Background {
        gate: "task".into(),
        steps: vec![Step::Sleep { ms: 200 }, say("Built.")],
    };
    session
        .send([task, hold("gate"), Step::Sleep { ms: 100 }])
        .await;
    let queued = session.send([say("Mine.")]).await;
    rig.claude.open("gate");
    assert_eq!(queued.end().await["text"], "Mine.");
    let report = session
        .event_where(|event| event["final"] == true && event["text"] == "Built.")
        .await;
    assert_eq!(report["origin"], "unsolicited");
}

#[tokio::test]
async fn an_unsolicited_turn_can_be_interrupted() {
    let (rig, tenant) = Rig::started().await;
    let turn = background_turn(&rig, &tenant, &[say("Built."), hold("never")]).await;
    assert_eq!(
        turn.session.call("session.interrupt", json!({})).await["interruptedTurnId"],
        turn.id
    );
    assert_eq!(turn.end().await["status"], "interrupted");
}

#[tokio::test]
async fn an_unsolicited_turn_that_loses_its_agent_to_a_power_cut_still_ends() {
    let (mut rig, tenant) = Rig::started().await;
    let turn = background_turn(&rig, &tenant, &[say("Built."), hold("never")]).await;
    rig.reboot().await;
    let end = turn.end().await;
    assert_eq!([&end["status"], &end["origin"]], ["failed", "unsolicited"]);
}
