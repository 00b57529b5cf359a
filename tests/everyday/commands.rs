//! An agent's own commands.

use crate::client::each;
use crate::fixture::{INVALID, Repo};
use crate::support::prelude::*;

#[tokio::test]
async fn only_a_listed_command_runs_and_plain_input_stays_text() {
    let repo = Repo::strict().await;
    repo.write(".claude/commands/ship.md", "Ship $ARGUMENTS\n");
    let session = repo.session(json!({})).await;

    let listed = session.call("session.commands", json!({})).await;
    assert_eq!(
        each(&listed["commands"], "name"),
        json!(["compact", "context", "ship"])
    );
    for name in ["model", "login", "ship it", ""] {
        session
            .refused(
                INVALID,
                "session.send",
                json!({"command": name, "input": ""}),
            )
            .await;
    }
    session
        .send_text("it", json!({"command": "ship"}))
        .await
        .end()
        .await;
    session.send_text("/ship it", json!({})).await.end().await;

    let heard = repo.rig.claude.prompts();
    let heard: Vec<_> = heard
        .iter()
        .map(|it| (&*it.text, it.data["command"] == true))
        .collect();
    assert_eq!(heard, [("/ship it", true), ("/ship it", false)]);
}

#[tokio::test]
async fn context_waits_for_a_prompt_that_is_no_command() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let context = json!({"context": [{"role": "user", "content": "The ticket is closed"}]});
    session.call("session.inject", context).await;

    session
        .send_text("", json!({"command": "context"}))
        .await
        .end()
        .await;
    session.run([]).await;

    let has_it = rig
        .claude
        .prompts()
        .into_iter()
        .map(|it| it.text.contains("The ticket is closed"));
    assert_eq!(Vec::from_iter(has_it), [false, true]);
}
