//! `service`, and the daemon under a service manager. The managers themselves are stand-ins.

use std::fs;
use std::path::PathBuf;

use tokio::net::UnixDatagram;

use crate::real::{Cli, RealAgent, Reply};
use crate::shell::has_line;
use crate::support::prelude::*;

const AWKWARD: &str = "my 100% $HOME & <{{log}}> %h";

/// Moves the config and a link to the binary into a directory with an awkward name.
fn awkward_install(rig: &mut Rig) -> PathBuf {
    let directory = rig.root.join(AWKWARD);
    fs::create_dir(&directory).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_phonond"), directory.join("phonond")).unwrap();
    rig.config_file = directory.join("it's \"mine\\\".toml");
    let path = format!(
        "{}:relative:{}",
        directory.display(),
        rig.env["PATH"].display()
    );
    rig.env.insert("PATH".into(), path.into());
    directory
}

async fn definition(rig: &Rig, manager: &str) -> Output {
    rig.cli(&["service", "install", "--print", "--manager", manager])
        .await
}

async fn service(rig: &Rig, manager: &str, action: &str) -> Output {
    rig.cli(&["service", action, "--manager", manager]).await
}

#[tokio::test]
async fn the_plist_parses_to_the_very_paths() {
    let mut rig = Rig::new();
    let directory = awkward_install(&mut rig);
    let plist = definition(&rig, "launchd").await.ok();
    let plist = plist::Value::from_reader_xml(plist.as_bytes())
        .unwrap()
        .into_dictionary()
        .unwrap();

    let command = [
        &directory.join("phonond"),
        &"--config".into(),
        &rig.config_file,
    ];
    let command = command.map(|word| word.to_str().unwrap().into());
    assert_eq!(
        plist["ProgramArguments"],
        plist::Value::Array(command.into())
    );
    let path = &plist["EnvironmentVariables"].as_dictionary().unwrap()["PATH"];
    let path: Vec<_> = std::env::split_paths(path.as_string().unwrap()).collect();
    assert!(
        path[0] == directory && path.iter().all(|entry| entry.is_absolute()),
        "{path:?}"
    );
    assert!(!rig.home.join("Library").exists());
    assert_eq!(plist["AbandonProcessGroup"], true.into());
}

/// The unit as systemd itself reads it.
async fn verified(rig: &Rig, unit: &str) -> String {
    fs::write(rig.root.join("phonond.service"), unit).unwrap();
    let verify = |log_level| {
        let mut verify = rig.program("systemd-analyze");
        verify.args(["--user", "verify", "./phonond.service"]);
        verify
            .env("XDG_RUNTIME_DIR", &rig.root)
            .env("SYSTEMD_LOG_LEVEL", log_level);
        Output::of(verify, "")
    };
    let checked = verify("warning").await;
    assert!(!checked.stderr.contains("phonond.service"), "{checked:?}");
    checked.ok();
    verify("debug").await.ok()
}

#[tokio::test]
#[ignore = "needs systemd-analyze"]
async fn systemd_accepts_the_unit_and_reads_the_very_paths() {
    let mut rig = Rig::new();
    let directory = awkward_install(&mut rig);
    let dump = verified(&rig, &definition(&rig, "systemd").await.ok()).await;
    has_line(
        &dump,
        &[&format!("Environment: PATH={}:", directory.display())],
    );
    has_line(
        &dump,
        &[
            "Command Line:",
            "100% \\$HOME & <{{log}}> %h/phonond\" --config",
        ],
    );
    has_line(&dump, &["Type: notify"]);
    has_line(&dump, &["KillMode: process"]);
    has_line(&dump, &["Restart: on-failure"]);
}

