use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use tar::EntryType;

use crate::fixture::*;
use crate::support::prelude::*;

const FAILED: &str = "errSkillInstallFailed";

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()))
}

/// `top/SKILL.md`, and one more entry of zeros, which is executable. Its name is not checked.
fn tar_gz(name: &str, kind: EntryType, size: u64) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o644);
    header.set_size(SKILL.len() as u64);
    builder
        .append_data(&mut header, "top/SKILL.md", SKILL.as_bytes())
        .unwrap();
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o4777);
    header.set_size(size);
    header.set_cksum();
    // An oversized entry must be refused on its header's word.
    builder
        .append(&header, std::io::repeat(0).take(size.min(512)))
        .unwrap();
    builder.into_inner().unwrap().finish().unwrap()
}

fn good_archive() -> Vec<u8> {
    tar_gz("top/bin/run", EntryType::Regular, 3)
}

fn archive(bytes: &[u8], more: Value) -> Value {
    let source = json!({"kind": "archive", "format": "tar.gz", "contentBase64": BASE64_STANDARD.encode(bytes)});
    json!({"source": with(source, more)})
}

/// The files of [`good_archive`], with the run bit kept and no other.
fn assert_installed(repo: &Repo) {
    let folder = repo.path.join(".agent/skills/tea");
    assert_eq!(repo.read(".agent/skills/tea/SKILL.md"), SKILL);
    let modes = ["bin/run", "SKILL.md"]
        .map(|file| folder.join(file).metadata().unwrap().permissions().mode());
    assert_eq!(modes.map(|mode| mode & 0o7102), [0o100, 0]);
}

#[tokio::test]
async fn an_inline_hash_follows_the_order_of_the_request() {
    let repo = Repo::strict().await;
    let params = tea(json!({"projectId": repo.id, "source": {"kind": "inline", "files": "FILES"}}));
    let request =
        json!({"jsonrpc": "2.0", "id": "raw", "method": "skill.install", "params": params});
    let files = r#"{"z/é.txt": "1", "SKILL.md": "2", "a": "3"}"#;
    repo.tenant
        .send_frame(request.to_string().replace("\"FILES\"", files));
    let reply = until_some("the reply", || {
        repo.tenant
            .read(|record| record.stray_replies.first().cloned())
    });
    assert_eq!(
        reply.await["result"]["skill"]["hash"],
        sha256("z/é.txt1SKILL.md2a3")
    );
}

#[tokio::test]
async fn an_archive_is_unwrapped_and_a_bad_one_changes_nothing() {
    let repo = Repo::strict().await;
    let good = good_archive();
    let vouched = json!({"sha256": sha256(&good).to_uppercase(), "sizeBytes": good.len()});
    let skill = repo.install(archive(&good, vouched)).await;
    assert!(
        skill["hash"] == sha256(&good)
            && skill["sourceTrusted"] == true
            && skill["version"] == "1.2.0"
    );

    let escape = repo.rig.root.join("escape").display().to_string();
    let with_entry = |name, kind, size| archive(&tar_gz(name, kind, size), json!({}));
    for (source, cause) in [
        (archive(&good, json!({"sha256": sha256("other")})), "sha256"),
        (archive(&good, json!({"sizeBytes": 1})), "sizeBytes"),
        (archive(&good, json!({"contentBase64": "*"})), "base64"),
        (archive(&good[..good.len() - 4], json!({})), "tar.gz"),
        (archive(b"PK a zip file", json!({})), "tar.gz"),
        (
            with_entry("top/../../escape", EntryType::Regular, 1),
            "leaves",
        ),
        (with_entry(&escape, EntryType::Regular, 1), "leaves"),
        (with_entry("top/link", EntryType::Symlink, 0), "link"),
        (with_entry("top/link", EntryType::Link, 0), "link"),
        (
            with_entry("top/big", EntryType::Regular, 100 << 20),
            "100 MiB",
        ),
        (
            inline(json!({"SKILL.md": "", "a/../../escape": ""})),
            "leaves",
        ),
        (inline(json!({"a": "", "a/b": ""})), "both"),
        (
            inline(json!({"SKILL.md": "", "a".repeat(300): ""})),
            "too long",
        ),
        (inline(json!({})), "no files"),
    ] {
        let why = repo.refused(FAILED, "skill.install", tea(source)).await;
        assert!(why.contains(cause), "{why}");
    }
    assert_installed(&repo);
    assert_eq!(names(&repo.path.join(".agent/skills")), ["tea"]);
    assert_eq!(
        repo.call("skill.list", json!({})).await["skills"],
        json!([skill])
    );
}

