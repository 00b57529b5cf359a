//! Working in one's own repository.

use std::fs;

use crate::support::prelude::*;
use crate::{browse, daemon, repository};

const CONVERSATION: &str = "11111111-2222-4333-8444-555555555555";

fn write(path: &str, text: String) -> Step {
    let path = path.into();
    Step::WriteFile { path, text }
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_schedule_is_made_and_a_run_gets_a_worktree_of_any_folder() {
    let mut rig = daemon().await;
    let project = repository(&rig).await;
    let plan = json!({"steps": [{"index": 0, "description": "Leave a note"}]});
    let claude = &rig.claude;
    claude.reply_once("Work apart", [say(&format!("```json\n{plan}\n```"))]);
    claude.reply_once("Leave a note", [write("note", "Hello".into())]);
    browse(&mut rig, "schedule.js").await;

    let step = rig.claude.last_prompt();
    let worktree = std::path::PathBuf::from(rig.claude.launch_of(&step).text);
    assert_eq!(step.model, "small");
    assert!(worktree.join("cart.rs").exists() && worktree.join("note").exists());
    assert!(!project.join("note").exists());
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_long_transcript_and_a_long_diff_lay_out_only_what_is_in_view() {
    let mut rig = daemon().await;
    repository(&rig).await;
    let table = (0..10_000).map(|n| format!("row {n}\n")).collect();
    rig.claude.reply("Write the table", [write("table", table)]);
    browse(&mut rig, "large.js").await;
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_chat_has_changes_files_commands_a_queue_and_a_cost() {
    let mut rig = daemon().await;
    let project = repository(&rig).await;
    let cwd = project.to_str().unwrap();
    let folder = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let said = json!({"type": "user", "cwd": cwd, "entrypoint": "cli", "message": {"content": "Fix the parser"}});
    let conversation = format!(".claude/projects/{folder}/{CONVERSATION}.jsonl");
    for (path, text) in [
        (rig.home.join(conversation), format!("{said}\n")),
        (project.join(".claude/commands/audit.md"), "Audit".into()),
    ] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let cart = fs::read_to_string(project.join("cart.rs")).unwrap();
    let change = [
        write("cart.rs", cart.replace("* 2", "* quantity")),
        write("notes.md", "Done\n".into()),
        Step::Spend {
            cost_usd: 0.25,
            cached_tokens: 0,
        },
        Step::Quota {
            used_percent: 40,
            resets_at: 4_000_000_000,
        },
        say("Changed"),
    ];
    let server = Step::Background {
        gate: "dev server".into(),
        steps: Vec::new(),
    };
    rig.claude.reply_once("Change the cart", change);
    rig.claude.reply_once("Serve it", [server, hold("served")]);
    browse(&mut rig, "everyday.js").await;

    assert_eq!(fs::read_to_string(project.join("cart.rs")).unwrap(), cart);
    assert!(!project.join("notes.md").exists());
    let prompts = rig.claude.prompts();
    let with = |text: &str| prompts.iter().find(|it| it.text.contains(text));
    assert_eq!(with("pasted").unwrap().data["images"], json!(["image/png"]));
    assert!(with("dropped.txt").is_some() && with("Never mind").is_none());
    assert_eq!(with("/audit the cart").unwrap().data["command"], true);
    assert_eq!(with("/tmp is full").unwrap().data["command"], false);
    assert_eq!(with("Where were we").unwrap().conversation, CONVERSATION);
    assert_ne!(
        with("In the fork").unwrap().pid,
        with("Serve it").unwrap().pid
    );
    assert_eq!(rig.claude.entries(Kind::Compact).len(), 1);
}
