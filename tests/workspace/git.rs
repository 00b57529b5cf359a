use crate::fixture::*;
use crate::support::prelude::*;

const COMMIT: &str = "project.git.commit";
const DIFF: &str = "project.git.diff";
const LOG: &str = "project.git.log";
const STATUS: &str = "project.git.status";

#[tokio::test]
async fn a_ref_that_could_pass_for_a_flag_is_refused_everywhere() {
    let repo = Repo::strict().await;
    let fields = [
        (DIFF, "ref1"),
        (DIFF, "ref2"),
        (LOG, "branch"),
        ("project.git.push", "branch"),
        ("project.git.deleteBranch", "branch"),
        ("project.git.merge", "sourceBranch"),
        ("project.git.merge", "targetBranch"),
    ];
    for bad in [
        "--output=made",
        "-p",
        "a--b",
        "a b",
        "a\nb",
        "a\0",
        &"a".repeat(256),
    ] {
        for (method, field) in fields {
            let params = with(json!({"sourceBranch": "main"}), json!({field: bad}));
            let why = repo.refused(INVALID, method, params).await;
            assert!(why.contains(field), "{why}");
        }
    }
    for good in ["HEAD~0", "main^{commit}", "main@{0}", "refs/heads/main"] {
        repo.call(LOG, json!({"branch": good})).await;
    }
    assert_eq!(names(&repo.path), [".git", "a.txt"]);
}

#[tokio::test]
async fn commit_stages_the_named_files_and_commits_the_whole_index() {
    let repo = Repo::empty(toml::Table::new()).await;
    for name in ["[id].txt", "i.txt", "-n", "staged"] {
        repo.write(name, "1\n2\n");
    }
    repo.git(&["add", "staged"]);
    let params = json!({
        "message": "--amend\n\n# $(true)", "files": ["[id].txt", "-n"],
        "author": {"name": "Bot", "email": "bot@example.com"},
    });
    assert_eq!(
        repo.call(COMMIT, params).await,
        json!({"commitSha": repo.git(&["rev-parse", "HEAD"]), "filesChanged": 3, "insertions": 6})
    );
    let written = repo.git(&["log", "--format=%an <%ae> %cn%n%B"]);
    assert_eq!(written, "Bot <bot@example.com> Test\n--amend\n\n# $(true)");
    assert_eq!(repo.git(&["status", "--short"]), "?? i.txt");

    std::fs::remove_file(repo.path.join("staged")).unwrap();
    repo.write("i.txt", [0, 1]);
    assert_eq!(
        repo.call(COMMIT, json!({"message": "rest", "files": []}))
            .await,
        json!({"commitSha": repo.git(&["rev-parse", "HEAD"]), "filesChanged": 2, "deletions": 2})
    );
}

#[tokio::test]
async fn commit_explains_what_it_cannot_do() {
    let repo = Repo::strict().await;
    for (code, params) in [
        (INVALID, json!({})),
        (INVALID, json!({"message": " ", "allowEmpty": true})),
        (
            INVALID,
            json!({"author": {"name": "a> <b", "email": "c"}, "allowEmpty": true}),
        ),
        (DENIED, json!({"files": ["../x"]})),
        (INVALID, json!({"files": ["missing"]})),
    ] {
        repo.refused(code, COMMIT, with(json!({"message": "m"}), params))
            .await;
    }
    let empty = json!({"message": "m", "allowEmpty": true});
    assert_eq!(repo.call(COMMIT, empty.clone()).await["filesChanged"], 0);
    put_script(
        &repo.path.join(".git/hooks/pre-commit"),
        "echo the linter objects; exit 1",
    );
    assert!(
        repo.refused(INVALID, COMMIT, empty)
            .await
            .contains("the linter objects")
    );
}

#[tokio::test]
async fn simultaneous_commits_take_turns() {
    let repo = Repo::strict().await;
    let commit = |n: u8| {
        repo.write(&n.to_string(), "x\n");
        repo.call(COMMIT, json!({"message": "m", "files": [n.to_string()]}))
    };
    let commits = futures_util::future::join_all((0..6).map(commit)).await;
    assert!(commits.iter().all(|commit| commit["filesChanged"] == 1));
    assert_eq!(repo.git(&["rev-list", "--count", "HEAD"]), "7");
}

#[tokio::test]
async fn diff_compares_what_its_refs_say() {
    let repo = Repo::strict().await;
    for (key, value) in [
        ("color.ui", "always"),
        ("diff.noprefix", "true"),
        ("diff.external", "false"),
    ] {
        repo.git(&["config", key, value]);
    }
    repo.commit("b.txt", "b\n");
    repo.write("staged", "s\n");
    repo.git(&["add", "staged"]);
    repo.write("a.txt", "one\ntwo\n");
    repo.write("untracked", "u\n");
    for (params, [files, insertions, deletions]) in [
        (json!({}), [2, 2, 0]),
        (json!({"ref1": "HEAD~1"}), [3, 3, 0]),
        (json!({"ref1": "HEAD~1", "ref2": "HEAD"}), [1, 1, 0]),
        (json!({"ref1": "HEAD~1..HEAD"}), [1, 1, 0]),
        (json!({"ref2": "HEAD~1"}), [1, 0, 1]),
        (json!({"paths": ["a.txt"]}), [1, 1, 0]),
    ] {
        let mut diff = repo
            .call(DIFF, with(params, json!({"statOnly": true})))
            .await;
        diff.as_object_mut().unwrap().remove("untrackedFiles");
        assert_eq!(
            diff,
            json!({"filesChanged": files, "insertions": insertions, "deletions": deletions, "truncated": false})
        );
    }
    let patch = text(
        &repo
            .call(DIFF, json!({"paths": ["a.txt"], "contextLines": 0}))
            .await["patch"],
    );
    assert!(
        patch.ends_with("--- a/a.txt\n+++ b/a.txt\n@@ -1,0 +2 @@ one\n+two\n"),
        "{patch}"
    );

    repo.refused(INVALID, DIFF, json!({"ref1": "missing"}))
        .await;
    repo.refused(INVALID, DIFF, json!({"ref1": "a.txt"})).await;
    let outside = repo.rig.home.join(".gitconfig");
    repo.refused(INVALID, DIFF, json!({"ref1": outside, "ref2": "a.txt"}))
        .await;
    repo.refused(DENIED, DIFF, json!({"paths": [outside, "a.txt"]}))
        .await;
}