#[tokio::test]
#[ignore = "needs systemd-analyze and the real Codex"]
async fn an_agent_that_needs_node_runs_with_only_the_units_environment() {
    let agent = RealAgent::start(Cli::Codex).await;
    let mut rig = Rig::new();
    let mut entry = agent.setup.entry.clone();
    entry["env"] = Value::from_iter(agent.setup.env.clone());
    rig.configure_agent(agent.id(), toml::Table::try_from(entry).unwrap());
    for name in ["HOME", "PATH"] {
        rig.env
            .insert(name.into(), agent.env()[name].clone().into());
    }
    let unit = definition(&rig, "systemd").await.ok();
    let dump = verified(&rig, &unit).await;

    let field = |name| {
        dump.lines()
            .filter_map(move |line| line.trim().strip_prefix(name))
    };
    let mut words = field("Command Line: ").next().unwrap().split(' ');
    let mut daemon = rig.program(words.next().unwrap());
    daemon.args(words).env_clear();
    daemon.envs(field("Environment: ").filter_map(|pair| pair.split_once('=')));
    rig.launch_command(daemon);
    rig.answering().await;

    let script = agent
        .model
        .script([agent.shell("node -p 6*7"), Reply::say("Done.")]);
    let run = rig
        .cli(&[
            "run",
            "--yes",
            "--agent",
            agent.id(),
            &format!("Go. {script}"),
        ])
        .await;
    has_line(&run.stderr, &["└ 42"]);
    assert_eq!(run.ok(), "Done.\n");
}

#[tokio::test]
async fn secrets_stay_out_of_the_unit_and_a_vanishing_node_stays_in() {
    let mut rig = Rig::new();
    rig.configure_server(
        "work",
        toml! { url = "wss://a" device_key_env = "WORK_KEY" },
    );
    for (name, value) in [
        ("WORK_KEY", "hunter2"),
        ("ANTHROPIC_API_KEY", "hunter2"),
        ("HTTPS_PROXY", "http://me:hunter2@proxy"),
        ("CODEX_HOME", "/codex"),
    ] {
        rig.env.insert(name.into(), value.into());
    }
    rig.stand_in("node", "");
    fs::rename(rig.root.join("bin"), rig.root.join("node-22")).unwrap();
    std::os::unix::fs::symlink("node-22", rig.root.join("bin")).unwrap();

    let unit = definition(&rig, "systemd").await;
    assert!(!format!("{unit:?}").contains("hunter2"), "{unit:?}");
    for name in ["WORK_KEY", "ANTHROPIC_API_KEY", "HTTPS_PROXY"] {
        has_line(&unit.stderr, &["warning", name]);
    }
    has_line(&unit.stdout, &["Environment=\"PATH=", "/node-22:"]);
    has_line(&unit.stdout, &["Environment=\"CODEX_HOME=/codex\""]);

    rig.env
        .insert("LANG".into(), "C\nExecStartPre=/bin/true".into());
    definition(&rig, "systemd").await.failed(1, "LANG");
}

#[tokio::test]
async fn a_systemd_unit_goes_through_its_life() {
    let rig = Rig::new();
    let state = r#"case $2 in *start) echo running >state;; stop) echo dead >state;; show) cat state || echo dead;; esac"#;
    rig.stand_in("systemctl", state);
    rig.stand_in("loginctl", "echo no");
    let systemd = |action| service(&rig, "systemd", action);
    systemd("start").await.failed(1, "phonond service install");

    let install = systemd("install").await;
    has_line(
        &install.stderr,
        &["linger is off", "loginctl enable-linger"],
    );
    install.ok();
    let unit = rig.home.join(".config/systemd/user/phonond.service");
    assert_eq!(
        fs::read_to_string(&unit).unwrap(),
        definition(&rig, "systemd").await.ok()
    );
    rig.stand_in("loginctl", "echo yes");
    assert_eq!(systemd("status").await.stderr, "");
    for (action, status) in [("stop", 3), ("start", 0), ("restart", 0), ("uninstall", 3)] {
        systemd(action).await.ok();
        assert_eq!(
            systemd("status").await.status.code(),
            Some(status),
            "{action}"
        );
    }
    assert!(!unit.exists());

    let calls = rig.calls();
    let verbs = calls
        .iter()
        .filter_map(|call| call.strip_prefix("systemctl --user ")?.split(' ').next());
    assert_eq!(
        verbs
            .filter(|verb| *verb != "show")
            .collect::<Vec<_>>()
            .join(" "),
        "daemon-reload enable restart stop start restart disable daemon-reload"
    );
}

