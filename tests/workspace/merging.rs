use crate::fixture::*;
use crate::support::prelude::*;

const MERGE: &str = "project.git.merge";

/// `side` is one commit ahead of `main`, and is checked out.
async fn with_side_branch(file: &str) -> Repo {
    let repo = Repo::strict().await;
    repo.git(&["switch", "-c", "side"]);
    repo.commit(file, "side\n");
    repo
}

fn into_main(strategy: &str) -> Value {
    json!({"sourceBranch": "side", "targetBranch": "main", "strategy": strategy})
}

#[tokio::test]
async fn each_strategy_leaves_its_own_history_on_the_target() {
    let repo = with_side_branch("b.txt").await;
    for (strategy, creates, history) in [
        ("merge", true, vec!["joined", "b.txt", "a.txt"]),
        ("squash", true, vec!["joined", "a.txt"]),
        ("rebase", false, vec!["b.txt", "a.txt"]),
        ("ff-only", false, vec!["b.txt", "a.txt"]),
    ] {
        repo.git(&["switch", "side"]);
        repo.git(&["branch", "--force", "main", "side~1"]);
        let params = with(into_main(strategy), json!({"message": "joined"}));
        let merged = repo.call(MERGE, params.clone()).await;
        let head = repo.git(&["rev-parse", "main"]);
        let result = |created| json!({"commitSha": head, "mergeCommitCreated": created, "hasConflict": false});
        assert_eq!(merged, result(creates), "{strategy}");
        assert_eq!(
            repo.git(&["log", "--topo-order", "--format=%s"]),
            history.join("\n")
        );
        assert_eq!(repo.git(&["status", "--short", "--branch"]), "## main");
        assert_eq!(
            repo.call(MERGE, params).await,
            result(false),
            "{strategy} again"
        );
    }
}

#[tokio::test]
async fn diverged_branches_cannot_fast_forward_but_rebase_and_squash() {
    let repo = with_side_branch("b.txt").await;
    repo.git(&["switch", "main"]);
    let before = repo.commit("c.txt", "main\n");
    assert!(
        repo.refused(INTERNAL, MERGE, into_main("ff-only"))
            .await
            .contains("fast-forward")
    );
    repo.call(MERGE, into_main("rebase")).await;
    assert_eq!(repo.git(&["log", "--format=%s"]), "c.txt\nb.txt\na.txt");
    repo.git(&["reset", "--hard", &before]);
    assert_eq!(
        repo.call(MERGE, into_main("squash")).await["mergeCommitCreated"],
        true
    );
}

#[tokio::test]
async fn a_conflict_is_a_result_and_is_undone_unless_asked_to_stay() {
    let repo = with_side_branch("é b.txt").await;
    repo.git(&["switch", "main"]);
    let head = repo.commit("é b.txt", "main\n");
    let conflict =
        json!({"mergeCommitCreated": false, "hasConflict": true, "conflictFiles": ["é b.txt"]});
    for strategy in ["rebase", "merge", "squash"] {
        let aborted = with(conflict.clone(), json!({"aborted": true}));
        let before = repo.git(&["status", "--short", "--branch"]);
        assert_eq!(
            repo.call(MERGE, into_main(strategy)).await,
            aborted,
            "{strategy}"
        );
        assert_eq!(repo.git(&["status", "--short", "--branch"]), before);
        assert_eq!(repo.git(&["rev-parse", "HEAD"]), head);
        // The strategies that tolerate the owner's unsaved work must keep it.
        repo.write("a.txt", "unsaved");
    }

    let staying = with(
        into_main("merge"),
        json!({"abortOnConflict": false, "message": "m"}),
    );
    repo.git(&["checkout", "a.txt"]);
    assert_eq!(repo.call(MERGE, staying).await, conflict);
    let files = &repo.call("project.git.status", json!({})).await["files"];
    assert_eq!(
        *files,
        json!([{"path": "é b.txt", "index": "modified", "worktree": "modified"}])
    );
    repo.refused("errWorktreeHasChanges", MERGE, into_main("merge"))
        .await;
    assert!(repo.read("é b.txt").contains("<<<<<<<"));

    repo.write("é b.txt", "main\n");
    repo.call("project.git.commit", json!({"message": "keep ours"}))
        .await;
    repo.git(&["merge-base", "--is-ancestor", "side", "main"]);
}

#[tokio::test]
async fn a_merge_that_fails_changes_nothing() {
    let repo = with_side_branch("b.txt").await;
    repo.write("a.txt", "unsaved");
    for params in [
        json!({"sourceBranch": "missing"}),
        json!({"targetBranch": "a.txt"}),
    ] {
        repo.refused(INVALID, MERGE, with(into_main("merge"), params))
            .await;
        assert_eq!(
            repo.git(&["status", "--short", "--branch"]),
            "## side\n M a.txt"
        );
    }
    put_script(
        &repo.path.join(".git/hooks/commit-msg"),
        "echo bad wording; exit 1",
    );
    for strategy in ["merge", "squash"] {
        assert!(
            repo.refused(INVALID, MERGE, into_main(strategy))
                .await
                .contains("bad wording")
        );
        assert_eq!(
            repo.git(&["status", "--short", "--branch"]),
            "## main\n M a.txt"
        );
    }
    repo.git(&["add", "a.txt"]);
    assert!(
        repo.refused("errWorktreeHasChanges", MERGE, into_main("squash"))
            .await
            .contains("staged")
    );
}
