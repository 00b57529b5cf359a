//! What a turn does to the project: shown before an edit, after the turn, and while it goes on.

use std::fs;

use crate::bench::{Bench, completed};
use crate::dialect;
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    the_approval_of_an_edit_has_its_diff: "pre_file_write",
    the_changes_of_a_turn_are_shown_and_undone,
    a_background_command_is_listed_and_stopped if has_tasks,
];

fn has_tasks(cli: Cli) -> bool {
    matches!(cli, Cli::ClaudeCode | Cli::Codex)
}

async fn the_approval_of_an_edit_has_its_diff(bench: &mut Bench) {
    let (chat, cli) = (bench.chat().await, bench.agent.cli);
    chat.tenant.on("hook.fired", |hook| {
        match hook["hookType"] == "pre_file_write" {
            true => Answer::Silence,
            false => Answer::Result(json!({"action": "continue"})),
        }
    });
    let path = chat.directory.join("note");
    for (call, lines) in [
        (dialect::write_file(cli, &path, "first"), "\n+first\n"),
        (
            dialect::edit_file(cli, &path, "first", "second"),
            "\n-first\n+second\n",
        ),
    ] {
        let turn = chat.play(&bench.script([call, Reply::say("Done.")])).await;
        let approval = eventually("the approval", async || {
            let waiting = bench.owner("GET", "/api/approvals", Value::Null).await;
            let mut waiting = waiting["approvals"].as_array()?.iter();
            waiting
                .find(|it| it["hookType"] == "pre_file_write")
                .cloned()
        })
        .await;
        let diff = text(&approval["diff"]);
        assert!(diff.contains("note") && diff.contains(lines), "{diff}");
        let verdict = json!({"hookId": approval["approvalId"], "action": "continue"});
        chat.call("hook.resolve", verdict).await;
        completed(&turn).await;
    }
    assert_eq!(fs::read_to_string(path).unwrap(), "second\n");
}

async fn the_changes_of_a_turn_are_shown_and_undone(bench: &mut Bench) {
    let chat = bench.chat_with(json!({"trackChanges": true})).await;
    chat.write("old", "text\n");
    let write = dialect::write_file(bench.agent.cli, &chat.directory.join("new"), "hello");
    let script = bench.script([write, bench.agent.shell("rm old"), Reply::say("Done.")]);
    let turn = chat.play(&script).await;
    let counts = json!({"filesChanged": 2, "insertions": 1, "deletions": 1});
    assert_eq!(completed(&turn).await["changes"], counts);

    let changes = chat
        .call("session.changes", json!({"turnId": turn.id}))
        .await;
    let files = json!([{"path": "new", "status": "added"}, {"path": "old", "status": "deleted"}]);
    assert_eq!(changes["files"], files);
    chat.call("session.undo", json!({"turnId": turn.id})).await;
    assert!(chat.has("old") && !chat.has("new"));
}

async fn a_background_command_is_listed_and_stopped(bench: &mut Bench) {
    let (chat, command) = (bench.chat().await, "flock held sleep 300");
    let call = match bench.agent.cli {
        Cli::Codex => Reply::call(
            "exec_command",
            json!({"cmd": command, "yield_time_ms": 250}),
        ),
        _ => Reply::call(
            "Bash",
            json!({"command": command, "run_in_background": true}),
        ),
    };
    completed(
        &chat
            .play(&bench.script([call, Reply::say("Started.")]))
            .await,
    )
    .await;
    until("the command to start", || chat.is_locked("held")).await;
    let first_task = async || {
        let listed = bench
            .owner("GET", &format!("/api/sessions?q={}", chat.id), Value::Null)
            .await;
        listed["sessions"][0]["backgroundTasks"].get(0).cloned()
    };
    let task = eventually("the task", first_task).await;
    assert!(text(&task["description"]).contains(command), "{task}");

    let stop = format!("/api/sessions/{}/stop-task", chat.id);
    bench
        .owner("POST", &stop, json!({"taskId": task["taskId"]}))
        .await;
    until("the command to end", || !chat.is_locked("held")).await;
    eventually("an empty list", async || {
        first_task().await.is_none().then_some(())
    })
    .await;
}
