//! The published Python SDK, unchanged, as the tenant of the real Claude Code.

#[path = "../support/real/mod.rs"]
pub mod real;
#[path = "../support/mod.rs"]
mod support;

use real::sdk::SdkServer;
use real::{Cli, RealAgent, Reply};
use support::prelude::*;

#[tokio::test]
#[ignore = "needs the Python SDK and the real CLI: see .ci/run"]
async fn the_sdk_streams_two_turns_from_one_claude_process() {
    let agent = RealAgent::start(Cli::ClaudeCode).await;
    // The shell's parent is the CLI.
    let call = agent.shell("echo $PPID >> parents; echo noted");
    let prompts = ["First done.", "Second done."].map(|answer| {
        let replies = [call.clone().after_saying("On it."), Reply::say(answer)];
        agent.model.script(replies).to_string()
    });
    let mut rig = Rig::new();
    agent.join(&mut rig);
    let server = SdkServer::start(&mut rig, "tests/sdk/two_turns.py", &prompts).await;
    rig.launch();
    let report = server.report().await;

    let turns = report["turns"].as_array().unwrap();
    for (events, answer) in turns.iter().zip(["First done.", "Second done."]) {
        let events = events.as_array().unwrap();
        let mut types: Vec<_> = events.iter().map(|event| text(&event["type"])).collect();
        types.dedup();
        assert_eq!(
            types,
            ["message", "tool_call", "tool_result", "message", "result"]
        );
        let output = events.iter().find_map(|event| event.get("output"));
        assert_eq!(output, Some(&json!("noted")));
        let end = events.last().unwrap();
        assert_eq!(end["status"], "completed");
        assert_eq!(end["text"], format!("On it.\n\n{answer}"));
    }
    assert_eq!(report["hooks"], json!(["pre_command", "pre_command"]));
    let parents = std::fs::read_to_string(rig.workspace.join("demo/parents")).unwrap();
    let parents: Vec<_> = parents.lines().collect();
    assert!(
        matches!(parents[..], [first, second] if first == second),
        "{parents:?}"
    );
}
