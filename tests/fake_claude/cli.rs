//! A fake `claude` that speaks stream-json, needs no model, and does what its prompt says.
//!
//! `script.rs` lists the steps. Tests use it through `tests/support/claude.rs`.

mod inbox;
mod launch;
mod script;
mod steps;
mod tools;
mod turn;
mod wire;

use std::process::exit;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::json;

use inbox::Inbox;
use launch::Launch;
use script::Kind;
use turn::Turn;

const VERSION: &str = "2.1.358";
/// The argument with which the fake starts itself as one of its own shells.
const AS_SHELL: &str = "--as-shell";
/// How long anything that "never ends" lasts, so that a killed test leaves nothing for good.
const FOREVER: Duration = Duration::from_secs(300);

/// What the threads of one process share.
struct Agent {
    launch: Launch,
    inbox: Inbox,
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some("--version") => println!("{VERSION} (Claude Code)"),
        Some("auth") => {
            let logged_out = launch::setup().logged_out;
            println!(
                "{}",
                json!({"loggedIn": !logged_out, "authMethod": "api_key"})
            );
            exit(logged_out.into());
        }
        Some(AS_SHELL) => {
            rustix::process::setsid().expect("a child is not a group leader");
            thread::sleep(FOREVER);
        }
        _ => converse(Launch::new(args)),
    }
}

fn converse(launch: Launch) {
    let agent = Arc::new(Agent {
        launch,
        inbox: Inbox::default(),
    });
    let cwd = std::env::current_dir().expect("a working directory");
    let env: serde_json::Map<_, _> = std::env::vars().map(|(k, v)| (k, v.into())).collect();
    let data = json!({"args": agent.launch.args, "env": env});
    agent
        .launch
        .note(Kind::Launch, &cwd.to_string_lossy(), data);
    agent.launch.refuse_wrong_conversation();

    let mut prelude = Turn::new(&agent);
    for step in launch::setup().at_launch {
        prelude.take(step);
    }
    let reader = Arc::clone(&agent);
    thread::spawn(move || inbox::read_stdin(&reader));
    while let Some(work) = agent.inbox.next_work() {
        Turn::new(&agent).run(work);
    }
}
