//! What is the agent's own: its conversations, its interface, its commands and its quota.

use std::fs;
use std::path::Path;

use crate::shell::has_line;
use crate::support::prelude::*;
use crate::terminal::Terminal;

/// Stores a conversation as Claude Code does for a person, and gives its id.
fn held_in_terminal(rig: &Rig, directory: &Path, title: &str, at_secs: u64) -> String {
    let folder = directory.to_str().unwrap();
    let folder = folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = rig.home.join(".claude/projects").join(folder);
    let id = uuid::Uuid::new_v4().to_string();
    let message = json!({"role": "user", "content": title});
    let row = json!({"type": "user", "cwd": directory, "entrypoint": "cli", "message": message});
    let path = folder.join(format!("{id}.jsonl"));
    fs::create_dir_all(folder).unwrap();
    fs::write(&path, format!("{row}\n")).unwrap();
    let at = std::time::UNIX_EPOCH + std::time::Duration::from_secs(at_secs);
    fs::File::open(path).unwrap().set_modified(at).unwrap();
    id
}

/// A running daemon whose agent is the fake, after this script.
async fn wrapped(script: &str) -> Rig {
    let mut rig = Rig::new();
    let fake = Claude::program().display();
    rig.stand_in("claude", &format!("{script}\nexec '{fake}' \"$@\""));
    rig.configure_agent(AGENT, toml! { command = "claude" env = { MOOD = "calm" } });
    rig.start().await;
    rig.answering().await;
    rig
}

#[tokio::test]
async fn adopt_offers_this_directorys_conversations() {
    let rig = Rig::alone().await;
    let adopt = ["run", "--adopt", "Go on"];
    held_in_terminal(&rig, &rig.workspace, "Elsewhere", 9);
    rig.cli(&adopt)
        .await
        .failed(1, "no agent has a conversation");
    let [old, middle, new] = [("Rename it", 1), ("Speed it up", 2), ("Ship it", 3)]
        .map(|(title, at)| held_in_terminal(&rig, &rig.root, title, at));

    let mut terminal = Terminal::start(rig.command(&adopt), None).await;
    has_line(&terminal.answer("[1] ", "4").await, &["3. Rename it"]);
    terminal.answer("[1] ", "3").await;
    terminal.exits(0).await;
    rig.cli(&["run", "--adopt=speed", "Go on"]).await.ok();
    has_line(&rig.cli(&adopt).await.stderr, &["Carrying on: Ship it"]);
    let prompts = rig.claude.prompts().into_iter();
    let carried_on: Vec<_> = prompts.map(|prompt| prompt.conversation).collect();
    assert_eq!(carried_on, [old, middle, new]);
}

#[tokio::test]
async fn handoff_releases_the_agent_and_gives_the_terminal_to_its_interface() {
    let interface = r#"[ -t 0 ] && { echo "$MOOD in $PWD: $*"; read -r line; exit "$line"; }"#;
    let rig = wrapped(interface).await;
    let app = rig.repository("app").await;
    rig.cli_in(&app, &["run", "Plan the trip"]).await.ok();
    let first = rig.claude.last_prompt();

    let mut terminal = Terminal::start(rig.command(&["handoff", "plan"]), None).await;
    let shown = terminal.shows(&first.conversation).await;
    has_line(&shown, &["calm in", "src/app", "--resume"]);
    assert!(!is_alive(first.pid));
    terminal.press("7\n");
    terminal.exits(7).await;
    rig.cli_in(&app, &["run", "-c", "Go on"]).await.ok();
    assert_eq!(rig.claude.last_prompt().conversation, first.conversation);
}

#[tokio::test]
async fn run_says_that_it_waits_for_an_agent_that_is_being_probed() {
    let rig = wrapped("until [ -e \"$HOME/go\" ]; do sleep 0.1; done").await;
    let mut terminal = Terminal::start(rig.command(&["run", "hi"]), None).await;
    terminal.shows("Waiting for the agent").await;
    fs::write(rig.home.join("go"), "").unwrap();
    terminal.exits(0).await;
}

#[tokio::test]
async fn a_slash_runs_a_command_unless_it_begins_a_path() {
    let rig = Rig::alone().await;
    fs::create_dir_all(rig.root.join(".claude/commands")).unwrap();
    fs::write(rig.root.join(".claude/commands/explain.md"), "Explain it.").unwrap();
    has_line(&rig.cli(&["commands"]).await.ok(), &["/explain <what>"]);
    for (typed, is_command) in [
        ("/explain this", true),
        ("/tmp is full", false),
        ("/a/b", false),
    ] {
        rig.cli(&["run", typed]).await.ok();
        let heard = rig.claude.last_prompt();
        assert!(heard.text.contains(typed), "{heard:?}");
        assert_eq!(heard.data["command"], is_command, "{typed}");
    }
    rig.cli(&["run", "/nosuch"])
        .await
        .failed(1, "`phonond commands`");
}

#[tokio::test]
async fn a_turn_ends_with_its_cost_and_usage_shows_the_quota() {
    let rig = Rig::alone().await;
    let steps = [
        Step::Spend {
            cost_usd: 0.25,
            cached_tokens: 7,
        },
        Step::Quota {
            used_percent: 42,
            resets_at: 4_000_000_000,
        },
    ];
    let ran = rig.cli(&["run", &prompt(steps)]).await;
    has_line(&ran.stderr, &["[completed", "$0.25"]);
    let usage = rig.cli(&["usage", "--since", "today"]).await.ok();
    has_line(&usage, &[AGENT, " 7 ", "$0.25"]);
    has_line(&usage, &[AGENT, "5h", "42%", "in "]);
}
