//! Forks, and conversations that pass between a session and the agent's own interface.

use std::path::PathBuf;

use crate::bench::{Bench, Chat, unique};
use crate::dialect;
use crate::real::{Cli, Gate, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_fork_shares_the_past_and_nothing_after: "nativeFork",
    a_fork_is_retold_where_the_agent_has_none,
    the_owners_conversation_is_listed_and_carried_on: "adoption",
    a_conversation_that_is_open_elsewhere_is_forked: "adoption",
    what_is_said_after_a_handoff_is_kept if can_hand_off,
];

fn can_hand_off(cli: Cli) -> bool {
    matches!(
        cli,
        Cli::ClaudeCode | Cli::Codex | Cli::OpenCode | Cli::Gemini
    )
}

/// Says whether the fork's model had the answer as a message of its own, and not retold in a prompt.
async fn fork_is_native(bench: &mut Bench) -> bool {
    fn has_string(value: &Value, text: &str) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|it| has_string(it, text)),
            Value::Object(fields) => fields.values().any(|it| has_string(it, text)),
            other => other == text,
        }
    }
    let chat = bench.chat().await;
    let [past, answer, left, right] = ["past", "answer", "left", "right"].map(unique);
    bench.tell(&chat, &past, &answer).await;
    let fork = bench.fork(&chat).await;
    bench.tell(&chat, &left, "Left.").await;
    let forked = bench.tell(&fork, &right, "Right.").await;
    assert_eq!(
        [&past, &answer, &left].map(|it| forked.mentions(it)),
        [true, true, false]
    );
    let original = bench.next_request(&chat).await;
    assert_eq!(
        [&past, &left, &right].map(|it| original.mentions(it)),
        [true, true, false]
    );
    has_string(&forked.body, &answer)
}

async fn a_fork_shares_the_past_and_nothing_after(bench: &mut Bench) {
    assert!(fork_is_native(bench).await);
}

async fn a_fork_is_retold_where_the_agent_has_none(bench: &mut Bench) {
    if !bench.advertises("nativeFork") {
        assert!(!fork_is_native(bench).await);
    }
}

async fn listed(bench: &Bench, project: &Value) -> Vec<Value> {
    let params = json!({"agent": bench.agent.id(), "project": project["projectId"]});
    let listed = bench.tenant.call("conversation.list", params).await;
    listed["conversations"].as_array().unwrap().clone()
}

async fn conversation_id(chat: &Chat) -> Value {
    let mut sessions = chat
        .tenant
        .call("session.list", json!({"project": chat.project_id}))
        .await;
    let mut sessions = sessions["sessions"].as_array_mut().unwrap().iter_mut();
    sessions.find(|it| it["sessionId"] == chat.id).unwrap()["conversationId"].take()
}

/// Has the owner say a fact in a new project, and gives both with the CLI's process.
async fn owner_begins(bench: &Bench, reply: Reply) -> (Value, String, tokio::process::Child) {
    let (project, fact) = (
        bench.tenant.project(&unique("project")).await,
        unique("fact"),
    );
    let script = bench.script([reply]);
    let prompt = format!("{fact} {script}");
    let args = dialect::by_hand(bench.agent.cli, &[], &prompt);
    let process = bench
        .agent
        .by_hand(&PathBuf::from(text(&project["path"])), &args);
    until("the owner's request", || !script.requests().is_empty()).await;
    (project, fact, process)
}

async fn the_owners_conversation_is_listed_and_carried_on(bench: &mut Bench) {
    let (project, fact, mut process) = owner_begins(bench, Reply::say("Noted.")).await;
    assert!(in_time("the CLI", process.wait()).await.unwrap().success());
    let own = bench.chat_with(json!({"project": project})).await;
    bench.next_request(&own).await;
    bench.fork(&own).await;
    let all = listed(bench, &project).await;
    let [found] = &all[..] else {
        panic!("not just the owner's: {all:?}");
    };
    assert_eq!(found["inUse"], false);
    assert!(!text(&found["title"]).is_empty());

    let id = &found["conversationId"];
    let chat = bench
        .chat_with(json!({"project": project, "conversationId": id}))
        .await;
    assert!(bench.next_request(&chat).await.mentions(&fact));
    assert_eq!(conversation_id(&chat).await, *id);
    assert_eq!(listed(bench, &project).await.len(), 1);
}

async fn a_conversation_that_is_open_elsewhere_is_forked(bench: &mut Bench) {
    let gate = Gate::default();
    let (project, fact, mut process) =
        owner_begins(bench, Reply::say("Noted.").held_by(&gate)).await;
    let found = eventually("the conversation", async || {
        listed(bench, &project).await.pop()
    })
    .await;
    assert_eq!(found["inUse"], true);

    let id = &found["conversationId"];
    let chat = bench
        .chat_with(json!({"project": project, "conversationId": id}))
        .await;
    assert!(bench.next_request(&chat).await.mentions(&fact));
    assert_ne!(conversation_id(&chat).await, *id);
    gate.open();
    assert!(in_time("the CLI", process.wait()).await.unwrap().success());
    assert_eq!(
        listed(bench, &project).await.len(),
        1,
        "the fork is offered as the owner's"
    );
}

async fn what_is_said_after_a_handoff_is_kept(bench: &mut Bench) {
    let chat = bench.chat().await;
    let [before, by_hand] = ["before", "typed"].map(unique);
    bench.tell(&chat, &before, "Noted.").await;
    let handoff = bench
        .owner(
            "POST",
            &format!("/api/sessions/{}/handoff", chat.id),
            json!({}),
        )
        .await;
    let opening = handoff["args"].as_array().unwrap().iter();
    let opening: Vec<_> = opening.filter_map(Value::as_str).collect();

    let script = bench.script([Reply::say("Noted too.")]);
    let prompt = format!("{by_hand} {script}");
    let args = dialect::by_hand(bench.agent.cli, &opening, &prompt);
    let mut process = bench.agent.by_hand(&chat.directory, &args);
    assert!(in_time("the CLI", process.wait()).await.unwrap().success());
    assert!(script.last_request().mentions(&before));
    assert!(bench.next_request(&chat).await.mentions(&by_hand));
}
