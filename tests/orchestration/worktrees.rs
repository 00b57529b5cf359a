use std::path::PathBuf;

use crate::flow::*;
use crate::support::prelude::*;
use crate::support::session::merged;

/// A project on `main`, whose branch `topic` has the file `topic.txt`.
struct Repository {
    id: Value,
    path: PathBuf,
}

impl Repository {
    async fn new(rig: &Rig, tenant: &Tenant, name: &str) -> Self {
        let id = tenant.project(name).await["projectId"].take();
        let repository = Self {
            id,
            path: rig.workspace.join(name),
        };
        std::fs::write(repository.path.join("topic.txt"), "On topic").unwrap();
        for command in [
            "commit --allow-empty -m first",
            "switch -c topic",
            "add .",
            "commit -m topic",
            "switch main",
        ] {
            repository.git(rig, command).await;
        }
        repository
    }

    async fn git(&self, rig: &Rig, command: &str) -> String {
        let mut git = rig.program("git");
        git.current_dir(&self.path).args(command.split(' '));
        let output = Output::of(git, "").await;
        assert!(output.status.success(), "{output:?}");
        output.stdout.trim().into()
    }

    async fn worktrees(&self, tenant: &Tenant) -> Value {
        let list = tenant.call("project.worktree.list", json!({"projectId": self.id}));
        list.await["worktrees"].take()
    }
}

async fn directory_of(rig: &Rig, mark: &str) -> PathBuf {
    rig.claude
        .launch_of(&rig.claude.reached(mark).await)
        .text
        .into()
}

fn write(path: &str) -> Step {
    Step::WriteFile {
        path: path.into(),
        text: "work".into(),
    }
}

#[tokio::test]
async fn nodes_share_a_worktree_by_key_and_only_dirty_ones_are_kept() {
    let (rig, tenant) = Rig::started().await;
    let repository = Repository::new(&rig, &tenant, "site").await;
    let plan = dag([
        node("a", [mark("a"), write("new.txt")], &[]),
        merged(node("b", [mark("b")], &["a"]), json!({"branch": "ignored"})),
        node("c", [mark("c")], &[]),
        merged(
            node("d", [mark("d")], &[]),
            json!({"worktreeId": "my  fix", "branch": "main"}),
        ),
        merged(
            node("e", [mark("e")], &[]),
            json!({"worktreeId": "my修复fix"}),
        ),
    ]);
    let params =
        json!({"project": repository.id, "plan": plan, "worktreeId": "feat/x", "branch": "topic"});
    let flow = Flow::start(&tenant, params).await;
    assert_eq!(flow.ended().await["status"], "completed");

    let shared = directory_of(&rig, "a").await;
    assert_eq!(directory_of(&rig, "b").await, shared);
    assert_eq!(directory_of(&rig, "c").await, shared);
    assert!(shared.join("topic.txt").exists() && shared.join("new.txt").exists());
    assert_ne!(directory_of(&rig, "d").await, directory_of(&rig, "e").await);
    assert!(!directory_of(&rig, "d").await.exists());

    let (kept, left) = (
        flow.last_payload()["worktreesKept"].take(),
        repository.worktrees(&tenant).await,
    );
    assert_eq!(
        [
            kept.as_array().unwrap().len(),
            left.as_array().unwrap().len()
        ],
        [1, 1]
    );
    assert_eq!(
        [&kept[0]["worktreeId"], &kept[0]["userKey"]],
        [&left[0]["worktreeId"], &json!("feat/x")]
    );
    assert_contains(&kept[0]["reason"], "changes");
    let branches = repository
        .git(&rig, "branch --format=%(refname:short)")
        .await;
    assert_eq!(
        branches.replace(&flow.id, "ID"),
        "main\nphonon-wf-ID-feat/x\nphonon-wf-ID-my--fix\nphonon-wf-ID-my--fix-2\ntopic"
    );
    assert_eq!(repository.git(&rig, "branch --show-current").await, "main");
}

#[tokio::test]
async fn a_branch_without_a_key_is_checked_out_in_the_nodes_own_project() {
    let (rig, tenant) = Rig::started().await;
    let first = Repository::new(&rig, &tenant, "one").await;
    let second = Repository::new(&rig, &tenant, "two").await;
    let plan = dag([
        merged(
            node("a", [mark("a")], &[]),
            json!({"project": second.path, "branch": "topic"}),
        ),
        merged(node("b", [mark("b")], &["a"]), json!({"branch": "absent"})),
    ]);
    let status = Flow::start(&tenant, json!({"project": first.id, "plan": plan}))
        .await
        .ended()
        .await;
    assert_eq!(
        of_nodes(&status, "status"),
        json!({"a": "completed", "b": "failed"})
    );
    assert_contains(&status["error"], "absent");
    assert_eq!(directory_of(&rig, "a").await, second.path);
    assert_eq!(second.git(&rig, "branch --show-current").await, "topic");
}

#[tokio::test]
async fn a_resume_returns_to_the_worktree_or_to_its_branch() {
    let (mut rig, tenant) = Rig::started().await;
    let repository = Repository::new(&rig, &tenant, "site").await;
    let plan = dag([
        merged(
            node(
                "dirty",
                [write("new.txt"), mark("dirty"), hold("gate")],
                &[],
            ),
            json!({"worktreeId": "d"}),
        ),
        merged(
            node("clean", [mark("clean"), hold("gate")], &[]),
            json!({"worktreeId": "c"}),
        ),
    ]);
    let flow = Flow::start(&tenant, json!({"project": repository.id, "plan": plan})).await;
    let clean = directory_of(&rig, "clean").await;
    rig.claude.reached("dirty").await;
    std::fs::write(clean.join("saved.txt"), "Committed work").unwrap();
    for command in ["add .", "commit -m saved"] {
        repository
            .git(&rig, &format!("-C {} {command}", clean.display()))
            .await;
    }
    rig.reboot().await;
    flow.ended().await;
    let kept = flow.last_payload()["worktreesKept"].take();
    assert_eq!(kept[0]["userKey"], "d");
    assert!(!clean.exists());

    rig.claude.open("gate");
    flow.call(
        "workflow.resume",
        json!({"sharedContextPatch": {"files": ["saved.txt"]}}),
    )
    .await;
    assert_eq!(flow.ended().await["status"], "completed");
    assert_eq!(flow.last_payload()["worktreesKept"], kept);
    let again = prompts_with(&rig, "\"clean\"").pop().unwrap();
    assert!(rig.claude.heard_by(&again).contains("Committed work"));
}
