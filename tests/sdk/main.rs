//! The published Python SDK, unchanged, as the tenant of real agents.

#[path = "../support/real/mod.rs"]
pub mod real;
#[path = "../support/mod.rs"]
mod support;

mod reconnects;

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

/// Real Claude Code and Codex.
async fn two_agents() -> (RealAgent, RealAgent) {
    tokio::join!(
        RealAgent::start(Cli::ClaudeCode),
        RealAgent::start(Cli::Codex)
    )
}

fn node(id: &str, agent: &RealAgent) -> Value {
    json!({"nodeId": id, "agent": agent.id(), "model": "default"})
}

fn directive(kind: &str, fields: Value) -> Reply {
    Reply::say(&format!("```phonon.workflow.{kind}\n{fields}\n```"))
}

/// Has the SDK run a workflow and answer its reviews in turn, and gives the SDK's report.
async fn run_workflow(agents: [&RealAgent; 2], params: Value, reviews: Value) -> Value {
    let mut rig = Rig::new();
    for agent in agents {
        agent.join(&mut rig);
    }
    let args = [params.to_string(), reviews.to_string()];
    let server = SdkServer::start(&mut rig, "tests/sdk/workflow.py", &args).await;
    rig.launch();
    let report = server.report().await;
    assert_eq!(report["status"]["status"], "completed", "{report}");
    for (seq, event) in report["events"].as_array().unwrap().iter().enumerate() {
        assert_eq!(event["seq"], seq);
    }
    report
}

#[tokio::test]
#[ignore = "needs the Python SDK and the real CLIs: see .ci/run"]
async fn the_sdk_runs_a_dag_from_claude_code_to_codex() {
    let (claude, codex) = two_agents().await;
    let write = claude.shell("echo second-thoughts > draft");
    let writing = claude.model.script([write, Reply::say("See the draft.")]);
    let reading = codex
        .model
        .script([codex.shell("cat draft"), Reply::say("It reads well.")]);
    let (mut writer, mut reader) = (node("writer", &claude), node("reader", &codex));
    writer["input"] = json!(writing.to_string());
    reader["input"] = json!(reading.to_string());
    reader["dependsOn"] = json!(["writer"]);
    let plan = json!({"mode": "dag", "nodes": [writer, reader], "finalNodeId": "reader"});

    let report = run_workflow([&claude, &codex], json!({"plan": plan}), json!([])).await;
    assert_eq!(report["status"]["finalText"], "It reads well.");
    let request = reading.last_request();
    assert!(request.mentions("See the draft.") && request.mentions("second-thoughts"));
}

#[tokio::test]
#[ignore = "needs the Python SDK and the real CLIs: see .ci/run"]
async fn the_sdk_runs_a_graph_whose_review_is_rejected_and_then_approved() {
    let (claude, codex) = two_agents().await;
    let working = codex
        .model
        .script(["First try.", "Second try."].map(Reply::say));
    let review = |title| directive("human_review", json!({"title": title, "summary": "Ready?"}));
    let leading = claude.model.script([
        directive(
            "route",
            json!({"to": "worker", "message": working.to_string()}),
        ),
        review("First look"),
        directive(
            "feedback",
            json!({"to": "worker", "message": "Make it shorter."}),
        ),
        review("Second look"),
    ]);
    let plan = json!({
        "mode": "graph",
        "executor": node("lead", &claude),
        "workers": [node("worker", &codex)],
        "communicationGraph": {"edges": [{"from": "lead", "to": "worker"}]},
    });
    let params = json!({"plan": plan, "input": leading.to_string()});
    let reviews = json!([
        {"approved": false, "feedback": "Far too long."},
        {"approved": true, "feedback": "Ship it."},
    ]);

    let report = run_workflow([&claude, &codex], params, reviews).await;
    assert_eq!(report["forms"], json!(["First look", "Second look"]));
    assert_eq!(report["status"]["finalText"], "Ship it.");
    let heard = leading.last_request();
    for words in ["First try.", "Far too long.", "Second try."] {
        assert!(heard.mentions(words), "the executor never heard {words:?}");
    }
    assert!(working.last_request().mentions("Make it shorter."));
}
