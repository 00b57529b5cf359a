//! `run`

use crate::shell::has_line;
use crate::support::prelude::*;

#[tokio::test]
async fn the_reply_is_on_stdout_and_the_session_can_go_on() {
    let rig = Rig::alone().await;
    let steps = prompt([think("hmm"), bash("make"), say("Built.")]);
    let first = rig.cli(&["run", "--yes", &steps]).await;
    has_line(&first.stderr, &["Bash make"]);
    let session = first
        .stderr
        .split_whitespace()
        .find(|word| word.starts_with("ses_"));
    let session = session.unwrap().to_owned();
    assert_eq!(first.ok(), "Built.\n");
    assert_eq!(rig.claude.commands_run(), ["make"]);

    let again = rig
        .cli_with(
            &["run", "--session", &session, "--json"],
            &prompt([say("Again.")]),
        )
        .await;
    let entries = again.ok();
    assert!(!entries.contains("Built."), "{entries}");
    let last: Value = serde_json::from_str(entries.lines().last().unwrap()).unwrap();
    assert_eq!([&last["sessionId"], &last["text"]], [&session, "Again."]);
}

#[tokio::test]
async fn it_works_in_the_current_directory_only_where_policy_allows() {
    let rig = Rig::alone().await;
    let project = rig.workspace.join("shop");
    std::fs::create_dir(&project).unwrap();
    let steps = prompt([say("hi")]);
    let mut inside = rig.command(&["run", &steps]);
    inside.current_dir(&project);
    has_line(
        &Output::of(inside, "").await.stderr,
        &[AGENT, project.to_str().unwrap()],
    );
    has_line(&rig.cli(&["run", &steps]).await.stderr, &[AGENT, "scratch"]);
    rig.cli(&["run", "--project", "bin", &steps])
        .await
        .failed(1, "allowed_project_roots");
}

#[tokio::test]
async fn a_denied_call_is_exit_status_3() {
    let rig = Rig::alone().await;
    let run = rig.spawn(&["run", &prompt([bash("make")])]);
    let approval = text(&rig.waiting_approval().await["approvalId"]);
    rig.cli(&["deny", &approval]).await.ok();
    run.ended()
        .await
        .failed(3, &format!("phonond approve {approval}"));
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn ctrl_c_interrupts_the_turn() {
    let rig = Rig::alone().await;
    let mut run = rig.spawn(&["run", &prompt([say("Working"), hold("never")])]);
    run.printed("Working").await;
    run.press_ctrl_c();
    run.ended().await.failed(130, "[interrupted");
    assert_eq!(
        rig.cli(&["status", "--json"]).await.json()["runningTurns"],
        json!([])
    );
}

#[tokio::test]
async fn a_timeout_a_failure_and_bad_input_have_their_exit_status() {
    let mut rig = Rig::new();
    rig.configure(toml! { turn_idle_timeout_secs = 1 });
    rig.configure_agent("broken", toml! { kind = "command" command = "false" });
    rig.start().await;
    rig.answering().await;
    rig.cli(&["run", "-a", AGENT, &prompt([hold("never")])])
        .await
        .failed(124, "[timeout");
    rig.cli(&["run", "-a", "broken", "hi"])
        .await
        .failed(1, "[failed");
    rig.cli(&["run", "-a", "nobody", "hi"])
        .await
        .failed(1, "no agent nobody");
    rig.cli(&["run"]).await.failed(1, "give a prompt");
}

#[tokio::test]
async fn a_daemon_that_dies_is_no_success() {
    let mut rig = Rig::alone().await;
    let mut run = rig.spawn(&["run", &prompt([say("Working"), hold("never")])]);
    run.printed("Working").await;
    rig.kill().await;
    let output = run.ended().await;
    assert!(
        !output.status.success() && output.stderr.contains("daemon"),
        "{output:?}"
    );
}
