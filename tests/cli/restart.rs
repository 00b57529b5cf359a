//! `restart`, and the commands that follow a session across one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::shell::{has_line, set_mode};
use crate::support::prelude::*;
use crate::support::process;

const BUILT: &str = env!("CARGO_BIN_EXE_phonond");

/// Starts the daemon through a link, as a package manager installs it. Gives that link.
async fn installed() -> (Rig, Tenant, PathBuf) {
    let mut rig = Rig::new();
    let (tenant, path) = (rig.add_tenant("work").await, rig.root.join("bin/phonond"));
    symlink(BUILT, &path).unwrap();
    rig.binary = path.clone();
    rig.start().await;
    rig.answering().await;
    rig.binary = BUILT.into();
    (rig, tenant, path)
}

fn replace(path: &Path, script: &str) {
    fs::remove_file(path).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    set_mode(path, 0o755);
}

async fn status(rig: &Rig) -> Value {
    rig.cli(&["status", "--json"]).await.json()
}

#[tokio::test]
async fn the_new_binary_takes_over_the_pid_and_the_server_gets_no_event_twice() {
    let (rig, tenant, path) = installed().await;
    let session = tenant.session().await;
    session.run([count(50)]).await;
    let before = status(&rig).await;
    replace(
        &path,
        &format!("echo \"$$ $*\" >>launches; exec '{BUILT}' \"$@\""),
    );

    has_line(
        &rig.cli(&["restart"]).await.ok(),
        &[&format!("pid {}", rig.pid())],
    );
    assert_ne!(status(&rig).await["startedAt"], before["startedAt"]);
    let launches = fs::read_to_string(rig.root.join("launches")).unwrap();
    let launch = format!("{} --config {}", rig.pid(), rig.config_file.display());
    assert_eq!(launches.lines().last(), Some(&*launch));

    tenant.nth("connect.hello", 1).await;
    assert_eq!(session.run([say("again")]).await["text"], "again");
    assert_eq!(
        tenant.read(|record| record.deliveries),
        session.events().len()
    );
}

#[tokio::test]
async fn a_binary_a_config_or_a_database_that_would_not_start_leaves_the_old_daemon_running() {
    let (rig, tenant, path) = installed().await;
    let turn = tenant
        .session()
        .await
        .send([hold("gate"), say("undisturbed")])
        .await;
    let refused = async |cause: &str| {
        let response = rig.http("POST", "/api/restart").await.send().await.unwrap();
        assert_eq!(response.status(), 400);
        has_line(
            &response.text().await.unwrap(),
            &["goes on as it is", cause],
        );
    };

    let config = rig.file();
    fs::write(&rig.config_file, format!("colour = 1\n{config}")).unwrap();
    refused("colour").await;
    rig.cli(&["restart"]).await.failed(78, "colour");
    fs::write(&rig.config_file, config.replace("/data\"", "/elsewhere\"")).unwrap();
    refused("`data_dir` has changed").await;
    fs::write(&rig.config_file, config).unwrap();

    let database = rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap();
    database.pragma_update(None, "user_version", 9999).unwrap();
    refused("newer version").await;

    replace(&path, "echo 'libc is too old' >&2; exit 127");
    rig.cli(&["restart"]).await.failed(1, "libc is too old");
    replace(&path, "true");
    refused("does not answer as phonond").await;
    fs::remove_file(&path).unwrap();
    refused("No such file").await;

    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "undisturbed");
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn a_child_from_before_the_restart_does_not_stay_a_zombie() {
    let mut rig = Rig::new();
    let mut daemon = rig.program("/bin/sh");
    let script = "sleep 600 & echo $! >child; exec \"$@\"";
    daemon
        .args(["-c", script, "sh", BUILT, "--config"])
        .arg(&rig.config_file);
    rig.write_config();
    rig.launch_command(daemon);
    rig.answering().await;
    rig.cli(&["restart"]).await.ok();
    let child = fs::read_to_string(rig.root.join("child")).unwrap();
    let child = child.trim().parse().unwrap();
    process::signal(child, Signal::KILL);
    until("the child to be reaped", || {
        process::inspect(child, |_| ()).is_none()
    })
    .await;
}

#[tokio::test]
async fn tail_goes_on_where_it_was_also_on_another_port() {
    let mut rig = Rig::new();
    rig.configure(toml! { [http] listen = "127.0.0.1:0" });
    let tenant = rig.add_tenant("work").await;
    rig.start().await;
    rig.answering().await;
    let session = tenant.session().await;
    session.run([say("First")]).await;
    let mut tail = rig.spawn(&["tail", "--json", &session.id]);
    tail.printed("completed").await;

    rig.cli(&["restart"]).await.ok();
    tenant.nth("connect.hello", 1).await;
    session.run([count(200)]).await;
    rig.restart().await;
    session.run([say("Last")]).await;
    session.call("session.terminate", json!({})).await;
    let whole = rig
        .cli(&["tail", "--json", "--no-follow", &session.id])
        .await;
    assert_eq!(tail.ended().await.ok(), whole.ok());
}

#[tokio::test]
async fn run_prints_a_turn_whole_across_a_restart_and_a_crash() {
    let mut rig = Rig::alone().await;
    let steps = [
        say("One"),
        hold("a"),
        say("Two"),
        hold("b"),
        bash("make"),
        say("Three"),
    ];
    let mut run = rig.spawn(&["run", "--yes", &prompt(steps)]);
    run.printed("One").await;
    rig.cli(&["restart"]).await.ok();
    rig.claude.open("a");
    run.printed("Two").await;
    rig.kill().await;
    rig.claude.open("b");
    rig.start().await;
    let printed = run.ended().await.ok();
    assert_eq!(
        printed.split_whitespace().collect::<Vec<_>>(),
        ["One", "Two", "Three"]
    );
    assert_eq!(rig.claude.commands_run(), ["make"]);
}
