//! Output that is huge, broken, dribbled or out of place.

use crate::support::prelude::*;

/// A whole message, with `text` spliced in as it is.
fn raw_message(id: &str, text: &[u8]) -> Step {
    let head = format!(
        r#"{{"type":"assistant","message":{{"id":"{id}","content":[{{"type":"text","text":""#
    );
    Step::Raw([head.as_bytes(), text, b"\"}]}}\r\n"].concat())
}

#[tokio::test]
async fn a_line_of_12_mib_is_handled_and_its_output_is_cut_to_fit() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    let turn = session
        .send([Step::HugeLine { bytes: 12 << 20 }, say("after")])
        .await;
    assert_eq!(turn.end().await["text"], "after");
    assert_eq!(
        turn.types(),
        ["tool_call", "tool_result", "message", "result"]
    );
    let output = text(&turn.events()[1]["output"]);
    assert!(
        output.starts_with("xxxx") && !output.ends_with('x'),
        "it ends with a marker"
    );
}

#[tokio::test]
async fn a_line_past_the_limit_is_skipped_visibly_in_bounded_memory() {
    let (rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([Step::HugeLine { bytes: 300 << 20 }, say("after")])
        .await;
    let end = turn.end().await;
    assert_eq!([&end["status"], &end["text"]], ["completed", "after"]);
    assert!(
        turn.events().iter().any(|event| event["role"] == "system"),
        "{:?}",
        turn.events()
    );
    assert!(rig.peak_memory_bytes().is_none_or(|peak| peak < 200 << 20));
}

#[tokio::test]
async fn a_line_that_arrives_a_byte_at_a_time_gives_the_same_text() {
    let (_rig, tenant) = Rig::started().await;
    let end = tenant
        .session()
        .await
        .run([Step::Dribble("naïve 日本 🧑‍🚀".into())])
        .await;
    assert_eq!(end["text"], "naïve 日本 🧑‍🚀");
}

#[tokio::test]
async fn invalid_unicode_arrives_as_replacement_characters() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let cases: [(&[u8], &str); 3] = [
        (b"a\xffb", "a\u{fffd}b"),
        (br"a\ud83db\udc00", "a\u{fffd}b\u{fffd}"),
        (br"\\ud83d \ud83d\ude00 \ud83d", "\\ud83d 😀 \u{fffd}"),
    ];
    for (bytes, wanted) in cases {
        assert_eq!(
            session.run([raw_message(&hex::encode(bytes), bytes)]).await["text"],
            wanted
        );
    }
}

#[tokio::test]
async fn lines_that_are_not_the_protocol_are_ignored() {
    let (_rig, tenant) = Rig::started().await;
    let deep = "[".repeat(50_000);
    let junk = format!(
        "npm notice\n\n{{\"type\":\"from_the_future\"}}\n{{\"type\":\"assistant\",\"message\":7}}\nnull\n{{\"half\":\n{deep}\n"
    );
    let turn = tenant
        .session()
        .await
        .send([say("One "), Step::Raw(junk.into()), say("two")])
        .await;
    assert_eq!(turn.end().await["text"], "One two");
}

#[tokio::test]
async fn a_result_that_answers_no_input_ends_nothing() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session
        .send([say("One "), Step::StrayResult, say("two")])
        .await;
    assert_eq!(turn.end().await["text"], "One two");
    assert_eq!(session.events(), turn.events());
}
