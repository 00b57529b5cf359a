//! Scenarios for Claude Code only.

use std::fs;
use std::time::Duration;

use crate::bench::{Bench, completed, events_of};
use crate::real::{Gate, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_background_task_reports_in_an_unsolicited_turn: "proactiveOutput",
    a_cron_job_reports_in_an_unsolicited_turn: "proactiveOutput",
    a_sub_agent_asks_for_approval_and_adds_no_text,
    a_background_sub_agent_can_ask_after_its_turn_has_ended,
    a_rejected_key_fails_the_turn_without_minutes_of_retries,
    the_default_model_is_the_one_in_the_owners_settings,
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

    fs::write(chat.directory.join("go"), "").unwrap();
    let end = chat.event_where(ends_an_unsolicited_turn).await;
    assert_eq!(end["status"], "completed");
    assert_eq!(end["source"], "background");
    assert_eq!(end["text"], "It has finished.");
    bench.next_request(&chat).await;
}

async fn a_cron_job_reports_in_an_unsolicited_turn(bench: &mut Bench) {
    let chat = bench.chat().await;
    let job = json!({"cron": "* * * * *", "prompt": "Tick.", "recurring": true});
    let [set, fired] = ["Set.", "Tock."].map(Reply::say);
    let script = bench.script([Reply::call("CronCreate", job), set, fired]);
    completed(&chat.play(&script).await).await;

    let into_the_minute = jiff::Timestamp::now().as_second().unsigned_abs() % 60;
    tokio::time::sleep(Duration::from_secs(59 - into_the_minute)).await;
    let end = chat.event_where(ends_an_unsolicited_turn).await;
    assert_eq!([&end["source"], &end["text"]], ["cron", "Tock."]);
}

fn ends_an_unsolicited_turn(event: &Value) -> bool {
    event["origin"] == "unsolicited" && event["final"] == true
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

async fn a_background_sub_agent_can_ask_after_its_turn_has_ended(bench: &mut Bench) {
    let (chat, gate) = (bench.chat().await, Gate::default());
    let call = bench.agent.shell(&chat.folder_to_remove("old"));
    let child = bench.script([call.held_by(&gate), Reply::say("Child's words.")]);
    let task = json!({"description": "Tidy", "prompt": child.to_string()});
    let replies = ["Delegated.", "It is tidy."].map(Reply::say);
    let script = bench.script([Reply::call("Agent", task)].into_iter().chain(replies));
    completed(&chat.play(&script).await).await;

    gate.open();
    let end = chat.event_where(ends_an_unsolicited_turn).await;
    assert_eq!(end["text"], "It is tidy.");
    assert_eq!(chat.hooks().len(), 1);
    assert!(!chat.has("old"));
}

async fn a_rejected_key_fails_the_turn_without_minutes_of_retries(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([Reply::fail(401, "bad key")]);
    let end = chat.play(&script).await.end().await;
    assert_eq!(end["status"], "failed");
    assert!(text(&end["message"]).contains("401"), "{end}");
    bench.next_request(&chat).await;
}

async fn the_default_model_is_the_one_in_the_owners_settings(bench: &mut Bench) {
    let settings = bench.agent.home().join(".claude/settings.json");
    fs::create_dir_all(settings.parent().unwrap()).unwrap();
    fs::write(&settings, json!({"model": "sonnet"}).to_string()).unwrap();
    let chat = bench.chat_with(json!({"model": "haiku"})).await;
    let before = bench.next_request(&chat).await.model;
    chat.call("session.switchModel", json!({"model": "default"}))
        .await;
    let after = bench.next_request(&chat).await.model;
    fs::remove_file(settings).unwrap();
    assert!(
        before.contains("haiku") && after.contains("sonnet"),
        "{before}, then {after}"
    );
}
