use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::fixture::*;
use crate::support::prelude::*;

const METHODS: [&str; 5] = [
    "file.read",
    "file.write",
    "file.list",
    "file.stat",
    "file.mkdir",
];

fn at(path: &str) -> Value {
    json!({"path": path, "data": "new"})
}

#[tokio::test]
async fn what_is_written_is_read_back_in_either_encoding() {
    let repo = Repo::strict().await;
    let path = "./x/../new dir/世.txt";
    let written = repo
        .call("file.write", json!({"path": path, "data": "\u{feff}é\r\n"}))
        .await;
    assert_eq!(
        written,
        json!({"path": path, "sizeBytes": 7, "written": true})
    );
    assert_eq!(
        repo.call("file.read", at(path)).await,
        json!({"path": path, "encoding": "utf8", "data": "\u{feff}é\r\n", "sizeBytes": 7, "truncated": false})
    );
    repo.call(
        "file.write",
        json!({"path": "raw", "encoding": "base64", "data": "Yf9i\r\n/w"}),
    )
    .await;
    assert_eq!(
        repo.call("file.read", at("raw")).await["data"],
        "a\u{fffd}b\u{fffd}"
    );
    let raw = repo
        .call("file.read", json!({"path": "raw", "encoding": "base64"}))
        .await;
    assert_eq!(raw["data"], "Yf9i/w==");
    let by_directory = json!({"projectId": repo.path.join("new dir"), "path": "世.txt"});
    assert_eq!(repo.call("file.read", by_directory).await["sizeBytes"], 7);
}

#[tokio::test]
async fn a_read_is_bounded_by_max_bytes_and_by_the_frame() {
    let repo = Repo::strict().await;
    repo.write("short", "a世");
    for (max_bytes, data, truncated) in [(1, "a", true), (3, "a", true), (4, "a世", false)] {
        let read = repo
            .call("file.read", json!({"path": "short", "maxBytes": max_bytes}))
            .await;
        let expected = json!({"path": "short", "encoding": "utf8", "data": data, "sizeBytes": 4, "truncated": truncated});
        assert_eq!(read, expected);
    }
    fs::File::create(repo.path.join("huge"))
        .unwrap()
        .set_len(1 << 33)
        .unwrap();
    for encoding in ["utf8", "base64"] {
        let read = repo
            .call("file.read", json!({"path": "huge", "encoding": encoding}))
            .await;
        assert!(read["truncated"] == true && read["sizeBytes"] == 1u64 << 33);
        assert!(text(&read["data"]).len() > 100_000);
    }
}

#[tokio::test]
async fn a_write_replaces_the_file_whole_and_keeps_its_mode_and_links() {
    let repo = Repo::strict().await;
    let script = repo.path.join("run");
    put_script(&script, "old");
    symlink(&script, repo.path.join("link")).unwrap();
    let reader = fs::File::open(&script).unwrap();
    repo.call("file.write", at("link")).await;
    assert_eq!(std::io::read_to_string(reader).unwrap(), "#!/bin/sh\nold\n");
    assert_eq!(repo.read("run"), "new");
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o777,
        0o755
    );
    assert!(repo.path.join("link").is_symlink());
    assert_eq!(names(&repo.path), [".git", "a.txt", "link", "run"]);
}

#[tokio::test]
async fn a_mistaken_request_is_invalid_and_changes_nothing() {
    let repo = Repo::strict().await;
    repo.call("file.mkdir", at("d/e")).await;
    assert_eq!(
        repo.call("file.mkdir", at("d")).await,
        json!({"path": "d", "created": true})
    );
    symlink("loop", repo.path.join("loop")).unwrap();
    assert!(
        repo.rig
            .program("mkfifo")
            .arg(repo.path.join("pipe"))
            .status()
            .await
            .unwrap()
            .success()
    );
    let absolute = repo.path.join("a.txt").display().to_string();
    for method in METHODS {
        for path in ["", &absolute, "a\0", "loop/x", "a.txt/x", &"x".repeat(5000)] {
            repo.refused(INVALID, method, at(path)).await;
        }
    }
    for (method, path, more) in [
        ("file.read", "missing", json!({})),
        ("file.read", "d", json!({})),
        ("file.read", "pipe", json!({})),
        ("file.read", "a.txt", json!({"maxBytes": 0})),
        ("file.stat", "missing", json!({})),
        ("file.list", "a.txt", json!({})),
        ("file.list", "pipe", json!({})),
        ("file.list", ".", json!({"limit": 10_001})),
        ("file.write", ".", json!({})),
        ("file.write", "d", json!({})),
        ("file.write", "pipe", json!({})),
        ("file.write", "a.txt", json!({"overwrite": false})),
        ("file.write", "x/y", json!({"createDirs": false})),
        (
            "file.write",
            "x/y",
            json!({"encoding": "base64", "data": "*"}),
        ),
        ("file.mkdir", "a.txt", json!({})),
        ("file.mkdir", "d", json!({"recursive": false})),
        ("file.mkdir", "x/y", json!({"recursive": false})),
    ] {
        repo.refused(INVALID, method, with(at(path), more)).await;
    }
    assert_eq!(names(&repo.path), [".git", "a.txt", "d", "loop", "pipe"]);
    assert_eq!(repo.read("a.txt"), "one\n");
}

