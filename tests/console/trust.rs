//! A click does what was seen, what waits is shown, and what is shown is true.

use crate::support::prelude::*;
use crate::{browse, daemon, repository};

fn fenced(tag: &str, body: Value) -> Step {
    say(&format!("```{tag}\n{body}\n```"))
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_click_acts_once_on_what_was_seen() {
    let mut rig = daemon().await;
    for name in ["one", "two", "three"] {
        let call = bash(&format!("make {name}"));
        rig.claude.reply(&format!("Make {name}"), [call]);
    }
    rig.claude
        .reply("Hold the", [say("Holding"), hold("never")]);
    rig.claude.reply("Plan once", [hold("never")]);
    browse(&mut rig, "clicks.js").await;

    assert_eq!(rig.claude.commands_run(), ["make one"]);
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_card_says_what_will_happen_and_how_it_ended() {
    let mut rig = daemon().await;
    let cart = repository(&rig).await.join("cart.rs");
    let edit =
        json!({"file_path": cart, "old_string": "price * 2", "new_string": "price * quantity"});
    let write = json!({"file_path": cart, "content": "// empty\n"});
    let long = format!(
        "echo \u{202e}{}{}; rm -rf tail",
        "a".repeat(900),
        "\n".repeat(80)
    );
    let tests = [bash("cargo test"), bash("cargo test"), say("Tested twice")];
    let helper = Step::Background {
        gate: "helper".into(),
        steps: vec![bash("make later")],
    };
    let call = json!({"subtype": "can_use_tool", "tool_name": "Bash", "tool_use_id": "aside", "input": {"command": "make aside"}});
    let asks = json!({"type": "control_request", "request_id": "aside", "request": call});
    let asks = Step::Raw(format!("{asks}\n").into());
    let void = || Step::Abandon("The answer is… ".into());
    let claude = &rig.claude;
    claude.reply_once("Edit the cart", [tool("Edit", edit)]);
    claude.reply_once("Overwrite the cart", [tool("Write", write)]);
    claude.reply_once("Run the long one", [bash(&long)]);
    claude.reply_once("Test twice", tests);
    claude.reply_once("Leave a helper", [helper, asks, say("Left it")]);
    claude.reply_once("Try again", [void(), void(), say("The answer is 42.")]);
    browse(&mut rig, "cards.js").await;

    let run = ["cargo test", "cargo test", "make later"];
    assert_eq!(rig.claude.commands_run(), run);
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn an_approval_that_nobody_answers_has_expired() {
    let mut rig = Rig::new();
    rig.configure(toml! { local = { policy = { approval_timeout_secs = 1 } } });
    rig.start().await;
    rig.claude.reply("Ask and wait", [bash("make late")]);
    browse(&mut rig, "expiry.js").await;

    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn whatever_waits_is_in_one_list_and_can_be_answered() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let project = repository(&rig).await;
    let home = rig.home.to_str().unwrap().to_owned();
    let keys = toml! { policy = { approvals = "ask", allowed_project_roots = [home] } };
    rig.configure_server("work", keys);
    rig.start().await;
    for method in ["hook.fired", "interaction.request"] {
        tenant.on(method, |_| Answer::Silence);
    }
    let review = |title| {
        let artifacts = json!([{"path": "cart.rs", "role": "spec"}]);
        let order = json!({"title": title, "summary": "It is **done**.", "artifacts": artifacts});
        [fenced("workflow.human_review", order)]
    };
    let claude = &rig.claude;
    claude.reply_once(
        "Paint it",
        [ask_user("Which colour?", &["Red"]), say("Painted")],
    );
    claude.reply_once("Do build", [say("Compiling now"), bash("make node")]);
    claude.reply_once("Lead the work", review("Ship it?"));
    claude.reply_once("Add tests", review("Ship it now?"));

    let node = |id| json!({"nodeId": id, "agent": AGENT, "model": "default", "role": id, "input": "Do build"});
    let lead = json!({"nodeId": "lead", "agent": AGENT, "model": "default"});
    let edges = json!([{"from": "lead", "to": "help"}]);
    let graph = json!({"mode": "graph", "executor": lead, "workers": [node("help")], "communicationGraph": {"edges": edges}});
    for plan in [graph, json!({"mode": "dag", "nodes": [node("build")]})] {
        let params = json!({"project": project, "plan": plan, "input": "Lead the work"});
        tenant.call("workflow.run", params).await;
    }
    let params = json!({"project": project, "agent": AGENT, "model": "default"});
    let session = tenant.call("session.create", params).await["sessionId"].take();
    let params = json!({"sessionId": session, "input": "Paint it"});
    tenant.call("session.send", params).await;
    rig.http("GET", "/api/health").await.send().await.unwrap();
    browse(&mut rig, "waiting.js").await;

    let ran = rig.claude.entries(Kind::Ran);
    let answers = json!({"Which colour?": "Ochre"});
    assert!(ran.iter().any(|call| call.data["answers"] == answers));
    assert_eq!(rig.claude.commands_run(), ["make node"]);
    let prompts = rig.claude.prompts();
    assert!(!prompts.iter().any(|it| it.text.ends_with("Drop this")));
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn outages_failures_and_progress_are_shown_as_they_are() {
    let mut rig = Rig::new();
    repository(&rig).await;
    // The port is this test's own, and nothing listens on it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("ws://{}", closed.local_addr().unwrap());
    rig.configure_server("away", toml! { url = url device_key = "unused" });
    rig.start().await;
    let plan = json!({"steps": [{"index": 0, "description": "Get up"}]});
    let failure = Step::ApiError {
        status: 400,
        message: "No".into(),
    };
    let claude = &rig.claude;
    claude.reply("a banana", [fenced("json", plan)]);
    claude.reply("Trip", [say("STEP FAILED: a banana")]);
    claude.reply("Break", [failure]);
    browse(&mut rig, "truth.js").await;
}
