//! The SDK over a link that fails: `examples/server.py`, and approvals. The agent is the fake one.

use std::fs;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, ChildStdout};
use tokio::task::JoinSet;

use crate::real::sdk::SdkServer;
use crate::support::prelude::*;
use crate::support::rig::DEVICE_KEY;

/// Stands between the daemon and a server: the server's address, and the open connections.
#[derive(Clone, Default)]
struct Relay(Arc<Mutex<(Option<String>, JoinSet<()>)>>);

impl Relay {
    /// Becomes the rig's server `sdk`.
    async fn start(rig: &mut Rig) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("ws://{}", listener.local_addr().unwrap());
        rig.configure_server("sdk", toml! { url = url device_key = DEVICE_KEY });
        let relay = Self::default();
        let shared = Arc::clone(&relay.0);
        tokio::spawn(async move {
            while let Ok((mut device, _)) = listener.accept().await {
                if let (Some(address), connections) = &mut *shared.lock() {
                    let server = TcpStream::connect(address.clone());
                    connections.spawn(async move {
                        if let Ok(mut server) = server.await {
                            let _ = copy_bidirectional(&mut device, &mut server).await;
                        }
                    });
                }
            }
        });
        relay
    }

    /// Cuts every connection. Later ones go to `url`, or nowhere.
    fn lead_to(&self, url: Option<&str>) {
        let address = url.map(|url| url.trim_start_matches("ws://").to_owned());
        *self.0.lock() = (address, JoinSet::new());
    }
}

struct Example {
    child: Child,
    stdout: BufReader<ChildStdout>,
    url: String,
}

impl Example {
    async fn start(rig: &Rig, prompt: &str, key: &str) -> Self {
        fs::write(rig.root.join("build.log"), "linker error").unwrap();
        let mut child = rig
            .program(crate::real::tools().join("sdk/bin/python"))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/server.py"))
            .args([prompt, "--port", "0", "--attach", "build.log"])
            .env("DEVICE_KEY", key)
            .stdout(Stdio::piped())
            .spawn()
            .expect("the SDK is missing: run .ci/install");
        let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        in_time("its address", stdout.read_line(&mut line))
            .await
            .unwrap();
        let url = line.split_whitespace().last().unwrap().to_owned();
        Self { child, stdout, url }
    }

    async fn prints(&mut self, expected: &str) {
        let mut printed = vec![0; expected.len()];
        in_time(expected, self.stdout.read_exact(&mut printed))
            .await
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&printed), expected);
    }

    async fn succeeded(mut self) -> bool {
        in_time("its exit", self.child.wait())
            .await
            .unwrap()
            .success()
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK: see .ci/run"]
async fn the_example_prints_each_word_once_across_a_cut_link_and_its_own_restart() {
    let mut rig = Rig::new();
    let relay = Relay::start(&mut rig).await;
    let steps = prompt([
        say("one"),
        hold("cut"),
        say("two"),
        mark("cut"),
        hold("killed"),
        count(1500),
        tool("Write", json!({"file_path": "notes", "content": "x"})),
        mark("approved"),
        Step::Spend {
            cost_usd: 0.25,
            cached_tokens: 0,
        },
    ]);
    let mut server = Example::start(&rig, &steps, DEVICE_KEY).await;
    relay.lead_to(Some(&server.url));
    rig.launch();
    server.prints("one").await;

    relay.lead_to(None);
    let state = rig.root.join("job.json");
    let after_one = until_some("the saved position", || {
        let job: Value = serde_json::from_slice(&fs::read(&state).unwrap()).unwrap();
        (job["next_seq"] == 1).then_some(job)
    })
    .await;
    rig.claude.open("cut");
    rig.claude.reached("cut").await;
    relay.lead_to(Some(&server.url));
    server.prints("\n\ntwo").await;

    // As if it had died after the SDK acked `two`, but before it had handled that.
    server.child.kill().await.unwrap();
    fs::write(&state, after_one.to_string()).unwrap();
    rig.claude.open("killed");
    let mut server = Example::start(&rig, &steps, DEVICE_KEY).await;
    relay.lead_to(Some(&server.url));
    server
        .prints(&format!(
            "\n\ntwo\n\n{}\n[completed]\nIt cost $0.2500\n",
            counted(1500)
        ))
        .await;
    assert!(server.succeeded().await && !state.exists());
    assert_eq!(rig.claude.marks(), ["cut", "approved"]);
    assert_eq!(rig.claude.prompts().len(), 1);
    assert!(rig.claude.last_prompt().text.contains("build.log"));
}

#[tokio::test]
#[ignore = "needs the Python SDK: see .ci/run"]
async fn a_key_that_the_sdk_rejects_is_recognised_and_the_right_one_is_tried_at_once() {
    let mut rig = Rig::new();
    let mut server = Example::start(&rig, &prompt([bash("make")]), "another-key").await;
    let url = server.url.clone();
    rig.configure_server("sdk", toml! { url = url device_key = DEVICE_KEY });
    rig.launch();
    rig.logged("the server rejected the device key").await;

    rig.configure_server("sdk", toml! { device_key = "another-key" });
    rig.write_config();
    rig.signal(Signal::HUP);
    server.prints("\n[aborted]\n").await;
    assert!(!server.succeeded().await && rig.claude.commands_run().is_empty());
}

async fn late_decider(rig: &mut Rig, pace: &str) -> SdkServer {
    let args = [prompt([bash("rm -rf keep")]), pace.into()];
    SdkServer::start(rig, "tests/sdk/late_decider.py", &args).await
}

async fn assert_only_the_verdict_counted(rig: &Rig, server: SdkServer) {
    let answers = json!([{"applied": true}, {"applied": true}, {"action": "abort"}]);
    assert_eq!(
        server.report().await,
        json!({"answers": answers, "ends": ["aborted"]})
    );
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
#[ignore = "needs the Python SDK: see .ci/run"]
async fn a_new_connection_with_no_decider_yet_approves_nothing() {
    let mut rig = Rig::new();
    let mut server = late_decider(&mut rig, "slow").await;
    let url = rig.config["servers"][0]["url"].as_str().unwrap().to_owned();
    let relay = Relay::start(&mut rig).await;
    relay.lead_to(Some(&url));
    rig.launch();
    assert_eq!(server.line().await, "deciding");
    relay.lead_to(Some(&url));
    assert_only_the_verdict_counted(&rig, server).await;
}

#[tokio::test]
#[ignore = "needs the Python SDK: see .ci/run"]
async fn with_require_verdict_not_even_a_first_offer_passes_without_a_decider() {
    let mut rig = Rig::new();
    let server = late_decider(&mut rig, "none").await;
    rig.configure_server("sdk", toml! { policy = { require_verdict = true } });
    rig.launch();
    assert_only_the_verdict_counted(&rig, server).await;
}
