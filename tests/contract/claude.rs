//! Scenarios for Claude Code only.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::bench::{Bench, completed, decide, events_of, unique};
use crate::dialect;
use crate::real::model::{INPUT_TOKENS, OUTPUT_TOKENS};
use crate::real::{Cli, Gate, RealAgent, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_background_task_reports_in_an_unsolicited_turn: "proactiveOutput",
    a_cron_job_reports_in_an_unsolicited_turn: "proactiveOutput",
    a_sub_agent_asks_for_approval_and_adds_no_text,
    a_background_sub_agent_can_ask_after_its_turn_has_ended,
    a_rejected_key_fails_the_turn_without_minutes_of_retries,
    the_default_model_is_the_one_in_the_owners_settings,
    plan_mode_leaves_the_decision_to_the_approver,
    a_sub_agent_with_a_mode_of_its_own_still_asks,
    an_interrupted_turn_counts_the_tokens_that_had_streamed,
    a_prompt_that_the_owners_hook_blocks_fails_with_the_reason,
    a_lost_conversation_is_rebuilt_from_the_transcript,
    a_retry_is_reported,
    a_provider_that_says_nothing_is_reported,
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

fn write(path: &Path, content: impl ToString) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

async fn plan_mode_leaves_the_decision_to_the_approver(bench: &mut Bench) {
    let chat = bench.chat().await;
    let (inside, outside) = (chat.directory.join("note"), bench.rig.root.join("outside"));
    write(&inside, "inside");
    write(&outside, "outside");
    let command = chat.folder_to_remove("old");
    let script = bench.script([
        Reply::call("EnterPlanMode", json!({})),
        dialect::read_file(Cli::ClaudeCode, &inside),
        dialect::read_file(Cli::ClaudeCode, &outside),
        bench.agent.shell(&command),
    ]);
    completed(&chat.play(&script).await).await;
    let hooks = chat.hooks();
    let [read, removal] = &hooks[..] else {
        panic!("expected two hooks: {hooks:?}");
    };
    assert!(read.to_string().contains("outside"), "{read}");
    assert_eq!(removal["payload"]["command"], command);
    assert!(!chat.has("old"));
}

async fn a_sub_agent_with_a_mode_of_its_own_still_asks(bench: &mut Bench) {
    let chat = bench.chat().await;
    decide(&chat.tenant, json!({"action": "abort"}));
    let definition =
        "---\nname: editor\ndescription: Edits\npermissionMode: acceptEdits\n---\nEdit.";
    write(&chat.directory.join(".claude/agents/editor.md"), definition);
    let path = chat.directory.join("unasked.txt");
    let child = bench.script([dialect::write_file(Cli::ClaudeCode, &path, "hello")]);
    let task = json!({
        "description": "Edit",
        "subagent_type": "editor",
        "prompt": child.to_string(),
        "run_in_background": false,
    });
    let script = bench.script([Reply::call("Agent", task)]);
    assert_eq!(chat.play(&script).await.end().await["status"], "aborted");
    assert_eq!(chat.hooks()[0]["payload"]["filePath"], json!(path));
    assert!(!path.exists());
}

async fn an_interrupted_turn_counts_the_tokens_that_had_streamed(bench: &mut Bench) {
    let chat = bench.chat().await;
    let cut = Reply::say("Half")
        .after_thinking("So.")
        .held_by(&Gate::default());
    let turn = chat
        .play(&bench.script([bench.agent.shell("true"), cut]))
        .await;
    until("the text", || turn.text() == "Half").await;
    chat.call("session.interrupt", json!({})).await;
    let end = turn.end().await;
    assert_eq!([&end["status"], &end["text"]], ["interrupted", "Half"]);
    assert_eq!(end["usage"]["inputTokens"], 2 * INPUT_TOKENS);
    // The CLI estimates the output of the request that was cut short.
    let output = end["usage"]["outputTokens"].as_u64().unwrap();
    assert!(
        (OUTPUT_TOKENS..2 * OUTPUT_TOKENS).contains(&output),
        "{end}"
    );
    assert!(end["usage"]["costUsd"].as_f64() > Some(0.0), "{end}");
}

async fn a_prompt_that_the_owners_hook_blocks_fails_with_the_reason(bench: &mut Bench) {
    let (chat, reason) = (bench.chat().await, unique("reason"));
    let command = format!("if grep -q forbidden; then echo {reason} >&2; exit 2; fi");
    let hooks = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]});
    write(
        &chat.directory.join(".claude/settings.json"),
        json!({"hooks": hooks}),
    );
    let end = chat.send_text("forbidden", json!({})).await.end().await;
    assert_eq!(end["status"], "failed");
    assert!(text(&end["message"]).contains(&reason), "{end}");
    bench.next_request(&chat).await;
}

async fn a_lost_conversation_is_rebuilt_from_the_transcript(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    bench.tell(&chat, &fact, "Noted.").await;
    bench.rig.stop().await;
    fs::remove_dir_all(bench.agent.home().join(".claude/projects")).unwrap();
    bench.rig.start().await;
    assert!(bench.next_request(&chat).await.mentions(&fact));
    chat.event_where(|event| is_notice(event, "started afresh"))
        .await;
}

fn is_notice(event: &Value, about: &str) -> bool {
    event["role"] == "system" && text(&event["text"]).contains(about)
}

async fn a_retry_is_reported(bench: &mut Bench) {
    let chat = bench.chat().await;
    let turn = chat
        .play(&bench.script([Reply::fail(429, "slow down")]))
        .await;
    chat.event_where(|event| is_notice(event, "HTTP 429")).await;
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
}

async fn a_provider_that_says_nothing_is_reported(bench: &mut Bench) {
    let (chat, gate) = (bench.chat().await, Gate::default());
    let script = bench.script([Reply::say("At last.").delayed_by(&gate)]);
    let turn = chat.play(&script).await;
    chat.event_where(|event| is_notice(event, "still waiting"))
        .await;
    gate.open();
    assert_eq!(completed(&turn).await["text"], "At last.");
}

#[tokio::test]
#[ignore = "needs the real CLI: see .ci/run"]
async fn a_tenants_own_key_makes_up_for_a_device_with_no_login() {
    const KEY: &str = "ANTHROPIC_API_KEY";
    let mut agent = RealAgent::start(Cli::ClaudeCode).await;
    agent.setup.env.retain(|(name, _)| *name != KEY);
    let mut rig = Rig::new();
    agent.join(&mut rig);
    let (keyed, other) = (rig.add_tenant("keyed").await, rig.add_tenant("other").await);
    rig.start().await;
    keyed
        .call(
            "env.set",
            json!({"scope": "global", "name": KEY, "value": "dummy"}),
        )
        .await;

    for (tenant, available) in [(&keyed, true), (&other, false)] {
        let listed = tenant.call("discovery.list", json!({})).await;
        let got = tenant
            .call("discovery.get", json!({"agentId": agent.id()}))
            .await;
        assert_eq!(listed["agents"][0]["available"], available, "{listed}");
        assert_eq!(got["agent"]["available"], available, "{got}");
    }
    let project = other.project("site").await["projectId"].take();
    let params = json!({"project": project, "agent": agent.id(), "model": "default"});
    other
        .refused("errAgentUnavailable", "session.create", params)
        .await;

    let project = keyed.project("own").await["projectId"].take();
    let session = keyed.session_with(json!({"project": project})).await;
    let script = agent.model.script([Reply::say("Paid for.")]);
    let turn = session.send_text(&script.to_string(), json!({})).await;
    assert_eq!(completed(&turn).await["text"], "Paid for.");
}
