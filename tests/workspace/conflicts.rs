//! Merges and rebases that stop halfway, whoever began them.

use crate::fixture::*;
use crate::support::prelude::*;

const COMMIT: &str = "project.git.commit";
const MERGE: &str = "project.git.merge";

fn kept(strategy: &str) -> Value {
    json!({"sourceBranch": "side", "strategy": strategy, "abortOnConflict": false})
}

impl Repo {
    /// `main` and `side` have each changed these files in their own way.
    async fn diverged(files: &[&str]) -> Self {
        let repo = Self::trusted().await;
        for (switch, contents) in [("switch -c side", "theirs\n"), ("switch main", "ours\n")] {
            repo.run(switch);
            files
                .iter()
                .for_each(|file| drop(repo.commit(file, contents)));
        }
        repo
    }
}

#[tokio::test]
async fn conflict_markers_are_never_committed() {
    for strategy in ["merge", "squash", "rebase"] {
        let repo = Repo::diverged(&["a.txt"]).await;
        repo.call(MERGE, kept(strategy)).await;
        repo.write("other", "");
        let before = repo.run("status --short");
        for params in [message(), json!({"message": "m", "files": ["other"]})] {
            assert!(
                repo.refused(INVALID, COMMIT, params)
                    .await
                    .contains("a.txt")
            );
            assert_eq!(repo.run("status --short"), before);
        }
        repo.run("add a.txt");
        assert!(
            repo.refused(INVALID, COMMIT, message())
                .await
                .contains("markers")
        );

        repo.write("a.txt", "Heading\n=======\n");
        repo.write("guide", "<<<<<<< ours\n>>>>>>> theirs\n");
        repo.call(COMMIT, message()).await;
        assert_eq!(repo.run("status --short --branch"), "## main", "{strategy}");
        assert!(
            repo.refused(INVALID, COMMIT, message())
                .await
                .contains("nothing to commit")
        );
    }
}

#[tokio::test]
async fn a_rebase_is_finished_one_conflict_at_a_time() {
    let repo = Repo::diverged(&["a.txt", "b.txt"]).await;
    repo.run("commit --amend --no-edit --author=Ann<ann@example.com>");
    repo.commit("later", "");
    repo.call(MERGE, kept("rebase")).await;
    repo.write("a.txt", "theirs\n");
    assert_eq!(
        repo.call(COMMIT, message()).await["conflictFiles"],
        json!(["b.txt"])
    );
    assert!(
        repo.refused(HAS_CHANGES, MERGE, kept("merge"))
            .await
            .contains("rebase")
    );
    repo.write("b.txt", "both\n");
    assert_eq!(
        repo.call(COMMIT, message()).await.get("conflictFiles"),
        None
    );
    assert_eq!(
        repo.run("log --format=%s:%an side..main"),
        "later:Test\nm:Ann"
    );
    assert_eq!(repo.run("status --short --branch"), "## main");
}

#[tokio::test]
async fn the_owners_own_rebase_is_neither_continued_nor_aborted() {
    let repo = Repo::diverged(&["a.txt"]).await;
    repo.git(&[
        "-c",
        "sequence.editor=echo break >>",
        "rebase",
        "-i",
        "HEAD~1",
    ]);
    repo.write("more", "");
    repo.call(COMMIT, message()).await;
    repo.refused(
        HAS_CHANGES,
        MERGE,
        json!({"sourceBranch": "side", "strategy": "rebase"}),
    )
    .await;
    assert!(repo.path.join(".git/rebase-merge").exists());
}

#[tokio::test]
async fn a_merge_means_the_same_under_any_settings() {
    let repo = Repo::diverged(&["a.txt"]).await;
    for setting in [
        "rerere.enabled true",
        "rerere.autoUpdate true",
        "rebase.autoStash true",
        "commit.cleanup strip",
        "branch.main.mergeOptions --squash",
    ] {
        repo.run(&format!("config {setting}"));
    }
    repo.run("tag side main");
    repo.call(MERGE, kept("merge")).await;
    repo.write("a.txt", "both\n");
    repo.call(COMMIT, json!({"message": "#12 fixed"})).await;
    assert_eq!(repo.run("log --merges --format=%s"), "#12 fixed");
    repo.run("reset --hard HEAD~1");
    let again = repo.call(MERGE, json!({"sourceBranch": "side"})).await;
    assert_eq!(again["conflictFiles"], json!(["a.txt"]));

    repo.write("a.txt", "unsaved");
    repo.refused(INVALID, MERGE, kept("rebase")).await;
    let onto_a_commit = json!({"sourceBranch": "side", "targetBranch": "main~0"});
    repo.refused(INVALID, MERGE, onto_a_commit).await;
    assert_eq!(repo.run("status --short --branch"), "## main\n M a.txt");
}

#[tokio::test]
async fn a_package_finishes_its_monorepos_conflict_and_can_be_deleted_with_its_worktrees() {
    let mut repo = Repo::diverged(&["a.txt", "web/index"]).await;
    let params = json!({"name": "web", "path": repo.path.join("web")});
    repo.id = text(&repo.tenant.call("project.create", params).await["project"]["projectId"]);
    let merged = repo.call(MERGE, kept("merge")).await;
    assert_eq!(merged["conflictFiles"], json!(["../a.txt", "index"]));
    repo.write("web/index", "both\n");
    repo.run("add a.txt");
    assert!(
        repo.refused(INVALID, COMMIT, message())
            .await
            .contains("../a.txt still")
    );
    repo.run("checkout side a.txt");
    repo.call(COMMIT, message()).await;

    let (worktree, path) = repo.worktree("w").await;
    repo.git_in(&path, "switch --detach");
    put(&path.join("work"), "");
    let sha = text(&repo.call(COMMIT, with(worktree, message())).await["commitSha"]);
    repo.call("project.remove", json!({"deleteFiles": true}))
        .await;
    assert_eq!(repo.run("worktree list").lines().count(), 1);
    assert!(repo.run("rev-list --branches").contains(&sha));
}

#[tokio::test]
async fn a_rebase_that_the_owner_began_is_finished_whatever_its_kind() {
    for (backend, resolution) in [
        ("--merge", "both\n"),
        ("--apply", "both\n"),
        ("--apply", "theirs\n"),
    ] {
        let repo = Repo::diverged(&["a.txt"]).await;
        repo.commit("later", "");
        let mut git = repo.rig.program("git");
        git.current_dir(&repo.path)
            .args(["rebase", backend, "side"]);
        assert!(!git.output().await.unwrap().status.success());
        repo.write("a.txt", resolution);
        repo.call(COMMIT, message()).await;
        assert_eq!(repo.run("status --short --branch"), "## main");
        assert_eq!(repo.run("show main:a.txt"), resolution.trim_end());
        assert!(repo.path.join("later").exists());
    }
}

#[tokio::test]
async fn a_change_that_holds_up_a_rebase_is_kept_and_named() {
    let repo = Repo::diverged(&["b.txt"]).await;
    repo.call(MERGE, kept("rebase")).await;
    repo.write("b.txt", "both\n");
    repo.write("a.txt", "unnamed\n");
    let params = json!({"message": "m", "files": ["b.txt"]});
    assert!(
        repo.refused(HAS_CHANGES, COMMIT, params)
            .await
            .contains("commit again")
    );
    repo.call(COMMIT, message()).await;
    assert_eq!(repo.run("status --short --branch"), "## main");
    assert_eq!(repo.read("a.txt"), "unnamed\n");
}
