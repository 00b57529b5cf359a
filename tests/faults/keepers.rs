//! The daemon is killed, and its agents go on under their keepers.

use crate::support::prelude::*;
use crate::support::process;

const SHELL: Step = Step::Shell {
    holds_stdout: false,
};

async fn until_none_is_alive(pids: [u32; 2]) {
    until("the agent and its shell to exit", || {
        !pids.into_iter().any(is_alive)
    })
    .await;
}

#[tokio::test]
async fn a_turn_goes_on_with_every_word_once_and_its_agent_stays_warm() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let steps = [
        Step::Abandon("Void".into()),
        say("One"),
        hold("gate"),
        count(20_000),
        mark("printed"),
    ];
    let turn = session.send(steps).await;
    session.event_where(|event| event["text"] == "One").await;
    rig.kill().await;
    rig.claude.open("gate");
    rig.claude.reached("printed").await;
    rig.start().await;

    let reply = format!("One\n\n{}", counted(20_000));
    assert_eq!(turn.end().await["text"], reply);
    assert_eq!(turn.text(), format!("Void{reply}"));
    rig.restart().await;
    session.run([say("next")]).await;
    let [first, second] = rig.claude.prompts().try_into().unwrap();
    assert_eq!(first.pid, second.pid);
}

#[tokio::test]
async fn an_exit_while_the_daemon_is_away_is_told_and_costs_no_other_turn() {
    let (mut rig, tenant) = Rig::started().await;
    let (busy, idle) = (tenant.session().await, tenant.session().await);
    idle.run([say("warm")]).await;
    let idle_agent = rig.claude.last_prompt().pid;
    let exit = Step::Exit {
        code: 3,
        stderr: "out of credits".into(),
    };
    let turn = busy.send([say("a"), hold("gate"), say("b"), exit]).await;
    let queued = busy.send([say("queued")]).await;
    turn.streaming().await;
    rig.kill().await;
    rig.claude.open("gate");
    process::signal(idle_agent, Signal::KILL);
    until_none_is_alive([idle_agent, rig.claude.last_prompt().pid]).await;
    rig.start().await;

    assert_eq!(idle.run([say("again")]).await["status"], "completed");
    assert_eq!(
        turn.end().await["message"],
        "the process ended (exit status: 3): out of credits"
    );
    assert_eq!(turn.text(), "a\n\nb");
    assert_eq!(queued.end().await["status"], "completed");
}

#[tokio::test]
async fn a_waiting_call_keeps_its_id_and_a_confirmed_verdict_is_not_lost() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session.send([bash("make deploy")]).await;
    let first = tenant.nth("hook.fired", 0).await.params;
    rig.restart().await;
    assert_eq!(tenant.nth("hook.fired", 1).await.params, first);

    let verdict = json!({"hookId": first["hookId"], "action": "continue"});
    session.call("hook.resolve", verdict).await;
    rig.restart().await;
    assert_eq!(turn.end().await["status"], "completed");
    assert_eq!(rig.claude.commands_run(), ["make deploy"]);
}

#[tokio::test]
async fn a_waiting_call_keeps_its_deadline() {
    let (mut rig, tenant) =
        Rig::with_server(toml! { policy = { approval_timeout_secs = 2 } }).await;
    let turn = tenant.session().await.send([bash("make deploy")]).await;
    tenant.nth("hook.fired", 0).await;
    rig.configure_server("work", toml! { policy = { approval_timeout_secs = 3600 } });
    rig.restart().await;
    assert_eq!(turn.end().await["status"], "completed");
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn a_waiting_question_keeps_its_id() {
    let (mut rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([ask_user("Which?", &["red", "blue"])])
        .await;
    let first = tenant.nth("interaction.request", 0).await;
    rig.restart().await;
    let again = tenant.nth("interaction.request", 1).await;
    assert_eq!(again.params, first.params);
    tenant.answer(&again, json!({"values": {"q1": "blue"}}));
    turn.end().await;
    assert_eq!(
        rig.claude.entries(Kind::Ran)[0].data["answers"]["Which?"],
        "blue"
    );
}

#[tokio::test]
async fn steering_and_an_interrupt_reach_a_reattached_turn() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session
        .send([say("a"), hold("gate"), reads(1, 1), hold("never")])
        .await;
    turn.streaming().await;
    rig.restart().await;
    let steer = session
        .send_text("Also this.", json!({"whenBusy": "inject"}))
        .await;
    until("the agent to read the input", || {
        rig.claude.entries(Kind::Queued).len() == 2
    })
    .await;
    rig.claude.open("gate");
    until("the input to join", || rig.claude.prompts().len() == 2).await;
    rig.restart().await;
    session.call("session.interrupt", json!({})).await;
    assert_eq!(turn.end().await["status"], "interrupted");
    assert_eq!(steer.end().await["status"], "interrupted");
    assert!(is_alive(rig.claude.last_prompt().pid));
}

#[tokio::test]
async fn a_keeper_that_dies_fails_its_turn_with_the_cause_and_leaves_nothing() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session.send([mark("once"), SHELL, Step::Freeze]).await;
    let queued = session.send([say("next")]).await;
    let orphans = rig.claude.shell().await;
    process::signal(rig.keepers()[0], Signal::KILL);

    assert!(text(&turn.end().await["message"]).contains("keeper was killed"));
    assert!(!orphans.into_iter().any(is_alive));
    assert_eq!(queued.end().await["status"], "completed");
    assert_eq!(rig.claude.marks(), ["once", "frozen"]);
}

