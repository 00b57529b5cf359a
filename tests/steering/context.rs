//! Input that joins a running turn, context that waits for the next, and `agentConfig`.

use crate::support::prelude::*;

fn context(content: &str) -> Value {
    json!([{"role": "user", "content": content}])
}

/// Starts a turn that is held before `rest`, and injects a second input while it is.
async fn inject_before(rig: &Rig, session: &Session, rest: &[Step]) -> (Turn, Turn) {
    let running = session
        .send([&[say("Working. "), hold("gate")], rest].concat())
        .await;
    running.streaming().await;
    let injected = session
        .send_with(
            [mark("heard"), say("Steered.")],
            json!({"whenBusy": "inject"}),
        )
        .await;
    assert_eq!(injected.reply["disposition"], "injected");
    until("the agent to read it", || {
        rig.claude.entries(Kind::Queued).len() == 2
    })
    .await;
    (running, injected)
}

#[tokio::test]
async fn injected_input_joins_the_turn_at_a_tool_boundary_and_ends_after_it() {
    let (rig, tenant) = Rig::started().await;
    let (running, injected) = inject_before(&rig, &tenant.session().await, &[reads(1, 1)]).await;
    rig.claude.open("gate");

    let (joined_end, own_end) = (running.end().await, injected.end().await);
    assert_eq!(joined_end["text"], "Working. Steered.");
    assert_eq!(injected.types(), ["result"]);
    assert_eq!(own_end["status"], "completed");
    assert!(own_end["seq"].as_u64() > joined_end["seq"].as_u64());
    assert_eq!(rig.claude.last_prompt().data["joined"], true);
}

#[tokio::test]
async fn injected_input_shares_the_fate_of_the_turn_that_it_joined() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let (running, injected) = inject_before(
        &rig,
        &session,
        &[reads(1, 1), say("Joined. "), hold("never")],
    )
    .await;
    rig.claude.open("gate");
    until("the tool boundary", || running.text().contains("Joined.")).await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(injected.end().await["status"], "interrupted");
    assert_eq!(rig.claude.prompts().len(), 2);
}

#[tokio::test]
async fn injected_input_that_meets_no_tool_boundary_is_the_next_turn() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let (running, injected) = inject_before(&rig, &session, &[]).await;
    let queued = session.send([mark("queued")]).await;
    rig.claude.open("gate");

    assert_eq!(running.end().await["text"], "Working. ");
    assert_eq!(injected.end().await["text"], "Steered.");
    queued.end().await;
    assert_eq!(rig.claude.marks(), ["heard", "queued"]);
}

#[tokio::test]
async fn injected_input_that_was_not_taken_survives_an_interrupt() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let (running, injected) = inject_before(&rig, &session, &[]).await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(running.end().await["status"], "interrupted");
    assert_eq!(injected.end().await["text"], "Steered.");
    assert_eq!(rig.claude.marks(), ["heard"]);
}

#[tokio::test]
async fn injected_input_that_the_agent_may_have_heard_is_not_repeated_after_a_crash() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let (_, injected) = inject_before(&rig, &session, &[reads(1, 1)]).await;
    rig.kill().await;
    rig.claude.open("gate");
    rig.claude.reached("heard").await;
    rig.start().await;
    assert_eq!(injected.end().await["status"], "completed");
    session.run([mark("after")]).await;
    assert_eq!(rig.claude.marks(), ["heard", "after"]);
}

#[tokio::test]
async fn a_mode_that_the_agent_lacks_needs_a_fallback() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure_agent("echo", toml! { kind = "echo" });
    rig.start().await;
    let session = tenant.session_with(json!({"agent": "echo"})).await;
    let long = "word ".repeat(100);
    let (_, _, turn) = tokio::join!(
        biased;
        session.send_text(&long, json!({})),
        session.refused("errCapabilityUnsupported", "session.send", json!({"input": "hi", "whenBusy": "inject"})),
        session.send_text("hi", json!({"whenBusy": "inject", "fallback": "queue"})),
    );
    assert_eq!(turn.reply["disposition"], "queued");
}

#[tokio::test]
async fn context_is_durable_reaches_the_model_once_and_makes_no_turn() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant
        .session_with(json!({"initialContext": context("fact-one")}))
        .await;
    let reply = session
        .call("session.inject", json!({"context": context("fact-two")}))
        .await;
    assert_eq!(reply["injected"], 1);
    rig.restart().await;

    let running = session.send([say("Working."), hold("gate")]).await;
    running.streaming().await;
    let heard = rig.claude.heard_by(&rig.claude.last_prompt());
    assert!(heard.find("fact-one").unwrap() < heard.find("fact-two").unwrap());
    session
        .call("session.inject", json!({"context": context("fact-three")}))
        .await;
    rig.claude.open("gate");
    session.run([]).await;
    session.run([]).await;

    let heard = rig.claude.heard_by(&rig.claude.last_prompt());
    for fact in ["fact-one", "fact-two", "fact-three"] {
        assert_eq!(heard.matches(fact).count(), 1, "{fact} in {heard}");
    }
    assert_eq!(tenant.read(|record| record.ends.len()), 3);
}

#[tokio::test]
async fn context_outlives_an_agent_that_failed_to_start() {
    let (rig, tenant) = Rig::started().await;
    tenant.call("discovery.list", json!({})).await;
    rig.claude.set_up(|setup| {
        setup.at_launch = vec![Step::Exit {
            code: 1,
            stderr: "broken".into(),
        }]
    });
    let session = tenant
        .session_with(json!({"initialContext": context("fact-one")}))
        .await;
    assert_eq!(session.run([]).await["status"], "failed");
    rig.claude.set_up(|setup| setup.at_launch.clear());
    session.run([]).await;
    assert!(
        rig.claude
            .heard_by(&rig.claude.last_prompt())
            .contains("fact-one")
    );
}

#[tokio::test]
async fn agent_config_narrows_the_directory_and_the_tools_but_never_widens_them() {
    let (rig, tenant) = Rig::started().await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    let project = tenant.project("site").await["projectId"].clone();
    std::fs::create_dir(rig.workspace.join("site/docs")).unwrap();
    std::os::unix::fs::symlink(&rig.home, rig.workspace.join("site/link")).unwrap();
    let params = |config| json!({"project": project, "agent": AGENT, "model": "default", "agentConfig": config});

    let session = tenant
        .session_with(params(json!({"cwd": "docs", "allowedTools": ["Bash"]})))
        .await;
    session
        .run([tool("Write", json!({"file_path": "a.txt"})), bash("make")])
        .await;
    let [ran] = rig.claude.entries(Kind::Ran).try_into().unwrap();
    assert_eq!(
        rig.claude.launch_of(&ran).text,
        rig.workspace.join("site/docs").to_str().unwrap()
    );
    assert_eq!(
        tenant.received("hook.fired").pop().unwrap()["payload"]["command"],
        "make"
    );

    for outside in ["..", "link", rig.home.to_str().unwrap()] {
        tenant
            .refused(
                "errPolicyDenied",
                "session.create",
                params(json!({"cwd": outside})),
            )
            .await;
    }
}
