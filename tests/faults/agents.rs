//! Agents that crash, hang, or cannot work at all.

use std::time::Duration;

use crate::support::prelude::*;
use crate::support::process;

fn crash() -> Step {
    Step::Exit {
        code: 42,
        stderr: "the last words".into(),
    }
}

#[tokio::test]
async fn a_crash_fails_the_turn_with_its_cause_and_the_queue_goes_on() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let crashing = session
        .send([Step::Noise { bytes: 300_000 }, crash()])
        .await;
    let queued = session.send([say("next")]).await;

    let end = crashing.end().await;
    assert_eq!([&end["type"], &end["status"]], ["error", "failed"]);
    let message = text(&end["message"]);
    assert!(
        message.contains("42") && message.contains("the last words"),
        "{message}"
    );
    assert!(message.len() < 20_000);
    assert_eq!(queued.end().await["text"], "next");
    let [before, after] = rig.claude.prompts().try_into().unwrap();
    assert_eq!(before.conversation, after.conversation);
}

#[tokio::test]
async fn a_turn_ends_when_its_agent_exits_although_a_grandchild_holds_the_pipe() {
    let (_rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([Step::Shell { holds_stdout: true }, say("Bye"), crash()])
        .await;
    assert_eq!(turn.end().await["status"], "failed");
    assert_eq!(turn.text(), "Bye");
}

#[tokio::test]
async fn an_agent_that_dies_while_idle_costs_no_turn() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("one")]).await;
    let agent = rig.claude.last_prompt().pid;
    process::signal(agent, Signal::KILL);
    until("the daemon to reap it", || {
        process::inspect(agent, |_| ()).is_none()
    })
    .await;
    assert_eq!(session.run([say("two")]).await["text"], "two");
}

#[tokio::test]
async fn an_agent_that_dies_at_launch_fails_each_turn_without_a_retry_loop() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([crash()]).await;
    rig.claude
        .set_up(|setup| setup.at_launch = vec![mark("launch"), crash()]);
    let end = session.run([say("never")]).await;
    assert!(text(&end["message"]).contains("the last words"), "{end}");
    assert!(rig.claude.marks().len() <= 2);

    rig.claude.set_up(|setup| setup.at_launch.clear());
    assert_eq!(session.run([say("mended")]).await["text"], "mended");
    assert_eq!(
        rig.claude.prompts()[0].conversation,
        rig.claude.last_prompt().conversation
    );
}

#[tokio::test]
async fn an_agent_that_falls_silent_times_out_once_and_is_replaced() {
    let (rig, tenant) = Rig::with_server(toml! { turn_idle_timeout_secs = 2 }).await;
    let session = tenant.session().await;
    let (silent, queued) = (
        session.send([Step::Freeze]).await,
        session.send([say("next")]).await,
    );
    let end = silent.end().await;
    assert_eq!([&end["type"], &end["status"]], ["error", "timeout"]);
    assert_eq!(queued.end().await["text"], "next");
    assert!(!is_alive(rig.claude.reached("frozen").await.pid));
}

#[tokio::test]
async fn neither_slow_output_nor_a_wait_for_a_person_counts_as_silence() {
    let (_rig, tenant) = Rig::with_server(toml! { turn_idle_timeout_secs = 2 }).await;
    let slow = tenant
        .session()
        .await
        .send([Step::Count {
            to: 30,
            gap_ms: 100,
        }])
        .await;
    let asking = tenant.session().await.send([bash("make")]).await;
    let hook = tenant.nth("hook.fired", 0).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    tenant.answer(&hook, json!({}));
    assert_eq!(slow.end().await["status"], "completed");
    assert_eq!(asking.end().await["status"], "completed");
}

#[tokio::test]
async fn an_agent_that_ignores_an_interrupt_is_killed_and_resumed_while_status_still_answers() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let stuck = session.send([Step::IgnoreSigterm, Step::Freeze]).await;
    let frozen = rig.claude.reached("frozen").await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(session.status().await["currentTurnId"], stuck.id);

    assert_eq!(stuck.end().await["status"], "interrupted");
    assert_eq!(session.run([say("back")]).await["text"], "back");
    assert!(!is_alive(frozen.pid));
    assert_eq!(rig.claude.last_prompt().conversation, frozen.conversation);
}

#[tokio::test]
async fn an_agent_that_fills_its_pipes_before_it_reads_a_long_prompt_does_not_deadlock() {
    let (rig, tenant) = Rig::started().await;
    rig.claude
        .set_up(|setup| setup.at_launch = vec![Step::Noise { bytes: 1 << 20 }]);
    let turn = tenant
        .session()
        .await
        .send_text(&"long ".repeat(200_000), json!({}))
        .await;
    assert_eq!(turn.end().await["text"], "ok");
}

#[tokio::test]
async fn a_turn_can_be_interrupted_while_its_prompt_is_stuck_in_the_pipe() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([Step::Deafen]).await;
    let stuck = session.send_text(&"long ".repeat(200_000), json!({})).await;
    rig.claude.reached("deaf").await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(stuck.end().await["status"], "interrupted");
    assert_eq!(session.run([say("back")]).await["text"], "back");
}

#[tokio::test]
async fn a_provider_error_fails_the_turn_once_and_is_not_passed_off_as_a_reply() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session
        .send([Step::ApiError {
            status: 429,
            message: "Out of quota".into(),
        }])
        .await;
    let end = turn.end().await;
    assert_eq!([&end["type"], &end["status"]], ["error", "failed"]);
    assert!(text(&end["message"]).contains("Out of quota"), "{end}");
    assert_eq!(turn.text(), "");

    assert_eq!(session.run([say("paid")]).await["text"], "paid");
    assert_eq!(rig.claude.prompts().len(), 2);
}

#[tokio::test]
async fn a_new_login_gets_a_new_process_in_the_same_conversation() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("before")]).await;
    std::fs::create_dir_all(rig.home.join(".claude")).unwrap();
    std::fs::write(rig.home.join(".claude/.credentials.json"), "{}").unwrap();
    session.run([say("after")]).await;
    session.run([say("again")]).await;
    let [before, after, again] = rig.claude.prompts().try_into().unwrap();
    assert!(before.pid != after.pid && after.pid == again.pid);
    assert_eq!(before.conversation, after.conversation);
}
