//! Scenarios for Codex only.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use crate::bench::{Bench, Chat, completed, decide, events_of, unique};
use crate::real::{Gate, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_command_from_the_default_models_javascript_asks_too,
    a_sub_agent_asks_for_approval_and_ends_no_turn,
    a_command_still_asks_when_hooks_are_turned_off,
    a_command_that_outlives_its_turn_survives_a_later_interrupt,
    the_owners_config_is_left_alone,
    one_approval_is_one_run,
    no_shell_stays_open_for_input_that_nobody_approves,
    the_model_hears_why_a_call_was_refused,
    a_retry_gives_a_system_message,
];

/// A session whose process has started with one piece of `config.toml` replaced.
async fn chat_configured(bench: &mut Bench, old: &str, new: &str) -> Chat {
    let path = bench.agent.home().join(".codex/config.toml");
    let config = fs::read_to_string(&path).unwrap();
    assert!(config.contains(old));
    fs::write(&path, config.replace(old, new)).unwrap();
    let chat = bench.chat().await;
    bench.next_request(&chat).await;
    fs::write(&path, config).unwrap();
    chat
}

async fn chat_without_hooks(bench: &mut Bench) -> Chat {
    chat_configured(
        bench,
        "[model_providers",
        "[features]\nhooks = false\n[model_providers",
    )
    .await
}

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
    let chat = chat_without_hooks(bench).await;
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

/// Codex's workspace sandbox protects `.git`, and what fails there is run again outside it.
async fn one_approval_is_one_run(bench: &mut Bench) {
    let (chat, gate) = (bench.chat().await, Gate::default());
    assert!(chat.has(".git"));
    let call = bench.agent.shell("echo ran >> n; touch .git/x");
    let child = bench.script([call.clone(), Reply::say("Done.")]);
    let spawn = json!({"message": child.to_string()});
    let script = bench.script([
        call.clone(),
        call,
        Reply::call("multi_agent_v1.spawn_agent", spawn),
        Reply::say("Delegated.").held_by(&gate),
    ]);
    let turn = chat.play(&script).await;
    until("the sub-agent's command", || child.requests().len() == 2).await;
    gate.open();
    completed(&turn).await;
    let runs = fs::read_to_string(chat.directory.join("n")).unwrap();
    assert_eq!((runs.lines().count(), chat.hooks().len()), (3, 3));
    assert!(chat.has(".git/x"));
}

async fn no_shell_stays_open_for_input_that_nobody_approves(bench: &mut Bench) {
    let chat = bench.chat().await;
    let shell = json!({"cmd": "touch opened; sh", "tty": true, "yield_time_ms": 250});
    let script = bench.script([Reply::call("exec_command", shell), Reply::say("Oh.")]);
    completed(&chat.play(&script).await).await;
    assert!(script.last_request().mentions("TTY execution is disabled"));
    assert!(!chat.has("opened"));
}

async fn the_model_hears_why_a_call_was_refused(bench: &mut Bench) {
    for chat in [bench.chat().await, chat_without_hooks(bench).await] {
        let reason = unique("reason");
        decide(&chat.tenant, json!({"action": "abort", "reason": reason}));
        let script = bench.script([bench.agent.shell(&chat.folder_to_remove("kept"))]);
        assert_eq!(chat.play(&script).await.end().await["status"], "aborted");
        assert!(bench.next_request(&chat).await.mentions(&reason));
        assert!(chat.has("kept"));
    }
}

async fn a_retry_gives_a_system_message(bench: &mut Bench) {
    let chat = chat_configured(bench, "stream_max_retries = 0", "stream_max_retries = 2").await;
    let turn = chat.play(&bench.script([Reply::fail(500, "busy")])).await;
    assert_eq!(turn.end().await["status"], "failed");
    let mut events = turn.events();
    events.retain(|event| event.to_string().contains("Codex is retrying"));
    assert_eq!(events.len(), 1);
    assert_eq!(events[0]["role"], "system");
}

#[test]
fn the_relay_repeats_its_call_until_it_has_a_verdict_and_never_approves_by_default() {
    for (verdict, status) in [(Some("\"Pass\""), 0), (None, 2)] {
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let socket = directory.path().join("hook");
        let mut relay = Command::new(env!("CARGO_BIN_EXE_phonond"));
        relay.arg("codex-hook").arg(&socket);
        let mut relay = relay.stdin(Stdio::piped()).spawn().unwrap();
        let call = json!({"tool_use_id": "c", "tool_name": "Bash", "tool_input": {}});
        write!(relay.stdin.take().unwrap(), "{call}").unwrap();
        let accept = || {
            let (stream, _) = UnixListener::bind(&socket).unwrap().accept().unwrap();
            fs::remove_file(&socket).unwrap();
            let line = BufReader::new(&stream).lines().next().unwrap().unwrap();
            (line, stream)
        };
        let first = accept().0;
        let (second, mut stream) = accept();
        assert_eq!(first, second);
        match verdict {
            Some(verdict) => writeln!(stream, "{verdict}").unwrap(),
            None => drop((directory, stream)),
        }
        assert_eq!(relay.wait().unwrap().code(), Some(status));
    }
}
