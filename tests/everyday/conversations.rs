//! Adopting a terminal's conversation, handing one back, and forking.

use crate::client::{Api, each};
use crate::fixture::{DENIED, INVALID, Repo, put};
use crate::support::prelude::*;

const ID: &str = "11111111-2222-4333-8444-555555555555";

/// Leaves a conversation as Claude Code's own interface would.
fn held_in_terminal(repo: &Repo) -> Value {
    let cwd = repo.path.canonicalize().unwrap().display().to_string();
    let folder = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let row = json!({"type": "user", "cwd": cwd, "entrypoint": "cli", "message": {"content": "Fix the parser"}});
    put(
        &repo
            .rig
            .home
            .join(format!(".claude/projects/{folder}/{ID}.jsonl")),
        format!("{row}\n"),
    );
    json!({"agent": AGENT, "project": repo.path})
}

#[tokio::test]
async fn without_the_policy_no_conversation_is_listed_adopted_or_named() {
    let repo = Repo::strict().await;
    let which = held_in_terminal(&repo);
    let session = repo.session(json!({})).await;
    session.run([]).await;

    repo.tenant
        .refused(DENIED, "conversation.list", which)
        .await;
    let create =
        json!({"agent": AGENT, "project": repo.id, "model": "default", "conversationId": ID});
    repo.tenant.refused(DENIED, "session.create", create).await;
    assert_eq!(session.status().await["conversationId"], Value::Null);
}

#[tokio::test]
async fn an_adopted_conversation_is_held_only_during_a_turn_and_hidden_from_other_tenants() {
    let repo = Repo::trusted().await;
    let which = held_in_terminal(&repo);
    let listed = repo.tenant.call("conversation.list", which.clone()).await;
    assert_eq!(
        each(&listed["conversations"], "title"),
        json!(["Fix the parser"])
    );
    let unknown =
        json!({"agent": AGENT, "project": repo.id, "model": "default", "conversationId": "../x"});
    repo.tenant
        .refused(INVALID, "session.create", unknown)
        .await;

    let session = repo.session(json!({"conversationId": ID})).await;
    session.run([]).await;

    let (heard, status) = (repo.rig.claude.last_prompt(), session.status().await);
    assert_eq!(
        [&status["conversationId"], &status["title"]],
        [ID, "Fix the parser"]
    );
    assert_eq!(heard.conversation, ID);
    until("the agent's exit", || !is_alive(heard.pid)).await;
    let owners = Api::of(&repo.rig)
        .await
        .post("/api/rpc/conversation.list", which)
        .await;
    assert_eq!(owners["conversations"], json!([]));
}

#[tokio::test]
async fn a_conversation_that_is_open_in_a_terminal_is_forked() {
    let repo = Repo::trusted().await;
    held_in_terminal(&repo);
    let terminal = json!({"pid": std::process::id(), "sessionId": ID});
    put(
        &repo.rig.home.join(".claude/sessions/1.json"),
        terminal.to_string(),
    );

    let session = repo.session(json!({"conversationId": ID})).await;
    session.run([]).await;

    let copy = repo.rig.claude.last_prompt().conversation;
    assert_ne!(copy, ID);
    assert_eq!(session.status().await["conversationId"], copy);
}

#[tokio::test]
async fn a_handoff_releases_the_agent_and_the_next_turn_resumes_the_conversation() {
    let (rig, tenant) = Rig::started().await;
    let (session, api) = (tenant.session().await, Api::of(&rig).await);
    let path = format!("/api/sessions/{}/handoff", session.id);
    api.refused(409, &path, Value::Null, "no conversation")
        .await;
    let turn = session
        .send([mark("busy"), say("working"), hold("go")])
        .await;
    turn.streaming().await;
    api.refused(409, &path, Value::Null, "running a turn").await;
    rig.claude.open("go");
    turn.end().await;

    let handoff = api.post(&path, Value::Null).await;

    let first = rig.claude.last_prompt();
    assert!(!is_alive(first.pid));
    assert_eq!(
        handoff["args"].as_array().unwrap().last().unwrap(),
        &json!(first.conversation)
    );
    session.run([]).await;
    assert_eq!(rig.claude.last_prompt().conversation, first.conversation);
}

#[tokio::test]
async fn a_fork_is_retold_the_history_so_far_and_nothing_after() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure_agent("cat", toml! { kind = "command" command = "cat" });
    rig.start().await;
    let system = json!([{"role": "system", "content": "Be brief"}]);
    let source = tenant
        .session_with(json!({"agent": "cat", "initialContext": system}))
        .await;
    source.send_text("apples", json!({})).await.end().await;

    let forked = source
        .call("session.fork", json!({"clientRequestId": "once"}))
        .await;
    source.send_text("pears", json!({})).await.end().await;
    let fork = tenant.session_by_id(&text(&forked["sessionId"]));
    let heard = text(&fork.send_text("plums", json!({})).await.end().await["text"]);

    assert!(
        heard.starts_with("Be brief") && heard.contains("apples") && !heard.contains("pears"),
        "{heard}"
    );
    let again = source
        .call("session.fork", json!({"clientRequestId": "once"}))
        .await;
    assert_eq!(again["sessionId"], forked["sessionId"]);
}
