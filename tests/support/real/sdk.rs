//! A tenant written in Python on the published SDK.

use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};
use toml::toml;

use crate::support::rig::{DEVICE_KEY, Rig};
use crate::support::wait::in_time;

/// A script that prints the port it listens on, and later one line of JSON.
pub struct SdkServer {
    lines: Lines<BufReader<ChildStdout>>,
    _child: Child,
}

impl SdkServer {
    /// Starts the script, a path in the repository, and lists it as the rig's server `sdk`.
    pub async fn start(rig: &mut Rig, script: &str, args: &[String]) -> Self {
        let mut child = rig
            .program(super::tools().join("sdk/bin/python"))
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script))
            .args(args)
            .stdout(Stdio::piped())
            .spawn()
            .expect("the SDK is missing: run .ci/install");
        let mut server = Self {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            _child: child,
        };
        let url = format!("ws://127.0.0.1:{}", server.line().await);
        rig.configure_server("sdk", toml! { url = url device_key = DEVICE_KEY });
        server
    }

    pub async fn report(mut self) -> Value {
        serde_json::from_str(&self.line().await).unwrap()
    }

    pub async fn line(&mut self) -> String {
        let line = in_time("the SDK script", self.lines.next_line()).await;
        line.unwrap().expect("the SDK script failed")
    }
}
