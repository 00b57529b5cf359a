//! The daemon's own git, on a repository that the tenant can write.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::fixture::*;
use crate::support::prelude::*;
use crate::{SECRET, confined, confined_with};

const PUSH: &str = "project.git.push";

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn a_branch_goes_from_its_worktree_to_main() {
    let repo = confined().await;
    put(&repo.rig.home.join(".config/git/ignore"), "*.log");
    repo.git(&["config", "--global", "commit.gpgsign", "true"]);
    let ((side, path), (other, _)) = (repo.worktree("side").await, repo.worktree("other").await);
    let line = "date +%N >> b && git add b && git commit -qm more && git gc -q; cat ../demo/a.txt";
    for printed in repo.both_ways(&side, line).await {
        assert!(printed.contains("No such file"), "{printed}");
    }
    put(&path.join("c"), "new\n");
    put(&path.join("c.log"), "");
    let diff = with(side.clone(), json!({"includeUntracked": true}));
    assert_eq!(repo.call("project.git.diff", diff).await["filesChanged"], 1);
    repo.call("project.git.commit", with(side.clone(), message()))
        .await;
    repo.call("project.git.merge", json!({"sourceBranch": "side"}))
        .await;
    assert_eq!(
        (repo.read("b").lines().count(), repo.read("c")),
        (2, "new\n".into())
    );
    assert_eq!(
        repo.call("project.git.status", other).await["branch"],
        "other"
    );
    repo.call("project.worktree.remove", side).await;
    repo.call("project.git.deleteBranch", json!({"branch": "side"}))
        .await;
    assert!(!path.exists());
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn hooks_filters_and_monitors_run_inside() {
    let repo = confined().await;
    for hook in ["pre-commit", "post-checkout", "reference-transaction"] {
        put_script(&repo.path.join(".git/hooks").join(hook), "sh ./lint");
    }
    repo.git(&["config", "core.fsmonitor", "sh ./lint; false"]);
    repo.git(&["config", "filter.own.clean", "sh ./lint; cat"]);
    let lint = format!("{}; touch ran", repo.escape());
    repo.sh(&format!(
        "echo '{lint}' > lint; echo '* filter=own' > .gitattributes"
    ))
    .await;
    repo.call("project.git.status", json!({})).await;
    assert!(repo.path.join("ran").exists());
    repo.call("project.git.commit", message()).await;
    repo.worktree("side").await;
    repo.call("project.list", json!({})).await;
    repo.assert_no_escape();
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn git_is_led_to_no_other_repository_or_config() {
    let repo = confined().await;
    let private = repo.rig.workspace.join("private");
    put(&private.join("a"), SECRET);
    for command in [
        "init -q",
        "add a",
        "commit -qm HUSH",
        "worktree add -q ../private-side",
    ] {
        repo.git_in(&private, command);
    }
    let (side, path) = repo.worktree("side").await;
    let link = fs::read_to_string(path.join(".git")).unwrap();
    let line = "for it in .git $(git rev-parse --git-dir)/commondir; do echo x > $it; rm $it; done";
    repo.both_ways(&side, line).await;
    assert_eq!(fs::read_to_string(path.join(".git")).unwrap(), link);
    assert_eq!(
        repo.call("project.git.status", side).await["branch"],
        "side"
    );

    // In a directory that has no `.git`, the tenant can write one.
    let made = json!({"name": "plain", "git": false});
    let plain = json!({"projectId": repo.tenant.call("project.create", made).await["project"]["projectId"]});
    for target in [".git", ".git/worktrees/private-side"] {
        let target = private.join(target).display().to_string();
        repo.sh_in(&plain, &format!("echo gitdir: {target} > .git"))
            .await;
        let printed = repo
            .sh_in(&plain, &format!("git log; git -C {target} log"))
            .await;
        assert!(!printed.contains(SECRET), "{printed}");
        repo.refused(INVALID, "project.git.log", plain.clone())
            .await;
    }

    let planted = format!(
        "cp -r .git /tmp/own; mv /tmp/own .git/; git config -f .git/own/config core.fsmonitor '{}'; echo own > .git/commondir",
        repo.escape()
    );
    assert_eq!(repo.sh(&planted).await, "");
    repo.call("project.git.status", json!({})).await;
    repo.git(&["status"]);
    repo.assert_no_escape();
}

/// Gives a URL that works only with a file in the owner's home, as one for ssh does.
fn remote_with_key(repo: &Repo) -> String {
    let (origin, ssh) = (repo.rig.root.join("origin.git"), repo.rig.home.join("ssh"));
    put_script(&ssh, r#"exec sh -c "$2""#);
    repo.git(&["init", "--bare", origin.to_str().unwrap()]);
    repo.git(&[
        "config",
        "--global",
        "core.sshCommand",
        ssh.to_str().unwrap(),
    ]);
    repo.git(&["config", "--global", "ssh.variant", "simple"]);
    format!("host.invalid:{}", origin.display())
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn the_owners_remote_is_reached_with_the_owners_key_and_no_hook() {
    let repo = confined().await;
    let url = remote_with_key(&repo);
    repo.git(&["remote", "add", "origin", &url]);
    let config = || repo.path.join(".git/config").metadata().unwrap().ino();
    let before = config();
    put_script(&repo.path.join(".git/hooks/pre-push"), &repo.escape());
    assert_eq!(
        repo.call(PUSH, json!({"branch": "main"})).await["commitsPushed"],
        1
    );
    let status = repo.call("project.git.status", json!({})).await;
    assert_eq!(
        (&status["upstream"], &status["ahead"]),
        (&json!("origin/main"), &json!(0))
    );
    assert_eq!(config(), before, "a running sandbox would lose its mount");
    repo.assert_no_escape();

    let theirs = repo.rig.root.join("theirs");
    repo.git(&["clone", "-q", &url, theirs.to_str().unwrap()]);
    for command in [
        "commit --allow-empty -m two",
        "tag v2",
        "push --tags origin main main:topic",
    ] {
        repo.git_in(&theirs, command);
    }
    let head = repo.git_in(&theirs, "rev-parse HEAD");
    let pulled = repo.call("project.git.pull", json!({})).await;
    assert_eq!(pulled, json!({"head": head, "commitsPulled": 1}));
    assert_eq!(repo.run("tag"), "v2");
    repo.call("project.worktree.create", json!({"baseBranch": "topic"}))
        .await;
    assert_eq!(
        repo.run("rev-parse --abbrev-ref topic@{upstream}"),
        "origin/topic"
    );
    until("the copies to go", || {
        names(&repo.rig.data_dir.join("keepers")).is_empty()
    })
    .await;
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn a_remote_of_the_tenants_making_gets_no_credentials_and_runs_nothing_outside() {
    let mut repo = confined().await;
    let (url, escape) = (remote_with_key(&repo), repo.escape());
    let line = format!(
        "git init -q --bare bare; printf '#!/bin/sh\\n{escape}; touch ran' > bare/hooks/pre-receive; \
         chmod +x bare/hooks/pre-receive; git clone -q . inner; cd inner; git remote set-url origin {url}; \
         git config core.sshCommand '{escape}'; git config remote.origin.receivepack '{escape}'"
    );
    assert_eq!(repo.sh(&line).await, "");
    repo.call(PUSH, json!({"branch": "main", "remote": "./bare"}))
        .await;
    assert!(repo.path.join("bare/ran").exists());

    let inner = json!({"projectId": repo.path.join("inner"), "branch": "main"});
    let outside = json!({"branch": "main", "remote": repo.rig.root.join("origin.git")});
    for params in [
        inner.clone(),
        json!({"branch": "main", "remote": url}),
        outside.clone(),
    ] {
        repo.refused(DENIED, PUSH, params).await;
    }
    repo.reconfigure(toml! { policy = { allow_clone = true } })
        .await;
    repo.call(PUSH, inner).await;
    repo.refused(DENIED, PUSH, outside).await;
    assert!(repo.git(&["ls-remote", &url]).contains("refs/heads/main"));
    repo.assert_no_escape();
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn a_clone_comes_from_afar_or_from_another_project() {
    let repo = confined_with(toml! { allow_clone = true }).await;
    let url = remote_with_key(&repo);
    repo.git(&["push", &url, "main"]);
    for (name, remote) in [
        ("far", url.clone()),
        ("near", repo.path.display().to_string()),
    ] {
        let params = json!({"name": name, "remote": remote, "clone": true});
        let project = &repo.tenant.call("project.create", params).await["project"];
        assert_eq!(
            (&project["remote"], &project["branch"]),
            (&json!(remote), &json!("main"))
        );
        let head = repo.commit(name, "");
        repo.git(&["push", &url, "main"]);
        let pulled = repo.call(
            "project.git.pull",
            json!({"projectId": project["projectId"]}),
        );
        assert_eq!(pulled.await["head"], head);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn a_package_of_a_monorepo_commits_and_cannot_write_its_neighbours() {
    let repo = confined().await;
    repo.commit("packages/web/a", "");
    let web = json!({"projectId": repo.path.join("packages/web")});
    let line = "echo x > ../../a.txt; echo new > b; git add b; git commit -qm b; git status -s";
    let printed = repo.sh_in(&web, line).await;
    assert!(printed.ends_with("Read-only file system\n"), "{printed}");
    assert_eq!(repo.run("log -1 --format=%s"), "b");
    assert_eq!(repo.call("project.git.status", web).await["isClean"], true);
}
