//! Making a conversation shorter, by the agent's own means or from our transcript.

use crate::support::prelude::*;

/// A session with a long past. The rules keep scripts out of the prompts, and so out of the history.
async fn long_session(rig: &Rig, tenant: &Tenant) -> Session {
    let session = tenant.session().await;
    for n in 0..12 {
        let (question, search) = (
            format!("question-{n:02}"),
            json!({"pattern": format!("search-{n:02}")}),
        );
        let answer = format!("answer-{n:02} {}", "padding ".repeat(50));
        rig.claude
            .reply_once(&question, [tool("Grep", search), say(&answer)]);
        session.send_text(&question, json!({})).await.end().await;
    }
    session
}

/// Compresses, and gives the reply and all that the fresh conversation was told.
async fn compress(rig: &mut Rig, session: &Session, params: Value) -> (Value, String) {
    let (before, sent) = (rig.claude.last_prompt(), session.events().len());
    let reply = session.call("session.compress", params).await;
    assert!(
        reply["tokensAfter"].as_u64().unwrap() < reply["tokensBefore"].as_u64().unwrap(),
        "{reply}"
    );
    rig.restart().await;
    let turn = session.send([say("On we go.")]).await;
    turn.end().await;
    let turns: Vec<_> = session
        .events()
        .split_off(sent)
        .into_iter()
        .filter(|event| event["final"] == true)
        .collect();
    assert_eq!(turns, [turn.end().await], "compressing is no turn");
    let after = rig.claude.last_prompt();
    assert_ne!(before.conversation, after.conversation);
    (reply, rig.claude.heard_by(&after))
}

#[tokio::test]
async fn native_compression_reports_the_agents_own_figures() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("hi")]).await;
    rig.restart().await;
    let reply = session
        .call("session.compress", json!({"mode": "native"}))
        .await;
    assert_eq!([&reply["tokensBefore"], &reply["tokensAfter"]], [150, 40]);
    assert_eq!(session.status().await["context"]["compactions"], 1);

    assert_eq!(session.run([say("next")]).await["text"], "next");
    assert_eq!(
        rig.claude.entries(Kind::Compact)[0].conversation,
        rig.claude.last_prompt().conversation
    );
    assert_eq!(tenant.read(|record| record.ends.len()), 2);
}

#[tokio::test]
async fn dropping_tool_io_keeps_the_dialogue_and_the_latest_calls() {
    let (mut rig, tenant) = Rig::started().await;
    let session = long_session(&rig, &tenant).await;
    let (_, heard) = compress(
        &mut rig,
        &session,
        json!({"mode": "custom", "keepRecentToolCalls": 2}),
    )
    .await;
    for kept in ["question-00", "answer-00", "search-10", "search-11"] {
        assert!(heard.contains(kept), "{kept} is missing from {heard}");
    }
    assert!(!heard.contains("search-09"));
}

#[tokio::test]
async fn truncating_keeps_only_the_recent_turns() {
    let (mut rig, tenant) = Rig::started().await;
    let session = long_session(&rig, &tenant).await;
    let (_, heard) = compress(
        &mut rig,
        &session,
        json!({"mode": "custom", "strategy": "truncate_keep_recent"}),
    )
    .await;
    assert!(
        heard.contains("answer-11") && !heard.contains("answer-00"),
        "{heard}"
    );
}

#[tokio::test]
async fn a_summary_replaces_the_history() {
    let (mut rig, tenant) = Rig::started().await;
    let session = long_session(&rig, &tenant).await;
    rig.claude
        .reply_once("", [say("Twelve questions were answered.")]);
    let (reply, heard) = compress(
        &mut rig,
        &session,
        json!({"mode": "custom", "strategy": "summary"}),
    )
    .await;
    assert_eq!(reply["summary"], "Twelve questions were answered.");
    assert!(
        heard.contains("Twelve questions") && !heard.contains("answer-00"),
        "{heard}"
    );
}

#[tokio::test]
async fn a_summary_that_fails_leaves_the_conversation_as_it_was() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("hi")]).await;
    rig.claude.reply_once(
        "",
        [Step::ApiError {
            status: 500,
            message: "Overloaded".into(),
        }],
    );
    let error = session
        .try_call(
            "session.compress",
            json!({"mode": "custom", "strategy": "summary"}),
        )
        .await
        .unwrap_err();
    assert!(error.message.contains("Overloaded"), "{error:?}");
    session.run([say("next")]).await;
    assert_eq!(
        rig.claude.prompts()[0].conversation,
        rig.claude.last_prompt().conversation
    );
}

#[tokio::test]
async fn compression_is_refused_for_an_unknown_strategy_and_during_a_turn() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session
        .refused(
            "errCapabilityUnsupported",
            "session.compress",
            json!({"mode": "custom", "strategy": "zip"}),
        )
        .await;
    session.send([hold("never")]).await;
    for mode in ["native", "custom"] {
        session
            .refused("errSessionBusy", "session.compress", json!({"mode": mode}))
            .await;
    }
}
