//! Images and other files that come with a send.

use std::path::Path;

use base64::prelude::*;

use crate::bench::{Bench, completed, unique};
use crate::dialect;
use crate::real::{Cli, Reply};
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
    let (chat, script) = (bench.chat().await, bench.script([Reply::say("Red.")]));
    let image = json!({"attachments": [{"name": "shot.png", "contentBase64": PNG}]});
    let turn = chat
        .send_text(&format!("Which colour? {script}"), image)
        .await;
    assert_eq!(completed(&turn).await["text"], "Red.");
    // An agent may encode it anew, but any PNG begins alike.
    let request = script.last_request();
    assert!(request.mentions("image/png") && request.mentions(&PNG[..16]));
}

async fn an_attached_file_is_read_without_asking(bench: &mut Bench) {
    for chat in [bench.chat().await, bench.strict_chat().await] {
        let (content, script) = (unique("error"), bench.script([Reply::say("Got it.")]));
        let file =
            json!({"name": "my build.log", "contentBase64": BASE64_STANDARD.encode(&content)});
        let params = json!({"attachments": [file]});
        completed(&chat.send_text(&format!("Look. {script}"), params).await).await;
        let heard = script.last_request().body.to_string();
        let mut words = heard.split(['"', '\\', ' ']);
        let path = words.rfind(|it| it.starts_with('/') && it.ends_with("build.log"));
        let path = path.expect("the prompt names the file");

        let read = match bench.agent.cli {
            Cli::Codex => bench.agent.shell(&format!("sed -n '1,200p' {path}")),
            Cli::OpenClaw => bench.agent.shell(&format!("cat {path}")),
            cli => dialect::read_file(cli, Path::new(path)),
        };
        let script = bench.script([read, Reply::say("Read it.")]);
        completed(&chat.play(&script).await).await;
        assert!(script.last_request().mentions(&content));
        assert_eq!(chat.hooks(), [] as [Value; 0]);
    }
}
