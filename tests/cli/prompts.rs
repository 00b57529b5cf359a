//! What `run` asks at a terminal.

use std::fs;

use crate::shell::has_line;
use crate::support::prelude::*;
use crate::terminal::Terminal;

const APPROVAL: &str = "and a reason: ";
const QUESTION: &str = "Enter skips): ";

async fn run(rig: &Rig, steps: impl Into<Vec<Step>>) -> Terminal {
    Terminal::start(rig.command(&["run", &prompt(steps)]), None).await
}

#[tokio::test]
async fn yes_runs_a_call_and_no_passes_its_reason_on() {
    let rig = Rig::alone().await;
    let mut terminal = run(&rig, [bash("make"), bash("make clean")]).await;
    has_line(&terminal.answer(APPROVAL, "Y").await, &["Allow Bash make?"]);
    terminal.answer(APPROVAL, "yes, but gently").await;
    let again = terminal.answer(APPROVAL, "no, keep the build").await;
    has_line(&again, &["none of the choices"]);
    has_line(&terminal.exits(3).await, &["[aborted", "keep the build"]);
    assert_eq!(rig.claude.commands_run(), ["make"]);

    rig.cli(&["run", "-c", "Go on"]).await.ok();
    let heard = rig.claude.heard_by(&rig.claude.last_prompt());
    assert!(heard.contains("keep the build"), "{heard}");
}

#[tokio::test]
async fn enter_ctrl_d_and_keys_pressed_beforehand_approve_nothing() {
    let rig = Rig::alone().await;
    for (gate, keys) in [("first", "\n"), ("second", "\x04")] {
        let mut terminal = run(&rig, [say("Working"), hold(gate), bash("make")]).await;
        terminal.answer("Working", "y").await;
        terminal.shows("y\r\n").await;
        rig.claude.open(gate);
        terminal.shows(APPROVAL).await;
        terminal.press(keys);
        terminal.exits(3).await;
    }
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn always_makes_a_rule_that_holds_until_it_is_revoked() {
    let rig = Rig::alone().await;
    let mut terminal = run(&rig, [bash("cargo test")]).await;
    let asked = terminal.answer(APPROVAL, "a").await;
    has_line(&asked, &["\"always\" allows", "cargo test"]);
    terminal.exits(0).await;
    run(&rig, [bash("cargo test")]).await.exits(0).await;
    has_line(&rig.cli(&["rules"]).await.ok(), &["any", "cargo test"]);

    rig.cli(&["rules", "revoke", "cargo test"]).await.ok();
    let mut terminal = run(&rig, [bash("cargo test"), bash("cargo test")]).await;
    terminal.answer(APPROVAL, "s").await;
    terminal.exits(0).await;
    has_line(&rig.cli(&["rules"]).await.ok(), &["ses_", "cargo test"]);
    assert_eq!(rig.claude.commands_run().len(), 4);
}

#[tokio::test]
async fn an_edit_shows_its_diff_and_is_asked_about_though_input_is_piped() {
    let rig = Rig::alone().await;
    let file = rig.root.join("app.py");
    fs::write(&file, "limit = 1\n").unwrap();
    let edit = json!({"file_path": file, "old_string": "1", "new_string": "2"});
    let command = rig.command(&["run", &prompt([tool("Edit", edit)])]);
    let mut terminal = Terminal::start(command, Some("y\n")).await;
    let asked = terminal.shows(APPROVAL).await;
    assert!(asked.contains("-limit = 1\r\n+limit = 2"), "{asked}");
    has_line(&rig.cli(&["approvals"]).await.ok(), &["+limit = 2"]);
    terminal.press("y\n");
    terminal.exits(0).await;
    assert_eq!(rig.claude.entries(Kind::Ran)[0].text, "Edit");
}

#[tokio::test]
async fn a_question_takes_a_number_or_ones_own_words_or_no_answer() {
    let rig = Rig::alone().await;
    let which = |text| ask_user(text, &["Red", "Blue"]);
    let mut terminal = run(&rig, [which("Walls?"), which("Door?"), which("Roof?")]).await;
    has_line(&terminal.answer(QUESTION, "2").await, &["2. Blue"]);
    terminal.answer(QUESTION, "pale green").await;
    terminal.answer(QUESTION, "").await;
    terminal.exits(0).await;
    let answered = rig.claude.entries(Kind::Ran).into_iter();
    let answers: Vec<_> = answered.map(|call| call.data["answers"].clone()).collect();
    assert_eq!(
        answers,
        [json!({"Walls?": "Blue"}), json!({"Door?": "pale green"})]
    );
}

#[tokio::test]
async fn a_prompt_gives_way_to_an_answer_from_elsewhere_and_outlasts_a_crash() {
    let mut rig = Rig::alone().await;
    let mut terminal = run(&rig, [bash("make"), bash("make install")]).await;
    terminal.shows(APPROVAL).await;
    let first = text(&rig.waiting_approval().await["approvalId"]);
    rig.cli(&["approve", &first]).await.ok();
    terminal.shows("Allow Bash make install?").await;
    rig.kill().await;
    terminal.answer(APPROVAL, "y").await;
    rig.start().await;
    terminal.exits(0).await;
    assert_eq!(rig.claude.commands_run(), ["make", "make install"]);
}

#[tokio::test]
async fn ctrl_c_at_a_prompt_and_a_closed_window_interrupt_the_turn() {
    let rig = Rig::alone().await;
    let mut terminal = run(&rig, [bash("make")]).await;
    terminal.shows(APPROVAL).await;
    terminal.press("\x03");
    has_line(&terminal.exits(130).await, &["[interrupted"]);

    let mut terminal = run(&rig, [say("Working"), hold("never")]).await;
    terminal.shows("Working").await;
    assert_ne!(terminal.close().await, Some(0));
    rig.last_turn_ends("interrupted").await;
    assert!(rig.claude.commands_run().is_empty());
}