#[tokio::test]
async fn a_long_patch_is_cut_but_its_counts_are_whole() {
    let repo = Repo::empty(toml::Table::new()).await;
    repo.write("big", "\"世\"\n".repeat(300_000));
    repo.git(&["add", "big"]);
    for max_bytes in [201, 202, 203, 50_000_000] {
        let diff = repo.call(DIFF, json!({"maxBytes": max_bytes})).await;
        let patch = text(&diff["patch"]);
        assert!(
            patch.len() <= max_bytes && patch.contains("+\"世\"") && !patch.contains('\u{fffd}')
        );
        assert_eq!(
            (&diff["truncated"], &diff["insertions"]),
            (&json!(true), &json!(300_000))
        );
    }
}

#[tokio::test]
async fn log_is_newest_first_and_filtered() {
    let repo = Repo::empty(toml::Table::new()).await;
    assert_eq!(
        repo.call(LOG, json!({"branch": "main"})).await,
        json!({"commits": []})
    );
    repo.commit("a.txt", "a");
    let message = "Sub|ject 世\n\nline one\n\nline\ttwo\n";
    repo.git(&[
        "commit",
        "--allow-empty",
        "--date=2020-01-02T03:04:05+02:00",
        "-m",
        message,
    ]);
    let [sha, short] =
        ["%H", "%h"].map(|field| repo.git(&["log", "-1", &format!("--format={field}")]));
    repo.commit("b.txt", "b");

    let commits = repo.call(LOG, json!({})).await["commits"].take();
    let expected = json!({
        "sha": sha, "shortSha": short, "author": "Test", "email": "test@example.com",
        "timestamp": "2020-01-02T03:04:05+02:00", "subject": "Sub|ject 世", "body": "line one\n\nline\ttwo",
    });
    assert_eq!(commits[1], expected);
    assert_eq!(commits[0].get("body"), None);
    for (params, subjects) in [
        (json!({"limit": 1}), vec!["b.txt"]),
        (json!({"branch": "HEAD~2"}), vec!["a.txt"]),
        (json!({"paths": ["*.txt"]}), vec!["b.txt", "a.txt"]),
        (json!({"since": "2001-01-01", "limit": 1}), vec!["b.txt"]),
        (json!({"since": "2090-01-01"}), vec![]),
        (json!({"until": "2001-01-01"}), vec![]),
    ] {
        assert_eq!(
            each(&repo.call(LOG, params).await["commits"], "subject"),
            subjects
        );
    }
    repo.refused(INVALID, LOG, json!({"branch": "missing"}))
        .await;
    repo.refused(INVALID, LOG, json!({"limit": 501})).await;
}

#[tokio::test]
async fn a_long_log_and_a_long_status_fit_the_frame() {
    let repo = Repo::with(toml! { max_frame_bytes = 65536 }).await;
    repo.git(&[
        "commit",
        "--allow-empty",
        "-m",
        "long",
        "-m",
        &"x".repeat(100_000),
    ]);
    let log = repo.call(LOG, json!({})).await;
    assert_eq!(each(&log["commits"], "subject"), ["long", "a.txt"]);
    (0..400).for_each(|n| repo.write(&format!("{n:0200}"), ""));
    let status = repo.call(STATUS, json!({})).await;
    assert_eq!(
        [&log["truncated"], &status["truncated"], &status["isClean"]],
        [true, true, false]
    );
}

#[tokio::test]
async fn status_has_one_entry_for_each_changed_path() {
    let repo = Repo::empty(toml::Table::new()).await;
    assert_eq!(
        repo.call(STATUS, json!({})).await,
        json!({"branch": "main", "isClean": true, "files": []})
    );
    for name in ["deleted", "modified", "old name", "uncached"] {
        repo.commit(name, name);
    }
    std::fs::remove_file(repo.path.join("deleted")).unwrap();
    repo.write("added", "1");
    repo.git(&["add", "added"]);
    repo.git(&["mv", "old name", "new -> name"]);
    repo.git(&["rm", "--cached", "uncached"]);
    for name in ["added", "modified", "dir/a", "dir/b", "é \"世\"\n.txt"] {
        repo.write(name, "2");
    }
    let files = [
        ("added", "added", "modified"),
        ("deleted", "unmodified", "deleted"),
        ("modified", "unmodified", "modified"),
        ("new -> name", "renamed", "unmodified"),
        ("uncached", "deleted", "untracked"),
        ("dir/", "untracked", "untracked"),
        ("é \"世\"\n.txt", "untracked", "untracked"),
    ]
    .map(|(path, index, worktree)| json!({"path": path, "index": index, "worktree": worktree}));
    assert_eq!(
        repo.call(STATUS, json!({})).await,
        json!({"branch": "main", "isClean": false, "files": files})
    );
}
