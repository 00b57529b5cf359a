//! Working in one's own repository.

use crate::support::prelude::*;
use crate::{browse, daemon, repository};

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
