//! Each verdict, and each type of hook.

use std::fs;

use crate::bench::{Bench, completed, decide, events_of, unique};
use crate::dialect;
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_command_waits_for_its_approval: "pre_command",
    a_refused_command_is_not_run: "pre_command",
    a_refusal_can_let_the_turn_go_on: "pre_command",
    the_reason_of_a_refusal_reaches_the_model: "pre_command",
    a_modified_command_never_runs_as_first_written: "pre_command",
    context_in_a_verdict_reaches_the_model: "pre_command",
    an_interrupt_withdraws_a_waiting_approval: "pre_command",
    a_file_is_written_only_if_approved: "pre_file_write",
    a_fetch_asks_with_its_url: "pre_network",
    ask_all_catches_a_tool_that_only_reads: "pre_tool",
    agent_config_narrows_the_tools_and_the_thinking if takes_agent_config,
];

fn takes_agent_config(cli: Cli) -> bool {
    dialect::effort_in_request(cli).is_some()
}

async fn a_command_waits_for_its_approval(bench: &mut Bench) {
    let chat = bench.chat().await;
    chat.tenant.on("hook.fired", |_| Answer::Silence);
    let command = chat.folder_to_remove("old");
    let script = bench.script([bench.agent.shell(&command), Reply::say("Removed.")]);
    let turn = chat.play(&script).await;
    let hook = until_some("the hook", || chat.hooks().pop()).await;
    assert_eq!(hook["hookType"], "pre_command");
    assert_eq!(hook["payload"]["command"], command);
    assert_eq!(hook["turnId"], turn.id);
    assert!(chat.has("old"));

    let verdict = json!({"hookId": hook["hookId"], "action": "continue"});
    chat.call("hook.resolve", verdict).await;
    completed(&turn).await;
    assert!(!chat.has("old"));
    assert_eq!(chat.hooks().len(), 1);
}

async fn a_refused_command_is_not_run(bench: &mut Bench) {
    let chat = bench.chat().await;
    decide(&chat.tenant, json!({"action": "abort", "reason": "no"}));
    let script = bench.script([bench.agent.shell(&chat.folder_to_remove("kept"))]);
    assert_eq!(chat.play(&script).await.end().await["status"], "aborted");
    bench.next_request(&chat).await;
    assert!(chat.has("kept"));
}

async fn a_refusal_can_let_the_turn_go_on(bench: &mut Bench) {
    let (chat, reason) = (bench.strict_chat().await, unique("reason"));
    decide(&chat.tenant, json!({"action": "abort", "reason": reason}));
    let call = bench.agent.shell(&chat.folder_to_remove("kept"));
    let script = bench.script([call, Reply::say("Left alone.")]);
    let turn = chat.play(&script).await;
    assert_eq!(completed(&turn).await["text"], "Left alone.");
    assert!(chat.has("kept"));
    assert_eq!(events_of(&turn, "tool_result")[0]["ok"], false);
    if dialect::takes_full_verdicts(bench.agent.cli) {
        assert!(script.last_request().mentions(&reason));
    }
}

async fn the_reason_of_a_refusal_reaches_the_model(bench: &mut Bench) {
    for (chat, status) in [
        (bench.chat().await, "aborted"),
        (bench.strict_chat().await, "completed"),
    ] {
        let reason = unique("reason");
        decide(&chat.tenant, json!({"action": "abort", "reason": reason}));
        let script = bench.script([bench.agent.shell(&chat.folder_to_remove("kept"))]);
        assert_eq!(chat.play(&script).await.end().await["status"], status);
        assert!(
            bench.next_request(&chat).await.mentions(&reason),
            "{status}"
        );
    }
}

async fn a_modified_command_never_runs_as_first_written(bench: &mut Bench) {
    let chat = bench.chat().await;
    let patch = json!({"command": chat.folder_to_remove("other")});
    decide(&chat.tenant, json!({"action": "modify", "patch": patch}));
    let script = bench.script([bench.agent.shell(&chat.folder_to_remove("kept"))]);
    chat.play(&script).await.end().await;
    assert!(chat.has("kept"));
    assert_eq!(
        !chat.has("other"),
        dialect::takes_full_verdicts(bench.agent.cli)
    );
}

