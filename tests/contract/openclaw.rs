//! Scenarios for OpenClaw only.

use std::time::Duration;

use crate::bench::{Bench, Chat, completed, events_of, unique};
use crate::real::setup::openclaw::Gateway;
use crate::real::{Gate, Reply, Script};
use crate::scenario::Scenario;
use crate::support::prelude::*;
use crate::usage::a_rejected_key_is_told_as_such;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_cron_job_arrives_as_an_unsolicited_turn: "proactiveOutput",
    a_cron_job_that_ran_elsewhere_delivers_its_result: "proactiveOutput",
    a_heartbeat_arrives_as_an_unsolicited_turn: "proactiveOutput",
    a_send_waits_for_a_running_cron_job: "proactiveOutput",
    a_restarted_daemon_hears_cron_jobs_unasked: "proactiveOutput",
    a_killed_daemons_run_and_injected_input_are_aborted,
    an_interrupt_sends_injected_input_again_only_if_it_was_not_seen,
    a_restarted_gateway_fails_the_turn_and_keeps_the_session,
    each_of_the_gateways_agents_is_listed,
    a_rejected_key_is_told_as_such,
];

fn gateway(bench: &Bench) -> &Gateway {
    bench.agent.gateway.as_ref().unwrap()
}

/// A session that has had a turn, and the Gateway's key for it.
async fn known_chat(bench: &mut Bench) -> (Chat, String) {
    let chat = bench.chat().await;
    bench.next_request(&chat).await;
    let listed = gateway(bench).call("sessions.list", json!({})).await;
    let mut sessions = listed["sessions"].as_array().unwrap().iter();
    let ours = sessions.find(|session| session["spawnedCwd"] == json!(chat.directory));
    let key = text(&ours.expect("the Gateway lists the session")["key"]);
    (chat, key)
}

/// Adds a job that is due in a second.
async fn schedule(bench: &Bench, script: &Script, mut job: Value) {
    let soon = jiff::Timestamp::now() + Duration::from_secs(1);
    job["name"] = json!(unique("job"));
    job["schedule"] = json!({"kind": "at", "at": soon});
    job["payload"] = json!({"kind": "agentTurn", "message": format!("Report: {script}")});
    gateway(bench).call("cron.add", job).await;
}

fn in_session(key: &str) -> Value {
    json!({"sessionTarget": format!("session:{key}"), "delivery": {"mode": "none"}})
}

async fn unsolicited(chat: &Chat) -> Turn {
    let first = chat.event_where(|event| event["origin"] == "unsolicited");
    chat.turn(first.await)
}

async fn expect_unsolicited(chat: &Chat, source: &str, words: &str) -> Turn {
    let turn = unsolicited(chat).await;
    let end = completed(&turn).await;
    assert_eq!([&end["source"], &end["text"]], [source, words]);
    turn
}

async fn a_cron_job_arrives_as_an_unsolicited_turn(bench: &mut Bench) {
    let (chat, key) = known_chat(bench).await;
    let script = bench.script([
        bench.agent.shell("echo checked"),
        Reply::say("All is well."),
    ]);
    schedule(bench, &script, in_session(&key)).await;
    let turn = expect_unsolicited(&chat, "cron", "All is well.").await;
    assert_eq!(events_of(&turn, "tool_result")[0]["toolName"], "exec");
    bench.next_request(&chat).await;
    assert_eq!(
        chat.events()
            .iter()
            .filter(|it| it["final"] == true)
            .count(),
        3
    );
}

async fn a_cron_job_that_ran_elsewhere_delivers_its_result(bench: &mut Bench) {
    let (chat, key) = known_chat(bench).await;
    let script = bench.script([Reply::say("From afar.")]);
    let job = json!({"sessionTarget": "current", "sessionKey": key});
    schedule(bench, &script, job).await;
    expect_unsolicited(&chat, "cron", "From afar.").await;
}

async fn a_heartbeat_arrives_as_an_unsolicited_turn(bench: &mut Bench) {
    let (chat, key) = known_chat(bench).await;
    let script = bench.script([Reply::say("Awake.")]);
    let wake = json!({"mode": "now", "sessionKey": key, "text": script.to_string()});
    gateway(bench).call("wake", wake).await;
    expect_unsolicited(&chat, "heartbeat", "Awake.").await;
}

/// The job shows nothing until the gate opens, so the send meets a session that looks idle.
async fn a_send_waits_for_a_running_cron_job(bench: &mut Bench) {
    let ((chat, key), gate) = (known_chat(bench).await, Gate::default());
    let silent = bench.agent.shell("true").held_by(&gate);
    let job = bench.script([silent, Reply::say("The job's words.")]);
    schedule(bench, &job, in_session(&key)).await;
    until("the job to start", || !job.requests().is_empty()).await;
    let turn = chat.play(&bench.script([Reply::say("My words.")])).await;
    eventually("the Gateway to have the message", async || {
        let history = gateway(bench).call("chat.history", json!({"sessionKey": key}));
        history.await.to_string().contains("Please:").then_some(())
    })
    .await;
    gate.open();
    expect_unsolicited(&chat, "cron", "The job's words.").await;
    let end = completed(&turn).await;
    assert_eq!(
        (&end["text"], &end["origin"]),
        (&json!("My words."), &Value::Null)
    );
}

