//! The daemon is killed while the agent works.

use std::fs;

use crate::bench::{Bench, completed, events_of};
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;
use crate::support::process;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_turn_outlives_the_daemon_in_the_middle_of_a_command if has_keeper,
    an_approval_waits_through_a_kill: "pre_command" if has_keeper,
    an_interrupt_reaches_a_reattached_turn: "interrupt" if has_keeper,
    a_power_cut_leaves_no_command_running,
];

fn has_keeper(cli: Cli) -> bool {
    cli != Cli::OpenClaw
}

impl Bench {
    /// A power cut that spares the scripted model and OpenClaw's Gateway.
    pub async fn kill_daemon_and_keepers(&mut self) {
        self.rig.kill().await;
        for keeper in self.rig.keepers() {
            process::signal(keeper, Signal::KILL);
        }
        until("the keepers to die", || self.rig.keepers().is_empty()).await;
        self.rig.start().await;
    }
}

async fn a_turn_outlives_the_daemon_in_the_middle_of_a_command(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = "echo ran >> runs; until [ -e go ]; do sleep 0.1; done; touch done";
    fs::write(chat.directory.join("work.sh"), script).unwrap();
    let call = bench.agent.shell("sh work.sh").after_saying("Starting.");
    let script = bench.script([call, Reply::say("Finished.")]);
    let turn = chat.play(&script).await;
    until("the command to start", || chat.has("runs")).await;
    bench.rig.kill().await;
    fs::write(chat.directory.join("go"), "").unwrap();
    until("the command to end", || chat.has("done")).await;
    bench.rig.start().await;

    let end = completed(&turn).await;
    assert_eq!(end["text"], "Starting.\n\nFinished.");
    assert_eq!(end["text"], turn.text());
    assert_eq!(events_of(&turn, "tool_result").len(), 1);
    assert_eq!(
        fs::read_to_string(chat.directory.join("runs")).unwrap(),
        "ran\n"
    );
    let keepers = bench.rig.keepers();
    bench.next_request(&chat).await;
    assert_eq!(bench.rig.keepers(), keepers, "the agent was launched again");
}

async fn an_approval_waits_through_a_kill(bench: &mut Bench) {
    let chat = bench.chat().await;
    chat.tenant.on("hook.fired", |_| Answer::Silence);
    let command = chat.folder_to_remove("old");
    let script = bench.script([bench.agent.shell(&command), Reply::say("Removed.")]);
    let turn = chat.play(&script).await;
    let hook = until_some("the hook", || chat.hooks().pop()).await;
    bench.rig.restart().await;
    until("the hook again", || chat.hooks().len() > 1).await;
    assert!(chat.has("old"));

    let verdict = json!({"hookId": hook["hookId"], "action": "continue"});
    chat.call("hook.resolve", verdict).await;
    bench.rig.restart().await;
    completed(&turn).await;
    assert!(!chat.has("old"));
    assert_eq!(chat.hooks(), [hook.clone(), hook]);
}

async fn an_interrupt_reaches_a_reattached_turn(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([bench.agent.shell("flock held sleep 300")]);
    let turn = chat.play(&script).await;
    until("the command to start", || chat.is_locked("held")).await;
    bench.rig.restart().await;
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
    until("the command to end", || !chat.is_locked("held")).await;
    bench.next_request(&chat).await;
}

async fn a_power_cut_leaves_no_command_running(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([bench.agent.shell("flock held sleep 300")]);
    let turn = chat.play(&script).await;
    until("the command to start", || chat.is_locked("held")).await;
    bench.kill_daemon_and_keepers().await;
    assert_eq!(turn.end().await["status"], "failed");
    until("the command to end", || !chat.is_locked("held")).await;
    bench.next_request(&chat).await;
}
