use crate::flow::*;
use crate::support::prelude::*;
use crate::support::session::merged;

pub const CHAIR: &str = "You chair";

pub fn discussion(speakers: &[Value], termination: Value) -> Value {
    let participants = [&[member("chair")], speakers].concat();
    let plan = json!({
        "mode": "discussion", "topic": "Tabs or spaces",
        "participants": participants, "chairman": "chair", "termination": termination,
    });
    json!({"plan": plan})
}

#[tokio::test]
async fn speakers_talk_together_until_the_chairman_ends_it() {
    let (rig, tenant) = Rig::started().await;
    rig.claude.reply_once(CHAIR, [say("Go on [discuss_end]")]);
    rig.claude.reply(CHAIR, [say("Spaces [DISCUSS_END]")]);
    let lengthy = Step::Repeat {
        text: "tabs ".into(),
        times: 2000,
    };
    rig.claude
        .reply_once("Round 1", [mark("one"), hold("gate"), lengthy]);
    rig.claude.reply_once(
        "Round 1",
        [mark("two"), hold("gate"), say("spaces [DISCUSS_END]")],
    );
    let flow = Flow::start(
        &tenant,
        discussion(&[member("ann"), member("bob")], json!({})),
    )
    .await;
    let (first, second) = (
        rig.claude.reached("one").await,
        rig.claude.reached("two").await,
    );
    rig.claude.open("gate");
    let status = flow.ended().await;

    assert_eq!(status["finalText"], "Spaces [DISCUSS_END]");
    assert_eq!(session_statuses(&tenant).await, ["terminated"; 3]);
    assert_eq!(
        flow.payloads("round.started"),
        [1, 2]
            .map(|n| json!({"iteration": n, "mode": "discussion", "participants": ["ann", "bob"]}))
    );
    assert_eq!(
        flow.payloads("round.completed"),
        [1, 2].map(|n| json!({"iteration": n, "speakers": 2}))
    );
    assert_eq!(
        flow.outline()[15..],
        [
            "round.completed",
            "node.status chair running",
            "node.status chair completed",
            "discussion.terminated",
            "workflow.status completed",
        ]
    );
    assert_eq!(flow.payloads("discussion.terminated")[0]["rounds"], 2);

    let to_chair = &prompts_with(&rig, CHAIR)[0].text;
    for needle in [
        "Tabs or spaces",
        &"tabs ".repeat(2000),
        "\nspaces",
        "include [DISCUSS_END]",
    ] {
        assert!(to_chair.contains(needle));
    }
    let later = prompts_with(&rig, "Round 2");
    let told = |speaker: &Entry| {
        &later
            .iter()
            .find(|prompt| prompt.conversation == speaker.conversation)
            .unwrap()
            .text
    };
    assert!(told(&first).contains("\nspaces") && !told(&first).contains("tabs tabs"));
    assert!(told(&second).contains("tabs tabs") && told(&second).len() < 3000);
    assert!(told(&second).contains("Tabs or spaces") && told(&second).contains("Go on"));
}

#[tokio::test]
async fn consensus_ends_it_before_the_chairman_speaks() {
    let (rig, tenant) = Rig::started().await;
    rig.claude.reply("Round 1", [say("AGREED then")]);
    let flow = Flow::start(
        &tenant,
        discussion(&[member("ann")], json!({"consensusSignal": "AGREED"})),
    )
    .await;
    let status = flow.ended().await;
    assert_eq!(status["finalText"], "AGREED then");
    assert_eq!(
        of_nodes(&status, "status"),
        json!({"ann": "completed", "chair": "pending"})
    );
    assert_contains(
        &flow.payloads("discussion.terminated")[0]["reason"],
        "consensus",
    );
}

#[tokio::test]
async fn a_failed_speaker_is_asked_again_until_the_rounds_run_out() {
    let (rig, tenant) = Rig::started().await;
    rig.claude
        .reply_once("Round 1", [crash("AGREED, and hoarse")]);
    let termination = json!({"maxRounds": 2, "consensusSignal": "AGREED", "chairmanSignal": ""});
    let flow = Flow::start(&tenant, discussion(&[member("ann")], termination)).await;
    let status = flow.ended().await;
    assert_eq!(status["status"], "completed");
    assert_eq!(
        of_nodes(&status, "iterations"),
        json!({"ann": 2, "chair": 2})
    );
    assert!(prompts_with(&rig, CHAIR)[0].text.contains("hoarse"));
    assert_contains(
        &flow.payloads("discussion.terminated")[0]["reason"],
        "maxRounds",
    );
}

#[tokio::test]
async fn a_failed_chairman_fails_the_workflow() {
    let (rig, tenant) = Rig::started().await;
    rig.claude.reply(CHAIR, [crash("dozed off")]);
    let params = merged(
        discussion(&[member("ann")], json!({})),
        json!({"policy": {"onNodeFailure": "continue"}}),
    );
    let status = Flow::start(&tenant, params).await.ended().await;
    assert_eq!(status["status"], "failed");
    assert_contains(&status["error"], "dozed off");
}
