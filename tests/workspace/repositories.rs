//! Repositories as owners have them: with settings, hooks, submodules and packages, and with
//! directories that were deleted or made again by hand.

use std::fs;
use std::path::Path;

use crate::fixture::*;
use crate::support::prelude::*;

const COMMIT: &str = "project.git.commit";
const CREATE: &str = "project.worktree.create";
const DIFF: &str = "project.git.diff";
const REMOVE: &str = "project.worktree.remove";
const STATUS: &str = "project.git.status";

fn forced(worktree: Value) -> Value {
    with(worktree, json!({"force": true}))
}

impl Repo {
    /// With the remote branches `origin/main` and `origin/far`.
    async fn cloned() -> Self {
        let repo = Self::trusted().await;
        for args in [
            "init --bare ../origin",
            "remote add origin ../origin",
            "push origin main main:far",
        ] {
            repo.run(args);
        }
        repo
    }
}

#[tokio::test]
async fn commits_on_a_detached_worktree_get_a_branch_however_it_goes() {
    let repo = Repo::cloned().await;
    for deleted_by_hand in [false, true] {
        let made = repo
            .call(CREATE, json!({"baseBranch": "origin/main"}))
            .await;
        let worktree = json!({"worktreeId": made["worktree"]["worktreeId"]});
        let path = text(&made["worktree"]["path"]);
        put(&Path::new(&path).join("work"), deleted_by_hand.to_string());
        let commit = repo.call(COMMIT, with(worktree.clone(), message())).await;
        if deleted_by_hand {
            fs::remove_dir_all(&path).unwrap();
        }
        let branch = text(&repo.call(REMOVE, worktree).await["rescuedBranch"]);
        assert_eq!(repo.git(&["rev-parse", &branch]), commit["commitSha"]);
        assert_eq!(repo.run("worktree list").lines().count(), 1);
    }
}

#[tokio::test]
async fn only_a_remote_branchs_namesake_tracks_it() {
    let repo = Repo::cloned().await;
    repo.run("config branch.autoSetupMerge always");
    for (params, branch, upstream) in [
        (
            json!({"baseBranch": "origin/main", "newBranch": "a"}),
            "a",
            Value::Null,
        ),
        (
            json!({"baseBranch": "far", "newBranch": "b"}),
            "b",
            Value::Null,
        ),
        (json!({"baseBranch": "far"}), "far", json!("origin/far")),
    ] {
        let id = repo.call(CREATE, params).await["worktree"]["worktreeId"].take();
        let status = repo.call(STATUS, json!({"worktreeId": id})).await;
        assert_eq!(
            (&status["branch"], &status["upstream"]),
            (&json!(branch), &upstream)
        );
    }
}

#[tokio::test]
async fn a_refused_worktree_says_what_to_do_and_leaves_nothing() {
    let repo = Repo::empty(toml::Table::new()).await;
    let new = |name: &str| json!({"baseBranch": "main", "newBranch": name});
    assert!(
        repo.refused(INVALID, CREATE, new("w"))
            .await
            .contains("commit first")
    );
    repo.commit("a.txt", "one\n");
    repo.run("branch old");
    put_script(
        &repo.path.join(".git/hooks/post-checkout"),
        "echo no lfs; exit 2",
    );
    for (code, params, why) in [
        (INVALID, new("old"), "another newBranch"),
        (INVALID, new("a..b"), "not a valid branch name"),
        (INVALID, new("w"), "no lfs"),
        (
            "errBranchInUse",
            json!({"baseBranch": "main"}),
            "give a newBranch",
        ),
    ] {
        let said = repo.refused(code, CREATE, params).await;
        assert!(said.contains(why), "{said}");
    }
    assert_eq!(repo.run("branch --format=%(refname:short)"), "main\nold");
    assert_eq!(names(&repo.rig.workspace), ["demo"]);
}

