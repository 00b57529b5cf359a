use crate::fixture::*;
use crate::support::prelude::*;

const CREATE: &str = "project.worktree.create";
const REMOVE: &str = "project.worktree.remove";
const DELETE_BRANCH: &str = "project.git.deleteBranch";

#[tokio::test]
async fn worktrees_are_siblings_and_only_the_devices_own_are_listed() {
    let mut repo = Repo::strict().await;
    repo.git(&["branch", "old"]);
    repo.git(&["worktree", "add", "../by-hand"]);
    let workspace = repo.rig.workspace.clone();
    let mut made = Vec::new();
    for (params, branch, path) in [
        (
            json!({"baseBranch": "main", "newBranch": "fix/a"}),
            "fix/a",
            "demo-fix-a",
        ),
        (json!({"baseBranch": "old"}), "old", "demo-old"),
        (
            json!({"baseBranch": "main~0", "newBranch": "c", "path": workspace.join("x/c")}),
            "c",
            "x/c",
        ),
    ] {
        let worktree = repo.call(CREATE, params).await["worktree"].take();
        let expected = json!({
            "worktreeId": worktree["worktreeId"], "projectId": repo.id, "path": workspace.join(path),
            "branch": branch, "isPrimary": false, "createdAt": worktree["createdAt"],
        });
        assert_eq!(worktree, expected);
        assert!(workspace.join(path).join("a.txt").exists());
        made.push(worktree);
    }
    repo.rig.restart().await;
    assert_eq!(
        repo.call("project.worktree.list", json!({})).await["worktrees"],
        json!(made)
    );
}

#[tokio::test]
async fn a_refused_worktree_leaves_no_branch() {
    let repo = Repo::strict().await;
    for (code, params) in [
        (DENIED, json!({"path": repo.rig.home.join("w")})),
        (DENIED, json!({"path": repo.path.join(".claude")})),
        (INVALID, json!({"baseBranch": "--detach"})),
        (INVALID, json!({"newBranch": "-f"})),
        (INVALID, json!({"baseBranch": "missing"})),
        (INVALID, json!({"path": repo.path})),
    ] {
        let params = with(json!({"baseBranch": "main", "newBranch": "w"}), params);
        repo.refused(code, CREATE, params).await;
    }
    assert_eq!(repo.git(&["branch", "--format=%(refname:short)"]), "main");
    assert_eq!(names(&repo.rig.workspace), ["demo"]);
}

#[tokio::test]
async fn removal_checks_sessions_then_changes_and_keeps_the_branch() {
    let repo = Repo::strict().await;
    repo.git(&["config", "status.showUntrackedFiles", "no"]);
    let (worktree, path) = repo.worktree("work").await;
    put(&path.join("new"), "");
    let session = repo.session(worktree.clone()).await;
    repo.refused("errWorktreeInUse", REMOVE, worktree.clone())
        .await;
    let why = repo
        .refused(
            DENIED,
            REMOVE,
            with(worktree.clone(), json!({"force": true})),
        )
        .await;
    assert!(why.contains("allow_delete_files"), "{why}");
    session.call("session.terminate", json!({})).await;
    repo.refused("errWorktreeHasChanges", REMOVE, worktree.clone())
        .await;

    std::fs::remove_file(path.join("new")).unwrap();
    let removed = repo.call(REMOVE, worktree.clone()).await;
    assert_eq!(removed, with(worktree.clone(), json!({"removed": true})));
    assert!(!path.exists());
    repo.git(&["rev-parse", "work"]);
    repo.refused("errWorktreeNotFound", REMOVE, worktree).await;
}

#[tokio::test]
async fn force_terminates_the_worktrees_sessions_and_no_others() {
    let repo = Repo::trusted().await;
    let (worktree, path) = repo.worktree("work").await;
    put(&path.join("a.txt"), "changed");
    let (inside, outside) = (
        repo.session(worktree.clone()).await,
        repo.session(json!({})).await,
    );
    let removed = repo
        .call(REMOVE, with(worktree, json!({"force": true})))
        .await;
    assert_eq!(removed["affectedSessions"], json!([inside.id]));
    assert_eq!(inside.status().await["status"], "terminated");
    assert_eq!(outside.status().await["status"], "idle");
    assert!(!path.exists());
}