#[tokio::test]
async fn no_path_leaves_the_project() {
    let repo = Repo::trusted().await;
    let outside = repo.rig.root.join("outside");
    put(&outside.join("file"), "private");
    symlink(&outside, repo.path.join("out")).unwrap();
    symlink(outside.join("made"), repo.path.join("dangling")).unwrap();
    for method in METHODS {
        for path in [
            "..",
            "../demo/a.txt",
            "x/../../y",
            "out/file",
            "out/new",
            "dangling/x",
            "out/../x",
        ] {
            repo.refused(DENIED, method, at(path)).await;
        }
    }
    repo.refused(DENIED, "file.write", at("dangling")).await;
    repo.refused(DENIED, "file.list", at("out")).await;
    assert_eq!(
        repo.call("file.stat", at("out")).await["stat"]["type"],
        "symlink"
    );
    assert_eq!(names(&outside), ["file"]);
}

#[tokio::test]
async fn a_directory_that_keeps_turning_into_a_link_is_never_followed_out() {
    let repo = Repo::strict().await;
    let outside = repo.rig.root.join("outside");
    put(&outside.join("file"), "private");
    repo.write("d/file", "new");
    let [directory, link] = ["d", "link"].map(|name| repo.path.join(name));
    symlink(&outside, &link).unwrap();
    let done = Arc::new(AtomicBool::new(false));
    let stop = Arc::clone(&done);
    let swapper = std::thread::spawn(move || {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        while !stop.load(Ordering::Relaxed)
            && renameat_with(CWD, &directory, CWD, &link, RenameFlags::EXCHANGE).is_ok()
        {
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
    });
    let file = json!({"projectId": repo.id, "path": "d/file", "data": "new", "createDirs": false});
    for _ in 0..150 {
        let _ = repo.tenant.try_call("file.write", file.clone()).await;
        if let Ok(read) = repo.tenant.try_call("file.read", file.clone()).await {
            assert_eq!(read["data"], "new");
        }
    }
    done.store(true, Ordering::Relaxed);
    swapper.join().unwrap();
    assert_eq!(fs::read_to_string(outside.join("file")).unwrap(), "private");
}

#[tokio::test]
async fn a_list_puts_each_directory_before_its_contents_and_follows_no_link() {
    let repo = Repo::strict().await;
    for name in ["d/.hidden", "d/a/deep", "d/a.txt"] {
        repo.write(name, "123");
    }
    symlink("a", repo.path.join("d/link")).unwrap();
    let top = repo.call("file.list", json!({})).await;
    assert_eq!(
        (&top["path"], each(&top["entries"], "path")),
        (&json!("."), [".git", "a.txt", "d"].map(String::from).into())
    );

    let list = |limit| {
        repo.call(
            "file.list",
            json!({"path": "d/", "recursive": true, "limit": limit}),
        )
    };
    let all = list(5).await;
    assert_eq!(
        each(&all["entries"], "path"),
        ["d/.hidden", "d/a", "d/a/deep", "d/a.txt", "d/link"]
    );
    assert_eq!(
        each(&all["entries"], "type"),
        ["file", "directory", "file", "file", "symlink"]
    );
    assert_eq!(
        [&all["truncated"], &list(4).await["truncated"]],
        [false, true]
    );
    let stat = &repo.call("file.stat", at("d/a.txt")).await["stat"];
    assert!(*stat == all["entries"][3] && stat["sizeBytes"] == 3);
    text(&stat["modifiedAt"])
        .parse::<jiff::Timestamp>()
        .unwrap();

    (0..4000).for_each(|n| repo.write(&format!("d/{n:0250}"), ""));
    assert_eq!(list(10_000).await["truncated"], true);
}
