//! What the model is given: context, compaction, and the conversation after a crash.

use crate::bench::{Bench, Chat, completed, unique};
use crate::dialect;
use crate::real::model::UNSCRIPTED;
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    injected_context_reaches_the_model_and_stays: "contextInjection",
    native_compression_puts_a_summary_in_the_context: "nativeCompression",
    native_compression_is_refused_unless_advertised,
    custom_compression_works_in_each_strategy,
    a_session_remembers_after_a_power_cut: "nativeSession",
];

async fn injected_context_reaches_the_model_and_stays(bench: &mut Bench) {
    let facts = ["rule", "first", "later"].map(unique);
    let initial = json!([
        {"role": "system", "content": facts[0]},
        {"role": "user", "content": facts[1]},
    ]);
    let chat = bench.chat_with(json!({"initialContext": initial})).await;
    let request = bench.next_request(&chat).await;
    assert!(request.mentions(&facts[0]) && request.mentions(&facts[1]));

    let context = json!([{"role": "user", "content": facts[2]}]);
    chat.call("session.inject", json!({"context": context}))
        .await;
    for _ in 0..2 {
        let request = bench.next_request(&chat).await;
        assert!(facts.iter().all(|fact| request.mentions(fact)));
    }
}

async fn native_compression_puts_a_summary_in_the_context(bench: &mut Bench) {
    let chat = bench.chat().await;
    let answer = "Some words to fill the context. ".repeat(100);
    for _ in 0..dialect::turns_before_compaction(bench.agent.cli) {
        bench.tell(&chat, "Say more.", answer.trim()).await;
    }
    let events_before = chat.events().len();
    let result = chat
        .call("session.compress", json!({"mode": "native"}))
        .await;
    assert_eq!(result["mode"], "native");
    assert_eq!(
        chat.events().len(),
        events_before,
        "the summary was streamed"
    );
    // No turn said this, so it is the summary that the CLI asked for.
    assert!(bench.next_request(&chat).await.mentions(UNSCRIPTED));
}

async fn native_compression_is_refused_unless_advertised(bench: &mut Bench) {
    if !bench.advertises("nativeCompression") {
        let (chat, params) = (bench.chat().await, json!({"mode": "native"}));
        chat.refused("errCapabilityUnsupported", "session.compress", params)
            .await;
    }
}

async fn custom_compression_works_in_each_strategy(bench: &mut Bench) {
    async fn compress(chat: &Chat, strategy: &str) -> Value {
        let params = json!({"mode": "custom", "strategy": strategy, "keepRecentToolCalls": 0});
        chat.call("session.compress", params).await
    }

    let chat = bench.chat().await;
    let [fact, output, recent] = ["fact", "output", "recent"].map(unique);
    std::fs::write(chat.directory.join("note"), &output).unwrap();
    bench.tell(&chat, &fact, "Noted.").await;
    completed(
        &chat
            .play(&bench.script([bench.agent.shell("cat note")]))
            .await,
    )
    .await;
    assert!(bench.next_request(&chat).await.mentions(&output));

    compress(&chat, "dropToolIO").await;
    let request = bench.tell(&chat, &recent, "Noted too.").await;
    assert!(request.mentions(&fact) && !request.mentions(&output));

    compress(&chat, "truncate_keep_recent").await;
    assert!(bench.next_request(&chat).await.mentions(&recent));

    let summary = text(&compress(&chat, "summary").await["summary"]);
    assert!(!summary.is_empty() && bench.next_request(&chat).await.mentions(&summary));
}

async fn a_session_remembers_after_a_power_cut(bench: &mut Bench) {
    let chat = bench.chat().await;
    let [fact, answer] = ["fact", "answer"].map(unique);
    bench.tell(&chat, &fact, &answer).await;
    bench.kill_daemon_and_keepers().await;
    let request = bench.next_request(&chat).await;
    assert!(request.mentions(&fact) && request.mentions(&answer));
    let notice = chat
        .events()
        .into_iter()
        .find(|event| event["role"] == "system");
    assert_eq!(notice, None, "the agent's own conversation was not resumed");
}
