//! `session.changes` and `session.undo`

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixture::{HAS_CHANGES, INVALID, Repo, put, put_script};
use crate::support::prelude::*;

async fn tracked(repo: &Repo) -> Session {
    repo.session(json!({"trackChanges": true})).await
}

/// Runs a turn during which `work` changes the files, as a shell command would.
async fn during_turn(repo: &Repo, session: &Session, work: impl FnOnce()) -> Value {
    let gate = format!("gate{}", fastrand::u64(..));
    let turn = session.send([mark(&gate), hold(&gate)]).await;
    repo.rig.claude.reached(&gate).await;
    work();
    repo.rig.claude.open(&gate);
    turn.end().await
}

fn of(end: &Value) -> Value {
    json!({"turnId": end["turnId"]})
}

fn listed(reply: &Value) -> Vec<String> {
    let line = |file: &Value| format!("{} {}", text(&file["status"]), text(&file["path"]));
    reply["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[tokio::test]
async fn a_turn_is_shown_and_undone_after_a_power_cut_and_the_repository_is_untouched() {
    let mut repo = Repo::strict().await;
    repo.commit("gone", "x\n");
    repo.commit("becomes directory", "x\n");
    repo.write("staged", "mine\n");
    repo.run("add staged");
    repo.write("untracked", "mine\n");
    put_script(&repo.path.join(".git/hooks/post-checkout"), "touch hooked");
    let state = |repo: &Repo| {
        let index = fs::read(repo.path.join(".git/index")).unwrap();
        (
            index,
            repo.run("--no-optional-locks status --porcelain"),
            repo.run("for-each-ref"),
            repo.run("count-objects"),
        )
    };
    let before = state(&repo);
    let session = tracked(&repo).await;

    let end = during_turn(&repo, &session, || {
        repo.write("a.txt", "one\ntwo\n");
        repo.write("untracked", "theirs\n");
        repo.write("new dir/[é]*.txt", "x\n");
        fs::remove_file(repo.path.join("gone")).unwrap();
        fs::remove_file(repo.path.join("becomes directory")).unwrap();
        repo.write("becomes directory/inner", "y\n");
    })
    .await;
    repo.rig.reboot().await;
    let changes = session.call("session.changes", of(&end)).await;
    let undone = session.call("session.undo", of(&end)).await;

    assert_eq!(
        end["changes"],
        json!({"filesChanged": 6, "insertions": 4, "deletions": 3})
    );
    let files = [
        "modified a.txt",
        "deleted becomes directory",
        "added becomes directory/inner",
        "deleted gone",
        "added new dir/[é]*.txt",
        "modified untracked",
    ];
    assert_eq!(
        (listed(&changes), listed(&undone)),
        (
            files.map(String::from).into(),
            files.map(String::from).into()
        )
    );
    assert!(text(&changes["patch"]).contains("+++ b/a.txt\n@@ -1 +1,2 @@\n one\n+two\n"));
    assert_eq!(
        [&changes["truncated"], &changes["overlapped"]],
        [false, false]
    );
    assert_eq!(state(&repo), before);
    assert_eq!(repo.read("untracked"), "mine\n");
    assert!(!repo.path.join("new dir").exists());
    session.run([]).await;
    assert!(repo.rig.claude.last_prompt().text.contains("I undid"));
}

#[tokio::test]
async fn an_undo_changes_nothing_once_a_file_has_changed_again_or_while_a_turn_runs() {
    let repo = Repo::strict().await;
    let session = tracked(&repo).await;
    let end = during_turn(&repo, &session, || {
        repo.write("a.txt", "two\n");
        repo.write("new", "x\n");
    })
    .await;

    let running = session.send([hold("go")]).await;
    session
        .refused("errSessionBusy", "session.undo", of(&end))
        .await;
    session
        .refused(
            "errSessionBusy",
            "session.changes",
            json!({"turnId": running.id}),
        )
        .await;
    repo.rig.claude.open("go");
    running.end().await;
    let path = repo.path.join("a.txt");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    session.refused(HAS_CHANGES, "session.undo", of(&end)).await;
    assert_eq!([repo.read("a.txt"), repo.read("new")], ["two\n", "x\n"]);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    repo.write("other", "the owner's\n");
    session.call("session.undo", of(&end)).await;
    assert_eq!(
        [repo.read("a.txt"), repo.read("other")],
        ["one\n", "the owner's\n"]
    );
}

#[tokio::test]
async fn a_file_that_only_stops_being_ignored_is_not_the_turns_to_delete() {
    let repo = Repo::strict().await;
    repo.commit(".gitignore", "notes/\n");
    repo.write("notes/mine", "years of work\n");
    repo.write("draft", "mine\n");
    let session = tracked(&repo).await;

    let end = during_turn(&repo, &session, || repo.write(".gitignore", "draft\n")).await;
    let undone = session.call("session.undo", of(&end)).await;

    assert_eq!(listed(&undone), ["modified .gitignore"]);
    assert_eq!(
        [repo.read("notes/mine"), repo.read("draft")],
        ["years of work\n", "mine\n"]
    );
}

#[tokio::test]
async fn the_whole_session_leaves_out_the_owners_files_and_the_patch_leaves_out_secrets() {
    let repo = Repo::strict().await;
    let session = tracked(&repo).await;
    during_turn(&repo, &session, || repo.write("a.txt", "two\n")).await;
    repo.write("mine", "between turns\n");
    during_turn(&repo, &session, || repo.write(".env", "KEY=hunter2\n")).await;

    let changes = session.call("session.changes", json!({})).await;

    assert_eq!(listed(&changes), ["added .env", "modified a.txt"]);
    let patch = text(&changes["patch"]);
    assert!(
        patch.contains("+two") && !patch.contains("hunter2"),
        "{patch}"
    );
}

#[tokio::test]
async fn a_turn_of_another_session_in_the_directory_is_flagged() {
    let repo = Repo::strict().await;
    let (session, other) = (tracked(&repo).await, repo.session(json!({})).await);
    let turn = session.send([mark("first"), hold("go")]).await;
    repo.rig.claude.reached("first").await;
    let untracked = other.run([]).await;
    repo.rig.claude.open("go");

    assert_eq!(
        session.call("session.changes", of(&turn.end().await)).await["overlapped"],
        true
    );
    assert_eq!(untracked["changes"], Value::Null);
    other.refused(INVALID, "session.changes", json!({})).await;
}

#[tokio::test]
async fn a_package_of_a_monorepo_has_its_own_paths_and_a_failed_turn_is_tracked_too() {
    let repo = Repo::strict().await;
    repo.commit("app/main.rs", "one\n");
    let project = repo.path.join("app");
    let session = repo
        .session(json!({"project": project, "trackChanges": true}))
        .await;
    let write = |path: &str| Step::WriteFile {
        path: path.into(),
        text: "two\n".into(),
    };
    let exit = Step::Exit {
        code: 1,
        stderr: "crash".into(),
    };

    let end = session
        .run([write("main.rs"), write("../a.txt"), exit])
        .await;
    let undone = session.call("session.undo", of(&end)).await;

    assert_eq!(
        (&end["status"], &end["changes"]["filesChanged"]),
        (&json!("failed"), &json!(1))
    );
    assert_eq!(listed(&undone), ["modified main.rs"]);
    assert_eq!(
        [repo.read("app/main.rs"), repo.read("a.txt")],
        ["one\n", "two\n"]
    );
}

#[tokio::test]
async fn past_the_size_cap_a_turn_runs_untracked_and_says_so() {
    let repo = Repo::strict().await;
    let session = tracked(&repo).await;
    let grow = || {
        put(&repo.path.join("big"), "");
        let file = fs::File::options().write(true).open(repo.path.join("big"));
        file.unwrap().set_len(200 << 20).unwrap();
    };

    for end in [
        during_turn(&repo, &session, grow).await,
        session.run([]).await,
    ] {
        assert_eq!(
            (&end["status"], &end["changes"]),
            (&json!("completed"), &Value::Null)
        );
        let said = session.turn(end.clone()).events();
        assert!(
            said.iter()
                .any(|event| event["text"].to_string().contains("more than 128 MiB"))
        );
        session.refused(INVALID, "session.undo", of(&end)).await;
    }
}

#[tokio::test]
async fn snapshots_go_with_their_session() {
    let repo = Repo::strict().await;
    let session = tracked(&repo).await;
    during_turn(&repo, &session, || repo.write("new", "x\n")).await;
    let kept = || {
        fs::read_dir(repo.rig.data_dir.join("sessions"))
            .unwrap()
            .count()
    };
    assert_eq!(kept(), 1);

    session.call("session.terminate", json!({})).await;

    assert_eq!(kept(), 0);
    session
        .refused("errSessionTerminated", "session.changes", json!({}))
        .await;
}
