//! `demo`

use std::fs;

use crate::real::{Cli, RealAgent, Reply};
use crate::shell::has_line;
use crate::support::prelude::*;

/// Only the agent's words: no narration, and no line breaks.
fn reply(shown: &str) -> String {
    let lines = shown
        .lines()
        .skip(2)
        .take_while(|line| !line.starts_with("[completed"));
    lines.filter(|line| !line.starts_with("  ")).collect()
}

fn with_own_temp(mut rig: Rig) -> Rig {
    fs::create_dir(rig.root.join("tmp")).unwrap();
    rig.env.insert("TMPDIR".into(), rig.root.join("tmp").into());
    rig
}

fn is_tidy(rig: &Rig) -> bool {
    rig.root.join("tmp").read_dir().unwrap().next().is_none()
}

#[tokio::test]
async fn it_needs_nothing_replays_the_gap_and_leaves_nothing() {
    let mut rig = with_own_temp(Rig::with_file("not toml"));
    rig.env.insert("PATH".into(), "".into());
    let shown = rig.cli(&["demo"]).await.ok();
    has_line(&shown, &["Echo (built in, no model)"]);
    has_line(&shown, &["cuts the link after seq"]);
    has_line(&shown, &["is killed with SIGKILL"]);
    has_line(&shown, &["none lost, none twice"]);
    assert!(!shown.contains(" 0 of them"), "{shown}");
    assert!(is_tidy(&rig) && !rig.home.join(".local").exists());
}

#[tokio::test]
async fn a_prompt_of_any_length_comes_back_whole() {
    let rig = Rig::new();
    for prompt in ["x", "one two three four five six 七 🦀"] {
        assert_eq!(reply(&rig.cli(&["demo", prompt]).await.ok()), prompt);
    }
}

#[tokio::test]
async fn a_configured_agent_runs_and_nobody_approves_its_tools() {
    let rig = Rig::new();
    let steps = prompt([bash("make"), count(200)]);
    let shown = rig.cli(&["demo", "--agent", AGENT, &steps]).await.ok();
    has_line(&shown, &["refuses the tool call"]);
    assert!(reply(&shown).ends_with(&counted(200)), "{shown}");
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn a_missing_agent_is_explained() {
    let mut rig = Rig::new();
    rig.env.insert("PATH".into(), "".into());
    rig.cli(&["demo", "--agent", "codex"])
        .await
        .failed(1, "codex was not found");
    rig.cli(&["demo", "--agent", "clod"])
        .await
        .failed(1, "claude-code, codex");
}

#[tokio::test]
async fn ctrl_c_ends_the_agent_and_removes_the_directory() {
    let rig = with_own_temp(Rig::new());
    let mut demo = rig.spawn(&["demo", "--agent", AGENT, &prompt([count(3), hold("never")])]);
    demo.printed(&counted(3)).await;
    demo.signal(Signal::INT);
    demo.ended().await.failed(1, "interrupted");
    assert!(is_tidy(&rig) && !is_alive(rig.claude.last_prompt().pid));
}

#[tokio::test]
#[ignore = "needs the real Claude Code"]
async fn it_runs_on_the_real_claude_code() {
    let agent = RealAgent::start(Cli::ClaudeCode).await;
    let mut rig = Rig::new();
    agent.join(&mut rig);
    let answer = "An acknowledgement says that a message has arrived. ".repeat(10);
    let script = agent.model.script([Reply::say(answer.trim())]);
    let shown = rig
        .cli(&["demo", "--agent", agent.id(), &format!("Explain. {script}")])
        .await
        .ok();
    has_line(&shown, &["none lost, none twice"]);
}
