//! Cost, its daily cap, and waiting for a provider's quota.

use jiff::Timestamp;

use crate::client::each;
use crate::support::prelude::*;

fn spend(cost_usd: f64) -> Step {
    Step::Spend {
        cost_usd,
        cached_tokens: 10,
    }
}

fn quota(used_percent: u32, resets_in_secs: u64) -> Step {
    let resets_at = Timestamp::now().as_second() as u64 + resets_in_secs;
    Step::Quota {
        used_percent,
        resets_at,
    }
}

async fn waits(turn: &Turn) {
    let says_so = |event: &Value| {
        event["role"] == "system" && text(&event["text"]).contains("This turn waits")
    };
    turn.session.event_where(says_so).await;
}

#[tokio::test]
async fn totals_count_every_ending_and_outlast_retention_and_other_tenants_see_none() {
    let mut rig = Rig::new();
    let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
    rig.configure(toml! { retention_days = 0 });
    rig.start().await;
    let (small, large) = (
        tenant.session().await,
        tenant.session_with(json!({"model": "large"})).await,
    );
    let failure = Step::ApiError {
        status: 500,
        message: "broken".into(),
    };

    small.run([spend(0.25), quota(40, 3600)]).await;
    let failed = large.run([spend(1.0), failure]).await;
    large.call("session.terminate", json!({})).await;
    rig.stop().await;
    rig.start().await;
    eventually("the session's deletion", async || {
        large.try_call("session.status", json!({})).await.err()
    })
    .await;
    let report = tenant.call("usage.get", json!({"groupBy": "model"})).await;

    assert_eq!(
        (&failed["status"], &failed["usage"]["costUsd"]),
        (&json!("failed"), &json!(1.0))
    );
    let total = &report["total"];
    assert_eq!(
        [
            &total["turns"],
            &total["cachedInputTokens"],
            &total["outputTokens"]
        ],
        [2, 20, 60]
    );
    assert_eq!(total["costUsd"], 1.25);
    assert_eq!(each(&report["groups"], "key"), json!(["large", "default"]));
    assert_eq!(report["quotas"][0]["windows"][0]["usedPercent"], 40.0);
    let nothing = json!({"total": {"turns": 0}, "quotas": []});
    assert_eq!(other.call("usage.get", json!({})).await, nothing);
    for span in [
        json!({"until": "2020-01-01"}),
        json!({"since": "9000-01-01T00:00:00Z"}),
    ] {
        assert_eq!(
            tenant.call("usage.get", span).await["total"],
            nothing["total"]
        );
    }
    tenant
        .refused(
            "errInvalidParams",
            "usage.get",
            json!({"since": "yesterday"}),
        )
        .await;
}

#[tokio::test]
async fn past_the_daily_cap_new_turns_are_refused_and_queued_ones_fail() {
    let (rig, tenant) = Rig::with_server(toml! { policy = { max_daily_cost_usd = 1.0 } }).await;
    let session = tenant.session().await;
    session.send([spend(1.5), hold("go")]).await;
    let queued = session.send([mark("queued")]).await;
    rig.claude.open("go");

    assert_eq!(queued.end().await["appCode"], "errTenantQuotaExceeded");
    let refusal = session
        .refused(
            "errTenantQuotaExceeded",
            "session.send",
            json!({"input": "more"}),
        )
        .await;
    assert!(refusal.message.contains("max_daily_cost_usd") && rig.claude.marks().is_empty());
}

#[tokio::test]
async fn by_default_a_turn_fails_at_a_quota_and_says_when_it_is_reset() {
    let (_rig, tenant) = Rig::started().await;
    let refusal = Step::Quota {
        used_percent: 100,
        resets_at: 4_102_444_800,
    };

    let end = tenant.session().await.run([refusal]).await;

    assert_eq!(
        [&end["status"], &end["reason"], &end["resetsAt"]],
        ["failed", "quota", "2100-01-01T00:00:00.000Z"]
    );
}

#[tokio::test]
async fn a_turn_waits_through_a_power_cut_and_goes_on_without_its_prompt() {
    let (mut rig, tenant) = Rig::with_server(toml! { policy = { when_limited = "wait" } }).await;
    rig.claude
        .reply("Continue from where", [say("after"), spend(0.5)]);
    let session = tenant.session().await;
    let turn = session
        .send([say("before "), spend(0.25), quota(100, 4)])
        .await;
    let next = session.send([mark("next")]).await;
    waits(&turn).await;
    rig.reboot().await;

    let end = turn.end().await;
    next.end().await;

    assert_eq!(
        [&end["status"], &end["text"]],
        ["completed", "before after"]
    );
    assert_eq!(end["usage"]["costUsd"], 0.75);
    let [first, second, _] = &rig.claude.prompts()[..] else {
        panic!("{:?}", rig.claude.prompts())
    };
    assert!(first.conversation == second.conversation && !second.text.contains("before"));
    assert_eq!(
        tenant.call("usage.get", json!({})).await["total"]["turns"],
        2
    );
}

#[tokio::test]
async fn a_waiting_turn_holds_no_process_outlasts_a_stop_and_can_be_interrupted() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session_with(json!({"whenLimited": "wait"})).await;
    let turn = session.send([spend(0.25), quota(100, 3600)]).await;
    waits(&turn).await;
    until("the agent's exit", || {
        !is_alive(rig.claude.last_prompt().pid)
    })
    .await;
    rig.stop().await;
    rig.start().await;

    let is_current = async || (session.status().await["currentTurnId"] == turn.id).then_some(());
    eventually("the turn to be taken up", is_current).await;
    session.call("session.interrupt", json!({})).await;

    let end = turn.end().await;
    assert_eq!(
        (&end["status"], &end["usage"]["costUsd"]),
        (&json!("interrupted"), &json!(0.25))
    );
    assert_eq!(rig.claude.prompts().len(), 1);
}
