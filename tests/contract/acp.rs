//! Scenarios for ACP agents only.

use std::fs;

use crate::bench::{Bench, completed, decide, events_of, unique};
use crate::dialect;
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const ANY: &[Scenario] = scenarios![a_lost_conversation_is_rebuilt];
pub const GEMINI: &[Scenario] = scenarios![
    a_lost_conversation_is_rebuilt,
    only_the_allowed_tools_are_offered,
    a_sub_agent_runs_no_refused_command,
    a_command_after_plan_mode_still_asks,
];
pub const HERMES: &[Scenario] = scenarios![
    a_lost_conversation_is_rebuilt,
    each_profile_is_an_agent,
    an_approved_edit_gets_its_result,
];
pub const OPENCODE: &[Scenario] = scenarios![
    a_lost_conversation_is_rebuilt,
    a_sub_agent_asks_and_hears_the_reason,
    what_the_owner_forbade_is_not_put_to_the_server,
    usage_covers_each_model_call_of_a_turn,
    a_long_wait_for_the_model_is_told,
];

async fn a_lost_conversation_is_rebuilt(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    bench.tell(&chat, &fact, "Noted.").await;
    bench.rig.stop().await;
    let (directory, stem) = match bench.agent.cli {
        Cli::Gemini => (".gemini", "tmp"),
        Cli::Hermes => (".hermes", "state.db"),
        _ => (".local/share/opencode", "opencode.db"),
    };
    for entry in fs::read_dir(bench.agent.home().join(directory)).unwrap() {
        let entry = entry.unwrap();
        if entry.file_name().to_string_lossy().starts_with(stem) {
            let path = entry.path();
            (fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))).unwrap();
        }
    }
    bench.rig.start().await;
    assert!(bench.next_request(&chat).await.mentions(&fact));
    assert!(chat.events().iter().any(|event| event["role"] == "system"));
}

async fn only_the_allowed_tools_are_offered(bench: &mut Bench) {
    let config = json!({"agentConfig": {"allowedTools": ["run_shell_command"]}});
    let chat = bench.chat_with(config).await;
    let write = dialect::write_file(Cli::Gemini, &chat.directory.join("new"), "hello");
    let script = bench.script([write, bench.agent.shell(&chat.folder_to_remove("old"))]);
    completed(&chat.play(&script).await).await;
    assert!(!chat.has("new") && !chat.has("old"));
    assert_eq!(chat.hooks().len(), 1, "an allowed tool still asks");
    let request = script.last_request();
    let offered = request.body["tools"][0]["functionDeclarations"].as_array();
    let offered: Vec<_> = offered.unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(offered, ["run_shell_command"]);
}

async fn a_sub_agent_runs_no_refused_command(bench: &mut Bench) {
    let chat = bench.chat().await;
    decide(&chat.tenant, json!({"action": "abort"}));
    let child = bench.script([
        bench.agent.shell(&chat.folder_to_remove("kept")),
        Reply::call("complete_task", json!({"result": {"response": "No luck."}})),
    ]);
    let task = json!({"agent_name": "generalist", "prompt": child.to_string()});
    let script = bench.script([Reply::call("invoke_agent", task)]);
    chat.play(&script).await.end().await;
    assert!(chat.has("kept"));
}

async fn each_profile_is_an_agent(bench: &mut Bench) {
    let listed = bench.tenant.call("discovery.list", json!({})).await;
    let mut agents = listed["agents"].as_array().unwrap().clone();
    agents.retain(|agent| agent["adapter"] == "hermes");
    let found: Vec<_> = (agents.iter())
        .map(|agent| json!([agent["agentId"], agent["available"]]))
        .collect();
    let expected = json!([
        ["hermes:default", true],
        ["hermes:other", true],
        ["hermes:unset", false]
    ]);
    assert_eq!(json!(found), expected);
    assert!(text(&agents[2]["unavailableReason"]).contains("hermes setup"));

    let usual = std::mem::replace(&mut bench.agent.setup.id, "hermes:other");
    let chat = bench.chat().await;
    bench.agent.setup.id = usual;
    assert_eq!(bench.next_request(&chat).await.model, "beta");
}

async fn an_approved_edit_gets_its_result(bench: &mut Bench) {
    let chat = bench.chat().await;
    let write = dialect::write_file(Cli::Hermes, &chat.directory.join("new"), "hello");
    let turn = chat.play(&bench.script([write, Reply::say("Done.")])).await;
    completed(&turn).await;
    assert_eq!(turn.types()[..3], ["tool_call", "tool_result", "message"]);
    assert_eq!(events_of(&turn, "tool_result")[0]["ok"], true);
}

async fn a_sub_agent_asks_and_hears_the_reason(bench: &mut Bench) {
    let (chat, reason) = (bench.strict_chat().await, unique("reason"));
    let refusal = json!({"action": "abort", "reason": reason});
    chat.tenant.on("hook.fired", move |hook| {
        let is_command = hook["hookType"] == "pre_command";
        Answer::Result(if is_command {
            refusal.clone()
        } else {
            json!({"action": "continue"})
        })
    });
    let command = chat.folder_to_remove("kept");
    let child = bench.script([bench.agent.shell(&command), Reply::say("Child's words.")]);
    let task =
        json!({"description": "Tidy", "subagent_type": "general", "prompt": child.to_string()});
    // Made last, so that it answers the parent, whose requests hold both cues.
    let script = bench.script([Reply::call("task", task), Reply::say("Delegated.")]);
    assert_eq!(
        completed(&chat.play(&script).await).await["text"],
        "Delegated."
    );
    assert_eq!(chat.hooks().pop().unwrap()["payload"]["command"], command);
    assert!(chat.has("kept") && child.last_request().mentions(&reason));
}

async fn what_the_owner_forbade_is_not_put_to_the_server(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([bench.agent.shell("touch forbidden"), Reply::say("Oh.")]);
    assert_eq!(completed(&chat.play(&script).await).await["text"], "Oh.");
    assert!(!chat.has("forbidden") && chat.hooks().is_empty());
}

async fn usage_covers_each_model_call_of_a_turn(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([bench.agent.shell("true"), Reply::say("Done.")]);
    let end = completed(&chat.play(&script).await).await;
    assert_eq!(
        end["usage"]["inputTokens"],
        2 * crate::real::model::INPUT_TOKENS
    );
}

async fn a_long_wait_for_the_model_is_told(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([Reply::fail(429, "Slow down").retry_after(7200)]);
    let turn = chat.play(&script).await;
    let notice = chat.event_where(|event| event["role"] == "system").await;
    assert!(notice.to_string().contains("Slow down"), "{notice}");
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
}

async fn a_command_after_plan_mode_still_asks(bench: &mut Bench) {
    let chat = bench.chat().await;
    let command = chat.folder_to_remove("old");
    let script = bench.script([
        Reply::call("enter_plan_mode", json!({"reason": "To think."})),
        bench.agent.shell(&command),
        Reply::say("Done."),
    ]);
    assert_eq!(completed(&chat.play(&script).await).await["text"], "Done.");
    assert_eq!(chat.hooks().pop().unwrap()["payload"]["command"], command);
}
