//! Scenarios for Claude Code only.

use crate::bench::{Bench, completed, events_of};
use crate::real::Reply;
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_background_task_reports_in_an_unsolicited_turn: "proactiveOutput",
    a_sub_agent_asks_for_approval_and_adds_no_text,
];

async fn a_background_task_reports_in_an_unsolicited_turn(bench: &mut Bench) {
    let chat = bench.chat().await;
    let command = "until test -e go; do sleep 0.1; done";
    let script = bench.script([
        Reply::call(
            "Bash",
            json!({"command": command, "run_in_background": true}),
        ),
        Reply::say("Started."),
        Reply::say("It has finished."),
    ]);
    assert_eq!(
        completed(&chat.play(&script).await).await["text"],
        "Started."
    );

    std::fs::write(chat.directory.join("go"), "").unwrap();
    let first = chat
        .event_where(|event| event["origin"] == "unsolicited")
        .await;
    let end = completed(&chat.turn(first)).await;
    assert_eq!(end["source"], "background");
    assert_eq!(end["text"], "It has finished.");
    bench.next_request(&chat).await;
}

async fn a_sub_agent_asks_for_approval_and_adds_no_text(bench: &mut Bench) {
    let chat = bench.chat().await;
    let command = chat.folder_to_remove("old");
    let child = bench.script([bench.agent.shell(&command), Reply::say("Child's words.")]);
    let task =
        json!({"description": "Tidy", "prompt": child.to_string(), "run_in_background": false});
    let script = bench.script([Reply::call("Agent", task), Reply::say("Delegated.")]);
    let turn = chat.play(&script).await;
    assert_eq!(completed(&turn).await["text"], "Delegated.");
    assert_eq!(chat.hooks().pop().unwrap()["payload"]["command"], command);
    assert_eq!(events_of(&turn, "tool_call")[0]["toolName"], "Agent");
    assert!(!chat.has("old"));
}
