//! Images and other files that come with a send.

use std::path::Path;

use base64::prelude::*;

use crate::bench::{Bench, completed, unique};
use crate::dialect;
use crate::real::{Cli, RealAgent, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    an_attached_image_reaches_the_model_as_one: "images",
    an_attached_file_is_read_without_asking if is_known,
];

/// One red pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// The protocol has no way to let an agent into a directory.
fn is_known(cli: Cli) -> bool {
    cli != Cli::AnyAcp
}

async fn an_attached_image_reaches_the_model_as_one(bench: &mut Bench) {
    let chat = bench.chat().await;
    show_image(&bench.agent, &chat).await;
}

async fn an_attached_file_is_read_without_asking(bench: &mut Bench) {
    for chat in [bench.chat().await, bench.strict_chat().await] {
        read_file(&bench.agent, &chat).await;
    }
}

pub async fn show_image(agent: &RealAgent, session: &Session) {
    let script = agent.model.script([Reply::say("Red.")]);
    let image = json!({"attachments": [{"name": "shot.png", "contentBase64": PNG}]});
    let turn = session
        .send_text(&format!("Which colour? {script}"), image)
        .await;
    assert_eq!(completed(&turn).await["text"], "Red.");
    // An agent may encode it anew, but any PNG begins alike.
    let request = script.last_request();
    assert!(request.mentions("image/png") && request.mentions(&PNG[..16]));
}

pub async fn read_file(agent: &RealAgent, session: &Session) {
    let hooks = session.tenant.received("hook.fired").len();
    let (content, script) = (unique("error"), agent.model.script([Reply::say("Got it.")]));
    let file = json!({"name": "my build.log", "contentBase64": BASE64_STANDARD.encode(&content)});
    let params = json!({"attachments": [file]});
    completed(&session.send_text(&format!("Look. {script}"), params).await).await;
    let heard = script.last_request().body.to_string();
    let mut words = heard.split(['"', '\\', ' ']);
    let path = words.rfind(|it| it.starts_with('/') && it.ends_with("build.log"));
    let path = path.expect("the prompt names the file");

    let read = match agent.cli {
        Cli::Codex => agent.shell(&format!("sed -n '1,200p' {path}")),
        Cli::OpenClaw => agent.shell(&format!("cat {path}")),
        cli => dialect::read_file(cli, Path::new(path)),
    };
    let script = agent.model.script([read, Reply::say("Read it.")]);
    completed(
        &session
            .send_text(&format!("Read. {script}"), json!({}))
            .await,
    )
    .await;
    assert!(script.last_request().mentions(&content));
    assert_eq!(session.tenant.received("hook.fired").len(), hooks);
}
