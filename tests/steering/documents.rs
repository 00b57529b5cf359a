//! Files that an agent's reply sends to the server.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use tokio::sync::mpsc;

use crate::support::prelude::*;

fn document(directive: Value) -> Step {
    say(&format!("Here:\n```phonon.document\n{directive}\n```\n"))
}

async fn project_session(rig: &Rig, tenant: &Tenant) -> (Session, PathBuf) {
    let project = tenant.project("site").await["projectId"].take();
    (
        tenant.session_with(json!({"project": project})).await,
        rig.workspace.join("site"),
    )
}

fn accept_documents(tenant: &Tenant) {
    tenant.on("document.send", |_| {
        Answer::Result(json!({"delivered": [{"name": "any", "ok": true}]}))
    });
}

#[tokio::test]
async fn the_agent_is_taught_the_blocks_and_a_small_file_travels_inline() {
    let (rig, tenant) = Rig::started().await;
    let (session, directory) = project_session(&rig, &tenant).await;
    let content = b"\x89PNG\xff\x00";
    fs::create_dir(directory.join("out")).unwrap();
    fs::write(directory.join("out/a b.png"), content).unwrap();
    let end = session
        .run([document(
            json!({"path": directory.join("out/a b.png"), "caption": "Look"}),
        )])
        .await;

    let sent = tenant.nth("document.send", 0).await.params;
    assert_eq!(
        [&sent["sessionId"], &sent["turnId"]],
        [&end["sessionId"], &end["turnId"]]
    );
    let expected = json!([{
        "name": "a b.png", "relativePath": "out/a b.png", "caption": "Look", "mimeType": "image/png", "kind": "file",
        "sizeBytes": 6, "sha256": hex::encode(digest(&SHA256, content)),
        "content": {"encoding": "base64", "data": BASE64_STANDARD.encode(content)},
    }]);
    assert_eq!(sent["documents"], expected);
    assert!(
        rig.claude
            .heard_by(&rig.claude.last_prompt())
            .contains("To send a file")
    );
}

#[tokio::test]
async fn a_large_file_is_uploaded_and_sent_by_reference() {
    let (rig, tenant) = Rig::started().await;
    let (session, directory) = project_session(&rig, &tenant).await;
    let content: Vec<u8> = (0..1_500_000u32).map(|n| (n % 251) as u8).collect();
    fs::write(directory.join("big.bin"), &content).unwrap();

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/slot", listener.local_addr().unwrap());
    let (uploaded, mut uploads) = mpsc::channel(1);
    let receive = async move |headers: http::HeaderMap, body: bytes::Bytes| {
        uploaded.send((headers, body)).await.unwrap()
    };
    tokio::spawn(
        axum::serve(
            listener,
            axum::Router::new().route("/slot", axum::routing::post(receive)),
        )
        .into_future(),
    );
    let slot = json!({"uploadRef": "r1", "uploadUrl": url, "method": "POST", "headers": {"x-signature": "s"}});
    tenant.on("document.prepare_upload", move |_| {
        Answer::Result(slot.clone())
    });

    session.run([document(json!({"path": "big.bin"}))]).await;
    let (headers, body) = in_time("the upload", uploads.recv()).await.unwrap();
    assert!(body == content && headers["x-signature"] == "s");
    let sent = &tenant.nth("document.send", 0).await.params["documents"][0];
    assert_eq!(sent["content"], json!({"ref": "r1"}));
    assert_eq!(sent["sha256"], hex::encode(digest(&SHA256, &content)));
    assert_eq!(
        tenant.received("document.prepare_upload")[0]["sizeBytes"],
        content.len()
    );
}

#[tokio::test]
async fn a_server_that_offers_no_upload_gets_no_document() {
    let (rig, tenant) = Rig::started().await;
    let (session, directory) = project_session(&rig, &tenant).await;
    fs::write(directory.join("big.bin"), vec![0; 1_000_000]).unwrap();
    tenant.on("document.prepare_upload", |_| {
        Answer::Result(json!({"uploadRef": "", "uploadUrl": ""}))
    });
    session.run([document(json!({"path": "big.bin"}))]).await;
    rig.logged("offers no upload").await;
    assert!(tenant.received("document.send").is_empty());
}

#[tokio::test]
async fn a_refused_document_stays_on_the_device_and_the_turn_says_why() {
    let (rig, tenant) = Rig::with_server(toml! { policy = { max_upload_bytes = 10 } }).await;
    accept_documents(&tenant);
    let (session, directory) = project_session(&rig, &tenant).await;
    fs::write(rig.home.join("outside.txt"), "secret").unwrap();
    std::os::unix::fs::symlink(rig.home.join("outside.txt"), directory.join("link.txt")).unwrap();
    for (name, content) in [
        (".env", "secret"),
        ("long.txt", "more than ten bytes"),
        ("fine.txt", "fine"),
    ] {
        fs::write(directory.join(name), content).unwrap();
    }
    for (directive, why) in [
        (
            json!({"path": rig.home.join("outside.txt")}),
            "allow_external_documents",
        ),
        (json!({"path": "link.txt"}), "errDocumentPathDenied"),
        (json!({"path": ".env"}), "deny_path_patterns"),
        (json!({"path": "long.txt"}), "errDocumentTooLarge"),
        (json!({"path": "missing.txt"}), "cannot read missing.txt"),
        (json!({"path": ".git"}), "not a file"),
        (json!({"name": "no path"}), "missing field `path`"),
    ] {
        let turn = session.send([document(directive)]).await;
        assert_eq!(turn.end().await["status"], "completed");
        let notice = turn
            .events()
            .into_iter()
            .find(|event| event["role"] == "system")
            .unwrap();
        assert!(text(&notice["text"]).contains(why), "{notice}");
    }
    session.run([document(json!({"path": "fine.txt"}))]).await;
    assert_eq!(
        tenant.nth("document.send", 0).await.params["documents"][0]["name"],
        "fine.txt"
    );
}

#[tokio::test]
async fn an_allowed_outside_file_does_not_give_away_its_place() {
    let (rig, tenant) =
        Rig::with_server(toml! { policy = { allow_external_documents = true } }).await;
    let path = rig.home.join("outside.txt");
    fs::write(&path, "hello").unwrap();
    tenant
        .session()
        .await
        .run([document(json!({"path": path}))])
        .await;
    let sent = tenant.nth("document.send", 0).await.params;
    assert_eq!(sent["documents"][0]["name"], "outside.txt");
    assert!(!sent.to_string().contains(rig.home.to_str().unwrap()));
}

#[tokio::test]
async fn a_document_is_offered_again_until_the_server_answers() {
    let (mut rig, tenant) = Rig::started().await;
    let (session, directory) = project_session(&rig, &tenant).await;
    fs::write(directory.join("a.txt"), "hello").unwrap();
    session.run([document(json!({"path": "a.txt"}))]).await;
    let first = tenant.nth("document.send", 0).await.params;
    tenant.reconnect().await;
    tenant.nth("document.send", 1).await;
    rig.restart().await;
    assert_eq!(
        tenant.nth("document.send", 2).await.params["documents"],
        first["documents"]
    );
}