#[tokio::test]
async fn a_worktree_with_a_submodule_goes_once_nothing_in_it_would_be_lost() {
    let repo = Repo::trusted().await;
    let library = repo.rig.home.join("library").display().to_string();
    repo.git(&["clone", ".", &library]);
    repo.run(&format!("submodule add {library} vendor"));
    repo.run("commit -m vendor");
    repo.run("config diff.ignoreSubmodules all");
    let [(clean, clean_path), (busy, path)] = [repo.worktree("a").await, repo.worktree("b").await];
    for path in [&clean_path, &path] {
        repo.git_in(path, "submodule update --init");
    }
    repo.call(REMOVE, clean).await;
    assert!(!clean_path.exists());

    put(&path.join("vendor/a.txt"), "changed");
    repo.refused(HAS_CHANGES, REMOVE, busy.clone()).await;
    repo.git_in(&path.join("vendor"), "commit -am unpushed");
    let sha = repo.git_in(&path.join("vendor"), "rev-parse HEAD");
    assert_eq!(
        repo.call(COMMIT, with(busy.clone(), message())).await["filesChanged"],
        1
    );
    assert!(
        repo.refused(HAS_CHANGES, REMOVE, busy.clone())
            .await
            .contains("vendor")
    );
    repo.call(REMOVE, forced(busy)).await;
    assert!(repo.run("rev-list --all").contains(&sha));
}

#[tokio::test]
async fn what_the_owner_made_again_by_hand_is_removed_from_the_list_and_not_from_the_disk() {
    let repo = Repo::trusted().await;
    let [
        (plain, plain_path),
        (clone, clone_path),
        (_, deleted),
        (orphan, orphan_path),
    ] = [
        repo.worktree("a").await,
        repo.worktree("b").await,
        repo.worktree("c").await,
        repo.worktree("d").await,
    ];
    for path in [&plain_path, &clone_path, &deleted] {
        fs::remove_dir_all(path).unwrap();
    }
    put(&plain_path.join("mine"), "");
    repo.run("clone . ../demo-b");
    repo.call(REMOVE, plain).await;
    repo.call(REMOVE, forced(clone)).await;
    assert!(plain_path.join("mine").exists() && clone_path.join(".git/HEAD").exists());
    repo.call("project.git.deleteBranch", json!({"branch": "a"}))
        .await;
    repo.call(CREATE, json!({"baseBranch": "c"})).await;

    repo.run("worktree lock ../demo-d");
    repo.refused("errWorktreeInUse", REMOVE, forced(orphan.clone()))
        .await;
    fs::remove_dir_all(repo.path.join(".git")).unwrap();
    repo.run("init");
    repo.call(REMOVE, forced(orphan)).await;
    assert!(!orphan_path.exists());
    let left = repo.call("project.worktree.list", json!({})).await;
    assert_eq!(each(&left["worktrees"], "branch"), ["c"]);
}

#[tokio::test]
async fn hooks_run_as_in_a_terminal_and_a_refusal_stages_nothing() {
    let repo = Repo::strict().await;
    repo.run("clone --bare . ../cache.git");
    let hook = "git -C ../cache.git tag --list && test -z \"$GIT_CONFIG_PARAMETERS$GIT_CEILING_DIRECTORIES\" && test ! -e bad";
    put_script(&repo.path.join(".git/hooks/pre-commit"), hook);
    repo.write("bad", "");
    repo.refused(INVALID, COMMIT, message()).await;
    assert_eq!(repo.run("status --short"), "?? bad");
    fs::rename(repo.path.join("bad"), repo.path.join("good")).unwrap();
    assert_eq!(repo.call(COMMIT, message()).await["filesChanged"], 1);
}

