use std::os::unix::fs::symlink;

use crate::fixture::*;
use crate::support::prelude::*;

const EXEC: &str = "project.exec";

fn sh(script: &str, more: Value) -> Value {
    with(json!({"command": "sh", "args": ["-c", script]}), more)
}

#[tokio::test]
async fn a_command_gets_its_words_as_they_are_and_reports_how_it_ended() {
    let repo = Repo::trusted().await;
    let done = repo
        .call(EXEC, json!({"command": "echo", "args": ["$HOME;", "*"]}))
        .await;
    let expected = json!({"exitCode": 0, "stdout": "$HOME; *\n", "stderr": "", "durationMs": done["durationMs"].as_u64(), "truncated": false});
    assert_eq!(done, expected);
    let failed = repo
        .call(EXEC, sh("cat; printf '\\377' >&2; exit 3", json!({})))
        .await;
    assert_eq!(
        (&failed["exitCode"], &failed["stderr"]),
        (&json!(3), &json!("\u{fffd}"))
    );
    assert_eq!(
        repo.call(EXEC, sh("kill -9 $$", json!({}))).await["exitCode"],
        128
    );
    for (code, params) in [
        (INTERNAL, json!({"command": "echo hi"})),
        (INVALID, json!({"command": "echo\n"})),
        (INVALID, json!({"command": ""})),
        (INVALID, json!({"args": ["\0"]})),
        (INVALID, json!({"env": {"PATH=/x:": ""}})),
        (INVALID, json!({"timeoutMs": 0})),
        (INVALID, json!({"maxOutputBytes": 10_485_761})),
    ] {
        repo.refused(code, EXEC, with(json!({"command": "true"}), params))
            .await;
    }
}

#[tokio::test]
async fn cwd_stays_inside_the_project_or_worktree() {
    let repo = Repo::trusted().await;
    let (worktree, worktree_dir) = repo.worktree("work").await;
    put_script(&repo.path.join("sub/where"), "pwd");
    symlink(&repo.rig.home, repo.path.join("out")).unwrap();
    let sub = repo.path.join("sub");
    for (params, directory) in [
        (json!({"command": "./where", "cwd": "sub"}), &sub),
        (json!({"command": "pwd", "cwd": sub}), &sub),
        (with(worktree, json!({"command": "pwd"})), &worktree_dir),
    ] {
        assert_eq!(
            repo.call(EXEC, params).await["stdout"],
            format!("{}\n", directory.display())
        );
    }
    for (code, cwd) in [
        (DENIED, ".."),
        (DENIED, "out"),
        (DENIED, "/"),
        (INVALID, "a.txt"),
    ] {
        repo.refused(code, EXEC, json!({"command": "true", "cwd": cwd}))
            .await;
    }
}

#[tokio::test]
async fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
    let repo = Repo::trusted().await;
    let script = "(trap '' TERM; exec sleep 600) & echo $!; wait";
    // On a busy machine a short timeout can pass before the shell has printed.
    let mut timeout = 100;
    let child = eventually("the shell to print in time", async || {
        timeout *= 2;
        let late = repo
            .call(EXEC, sh(script, json!({"timeoutMs": timeout})))
            .await;
        assert_eq!(late["exitCode"], 128);
        text(&late["stdout"]).trim().parse().ok()
    });
    assert!(!is_alive(child.await));
}

#[tokio::test]
async fn output_is_cut_for_each_stream_while_the_program_goes_on() {
    let repo = Repo::trusted().await;
    let script = "yes 世 | head -c 3000000; yes '\"' | head -c 3000000 >&2; touch finished";
    let cut = repo
        .call(EXEC, sh(script, json!({"maxOutputBytes": 6})))
        .await;
    assert_eq!([&cut["stdout"], &cut["stderr"]], ["世\n", "\"\n\"\n\"\n"]);
    assert!(
        cut["truncated"] == true && cut["exitCode"] == 0 && repo.path.join("finished").exists()
    );

    let fitted = repo
        .call(EXEC, sh(script, json!({"maxOutputBytes": 10_000_000})))
        .await;
    assert_eq!(fitted["truncated"], true);
    assert!(
        ["stdout", "stderr"]
            .iter()
            .all(|stream| text(&fitted[stream]).len() > 200_000)
    );
    let whole = repo
        .call(EXEC, sh("yes abcdefg | head -c 800000", json!({})))
        .await;
    assert_eq!(
        (text(&whole["stdout"]).len(), &whole["truncated"]),
        (800_000, &json!(false))
    );
}

#[tokio::test]
async fn the_environment_is_the_daemons_plus_env_without_secrets_or_hijackers() {
    let mut repo = Repo::trusted().await;
    repo.rig.env.extend([
        ("OWN".into(), "daemon".into()),
        ("KEY".into(), "secret".into()),
    ]);
    repo.rig.config["servers"][0]
        .as_table_mut()
        .unwrap()
        .remove("device_key");
    repo.reconfigure(toml! { device_key_env = "KEY" }).await;
    repo.call(
        "env.set",
        json!({"scope": "global", "name": "STORED", "value": "1"}),
    )
    .await;
    let env = json!({"GIVEN": "yes", "PATH": "/nowhere", "NODE_OPTIONS": "x", "BASH_ENV": "x"});
    let script = "echo $OWN $GIVEN $KEY $STORED $NODE_OPTIONS $BASH_ENV $PATH";
    assert_eq!(
        repo.call(EXEC, sh(script, json!({"env": env}))).await["stdout"],
        format!("daemon yes {}\n", repo.rig.env["PATH"].display())
    );
}
