//! Work in a repository: `diff`, `undo`, `run --worktree` and `projects`.

use std::fs;

use crate::shell::{has_line, write};
use crate::support::prelude::*;

#[tokio::test]
async fn a_turn_ends_with_its_files_which_diff_shows_and_undo_puts_back() {
    let rig = Rig::alone().await;
    let app = rig.repository("app").await;
    let first = prompt([write("a.txt", "one\r\n"), write("b.txt", "new\n")]);
    let ended = rig.cli_in(&app, &["run", &first]).await.stderr;
    has_line(&ended, &["[completed: 2 files changed, +2 -1"]);
    has_line(&ended, &["A b.txt"]);
    for later in [prompt([write("b.txt", "newer\n")]), "Thanks".into()] {
        rig.cli_in(&app, &["run", "-c", &later]).await.ok();
    }

    let last = rig.cli_in(&app, &["diff"]).await.ok();
    assert!(last.contains("-new\n+newer\n") && !last.contains("a.txt"));
    let all = rig.cli_in(&app, &["diff", "--all"]).await.ok();
    assert!(
        all.contains("+one\r\n") && all.contains("+newer\n"),
        "{all}"
    );
    let early = ["undo", "--back", "1"];
    rig.cli_in(&app, &early).await.failed(1, "b.txt");
    has_line(&rig.cli_in(&app, &["undo"]).await.ok(), &["M b.txt"]);
    rig.cli_in(&app, &early).await.ok();
    assert_eq!(rig.shell(&app, "git status --porcelain").await, "");
    rig.cli(&["diff"]).await.failed(1, "no open session");
}

#[tokio::test]
async fn a_worktree_keeps_a_turn_apart_and_is_removed_only_when_that_loses_nothing() {
    let rig = Rig::alone().await;
    let app = rig.repository("app").await;
    let refused = ["run", "--worktree", "-a", "nobody", "Fix -- it"];
    rig.cli_in(&app, &refused).await.failed(1, "no agent");
    assert_eq!(rig.shell(&app, "git branch").await, "* main\n");

    let steps = prompt([write("b.txt", "new\n")]);
    let run = ["run", "--worktree=try", &steps];
    rig.cli_in(&app, &run).await.ok();
    let tree = app.with_file_name("app-try");
    assert!(tree.join("b.txt").exists() && !app.join("b.txt").exists());
    let listed = rig.cli(&["projects"]).await.ok();
    has_line(&listed, &["app", " 1 ", "~/src/app"]);
    has_line(&listed, &["└ try", "wt_", "~/src/app-try"]);

    has_line(&rig.cli_in(&tree, &["diff"]).await.ok(), &["+new"]);
    rig.cli_in(&tree, &["run", "hi"]).await.ok();

    let remove = async |name| rig.cli(&["projects", "remove", name]).await;
    remove("app").await.failed(1, "worktree first");
    remove("try").await.failed(1, "--force");
    rig.shell(&tree, "git add . && git commit -m B").await;
    has_line(&remove("try").await.ok(), &["ended 2 sessions", "is kept"]);
    assert!(!tree.exists());
    assert_eq!(rig.shell(&app, "git show try:b.txt").await, "new\n");
}

#[tokio::test]
async fn a_project_is_known_by_its_name_and_its_removal_spares_its_files() {
    let (rig, tenant) = Rig::serving(toml::Table::new()).await;
    let shop = rig.workspace.join("shop");
    tenant.project("shop").await;
    let steps = prompt([write("b.txt", "new\n")]);
    rig.cli(&["run", "-p", "Shop", &steps]).await.ok();
    rig.cli(&["run", "-p", "nowhere", "hi"])
        .await
        .failed(1, "`phonond projects`");
    rig.cli(&["projects", "remove", "shop"]).await.ok();
    let left = rig.cli(&["projects", "--json"]).await.json();
    assert_eq!(left, json!({"projects": []}));
    assert_eq!(fs::read_to_string(shop.join("b.txt")).unwrap(), "new\n");
}