async fn context_in_a_verdict_reaches_the_model(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    let context = json!([{"role": "user", "content": fact}]);
    decide(
        &chat.tenant,
        json!({"action": "inject", "context": context}),
    );
    let script = bench.script([bench.agent.shell(&chat.folder_to_remove("old"))]);
    completed(&chat.play(&script).await).await;
    assert!(!chat.has("old"));
    assert!(bench.next_request(&chat).await.mentions(&fact));
}

async fn an_interrupt_withdraws_a_waiting_approval(bench: &mut Bench) {
    let chat = bench.chat().await;
    chat.tenant.on("hook.fired", |_| Answer::Silence);
    let script = bench.script([bench.agent.shell(&chat.folder_to_remove("kept"))]);
    let turn = chat.play(&script).await;
    let hook = until_some("the hook", || chat.hooks().pop()).await;
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");

    let verdict = json!({"hookId": hook["hookId"], "action": "continue"});
    let _ = chat.try_call("hook.resolve", verdict).await;
    bench.next_request(&chat).await;
    assert!(chat.has("kept"));
}

async fn a_file_is_written_only_if_approved(bench: &mut Bench) {
    let chat = bench.chat().await;
    for (action, written) in [("abort", None), ("continue", Some("hello\n"))] {
        decide(&chat.tenant, json!({"action": action}));
        let path = chat.directory.join(format!("{action}.txt"));
        let script = bench.script([dialect::write_file(bench.agent.cli, &path, "hello")]);
        chat.play(&script).await.end().await;
        let hook = chat.hooks().pop().unwrap();
        assert_eq!(hook["hookType"], "pre_file_write");
        assert_eq!(hook["payload"]["filePath"], json!(path));
        assert_eq!(fs::read_to_string(path).ok().as_deref(), written);
    }
}

async fn a_fetch_asks_with_its_url(bench: &mut Bench) {
    let chat = bench.strict_chat().await;
    decide(&chat.tenant, json!({"action": "abort"}));
    let url = format!("{}/v1/models", bench.agent.model.url());
    let script = bench.script([dialect::fetch(bench.agent.cli, &url)]);
    completed(&chat.play(&script).await).await;
    let hook = chat.hooks().pop().unwrap();
    assert_eq!(hook["hookType"], "pre_network");
    assert_eq!(hook["payload"]["url"], url);
}

async fn ask_all_catches_a_tool_that_only_reads(bench: &mut Bench) {
    let (chat, secret) = (bench.strict_chat().await, unique("secret"));
    decide(&chat.tenant, json!({"action": "abort"}));
    let path = chat.directory.join("private.txt");
    fs::write(&path, &secret).unwrap();
    let script = bench.script([
        dialect::read_file(bench.agent.cli, &path),
        Reply::say("Oh."),
    ]);
    completed(&chat.play(&script).await).await;
    assert_eq!(chat.hooks().pop().unwrap()["hookType"], "pre_tool");
    assert!(!script.last_request().mentions(&secret));
}

async fn agent_config_narrows_the_tools_and_the_thinking(bench: &mut Bench) {
    let cli = bench.agent.cli;
    let effort = dialect::effort_in_request(cli).unwrap();
    let config = json!({"agentConfig": {"allowedTools": ["Bash"], "thinking": "low"}});
    let chat = bench.chat_with(config).await;
    let write = dialect::write_file(cli, &chat.directory.join("new"), "hello");
    let script = bench.script([write, bench.agent.shell(&chat.folder_to_remove("old"))]);
    completed(&chat.play(&script).await).await;
    assert!(!chat.has("new") && !chat.has("old"));
    assert_eq!(chat.hooks().len(), 1, "an allowed tool still asks");
    assert_eq!(
        script.last_request().body.pointer(effort),
        Some(&json!("low"))
    );
}
