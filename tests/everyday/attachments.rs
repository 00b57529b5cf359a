//! Files that come with a send.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::fixture::{DENIED, INVALID, Repo};
use crate::support::prelude::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\nrest";

fn file(name: &str, bytes: &[u8]) -> Value {
    json!({"name": name, "contentBase64": BASE64_STANDARD.encode(bytes)})
}

/// The name and path of each file that the last prompt names.
fn named(rig: &Rig) -> Vec<(String, PathBuf)> {
    let prompt = rig.claude.last_prompt().text;
    let lines = prompt
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines
        .map(|it| (text(&it["name"]), text(&it["path"]).into()))
        .collect()
}

#[tokio::test]
async fn files_outlast_a_power_cut_outside_the_project_and_go_with_the_session() {
    let mut repo = Repo::strict().await;
    let session = repo.session(json!({})).await;
    session.send([mark("first"), hold("never")]).await;
    repo.rig.claude.reached("first").await;
    let attachments = json!([file("../../build.log", b"linker error\n"), {"path": "a.txt"}]);
    let turn = session
        .send_with([], json!({"attachments": attachments}))
        .await;
    repo.write("a.txt", "later\n");
    repo.rig.reboot().await;

    assert_eq!(turn.end().await["status"], "completed");
    let files = named(&repo.rig);
    let read: Vec<_> = files
        .iter()
        .map(|(name, path)| (&**name, fs::read_to_string(path).unwrap()))
        .collect();
    assert_eq!(
        read,
        [
            ("../../build.log", "linker error\n".into()),
            ("a.txt", "one\n".into())
        ]
    );
    assert!(
        files
            .iter()
            .all(|(_, path)| path.starts_with(&repo.rig.data_dir))
    );
    session.call("session.terminate", json!({})).await;
    assert!(!files[0].1.exists());
}

#[tokio::test]
async fn an_attached_file_is_read_without_asking_and_no_other_is() {
    let (rig, tenant) = Rig::with_server(toml! { policy = { approvals = "ask_all" } }).await;
    tenant.on("hook.fired", |_| {
        Answer::Result(json!({"action": "continue"}))
    });
    let session = tenant.session().await;
    session
        .send_with([], json!({"attachments": [file("log", b"x")]}))
        .await
        .end()
        .await;
    let attached = named(&rig).remove(0).1;
    let beyond = attached.parent().unwrap().join("../../../../phonond.db");

    let read = |path: &PathBuf| tool("Read", json!({"file_path": path}));
    session.run([read(&attached), read(&beyond)]).await;

    let asked: Vec<_> = tenant
        .received("hook.fired")
        .iter()
        .map(|hook| hook["payload"]["filePath"].clone())
        .collect();
    assert_eq!(asked, [json!(beyond)]);
}

#[tokio::test]
async fn a_bad_attachment_refuses_the_whole_send_and_names_the_cause() {
    let repo = Repo::strict().await;
    repo.write(".env", "KEY=1\n");
    for (name, mebibytes) in [("big", 21), ("half", 15)] {
        fs::File::create(repo.path.join(name))
            .unwrap()
            .set_len(mebibytes << 20)
            .unwrap();
    }
    let (session, good) = (repo.session(json!({})).await, file("good", b"x"));
    let false_image = json!({"name": "a.png", "mediaType": "Image/PNG", "contentBase64": "bm8="});

    for (code, needle, bad) in [
        (INVALID, "attachments[1]: mediaType", vec![false_image]),
        (
            INVALID,
            "not base64",
            vec![json!({"name": "a", "contentBase64": "!"})],
        ),
        (INVALID, "name must", vec![json!({"contentBase64": "bm8="})]),
        (INVALID, "either", vec![json!({"name": "a"})]),
        (INVALID, "20 files", vec![good.clone(); 20]),
        (INVALID, "20 MiB", vec![json!({"path": "big"})]),
        (INVALID, "40 MiB", vec![json!({"path": "half"}); 3]),
        (DENIED, "deny_path_patterns", vec![json!({"path": ".env"})]),
        (
            DENIED,
            "attachments[1]",
            vec![json!({"path": "../../phonond.toml"})],
        ),
    ] {
        let attachments = [vec![good.clone()], bad].concat();
        let send = json!({"input": "look", "attachments": attachments});
        let refusal = session.refused(code, "session.send", send).await.message;
        assert!(refusal.contains(needle), "{refusal:?} lacks {needle:?}");
    }

    assert!(repo.rig.claude.prompts().is_empty());
    let own = fs::read_dir(repo.rig.data_dir.join("sessions"))
        .unwrap()
        .next()
        .unwrap();
    assert_eq!(
        fs::read_dir(own.unwrap().path().join("attachments"))
            .unwrap()
            .count(),
        0
    );
}

#[tokio::test]
async fn an_agent_that_takes_no_images_refuses_one_whatever_it_is_called() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure_agent("echo", toml! { kind = "echo" });
    rig.start().await;
    let session = tenant.session_with(json!({"agent": "echo"})).await;

    let send = json!({"input": "look", "attachments": [file("notes.txt", PNG)]});
    session
        .refused("errCapabilityUnsupported", "session.send", send)
        .await;
    session
        .refused("errCapabilityUnsupported", "session.commands", json!({}))
        .await;
}

#[tokio::test]
async fn an_image_is_known_by_its_bytes_and_runs_as_a_turn_of_its_own() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.send([mark("first"), hold("go"), reads(1, 1)]).await;
    rig.claude.reached("first").await;

    let send = json!({"whenBusy": "inject", "attachments": [file("notes.txt", PNG)]});
    let turn = session.send_with([], send).await;
    rig.claude.open("go");
    turn.end().await;

    let heard = rig.claude.last_prompt().data;
    assert_eq!(
        (&heard["images"], &heard["joined"]),
        (&json!(["image/png"]), &json!(false))
    );
}
