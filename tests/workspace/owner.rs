//! Where the owner's own tenant may work, and that servers gain nothing by it.

use std::path::{Path, PathBuf};

use crate::fixture::*;
use crate::support::prelude::*;

async fn try_as_owner(rig: &Rig, method: &str, params: Value) -> Result<Value, String> {
    let request = rig.http("POST", &format!("/api/rpc/{method}")).await;
    let response = request.json(&params).send().await.unwrap();
    match response.status().is_success() {
        true => Ok(response.json().await.unwrap()),
        false => Err(response.text().await.unwrap()),
    }
}

async fn as_owner(rig: &Rig, method: &str, params: Value) -> Value {
    try_as_owner(rig, method, params).await.unwrap()
}

/// Registers `path`, and takes it through files, git, a worktree and a session. Gives the worktree.
async fn work_in(rig: &Rig, path: &Path) -> PathBuf {
    let made = as_owner(rig, "project.create", json!({"name": "app", "path": path})).await;
    let at = |more| with(json!({"projectId": made["project"]["projectId"]}), more);
    as_owner(rig, "file.write", at(json!({"path": "a", "data": "1"}))).await;
    as_owner(rig, "project.git.commit", at(message())).await;
    let branch = json!({"baseBranch": "main", "newBranch": "side"});
    let worktree = &as_owner(rig, "project.worktree.create", at(branch)).await["worktree"];
    let read = at(json!({"worktreeId": worktree["worktreeId"], "path": "a"}));
    assert_eq!(as_owner(rig, "file.read", read).await["data"], "1");
    let session = json!({"project": path, "agent": AGENT, "model": "default"});
    as_owner(rig, "session.create", session).await;
    text(&worktree["path"]).into()
}

#[tokio::test]
async fn the_owner_works_anywhere_but_in_the_daemons_files_and_no_server_sees_it() {
    let repo = Repo::trusted().await;
    let (rig, app) = (&repo.rig, repo.rig.home.join("src/app"));
    assert_eq!(work_in(rig, &app).await, rig.home.join("src/app-side"));
    let own = json!({"projectId": rig.data_dir});
    let refusal = try_as_owner(rig, "file.list", own).await.unwrap_err();
    assert!(refusal.contains("daemon's own"), "{refusal}");

    let listed = repo.tenant.call("project.list", json!({})).await;
    assert_eq!(each(&listed["projects"], "name"), ["demo"]);
    repo.refused(DENIED, "file.list", json!({"projectId": app}))
        .await;
    let aside = json!({"projectId": repo.id, "baseBranch": "main", "newBranch": "x", "path": rig.home.join("x")});
    as_owner(rig, "project.worktree.create", aside).await;
    let listed = repo.call("project.worktree.list", json!({})).await;
    assert_eq!(listed["worktrees"], json!([]));
}

#[tokio::test]
async fn a_root_that_the_owner_names_counts_itself_and_closes_the_rest() {
    let mut rig = Rig::new();
    rig.configure(toml! { [local.policy] allowed_project_roots = ["~/src/app"] });
    rig.start().await;
    let worktree = work_in(&rig, &rig.home.join("src/app")).await;
    assert!(worktree.starts_with(&rig.data_dir), "{worktree:?}");
    let above = json!({"projectId": rig.home.join("src")});
    let refusal = try_as_owner(&rig, "file.list", above).await.unwrap_err();
    assert!(refusal.contains("allowed_project_roots"), "{refusal}");
}
