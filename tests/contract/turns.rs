//! A turn from start to end, and the ways to change its course.

use crate::bench::{Bench, completed, events_of, unique};
use crate::dialect;
use crate::real::model::{INPUT_TOKENS, OUTPUT_TOKENS};
use crate::real::{Gate, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    discovery_gives_the_version_and_models,
    text_streams_before_the_model_has_finished: "streaming",
    a_tool_call_is_run_and_reported,
    a_provider_error_fails_only_its_turn,
    a_prompt_that_looks_like_a_command_reaches_the_model,
    an_interrupt_stops_the_text_and_the_session_goes_on: "interrupt",
    an_interrupt_stops_a_running_command: "interrupt",
    an_interrupt_right_after_the_send_ends_the_turn: "interrupt",
    an_injected_input_joins_the_running_turn: "injectMidTurn",
    an_injected_input_outlives_an_interrupt: "injectMidTurn",
    a_model_switch_holds_from_the_next_turn: "modelSwitch",
];

const OPENING: &str = "Here is the start of a long answer, ";

async fn discovery_gives_the_version_and_models(bench: &mut Bench) {
    let agent = &bench.descriptor;
    assert!(text(&agent["version"]).contains('.'), "{agent}");
    let models = agent["models"].as_array().unwrap();
    let other = bench.agent.setup.other_model;
    assert!(models.iter().any(|model| model["id"] == other), "{agent}");
    let name = |model: &Value| text(model.get("displayName").unwrap_or(&model["id"]));
    let names: std::collections::BTreeSet<_> = models.iter().map(name).collect();
    assert_eq!(names.len(), models.len(), "{agent}");
    assert_eq!(bench.agent.model.requests().len(), 0, "a probe cost tokens");
}

async fn text_streams_before_the_model_has_finished(bench: &mut Bench) {
    let (chat, gate) = (bench.chat().await, Gate::default());
    let answer = "Streams arrive in order, with naïve café 🦀 intact.";
    let script = bench.script([Reply::say(answer)
        .after_thinking("Pondering.")
        .held_by(&gate)]);
    let turn = chat.play(&script).await;
    if dialect::streams_text_after_thinking(bench.agent.cli) {
        until("the first text", || turn.text().contains("Streams")).await;
    } else {
        chat.event_where(|event| event["type"] == "thinking").await;
    }
    assert_eq!(turn.ended(), None);
    gate.open();

    let end = completed(&turn).await;
    assert_eq!(
        (text(&end["text"]), turn.text()),
        (answer.into(), answer.into())
    );
    let thinking = events_of(&turn, "thinking");
    let thinking: String = thinking.iter().map(|event| text(&event["text"])).collect();
    assert_eq!(thinking, "Pondering.");

    // A second turn shows a running total that is passed off as the turn's own.
    let second = chat.play(&bench.script([Reply::say("Again.")])).await;
    for end in [end, completed(&second).await] {
        assert_eq!(end["usage"]["inputTokens"], INPUT_TOKENS, "{end}");
        assert_eq!(end["usage"]["outputTokens"], OUTPUT_TOKENS, "{end}");
    }
    let context = eventually("context use in the status", async || {
        Some(chat.status().await["context"].take()).filter(|use_| use_["usedTokens"].is_u64())
    })
    .await;
    let used = context["usedTokens"].as_u64();
    assert!(
        Some(0) < used && used < context["contextWindow"].as_u64(),
        "{context}"
    );
}

async fn a_tool_call_is_run_and_reported(bench: &mut Bench) {
    let chat = bench.chat().await;
    std::fs::write(chat.directory.join("note"), "written-in-the-project").unwrap();
    let call = bench.agent.shell("cat note").after_saying("Looking.");
    let script = bench.script([call, Reply::say("Found it.")]);
    let turn = chat.play(&script).await;
    assert_eq!(completed(&turn).await["text"], "Looking.\n\nFound it.");
    assert!(script.last_request().mentions("written-in-the-project"));

    let (calls, results) = (
        events_of(&turn, "tool_call"),
        events_of(&turn, "tool_result"),
    );
    let ([call], [result]) = (&calls[..], &results[..]) else {
        panic!("expected one call and one result");
    };
    assert!(call["args"].to_string().contains("cat note"), "{call}");
    assert!(
        result["output"]
            .to_string()
            .contains("written-in-the-project"),
        "{result}"
    );
    assert_eq!(result["ok"], true);
    assert_eq!(result["toolName"], call["toolName"]);
    assert_eq!(result["toolCallId"], call["toolCallId"]);
}