#[tokio::test]
async fn a_launchd_agent_goes_through_its_life() {
    let rig = Rig::new();
    let job = r#"case $1 in bootstrap) test ! -e job && cp "$3" job;; bootout) rm job;; print) test -e job && echo "  state = running";; esac"#;
    rig.stand_in("launchctl", job);
    for (action, status) in [
        ("install", 0),
        ("install", 0),
        ("stop", 3),
        ("start", 0),
        ("restart", 0),
        ("uninstall", 3),
    ] {
        service(&rig, "launchd", action).await.ok();
        assert_eq!(
            service(&rig, "launchd", "status").await.status.code(),
            Some(status),
            "{action}"
        );
    }
    assert!(!rig.home.join("Library/LaunchAgents/phonond.plist").exists());
}

#[tokio::test]
async fn whatever_changes_an_agent_or_git_is_carried_or_named() {
    let mut rig = Rig::new();
    let carried = [
        ("SSH_AUTH_SOCK", "/run/user/1000/keyring/ssh"),
        ("CLAUDE_CODE_USE_BEDROCK", "1"),
        ("AWS_PROFILE", "work"),
        ("ANTHROPIC_MODEL", "large"),
        ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "small"),
        ("GOOGLE_CLOUD_PROJECT", "shop"),
        ("GIT_CONFIG_GLOBAL", "/etc/mine"),
        ("OPENCLAW_STATE_DIR", "/claw"),
        ("no_proxy", "localhost"),
        ("TZ", "Asia/Tokyo"),
    ];
    let named = [
        "ANTHROPIC_CUSTOM_HEADERS",
        "AWS_SECRET_ACCESS_KEY",
        "GIT_SSH_COMMAND",
        "MISTRAL_API_KEY",
        "OPENCODE_CONFIG_CONTENT",
    ];
    let others = named.into_iter().chain(["GIT_PAGER", "UNRELATED"]);
    for (name, value) in others.map(|name| (name, "hunter2")).chain(carried) {
        rig.env.insert(name.into(), value.into());
    }
    let unit = definition(&rig, "systemd").await;
    for (name, value) in carried {
        has_line(&unit.stdout, &[&format!("Environment=\"{name}={value}\"")]);
    }
    let warned = unit
        .stderr
        .lines()
        .map(|line| line.split(' ').nth(1).unwrap());
    assert_eq!(warned.collect::<Vec<_>>(), named);
    assert!(!format!("{unit:?}").contains("hunter2"), "{unit:?}");

    rig.env
        .insert("SSH_AUTH_SOCK".into(), "/tmp/ssh-x1/agent.7".into());
    let unit = definition(&rig, "systemd").await;
    has_line(&unit.stderr, &["SSH_AUTH_SOCK", "ends with this login"]);
    assert!(!unit.stdout.contains("SSH_AUTH_SOCK"));
}

#[tokio::test]
async fn a_running_service_restarts_in_place_unless_its_environment_changes() {
    let mut rig = Rig::alone().await;
    let show = |pid| format!("case $* in *MainPID*) echo {pid};; *SubState*) echo running;; esac");
    rig.stand_in("systemctl", &show(rig.pid()));
    rig.stand_in("loginctl", "echo yes");
    let restarts = |rig: &Rig| {
        let by_manager = rig
            .calls()
            .into_iter()
            .filter(|call| call.contains(" restart "));
        (
            by_manager.count(),
            rig.log().matches(" restarting ").count(),
        )
    };
    service(&rig, "systemd", "install").await.ok();
    assert_eq!(restarts(&rig), (1, 0));
    rig.configure(toml! { shutdown_grace_secs = 7 });
    service(&rig, "systemd", "install").await.ok();
    service(&rig, "systemd", "restart").await.ok();
    assert_eq!(restarts(&rig), (1, 2));

    rig.env.insert("TZ".into(), "Asia/Tokyo".into());
    service(&rig, "systemd", "install").await.ok();
    assert_eq!(restarts(&rig), (2, 2));
    // The daemon that answers is not the service's.
    rig.stand_in("systemctl", &show(rig.pid() + 1));
    service(&rig, "systemd", "restart").await.ok();
    assert_eq!(restarts(&rig), (3, 2));
}

