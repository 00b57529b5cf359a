//! The commands that look at a running daemon, and answer it.

use toml::Table;

use crate::shell::has_line;
use crate::support::prelude::*;

#[tokio::test]
async fn with_no_daemon_each_command_says_how_to_start_one() {
    let mut rig = Rig::alone().await;
    rig.kill().await;
    for command in [
        "status",
        "agents",
        "sessions",
        "tail x",
        "approvals",
        "approve x",
        "deny x",
        "run hi",
        "audit",
        "reload",
        "open",
        "workflows",
        "schedules",
        "interrupt x",
        "terminate x",
        "diff",
        "undo",
        "handoff",
        "usage",
        "rules",
        "projects",
        "answer",
    ] {
        let args: Vec<_> = command.split(' ').collect();
        rig.cli(&args).await.failed(69, "phonond service install");
    }
}

#[tokio::test]
async fn a_generated_token_and_a_chosen_port_are_found_and_a_proxy_is_not_used() {
    let mut rig = Rig::new();
    rig.config
        .insert("http".into(), toml! { listen = "127.0.0.1:0" }.into());
    let proxy = Tenant::listen("proxy").await;
    rig.env.insert(
        "http_proxy".into(),
        format!("http://{}", proxy.address).into(),
    );
    rig.launch();
    rig.answering().await;
    assert_eq!(
        rig.cli(&["status", "--json"]).await.json()["pid"],
        rig.pid()
    );
    has_line(
        &rig.cli(&["agents"]).await.ok(),
        &[AGENT, "ready", "default"],
    );
}

#[tokio::test]
async fn status_shows_a_running_turn_then_the_error_and_backlog_of_a_dead_link() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    let session = tenant.session().await;
    session
        .send([say("a"), hold("gate"), say("b")])
        .await
        .streaming()
        .await;
    let shown = rig.cli(&["status"]).await.ok();
    has_line(&shown, &["work", "connected", &tenant.url()]);
    has_line(&shown, &[&session.id, "work", AGENT]);

    tenant.go_down();
    rig.claude.open("gate");
    let link = eventually("a backlog", async || {
        let link = rig.cli(&["status", "--json"]).await.json()["links"][0].take();
        let waits = link["backlog"]["events"].as_u64() >= Some(2);
        (waits && link["lastError"].is_string()).then_some(link)
    });
    assert_ne!(link.await["state"], "connected");
    has_line(&rig.cli(&["status"]).await.ok(), &["work", " B)"]);
}

#[tokio::test]
async fn sessions_are_listed_newest_first_and_filtered() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    let (old, new) = (tenant.session().await, tenant.session().await);
    rig.cli(&["terminate", &old.id[..14]]).await.ok();

    let page = rig.cli(&["sessions", "-n", "1"]).await;
    assert!(
        page.stderr.contains("--limit") && !page.stdout.contains(&old.id),
        "{page:?}"
    );
    has_line(&page.ok(), &[&new.id, "work", AGENT, "idle"]);
    let ended = rig
        .cli(&["sessions", "--status", "Terminated", "--json"])
        .await
        .json();
    assert_eq!(ended["sessions"][0]["sessionId"], old.id);
    assert_eq!(
        rig.cli(&["sessions", "--tenant", "local"]).await.ok(),
        "No sessions.\n"
    );
    rig.cli(&["tail", "ses_"]).await.failed(1, "more than one");
    rig.cli(&["tail", "../status"])
        .await
        .failed(1, "no session");
}

#[tokio::test]
async fn sessions_are_searched_and_idle_ones_are_ended_together() {
    let (rig, tenant) = Rig::serving(Table::new()).await;
    let (app, theirs) = (rig.repository("app").await, tenant.session().await);
    rig.cli_in(&app, &["run", "Plan the trip"]).await.ok();
    rig.cli(&["run", "Pack"]).await.ok();
    rig.cli(&["run", "-s", "Plan", "More"]).await.ok();
    let listed = rig.cli(&["sessions"]).await.ok();
    has_line(listed.lines().nth(1).unwrap(), &[" app ", "Plan the trip"]);
    for search in ["the TRIP", "--here"] {
        let found = rig.cli_in(&app, &["sessions", search]).await.ok();
        assert!(found.contains("Plan") && !found.contains("Pack"), "{found}");
    }
    rig.cli(&["tail", "P"]).await.failed(1, "more than one");
    let usage = rig
        .cli(&["usage", "--by", "project", "--since", "1d"])
        .await
        .ok();
    has_line(&usage, &["~/src/app", " 2 ", " 60 "]);
    has_line(&usage, &["total", " 3 ", " 90 "]);

    rig.cli(&["run", "-d", &prompt([hold("never")])]).await.ok();
    let end = async |idle| rig.cli(&["terminate", "--idle", idle]).await.ok();
    assert_eq!(end("1d").await, "Ended 0 sessions.\n");
    assert_eq!(end("0").await, "Ended 2 sessions.\n");
    has_line(&rig.cli(&["sessions"]).await.ok(), &[&theirs.id, "idle"]);
}