async fn a_restarted_daemon_hears_cron_jobs_unasked(bench: &mut Bench) {
    let (chat, key) = known_chat(bench).await;
    bench.rig.restart().await;
    eventually("the session to be attached", async || {
        (chat.status().await["status"] == "idle").then_some(())
    })
    .await;
    let script = bench.script([Reply::say("Still here.")]);
    schedule(bench, &script, in_session(&key)).await;
    expect_unsolicited(&chat, "cron", "Still here.").await;
}

/// Starts a long command, and injects a script's cue. Returns once the Gateway has queued that.
async fn inject_behind_a_command(bench: &mut Bench) -> (Chat, Turn, Turn, Script) {
    let (chat, key) = known_chat(bench).await;
    let turn = chat
        .play(&bench.script([bench.agent.shell("flock held sleep 300")]))
        .await;
    until("the command to start", || chat.is_locked("held")).await;
    let late = bench.script([Reply::say("My own turn.")]);
    let injected = chat
        .send_text(&late.to_string(), json!({"whenBusy": "inject"}))
        .await;
    eventually("the Gateway to queue the input", async || {
        let history = gateway(bench).call("chat.history", json!({"sessionKey": key}));
        (history.await["pendingInputs"]["total"] == 1).then_some(())
    })
    .await;
    (chat, turn, injected, late)
}

async fn a_killed_daemons_run_and_injected_input_are_aborted(bench: &mut Bench) {
    let (chat, turn, injected, late) = inject_behind_a_command(bench).await;
    bench.rig.restart().await;
    assert_eq!(turn.end().await["status"], "failed");
    assert_eq!(injected.end().await["status"], "failed");
    until("the command to end", || !chat.is_locked("held")).await;
    assert!(!bench.next_request(&chat).await.mentions(&late.to_string()));
    assert!(chat.events().iter().all(|it| it["origin"] != "unsolicited"));
}

async fn an_interrupt_sends_injected_input_again_only_if_it_was_not_seen(bench: &mut Bench) {
    let (chat, _, injected, _) = inject_behind_a_command(bench).await;
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(completed(&injected).await["text"], "My own turn.");

    let turn = chat
        .play(&bench.script([bench.agent.shell("sleep 3")]))
        .await;
    until("the call", || !events_of(&turn, "tool_call").is_empty()).await;
    let seen = bench.script([Reply::say("Seen, ").held_by(&Gate::default())]);
    let injected = chat
        .send_text(&seen.to_string(), json!({"whenBusy": "inject"}))
        .await;
    until("the model to see it", || !seen.requests().is_empty()).await;
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(injected.end().await["status"], "interrupted");
}

async fn a_restarted_gateway_fails_the_turn_and_keeps_the_session(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    bench.tell(&chat, &fact, "Noted.").await;
    let script = bench.script([Reply::say("Here it comes, ").held_by(&Gate::default())]);
    let turn = chat.play(&script).await;
    until("the first text", || !turn.text().is_empty()).await;
    bench.agent.gateway = None;
    assert_eq!(turn.end().await["status"], "failed");
    let refused = chat.send_text("Anybody?", json!({})).await.end().await;
    assert!(
        text(&refused["message"]).contains("openclaw gateway"),
        "{refused}"
    );

    bench.agent.gateway = Some(Gateway::start(bench.agent.home(), bench.agent.env()).await);
    // A Gateway that was killed takes far longer to recover than the usual waits allow, and may
    // meanwhile fail a turn on the lock of its own database.
    let recovered = async {
        loop {
            let script = bench.script([Reply::say("Back.")]);
            let turn = chat.play(&script).await;
            while turn.ended().is_none() {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            if !turn.end().await.to_string().contains("ContentionError") {
                break (script, turn);
            }
        }
    };
    let (script, turn) = tokio::time::timeout(Duration::from_mins(8), recovered)
        .await
        .unwrap();
    assert_eq!(completed(&turn).await["text"], "Back.");
    assert!(script.last_request().mentions(&fact));
}

async fn each_of_the_gateways_agents_is_listed(bench: &mut Bench) {
    let agent = json!({"name": "other", "workspace": bench.agent.home().join("other")});
    gateway(bench).call("agents.create", agent).await;
    let params = json!({"agentId": "openclaw:other"});
    eventually("discovery to find it", async || {
        bench
            .tenant
            .try_call("discovery.get", params.clone())
            .await
            .ok()
    })
    .await;
    let usual = std::mem::replace(&mut bench.agent.setup.id, "openclaw:other");
    let (_, key) = known_chat(bench).await;
    bench.agent.setup.id = usual;
    assert!(key.starts_with("agent:other:"), "{key}");
}