#[tokio::test]
async fn a_diff_tells_of_all_that_a_commit_takes() {
    let repo = Repo::strict().await;
    repo.commit(".gitignore", "ignored\n");
    repo.run("clone . nested");
    for name in ["dir/new é", "ignored"] {
        repo.write(name, "unreviewed\n");
    }
    let named = repo.call(DIFF, json!({})).await;
    assert_eq!(named["untrackedFiles"], json!(["dir/new é", "nested/"]));
    assert_eq!(named["patch"], "");
    for params in [
        json!({"ref1": "HEAD~1..HEAD"}),
        json!({"ref2": "HEAD~1"}),
        json!({"paths": ["a.txt"]}),
    ] {
        assert_eq!(repo.call(DIFF, params).await.get("untrackedFiles"), None);
    }
    let whole = repo.call(DIFF, json!({"includeUntracked": true})).await;
    assert!(text(&whole["patch"]).ends_with("+unreviewed\n"), "{whole}");
    assert_eq!(repo.run("status --short"), "?? dir/\n?? nested/");
    let commit = repo.call(COMMIT, message()).await;
    assert_eq!([&whole["filesChanged"], &commit["filesChanged"]], [1, 1]);
    assert_eq!(repo.run("status --short"), "?? nested/");
}

#[tokio::test]
async fn a_package_uses_its_monorepo_and_keeps_to_its_own_files() {
    let mut repo = Repo::strict().await;
    repo.commit("web/index", "hi\n");
    repo.commit("other", "");
    let params = json!({"name": "web", "path": repo.path.join("web")});
    let project = repo.tenant.call("project.create", params).await["project"].take();
    assert_eq!(names(&repo.path.join("web")), ["index"]);
    assert_eq!(project["branch"], "main");
    repo.id = text(&project["projectId"]);
    repo.install(json!({})).await;
    for name in ["a.txt", "web/index", "web/new"] {
        repo.write(name, "changed\n");
    }
    assert_eq!(
        each(&repo.call(STATUS, json!({})).await["files"], "path"),
        ["index", "new"]
    );
    let diff = repo.call(DIFF, json!({"includeUntracked": true})).await;
    assert!(text(&diff["patch"]).starts_with("diff --git a/index b/index"));
    assert_eq!(
        (&diff["filesChanged"], &diff["untrackedFiles"]),
        (&json!(2), &json!(["new"]))
    );

    repo.run("add a.txt");
    repo.refused(HAS_CHANGES, COMMIT, message()).await;
    repo.run("reset");
    assert_eq!(repo.call(COMMIT, message()).await["filesChanged"], 2);
    assert_eq!(repo.run("status --short"), " M a.txt");
    let log = repo.call("project.git.log", json!({})).await;
    assert_eq!(each(&log["commits"], "subject"), ["m", "web/index"]);
    assert_eq!(repo.worktree("w").await.1, repo.rig.workspace.join("web-w"));
}

#[tokio::test]
async fn a_monorepo_that_reaches_beyond_the_roots_is_not_worked_on() {
    let repo = Repo::strict().await;
    let (package, above) = (
        repo.rig.workspace.join("web"),
        repo.rig.workspace.parent().unwrap(),
    );
    put(&package.join("index"), "");
    repo.git_in(above, "init");
    repo.git_in(&package, "add index");
    repo.refused(DENIED, STATUS, json!({"projectId": package}))
        .await;
}

#[tokio::test]
async fn a_file_whose_deletion_is_staged_can_be_named() {
    let repo = Repo::strict().await;
    repo.run("rm a.txt");
    repo.write("unnamed", "");
    let params = json!({"message": "m", "files": ["a.txt"]});
    assert_eq!(repo.call(COMMIT, params).await["deletions"], 1);
    assert_eq!(repo.run("status --short"), "?? unnamed");
}

#[tokio::test]
async fn a_repository_that_was_committed_as_a_bare_link_keeps_its_worktree() {
    let repo = Repo::strict().await;
    let (worktree, path) = repo.worktree("w").await;
    for args in [
        "init inner",
        "-C inner commit --allow-empty -m only",
        "add inner",
        "commit -m link",
    ] {
        repo.git_in(&path, args);
    }
    assert!(
        repo.refused(HAS_CHANGES, REMOVE, worktree)
            .await
            .contains("inner")
    );
}
