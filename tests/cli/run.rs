//! `run`

use std::fs;
use std::process::Stdio;

use crate::shell::{Running, has_line, write};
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
async fn it_works_where_it_is_typed_unless_policy_names_other_roots() {
    let mut rig = Rig::alone().await;
    let (app, bin) = (rig.repository("app").await, rig.root.join("bin"));
    let steps = prompt([write("made", "")]);
    let ran = rig.cli_in(&app, &["run", &steps]).await;
    has_line(&ran.stderr, &[AGENT, "~/src/app"]);
    assert!(app.join("made").exists());
    for (directory, flag) in [
        (&*rig.home, "-y"),
        ("/".as_ref(), "-y"),
        (&app, "--scratch"),
    ] {
        let ran = rig.cli_in(directory, &["run", flag, "hi"]).await;
        has_line(&ran.stderr, &[AGENT, "scratch"]);
    }
    let own = rig.cli_in(&rig.data_dir, &["run", "hi"]).await;
    own.failed(1, "--scratch");

    rig.configure(toml! { [local.policy] allowed_project_roots = ["~/src/app"] });
    rig.cli(&["reload"]).await.ok();
    rig.cli_in(&app, &["run", "hi"]).await.ok();
    rig.cli_in(&bin, &["run", "hi"])
        .await
        .failed(1, "--scratch");
    rig.cli(&["run", "--project", "bin", &steps])
        .await
        .failed(1, "allowed_project_roots");
}

#[tokio::test]
async fn piped_text_joins_the_prompt_and_a_silent_pipe_is_left_out() {
    let rig = Rig::alone().await;
    let review = async |input| rig.cli_with(&["run", "Review", "this"], input).await;
    review("\u{feff}+a line\n").await.ok();
    let heard = rig.claude.last_prompt().text;
    assert!(heard.contains("Review this\n\n+a line"), "{heard}");
    review("\0").await.failed(1, "--attach");
    let endless = "yes | phonond run Review 2>&1; echo $?";
    assert!(rig.shell(&rig.root, endless).await.ends_with("16 MiB\n1\n"));

    let (silent, _open) = std::io::pipe().unwrap();
    let mut command = rig.command(&["run", "Hello"]);
    command.stdin(Stdio::from(silent));
    let ran = Running::start(command).ended().await;
    has_line(&ran.stderr, &["stayed silent"]);
    assert_eq!(ran.ok(), "ok\n");
}

#[tokio::test]
async fn continue_takes_this_directorys_session_and_may_change_its_model() {
    let rig = Rig::alone().await;
    let (one, two) = (rig.repository("one").await, rig.repository("two").await);
    let again = ["run", "-c", "Again"];
    rig.cli_in(&one, &again).await.failed(1, "no open session");
    rig.cli_in(&one, &["run", "Plan the trip"]).await.ok();
    rig.cli_in(&two, &["run", "Pack"]).await.ok();
    rig.cli_in(&one, &again).await.ok();
    let by_title = ["run", "-s", "plan the", "-m", "small", "More"];
    rig.cli(&by_title).await.ok();
    let [first, other, second, third] = &rig.claude.prompts()[..] else {
        panic!("{:?}", rig.claude.prompts());
    };
    assert_ne!(first.conversation, other.conversation);
    assert_eq!(
        [&second.conversation, &third.conversation],
        [&first.conversation; 2]
    );
    assert_eq!(third.model, "small");
    until("one warm agent", || rig.keepers().len() == 1).await;
}

#[tokio::test]
async fn a_file_is_attached_and_read_only_refuses_a_change() {
    let rig = Rig::alone().await;
    fs::write(rig.home.join("my notes.txt"), "milk").unwrap();
    let attach = async |file| rig.cli(&["run", "--attach", file, "Read it"]).await;
    attach("~/my notes.txt").await.ok();
    assert!(rig.claude.last_prompt().text.contains("notes.txt"));
    attach("absent").await.failed(1, "cannot read absent");
    attach("/dev/zero").await.failed(1, "20 MiB");

    let steps = prompt([bash("make")]);
    rig.cli(&["run", "--read-only", "-y", &steps]).await.ok();
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn a_signal_or_a_reader_that_leaves_interrupts_the_turn() {
    let rig = Rig::alone().await;
    for (signal, status) in [
        (Some(Signal::TERM), 143),
        (Some(Signal::HUP), 129),
        (None, 141),
    ] {
        let mut run = rig.spawn(&["run", &prompt([say("Working"), hold("never")])]);
        run.printed("Working").await;
        match signal {
            Some(signal) => run.signal(signal),
            None => run.close_stdout(),
        }
        run.ended().await.failed(status, "");
        rig.last_turn_ends("interrupted").await;
    }
}

#[tokio::test]
async fn a_turn_goes_on_when_it_is_detached_or_under_nohup() {
    let rig = Rig::alone().await;
    let steps = |gate| {
        prompt([
            say("Working"),
            hold(gate),
            bash(gate),
            ask_user("Which?", &["a"]),
        ])
    };
    let session = rig.cli(&["run", "--detach", "--yes", &steps("one")]).await;
    assert!(session.ok().starts_with("ses_"));
    rig.claude.open("one");
    rig.last_turn_ends("completed").await;

    let mut nohup = rig.program("nohup");
    nohup.arg(&rig.binary).arg("--config").arg(&rig.config_file);
    nohup.args(["run", "--yes", &steps("two")]);
    let mut run = Running::start(nohup);
    run.printed("Working").await;
    run.signal(Signal::HUP);
    rig.claude.open("two");
    has_line(&run.ended().await.stderr, &["[completed"]);
    assert_eq!(rig.claude.commands_run(), ["one", "two"]);
}

#[tokio::test]
async fn with_no_terminal_a_question_waits_for_the_answer_command() {
    let rig = Rig::alone().await;
    let run = rig.spawn(&["run", &prompt([ask_user("Walls?", &["Red", "Blue"])])]);
    eventually("the question", async || {
        let shown = rig.cli(&["approvals"]).await.ok();
        shown.contains("2. Blue").then_some(())
    })
    .await;
    rig.cli(&["answer"]).await.failed(1, "1 answer");
    rig.cli(&["answer", "walls", "blue"]).await.ok();
    run.ended().await.ok();
    let answers = &rig.claude.entries(Kind::Ran)[0].data["answers"];
    assert_eq!(*answers, json!({"Walls?": "Blue"}));
}

#[tokio::test]
async fn errors_name_commands_and_come_as_json_on_request() {
    let rig = Rig::alone().await;
    for (flag, help) in [
        ("-a", "`phonond agents`"),
        ("-m", "`phonond agents`"),
        ("-s", "`phonond sessions`"),
    ] {
        rig.cli(&["run", flag, "nosuch", "hi"])
            .await
            .failed(1, help);
    }
    for (flag, status, code) in [
        ("-anosuch", 1, json!("errAgentUnavailable")),
        ("--nosuch", 2, Value::Null),
    ] {
        let ran = rig.cli(&["run", "--json", flag, "hi"]).await;
        let error: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((ran.status.code(), &*ran.stderr), (Some(status), ""));
        assert_eq!([&error["success"], &error["code"]], [&json!(false), &code]);
        assert!(text(&error["error"]).contains("nosuch"));
    }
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
    run.signal(Signal::INT);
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
