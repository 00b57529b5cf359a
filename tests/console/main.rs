//! The web console in headless Chromium.
//!
//! Each test scripts the agent, has a file of `scenarios/` use the console, and then checks what
//! reached the agent.

#[path = "../support/mod.rs"]
mod support;
mod trust;
mod work;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use support::prelude::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const MARKUP: &str = "<script>window.ran = 1</script><img src=/fetched onerror=window.ran=1>";

/// Runs a scenario, and carries out the orders that it prints.
async fn browse(rig: &mut Rig, scenario: &str) {
    let program =
        |name| which::which(name).unwrap_or_else(|_| panic!("run .ci/install: no {name}"));
    let scenarios = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/console/scenarios");
    let mut node = rig
        .program(program("node"))
        .arg(scenarios.join(scenario))
        .env("CHROMIUM", program("chromium"))
        .env("CONSOLE_URL", format!("http://{}", rig.http_address))
        .env("CONSOLE_TOKEN", HTTP_TOKEN)
        .env("PROJECT", rig.home.join("my shop"))
        .envs(std::env::var_os("SCREENSHOTS").map(|path| ("SCREENSHOTS", path)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut replies = node.stdin.take().unwrap();
    let mut orders = BufReader::new(node.stdout.take().unwrap()).lines();
    while let Some(order) = orders.next_line().await.unwrap() {
        match order.split(' ').collect::<Vec<_>>()[..] {
            ["kill"] => rig.kill().await,
            ["start"] => rig.start().await,
            ["freeze"] => rig.signal(Signal::STOP),
            ["thaw"] => rig.signal(Signal::CONT),
            ["remove", "servers"] => {
                rig.config.remove("servers");
                rig.write_config();
            }
            ["open", gate] => rig.claude.open(gate),
            _ => panic!("unknown order: {order}"),
        }
        replies.write_all(b"done\n").await.unwrap();
    }
    assert!(node.wait().await.unwrap().success(), "{scenario} failed");
}

async fn daemon() -> Rig {
    let mut rig = Rig::new();
    rig.start().await;
    rig
}

/// Makes the repository that a scenario knows as `PROJECT`, outside the workspace.
async fn repository(rig: &Rig) -> PathBuf {
    let project = rig.home.join("my shop");
    fs::create_dir(&project).unwrap();
    fs::write(
        project.join("cart.rs"),
        "fn total() -> u32 {\n    price * 2\n}\n",
    )
    .unwrap();
    for args in [
        &["init", "-q"][..],
        &["add", "."],
        &["commit", "-qm", "Start"],
    ] {
        let mut git = rig.program("git");
        let status = git.args(args).current_dir(&project).status().await;
        assert!(status.unwrap().success());
    }
    project
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[tokio::test]
async fn every_file_is_served_without_a_token_under_the_policy() {
    let rig = daemon().await;
    let client = support::rig::http_client();
    let get = async |name: &str| {
        let url = format!("http://{}/console/{name}", rig.http_address);
        client.get(url).send().await.unwrap()
    };
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/console");
    for file in files_under(&source) {
        let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
        let response = get(name).await;
        assert_eq!(response.status(), 200, "{name}");
        let policy = response.headers()["content-security-policy"]
            .to_str()
            .unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert!(
            response.bytes().await.unwrap() == fs::read(&file).unwrap(),
            "{name}"
        );
    }
    for outside in ["missing.js", "..%2Fmain.rs"] {
        assert_eq!(get(outside).await.status(), 404);
    }
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_chat_streams_asks_and_stops() {
    let mut rig = daemon().await;
    let report = "**Built**\n\n| File | Size |\n|---|---|\n| app | 2 MB |";
    let claude = &rig.claude;
    claude.reply_once(
        "Build it",
        [think("Which target?"), bash("make build"), say(report)],
    );
    claude.reply_once("Wipe it", [bash("make wipe")]);
    claude.reply_once(
        "Paint it",
        [ask_user("Which colour?", &["Red", "Teal"]), say("Painted")],
    );
    claude.reply_once("Take your time", [say("Starting"), hold("never")]);
    browse(&mut rig, "chat.js").await;

    assert_eq!(rig.claude.commands_run(), ["make build"]);
    let answered = rig.claude.entries(Kind::Ran).pop().unwrap();
    assert_eq!(answered.data["answers"], json!({"Which colour?": "Teal"}));
    let first = rig.claude.prompts().remove(0);
    assert_eq!(first.model, "small");
    assert!(rig.claude.launch_of(&first).text.ends_with("/notes"));
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn markup_and_script_links_stay_text() {
    let mut rig = daemon().await;
    let reply = format!(
        "{MARKUP}\n\n[plain](javascript:window.ran=1) [mixed case](JaVaScRiPt:window.ran=1) \
         [data](data:text/html,x) <javascript:window.ran=1> ![image](http://{}/fetched)\n\n\
         ```{MARKUP}\n{MARKUP}\n```",
        rig.http_address
    );
    rig.claude
        .reply("Show markup", [think(MARKUP), bash(MARKUP), say(&reply)]);
    browse(&mut rig, "markup.js").await;
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn markdown_is_the_same_whole_and_streamed() {
    browse(&mut daemon().await, "markdown.js").await;
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_plan_is_edited_at_both_gates_and_a_run_is_cancelled() {
    let mut rig = daemon().await;
    let plan = json!({"reasoning": "Test first.", "steps": [
        {"index": 0, "description": "Run every test"},
        {"index": 1, "description": "Rewrite the history", "dependsOn": [0]},
        {"index": 2, "description": "Publish the crate", "dependsOn": [1], "requiresApproval": true},
    ]});
    let plan = say(&format!("```json\n{plan}\n```"));
    let claude = &rig.claude;
    claude.reply_once(
        "Ship the release",
        [say("Let me look around."), hold("planned"), plan],
    );
    claude.reply_once("Run the quick tests", [bash("make test"), say("All green")]);
    claude.reply_once("Plan for ever", [hold("never")]);
    browse(&mut rig, "run.js").await;

    let prompts = rig.claude.prompts();
    let edited = [
        "Run the quick tests",
        "Write the notes",
        "Publish a dry run",
    ];
    for (n, step) in edited.iter().enumerate() {
        assert!(prompts[n + 1].text.ends_with(step), "{:?}", prompts[n + 1]);
    }
    assert_eq!(rig.claude.commands_run(), ["make test"]);
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn each_notification_is_told_once() {
    browse(&mut daemon().await, "notifications.js").await;
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_chat_goes_on_after_the_daemon_is_killed() {
    let mut rig = daemon().await;
    rig.claude.reply_once(
        "Count",
        [Step::Count {
            to: 1500,
            gap_ms: 1,
        }],
    );
    rig.claude
        .reply_once("Begin", [say("Half way"), bash("make slow")]);
    rig.claude.reply_once("Go on", [say("Back again")]);
    browse(&mut rig, "restart.js").await;

    assert_eq!(rig.claude.prompts().len(), 3);
    assert_eq!(rig.claude.commands_run(), ["make slow"]);
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn workflows_and_schedules_show_their_progress() {
    let mut rig = daemon().await;
    rig.claude.reply("Do build", [hold("built")]);
    rig.claude.reply("Do review", [say("Looks right")]);
    rig.claude.reply("Report", [say("Nothing to report")]);
    browse(&mut rig, "orchestration.js").await;
}

#[tokio::test]
#[ignore = "needs Chromium: see .ci/run"]
async fn a_phone_reaches_every_page_and_answers_for_a_server() {
    let (mut rig, tenant) = Rig::with_server(toml! { policy = { approvals = "ask" } }).await;
    tenant.on("hook.fired", |_| Answer::Silence);
    let session = tenant.session().await;
    session.send([bash("make deploy"), mark("deployed")]).await;
    // This waits for the API to listen.
    let health = rig.http("GET", "/api/health").await;
    health.send().await.unwrap();
    browse(&mut rig, "shell.js").await;

    rig.claude.reached("deployed").await;
    assert_eq!(rig.claude.commands_run(), ["make deploy"]);
}