#[tokio::test]
async fn a_worktree_that_the_owner_deleted_can_still_be_removed() {
    let repo = Repo::strict().await;
    let [(first, deleted), (second, removed)] =
        [repo.worktree("a").await, repo.worktree("b").await];
    std::fs::remove_dir_all(deleted).unwrap();
    repo.git(&["worktree", "remove", removed.to_str().unwrap()]);
    for worktree in [first, second] {
        repo.refused("errWorktreeNotFound", "file.list", worktree.clone())
            .await;
        repo.call(REMOVE, worktree).await;
    }
    assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1);
}

#[tokio::test]
async fn terminating_cleans_only_a_clean_worktree_whose_sessions_have_all_ended() {
    let repo = Repo::strict().await;
    let clean = async |params: &Value| {
        let session = repo.session(params.clone()).await;
        session
            .call("session.terminate", json!({"cleanWorktree": true}))
            .await
    };
    let (alone, path) = repo.worktree("alone").await;
    assert_eq!(
        clean(&alone).await["cleanedWorktreeId"],
        alone["worktreeId"]
    );
    assert!(!path.exists());

    let (dirty, path) = repo.worktree("dirty").await;
    put(&path.join("new"), "");
    let (shared, _) = repo.worktree("shared").await;
    let other = repo.session(shared.clone()).await;
    for (kept, why) in [(&dirty, "untracked"), (&shared, other.id.as_str())] {
        let ended = clean(kept).await;
        assert_eq!(ended.get("cleanedWorktreeId"), None);
        assert!(text(&ended["worktreeKeptReason"]).contains(why), "{ended}");
    }
    assert_eq!(clean(&json!({})).await.get("cleanedWorktreeId"), None);
    other.call("session.terminate", json!({})).await;
    assert_eq!(
        clean(&shared).await["cleanedWorktreeId"],
        shared["worktreeId"]
    );
    assert_eq!(names(&repo.rig.workspace), ["demo", "demo-dirty"]);
}

#[tokio::test]
async fn a_branch_in_use_or_unmerged_is_deleted_only_by_force() {
    let repo = Repo::strict().await;
    let (worktree, _) = repo.worktree("work").await;
    repo.git(&["branch", "merged"]);
    let commit = json!({"message": "m", "allowEmpty": true});
    repo.call("project.git.commit", with(worktree.clone(), commit))
        .await;
    repo.git(&["branch", "ahead", "work"]);
    for (code, branch) in [
        ("errBranchInUse", "main"),
        ("errBranchInUse", "work"),
        ("errBranchNotMerged", "ahead"),
        (INVALID, "missing"),
    ] {
        repo.refused(code, DELETE_BRANCH, json!({"branch": branch}))
            .await;
    }
    assert_eq!(
        repo.call(DELETE_BRANCH, json!({"branch": "merged"})).await,
        json!({"branch": "merged", "deleted": true, "wasMerged": true})
    );
    assert_eq!(
        repo.call(DELETE_BRANCH, json!({"branch": "work", "force": true}))
            .await,
        json!({"branch": "work", "deleted": true, "wasMerged": false, "affectedWorktrees": [worktree["worktreeId"]]})
    );
    repo.call(DELETE_BRANCH, json!({"branch": "main", "force": true}))
        .await;
    for place in [worktree, json!({})] {
        let status = repo.call("project.git.status", place).await;
        assert_eq!(
            status,
            json!({"branch": "HEAD", "isClean": true, "files": []})
        );
    }
    assert_eq!(
        repo.git(&["for-each-ref", "--format=%(refname:short)"]),
        "ahead"
    );
}
