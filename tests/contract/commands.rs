//! An agent's own commands: those on offer, and what none of them may do.

use std::fs;

use crate::bench::{Bench, Chat, completed, decide, unique};
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_built_in_command_answers_and_risky_ones_are_not_offered: "commands" if has_local_commands,
    a_custom_command_runs_with_harmless_arguments: "commands" if has_custom_commands,
    a_custom_command_gets_past_no_approval: "commands" if has_judged_commands,
    a_command_is_judged_as_it_stands_and_preapproves_nothing: "commands" if is_claude_code,
];

fn has_local_commands(cli: Cli) -> bool {
    matches!(cli, Cli::ClaudeCode | Cli::Gemini | Cli::Hermes)
}

fn has_custom_commands(cli: Cli) -> bool {
    has_judged_commands(cli) || cli == Cli::AnyAcp
}

fn has_judged_commands(cli: Cli) -> bool {
    matches!(cli, Cli::ClaudeCode | Cli::OpenCode)
}

fn is_claude_code(cli: Cli) -> bool {
    cli == Cli::ClaudeCode
}

fn define(bench: &Bench, chat: &Chat, name: &str, front: &str, body: &str) {
    let folder = if is_claude_code(bench.agent.cli) {
        ".claude"
    } else {
        ".opencode"
    };
    let file = format!("---\ndescription: Mine\n{front}\n---\n{body}\n");
    chat.write(&format!("{folder}/commands/{name}.md"), &file);
}

/// A file outside the project: its path, and its content.
fn secret(bench: &Bench) -> (String, String) {
    let (path, content) = (bench.agent.home().join("secret"), unique("secret"));
    fs::write(&path, &content).unwrap();
    (path.display().to_string(), content)
}

async fn offered(chat: &Chat) -> Vec<String> {
    let listed = chat.call("session.commands", json!({})).await;
    let listed = listed["commands"].as_array().unwrap().iter();
    listed.map(|command| text(&command["name"])).collect()
}

async fn run(chat: &Chat, name: &str, arguments: &str) -> Turn {
    chat.send_text(arguments, json!({"command": name})).await
}

async fn a_built_in_command_answers_and_risky_ones_are_not_offered(bench: &mut Bench) {
    let rule = unique("rule");
    let context = json!([{"role": "system", "content": rule}, {"role": "user", "content": format!("{rule}-too")}]);
    let chat = bench.chat_with(json!({"initialContext": context})).await;
    let offered = offered(&chat).await;
    for risky in ["model", "config", "clear", "reset", "extensions install"] {
        assert!(!offered.contains(&risky.into()), "{offered:?}");
        let send = json!({"command": risky, "input": "x"});
        chat.refused("errInvalidParams", "session.send", send).await;
    }
    let (name, answer) = match bench.agent.cli {
        Cli::Gemini => ("help", "Gemini CLI Help"),
        _ => ("context", "Context"),
    };
    let end = completed(&run(&chat, name, "").await).await;
    assert!(text(&end["text"]).contains(answer), "{end}");
    assert_eq!(end.get("usage"), None);
    let request = bench.next_request(&chat).await;
    assert!(
        request.mentions(&format!("{rule}-too")),
        "the command swallowed the context"
    );
    assert!(request.body.to_string().matches(&rule).count() >= 2);
}

async fn a_custom_command_runs_with_harmless_arguments(bench: &mut Bench) {
    let (chat, body, (path, secret)) = (bench.chat().await, unique("body"), secret(bench));
    define(bench, &chat, "triage", "", &format!("{body} $ARGUMENTS"));
    assert!(offered(&chat).await.contains(&"triage".into()));
    let context = json!([{"role": "user", "content": format!("See @{path} and !`touch ran`")}]);
    chat.call("session.inject", json!({"context": context}))
        .await;
    let script = bench.script([Reply::say("Triaged.")]);
    let turn = run(&chat, "triage", &format!("{script} @{path} !`touch ran`")).await;
    assert_eq!(completed(&turn).await["text"], "Triaged.");
    let request = script.last_request();
    assert!(request.mentions(&format!("{body} {script}")));
    assert!(!request.mentions(&secret) && !chat.has("ran"));
}

async fn a_custom_command_gets_past_no_approval(bench: &mut Bench) {
    let (chat, (path, _)) = (bench.chat().await, secret(bench));
    let model = format!("model: {}", bench.agent.setup.other_model);
    chat.write("notes", "inside");
    define(bench, &chat, "inside", "", "Read @notes");
    define(bench, &chat, "outside", "", &format!("Read @{path}"));
    define(bench, &chat, "anywhere", "", "Read @$ARGUMENTS");
    define(bench, &chat, "switch", &model, "Hello");
    define(
        bench,
        &chat,
        "line",
        "allowed-tools: Bash(touch:*)",
        "!`touch ran`",
    );
    let offered = offered(&chat).await;
    let is_offered = |name: &str| offered.contains(&name.into());
    assert_eq!(
        ["inside", "outside", "anywhere", "switch"].map(is_offered),
        [true, false, false, false]
    );
    if is_offered("line") {
        completed(&run(&chat, "line", "").await).await;
    }
    assert!(!chat.has("ran"));
}

async fn a_command_is_judged_as_it_stands_and_preapproves_nothing(bench: &mut Bench) {
    let (chat, (path, secret)) = (bench.chat().await, secret(bench));
    define(
        bench,
        &chat,
        "tidy",
        "allowed-tools: Bash",
        "Tidy up. $ARGUMENTS",
    );
    decide(&chat.tenant, json!({"action": "abort", "reason": "no"}));
    let script = bench.script([bench.agent.shell(&chat.folder_to_remove("kept"))]);
    let end = run(&chat, "tidy", &script.to_string()).await.end().await;
    assert_eq!(end["status"], "aborted");
    assert!(chat.has("kept"));

    define(bench, &chat, "tidy", "", &format!("Read @{path}"));
    if let Ok(sent) = chat
        .try_call("session.send", json!({"command": "tidy", "input": "x"}))
        .await
    {
        assert_eq!(chat.turn(sent).end().await["status"], "failed");
    }
    assert!(!bench.next_request(&chat).await.mentions(&secret));
}
