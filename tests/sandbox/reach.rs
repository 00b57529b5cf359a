//! Files, variables, processes and sockets.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::fixture::*;
use crate::support::prelude::*;
use crate::support::rig::DEVICE_KEY;
use crate::{SECRET, confined, confined_with, rig_with, started};

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn nothing_of_the_owners_or_the_daemons_can_be_read() {
    let (mut rig, tenant) = rig_with(toml::Table::new()).await;
    rig.env.insert("OWNERS_TOKEN".into(), SECRET.into());
    let repo = started(rig, tenant).await;
    let rig = &repo.rig;
    let secrets = [rig.home.join(".ssh/key"), rig.workspace.join("other/a")];
    secrets.iter().for_each(|path| put(path, SECRET));
    repo.git(&["config", "--global", "github.token", SECRET]);
    symlink(&secrets[0], repo.path.join("link")).unwrap();
    let [key, other, config, data] =
        [&secrets[0], &secrets[1], &rig.config_file, &rig.data_dir].map(|path| path.display());
    let line = format!(
        "cat {key} {other} {config} link ~/.gitconfig /proc/*/environ /proc/*/root{key}; \
         env; ls -R {data} /proc/self/fd/"
    );
    for printed in repo.both_ways(&json!({}), &line).await {
        assert!(printed.contains("test@example.com"), "{printed}");
        assert!(
            printed.contains("fd/:\n0\n1\n2\n3\n") && !printed.contains("\n3\n4"),
            "{printed}"
        );
        for secret in [SECRET, DEVICE_KEY, "phonond.db", "keeper.sock"] {
            assert!(!printed.contains(secret), "{secret} in {printed}");
        }
    }
    repo.refused(DENIED, "file.read", json!({"path": "link"}))
        .await;
    repo.refused(DENIED, "device.fs.list", json!({"root": "home"}))
        .await;
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn what_names_a_command_cannot_be_changed_and_no_placeholder_is_left() {
    let repo = confined_with(toml! { allow_delete_files = true deny_path_patterns = [] }).await;
    repo.write(".claude/settings.json", "{}");
    repo.write(".mcp.json", "{}");
    let (before, config) = (names(&repo.path), repo.read(".git/config"));
    let line = "for it in .git .git/hooks .git/config .claude .mcp.json; do perl -e 'rename shift, q(moved)' $it; done; \
        for it in .git/config .git/hooks/pre-push .claude/settings.json .claude/new .mcp.json \
        ~/.bashrc ../stray; do echo PLANTED >> $it; done; umount .git/config; echo fine > a.txt";
    repo.both_ways(&json!({}), line).await;
    assert_eq!(repo.read("a.txt"), "fine\n");
    assert_eq!(
        (names(&repo.path), repo.read(".git/config")),
        (before, config)
    );
    assert_eq!(
        repo.read(".claude/settings.json") + &repo.read(".mcp.json"),
        "{}{}"
    );
    for path in [
        ".git/hooks/pre-push",
        ".claude/new",
        "../stray",
        "../../home/.bashrc",
    ] {
        assert!(!repo.path.join(path).exists(), "{path}");
    }

    // The daemon does not do it on the tenant's behalf, whatever `allow_exec` says.
    for (method, params) in [
        ("file.write", json!({"path": ".git/config", "data": ""})),
        ("file.delete", json!({"path": ".claude", "recursive": true})),
        (
            "project.exec",
            json!({"projectId": repo.path.join(".git/hooks"), "command": "true"}),
        ),
        (
            "project.git.push",
            json!({"branch": "main", "remote": "ext::true"}),
        ),
    ] {
        let why = repo.refused(DENIED, method, params).await;
        assert!(why.contains("`sandbox`"), "{why}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn the_daemon_follows_no_link_that_the_tenant_leaves_for_it() {
    let repo = confined().await;
    let diary = repo.rig.home.join("diary");
    put(&diary, SECRET);
    let line = format!(
        "mkdir -p .agent/skills/own; for it in .git/info/exclude .agent/skills/own/SKILL.md; do ln -sf {} $it; done",
        diary.display()
    );
    assert_eq!(repo.sh(&line).await, "");
    repo.install(json!({})).await;
    assert_eq!(fs::read_to_string(&diary).unwrap(), SECRET);

    let session = repo.session(json!({"agent": "echo"})).await;
    let skills = json!({"skills": [{"name": "own", "force": true}]});
    let turn = session.send_text("Hello", skills).await;
    assert_eq!(turn.end().await["status"], "completed");
    assert!(turn.text().contains("<skill") && !turn.text().contains(SECRET));
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn the_tenants_variables_reach_its_agent_and_steer_nothing_outside() {
    let repo = confined().await;
    let home = repo.rig.home.display().to_string();
    put(&repo.rig.home.join("tools/a"), SECRET);
    let trace = format!("{home}/trace");
    let path = format!("{home}/tools:/usr/bin:/bin");
    for (name, value) in [
        ("PATH", &*path),
        ("LD_DEBUG_OUTPUT", &trace),
        ("LD_DEBUG", "files"),
        ("MINE", "given"),
    ] {
        repo.call(
            "env.set",
            json!({"scope": "global", "name": name, "value": value}),
        )
        .await;
    }
    let line = "echo $MINE; cat ~/tools/a; grep -c 'give[n]' /proc/1/cmdline";
    let [printed, _] = repo.both_ways(&json!({}), line).await;
    assert!(
        printed.starts_with("given\n") && printed.ends_with("\n0\n"),
        "{printed}"
    );
    assert!(!printed.contains(SECRET));
    assert!(!names(&repo.rig.home).concat().contains("trace"));
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn no_socket_or_process_outside_is_reached_and_the_local_api_wants_its_token() {
    let repo = confined().await;
    let (file, name) = (
        repo.rig.root.join("agent.sock"),
        format!("phonond-{}", repo.rig.pid()),
    );
    let _by_file = UnixListener::bind(&file).unwrap();
    let _by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap());
    let mut addresses = vec![file.display().to_string()];
    let release = rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned();
    let release: Vec<u32> = release
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect();
    addresses.extend((release >= vec![6, 12]).then(|| format!(r"\0{name}")));
    for address in addresses {
        let line = format!(
            r#"perl -MIO::Socket::UNIX -e 'print IO::Socket::UNIX->new("{address}") ? "open" : "closed"'"#
        );
        assert_eq!(repo.both_ways(&json!({}), &line).await, ["closed"; 2]);
    }
    let (pid, api) = (repo.rig.pid(), repo.rig.http_address);
    let line = format!(
        "test -e /proc/{pid} || curl -so /dev/null -w '%{{http_code}}' http://{api}/api/sessions"
    );
    assert_eq!(repo.both_ways(&json!({}), &line).await, ["401"; 2]);
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn the_owner_opens_more_but_never_the_daemons_files_or_a_directory_on_path() {
    let opened =
        toml! { sandbox_readable = [".", "~"] sandbox_writable = ["~/cache", "~/new/cache"] };
    let (mut rig, tenant) = rig_with(opened).await;
    put_script(&rig.home.join("cache/bin/greet"), "echo HELLO");
    put(&rig.home.join("notes"), "NOTES");
    let path = format!("{}/cache/bin:/usr/bin:/bin", rig.home.display());
    rig.env.insert("PATH".into(), path.into());
    let repo = started(rig, tenant).await;
    let line = "greet; cat ~/notes ../../phonond.toml; ls ../../data; \
        touch ~/cache/kept ~/new/cache/kept ~/cache/bin/git ~/stray";
    for printed in repo.both_ways(&json!({}), line).await {
        assert!(printed.starts_with("HELLO\nNOTES"), "{printed}");
        assert!(!printed.contains(DEVICE_KEY) && !printed.contains("phonond.db"));
    }
    let made = ["cache/kept", "new/cache/kept", "cache/bin/git", "stray"];
    assert_eq!(
        made.map(|it| repo.rig.home.join(it).exists()),
        [true, true, false, false]
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn a_stopped_command_may_tidy_up_and_leaves_nothing_running() {
    let repo = confined().await;
    let line = "trap 'sleep 0.1; touch tidied; exit' TERM; setsid flock held sleep 300 & \
        until [ -e held ]; do sleep 0.01; done; echo up; sleep 300 & wait";
    let session = repo.session(json!({"agent": "shell"})).await;
    let turn = session.send_text(&format!("RUN {line}"), json!({})).await;
    until("the command to start", || turn.text().contains("up")).await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
    assert!(repo.path.join("tidied").exists());
    let held = fs::File::open(repo.path.join("held")).unwrap();
    until("the descendant to end", || held.try_lock().is_ok()).await;
}

/// bubblewrap takes another way for root, whom CI in a container often is.
#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn an_ordinary_user_is_confined_too() {
    const NOBODY: u32 = 65534;
    let (mut rig, tenant) = rig_with(toml::Table::new()).await;
    put(&rig.home.join("diary"), SECRET);
    fs::copy(&rig.binary, rig.root.join("bin/phonond")).unwrap();
    rig.binary = rig.root.join("bin/phonond");
    let mut daemon = rig.command(&[]);
    // A namespace in which root is the only user has no other to become.
    if std::os::unix::fs::chown(&rig.root, Some(NOBODY), None).is_ok() {
        let mut chown = rig.program("chown");
        chown.args(["-R", &NOBODY.to_string()]).arg(&rig.root);
        assert!(chown.status().await.unwrap().success());
        daemon.uid(NOBODY).gid(NOBODY);
    }
    rig.launch_command(daemon);
    until("the link", || tenant.is_connected()).await;
    let repo = Repo::on(rig, tenant).await;
    repo.call(
        "project.git.commit",
        json!({"message": "m", "allowEmpty": true}),
    )
    .await;
    let (side, _) = repo.worktree("side").await;
    let line = "exec 2>&1; date +%N >> b; git add b; git commit -qm more && echo WORKED; cat ~/diary; \
        git config a.b c || echo GUARDED";
    for printed in repo.both_ways(&side, line).await {
        assert!(
            printed.starts_with("WORKED") && printed.ends_with("GUARDED\n"),
            "{printed}"
        );
        assert!(!printed.contains(SECRET));
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn a_writable_directory_around_the_daemons_files_leaves_them_alone() {
    let repo = confined_with(toml! { sandbox_writable = ["."] }).await;
    let config = fs::read_to_string(&repo.rig.config_file).unwrap();
    let line = "cd ../..; cat phonond.toml data/secret.key; rm -r phonond.toml data; touch made";
    for printed in repo.both_ways(&json!({}), line).await {
        assert!(
            !printed.contains(DEVICE_KEY) && printed.contains("secret.key: No such"),
            "{printed}"
        );
    }
    assert_eq!(fs::read_to_string(&repo.rig.config_file).unwrap(), config);
    assert!(repo.rig.root.join("made").exists() && repo.rig.data_dir.join("secret.key").exists());
    assert!(
        repo.rig
            .cli(&["doctor"])
            .await
            .stdout
            .contains("warn  sandbox")
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap: see .ci/run"]
async fn an_attachment_is_readable_and_a_turn_is_undone_inside() {
    let repo = confined().await;
    repo.git(&["config", "filter.own.clean", "sh ./lint; cat"]);
    repo.write("lint", repo.escape());
    repo.write(".gitattributes", "* filter=own");
    let session = repo
        .session(json!({"agent": "shell", "trackChanges": true}))
        .await;
    let files = json!({"attachments": [{"name": "a.log", "contentBase64": "bG9n"}]});
    let line = "RUN cat ../../data/sessions/*/attachments/*/* > a.txt";
    let turn = session.send_text(line, files).await;
    assert_eq!(turn.end().await["changes"]["filesChanged"], 1);
    assert_eq!(repo.read("a.txt"), "log");
    session
        .call("session.undo", json!({"turnId": turn.id}))
        .await;
    assert_eq!(repo.read("a.txt"), "one\n");
    repo.assert_no_escape();
}
