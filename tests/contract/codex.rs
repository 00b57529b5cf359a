//! Scenarios for Codex only.

use std::fs;

use crate::bench::{Bench, completed, decide, events_of};
use crate::real::{Gate, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_command_from_the_default_models_javascript_asks_too,
    a_sub_agent_asks_for_approval_and_ends_no_turn,
    a_command_still_asks_when_hooks_are_turned_off,
    a_command_that_outlives_its_turn_survives_a_later_interrupt,
    the_owners_config_is_left_alone,
];

async fn a_command_from_the_default_models_javascript_asks_too(bench: &mut Bench) {
    let model = bench.agent.setup.other_model;
    let chat = bench.chat_with(json!({"model": model})).await;
    let command = chat.folder_to_remove("old");
    let code = format!("await tools.exec_command({})", json!({"cmd": command}));
    let script = bench.script([Reply::call("exec", json!(code))]);
    completed(&chat.play(&script).await).await;
    let asked: Vec<_> = chat
        .hooks()
        .iter()
        .map(|hook| text(&hook["payload"]["command"]))
        .collect();
    assert_eq!(asked, [command]);
    assert!(!chat.has("old"));
}

async fn a_sub_agent_asks_for_approval_and_ends_no_turn(bench: &mut Bench) {
    let (chat, gate) = (bench.chat().await, Gate::default());
    let command = chat.folder_to_remove("old");
    let child = bench.script([bench.agent.shell(&command), Reply::say("Child's words.")]);
    let spawn = Reply::call(
        "multi_agent_v1.spawn_agent",
        json!({"message": child.to_string()}),
    );
    let turn = chat
        .play(&bench.script([spawn, Reply::say("Delegated.").held_by(&gate)]))
        .await;
    until("the sub-agent's last request", || {
        child.requests().len() == 2
    })
    .await;
    assert_eq!(chat.hooks().pop().unwrap()["payload"]["command"], command);
    gate.open();
    let reply = text(&completed(&turn).await["text"]);
    assert!(
        reply.starts_with("Delegated.") && !reply.contains("Child"),
        "{reply}"
    );
    assert!(!chat.has("old"));
}

async fn a_command_still_asks_when_hooks_are_turned_off(bench: &mut Bench) {
    let path = bench.agent.home().join(".codex/config.toml");
    let config = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("{config}\n[features]\nhooks = false\n")).unwrap();
    let chat = bench.chat().await;
    bench.next_request(&chat).await;
    fs::write(&path, config).unwrap();

    let call = bench.agent.shell(&chat.folder_to_remove("old"));
    let modify = json!({"action": "modify", "patch": {"command": "true"}});
    for (verdict, ok) in [(modify, false), (json!({"action": "continue"}), true)] {
        decide(&chat.tenant, verdict);
        let turn = chat.play(&bench.script([call.clone()])).await;
        completed(&turn).await;
        assert_eq!(events_of(&turn, "tool_result")[0]["ok"], ok);
        assert_eq!(chat.has("old"), !ok);
    }
}

async fn a_command_that_outlives_its_turn_survives_a_later_interrupt(bench: &mut Bench) {
    let chat = bench.chat().await;
    let server = json!({"cmd": "flock server sleep 300", "yield_time_ms": 250});
    completed(
        &chat
            .play(&bench.script([Reply::call("exec_command", server)]))
            .await,
    )
    .await;

    let turn = chat
        .play(&bench.script([bench.agent.shell("flock held sleep 300")]))
        .await;
    until("the command to start", || chat.is_locked("held")).await;
    chat.call("session.interrupt", json!({})).await;
    turn.end().await;
    until("the command to end", || !chat.is_locked("held")).await;
    assert!(chat.is_locked("server"));
}

async fn the_owners_config_is_left_alone(bench: &mut Bench) {
    let read = |bench: &Bench| fs::read(bench.agent.home().join(".codex/config.toml")).unwrap();
    let before = read(bench);
    let chat = bench.chat().await;
    bench.next_request(&chat).await;
    assert!(read(bench) == before, "the project was marked as trusted");
}
