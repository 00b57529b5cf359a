//! `init`, `server`, `config`, `backup`, `completions` and `man`.

use std::fs;

use crate::shell::{has_line, mode};
use crate::support::prelude::*;

const URL: &str = "ws://127.0.0.1:9";

#[tokio::test]
async fn init_writes_a_private_file_and_never_overwrites_one() {
    let rig = Rig::new();
    rig.bare(&["init", "--device-id", "a \"b\""]).await.ok();
    let file = rig.home.join(".config/phonond/config.toml");
    assert_eq!(mode(&file), 0o600);
    assert_eq!(
        rig.bare(&["config", "--json"]).await.json()["device_id"],
        "a \"b\""
    );

    fs::write(&file, "# mine").unwrap();
    rig.stand_in("codex", "");
    has_line(&rig.bare(&["init"]).await.ok(), &["Agents", "codex"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "# mine");
}

#[tokio::test]
async fn adding_and_removing_a_server_keeps_the_comments_of_a_new_file() {
    let rig = Rig::new();
    rig.bare(&["init"]).await.ok();
    let read = || fs::read_to_string(rig.home.join(".config/phonond/config.toml")).unwrap();
    let before = read();
    rig.bare(&["server", "add", "work", URL, "--no-key"])
        .await
        .ok();
    has_line(
        &rig.bare(&["server", "list"]).await.ok(),
        &["work", URL, "ask"],
    );
    rig.bare(&["server", "remove", "WORK"]).await.ok();
    assert_eq!(read().trim_end(), before.trim_end());
}

#[tokio::test]
async fn edits_keep_a_symlink_its_line_endings_and_its_mark() {
    let rig = Rig::with_file("");
    let target = rig.home.join("dotfile.toml");
    let text = "\u{feff}# hubs\r\n[[servers]] # first\r\nname = 'a' # old\r\nurl = 'wss://a'\r\n";
    fs::write(&target, text).unwrap();
    fs::remove_file(&rig.config_file).unwrap();
    std::os::unix::fs::symlink(&target, &rig.config_file).unwrap();

    rig.cli(&["server", "rename", "a", "b"]).await.ok();
    assert!(rig.config_file.is_symlink());
    assert_eq!(rig.file(), text.replace("'a' #", "\"b\" #"));
}

#[tokio::test]
async fn a_key_from_stdin_or_a_file_reaches_the_server_of_a_running_daemon() {
    let rig = Rig::alone().await;
    let (piped, filed) = (Tenant::listen("a").await, Tenant::listen("b").await);
    fs::write(rig.root.join("key"), "\u{feff}from \"file\"\r\n").unwrap();
    rig.cli_with(&["server", "add", "a", &piped.url()], "from-stdin\n")
        .await
        .ok();
    rig.cli(&["server", "add", "b", &filed.url(), "--key-file", "key"])
        .await
        .ok();

    for (tenant, key) in [(&piped, "from-stdin"), (&filed, "from \"file\"")] {
        assert_eq!(
            tenant.nth("connect.hello", 0).await.params["auth"]["deviceKey"],
            key
        );
    }
    assert_eq!(mode(&rig.config_file), 0o600);
    rig.cli(&["server", "remove", "a"]).await.ok();
    until("the link to close", || !piped.is_connected()).await;
    assert_eq!(filed.dials(), 1);
}

#[tokio::test]
async fn a_refused_edit_says_why_and_changes_nothing() {
    let rig = Rig::with_file("[[servers]]\nname = 'work'\nurl = 'wss://a'\n");
    let before = rig.file();
    for (args, input, complaint) in [
        (["add", "Work", URL], "key", "another server has this name"),
        (["add", "local", URL], "key", "reserved"),
        (["add", "b", "https://b"], "key", "wss://"),
        (["add", "b", "ws://hub.example"], "key", "loopback"),
        (["add", "b", URL], " \n", "--no-key"),
        (["add", "b", URL], "two\nlines", "one line"),
        (["rename", "work", "local"], "", "reserved"),
        (["rename", "play", "b"], "", "no server play"),
        (["forget", "--", "work"], "y\n", "--yes"),
    ] {
        let args = [&["server"], &args[..]].concat();
        rig.cli_with(&args, input).await.failed(1, complaint);
    }
    assert_eq!(rig.file(), before);
}

#[tokio::test]
async fn a_renamed_server_keeps_its_sessions() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.run([say("first")]).await;
    let rename = ["server", "rename", "work", "office"];
    rig.cli(&rename).await.failed(1, "stop it first");
    rig.stop().await;
    rig.cli(&rename).await.ok();
    rig.start().await;
    rig.answering().await;

    assert_eq!(session.run([say("second")]).await["seq"], 3);
    has_line(&rig.cli(&["sessions"]).await.ok(), &[&session.id, "office"]);
}

#[tokio::test]
async fn rebind_releases_a_held_server_of_a_running_daemon() {
    let (mut rig, tenant) = Rig::serving(toml::Table::new()).await;
    let session = tenant.session().await;
    let url = format!("ws://localhost:{}", tenant.address.port());
    rig.configure_server("work", toml! { url = url });
    rig.cli(&["reload"]).await.ok();
    rig.logged("phonond server rebind").await;
    has_line(
        &rig.cli(&["status"]).await.ok(),
        &["work", "held", "rebind"],
    );

    rig.cli(&["server", "rebind", "work"]).await.ok();
    tenant.nth("connect.hello", 1).await;
    assert_eq!(session.run([say("back")]).await["text"], "back");
}