#[tokio::test]
async fn with_no_daemon_the_keepers_end_their_agents_and_leave_what_was_said() {
    let (mut rig, tenant) = Rig::with(toml! { unattended_secs = 2 }, toml::Table::new()).await;
    let finished = tenant
        .session()
        .await
        .send([say("a"), hold("gate"), say("b")])
        .await;
    let endless = tenant
        .session()
        .await
        .send([SHELL, say("c"), hold("never")])
        .await;
    finished.streaming().await;
    endless.streaming().await;
    rig.kill().await;
    rig.claude.open("gate");
    until("every process to exit", || {
        process::all_inside(&rig.root).is_empty()
    })
    .await;
    rig.start().await;

    assert_eq!(finished.end().await["text"], "a\n\nb");
    assert!(text(&endless.end().await["message"]).contains("`unattended_secs`"));
    let keepers = rig.data_dir.join("keepers");
    until("the keepers' files to go", || {
        keepers.read_dir().unwrap().count() == 0
    })
    .await;
}

#[tokio::test]
async fn a_background_command_outlives_its_agent_and_the_daemon_but_not_its_session() {
    let (mut rig, tenant) = Rig::with(toml! { max_idle_agents = 0 }, toml::Table::new()).await;
    let session = tenant.session().await;
    session.run([SHELL]).await;
    let shell = rig.claude.entries(Kind::Shell)[0].data.as_u64().unwrap() as u32;
    until("the agent to be evicted", || {
        !is_alive(rig.claude.last_prompt().pid)
    })
    .await;
    rig.restart().await;
    session.run([say("still there")]).await;
    assert!(is_alive(shell));
    session.call("session.terminate", json!({})).await;
    assert!(!is_alive(shell));
    assert!(rig.keepers().is_empty());
}

#[tokio::test]
async fn a_deep_data_directory_is_no_obstacle() {
    let directory = format!("{}/data", "deep".repeat(40));
    let (mut rig, tenant) = Rig::with(toml! { data_dir = directory }, toml::Table::new()).await;
    let turn = tenant.session().await.send([say("a"), hold("gate")]).await;
    turn.streaming().await;
    rig.restart().await;
    rig.claude.open("gate");
    assert_eq!(turn.end().await["status"], "completed");
}

#[tokio::test]
async fn a_variable_that_changed_with_the_restart_reaches_the_next_turn() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let gate = "never".into();
    session
        .run([Step::Background {
            gate,
            steps: Vec::new(),
        }])
        .await;
    rig.env.insert("AWS_PROFILE".into(), "staging".into());
    rig.restart().await;
    session.run([say("hi")]).await;
    let launch = rig.claude.launch_of(&rig.claude.last_prompt());
    assert_eq!(launch.env("AWS_PROFILE"), Some("staging"));
    session
        .event_where(|event| {
            event["text"]
                .as_str()
                .is_some_and(|text| text.contains("background tasks"))
        })
        .await;
}

/// A daemon whose one agent, `sh`, runs its prompt as a script.
async fn with_shell_agent(launch: &str) -> (Rig, Session) {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure_agent("sh", toml! { kind = "command" command = "sh" });
    rig.write_config();
    let mut command = rig.program("sh");
    command.args(["-c", &format!("{launch}; exec \"$0\" --config \"$1\"")]);
    command.arg(&rig.binary).arg(&rig.config_file);
    rig.launch_command(command);
    tenant.connected().await;
    let session = tenant.session_with(json!({"agent": "sh"})).await;
    (rig, session)
}

#[tokio::test]
async fn an_agent_gets_user_and_the_limit_on_open_files_that_the_daemon_began_with() {
    let (rig, session) = with_shell_agent("ulimit -Sn 256").await;
    let turn = session
        .send_text("[ \"$USER\" = \"$(id -un)\" ] && ulimit -Sn", json!({}))
        .await;
    assert_eq!(turn.end().await["text"], "256\n");
    if let Ok(limits) = std::fs::read_to_string(format!("/proc/{}/limits", rig.pid())) {
        assert!(
            !limits
                .lines()
                .any(|line| line.starts_with("Max open files") && line.contains(" 256 "))
        );
    }
}

#[tokio::test]
async fn ending_a_session_spares_a_shared_server_but_not_a_process_that_hid() {
    let (mut rig, session) = with_shell_agent("cp /bin/sh tmux").await;
    let script = format!(
        "{}/tmux -c 'sleep 60; :' >/dev/null 2>&1 & echo $!
         (env -i sleep 60 >/dev/null 2>&1 & echo $!)",
        rig.root.display()
    );
    let end = session.send_text(&script, json!({})).await.end().await;
    let pids: Vec<u32> = text(&end["text"])
        .lines()
        .map(|pid| pid.parse().unwrap())
        .collect();
    session.call("session.terminate", json!({})).await;
    assert_eq!(is_alive(pids[1]), !cfg!(target_os = "linux"));
    rig.stop().await;
    assert!(is_alive(pids[0]));
}
