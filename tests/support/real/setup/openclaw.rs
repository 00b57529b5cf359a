use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::{DUMMY_KEY, Reply, Setup};

const TOKEN: &str = "dummy-token";
const CONFIG_FILE: &str = ".openclaw/openclaw.json";
const START_DEADLINE: Duration = Duration::from_secs(300);

pub fn setup(model_url: &str, home: &Path) -> Setup {
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let models = ["alpha", "beta"].map(|id| {
        json!({"id": id, "name": id, "reasoning": true, "input": ["text", "image"], "contextWindow": 100_000, "maxTokens": 4000})
    });
    let config = json!({
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": free.local_addr().unwrap().port(),
            "auth": {"mode": "token", "token": TOKEN},
        },
        "logging": {"file": home.join("openclaw.log")},
        "models": {"mode": "replace", "providers": {"scripted": {
            "api": "openai-completions",
            "baseUrl": format!("{model_url}/v1"),
            "apiKey": DUMMY_KEY,
            "models": models,
        }}},
        "agents": {"defaults": {
            "model": {"primary": "scripted/alpha"},
            "workspace": home.join("workspace"),
            "skipBootstrap": true,
            "heartbeat": {"every": "0m"},
            // The default mode audits a summary, and would reject a scripted one.
            "compaction": {"mode": "default"},
        }},
    });
    Setup {
        id: "openclaw:main",
        program: "openclaw",
        entry: json!({"id": "openclaw", "kind": "openclaw"}),
        env: vec![
            ("OPENCLAW_NO_RESPAWN", "1".into()),
            ("OPENCLAW_DISABLE_BONJOUR", "1".into()),
            ("OPENCLAW_SKIP_CHANNELS", "1".into()),
            ("OPENCLAW_EXEC_SHELL_SNAPSHOT", "0".into()),
        ],
        files: vec![(CONFIG_FILE, config.to_string())],
        shell: |command| Reply::call("exec", json!({"command": command})),
        other_model: "scripted/beta",
        other_model_upstream: "beta",
    }
}

/// A running `openclaw gateway`, killed when dropped.
pub struct Gateway {
    port: u16,
    child: Child,
}

impl Gateway {
    /// Returns once the port is open. The Gateway may still answer `connect` with "retry".
    pub async fn start(home: &Path, env: BTreeMap<String, String>) -> Self {
        let config: Value =
            serde_json::from_slice(&fs::read(home.join(CONFIG_FILE)).unwrap()).unwrap();
        let port = serde_json::from_value(config["gateway"]["port"].clone()).unwrap();
        let log_path = home.join("gateway.out");
        let log = File::create(&log_path).unwrap();
        let child = Command::new("openclaw")
            .arg("gateway")
            .env_clear()
            .envs(env)
            .current_dir(home)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let mut gateway = Self { port, child };
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            assert!(
                gateway.child.try_wait().unwrap().is_none() && started.elapsed() < START_DEADLINE,
                "the Gateway did not start:\n{}",
                fs::read_to_string(&log_path).unwrap()
            );
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        gateway
    }

    /// Calls a method as the owner would, and gives the response's payload.
    pub async fn call(&self, method: &str, params: Value) -> Value {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).await.unwrap();
        let url = format!("ws://127.0.0.1:{}", self.port);
        let mut socket = tokio_tungstenite::client_async(url, stream)
            .await
            .unwrap()
            .0;
        socket.next().await.expect("a challenge").unwrap();
        let hello = json!({
            "minProtocol": 4,
            "maxProtocol": 4,
            "role": "operator",
            "auth": {"token": TOKEN},
            "client": {"id": "gateway-client", "mode": "backend", "version": "0", "platform": "linux"},
            "scopes": ["operator.admin"],
        });
        let mut response = Value::Null;
        for (method, params) in [("connect", hello), (method, params)] {
            let request = json!({"type": "req", "id": method, "method": method, "params": params});
            socket.send(request.to_string().into()).await.unwrap();
            while response["id"] != method {
                let frame = socket.next().await.unwrap().unwrap();
                response = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
            }
            assert_eq!(response["ok"], true, "{response}");
        }
        response["payload"].take()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
