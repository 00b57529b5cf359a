//! The adapter for plain commands, with shell scripts as the agents.

use std::fs;

use crate::support::prelude::*;

async fn start(script: &str) -> (Rig, Session) {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let entry = toml! { kind = "command" command = "sh" args = ["-c", script] models = ["small"] };
    rig.configure_agent("plain", entry);
    rig.start().await;
    let params = json!({"agent": "plain", "project": tenant.project("demo").await["projectId"]});
    let session = tenant.session_with(params).await;
    (rig, session)
}

async fn run(session: &Session, input: &str) -> Value {
    session.send_text(input, json!({})).await.end().await
}

#[tokio::test]
async fn the_prompt_goes_to_stdin_and_later_turns_carry_the_history() {
    let (mut rig, session) = start("cat > prompt; printf 'reply-%s' $((6 * 7))").await;
    let prompt = rig.workspace.join("demo/prompt");
    assert_eq!(run(&session, "first $(question)").await["text"], "reply-42");
    assert!(
        fs::read_to_string(&prompt)
            .unwrap()
            .ends_with("first $(question)\n")
    );

    rig.restart().await;
    assert_eq!(
        run(&session, "second question").await["status"],
        "completed"
    );
    let prompt = fs::read_to_string(&prompt).unwrap();
    for part in ["first $(question)", "reply-42", "second question"] {
        assert_eq!(prompt.matches(part).count(), 1, "{part} in {prompt}");
    }
}

#[tokio::test]
async fn output_streams_and_a_character_split_between_writes_stays_whole() {
    let script =
        r"printf 'a\360\237'; until test -e go; do sleep 0.05; done; printf '\246\200b\377'";
    let (rig, session) = start(script).await;
    let turn = session.send_text("hi", json!({})).await;
    until("the first piece", || turn.text() == "a").await;
    fs::write(rig.workspace.join("demo/go"), "").unwrap();
    assert_eq!(turn.end().await["text"], "a🦀b\u{fffd}");
}

#[tokio::test]
async fn a_failing_command_fails_the_turn_with_its_status_and_stderr() {
    let (_rig, session) = start("echo 'out of credit' >&2; exit 3").await;
    let end = run(&session, "hi").await;
    assert_eq!(end["status"], "failed");
    let message = text(&end["message"]);
    assert!(
        message.contains("out of credit") && message.contains('3'),
        "{message}"
    );
}

#[tokio::test]
async fn an_interrupt_ends_the_process_and_the_next_turn_runs() {
    let (_rig, session) =
        start("test -e once && exec echo again; touch once; echo $$; exec sleep 300").await;
    let turn = session.send_text("hi", json!({})).await;
    let pid = until_some("the pid", || turn.text().trim().parse().ok()).await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
    until("the process to end", || !is_alive(pid)).await;
    assert_eq!(run(&session, "hi").await["text"], "again\n");
}

#[tokio::test]
async fn the_command_is_told_the_model() {
    let (_rig, session) = start("printf %s \"$PHONOND_MODEL\"").await;
    assert_eq!(run(&session, "hi").await["text"], "default");
    session
        .call("session.switchModel", json!({"model": "small"}))
        .await;
    assert_eq!(run(&session, "hi").await["text"], "small");
}

#[tokio::test]
async fn a_missing_command_is_listed_as_unavailable() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure_agent(
        "gone",
        toml! { kind = "command" command = "no-such-program" },
    );
    rig.start().await;
    let found = tenant
        .call("discovery.get", json!({"agentId": "gone"}))
        .await;
    assert!(text(&found["agent"]["unavailableReason"]).contains("no-such-program was not found"));
}
