//! The data directory: damaged, shared, full, and kept small.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::prelude::*;

fn database(rig: &Rig) -> PathBuf {
    rig.data_dir.join("phonond.db")
}

fn wal_bytes(rig: &Rig) -> u64 {
    fs::metadata(rig.data_dir.join("phonond.db-wal")).map_or(0, |file| file.len())
}

/// Gives the complaint about a database that was changed in this way, which must be left as it is.
async fn complaint_after(damage: impl FnOnce(&mut Vec<u8>)) -> String {
    let (mut rig, tenant) = Rig::started().await;
    tenant.session().await.run([say("hi")]).await;
    rig.stop().await;
    let connection = rusqlite::Connection::open(database(&rig)).unwrap();
    connection
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    drop(connection);
    let mut bytes = fs::read(database(&rig)).unwrap();
    damage(&mut bytes);
    fs::write(database(&rig), &bytes).unwrap();

    let output = rig.cli(&[]).await;
    assert!(
        !output.status.success() && output.stderr.contains("phonond.db"),
        "{output:?}"
    );
    assert!(
        fs::read(database(&rig)).unwrap() == bytes,
        "the database was touched"
    );
    assert_eq!(tenant.dials(), 1);
    output.stderr
}

#[tokio::test]
async fn a_damaged_database_is_refused_and_never_replaced() {
    complaint_after(|bytes| bytes[..100].fill(b'?')).await;
    complaint_after(|bytes| bytes[4096..].fill(b'?')).await;
    complaint_after(|bytes| bytes.truncate(5000)).await;
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused() {
    // SQLite keeps `user_version` at this place in its header.
    let complaint =
        complaint_after(|bytes| bytes[60..64].copy_from_slice(&9999u32.to_be_bytes())).await;
    assert!(complaint.contains("newer"), "{complaint}");
}

#[tokio::test]
async fn the_data_directory_is_private_and_refuses_a_second_daemon() {
    let (mut rig, tenant) = Rig::started().await;
    assert_eq!(
        fs::metadata(&rig.data_dir).unwrap().permissions().mode() & 0o777,
        0o700
    );
    let turn = tenant
        .session()
        .await
        .send([say("Still "), hold("gate"), say("here")])
        .await;
    turn.streaming().await;

    rig.configure(toml! { [http] listen = "127.0.0.1:0" });
    let second = rig.cli(&[]).await;
    assert!(
        !second.status.success() && second.stderr.contains(rig.data_dir.to_str().unwrap()),
        "{second:?}"
    );
    rig.claude.open("gate");
    assert_eq!(turn.end().await["text"], "Still here");
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn retention_frees_the_disk_of_ended_sessions_but_keeps_what_is_undelivered() {
    let mut rig = Rig::new();
    let (tenant, absent) = (rig.add_tenant("work").await, rig.add_tenant("absent").await);
    rig.start().await;
    let (ended, open) = (
        tenant.session_with(json!({"verbosity": "tools"})).await,
        tenant.session().await,
    );
    ended.run([reads(100, 100_000)]).await;
    ended.call("session.terminate", json!({})).await;
    open.run([say("kept")]).await;

    let unread = absent
        .session()
        .await
        .send([mark("running"), hold("never")])
        .await;
    rig.claude.reached("running").await;
    absent.set_reading(false);
    absent.send_frame(json!({"jsonrpc": "2.0", "id": "t", "method": "session.terminate", "params": {"sessionId": unread.session.id}}).to_string());
    let agent = rig.claude.last_prompt().pid;
    until("the session to end", || !is_alive(agent)).await;
    absent.go_down();
    rig.stop().await;
    assert!(rig.data_bytes() > 10_000_000);

    rig.configure(toml! { retention_days = 0 });
    rig.launch();
    until("the space to come back", || rig.data_bytes() < 2_000_000).await;
    tenant.connected().await;
    assert_eq!(
        open.call("session.events", json!({})).await["events"],
        json!(open.events())
    );
    absent.come_up().await;
    assert_eq!(unread.end().await["status"], "interrupted");
}

#[tokio::test]
async fn the_wal_stays_bounded_while_a_server_stalls_in_mid_replay() {
    let (rig, tenant) = Rig::with_server(toml! { ping_interval_secs = 600 }).await;
    let session = tenant.session_with(json!({"verbosity": "tools"})).await;
    let rounds = (0..16).flat_map(|_| [reads(20, 250_000), mark("5 MB")]);
    let steps: Vec<_> = [hold("gate")].into_iter().chain(rounds).collect();
    session.send(steps).await;
    tenant.set_reading(false);
    rig.claude.open("gate");
    let mut largest = 0;
    for round in 0..16 {
        until("5 MB more to be written", || {
            largest = largest.max(wal_bytes(&rig));
            rig.claude.marks().len() > round
        })
        .await;
    }
    assert!(largest < 40_000_000, "the WAL reached {largest} bytes");
    until("the WAL to shrink", || wal_bytes(&rig) < 20_000_000).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_sends_loses_nothing_and_is_recovered_from() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    // With SIGXFSZ ignored, a write past the limit on file size fails as it does on a full disk.
    let mut daemon = rig.program("/bin/sh");
    daemon
        .args([
            "-c",
            "trap '' XFSZ; exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_phonond"),
            "--config",
        ])
        .arg(&rig.config_file);
    rig.write_config();
    rig.launch_command(daemon);
    tenant.connected().await;
    let limit_files_to = |current| {
        let daemon = Pid::from_raw(rig.pid().try_into().unwrap());
        prlimit(
            daemon,
            Resource::Fsize,
            Rlimit {
                current,
                maximum: None,
            },
        )
        .unwrap();
    };
    let (busy, idle) = (tenant.session().await, tenant.session().await);
    let running = busy
        .send([say("Before. "), hold("gate"), count(50), mark("said")])
        .await;
    let queued = busy.send([mark("queued")]).await;
    running.streaming().await;

    limit_files_to(Some(8192));
    rig.claude.open("gate");
    rig.claude.reached("said").await;
    let error = idle
        .try_call("session.send", json!({"input": prompt([mark("refused")])}))
        .await
        .unwrap_err();
    assert!(
        error.code == -32000 && error.message.contains("disk"),
        "{error:?}"
    );
    assert_eq!(idle.status().await["status"], "idle");
    assert_eq!(
        running.ended(),
        None,
        "an event was sent before it was stored"
    );

    limit_files_to(None);
    assert_eq!(running.end().await["status"], "completed");
    assert_eq!(running.text(), format!("Before. {}", counted(50)));
    queued.end().await;
    idle.run([mark("accepted")]).await;
    assert_eq!(rig.claude.marks(), ["said", "queued", "accepted"]);
}