#[tokio::test]
async fn config_shows_the_settings_and_no_secret() {
    let rig = Rig::with_file(
        "# device_key = 'hunter2'
         http.token = 'hunter2-hunter2-hunter2'
         servers = [{ name = 'a', url = 'wss://me:hunter2@hub/x?k=hunter2', device_key = 'hunter2' }]
         [[agents]]
         kind = 'codex'
         args = ['--api-key', 'hunter2', '--token=hunter2', '--fast', 'yes']
         env = { ANY = 'hunter2' }",
    );
    for args in [
        &["config"][..],
        &["config", "--json"],
        &["server", "list"],
        &["server", "list", "--json"],
    ] {
        let shown = rig.cli(args).await.ok();
        assert!(
            shown.contains("wss://hub/x") && !shown.contains("hunter2"),
            "{shown}"
        );
    }
    let shown = rig.cli(&["config", "--json"]).await.json();
    assert_eq!(shown["agents"][0]["args"][4], "yes");
    assert_eq!(
        shown["workspace_root"],
        rig.home.join("phonon-projects").to_str().unwrap()
    );
}

#[tokio::test]
async fn a_restored_backup_runs_nothing_again_and_reuses_no_seq() {
    let (mut rig, tenant) = Rig::started().await;
    let (busy, idle) = (tenant.session().await, tenant.session().await);
    idle.run([say("first")]).await;
    busy.send([mark("running"), hold("gate")]).await;
    let queued = busy.send([mark("queued")]).await;
    rig.claude.reached("running").await;
    rig.cli(&["backup", "copy"]).await.ok();
    rig.cli(&["backup", "copy"]).await.failed(1, "not empty");
    rig.claude.open("gate");
    queued.end().await;
    let seen = idle.run([say("second")]).await["seq"].as_u64();

    rig.stop().await;
    rig.configure(toml! { data_dir = "copy" });
    tenant.expect_restore();
    rig.start().await;
    let end = queued.end().await;
    assert_eq!(end["status"], "failed");
    assert!(text(&end["message"]).contains("restored from a backup"));
    assert!(idle.run([say("third")]).await["seq"].as_u64() > seen);
    assert_eq!(rig.claude.marks(), ["running", "queued"]);
}

#[tokio::test]
async fn a_chat_in_the_scratch_project_goes_on_in_a_restored_backup() {
    let mut rig = Rig::alone().await;
    let first = rig
        .cli(&["run", "--json", &prompt([say("one")])])
        .await
        .ok();
    let event: Value = serde_json::from_str(first.lines().last().unwrap()).unwrap();
    rig.cli(&["backup", "copy"]).await.ok();
    rig.stop().await;
    std::fs::remove_dir_all(&rig.data_dir).unwrap();
    rig.configure(toml! { data_dir = "copy" });
    rig.data_dir = rig.root.join("copy");
    rig.start().await;
    rig.answering().await;
    let (session, input) = (text(&event["sessionId"]), prompt([say("two")]));
    let second = rig.cli(&["run", "--session", &session, &input]).await.ok();
    assert_eq!(second.trim(), "two");
}

#[tokio::test]
async fn completions_need_no_valid_config() {
    let rig = Rig::with_file("not toml");
    for shell in ["bash", "zsh", "Fish"] {
        assert!(
            rig.cli(&["completions", shell])
                .await
                .ok()
                .contains("rebind")
        );
    }
    rig.cli(&["config"]).await.failed(78, "line 2");
}

#[tokio::test]
async fn each_visible_command_gets_a_manual_page() {
    let rig = Rig::with_file("not toml");
    rig.cli(&["man", "~/man/man1"]).await.ok();
    let page = |name| std::fs::read_to_string(rig.home.join("man/man1").join(name));
    assert!(page("phonond.1").unwrap().contains(r"phonond\-run(1)"));
    assert!(page("phonond-server-add.1").unwrap().contains("sandbox"));
    assert!(page("phonond-preflight.1").is_err());
    let refused = rig.cli(&["man", "~/man/man1/phonond.1"]).await;
    refused.failed(1, "cannot write");
}

#[test]
fn the_manual_and_the_example_name_every_key() {
    let manual = include_str!("../../docs/configuration.md");
    let example = include_str!("../../config/phonond.example.toml");
    for table in [
        "",
        "[log]",
        "[http]",
        "[local]",
        "[[servers]]",
        "[[agents]]",
        "[local.policy]",
    ] {
        // The refusal of an unknown key lists the known ones.
        let rig = Rig::with_file(&format!("{table}\nunknown = 1"));
        let refusal = rig
            .command(&["config"])
            .as_std_mut()
            .output()
            .unwrap()
            .stderr;
        let refusal = String::from_utf8(refusal).unwrap();
        let keys: Vec<_> = refusal.split('`').skip(3).step_by(2).collect();
        assert!(!keys.is_empty(), "{refusal}");
        for key in keys {
            let forms = [format!("`{key}`"), format!("[{key}]"), format!("[{key}.")];
            assert!(
                forms.iter().any(|form| manual.contains(form)),
                "{key} is not in the manual"
            );
            assert!(
                table == "[local.policy]" || example.contains(key),
                "{key} is not in the example"
            );
        }
    }
}