async fn a_provider_error_fails_only_its_turn(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([Reply::fail(400, "the provider says no")]);
    let end = chat.play(&script).await.end().await;
    assert_eq!(
        (&end["type"], &end["status"]),
        (&json!("error"), &json!("failed"))
    );
    assert!(!text(&end["message"]).is_empty());
    bench.next_request(&chat).await;
}

async fn a_prompt_that_looks_like_a_command_reaches_the_model(bench: &mut Bench) {
    let chat = bench.chat().await;
    let request = bench.tell(&chat, "/compact is what?", "A command.").await;
    assert!(request.mentions("/compact is what?"));
}

async fn an_interrupt_stops_the_text_and_the_session_goes_on(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    bench.tell(&chat, &fact, "Noted.").await;
    let script = bench.script([Reply::say(OPENING).held_by(&Gate::default())]);
    let turn = chat.play(&script).await;
    until("the first text", || !turn.text().is_empty()).await;
    chat.call("session.interrupt", json!({})).await;
    let end = turn.end().await;
    assert_eq!(end["status"], "interrupted");
    assert_eq!(end["text"], turn.text());
    assert!(bench.next_request(&chat).await.mentions(&fact));
}

async fn an_interrupt_stops_a_running_command(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([bench.agent.shell("flock held sleep 300")]);
    let turn = chat.play(&script).await;
    until("the command to start", || chat.is_locked("held")).await;
    chat.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
    until("the command to end", || !chat.is_locked("held")).await;
    bench.next_request(&chat).await;
}

async fn an_interrupt_right_after_the_send_ends_the_turn(bench: &mut Bench) {
    let chat = bench.chat().await;
    for _process in ["starting", "warm"] {
        let script = bench.script([Reply::say(OPENING).held_by(&Gate::default())]);
        let turn = chat.play(&script).await;
        chat.call("session.interrupt", json!({})).await;
        assert_eq!(turn.end().await["status"], "interrupted");
        bench.next_request(&chat).await;
    }
}

async fn an_injected_input_joins_the_running_turn(bench: &mut Bench) {
    let (chat, fact, gate) = (bench.chat().await, unique("fact"), Gate::default());
    // Nothing shows when the input has reached the CLI, so the tool gives it time.
    let call = bench.agent.shell("sleep 2").after_saying(OPENING);
    let script = bench.script([call.held_by(&gate), Reply::say("Both done.")]);
    let turn = chat.play(&script).await;
    until("the first text", || !turn.text().is_empty()).await;
    let joined = chat.send_text(&fact, json!({"whenBusy": "inject"})).await;
    assert_eq!(joined.reply["disposition"], "injected");
    gate.open();

    let (first, second) = (completed(&turn).await, completed(&joined).await);
    assert!(first["seq"].as_u64() < second["seq"].as_u64());
    assert_eq!(joined.types(), ["result"]);
    assert!(script.last_request().mentions(&fact));
}

async fn an_injected_input_outlives_an_interrupt(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([Reply::say(OPENING).held_by(&Gate::default())]);
    let turn = chat.play(&script).await;
    until("the first text", || !turn.text().is_empty()).await;
    let late = bench.script([Reply::say("My own turn."), Reply::say("Once too often.")]);
    let input = format!("Also: {late}");
    let injected = chat.send_text(&input, json!({"whenBusy": "inject"})).await;
    chat.call("session.interrupt", json!({})).await;

    assert_eq!(turn.end().await["status"], "interrupted");
    assert_eq!(completed(&injected).await["text"], "My own turn.");
    bench.next_request(&chat).await;
    assert_eq!(late.requests().len(), 1);
}

async fn a_model_switch_holds_from_the_next_turn(bench: &mut Bench) {
    let (chat, setup) = (bench.chat().await, &bench.agent.setup);
    let before = bench.next_request(&chat).await.model;
    assert!(!before.contains(setup.other_model_upstream), "{before}");

    let switch = |model| chat.call("session.switchModel", json!({"model": model}));
    switch(setup.other_model).await;
    let after = bench.next_request(&chat).await.model;
    assert!(after.contains(setup.other_model_upstream), "{after}");

    bench.kill_daemon_and_keepers().await;
    assert_eq!(bench.next_request(&chat).await.model, after);
    switch("default").await;
    assert_eq!(bench.next_request(&chat).await.model, before);
}
