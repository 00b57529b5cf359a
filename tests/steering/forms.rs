//! Forms that an agent puts to a person, in its reply or with its own tool.

use crate::support::prelude::*;

fn form(mut directive: Value) -> Step {
    directive["form"] =
        json!({"title": "Pick", "fields": [{"key": "colour", "label": "Colour", "type": "text"}]});
    say(&format!("```phonon.interaction\n{directive}\n```"))
}

fn submit(colour: &str) -> Value {
    json!({"action": "submit", "values": {"colour": colour}})
}

async fn fed_back(rig: &Rig, session: &Session) -> String {
    until("the answer's turn", || {
        session
            .events()
            .iter()
            .filter(|event| event["final"] == true)
            .count()
            == 2
    })
    .await;
    rig.claude.last_prompt().text
}

#[tokio::test]
async fn a_form_outlives_the_daemon_and_its_first_answer_makes_one_turn() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([form(json!({}))]).await;
    let first = tenant.nth("interaction.request", 0).await;
    rig.restart().await;
    let again = tenant.nth("interaction.request", 1).await;
    assert_eq!(again.params, first.params);

    let mut response = submit("teal");
    response["requestId"] = again.params["requestId"].clone();
    tenant.notify("interaction.response", response);
    tenant.answer(&again, submit("red"));
    assert!(fed_back(&rig, &session).await.contains("teal"));

    rig.restart().await;
    session.run([]).await;
    assert_eq!(tenant.received("interaction.request").len(), 2);
    assert_eq!(rig.claude.prompts().len(), 3);
}

#[tokio::test]
async fn a_form_can_be_cancelled_once_and_only_by_its_tenant() {
    let mut rig = Rig::new();
    let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
    rig.start().await;
    let session = tenant.session().await;
    session.run([form(json!({}))]).await;
    let params =
        json!({"requestId": tenant.nth("interaction.request", 0).await.params["requestId"]});
    for (who, cancelled) in [(&other, false), (&tenant, true), (&tenant, false)] {
        assert_eq!(
            who.call("interaction.cancel", params.clone()).await["cancelled"],
            cancelled
        );
    }
    assert!(fed_back(&rig, &session).await.contains("cancelled"));
}

#[tokio::test]
async fn a_form_with_a_timeout_expires() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([form(json!({"timeoutSeconds": 1}))]).await;
    assert!(fed_back(&rig, &session).await.contains("in time"));
}

#[tokio::test]
async fn the_answer_to_a_form_that_does_not_block_is_only_context() {
    let (rig, tenant) = Rig::started().await;
    tenant.on("interaction.request", |_| Answer::Result(submit("teal")));
    let session = tenant.session().await;
    session.run([form(json!({"blocking": false}))]).await;
    let mut sent = 1;
    eventually("the answer to reach the agent", async || {
        session.run([]).await;
        sent += 1;
        rig.claude.last_prompt().text.contains("teal").then_some(())
    })
    .await;
    assert_eq!(rig.claude.prompts().len(), sent);
}

#[tokio::test]
async fn terminating_a_session_withdraws_its_form() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([form(json!({}))]).await;
    let params =
        json!({"requestId": tenant.nth("interaction.request", 0).await.params["requestId"]});
    session.call("session.terminate", json!({})).await;
    assert_eq!(
        tenant.call("interaction.cancel", params).await["cancelled"],
        false
    );
}

#[tokio::test]
async fn the_agents_own_question_is_a_form_that_its_turn_waits_for() {
    let (rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([ask_user("Which colour?", &["Teal", "Red"])])
        .await;
    let request = tenant.nth("interaction.request", 0).await;
    let field = &request.params["form"]["fields"][0];
    assert_eq!(
        [
            &field["label"],
            &field["type"],
            &field["options"][1]["value"]
        ],
        ["Which colour?", "select", "Red"]
    );
    assert_eq!(turn.ended(), None);

    tenant.answer(
        &request,
        json!({"action": "submit", "values": {text(&field["key"]): "Red"}}),
    );
    assert_eq!(turn.end().await["status"], "completed");
    assert_eq!(
        rig.claude.entries(Kind::Ran)[0].data["answers"],
        json!({"Which colour?": "Red"})
    );
}