#[tokio::test]
async fn tail_prints_the_past_then_follows_until_the_session_ends() {
    let (rig, tenant) = Rig::serving(toml! { policy = { approvals = "allow" } }).await;
    let session = tenant.session_with(json!({"verbosity": "final"})).await;
    session.run([bash("make"), count(3)]).await;
    let mut tail = rig.spawn(&["tail"]);
    tail.printed("[completed").await;
    session.send([count(5), hold("never")]).await;
    tail.printed(&counted(5)).await;
    rig.cli(&["interrupt", &session.id]).await.ok();
    tail.printed("[interrupted").await;
    session.call("session.terminate", json!({})).await;

    let followed = tail.ended().await.ok();
    has_line(&followed, &["• Bash make"]);
    assert_eq!(
        rig.cli(&["tail", &session.id, "--all", "--no-follow"])
            .await
            .ok(),
        followed
    );
}

#[tokio::test]
async fn no_control_sequence_of_an_agent_reaches_the_terminal() {
    const NASTY: &str = "a\x1b]0;title\x07\u{9b}2J\r\u{202e}z";
    let (rig, tenant) = Rig::serving(toml! { policy = { approvals = "owner" } }).await;
    let session = tenant.session().await;
    session.send([think(NASTY), say(NASTY), bash(NASTY)]).await;
    assert_eq!(rig.waiting_approval().await["payload"]["command"], NASTY);
    for command in [
        "approvals",
        "approvals --json",
        "tail --no-follow",
        "tail --no-follow --json",
    ] {
        let shown = rig.cli(&command.split(' ').collect::<Vec<_>>()).await.ok();
        let steers = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        assert!(
            shown.contains("title") && !shown.contains(steers),
            "{shown:?}"
        );
    }
}

#[tokio::test]
async fn the_owner_approves_one_call_and_denies_another() {
    let (rig, tenant) = Rig::serving(toml! { policy = { approvals = "owner" } }).await;
    let long = format!("make {}\nclean", "all ".repeat(100));
    let turn = tenant
        .session()
        .await
        .send([bash(&long), bash("rm -r src")])
        .await;
    let first = text(&rig.waiting_approval().await["approvalId"]);
    has_line(
        &rig.cli(&["approvals"]).await.ok(),
        &[&first, "work", "all \\nclean"],
    );
    has_line(&rig.cli(&["status"]).await.ok(), &["1 approval"]);
    rig.cli(&["approve", ""]).await.failed(1, "no approval");
    rig.cli(&["approve", &first[..10]]).await.ok();
    rig.cli(&["approve", &first]).await.failed(1, "no approval");

    let second = text(&rig.waiting_approval().await["approvalId"]);
    has_line(
        &rig.cli(&["deny", &second, "--reason", "no"]).await.ok(),
        &["Denied", "rm -r src"],
    );
    assert_eq!(turn.end().await["status"], "aborted");
    assert_eq!(rig.claude.commands_run(), [long]);
}

#[tokio::test]
async fn open_hands_the_browser_a_code_that_works_once_and_never_the_token() {
    let rig = Rig::alone().await;
    for opener in ["xdg-open", "open"] {
        rig.stand_in(opener, "");
    }
    let link = rig.cli(&["open"]).await.ok();
    until("the browser", || {
        rig.calls().concat().ends_with(link.trim())
    })
    .await;
    assert!(!link.contains(HTTP_TOKEN));

    let body = json!({"code": link.trim().split_once("#code=").unwrap().1});
    for status in [200, 401] {
        let response = rig
            .http("POST", "/api/sign-in")
            .await
            .json(&body)
            .send()
            .await;
        assert_eq!(response.unwrap().status(), status);
    }
}
