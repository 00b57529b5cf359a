//! Cloning, fetching, pulling and deleting files.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::fixture::*;
use crate::support::prelude::*;

const PULL: &str = "project.git.pull";
const FETCH: &str = "project.git.fetch";
const DELETE: &str = "file.delete";

#[tokio::test]
async fn a_clone_is_pulled_forward_and_never_merged() {
    let origin = Repo::trusted().await;
    let params = json!({"name": "copy", "remote": origin.path, "clone": true});
    let project = origin.tenant.call("project.create", params).await["project"].take();
    let (copy, path) = (
        json!({"projectId": project["projectId"]}),
        PathBuf::from(text(&project["path"])),
    );
    assert!(path.join("a.txt").exists());

    origin.commit("b", "");
    let head = origin.commit("a.txt", "two\n");
    let fetched = origin.call(FETCH, copy.clone()).await;
    assert_eq!(fetched, json!({"fetched": true, "remote": "origin"}));
    assert_eq!(
        origin.call("project.git.status", copy.clone()).await["behind"],
        2
    );
    put(&path.join("a.txt"), "mine");
    origin.refused(HAS_CHANGES, PULL, copy.clone()).await;
    origin.git_in(&path, "checkout a.txt");
    for count in [2, 0] {
        let pulled = origin.call(PULL, copy.clone()).await;
        assert_eq!(pulled, json!({"head": head, "commitsPulled": count}));
    }

    origin.run("branch topic");
    origin.call(FETCH, copy.clone()).await;
    let made = origin
        .call(
            "project.worktree.create",
            with(copy.clone(), json!({"baseBranch": "topic"})),
        )
        .await;
    let head = origin.commit("c", "");
    origin.run("branch -f topic");
    let aside = json!({"worktreeId": made["worktree"]["worktreeId"], "remote": origin.path});
    assert_eq!(
        origin.call(PULL, with(copy.clone(), aside)).await["head"],
        head
    );

    origin.git_in(&path, "commit --allow-empty -m mine");
    assert!(
        origin
            .refused(INVALID, PULL, copy)
            .await
            .contains("diverged")
    );
}

#[tokio::test]
async fn a_failed_clone_leaves_nothing_behind() {
    let repo = Repo::trusted().await;
    let workspace = &repo.rig.workspace;
    std::fs::create_dir(workspace.join("empty")).unwrap();
    put(&workspace.join("full/a"), "");
    let gone = serve(None, |_| ("404 No".into(), Vec::new())).await;
    for params in [
        json!({"remote": gone, "path": "deep/below/it"}),
        json!({"remote": workspace.join("missing"), "path": "empty"}),
        json!({"remote": repo.path, "path": "full"}),
        json!({"remote": repo.path, "git": false}),
        json!({}),
    ] {
        let params = with(json!({"name": "copy", "clone": true}), params);
        repo.refused(INVALID, "project.create", params).await;
    }
    assert_eq!(names(workspace), ["demo", "empty", "full"]);
    assert_eq!(names(&workspace.join("full")), ["a"]);
    assert_eq!(
        each(
            &repo.call("project.list", json!({})).await["projects"],
            "name"
        ),
        ["demo"]
    );
}

#[tokio::test]
async fn only_a_remote_that_the_owner_chose_needs_no_permission() {
    let mut repo = Repo::strict().await;
    let outside = repo.rig.root.join("origin.git").display().to_string();
    repo.git(&["clone", "--bare", ".", &outside]);
    repo.git(&["remote", "add", "origin", &outside]);
    assert_eq!(repo.call(PULL, json!({})).await["commitsPulled"], 0);
    repo.refused(INVALID, FETCH, json!({"remote": "orign"}))
        .await;
    let params = json!({"name": "later", "remote": outside});
    let later = repo.tenant.call("project.create", params).await["project"].take();
    let link = repo.rig.workspace.join("link");
    symlink(&outside, &link).unwrap();

    for key in ["allow_clone", "allowed_project_roots"] {
        let mut calls = vec![(PULL, json!({"projectId": later["projectId"]}))];
        for remote in [
            json!(outside),
            json!(format!("file://{outside}")),
            json!(link),
        ] {
            calls.push((FETCH, json!({"remote": remote})));
            calls.push((
                "project.create",
                json!({"name": "b", "remote": remote, "clone": true}),
            ));
        }
        for (method, params) in calls {
            let why = repo.refused(DENIED, method, params).await;
            assert!(why.contains(key), "{why}");
        }
        repo.reconfigure(toml! { policy = { allow_clone = true } })
            .await;
    }
    repo.refused(DENIED, FETCH, json!({"remote": "ext::true"}))
        .await;
}

#[tokio::test]
async fn a_file_is_deleted_under_the_rules_for_writing_it() {
    let mut repo = Repo::strict().await;
    let why = repo.refused(DENIED, DELETE, json!({"path": "a.txt"})).await;
    assert!(why.contains("allow_delete_files"), "{why}");
    repo.reconfigure(toml! { policy = { allow_delete_files = true } })
        .await;
    for path in [
        "docs/deep/a",
        "api/a",
        "api/.env",
        "tool/.claude/settings.json",
        "../beside/a",
    ] {
        repo.write(path, "");
    }
    for link in ["link", "docs/link"] {
        symlink(repo.rig.workspace.join("beside"), repo.path.join(link)).unwrap();
    }
    for path in [
        "api",
        "api/.env",
        "tool",
        ".git",
        ".git/HEAD",
        "../beside",
        "link/a",
    ] {
        repo.refused(DENIED, DELETE, json!({"path": path, "recursive": true}))
            .await;
    }
    for (path, recursive) in [
        ("docs", false),
        ("missing", true),
        (".", true),
        ("docs/..", true),
    ] {
        repo.refused(
            INVALID,
            DELETE,
            json!({"path": path, "recursive": recursive}),
        )
        .await;
    }
    for path in ["a.txt", "link", "docs/"] {
        let deleted = repo
            .call(DELETE, json!({"path": path, "recursive": true}))
            .await;
        assert_eq!(deleted, json!({"path": path, "deleted": true}));
    }
    assert_eq!(names(&repo.path), [".git", "api", "tool"]);
    assert!(repo.path.join("api/a").exists() && repo.path.join("../beside/a").exists());
}