#[tokio::test]
async fn launchd_gets_the_desktops_session_or_over_ssh_the_background_one() {
    let rig = Rig::new();
    let launchctl = r#"case $1:$2 in
        *:gui/*) test -e desktop || { echo 'Domain does not support specified action' >&2; exit 125; };;
        esac
        case $1:$2 in
        bootstrap:gui/*) grep -q '>Aqua<' "$3" && echo "$2/phonond" >job;;
        bootstrap:user/*) grep -q '>Background<' "$3" && echo "$2/phonond" >job;;
        bootout:*) grep -qx "$2" job && rm job;;
        print:*/phonond) grep -qx "$2" job && echo 'state = running';;
        esac"#;
    rig.stand_in("launchctl", launchctl);
    let job = || fs::read_to_string(rig.root.join("job")).unwrap();
    let install = service(&rig, "launchd", "install").await;
    has_line(&install.stderr, &["no desktop login", "keychain"]);
    install.ok();
    service(&rig, "launchd", "restart").await.ok();
    assert!(job().starts_with("user/"));

    fs::write(rig.root.join("desktop"), "").unwrap();
    assert_eq!(service(&rig, "launchd", "install").await.stderr, "");
    assert!(job().starts_with("gui/"));
}

#[tokio::test]
async fn a_bad_config_is_no_failure_for_launchd_to_retry() {
    let mut rig = Rig::new();
    let plist = definition(&rig, "launchd").await.ok();
    let plist = plist::Value::from_reader_xml(plist.as_bytes()).unwrap();
    let table = |key: &str| plist.as_dictionary().unwrap()[key].as_dictionary().unwrap();
    assert_eq!(table("KeepAlive")["SuccessfulExit"], false.into());
    rig.configure(toml! { colour = 1 });
    rig.cli(&[]).await.failed(78, "colour");
    for (name, value) in table("EnvironmentVariables") {
        rig.env
            .insert(name.clone(), value.as_string().unwrap().into());
    }
    rig.cli(&[]).await.failed(0, "colour");
}

#[tokio::test]
async fn a_manager_that_is_out_of_reach_gets_no_file() {
    let rig = Rig::new();
    rig.stand_in("systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    service(&rig, "systemd", "install")
        .await
        .failed(1, "Failed to connect to bus");
    assert!(!rig.home.join(".config").exists());
}

#[tokio::test]
async fn systemd_hears_ready_then_the_watchdog_then_stopping() {
    let mut rig = Rig::new();
    let path = rig.root.join("notify");
    let socket = UnixDatagram::bind(&path).unwrap();
    rig.env.insert("NOTIFY_SOCKET".into(), path.into());
    rig.env.insert("WATCHDOG_USEC".into(), "300000".into());
    let heard = async || {
        let mut message = Vec::with_capacity(256);
        in_time("a notification", socket.recv_buf(&mut message))
            .await
            .unwrap();
        String::from_utf8(message).unwrap()
    };
    rig.launch();
    assert_eq!(heard().await, "READY=1\n");
    rig.cli(&["run", &prompt([say("hi")])]).await.ok();
    let launch = rig.claude.launch_of(&rig.claude.last_prompt());
    assert_eq!(launch.env("NOTIFY_SOCKET"), None);
    for _ in 0..3 {
        assert_eq!(heard().await, "WATCHDOG=1\n");
    }

    rig.cli(&["restart"]).await.ok();
    while !heard()
        .await
        .starts_with("RELOADING=1\nEXTEND_TIMEOUT_USEC=")
    {}
    while heard().await != "READY=1\n" {}
    assert_eq!(heard().await, "WATCHDOG=1\n");

    rig.signal(Signal::TERM);
    while heard().await != "STOPPING=1\n" {}
    assert!(rig.exited().await.success());
}