#[tokio::test]
async fn a_local_directory_is_copied_without_its_repository_or_secrets() {
    let repo = Repo::with(toml! { policy = { allow_local_path_skill_install = true } }).await;
    let source = repo.rig.home.join("my tea");
    let from = |path: &str| json!({"source": {"kind": "localPath", "path": path}});
    repo.refused(
        "errSkillNotFound",
        "skill.install",
        tea(from(source.to_str().unwrap())),
    )
    .await;
    put(&source.join("SKILL.md"), SKILL);
    put_script(&source.join("bin/run"), "");
    put(&source.join(".git/config"), "");
    let skill = repo.install(from("~/my tea/")).await;
    assert_eq!(
        skill["hash"],
        sha256(format!("SKILL.md{SKILL}run#!/bin/sh\n\n"))
    );
    assert_eq!(
        names(&repo.path.join(".agent/skills/tea")),
        ["SKILL.md", "bin"]
    );

    put(&source.join(".env"), "secret");
    repo.refused(DENIED, "skill.install", tea(from("~/my tea")))
        .await;
    std::fs::remove_file(source.join(".env")).unwrap();
    symlink("SKILL.md", source.join("link")).unwrap();
    repo.refused(FAILED, "skill.install", tea(from("~/my tea")))
        .await;
    assert_installed(&repo);
}

fn url(url: &str, sha256: Option<String>) -> Value {
    json!({"source": {"kind": "url", "url": url, "sha256": sha256}})
}

fn website(path: &str) -> (String, Vec<u8>) {
    let head = match path {
        "/tea" => return ("200 OK".into(), good_archive()),
        "/moved" => "302 Found\r\nlocation: /tea",
        "/loop" => "302 Found\r\nlocation: /loop",
        "/huge" => "200 OK\r\ncontent-length: 200000000",
        _ => "404 Not Found",
    };
    (head.into(), Vec::new())
}

#[tokio::test]
async fn a_download_is_trusted_only_with_a_checksum() {
    let repo = Repo::with(toml! { policy = { allow_url_skill_install = true } }).await;
    let (site, hash) = (serve(None, website).await, sha256(good_archive()));
    for checksum in [None, Some(hash.clone())] {
        let skill = repo
            .install(url(&format!("{site}/moved"), checksum.clone()))
            .await;
        assert!(skill["hash"] == hash && skill["sourceTrusted"] == checksum.is_some());
    }
    for (source, cause) in [
        (url(&format!("{site}/tea"), Some(sha256("other"))), "sha256"),
        (url(&format!("{site}/gone?token=hush"), None), "404"),
        (url(&format!("{site}/loop"), None), "redirect"),
        (url(&format!("{site}/huge"), None), "100 MiB"),
        (url(&site.replace("http", "ftp"), None), "https"),
    ] {
        let why = repo.refused(FAILED, "skill.install", tea(source)).await;
        assert!(why.contains(cause) && !why.contains("hush"), "{why}");
    }
    assert_installed(&repo);
}

#[tokio::test]
async fn a_download_over_https_needs_a_certificate_that_the_device_trusts() {
    crate::support::rig::install_tls_provider();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let provider = Arc::clone(rustls::crypto::CryptoProvider::get_default().unwrap());
    let tls = rustls::ServerConfig::builder_with_provider(provider);
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let tls = tls
        .with_single_cert(vec![identity.cert.der().clone()], key)
        .unwrap();
    let source = url(
        &format!("{}/tea", serve(Some(Arc::new(tls).into()), website).await),
        None,
    );

    let mut repo = Repo::with(toml! { policy = { allow_url_skill_install = true } }).await;
    repo.refused(FAILED, "skill.install", tea(source.clone()))
        .await;
    put(&repo.rig.root.join("ca.pem"), identity.cert.pem());
    repo.reconfigure(toml! { ca_file = "ca.pem" }).await;
    repo.install(source).await;
    assert_installed(&repo);
}
