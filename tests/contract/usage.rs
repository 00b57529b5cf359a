//! What a turn used and cost, and the ways in which a provider refuses one.

use std::time::UNIX_EPOCH;

use crate::bench::{Bench, completed, unique};
use crate::real::model::INPUT_TOKENS;
use crate::real::{Cli, Gate, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;
use crate::support::process;

pub const SCENARIOS: &[Scenario] = scenarios![
    cached_tokens_are_a_part_of_the_input,
    the_cost_is_that_of_the_turn_alone: "cost",
    a_failed_turn_has_the_cost_of_its_earlier_requests: "cost",
    a_killed_agent_leaves_the_usage_that_it_had_told if counts_each_request,
    quota_windows_are_kept_and_a_limit_can_be_waited_out: "quota",
    a_rejected_key_is_told_as_such if keeps_a_rejected_key,
    a_full_context_is_told_as_such if gives_up_on_a_full_context,
];

/// OpenClaw turns the key off for a minute, so there this scenario comes last.
fn keeps_a_rejected_key(cli: Cli) -> bool {
    cli != Cli::OpenClaw
}

fn counts_each_request(cli: Cli) -> bool {
    matches!(cli, Cli::ClaudeCode | Cli::Codex)
}

/// The others compact and try again for as long as the scripted model refuses.
fn gives_up_on_a_full_context(cli: Cli) -> bool {
    matches!(cli, Cli::ClaudeCode | Cli::Codex | Cli::Gemini)
}

fn cost(end: &Value) -> f64 {
    let cost = end["usage"]["costUsd"].as_f64();
    cost.unwrap_or_else(|| panic!("no cost in {end}"))
}

async fn cached_tokens_are_a_part_of_the_input(bench: &mut Bench) {
    let chat = bench.chat().await;
    for _ in 0..2 {
        let script = bench.script([Reply::say("Again.").with_cached(300)]);
        let usage = completed(&chat.play(&script).await).await["usage"].take();
        assert_eq!(usage["inputTokens"], INPUT_TOKENS, "{usage}");
        assert_eq!(usage["cachedInputTokens"], 300, "{usage}");
        assert_eq!(usage.get("costUsd").is_some(), bench.advertises("cost"));
    }
}

async fn the_cost_is_that_of_the_turn_alone(bench: &mut Bench) {
    let (chat, mut costs) = (bench.chat().await, Vec::new());
    for is_relaunched in [false, false, true] {
        if is_relaunched {
            // A clean stop, after which an agent restores its running total.
            bench
                .owner(
                    "POST",
                    &format!("/api/sessions/{}/handoff", chat.id),
                    json!({}),
                )
                .await;
        }
        costs.push(cost(
            &completed(&chat.play(&bench.script([Reply::say("One.")])).await).await,
        ));
    }
    assert!(
        costs
            .iter()
            .all(|it| *it > 0.0 && (it - costs[0]).abs() < 1e-9),
        "{costs:?}"
    );
}

async fn a_failed_turn_has_the_cost_of_its_earlier_requests(bench: &mut Bench) {
    let chat = bench.chat().await;
    let script = bench.script([bench.agent.shell("true"), Reply::fail(400, "no")]);
    let end = chat.play(&script).await.end().await;
    assert_eq!(end["status"], "failed");
    assert_eq!(
        (&end["usage"]["inputTokens"], end.get("reason")),
        (&json!(INPUT_TOKENS), None)
    );
    assert!(cost(&end) > 0.0);
}

async fn a_killed_agent_leaves_the_usage_that_it_had_told(bench: &mut Bench) {
    let chat = bench.chat().await;
    let held = Reply::say("Half way ").held_by(&Gate::default());
    let turn = chat
        .play(&bench.script([bench.agent.shell("true"), held]))
        .await;
    until("the text", || !turn.text().is_empty()).await;
    for keeper in bench.rig.keepers() {
        process::signal(keeper, Signal::KILL);
    }
    let end = turn.end().await;
    assert_eq!(end["status"], "failed");
    assert!(
        end["usage"]["inputTokens"].as_u64() >= Some(INPUT_TOKENS),
        "{end}"
    );
}

/// Claude Code reads the quota's headers only on a subscription.
async fn use_subscription(bench: &mut Bench, is_on: bool) {
    if bench.agent.cli == Cli::ClaudeCode {
        let value = |is_set| {
            if is_set {
                "dummy".into()
            } else {
                String::new()
            }
        };
        let variables = [
            ("CLAUDE_CODE_OAUTH_TOKEN", value(is_on)),
            ("ANTHROPIC_API_KEY", value(!is_on)),
        ];
        bench.agent.setup.env.extend(variables);
        bench.agent.join(&mut bench.rig);
        bench.rig.restart().await;
    }
}

async fn quota_windows_are_kept_and_a_limit_can_be_waited_out(bench: &mut Bench) {
    use_subscription(bench, true).await;
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs();
    let seconds = |time: &Value| text(time).parse::<jiff::Timestamp>().unwrap().as_second() as u64;
    let (chat, later) = (bench.chat().await, now() + 3600);
    let script = bench.script([Reply::say("Fine.").with_quota(25, later)]);
    completed(&chat.play(&script).await).await;
    let window = eventually("a quota", async || {
        let usage = chat.tenant.call("usage.get", json!({})).await;
        usage["quotas"][0]["windows"].get(0).cloned()
    })
    .await;
    assert_eq!(
        (&window["minutes"], window["usedPercent"].as_f64()),
        (&json!(300), Some(25.0))
    );
    assert_eq!(seconds(&window["resetsAt"]), later);

    let end = chat
        .play(&bench.script([Reply::out_of_quota(later)]))
        .await
        .end()
        .await;
    assert_eq!([&end["type"], &end["reason"]], ["error", "quota"], "{end}");
    assert_eq!(seconds(&end["resetsAt"]), later);

    let (chat, task) = (
        bench.chat_with(json!({"whenLimited": "wait"})).await,
        unique("task"),
    );
    bench.next_request(&chat).await;
    let soon = now() + 5;
    let script = bench.script([Reply::out_of_quota(soon), Reply::say("Back.")]);
    let turn = chat.send_text(&format!("{task} {script}"), json!({})).await;
    assert_eq!(completed(&turn).await["text"], "Back.");
    assert!(now() >= soon);
    assert_eq!(
        script
            .last_request()
            .body
            .to_string()
            .matches(&task)
            .count(),
        1
    );
    use_subscription(bench, false).await;
}

pub async fn a_rejected_key_is_told_as_such(bench: &mut Bench) {
    let chat = bench.chat().await;
    let end = chat
        .play(&bench.script([Reply::fail(401, "Invalid API key")]))
        .await
        .end()
        .await;
    assert_eq!([&end["type"], &end["reason"]], ["error", "login"], "{end}");
}

async fn a_full_context_is_told_as_such(bench: &mut Bench) {
    let chat = bench.chat().await;
    let end = chat
        .play(&bench.script([Reply::context_too_long()]))
        .await
        .end()
        .await;
    assert_eq!(
        [&end["type"], &end["reason"]],
        ["error", "context"],
        "{end}"
    );
}
