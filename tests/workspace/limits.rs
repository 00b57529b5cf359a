//! What a server can make grow, and what happens when the device runs out of something.

use crate::fixture::*;
use crate::support::prelude::*;

const QUOTA: &str = "errTenantQuotaExceeded";

#[tokio::test]
async fn variables_are_refused_before_they_keep_an_agent_from_starting() {
    let repo = Repo::strict().await;
    let large = |scope, name| json!({"scope": scope, "name": name, "value": "v".repeat(110_000)});
    for (scope, name) in [
        ("global", "A"),
        ("project", "B"),
        ("project", "C"),
        ("global", "D"),
        ("global", "D"),
    ] {
        repo.call("env.set", large(scope, name)).await;
    }
    for scope in ["global", "project"] {
        let why = repo.refused(QUOTA, "env.set", large(scope, "E")).await;
        assert!(why.contains("512 KiB"), "{why}");
    }
    let other = json!({"projectId": repo.tenant.project("other").await["projectId"]});
    repo.call("env.set", with(large("project", "E"), other))
        .await;
    let listed = repo.tenant.call("env.list", json!({})).await;
    assert_eq!(each(&listed["variables"], "name").len(), 5);
    let session = repo.session(json!({})).await;
    assert_eq!(session.run([say("Up.")]).await["status"], "completed");
}

#[tokio::test]
async fn a_list_that_no_program_could_take_is_refused_by_its_limit() {
    let repo = Repo::trusted().await;
    let (many, long) = (vec!["a"; 10_001], vec!["a".repeat(100_000); 6]);
    for (method, params) in [
        ("project.exec", json!({"command": "true", "args": many})),
        (
            "project.exec",
            json!({"command": "true", "env": {"A": "a".repeat(130_000)}}),
        ),
        ("project.git.commit", json!({"message": "m", "files": many})),
        ("project.git.diff", json!({"paths": long})),
    ] {
        let why = repo.refused(INVALID, method, params).await;
        assert!(why.contains("10000 texts"), "{why}");
    }
    repo.call(
        "project.exec",
        json!({"command": "true", "args": many[2..]}),
    )
    .await;
}

#[tokio::test]
async fn projects_worktrees_and_skills_stop_at_their_counts() {
    let mut repo = Repo::strict().await;
    repo.install(json!({})).await;
    repo.rig.stop().await;
    let db = rusqlite::Connection::open(repo.rig.data_dir.join("phonond.db")).unwrap();
    for (rows, insert) in [
        (9_999, "INSERT INTO projects (id, name, path, git, created_at) SELECT i, i, ?1 || i, 0, 0 FROM n"),
        (1_000, "INSERT INTO worktrees (id, project_dir, path, branch, created_at) SELECT i, ?1, ?1 || i, i, 0 FROM n"),
        (999, "INSERT INTO skills (agent, project_dir, name, folder, hash, compatible_agents, trusted, installed_at)
               SELECT 'a', ?1, i, ?1 || i, '', '[]', 1, 0 FROM n"),
    ] {
        let numbers = format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})");
        db.execute(&format!("{numbers} {insert}"), [repo.path.to_str()]).unwrap();
    }
    drop(db);
    repo.rig.start().await;
    for (method, params, limit) in [
        ("project.create", json!({"name": "more"}), "10000 projects"),
        (
            "project.worktree.create",
            json!({"baseBranch": "main", "newBranch": "b"}),
            "1000 worktrees",
        ),
        ("skill.install", tea(json!({"name": "more"})), "1000 skills"),
    ] {
        let why = repo.refused(QUOTA, method, params).await;
        assert!(why.contains(limit), "{why}");
    }
    repo.install(json!({})).await;
    assert_eq!(
        repo.call("project.list", json!({})).await["truncated"],
        true
    );
    assert_eq!(names(&repo.rig.workspace), ["demo"]);
}

#[tokio::test]
async fn a_git_that_ran_out_of_something_is_not_taken_for_a_missing_repository() {
    let repo = Repo::trusted().await;
    let (worktree, path) = repo.worktree("side").await;
    put(&path.join("unsaved"), "");
    for (code, words) in [
        (INTERNAL, "Too many open files"),
        ("errDeviceQuotaExceeded", "No space left on device"),
    ] {
        put_script(
            &repo.rig.root.join("bin/git"),
            &format!("echo 'fatal: {words}' >&2; exit 128"),
        );
        repo.refused(code, "project.worktree.remove", worktree.clone())
            .await;
        repo.refused(code, "project.create", json!({"name": "new"}))
            .await;
    }
    assert!(path.join("unsaved").exists());
    assert_eq!(names(&repo.rig.workspace), ["demo", "demo-side"]);
    let listed = repo.call("project.worktree.list", json!({})).await;
    assert_eq!(each(&listed["worktrees"], "branch"), ["side"]);
}

/// At each limit a call either fails, or gives what it gives with descriptors to spare.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn with_few_descriptors_no_answer_is_wrong() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    let repo = Repo::trusted().await;
    repo.install(json!({})).await;
    let (worktree, path) = repo.worktree("side").await;
    put(&path.join("unsaved"), "");
    let reads = [
        "skill.dirs",
        "project.get",
        "project.git.status",
        "project.git.log",
        "file.list",
    ];
    let (params, mut wanted) = (json!({"projectId": repo.id}), Vec::new());
    for method in reads {
        wanted.push(repo.call(method, json!({})).await);
    }
    let (pid, mut failures) = (repo.rig.pid(), 0);
    let open = names(format!("/proc/{pid}/fd").as_ref()).len() as u64;
    for limit in open.saturating_sub(6)..open + 12 {
        let limit = Rlimit {
            current: Some(limit),
            ..getrlimit(Resource::Nofile)
        };
        prlimit(Pid::from_raw(pid.cast_signed()), Resource::Nofile, limit).unwrap();
        for (method, wanted) in reads.iter().zip(&wanted) {
            match repo.tenant.try_call(method, params.clone()).await {
                Ok(answer) => assert_eq!(answer, *wanted, "{method} at {limit:?}"),
                Err(_) => failures += 1,
            }
        }
        let removal = with(params.clone(), worktree.clone());
        assert!(
            repo.tenant
                .try_call("project.worktree.remove", removal)
                .await
                .is_err()
        );
    }
    assert!(failures > 0 && path.join("unsaved").exists());
}
