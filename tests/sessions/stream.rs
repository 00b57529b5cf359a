//! What a turn looks like on the wire.

use crate::support::prelude::*;

#[tokio::test]
async fn text_arrives_once_as_deltas_and_whole_in_the_result() {
    let (_rig, tenant) = Rig::started().await;
    let turn = tenant.session().await.send([count(40)]).await;
    let end = turn.end().await;

    assert_eq!(turn.reply["disposition"], "started");
    assert_eq!(turn.text(), counted(40));
    assert!(
        turn.events()
            .iter()
            .all(|event| event["delta"] == true || *event == end)
    );
    assert_eq!(
        [&end["type"], &end["status"], &end["text"]],
        ["result", "completed", &counted(40)]
    );
    assert_eq!(
        end["usage"],
        json!({"inputTokens": 120, "outputTokens": 30})
    );
}

#[tokio::test]
async fn text_is_streamed_while_the_turn_still_runs() {
    let (_rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([say("early"), hold("never")])
        .await;
    until("the text", || turn.text() == "early").await;
    assert_eq!(turn.ended(), None);
}

#[tokio::test]
async fn messages_are_set_apart_by_a_blank_line_unless_space_already_does() {
    let (_rig, tenant) = Rig::started().await;
    let steps = [
        say("One."),
        reads(1, 1),
        say("Two.\n"),
        Step::Unstreamed("Three.".into()),
    ];
    let turn = tenant.session().await.send(steps).await;
    assert_eq!(turn.end().await["text"], "One.\n\nTwo.\nThree.");
    assert_eq!(turn.text(), "One.\n\nTwo.\nThree.");
}

#[tokio::test]
async fn the_result_leaves_out_abandoned_text_and_that_of_sub_agents() {
    let (_rig, tenant) = Rig::started().await;
    let steps = [
        Step::Abandon("A false st".into()),
        Step::SubAgent("An aside.".into()),
        say("The answer."),
    ];
    assert_eq!(
        tenant.session().await.run(steps).await["text"],
        "The answer."
    );
}

#[tokio::test]
async fn each_verbosity_adds_event_types_and_seq_counts_only_those_sent() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session_with(json!({"verbosity": "final"})).await;
    let levels: [(Value, &[&str]); 5] = [
        (
            json!("trace"),
            &[
                "thinking",
                "tool_call",
                "tool_result",
                "message",
                "token",
                "result",
            ],
        ),
        (
            json!("tools"),
            &["tool_call", "tool_result", "message", "result"],
        ),
        (json!("messages"), &["message", "result"]),
        (json!("final"), &["result"]),
        (Value::Null, &["result"]),
    ];
    for (verbosity, types) in levels {
        let turn = session
            .send_with(
                [think("hm"), reads(1, 3), say("hi")],
                json!({"verbosity": verbosity}),
            )
            .await;
        assert_eq!(turn.end().await["text"], "hi");
        assert_eq!(turn.types(), types, "at {verbosity}");
    }
}

#[tokio::test]
async fn a_tool_result_names_its_tool_and_call() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    session
        .run([tool("Grep", json!({"pattern": "todo"}))])
        .await;
    let [call, result, _] = session.events().try_into().unwrap();
    assert_eq!([&call["toolName"], &result["toolName"]], ["Grep", "Grep"]);
    assert_eq!(call["args"], json!({"pattern": "todo"}));
    assert_eq!(text(&call["toolCallId"]), text(&result["toolCallId"]));
    assert_eq!(
        [&result["ok"], &result["output"]],
        [&json!(true), &json!("done")]
    );
}

#[tokio::test]
async fn a_prompt_that_looks_like_a_command_of_the_agent_stays_text() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("hi")]).await;
    session
        .send_text("/compact is a word I like", json!({}))
        .await
        .end()
        .await;
    assert!(rig.claude.last_prompt().text.contains("a word I like"));
}
